"""Each cell with its passage, kept for a person to go through, and what they decide of a row."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from milepost.errors import UsageError
from milepost.events import Json
from milepost.features.batch.cabinet import Cabinet, key_of
from milepost.features.batch.job import Task
from milepost.features.batch.shape import Shape
from milepost.features.batch.table import TableRow, decision_key, reason
from milepost.messages import LANGUAGES, coded

SHEET = 50
"""Rows that are kept, and shown, together."""


def keep(cabinet: Cabinet, run: str, path: str, task: Task, rows: Sequence[TableRow]) -> str:
    """The doubtful rows come first. Returns the table's id."""
    table = key_of(run, path)
    ordered = sorted(rows, key=lambda row: not row.kinds)
    about = {
        "id": table,
        "path": path,
        "task": task.key,
        "schema": task.schema,
        "rows": len(rows),
        "doubtful": sum(bool(row.kinds) for row in rows),
        "unapplied": 0,
    }
    sheets = {
        f"sheet {table} {start // SHEET}": [_kept(row) for row in ordered[start : start + SHEET]]
        for start in range(0, len(ordered), SHEET)
    }
    tables = list(dict.fromkeys([*(cabinet.one(f"tables {run}") or ()), table]))
    cabinet.put({f"table {table}": about, f"tables {run}": tables, **sheets})
    return table


def _kept(row: TableRow) -> Json:
    item = row.item
    return {
        "number": row.number,
        "name": item.name,
        "item": row.subject,
        "line": row.line,
        "document": item.document,
        "pages": [] if item.document else item.pages,
        "doubts": row.doubts,
        "cells": {
            name: {"value": cell.value, "other": cell.other, "doubt": cell.doubt, "place": row.place(cell)}
            for name, cell in row.cells.items()
        },
    }


def tables_of(cabinet: Cabinet, run: str) -> list[Json]:
    keys = [f"table {table}" for table in cabinet.one(f"tables {run}") or ()]
    found = cabinet.get(keys)
    return [found[key] for key in keys]


class Review:
    def __init__(self, cabinet: Cabinet, run: str, table: str) -> None:
        self._cabinet = cabinet
        if not (
            about := next(
                (each for each in tables_of(cabinet, run) if table in (each["id"], each["path"])), None
            )
        ):
            raise UsageError(coded("batch.no_table"))
        self.about = about

    def sheet(self, number: int) -> list[Json]:
        """With the values that a person has decided on since."""
        rows: list[Json] = self._cabinet.one(f"sheet {self.about['id']} {number}") or []
        decisions = self._cabinet.get(map(self._key, rows))
        head = {each.name for each in Shape(self.about["schema"]).head}
        for row in rows:
            decided = decisions.get(self._key(row), {})
            for line, decision in sorted(decided.items(), key=lambda pair: pair[1]["time"]):
                for name, value in decision["values"].items():
                    if name in head or line == str(row["line"]):
                        row["cells"][name]["value"] = value
            own = decided.get(str(row["line"]))
            row["decided"] = "" if not own else "corrected" if own["changed"] else "accepted"
            row["why"] = [_in_each_language(kind) for kind in row["doubts"]]
            for cell in row["cells"].values():
                cell["why"] = cell["doubt"] and _in_each_language(cell["doubt"])
        return rows

    def row(self, position: int) -> Json:
        rows = self.sheet(position // SHEET)
        if not 0 <= position % SHEET < len(rows):
            raise UsageError(coded("batch.no_row"))
        return rows[position % SHEET]

    def pages(self, row: Json) -> list[str]:
        return list(row["pages"] or (self._cabinet.one(row["document"]) or {}).get("pages", ()))

    def decide(self, position: int, number: int, changes: dict[str, Any]) -> None:
        """With no changes the row is accepted as it stands. Its `number` guards against a table made anew."""
        row, columns = self.row(position), {each.name: each for each in Shape(self.about["schema"]).fields}
        if row["number"] != number:
            raise UsageError(coded("batch.no_row"))
        before = {name: cell["value"] for name, cell in row["cells"].items()}
        values = dict(before)
        for name, given in changes.items():
            if name not in columns:
                raise UsageError(coded("batch.no_column", column=name[:80], columns=", ".join(columns)))
            try:
                values[name] = None if given in (None, "") else columns[name].typed(given)
            except ValueError:
                raise UsageError(coded("batch.misfit", value=str(given)[:80], column=name[:80])) from None
        decided = self._cabinet.one(self._key(row)) or {}
        decided[str(row["line"])] = {"values": values, "changed": values != before, "time": time.time()}
        self.about["unapplied"] += 1
        self._cabinet.put({self._key(row): decided, f"table {self.about['id']}": self.about})

    def _key(self, row: Json) -> str:
        return decision_key(self.about["task"], row["item"])


def _in_each_language(kind: str) -> dict[str, str]:
    return {language: reason(kind, language) for language in LANGUAGES}
