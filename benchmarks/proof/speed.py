"""The time that proof takes, the auditor's program included, beside that of the actor's own script."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from random import Random
from statistics import median

import click

from benchmarks.proof.case import Audit, Call, Case, Step, done, python, write
from benchmarks.proof.play import play

RUNS = 3
_LOAD = "import pandas as pd\ndf = pd.read_csv('orders.csv')\nby = df.groupby('region').amount.sum()\n"
_TAXED = _LOAD + "out = df.assign(tax=(df.amount * 0.2).round(2))\n"


@dataclass(frozen=True)
class Timing:
    label: str
    script: float
    proof: float

    @property
    def target(self) -> float:
        return 2 * self.script + 2

    @property
    def meets_target(self) -> bool:
        return self.proof <= self.target


def measure() -> list[Timing]:
    trials = [[timed(case) for _ in range(RUNS)] for case in cases(200_000)]
    return [
        Timing(own[0].label, median(t.script for t in own), median(t.proof for t in own)) for own in trials
    ]


def lines(timings: Sequence[Timing]) -> Iterator[str]:
    yield from (f"| Result, median of {RUNS} | Script | Proof | At most |", "|---|--:|--:|--:|")
    yield from (f"| {t.label} | {t.script:.1f} s | {t.proof:.1f} s | {t.target:.1f} s |" for t in timings)


def timed(case: Case) -> Timing:
    outcome = play(case)
    # Proof that gave up half-way would be quick.
    if outcome.faults or not outcome.verified:
        raise click.ClickException(f"{case.name} was not verified: {[*outcome.faults, *outcome.doubts]}")
    results = [event for event in outcome.events if event["type"] == "tool_finished"]
    script, submitted = (next(e for e in results if e["name"] == name) for name in ("python", "submit"))
    began, ended = (datetime.fromisoformat(event["time"]) for event in (submitted, outcome.events[-1]))
    return Timing(case.name, script["seconds"], (ended - began).total_seconds())


def cases(rows: int) -> list[Case]:
    def case(name: str, goal: str, count: int, audit: Audit, *actor: Call) -> Case:
        return Case(
            name, goal, [*actor, done("It is ready.")], files=_orders(count), plan=[Step(goal)], audit=audit
        )

    def table(suffix: str, save: str) -> Case:
        audit = Audit(_TAXED, tables=f"out.to_csv('taxed{'-Sheet1' * (suffix == 'xlsx')}.csv', index=False)")
        script = python(f"{_TAXED}out.{save}('taxed.{suffix}', index=False)")
        return case(f"{rows:,} rows of {suffix}", f"Write taxed.{suffix}.", rows, audit, script)

    report = write("report.md", "Total: {{= df.amount.sum():,.2f}}\n\n{{= by}}\n")
    audit = Audit(_LOAD, {r"\| (\w+) \| #": r"by['\1']", "Total: #": "df.amount.sum()"})
    return [
        case("A report on 500 rows", "Write report.md.", 500, audit, python(_LOAD), report),
        case(f"A report on {rows:,} rows", "Write report.md.", rows, audit, python(_LOAD), report),
        table("csv", "to_csv"),
        table("xlsx", "to_excel"),
    ]


def _orders(count: int) -> dict[str, str]:
    dice, regions = Random(1), ("North", "South", "East", "West")
    rows = (
        f"{n},2026-{dice.randint(1, 12):02}-15,{dice.choice(regions)},{dice.randint(100, 99_999) / 100}\n"
        for n in range(count)
    )
    return {"orders.csv": "order,date,region,amount\n" + "".join(rows)}
