"""Jobs as a model does them with pandas, references and an auditor. The replies are model-written."""

import random
from calendar import monthrange

from tests.recipes.kitchen import agent_for, put, python
from tests.support.runs import done
from tests.support.scripted import ScriptedServer, call

REGIONS = ("North", "South", "East", "West")
LOAD = "import pandas as pd\norders = pd.read_csv('august.csv')\n"
WORK = (
    "paid = orders[orders.status != 'Void']\n"
    "by_region = paid.groupby('region').amount.sum().sort_values(ascending=False)\ntotal = by_region.sum()"
)
REPORT = (
    "# Sales in August 2026, Q3\n\nSales came to {{= total:,.2f}}. {{= by_region.index[0]}} leads.\n"
    "\n{{= by_region}}\n"
)
ANSWER = "Sales in August were {{= total:,.2f}}."
AUDIT = (
    "import pandas as pd\nd = pd.read_csv('august.csv').query('status != \"Void\"')\n"
    "sums = d.groupby('region')['amount'].sum()\nall_of_it = d.amount.sum()\n"
    "values = dict(zip('ABCDEF', [all_of_it, all_of_it, *sorted(sums, reverse=True)]))"
)


def orders(month, count=240):
    chance, days = random.Random(month), monthrange(2026, month)[1]
    return [
        {
            "order": f"A{month:02}{n:06}",
            "date": f"2026-{month:02}-{1 + n * days // count:02}",
            "region": chance.choice(REGIONS),
            "status": chance.choices(("Paid", "Void"), (9, 1))[0],
            "amount": round(chance.lognormvariate(5, 0.5), 2),
            "note": f"taken by phone {chance.randrange(10**6)}",
        }
        for n in range(count)
    ]


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *(row.values() for row in rows)])


def total_of(rows):
    return f"{sum(row['amount'] for row in rows if row['status'] != 'Void'):,.2f}"


def audited(code):
    return [python(code), call("submit", variable="values"), call("report_faults", faults=[])]


def play(goal, files, replies, follow_up=""):
    with ScriptedServer(replies, plays_examiners=True) as server:
        result = (agent := agent_for(server, audit="auto")).run(goal, files=files)
        return agent.resume(result.run, message=follow_up) if follow_up else result


def sales_run(folder, work=WORK, text=REPORT, audit=AUDIT, follow_up="", later=()):
    replies = [
        python(f"{LOAD}orders.head()"),
        python("dead_end = orders.amount.max()"),
        python(work),
        call("write_file", path="report.md", content=text),
        done(ANSWER),
        *audited(audit),
    ]
    result = play(
        "Write report.md on sales by region, without Void orders.",
        [put(folder, "august.csv", as_csv(orders(8)))],
        [*replies, *later],
        follow_up,
    )
    assert result.verified, (result.reason, result.proof.doubts)
    return result.run


def save(run, answers=(), replies=(), name="sales", **options):
    with ScriptedServer(replies) as server:
        agent = agent_for(server)
        result = agent.save_recipe(run, name, **options)
        for answer in answers:
            assert result.status == "waiting", result.reason or result.answer
            result = agent.resume(result.run, answer=answer)
    return result, server.requests


def doubts(result):
    return " ".join(doubt.text for doubt in result.proof.doubts)
