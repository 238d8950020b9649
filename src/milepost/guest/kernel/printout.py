"""What one cell prints, as typed values. `watch` and `take` are evaluated in the kernel, round the cell."""

from __future__ import annotations

import json
import math
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

from ..record.recorder import recorder
from .expressions import as_json
from .extension import attribute_hint, column_hint

_MOST_VALUES, _MOST_ROWS, _MOST_COLUMNS, _LONGEST = 200, 100, 50, 20_000
_AFTER_LABEL = re.compile(r"\s*(?::(?:\s+|$)|[：=])\s*")
_VALUE_THEN_LABEL = re.compile(r"(.*?\d|.*?(?=[,;，；]))[,;，；\s]+(\D.*)")
_NUMPY = re.compile(r"\bnp\.\w+\(([^()]*)\)")
_MISSING, _INFINITE = ("nan", "None", "NaT", "<NA>"), ("inf", "-inf")
_watching: list[_Printout] = []


def watch() -> None:
    take()
    _watching.append(_Printout(sys.modules["IPython"].get_ipython()))


def take() -> str:
    """As JSON, which is null if the kernel has been lost since `watch`."""
    return json.dumps(_watching.pop().finish() if _watching else None)


class _Printout:
    def __init__(self, shell: Any) -> None:
        import pandas

        self._shell, self._undo = shell, ExitStack()
        self._values: list[dict[str, Any]] = []
        self._warnings: set[str] = set()
        self._tables: dict[str, Any] = {}
        """Each table that has been made into text, as by an f-string, under that text."""
        self._text = self._unread = self._label = self._error = ""
        self._infinite = self._returned = self._busy = False
        self._wrap(sys.stdout, "write", lambda _, text: self._note(text))
        self._wrap(warnings, "showwarning", lambda _, message, kind, *rest: self._warnings.add(kind.__name__))
        for owner in (pandas.Series, pandas.DataFrame):
            for name in ("__repr__", "to_string"):
                self._wrap(owner, name, self._remember)
        shell.user_ns["print"] = self._print
        self._undo.callback(shell.user_ns.pop, "print", None)
        shell.events.register("post_run_cell", self._after_cell)
        self._undo.callback(shell.events.unregister, "post_run_cell", self._after_cell)

    def finish(self) -> dict[str, Any]:
        self._undo.close()
        self._read_text()
        return {
            "text": self._text.strip(),
            "values": self._values[-_MOST_VALUES:],
            "infinite": self._infinite,
            "returned": self._returned,
            "warnings": sorted(self._warnings),
            "error": self._error,
        }

    def _wrap(self, owner: Any, name: str, hook: Any) -> None:
        original = getattr(owner, name)

        def wrapper(*args: Any, **options: Any) -> Any:
            result = original(*args, **options)
            if not self._busy:
                with self._aside():
                    hook(result, *args)
            return result

        setattr(owner, name, wrapper)
        self._undo.callback(setattr, owner, name, original)

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """Neither this nor the record is to take the work of looking for the cell's own."""
        was, self._busy, recorder.idle = (self._busy, recorder.idle), True, True
        try:
            yield
        finally:
            self._busy, recorder.idle = was

    def _remember(self, text: object, table: Any, *_: object) -> None:
        if isinstance(text, str) and text.strip() and len(self._tables) < _MOST_VALUES:
            self._tables[text] = table.head(_MOST_ROWS).copy()

    def _print(self, *values: Any, **options: Any) -> None:
        if options.get("file") not in (None, sys.stdout):
            return print(*values, **options)
        was, self._busy = self._busy, True
        try:
            print(*values, **options)
        finally:
            self._busy = was
        between, end = options.get("sep"), options.get("end")
        with self._aside():
            for at, value in enumerate(values):
                self._note((" " if between is None else between) if at else "")
                self._note(value)
                if (
                    at
                    and isinstance(name := values[at - 1], str)
                    and name.rstrip().endswith((":", "：", "="))
                ):
                    self._read_text()
            self._note("\n" if end is None else end)

    def _after_cell(self, outcome: Any) -> None:
        error = outcome.error_before_exec or outcome.error_in_exec
        with self._aside():
            if error:
                hints = [*column_hint(error, self._shell.user_ns), *attribute_hint(error)]
                self._error = "\n".join([f"{type(error).__name__}: {str(error)[:1000]}", *hints])
            elif outcome.result is not None and not type(outcome.result).__module__.startswith("matplotlib"):
                self._returned = True
                self._note(outcome.result)

    def _note(self, value: Any) -> None:
        if len(self._text) > _LONGEST:
            return
        if isinstance(value, str):
            return self._note_text(value)
        # The words before a value on its line name it.
        self._unread, _, label = self._unread.rpartition("\n")
        self._read_text()
        label = _AFTER_LABEL.split(label.strip().rstrip(":：= "))[-1]
        self._label = label.strip(" ,;，；") or self._label
        if getattr(type(value), "_typ", "") in ("series", "dataframe"):
            self._note_table(value)
        elif isinstance(value, Mapping | list | tuple | set) or getattr(value, "ndim", None):
            items = value.items() if isinstance(value, Mapping) else value
            self._add("list", [self._cells(item) for item in islice(items, _MOST_ROWS)])
            self._text += _plain(str(value.tolist() if hasattr(value, "tolist") else value))[:_LONGEST]
        else:
            self._add("single", [[cell := self._cell(value)]])
            self._text += str(value if cell is None else cell)[:_LONGEST]

    def _note_text(self, text: str) -> None:
        if shown := max((each for each in self._tables if each in text), key=len, default=""):
            before, _, after = text.partition(shown)
            for part in (before, self._tables[shown], after):
                self._note(part)
        else:
            self._unread += (text := _plain(text[:_LONGEST]))
            self._text += text

    def _note_table(self, value: Any) -> None:
        head = value.head(_MOST_ROWS)
        head = head.iloc[:, :_MOST_COLUMNS] if head.ndim == 2 else head
        self._infinite |= bool(head.astype(str).isin(_INFINITE).to_numpy().any())
        table = as_json(head)
        columns = table["columns"] if value.ndim == 2 else []
        self._add("table" if columns else "series", table["rows"], columns=columns)
        lines = ["  ".join(map(_shown, row)) for row in (columns, *table["rows"]) if row]
        lines += [f"... {len(value)} rows"] * (len(value) > _MOST_ROWS)
        # On its label's line, the first of several rows would pass for the value.
        self._text += "\n" * (len(lines) > 1 and not self._text.endswith("\n")) + "\n".join(lines)

    def _read_text(self) -> None:
        """A script that makes its own text is taken to write `name: value`, once or more on a line."""
        lines, self._unread = self._unread.split("\n"), ""
        for line in filter(None, map(str.strip, lines)):
            *labels, value = _AFTER_LABEL.split(line)
            for at, label in enumerate(labels):
                if at and (both := _VALUE_THEN_LABEL.fullmatch(label)):
                    self._add("single", [[self._cell(both[1])]])
                    label = both[2]
                self._label = label
            if value:
                self._add("single", [[self._cell(value)]])

    def _add(self, kind: str, rows: list[list[Any]], **more: Any) -> None:
        self._values.append({"kind": kind, "label": self._label, "rows": rows, **more})
        self._label = ""

    def _cells(self, item: Any, depth: int = 3) -> list[Any]:
        parts: Iterable[Any] = item.items() if isinstance(item, Mapping) else item
        if not depth or not (isinstance(item, Mapping | list | tuple) or getattr(item, "ndim", None)):
            return [self._cell(item)]
        cells = (cell for part in islice(parts, _MOST_COLUMNS) for cell in self._cells(part, depth - 1))
        return list(islice(cells, _MOST_COLUMNS))

    def _cell(self, value: Any) -> Any:
        """None for what is missing, and for an object that is no value, such as a method."""
        last = value.rstrip(". ").rpartition(" ")[2] if isinstance(value, str) else ""
        self._infinite |= last in _INFINITE or (isinstance(value, float) and math.isinf(value))
        try:
            cell = None if last in _MISSING else as_json(value)
        except Exception:  # The script's own object may do anything when it is looked at.
            return None
        return None if isinstance(cell, list | dict) else cell[:2000] if isinstance(cell, str) else cell


def _plain(text: str) -> str:
    return _NUMPY.sub(r"\1", text).replace(" 00:00:00", "")


def _shown(cell: object) -> str:
    if cell is None:
        return "NaN"
    return str(round(cell, 6) if isinstance(cell, float) and abs(cell) > 0.001 else cell)
