"""Other inputs of the same kind, for finding out whether a script's figures follow from them."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path
from typing import Any

from ..proof import spoilt_files
from ..tables import read_table
from ..tables.delimited import rows_of
from ..text.encoding import encoding_of
from .expected_layout import write_frames
from .shapes import describe

Json = dict[str, Any]
_WITH_FIGURES = ("pdf", "docx", "pptx", "html", "htm", "md", "xml")


def alter(names: list[str], how: str) -> bool:
    """`fewer` leaves out every third row, and `larger` triples the numbers. False if nothing changed."""
    files = [f for path in map(Path, names) for f in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    change = _thin if how == "fewer" else _triple
    return any([change(file, describe(str(file))) for file in files if file.is_file()])  # noqa: C419


def spoil(names: list[str]) -> bool:
    """Alter the figures of deliverables, to see whether a check notices."""
    return bool(spoilt_files.alter(names, 2))


def _kept(count: int) -> list[int]:
    return [n for n in range(count) if n % 3 != 1]


def _thin(path: Path, shape: Json) -> bool:
    if shape["kind"] in ("text", "json"):
        encoding = encoding_of(path)
        text = encoding.decode(path.read_bytes())
        if shape["kind"] == "json":
            new = json.dumps(_shorter(json.loads(text)), ensure_ascii=False)
        else:
            lines = text.splitlines(keepends=True)
            new = "".join(lines[n] for n in _kept(len(lines)))
        path.write_text(new, encoding.label, newline="")
        return new != text
    if shape["kind"] != "table" or (table := max(shape["tables"], key=lambda t: t["rows"]))["rows"] < 2:
        return False
    if shape["format"] == "csv" and table["plain"]:
        header, *rows = filter(None, (file := rows_of(path)).rows)
        file._replace(rows=[header, *(rows[n] for n in _kept(len(rows)))]).write(path)
        return True
    if sum(other["sheet"] == table["sheet"] for other in shape["tables"]) > 1:
        return False
    frame = read_table(path, table["sheet"], table["table"])
    frame = frame.iloc[_kept(len(frame))]
    if not _is_xlsx(path):
        others = {t["sheet"]: read_table(path, t["sheet"], t["table"]) for t in shape["tables"]}
        return write_frames(path, {"sheets": []} | shape, others | {table["sheet"]: frame})
    book = _values_of(path)
    place = book.sheetnames.index(table["sheet"])
    del book[table["sheet"]]
    sheet = book.create_sheet(table["sheet"], place)
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    for row in [table["header"] or list(frame.columns), *cells]:
        sheet.append(row)
    book.save(path)
    return True


def _shorter(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(inner, dict | list) for inner in value):
        return [value[n] for n in _kept(len(value))]
    return {key: _shorter(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _triple(path: Path, shape: Json) -> bool:
    if shape["kind"] == "table" and shape["format"] != "csv":
        if not _is_xlsx(path):
            frames = {t["sheet"]: read_table(path, t["sheet"], t["table"]) for t in shape["tables"]}
            tripled = {
                name: frame.assign(**{str(c): frame[c] * 3 for c in frame.select_dtypes("number")})
                for name, frame in frames.items()
            }
            return write_frames(path, {"sheets": []} | shape, tripled)
        _values_of(path).save(path)
    readable = shape["kind"] != "other" or shape.get("format") in _WITH_FIGURES
    return readable and bool(spoilt_files.alter([str(path)], 3))


def _is_xlsx(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx" and zipfile.is_zipfile(path)


def _values_of(path: Path) -> Any:
    """Saving a workbook would lose what its formulas last gave."""
    from openpyxl import load_workbook

    return load_workbook(path, data_only=True)
