"""The rows behind a figure. What loads them came from a sandbox, so it runs only in one, with no network."""

from __future__ import annotations

import asyncio
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from milepost.engine.core import Engine
from milepost.errors import MilepostError, UsageError
from milepost.events import Figure, Json, RunStopped, ToolStarted, Value
from milepost.messages import coded
from milepost.record import Calculation
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import GuestError, SandboxSpec
from milepost.store.trees import Entry

_SECONDS = 150
_SHOWN = 200
_MOST_BYTES = 200 * 2**20
_SAVED = "/tmp/rows.xlsx"


class Table(Value):
    columns: list[str]
    rows: list[list[str]]
    total: int


def calculation_of(stop: RunStopped, figure: Figure) -> Calculation | None:
    """An imported receipt may hold anything."""
    try:
        place = figure.calculation
        return None if place is None else Calculation.model_validate(stop.proof.calculations[place])
    except (IndexError, ValidationError):
        return None


def has_rows(calculation: Calculation | None) -> bool:
    return bool(calculation and calculation.load and calculation.used)


class Rows:
    """Its methods block, and raise MilepostError with the cause."""

    def __init__(self, engine: Engine, listing: Callable[[str, int], dict[str, Entry]]) -> None:
        self._engine, self._listing = engine, listing
        self._one_at_a_time = threading.Lock()

    def table(self, stop: RunStopped, figure: Figure) -> Table:
        """Its first rows, as text."""
        try:
            return Table.model_validate(self._ask(stop, figure, "show", {"most": _SHOWN})[0])
        except ValidationError:
            raise _refusal("they are no table") from None

    def workbook(self, stop: RunStopped, figure: Figure) -> bytes:
        return self._ask(stop, figure, "save", {"path": _SAVED})[1]

    def _ask(self, stop: RunStopped, figure: Figure, function: str, arguments: Json) -> tuple[Json, bytes]:
        calculation = calculation_of(stop, figure)
        if not calculation or not has_rows(calculation):
            raise _refusal("they were not recorded")
        if self._engine.settings.sandbox.backend == "none":
            raise UsageError(coded("rows.no_sandbox"))
        entry = self._as_it_was(stop, figure, calculation.file)
        totals = sum(each.rows for each in calculation.left_out if each.why == "totals")
        sizes = [calculation.of_rows - totals, calculation.of_rows]
        arguments |= {"load": calculation.load, "used": calculation.used, "sizes": sizes}
        with self._one_at_a_time, tempfile.TemporaryDirectory(prefix="milepost-rows-") as folder:
            return asyncio.run(self._call(Path(folder), calculation.file, entry, function, arguments))

    def _as_it_was(self, stop: RunStopped, figure: Figure, path: str) -> Entry:
        """Before the figure's own call, which may have gone on to change the file, unless that call made it."""
        log = self._engine.store.events(stop.run, upto=stop.seq)
        began = next((e.seq for e in log if isinstance(e, ToolStarted) and e.call == figure.code), stop.seq)
        entry = self._listing(stop.run, began).get(path) or self._listing(stop.run, stop.seq).get(path)
        if not entry or entry.kind != "file" or not entry.digest or entry.size > _MOST_BYTES:
            raise _refusal("the file is too large, or was not stored")
        return entry

    async def _call(
        self, folder: Path, path: str, entry: Entry, function: str, arguments: Json
    ) -> tuple[Json, bytes]:
        settings = self._engine.settings.sandbox.model_copy(update={"network": "none", "allow_hosts": ()})
        (work := folder / "work").mkdir()
        sandbox = open_sandbox(SandboxSpec(settings, work, folder / "state"))
        try:
            await sandbox.write(path, self._engine.blobs.get(entry.digest))
            answer = await sandbox.call("figure_rows", function, arguments, timeout=_SECONDS)
            if not isinstance(answer, dict) or not answer.get("ok", True):
                raise _refusal(answer.get("text") if isinstance(answer, dict) else "they are no table")
            saved = await sandbox.read(_SAVED, size=_MOST_BYTES) if "path" in arguments else b""
            if len(saved) == _MOST_BYTES:
                raise _refusal("there are too many")
            return answer, saved
        except GuestError:
            raise _refusal("the file could not be loaded as the run loaded it") from None
        finally:
            await sandbox.close()


def _refusal(cause: object) -> MilepostError:
    return UsageError(coded("rows.unavailable", cause=str(cause)[:200].rstrip(".")))
