"""Making a tool of a repository, and using it. The plain way is git and a virtual environment, with no sandbox."""

import shlex
import sys
from collections.abc import Iterator

from benchmarks.proof.case import Call, shell
from benchmarks.speed import inputs
from benchmarks.speed.bench import MILEPOST, Bench
from benchmarks.speed.timing import Timing, trial

_PROGRAM = """import csv, sys
out = csv.writer(sys.stdout)
out.writerows(row for row in csv.reader(sys.stdin) if 'Returned' not in row)
"""
_SMOKE_TEST = "printf 'a\\nReturned\\n' | python -m delivered | grep -c . | grep -x 1"
_IN_PLAIN = "export PATH=$PWD/venv/bin:$PATH PYTHONPATH=$PWD/clone"
_ROWS_A_FILE = 100


@trial(200, "files")
def toolbox(bench: Bench, count: int) -> Iterator[Timing]:
    """The tool is run on a hundred rows for each of its files."""

    def bash(line: str) -> float:
        return bench.program("bash", "-ec", line).seconds

    folder, name = inputs.project(bench, count), inputs.shipments(bench, "august.csv", count * _ROWS_A_FILE)
    (bench.files / folder / "delivered.py").write_text(_PROGRAM)
    git = f"git -C {folder} -c user.name=Plain -c user.email=plain@example.com"
    bench.shell(f"{git} init -q && {git} add -A && {git} commit -qm First")
    facts = {"name": "delivered", "description": "Drops returns.", "usage": "python -m delivered"}
    bench.reply = lambda _: Call("store_tool", facts | {"smoke_test": _SMOKE_TEST})
    plain = bash(
        f"git clone -q {folder} clone; {shlex.quote(sys.executable)} -m venv venv; {_IN_PLAIN}; {_SMOKE_TEST}"
    )
    yield Timing("`toolbox add`, of a folder", bench.milepost("toolbox", "add", f"./{folder}").seconds, plain)
    plain = bash(f"cp -R clone copy; {_IN_PLAIN}; {_SMOKE_TEST}")
    yield Timing("`toolbox verify`", bench.milepost("toolbox", "verify").seconds, plain)

    job, rows = f"python -m delivered < {name}", f"{_ROWS_A_FILE} rows a file"
    plain = bash(f"{_IN_PLAIN}; {job} > plain.csv")
    ours = bash(f"{shlex.join(MILEPOST)} toolbox run delivered -- {job} > ours.csv")
    assert (bench.files / "ours.csv").read_bytes() == (bench.files / "plain.csv").read_bytes()
    yield Timing(f"`toolbox run`, on {rows}", ours, plain)
    use = shell(f"toolbox delivered bash -c '{job}' > delivered.csv && test -s delivered.csv")
    yield Timing("The same as a command in a run", bench.calls([use], name)[0], plain)
