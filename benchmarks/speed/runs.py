"""Whole jobs, planned and proved, through each way in; and the same job repeated as a recipe."""

import asyncio
import json
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import click
from mcp import Client, StdioServerParameters

from benchmarks.proof.case import Audit, Case, Step, done, python, shell, write
from benchmarks.speed import inputs
from benchmarks.speed.bench import MILEPOST, Bench
from benchmarks.speed.timing import Target, Timing, trial
from tests.support.editor import Editor
from tests.support.served import Served

_LOAD = "import pandas as pd\ndf = pd.read_csv('august.csv')\n"
_WORK = "kept = df[df.status == 'Delivered']\nby = kept.groupby('depot').charge.sum()\nprint(by)\n"
_TAXED = _LOAD + "out = df.assign(tax=(df.charge * 0.2).round(2))\n"
_GOAL = "Write report.md on the charges of delivered shipments, by depot."
REPORT = Case(
    "report",
    _GOAL,
    [
        python(_LOAD + "df.head()"),
        python(_WORK),
        write("report.md", "Total: {{= kept.charge.sum():,.2f}}\n\n{{= by}}\n"),
        done("It is in report.md."),
    ],
    plan=[Step(_GOAL)],
    audit=Audit(_LOAD + _WORK, {r"\| (\w+) \| #": r"by['\1']", "Total: #": "kept.charge.sum()"}),
)
BARE = _LOAD, _WORK, "open('report.md', 'w').write(f'Total: {kept.charge.sum():,.2f}\\n\\n{by}')"
_ONE_CSV = Target(4)


def _taxed(suffix: str) -> tuple[Case, str]:
    goal, code = (
        f"Write taxed.{suffix}.",
        f"{_TAXED}out.to_{suffix.replace('xlsx', 'excel')}('taxed.{suffix}', index=False)",
    )
    audit = Audit(_TAXED, tables=f"out.to_csv('taxed{'-Sheet1' * (suffix == 'xlsx')}.csv', index=False)")
    return Case(suffix, goal, [python(code), done("It is ready.")], plan=[Step(goal)], audit=audit), code


@trial(20_000, "rows")
def report(bench: Bench, rows: int) -> Iterator[Timing]:
    name, job = inputs.shipments(bench, "august.csv", rows), "One CSV, two cells and a report"
    plain, ran = bench.plain(*BARE), bench.run(REPORT, name)
    yield Timing(f"{job}: `milepost run`", ran.seconds, plain, _ONE_CSV, ran.megabytes, 300)

    bench.play(REPORT)
    script = f"from milepost import Agent\nassert Agent().run({_GOAL!r}, files=[{name!r}]).verified"
    yield Timing("The same from Python", bench.on_host(script).seconds, plain, _ONE_CSV)

    bench.play(REPORT)
    with Served() as served:
        began = time.monotonic()
        ended(served, _begun(bench, served, REPORT, name))
        yield Timing("The same through `serve`", time.monotonic() - began, plain, _ONE_CSV)

    bench.play(REPORT)
    yield Timing("The same through `mcp`", asyncio.run(_through_mcp(bench.files / name)), plain, _ONE_CSV)

    bench.play(REPORT)
    (folder := bench.files / "edited").mkdir()
    with Editor() as editor:
        began = time.monotonic()
        session = editor.call("new_session", cwd=str(folder), mcp_servers=[]).session_id
        editor.prompt(session, _GOAL, bench.files / name).result(600)
        yield Timing("The same from an editor", time.monotonic() - began, plain, _ONE_CSV)
        assert "Done, and verified" in editor.text, editor.text

    bench.play(replace(REPORT, actor=[done("")]))
    ran = bench.milepost("verify", bench.bring("report.md"), "--goal", _GOAL, "--file", name, "--json")
    yield Timing("`milepost verify` of that report", bench.judged(ran).seconds, plain)


@trial(20_000, "rows")
def recipe(bench: Bench, rows: int) -> Iterator[Timing]:
    bench.run(REPORT, inputs.shipments(bench, "august.csv", rows))
    plain, later = bench.plain(*BARE), inputs.shipments(bench, "september.csv", rows, month=9)
    yield Timing("`recipe save`", bench.milepost("recipe", "save", "last", "charges").seconds, plain)
    ran = bench.judged(bench.milepost("recipe", "run", "charges", "--file", later, "--json"))
    yield Timing("`recipe run`", ran.seconds, plain)


@trial(20_000, "rows")
def table_as_result(bench: Bench, rows: int) -> Iterator[Timing]:
    name = inputs.shipments(bench, "august.csv", rows)
    for suffix in ("csv", "xlsx"):
        case, code = _taxed(suffix)
        yield Timing(
            f"A whole run whose result is a table, as {suffix}",
            bench.run(case, name).seconds,
            bench.plain(code),
        )


@trial(80_000, "rows")
def typed_figure(bench: Bench, rows: int) -> Iterator[Timing]:
    name = inputs.shipments(bench, "august.csv", rows)
    case = Case(
        "typed", "What is in it?", [python(_LOAD), done("It has 71,503.917 kg.")], options=["--audit=never"]
    )
    yield Timing(
        "A figure with no source, beside an input",
        bench.run(case, name, verdict="").seconds,
        bench.plain(_LOAD),
    )


@trial(20_000, "rows")
def serving(bench: Bench, rows: int) -> Iterator[Timing]:
    name, (case, _) = inputs.shipments(bench, "august.csv", rows), _taxed("xlsx")
    bench.play(case)
    with Served() as served:

        def waited() -> float:
            began = time.monotonic()
            served.api.get("/api/v1/runs").raise_for_status()
            return time.monotonic() - began

        idle, waits = median(waited() for _ in range(9)), []
        run = _begun(bench, served, case, name)
        while not any(event.type == "run_stopped" for event in served.store.events(run)):
            waits += [waited(), time.sleep(0.02) or 0]
        ended(served, run)
        began = time.monotonic()
        served.api.get(f"/ui/runs/{run}/preview/taxed.xlsx").raise_for_status()
        shown = time.monotonic() - began
        (bench.files / "taxed.xlsx").write_bytes(
            served.api.get(f"/api/v1/runs/{run}/files/taxed.xlsx").content
        )
    plain = bench.plain("import pandas\npandas.read_excel('taxed.xlsx', engine='calamine')")
    yield Timing("A workbook's preview in the web app", shown, plain)
    yield Timing(
        "The slowest request to `serve` while a workbook is made and proved", max(waits), idle, Target(0, 0.2)
    )


@trial(5, "turns")
def follow_ups(bench: Bench, turns: int) -> Iterator[Timing]:
    """The plain time is that of the first three follow-ups."""
    times = []
    with Served("--max-steps", 1000) as served:
        _add_a_line(bench)
        seq = ended(served, run := served.begin("Add a line to notes.txt.", plan=False), "")
        for _ in range(turns):
            _add_a_line(bench)
            began = time.monotonic()
            served.api.post(f"/api/v1/runs/{run}/messages", json={"text": "Add a line."}).raise_for_status()
            seq = ended(served, run, "", seq)
            times.append(time.monotonic() - began)
    yield Timing("The last follow-ups, against the first", median(times[-3:]), median(times[:3]), Target(1.5))


def _add_a_line(bench: Bench) -> None:
    bench.play(Case("note", "", [shell("echo 'One more line' >> notes.txt"), done("I added the line.")]))


async def _through_mcp(file: Path) -> float:
    server = StdioServerParameters(command=MILEPOST[0], args=[*MILEPOST[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:

        async def use(name: str, **arguments: object) -> Any:
            return json.loads((await client.call_tool(name, arguments)).content[0].text)

        began = time.monotonic()
        run = (await use("start_run", task=_GOAL, files=[str(file)]))["run"]
        assert (await use("follow_run", run=run, wait=600))["verified"]
        return time.monotonic() - began


def _begun(bench: Bench, served: Served, case: Case, name: str) -> str:
    files = {"files": (name, (bench.files / name).read_bytes())}
    return str(
        served.api.post("/api/v1/runs", data={"goal": case.goal}, files=files).raise_for_status().json()["id"]
    )


def ended(served: Served, run: str, verdict: str = "verified", after: int = 0) -> int:
    """Follows the run's events to its next stop, and gives that event's number."""
    with served.api.stream(
        "GET", f"/api/v1/runs/{run}/events", params={"after": after}, timeout=600
    ) as stream:
        events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        stopped = next(event for event in events if event.get("type") == "run_stopped")
    if stopped["status"] != "done" or (verdict and stopped["verdict"] != verdict):
        raise click.ClickException(f"The run went wrong: {stopped}")
    return int(stopped["seq"])
