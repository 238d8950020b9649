"""The results file: JSON Lines, a header and then one line a task. A task's last line counts."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt

from milepost.errors import UsageError
from milepost.evals.reading import lines_of, parsed
from milepost.events import Json, Value


class Header(Value):
    format: Literal["milepost-eval"] = "milepost-eval"
    version: Literal[1] = 1
    suite: str
    harness: str
    model: str = ""
    settings: Json = {}  # noqa: RUF012
    id: str = ""
    """Names the runs, so that a new file starts new ones."""


class Result(Value):
    """None means unknown, which is never counted as zero."""

    task: str
    passed: bool | None
    """None when the task could not be scored, as in a provider's outage."""
    status: str = ""
    """`done` is a claim of success."""
    verdict: str = ""
    """Empty in the results of an earlier release, or of another agent."""
    verified: bool = False
    answer: str = ""
    detail: str = ""
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    steps: NonNegativeInt | None = None
    cost: NonNegativeFloat | None = None
    seconds: NonNegativeFloat | None = None
    run: str = ""
    digest: str = ""


@dataclass
class Results:
    path: Path
    header: Header
    tasks: dict[str, Result] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str | Path) -> Results:
        path = Path(path)
        lines = lines_of(path)
        first = _json(lines[0][0]) if lines else None
        if not isinstance(first, dict) or first.get("format") != "milepost-eval":
            raise UsageError(
                f"{path} is not a results file. Name one that `milepost eval` wrote, or a new file."
            )
        if first.get("version") != 1:
            raise UsageError(f"{path} is in a format that this release cannot read. Upgrade Milepost.")
        if _torn_tail(path):
            lines.pop()
        results = [parsed(Result, *line) for line in lines[1:]]
        return cls(path, parsed(Header, *lines[0]), {result.task: result for result in results})

    @classmethod
    def open(cls, path: str | Path, header: Header) -> Results:
        """Start a file, or go on with one that was made under the same conditions."""
        path = Path(path)
        if not path.exists() or not path.stat().st_size:
            return cls._start(path, header)
        results = cls.read(path)
        old, new = (one.model_dump(mode="json", exclude={"id"}) for one in (results.header, header))
        if changed := _differences(old, new):
            # Mending a mistyped model must not need a new file.
            if all(result.passed is None for result in results.tasks.values()):
                return cls._start(path, header)
            raise UsageError(
                f"{path} holds results with other settings ({', '.join(changed)}). "
                "Use the same ones, or name another --output."
            )
        if torn := _torn_tail(path):
            os.truncate(path, path.stat().st_size - torn)
        elif not path.read_bytes().endswith(b"\n"):
            with path.open("ab") as file:
                file.write(b"\n")
        return results

    @classmethod
    def _start(cls, path: Path, header: Header) -> Results:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")
        results = cls(path, header.model_copy(update={"id": os.urandom(4).hex()}))
        results._write(results.header)
        return results

    def add(self, result: Result) -> None:
        self._write(result)
        self.tasks[result.task] = result

    def _write(self, line: Value) -> None:
        with self.path.open("ab") as file:
            # ASCII, so that a line cut off by a crash cannot end in half a character.
            file.write(f"{json.dumps(line.model_dump())}\n".encode())
            file.flush()
            os.fsync(file.fileno())


def _differences(old: Json, new: Json, prefix: str = "") -> list[str]:
    changed = []
    for key in old | new:
        one, other = old.get(key, {}), new.get(key, {})
        if isinstance(one, dict) and isinstance(other, dict):
            changed += _differences(one, other, f"{prefix}{key}.")
        elif one != other:
            changed.append(prefix + key)
    return changed


def _torn_tail(path: Path) -> int:
    """The length of a last line that a crash cut off."""
    tail = path.read_bytes().rpartition(b"\n")[2]
    return len(tail) if tail.strip() and _json(tail) is None else 0


def _json(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None
