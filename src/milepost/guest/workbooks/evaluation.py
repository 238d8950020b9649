"""The values of some of a workbook's formulas, by LibreOffice. It is given a copy, in which all others are fixed."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ..answers import Refusal
from ..ooxml import local
from . import calc, functions
from .book import Book, Sheet, drop_value
from .dependencies import Cell, Dependencies
from .formulas import Node, Shapes, parse
from .references import TOKEN, Area, Place, area_of, quoted

_ERRORS = {
    503: "#NUM!",
    519: "#VALUE!",
    521: "#NULL!",
    524: "#REF!",
    525: "#NAME?",
    532: "#DIV/0!",
    32767: "#N/A",
}
_ERRORS |= {502: "#VALUE!", 504: "#VALUE!", 533: "#CALC!"}
_CIRCULAR, _UNKNOWN_NAME, _NO_ARRAY = (522, 523), 525, 504
_REWRITTEN = re.compile(r"ANCHORARRAY|SINGLE|TEXTJOIN|#This Row|OFFSET|LET\(|\[\d+\]", re.I)
_OUTSIDE = ("WEBSERVICE", "RTD", "INFO", "IMAGE")
_WIDEST, _LONGEST = 100_000, 8192
_lacking: dict[str, bool] = {}
"""What LibreOffice has said of each function that it was asked about."""


class Error(str):
    """An error value, such as #N/A."""


Value = str | float | bool | None


@dataclass
class Values:
    values: dict[Cell, Value] = field(default_factory=dict)
    """With the cells that arrays fill."""
    sizes: dict[Cell, tuple[int, int]] = field(default_factory=dict)
    """The rows and columns that each formula which may spill gives."""
    gaps: dict[Cell, str] = field(default_factory=dict)
    """What LibreOffice cannot work out as Excel does, and why."""
    circular: set[Cell] = field(default_factory=set)


def shapes_in(book: Book) -> Shapes:
    def name_is_many(name: str) -> bool:
        meanings = book.meanings(name)
        one_cell = r"(?:.+!)?\$?[A-Z]+\$?\d+|[-\d.]+|\"[^\"]*\""
        return name.casefold() in book.tables or any(
            ":" in m or not re.fullmatch(one_cell, m) for m in meanings
        )

    return Shapes(lru_cache(None)(name_is_many))


def evaluate(data: bytes, live: set[Cell], region: str = "en-US") -> Values:
    book, found = Book(data), Values()
    graph, shapes = Dependencies(book), shapes_in(book)
    used = {cell: graph.uses(graph.formulas[cell]) for cell in live}
    asked = sorted({name for names in used.values() for name in names if name.upper() not in functions.OLD})
    asked = [name for name in asked if name not in _lacking and not name.endswith(("ANCHORARRAY", "SINGLE"))]
    spilling: dict[Cell, Node] = {}
    for sheet in book.sheets.values():
        sheet.spell_out_addresses()
        sheet.unshare()
    for cell, text in graph.formulas.items():
        sheet = book.sheets[cell[0]]
        element = sheet.cells[cell[1]]
        if cell not in live:
            _fix(sheet, cell[1])
            continue
        is_dynamic = bool(element.get("cm")) and cell in graph.arrays
        if is_dynamic or _REWRITTEN.search(text):
            try:
                node = parse(text[1:])
            except Refusal:
                found.gaps[cell] = "its formula is not understood"
            else:
                if cause := _known_gap(node, shapes, is_array=cell in graph.arrays):
                    found.gaps[cell] = cause
                node = _for_calc(node, cell, graph)
                element[0].text = str(node)
                spilling |= {cell: node} if is_dynamic and shapes.many(node) else {}
        for _, place in graph.filled_by(cell):
            if place in sheet.cells:
                drop_value(sheet.cells[place])
    probes = _add_probes(book, spilling, asked)
    _lighten(book)
    order = [entry.get("name") for entry in book.root.find("{*}sheets")]
    saved, codes = calc.calculated(book.package.saved(1), region)
    result, numbers = Book(saved), {name: number for number, name in enumerate(order)}
    # LibreOffice may shorten or respell a sheet's name, but keeps the order.
    sheets = dict(zip(order, (entry.get("name") for entry in result.root.find("{*}sheets")), strict=False))
    for row, name in enumerate(asked, 1):
        _lacking[name] = codes.get((numbers[probes[""]], row, 1)) == _UNKNOWN_NAME
    for cell in live:
        for name, place in graph.filled_by(cell):
            sheet, code = result.sheets[sheets[name]], codes.get((numbers[name], *place))
            found.values[name, place] = Error(_ERRORS[code]) if code in _ERRORS else sheet.value(place)
            if code in _CIRCULAR:
                found.circular.add(cell)
            elif code and code not in _ERRORS:
                found.gaps[cell] = f"LibreOffice's error {code}"
        if found.values[cell] is None and cell not in found.circular:
            found.gaps[cell] = "LibreOffice gave no value"
        for name in used[cell]:
            if (
                _lacking.get(name)
                or name.upper().removeprefix("_XLFN.") in _OUTSIDE
                or name.startswith("CUBE")
            ):
                found.gaps[cell] = f"{Node('call', name).function} cannot be calculated here"
    for name, place in spilling:
        size = result.sheets[sheets[probes[name]]].value(place)
        if isinstance(size, float) and size > _WIDEST:
            found.sizes[name, place] = divmod(int(size), _WIDEST)
        elif (
            isinstance(found.values[name, place], Error)
            or codes.get((numbers[probes[name]], *place)) == _NO_ARRAY
        ):
            found.sizes[name, place] = 1, 1
        else:
            found.gaps.setdefault((name, place), "the size of its result is not known")
    return found


def _fix(sheet: Sheet, place: Place) -> None:
    """Its saved value takes the formula's place. A subtotal must stay one, for other subtotals to leave it out."""
    cell = sheet.cells[place]
    if not re.search("SUBTOTAL|AGGREGATE", cell[0].text or "", re.I):
        cell.remove(cell[0])
        if cell.get("t") == "str":
            sheet.put(place, sheet.value(place) or "")


def _known_gap(node: Node, shapes: Shapes, *, is_array: bool) -> str:
    # LibreOffice takes an array of ranges in SUBTOTAL, and elsewhere may use only its first.
    subtotalled = {part for each in node.walk() if each.function == "SUBTOTAL" for part in each.parts}
    for each in (each for each in node.walk() if each.function != "OFFSET" or each not in subtotalled):
        if each.kind in ("table", "name") and re.match(r"'?\[\d+\]", each.text):
            return "it reads a table or a name in another file"
        if each.function == "OFFSET" and is_array and any(map(shapes.many, each.parts[1:])):
            return "OFFSET is given several offsets at once"
        if each.function == "SINGLE" and is_array:
            return "it has @ within an array formula"
    return ""


def _for_calc(node: Node, cell: Cell, graph: Dependencies) -> Node:
    """The same meaning, in the forms that LibreOffice reads as Excel does."""

    def change(node: Node) -> Node:
        name, parts = node.function, node.parts
        if name == "LET" and len(parts) % 2 and not re.search("RAND|LAMBDA", str(node)):
            return _written_out(parts)
        if name == "SINGLE":
            return Node("group", "", parts)
        if name == "ANCHORARRAY" and parts[0].kind == "range":
            sheet, area = next(graph.sources(parts[0].text, cell[0]), ("", Area(1, 1, 1, 1)))
            spill = graph.arrays.get((sheet, (area.top, area.left)))
            return Node("range", f"{quoted(sheet)}!{spill.fixed}") if spill else Node("error", "#REF!")
        if name == "TEXTJOIN" and len(parts) > 1 and parts[1].kind == "missing":
            return replace(node, parts=(parts[0], Node("name", "TRUE"), *parts[2:]))
        if node.kind == "table" and cell in graph.arrays and "#this row" in node.text.casefold():
            return _this_row(node, cell[1][0], graph.book)
        return node

    return node.rewritten(change)


def _written_out(parts: tuple[Node, ...]) -> Node:
    """LibreOffice loses the arrays that LET gives names to, so each name is replaced by what it stands for."""
    given: dict[str, Node] = {}

    def meaning(node: Node) -> Node:
        return given.get(node.text.casefold(), node) if node.kind == "name" else node

    for name, value in zip(parts[::2], parts[1::2], strict=False):
        value = value.rewritten(meaning)
        given[name.text.casefold()] = (
            Node("group", "", (value,)) if value.kind in ("operator", "sign") else value
        )
        if len(str(value)) > _LONGEST:
            return Node("call", "_xlfn.LET", parts)
    return Node("group", "", (parts[-1].rewritten(meaning),))


def _this_row(node: Node, row: int, book: Book) -> Node:
    with suppress(KeyError, ValueError):
        sheet, table = book.tables[node.text.partition("[")[0].casefold()]
        area = area_of(table.get("ref"))
        names = [each.get("name").casefold() for each in table.iterfind("{*}tableColumns/{*}tableColumn")]
        named = re.findall(r"\[((?:'.|[^\[\]#'])(?:'.|[^\[\]'])*)\]", node.text)
        columns = [area.left + names.index(re.sub("'(.)", r"\1", each).casefold()) for each in named]
        own = Area(row, min(columns or [area.left]), row, max(columns or [area.right]))
        return Node("range", f"{quoted(sheet.name)}!{own.fixed}")
    return node


def _add_probes(book: Book, spilling: dict[Cell, Node], names: list[str]) -> dict[str, str]:
    """Sheets of the copy that measure each spill from the same address, and one that tries each function's name."""
    probes: dict[str, Sheet] = {}
    for home in dict.fromkeys([*(name for name, _ in spilling), *[""] * bool(names)]):
        probes[home] = book.add_sheet(f"milepost probe {len(probes)}")
    for (home, place), node in sorted(spilling.items()):

        def from_afar(token: re.Match[str], home: str = home) -> str:
            return f"{quoted(home)}!{token[0]}" if token["area"] and not token["sheet"] else token[0]

        text = TOKEN.sub(from_afar, str(node))
        probes[home].put(place, f"=ROWS({text})*{_WIDEST}+COLUMNS({text})", is_formula=True)
        probes[home].cells[place][0].attrib.update({"t": "array", "ref": str(Area(*place, *place))})
    for row, name in enumerate(names, 1):
        least = functions.counts(Node("call", name).function)[0]
        arguments = "_xlpm.x,1,1" if name.endswith(".LET") else ",".join(["$B$1:$B$2"] * max(least, 1))
        probes[""].put((row, 1), f"={name}({arguments})", is_formula=True)
    return {home: sheet.name for home, sheet in probes.items()}


def _lighten(book: Book) -> None:
    """What bears on no value only takes time to load and save."""
    for sheet in book.sheets.values():
        for part in list(sheet.root):
            if local(part) in (
                "drawing",
                "legacyDrawing",
                "conditionalFormatting",
                "dataValidations",
                "extLst",
            ):
                sheet.root.remove(part)
        for kind in ("comments", "drawing", "vmlDrawing"):
            book.package.remove(sheet.part, kind)
