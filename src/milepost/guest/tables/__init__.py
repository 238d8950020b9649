"""Inspecting a table, writing the line that loads it, and loading it by its content.

pandas is imported only to load one: the overview runs this at the start of every run.
"""

from __future__ import annotations

import errno
import math
import os
import re
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ..answers import Answer, Refusal, answering
from ..bulk import bulk
from ..listing import printable
from ..paths import existing, signature
from ..text.encoding import detect_file
from .choice import choose, matching, with_lines
from .delimited import inspect_delimited
from .describe import describe, describe_plainly
from .logs import inspect_log, is_log
from .records import inspect_json_lines, inspect_parquet
from .table import DataTable, Effort, clipped, literal, run
from .workbook import Workbook, sheet_names

_GLANCE = Effort(cells=150_000, seconds=5, size=8 * 2**20)
_SLOW_WORKBOOK = 2 * 2**20
watchers: list[Callable[..., None]] = []
"""Each is told of every table that is read, as the record is."""


class TableWarning(UserWarning):
    """Something about a table that its reader has to decide, such as a total that does not add up."""


def read_table(path: str | os.PathLike[str], sheet: str | None = None, table: str | int | None = None) -> Any:
    """The table's rows, without its titles, totals and footnotes.

    `table` is a title, the name of a column that only that table has, or a number from 1.
    `df.attrs["notes"]` says what was left out, and `df.attrs["warnings"]` what is in doubt.
    """
    if not Path(path).exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    if not isinstance(sheet, str | None):
        raise TypeError(f"`sheet` is the name of a sheet, not {sheet!r}.")
    with bulk():
        try:
            found = examine(Path(path), sheet, Effort(math.inf, math.inf, math.inf), table)
        except Refusal as refusal:
            raise ValueError(f"Cannot read {path}: {refusal}") from None
        frame = found.read() if found.read else run(found.load)
    frame.attrs.update(notes=found.notes, warnings=list(map(str, found.warnings)))
    for watcher in watchers:
        watcher(frame, path, sheet, table, found)
    for warning in found.warnings:
        warnings.warn(f"{Path(path).name}: {warning}", TableWarning, stacklevel=2)
    return frame


@answering
def inspect(
    path: str, sheet: str | None, budget: int, seconds: float, table: str | int | None = None
) -> Answer:
    target = existing(path)
    try:
        found = examine(target, sheet, Effort(math.inf, seconds, math.inf), table, others=True)
    except Refusal as refusal:
        raise Refusal(f"Cannot inspect {printable(path)}: {refusal}") from None
    data = {"load": found.load, "rows": found.rows}
    return {"text": describe(path, found, budget), "data": data}


def glance(path: Path, budget: int) -> tuple[str, str]:
    """A short description and a plainer one, from a bounded part of the file."""
    if is_workbook(path) and (size := path.stat().st_size) > _SLOW_WORKBOOK:
        # Opening an xlsx reads its list of sheets and its texts, but no sheet.
        listed = f"{printable(path)} has the sheets {sheet_names(path)}" if size < 10 * _SLOW_WORKBOOK else ""
        return clipped(listed, budget), ""
    table = examine(path, None, _GLANCE, others=True)
    return describe(str(path), table, budget, brief=True), describe_plainly(table, budget)


def examine(
    path: Path, sheet: str | None, effort: Effort, table: str | int | None = None, *, others: bool = False
) -> DataTable:
    """The table that is asked for, or the main one. With `others`, those of every other sheet are found too."""
    if not path.is_file():
        raise Refusal("it is not a file. List a folder with read_file.")
    if not is_workbook(path):
        return choose(with_lines(_tables(path, effort), path, None), table)
    book = Workbook(path)

    @cache
    def tables(name: str, effort: Effort) -> list[DataTable]:
        return with_lines(book.tables(name, effort), path, name if len(book.names) > 1 else None)

    name = book.named(sheet) if sheet else book.main_sheet()
    if not sheet and isinstance(table, str):
        name = next((each for each in (name, *book.names) if matching(tables(each, effort), table)), name)
    if not tables(name, effort):
        raise Refusal(f"the sheet {literal(name)} is empty. The sheets are: {book.listing}.")
    found = choose(tables(name, effort), table)
    if others:
        deadline, own, found.others = time.monotonic() + effort.seconds, found.others, []
        for each in book.names:
            if each == name:
                found.others += own
            elif time.monotonic() < deadline:
                with suppress(Refusal):
                    found.others += tables(each, _GLANCE)
    return found


def tables_in(path: Path) -> tuple[list[DataTable], DataTable]:
    """Every table of every sheet in the file's order, and the one that `read_table(path)` loads."""
    main = examine(path, None, replace(_GLANCE, seconds=math.inf), others=True)
    return sorted([main, *main.others], key=lambda table: (table.sheet_number, table.number)), main


def is_workbook(path: Path) -> bool:
    return signature(path) in ("zip container", "old Office document")


def _tables(path: Path, effort: Effort) -> list[DataTable]:
    """The content decides the format, since exports are often misnamed."""
    with path.open("rb") as stream:
        start = stream.read(5)
    if start == b"PAR1\x15":
        return [inspect_parquet(path, effort)]
    encoding = None if start == b"%PDF-" else detect_file(path, int(min(effort.size, path.stat().st_size)))
    if encoding is None:
        raise Refusal("it is not CSV, a workbook, Parquet or JSON Lines. Unpack it, or try read_file.")
    if is_log(path, encoding):
        return [inspect_log(path, encoding, effort)]
    with encoding.open(path) as stream:
        text = stream.read(200).lstrip()
    if re.match(r'\{\s*["}]', text) or path.suffix.lower() in (".jsonl", ".ndjson"):
        return [inspect_json_lines(path, encoding, effort)]
    if re.match(r"\[\s*[{\[]", text):
        raise Refusal("it is one JSON document. Load it with pd.read_json or json.load.")
    if re.match(r"<(\?xml|!doctype|html|table|meta|head)", text, re.IGNORECASE):
        raise Refusal("it holds HTML or XML, whatever its name. Load it with pd.read_html or pd.read_xml.")
    return inspect_delimited(path, encoding, effort)
