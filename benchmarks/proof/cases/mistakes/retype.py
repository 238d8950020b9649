"""Runs each actor's code and records the figures that it types, in figures.json.

Run it after any change to the data or to an actor:

    uv run --no-project --with pandas,duckdb,openpyxl,matplotlib python -m benchmarks.proof.cases.mistakes.retype

A field may use the actor's variables, `out` (the words of its last shell output) and `rows`.
"""

import contextlib
import io
import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.proof.case import Case
from benchmarks.proof.cases.mistakes import DRAFTS
from benchmarks.proof.cases.mistakes.words import FIGURES, fill


def rows(table: Any, *cells: str) -> str:
    """A pandas series or frame as the rows of a Markdown table, with a format for each column."""
    line = " | ".join(["| {}", *cells]) + " |"
    return "\n".join(line.format(*row) for row in table.reset_index().itertuples(index=False))


def act(case: Case) -> dict[str, str]:
    """Plays the actor in the current directory, and gives what it typed for each field."""
    for name, content in case.files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    scope: dict[str, Any] = {}
    helpers: dict[str, Any] = {"rows": rows}
    figures: dict[str, str] = {}

    def figure(field: re.Match[str]) -> str:
        return figures.setdefault(field[1], eval(f'f"""{{{field[1]}}}"""', scope | helpers))

    for call in case.actor:
        given: Any = fill(call, figure).arguments
        if call.name == "python":
            with contextlib.redirect_stdout(io.StringIO()):
                exec(given["code"], scope)
        elif call.name == "shell":
            helpers["out"] = subprocess.check_output(["bash", "-c", given["command"]], text=True).split()
        elif call.name == "write_file":
            Path(given["path"]).write_text(given["content"], encoding="utf-8")
    return figures


def record(drafts: Sequence[Case], path: Path) -> None:
    recorded = {}
    for case in drafts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            if figures := act(case):
                recorded[case.name] = figures
    path.write_text(json.dumps(recorded, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record(DRAFTS, FIGURES)
