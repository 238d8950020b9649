"""Inserting and deleting rows and columns. All that refers to the cells beyond them moves too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..answers import Refusal
from ..ooxml import append, local
from .book import Book, Sheet, remove
from .references import LAST_COLUMN, LAST_ROW, TOKEN, Area, Shift, address, area_of, bounds, moved

_FORMULAS = (
    "f",
    "formula",
    "formula1",
    "formula2",
    "definedName",
    "calculatedColumnFormula",
    "totalsRowFormula",
)


def other_formulas(book: Book) -> Iterator[tuple[Any, str]]:
    """Those of names, rules, tables and charts, each with the sheet that it is on."""
    package = book.package
    roots = [(book.root, ""), *((table, sheet.name) for sheet, table in book.tables.values())]
    roots += [
        (package.xml(n), "") for n in package.parts if n.startswith("xl/charts/chart") and n.endswith(".xml")
    ]
    roots += [(part, s.name) for s in book.sheets.values() for part in s.root if local(part) != "sheetData"]
    for root, home in roots:
        yield from ((node, home) for node in root.iter(*(f"{{*}}{name}" for name in _FORMULAS)) if node.text)


def rewrite_formulas(book: Book, change: Callable[[str], str]) -> None:
    """For a change that is the same wherever a formula stands."""
    in_cells = [cell[0] for sheet in book.sheets.values() for cell in sheet.formulas().values()]
    for node in [*in_cells, *(node for node, _ in other_formulas(book))]:
        node.text = node.text and change(node.text)
    for sheet in book.sheets.values():
        sheet.forget()


def pivot_sources(book: Book) -> Iterator[tuple[Any, Any]]:
    """Each pivot cache, with the element that names its cells."""
    for name in book.package.parts:
        if name.startswith("xl/pivotCache/pivotCacheDefinition"):
            yield from (
                (book.package.xml(name), each) for each in book.package.xml(name).iter("{*}worksheetSource")
            )


def apply(sheet: Sheet, shift: Shift) -> None:
    book, package = sheet.book, sheet.book.package
    _refuse_what_would_break(sheet, shift)
    sheet.spell_out_addresses()
    for table in sheet.tables:
        _move_table(sheet, table, shift)
    _anchor_rules(sheet, shift)
    for other in book.sheets.values():
        texts = (cell[0].text or "" for cell in other.formulas().values())
        if other is sheet or any(
            sheet.name.replace("'", "''").casefold() in text.casefold() for text in texts
        ):
            other.unshare()
            for (row, _), cell in other.formulas().items():
                # A running total above the new rows must not reach down into them.
                grow = other is not sheet or row >= shift.lines[0]
                cell[0].text = cell[0].text and shift.formula(cell[0].text, other.name, grow=grow)
    for node, home in other_formulas(book):
        node.text = shift.formula(node.text, home, grow=True)
    for _, source in pivot_sources(book):
        if source.get("sheet") == sheet.name and source.get("ref"):
            if not (area := shift.area(bounds(source.get("ref")), grow=True)):
                raise Refusal("a pivot table would lose all of its source")
            source.set("ref", str(area))
    _move_cells(sheet, shift)
    _move_ranges(sheet.root, shift)
    for kind in ("table", "comments", "threadedComment", "pivotTable"):
        for name in package.related(sheet.part, kind).values():
            _move_ranges(package.xml(name), shift)
    _move_drawings(sheet, shift)
    for page_break in sheet.root.findall("{*}colBreaks/{*}brk" if shift.columns else "{*}rowBreaks/{*}brk"):
        page_break.set("id", str(_nearest(shift, int(page_break.get("id", 1)))))
    sheet.forget()
    book.forget_the_order_of_calculation()


def _extent(area: Area, shift: Shift) -> tuple[int, int]:
    return (area.left, area.right) if shift.columns else (area.top, area.bottom)


def _nearest(shift: Shift, line: int) -> int:
    """Where a line goes or, if it is deleted, the next."""
    return (shift.span(line, LAST_COLUMN if shift.columns else LAST_ROW) or (line, line))[0]


def _refuse_what_would_break(sheet: Sheet, shift: Shift) -> None:
    last, end = _extent(sheet.used, shift)[1], LAST_COLUMN if shift.columns else LAST_ROW
    if not shift.deleting and (shift.lines[0] < 1 or max(last, shift.lines[-1]) + len(shift.lines) > end):
        raise Refusal("cells would be pushed off the sheet")
    package = sheet.book.package
    pivots = map(package.xml, package.related(sheet.part, "pivotTable").values())
    whole = [area_of(pivot.find("{*}location").get("ref")) for pivot in pivots]
    arrays = {place: area for place, area in sheet.arrays().items() if not sheet.cells[place].get("cm")}
    whole += [area for area in arrays.values() if shift.area(area)]
    for area in whole:
        if (after := shift.area(area)) is None or after.size != area.size:
            raise Refusal(f"that would break the array, data table or pivot table in {area}")
    if any(sheet.cells[place][0].get("t") == "dataTable" for place in arrays):
        raise Refusal("the sheet has a data table, whose inputs cannot be moved here")
    for place, area in sheet.arrays().items():
        for spilt in area.places() if shift.place(place) is None else ():
            sheet.put(spilt, None)


def _move_table(sheet: Sheet, table: Any, shift: Shift) -> None:
    area, title = area_of(table.get("ref")), table.get("displayName")
    after, header = shift.area(area), int(table.get("headerRowCount", 1))
    totals = int(table.get("totalsRowCount", 0))
    if not shift.columns:
        if totals and shift.deleting and area.bottom in shift.lines:
            table.set("totalsRowCount", str(totals := 0))
        loses_header = shift.deleting and header and area.top in shift.lines
        if after is None or loses_header or after.bottom - after.top < header + totals:
            raise Refusal(
                f"the table {title} in {area} needs its header and one row. Clear the cells instead"
            )
        return
    if after is None:
        raise Refusal(f"the table {title} would have no column left")
    listed = table.find("{*}tableColumns")
    columns = dict(enumerate(listed, area.left))
    for line in shift.lines:
        if shift.deleting and line in columns:
            _lose_column(sheet.book, title, columns[line].get("name"))
            listed.remove(columns[line])
        elif not shift.deleting and area.left < line <= area.right:
            taken = {each.get("name").casefold() for each in listed}
            name = next(f"Column{n}" for n in range(1, len(taken) + 2) if f"column{n}" not in taken)
            key = str(1 + max(int(each.get("id")) for each in listed))
            columns[line].addprevious(append(listed, "tableColumn", id=key, name=name))
    listed.set("count", str(len(listed)))


def _lose_column(book: Book, table: str, column: str) -> None:
    def lost(token: Any) -> str:
        word = (token["word"] or "").casefold()
        is_it = word.startswith(f"{table.casefold()}[") and f"[{column.casefold()}]" in word.replace("'", "")
        return "#REF!" if is_it else str(token[0])

    rewrite_formulas(book, lambda formula: TOKEN.sub(lost, formula))


def _anchor_rules(sheet: Sheet, shift: Shift) -> None:
    """A rule's formula is written for its first cell. If that goes, it is rewritten for the first that stays."""
    for rule in sheet.root.iter("{*}conditionalFormatting", "{*}dataValidation") if shift.deleting else ():
        areas = [bounds(each) for each in (rule.get("sqref") or rule.findtext("{*}sqref", "")).split()]
        if not (kept := [area for area in areas if shift.area(area)]):
            continue
        gone = set(shift.lines)
        first, last = _extent(kept[0], shift)
        line = next(line for line in range(first, last + 1) if line not in gone)
        start = (kept[0].top, line) if shift.columns else (line, kept[0].left)
        for node in rule.iter(*(f"{{*}}{name}" for name in _FORMULAS)):
            node.text = node.text and moved(node.text, (areas[0].top, areas[0].left), start, "#REF!")


def _move_cells(sheet: Sheet, shift: Shift) -> None:
    for place, cell in sheet.cells.items():
        if (after := shift.place(place)) is None:
            cell.getparent().remove(cell)
        elif after != place:
            cell.set("r", address(after))
    for number, row in sheet.rows.items():
        if shift.columns:
            row.attrib.pop("spans", None)
        elif span := shift.span(number, number):
            row.set("r", str(span[0]))
        else:
            remove(row)
    for entry in sheet.root.findall("{*}cols/{*}col") if shift.columns else ():
        if span := shift.span(int(entry.get("min")), int(entry.get("max"))):
            entry.attrib.update({"min": str(span[0]), "max": str(span[1])})
        else:
            remove(entry)
    sheet.forget()
    for table in sheet.tables if shift.columns and not shift.deleting else ():
        area = shift.area(area_of(table.get("ref")))
        for column, entry in enumerate(table.find("{*}tableColumns"), area.left) if area else ():
            if area and table.get("headerRowCount") != "0" and sheet.value((area.top, column)) is None:
                sheet.put((area.top, column), entry.get("name"))


def _move_ranges(root: Any, shift: Shift) -> None:
    for node in root.xpath("descendant-or-self::*[@ref or @sqref or local-name()='sqref']"):
        kind, name = local(node), "ref" if node.get("ref") else "sqref"
        if kind in ("selection", "pivotSelection") or root not in (node, *node.iterancestors()):
            continue
        before = (node.text if kind == "sqref" else node.get(name)) or ""
        # A merged label beside a group of rows takes in the group's new rows. An array or a closed table does not.
        grow = kind != "f" and not int(node.get("totalsRowCount", 0))
        after = [shift.formula(each, shift.sheet, grow=grow) for each in before.split()]
        after = [each for each in after if each != "#REF!"]
        if kind == "autoFilter" and shift.columns and after:
            for column in node.findall("{*}filterColumn"):
                if span := shift.span(*[bounds(before).left + int(column.get("colId"))] * 2):
                    column.set("colId", str(span[0] - bounds(after[0]).left))
                else:
                    node.remove(column)
        if kind == "dimension" and not after:
            node.set(name, "A1")
        elif not after or (kind == "mergeCell" and bounds(after[0]).size == 1):
            if (gone := node.getparent() if kind == "sqref" else node) is not root:
                remove(gone)
        elif kind == "sqref":
            node.text = " ".join(after)
        else:
            node.set(name, " ".join(after))
    if local(root) == "table" and (filtered := root.find("{*}autoFilter")) is not None:
        area = area_of(root.get("ref"))
        filtered.set("ref", str(area._replace(bottom=area.bottom - int(root.get("totalsRowCount", 0)))))


def _move_drawings(sheet: Sheet, shift: Shift) -> None:
    """Their rows and columns count from 0."""
    package, tag = sheet.book.package, "{*}col" if shift.columns else "{*}row"
    for name in package.related(sheet.part, "drawing").values():
        for start in package.xml(name).iter("{*}from"):
            line = int(start.findtext(tag, "0")) + 1
            for corner in start.getparent().iterfind(f"*/{tag}"):
                corner.text = str(int(corner.text) + _nearest(shift, line) - line)
    for name in package.related(sheet.part, "vmlDrawing").values():
        for line in list(package.xml(name).iter("{*}Column" if shift.columns else "{*}Row")):
            if span := shift.span(int(line.text) + 1, int(line.text) + 1):
                line.text = str(span[0] - 1)
            else:
                (shape := line.getparent().getparent()).getparent().remove(shape)
