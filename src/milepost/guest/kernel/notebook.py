"""The notebook that records a run's Python cells."""

from __future__ import annotations

import json
import os
import uuid
from itertools import count
from pathlib import Path
from typing import Any

from ..paths import replace_file

_END = b"\n]}\n"
_HOW_TO_GET = (
    "`read_table` comes with Milepost's sandbox. To run this notebook elsewhere, install Milepost, `pandas`, "
    "`pyarrow`, `python-calamine`, `openpyxl` and `lxml`, and write "
    "`milepost.guest` for `milepost_guest` in the import."
)


class Notebook:
    """Keeps the cells last in the file, one a line, so that adding one writes only that cell."""

    def __init__(self, folder: Path, runs: list[str]) -> None:
        """`runs` is this run's id, then those of runs whose notebook it may continue."""
        self.folder, self.runs = folder, runs
        self.path = folder / "notebook.ipynb"
        self.cells = 0
        self.empty, self.explained = True, False
        self.written: tuple[int, int, int] | None = None

    def add(self, code: str, outputs: list[dict[str, Any]]) -> None:
        if self.written is None or self.written != self._stamp():
            self._adopt()
        number = self.cells + 1
        for output in outputs:
            if output["output_type"] == "execute_result":
                output["execution_count"] = number
        cell = {"cell_type": "code", "id": uuid.uuid4().hex[:12], "metadata": {}, "execution_count": number}
        line = _dump(cell | {"source": code, "outputs": outputs})
        if "milepost_guest" in code and not self.explained:
            note = {
                "cell_type": "markdown",
                "id": uuid.uuid4().hex[:12],
                "metadata": {},
                "source": _HOW_TO_GET,
            }
            line, self.explained = _dump(note) + b",\n" + line, True
        with self.path.open("r+b") as stream:
            stream.seek(-len(_END), os.SEEK_END)
            stream.write((b"\n" if self.empty else b",\n") + line + _END)
        self.cells, self.empty, self.written = number, False, self._stamp()

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _adopt(self) -> None:
        """Find this run's notebook, or a free name, and lay the file out for appending."""
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        book: dict[str, Any] = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
        for number in count(1):
            self.path = self.folder / ("notebook.ipynb" if number == 1 else f"notebook-{number}.ipynb")
            if not os.path.lexists(self.path):
                break
            if ours := self._load():
                book = ours
                break
        book["metadata"]["milepost"] = {"version": 1, "run": self.runs[0]}
        cells = book.pop("cells", [])
        body = b",".join(b"\n" + _dump(cell) for cell in cells)
        replace_file(self.path, _dump(book)[:-1] + b', "cells": [' + body + _END)
        notes = sum(
            isinstance(cell, dict) and cell.get("source") in (_HOW_TO_GET, [_HOW_TO_GET]) for cell in cells
        )
        self.cells, self.explained = len(cells) - notes, bool(notes)
        self.empty = not cells

    def _load(self) -> dict[str, Any] | None:
        if not self.path.is_file() or not os.access(self.path, os.R_OK):
            return None
        data = self.path.read_bytes()
        # A kill or a full disk can cut the last cell short.
        for attempt in (data, data.rpartition(b"\n")[0].rstrip(b",") + _END):
            try:
                book: dict[str, Any] = json.loads(attempt)
                ours = book["metadata"]["milepost"]["run"] in self.runs and isinstance(book["cells"], list)
            except (ValueError, KeyError, TypeError):
                continue
            return book if ours else None
        return None


def _dump(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")
