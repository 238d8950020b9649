"""Gives an input the names, order and dialect that a recipe's script was proved on. What the values mean stays."""

from __future__ import annotations

import math
import re
import shutil
import zipfile
from html import escape, unescape
from itertools import chain
from os.path import commonprefix
from pathlib import Path
from typing import Any

from ..ooxml import Package
from ..tables import read_table, tables_in
from ..tables.delimited import Delimited, rows_of
from ..text.encoding import encoding_of
from . import columns

Json = dict[str, Any]
_STANDARD = ("", "cell", "Y-9-9")


def conform(source: str, target: str, expected: Json, found: Json, pairs: list[Json]) -> bool:
    """Each pair has an `expected` table, the `found` one, the found name of each expected column, and in
    `spellings` the expected spelling of each value that has another.

    False if the file cannot be made to fit. It is then put there as it is.
    """
    path, goal = Path(source), Path(target)
    goal.parent.mkdir(parents=True, exist_ok=True)
    fits = _same(expected, found, pairs)
    if not fits and _rewrite(path, goal, expected, found, pairs):
        return True
    shutil.move(path, goal)
    return fits


def _same(expected: Json, found: Json, pairs: list[Json]) -> bool:
    def layout(table: Json) -> Any:
        columns = [(column["name"], column["form"]) for column in table["columns"]]
        return table["sheet"], table["table"], table["plain"], table["header"], table["default"], columns

    return (
        all(expected[key] == found[key] for key in ("format", "separator", "spaced", "encoding"))
        and not any(map(_is_restyled, pairs))
        and all(layout(pair["expected"]) == layout(pair["found"]) for pair in pairs)
        and all(_place(expected, pair["expected"]) == _place(found, pair["found"]) for pair in pairs)
    )


def _is_restyled(pair: Json) -> bool:
    """Whether cells must change where their forms look alike, as when day and month have changed places."""
    found = {column["name"]: column for column in pair["found"]["columns"]}

    def differs(old: Json, new: Json) -> bool:
        if old["type"] == "text":
            return bool(old["style"]) and (new["type"] == "number" or 0 < new["width"] < len(old["style"]))
        return bool(old["style"] and new["style"]) and old["style"].replace(",}", "}") != new[
            "style"
        ].replace(",}", "}")

    return bool(pair["spellings"]) or any(
        differs(old, found[pair["names"][old["name"]]])
        for old in pair["expected"]["columns"]
        if old["name"] in pair["names"] and not old["optional"]
    )


def _place(shape: Json, table: Json) -> int:
    return int(shape["sheets"].index(table["sheet"])) if table["sheet"] in shape["sheets"] else 0


def _rewrite(path: Path, goal: Path, expected: Json, found: Json, pairs: list[Json]) -> bool:
    if expected["kind"] == "text":
        with encoding_of(path).open(path) as old, goal.open("w", encoding=expected["encoding"]) as new:
            shutil.copyfileobj(old, new)
        return True
    tables = [pair["expected"] for pair in pairs]
    plain = all(table["plain"] for table in tables)
    cells_stay = expected["format"] == found["format"] and not any(map(_is_restyled, pairs))
    if plain and cells_stay and expected["format"] == "csv" and _has_the_same_cells(pairs[0]):
        _reorder(path, goal, expected, pairs[0])
        return True
    in_place = all(
        (pair["expected"]["table"], pair["expected"]["default"])
        == (pair["found"]["table"], pair["found"]["default"])
        for pair in pairs
    )
    dialect = expected["separator"] == found["separator"] or expected["by_content"]
    if not plain and cells_stay and in_place and dialect and _relabel(path, goal, expected, pairs):
        return True
    standard = all(
        column["form"] in _STANDARD or column["style"] or column["optional"]
        for table in tables
        for column in table["columns"]
    )
    alone = len({table["sheet"] for table in tables}) == len(tables)
    records = expected["format"] in ("parquet", "jsonl")
    if alone and ((plain and standard) or records or expected["by_content"]):
        frames = {pair["expected"]["sheet"]: _frame(path, pair) for pair in pairs}
        return all(frame is not None for frame in frames.values()) and write_frames(goal, expected, frames)
    return False


def _has_the_same_cells(pair: Json) -> bool:
    forms = {column["name"]: column["form"] for column in pair["found"]["columns"]}
    return bool(pair["found"]["plain"]) and all(
        forms.get(pair["names"].get(column["name"]), column["form"]) == column["form"]
        for column in pair["expected"]["columns"]
    )


def _header(table: Json) -> list[str]:
    return list(table["header"] or [column["name"] for column in table["columns"]])


def spaced(row: list[Any]) -> list[Any]:
    """With the space after each separator that reading has dropped."""
    return [*row[:1], *(f" {cell}" for cell in row[1:])]


def _reorder(path: Path, goal: Path, expected: Json, pair: Json) -> None:
    places = {column["name"]: n for n, column in enumerate(pair["found"]["columns"])}
    order = [places.get(pair["names"].get(column["name"])) for column in pair["expected"]["columns"]]
    rows = filter(None, rows_of(path).rows)
    next(rows)
    ordered = ([row[n] if n is not None and n < len(row) else "" for n in order] for row in rows)
    table = chain([_header(pair["expected"])], map(spaced, ordered) if expected["spaced"] else ordered)
    Delimited(expected["separator"], "", expected["encoding"], table).write(goal)


def _frame(path: Path, pair: Json) -> Any:
    table = read_table(path, pair["found"]["sheet"], pair["found"]["table"]).rename(columns=str)
    wanted = [pair["names"].get(column["name"]) for column in pair["expected"]["columns"]]
    table = table.replace(pair["spellings"]) if pair["spellings"] else table
    table = table.reindex(columns=wanted).set_axis(range(len(wanted)), axis=1)
    for place, column in enumerate(pair["expected"]["columns"]):
        if column["style"] and not column["optional"]:
            if (cells := columns.written(table[place], column)) is None:
                return None
            table[place] = cells
    return table.set_axis(_header(pair["expected"]), axis=1)


def write_frames(goal: Path, shape: Json, frames: dict[str | None, Any]) -> bool:
    import pandas

    first = next(iter(frames.values()))
    if shape["format"] == "csv":
        first = first.convert_dtypes()
        for at in range(1, first.shape[1]) if shape["spaced"] else ():
            first.isetitem(at, " " + first.iloc[:, at].astype("string").fillna(""))
        first.to_csv(goal, sep=shape["separator"], encoding=shape["encoding"], index=False)
    elif shape["format"] == "parquet":
        first.to_parquet(goal, index=False)
    elif shape["format"] == "jsonl":
        first.to_json(goal, orient="records", lines=True, force_ascii=False, date_format="iso")
    else:
        engine = "odf" if goal.suffix == ".ods" else "openpyxl"
        with goal.open("wb") as file, pandas.ExcelWriter(file, engine=engine) as book:
            for name in shape["sheets"] or frames:
                frames.get(name, pandas.DataFrame()).to_excel(book, sheet_name=name, index=False)
            for sheet in book.sheets.values() if engine == "openpyxl" else ():
                for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
                    cell.data_type = "s"
    return True


def _relabel(path: Path, goal: Path, expected: Json, pairs: list[Json]) -> bool:
    """Change only the text of headers and the names of sheets, so that titles and saved formulas stay."""
    cells = dict(_differing(new, old) for pair in pairs for old, new in pair["names"].items() if new != old)
    sheets = {pair["found"]["sheet"]: pair["expected"]["sheet"] for pair in pairs}
    if expected["format"] == "csv":
        text = encoding_of(path).decode(path.read_bytes())
        for new, old in cells.items():
            cell = rf'(?<![^,;\t|\n"]) *{re.escape(new)} *(?![^,;\t|\r\n"])'
            text = re.sub(cell, old.replace("\\", r"\\"), text)
        goal.write_text(text, expected["encoding"], newline="")
    elif zipfile.is_zipfile(path):
        package = Package(path.read_bytes(), math.inf)
        for name in (name for name in package.parts if name.endswith(".xml")):
            package.parts[name] = _relabelled(package.read(name).decode(), cells, sheets)
        goal.write_bytes(package.saved())
    else:
        shutil.copyfile(path, goal)
    if _has_the_names(goal, pairs):
        return True
    goal.unlink()
    return False


def _differing(new: str, old: str) -> tuple[str, str]:
    """A name that was joined from two rows of headers has changed in one cell, or is a cell as a whole."""
    shared = " ".join(commonprefix([new.split()[:-1], old.split()[:-1]]))  # noqa: RUF071
    return (new[len(shared) + 1 :], old[len(shared) + 1 :]) if shared else (new, old)


def _relabelled(xml: str, cells: dict[str, str], sheets: dict[str, str]) -> bytes:
    def text(match: re.Match[str]) -> str:
        content = " ".join(unescape(match[2]).split())
        for new, old in cells.items():
            if content == new or (content.endswith(f" {new}") and len(content) < 80):
                return match[1] + escape(content.removesuffix(new) + old)
        return match[0]

    def sheet(match: re.Match[str]) -> str:
        name = unescape(match[2])
        return match[1] + escape(sheets.get(name, name))

    xml = re.sub(r"(<(?:(?:\w+:)?t|text:p)(?: [^<>]*)?>)([^<]+)", text, xml) if cells else xml
    return re.sub(r'(<(?:(?:\w+:)?sheet|table:table) [^<>]*?\bname=")([^"]*)', sheet, xml).encode()


def _has_the_names(path: Path, pairs: list[Json]) -> bool:
    tables = {(t.sheet, t.number): {str(c.name) for c in t.columns} for t in tables_in(path)[0]}
    return all(
        pair["names"].keys() <= tables.get((pair["expected"]["sheet"], pair["expected"]["table"]), set())
        for pair in pairs
    )
