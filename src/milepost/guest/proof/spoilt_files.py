"""Spoiling files in the scratch copy, to see whether a check notices."""

from __future__ import annotations

import ast
import json
import random
import re
import string
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..ooxml import Package
from ..tables.delimited import rows_of
from ..text.encoding import encoding_of
from ..text.numbers import Numeral, numbers_in, numerals, rescaled
from ..text.prose import figures, is_key_column, numbers

Change = Callable[[str], str]
_SLIGHTLY = 1.07
"""A check of the range alone lets this through."""
_KEPT = b" \t\r\n"
_JUNK = bytes(byte if byte in _KEPT else b"qzxjkvwy"[byte * 7 % 251 % 8] for byte in range(256))
_LEAST = b"qzx jkv wyq\n"
_COMMENT = {
    **dict.fromkeys((".py", ".sh", ".bash", ".rb", ".pl", ".r", ".R"), b"#"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".java", ".c", ".cpp", ".rs"), b"//"),
}


def junk(names: list[str], programs: list[str]) -> None:
    """Keep each file's size and its count of lines and words. Those in `programs` still load, and do nothing."""
    for name in names:
        if _is_own(path := Path(name)):
            real = path.read_bytes()
            data = real.translate(_JUNK) if real.strip() else _LEAST
            if name in programs and (mark := _COMMENT.get(path.suffix)):
                data = b"".join(mark + line for line in data.splitlines(keepends=True)) + b"\n"
                with suppress(SyntaxError, ValueError):
                    data += _stubs(ast.parse(real).body).encode() if path.suffix == ".py" else b""
            _rewrite(path, data)


def _stubs(body: list[ast.stmt], indent: str = "") -> str:
    stubs = ""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            stubs += f"{indent}def {node.name}(*_, **__): pass\n"
        elif isinstance(node, ast.ClassDef):
            stubs += f"{indent}class {node.name}:\n{indent} pass\n{_stubs(node.body, indent + ' ')}"
    return stubs


def alter(names: list[str], factor: float) -> list[str]:
    """Multiply the figures, and keep their form. Returns the files in which any changed.

    A whole factor leaves shares as they are, as a join that doubles every row would.
    """
    altered = []
    for path in map(Path, names):
        if _is_own(path) and _ALTERERS.get(path.suffix.lower(), _alter_document)(path, factor):
            altered.append(str(path))
    return altered


def try_one(name: str, trial: dict[str, Any]) -> bool:
    """Make one small change, and say whether it could be made.

    It is to one `figure`, to the places of those in `rotate`, or to a `table`: a cell, a swap or a dropped row.
    """
    path = Path(name)
    if not _is_own(path):
        return False
    if "table" in trial:
        return path.suffix.lower() in (".csv", ".tsv") and _spoil_table(path, trial["table"], trial["seed"])
    seen: Counter[str] = Counter()
    order = trial.get("rotate", [])

    def new(numeral: Numeral) -> str:
        seen[numeral.text] += 1
        if numeral.text in order:
            return str(order[order.index(numeral.text) - 1])
        chosen = numeral.text == trial.get("figure") and seen[numeral.text] - 1 == trial["occurrence"]
        return rescaled(numeral, _SLIGHTLY) if chosen else numeral.text

    def change(text: str) -> str:
        return _replaced(text, [(stated.numeral, new(stated.numeral)) for stated in numbers(text)])

    return _CHANGERS.get(path.suffix.lower(), _change_text)(path, change)


def _spoil_table(path: Path, how: str, seed: int) -> bool:
    file, chance = rows_of(path), random.Random(seed)
    header, *rows = filter(any, file.rows)
    columns = [at for at in range(len(header)) if all(at < len(row) for row in rows)]
    if how == "swap":
        columns = [at for at in columns[1:] if len({row[at] for row in rows}) > 1]
    if not rows or not columns:
        return False
    row, at = chance.choice(rows), columns[-1 - seed % len(columns)]
    if how == "drop":
        rows.remove(row)
    elif how == "swap":
        other = chance.choice([each for each in rows if each[at] != row[at]])
        row[at], other[at] = other[at], row[at]
    else:
        altered = _alter_cell(row[at], "", _SLIGHTLY)
        row[at] = altered if altered != row[at] else f"{altered}x"
    file._replace(rows=[header, *rows]).write(copy := _beside(path), "replace")
    copy.replace(path)
    return True


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.altered")


def _is_own(path: Path) -> bool:
    """A large file is a link to the real one. It gives way to a copy."""
    if any(parent.is_symlink() for parent in path.parents) or not path.is_file():
        return False
    if path.is_symlink():
        data = path.read_bytes()
        path.unlink()
        path.write_bytes(data)
    return True


def _rewrite(path: Path, data: bytes) -> None:
    mode = path.stat().st_mode
    path.unlink()
    path.write_bytes(data)
    path.chmod(mode)


def _altered(text: str, factor: float) -> str:
    found = (stated.numeral for stated in figures(text))
    return _replaced(
        text, [(n, rescaled(n, factor)) for n in found if not (n.percent and factor == int(factor))]
    )


def _replaced(text: str, replacements: list[tuple[Numeral, str]]) -> str:
    pieces, done = [], 0
    for numeral, new in replacements:
        pieces += [text[done : numeral.start], new]
        done = numeral.end
    return "".join(pieces) + text[done:]


def _change_text(path: Path, change: Change) -> bool:
    encoding = encoding_of(path)
    text = encoding.decode(path.read_bytes())
    if (changed := change(text)) != text:
        _rewrite(path, encoding.bom + changed.encode(encoding.name, "replace"))
    return changed != text


def _alter_document(path: Path, factor: float) -> bool:
    return _CHANGERS.get(path.suffix.lower(), _change_text)(path, lambda text: _altered(text, factor))


def _change_page(path: Path, change: Change) -> bool:
    parts = re.compile(r"<(script|style|svg)\b.*?</\1>|<[^>]*>|(?P<text>[^<]+)", re.S | re.I)
    return _change_text(
        path, lambda text: parts.sub(lambda part: change(part[0]) if part["text"] else part[0], text)
    )


def _alter_cell(cell: str, column: str, factor: float) -> str:
    if is_key_column(column.strip()):
        return cell
    number = cell.strip().lstrip("-")
    whole = next(numerals(number), None)
    if whole and whole.text == number and not re.fullmatch(r"0\d+", number):
        return cell.replace(number, rescaled(whole, factor))
    return _altered(cell, factor)


def _alter_number(number: Any, column: str, factor: float) -> Any:
    if isinstance(number, str):
        return number if number.startswith("=") else _alter_cell(number, column, factor)
    if isinstance(number, bool) or not isinstance(number, int | float) or is_key_column(column):
        return number
    if isinstance(number, int):
        return (
            number * int(factor)
            if factor == int(factor)
            else number + max(1, round(abs(number) * (factor - 1)))
        )
    return number * factor


def _alter_delimited(path: Path, factor: float) -> bool:
    file, changed = rows_of(path), False

    def altered() -> Iterator[list[str]]:
        nonlocal changed
        header: list[str] | None = None
        for row in file.rows:
            if header is None and row:
                header = row if any(set(cell) - set(string.digits + ".,-% ") for cell in row) else []
            names = [*(header or ()), *[""] * len(row)]
            yield (new := [_alter_cell(cell, name, factor) for cell, name in zip(row, names, strict=False)])
            changed |= new != row

    file._replace(rows=altered()).write(copy := _beside(path), "replace")
    copy.replace(path) if changed else copy.unlink()
    return changed


def _alter_json(path: Path, factor: float) -> bool:
    def walk(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: walk(inner, name) for name, inner in value.items()}
        return (
            [walk(inner, key) for inner in value]
            if isinstance(value, list)
            else _alter_number(value, key, factor)
        )

    def change(text: str) -> str:
        altered = walk(value := json.loads(text), "")
        return (
            text
            if altered == value
            else json.dumps(altered, ensure_ascii=False, indent=2 if "\n " in text else None)
        )

    return _change_text(path, change)


def _alter_workbook(path: Path, factor: float) -> bool:
    return _change_cells(path, lambda value, column: _alter_number(value, column, factor))


def _change_cells(path: Path, change: Callable[[Any, str], Any]) -> bool:
    from openpyxl import load_workbook

    book, changed = load_workbook(path), False
    for sheet in book.worksheets:
        header = [str(cell.value or "") for cell in sheet[1]]
        for row in sheet.iter_rows():
            for cell, name in zip(row, header, strict=False):
                if (new := change(cell.value, name)) != cell.value:
                    cell.value, changed = new, True
    if changed:
        book.save(path)
    return changed


def _change_office(path: Path, change: Change) -> bool:
    package, changed = Package(path.read_bytes()), False
    for part in package.slides() or [package.main]:
        for node in package.xml(part).iter("{*}t"):
            if node.text and "/math}" not in node.tag and (new := change(node.text)) != node.text:
                node.text, changed = new, True
    if changed:
        _rewrite(path, package.saved(1))
    return changed


def _change_pdf(path: Path, change: Change) -> bool:
    """Only text that is stored as it reads. A font with its own codes hides its digits."""
    from pypdf import PdfWriter
    from pypdf.generic import TextStringObject

    document, changed = PdfWriter(clone_from=path), False
    for page in document.pages:
        if (content := page.get_contents()) is None:
            continue
        for operands, operator in content.operations:
            strings = operands[0] if operator == b"TJ" else operands if operator in (b"Tj", b"'") else []
            for position, text in enumerate(strings):
                if isinstance(text, str) and text.isascii() and (new := change(text)) != text:
                    strings[position], changed = TextStringObject(new), True
        page.replace_contents(content)
    if changed:
        document.write(path)
    return changed


def _change_workbook(path: Path, change: Change) -> bool:
    def changed(value: Any, _column: str) -> Any:
        if type(value) in (int, float):
            return value if (new := change(old := f"{value:.12g}")) == old else numbers_in(new)[0]
        return change(value) if isinstance(value, str) and not value.startswith("=") else value

    return _change_cells(path, changed)


_CHANGERS: dict[str, Callable[[Path, Change], bool]] = {
    **dict.fromkeys((".html", ".htm"), _change_page),
    ".xlsx": _change_workbook,
    ".docx": _change_office,
    ".pptx": _change_office,
    ".pdf": _change_pdf,
}
_ALTERERS: dict[str, Callable[[Path, float], bool]] = {
    **dict.fromkeys((".csv", ".tsv"), _alter_delimited),
    ".json": _alter_json,
    ".xlsx": _alter_workbook,
}
"""Data, whose keys must stay as they are."""
