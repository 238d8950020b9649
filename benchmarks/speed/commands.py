"""The commands that work on a project, on a finished run, on many items and on memory."""

import json
import shutil
from collections.abc import Iterator
from typing import Any

from benchmarks.proof.case import Call, Case, done
from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench, tool
from benchmarks.speed.timing import Timing, trial
from milepost.features.memory import files
from tests.support.items import items_in


@trial(500, "files")
def project(bench: Bench, count: int) -> Iterator[Timing]:
    """The plain library is git."""
    folder = inputs.project(bench, count)
    git = f"git --git-dir=plain.git --work-tree={folder} -c user.name=Plain -c user.email=plain@example.com"
    plain = bench.shell(f"git init -q --bare plain.git && {git} add -A && {git} commit -qm First")
    for job, before, after in (("first", "# 0 ", "# zero "), ("second", "# zero ", "# nought ")):
        change = Call("shell", {"command": f"sed -i 's/{before}/{after}/' part0/module0.py"})
        case = Case(
            "edit", "Reword it.", [change, done("It is reworded.")], options=[f"--workspace={folder}"]
        )
        yield Timing(f"A project's {job} run, with one edit", bench.run(case, verdict="").seconds, plain)
        plain = bench.shell(f"{git} add -A && {git} diff --cached")
    yield Timing("`milepost diff`", bench.milepost("diff", "last").seconds, bench.shell(f"{git} diff HEAD"))
    yield Timing(
        "`milepost undo`", bench.milepost("undo", "last").seconds, bench.shell(f"{git} reset -q --hard")
    )
    [found] = bench.calls([tool("search_files", text="zero")], options=[f"--workspace={folder}"])
    yield Timing("`search_files` in it", found, bench.shell(f"grep -ri zero {folder} || true"))


@trial(20_000, "rows")
def finished_run(bench: Bench, rows: int) -> Iterator[Timing]:
    """The plain way to hand a run on is a zip of its files."""
    name = inputs.shipments(bench, "august.csv", rows)
    copy = Call("shell", {"command": f"grep -v Returned {name} > delivered.csv"})
    case = Case("copy", "Keep the delivered.", [copy, done("It is ready.")], options=["--audit=never"])
    stop = bench.run(case, name, verdict="").events[-1]
    zipped = bench.shell(f"python -m zipfile -c plain.zip {name} {bench.bring('delivered.csv')}")
    yield Timing(
        "`milepost export`, HTML", bench.milepost("export", "last", "-o", "run.html").seconds, zipped
    )
    bundled = bench.milepost("export", "last", "--format=bundle", "--with-inputs", "-o", "run.zip")
    yield Timing("`milepost export`, a bundle", bundled.seconds, zipped)
    unzipped = bench.shell("python -m zipfile -e plain.zip plain")
    yield Timing("`milepost replay`", bench.milepost("replay", "last").seconds, unzipped)
    bench.play(Case("fork", "", [done("Nothing is left.")]))
    forked = bench.milepost("fork", "last", "--at", stop["seq"], "--message", "Go on.")
    yield Timing("`milepost fork`", forked.seconds, unzipped)
    yield Timing(
        "`milepost delete`", bench.milepost("delete", stop["run"]).seconds, bench.shell("rm -r plain")
    )
    yield Timing("`milepost import`", bench.milepost("import", "run.zip").seconds, unzipped)


@trial(500, "rows")
def each(bench: Bench, rows: int) -> Iterator[Timing]:
    """The plain script sends the same scripted model 25 rows a request."""

    def label(request: dict[str, Any]) -> Call:
        items = [{"id": name, "values": {"long": len(text) % 2 == 0}} for name, text in items_in(request)]
        return Call("give_items", {"items": items})

    (bench.files / "comments.csv").write_text("\n".join(["text", *inputs.sentences(bench, rows)]))
    (bench.files / "schema.json").write_text(json.dumps({"properties": {"long": {"type": "boolean"}}}))
    bench.reply = label
    ran = bench.milepost("each", "comments.csv", "Is it long?", "--schema=schema.json", "--save-as=out.csv")
    plain = f"""
import csv, httpx2
rows, client = list(csv.reader(open('comments.csv')))[1:], httpx2.Client(trust_env=False)
for start in range(0, len(rows), 25):
    text = ''.join(f'<item id="{{n}}">{{row[0]}}</item>' for n, row in enumerate(rows[start : start + 25]))
    body = {{'messages': [{{'role': 'user', 'content': text}}], 'tools': [{{'function': {{'name': 'give_items'}}}}]}}
    client.post('{bench.model}/chat/completions', json=body).raise_for_status()
"""
    yield Timing("`milepost each`", ran.seconds, bench.on_host(plain).seconds)


@trial(200, "entries")
def memory(bench: Bench, count: int) -> Iterator[Timing]:
    """The plain library is grep."""
    said = inputs.sentences(bench, count)
    for number, text in enumerate(said):
        files.write(
            bench.home / f"memory/user/facts/2026-08/{number}.md", files.join({"date": "2026-08"}, text)
        )
    shutil.copytree(bench.home / "memory", bench.files / "memory")
    words = " ".join(said[7].split()[1:5])
    plain = bench.shell(f"grep -ri '{words}' memory")
    for job in ("first", "second"):
        found = bench.milepost("memory", "search", words)
        assert words in found.output, found.output
        yield Timing(f"`memory search`, {job}", found.seconds, plain)
