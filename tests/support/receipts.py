"""Staged runs that end with each kind of receipt."""

from tests.support.runs import done
from tests.support.scripted import ScriptedServer
from tests.support.staging import Cast, Stage, by_cue, python, write_files

REGIONS = ("North", "South", "South", "West", "West", "West")
SALES = "id,region,amount,paid\n" + "".join(
    f"{n + 1},{REGIONS[n % 6]},{100 + (n * 37) % 211 + 40 * (n % 6)}.25,{'no' if n % 4 == 3 else 'yes'}\n"
    for n in range(44)
)
LOAD = """import pandas as pd
df = pd.read_csv('sales.csv')
paid = df[df.paid == 'yes']
"""
GOAL = "What did the paid orders in sales.csv come to, and what was the average order?"
AUDIT = by_cue(LOAD, {"average order.*#": "paid.amount.mean()", "come to #": "paid.amount.sum()"})
_PAID = [float(line.split(",")[2]) for line in SALES.splitlines() if line.endswith("yes")]
_ALL = [float(line.split(",")[2]) for line in SALES.splitlines()[1:]]
TOTAL, MEAN, WRONG_MEAN = (
    f"{sum(_PAID):,.2f}",
    f"{sum(_PAID) / len(_PAID):.2f}",
    f"{sum(_ALL) / len(_ALL):.2f}",
)


def answer(mean=MEAN):
    return f"The paid orders come to {TOTAL}. The average order is {mean}."


def work(over="paid"):
    return python(f"{LOAD}print(paid.amount.sum())\nprint({over}.amount.mean())")


def staged(verdict, **more):
    """The disputed one takes its average over the unpaid orders too. The unchecked one's auditor fails."""
    actor = (
        [work("df"), done(answer(WRONG_MEAN))] if verdict == "disputed" else [work(), done(answer(), **more)]
    )
    return Stage(GOAL, actor, {"sales.csv": SALES}, audit=None if verdict == "unchecked" else AUDIT)


def model_for(stage):
    """It reads `stage` at each request, so a test can change it between turns."""
    return ScriptedServer(Cast(stage, ""), plays_examiners=True)


def mend(stage):
    """From now on the actor does it right. Its replies are counted from the run's start."""
    stage.actor[2:] = [stage.actor[1], work(), done(answer())]


def handed_in(folder, mean=MEAN):
    """A report that was made elsewhere, and its input."""
    write_files({"report.md": answer(mean), "sales.csv": SALES}, folder)
    return folder / "report.md", folder / "sales.csv"
