"""Renaming and deleting a sheet, with all that refers to it."""

from __future__ import annotations

import re

from ..answers import Refusal
from .book import Sheet, remove
from .references import TOKEN, quoted, sheet_of
from .shifting import pivot_sources, rewrite_formulas


def rename(sheet: Sheet, name: str) -> None:
    book, old = sheet.book, sheet.name
    if name.casefold() != old.casefold():
        book.check_name(name)

    def renamed(token: re.Match[str]) -> str:
        is_it = sheet_of(token, "").casefold() == old.casefold()
        return f"{quoted(name)}!{token[0][len(token['sheet']) :]}" if is_it else token[0]

    rewrite_formulas(book, lambda formula: TOKEN.sub(renamed, formula))
    for link in (
        link for each in book.sheets.values() for link in each.root.iterfind("*/{*}hyperlink[@location]")
    ):
        link.set("location", TOKEN.sub(renamed, link.get("location")))
    for _, source in pivot_sources(book):
        source.attrib.update({"sheet": name} if source.get("sheet") == old else {})
    next(entry for entry in book.root.find("{*}sheets") if entry.get("name") == old).set("name", name)
    sheet.name = name
    book.sheets = {each.name: each for each in book.sheets.values()}


def delete(sheet: Sheet) -> None:
    book, listed = sheet.book, sheet.book.root.find("{*}sheets")
    at = [entry.get("name") for entry in listed].index(sheet.name)
    tables = {table.get("displayName").casefold() for table in sheet.tables}
    if any(
        s.get("sheet") == sheet.name or s.get("name", "").casefold() in tables for _, s in pivot_sources(book)
    ):
        raise Refusal("a pivot table takes its data from that sheet")
    del listed[at]
    if not (visible := [n for n, entry in enumerate(listed) if entry.get("state", "visible") == "visible"]):
        raise Refusal("a workbook needs one visible sheet")

    def lost(token: re.Match[str]) -> str:
        in_a_table = (token["word"] or "").partition("[")[0].casefold() in tables
        return "#REF!" if in_a_table or sheet_of(token, "").casefold() == sheet.name.casefold() else token[0]

    del book.sheets[sheet.name]
    for other in book.sheets.values():
        for place, cell in other.formulas().items():
            if TOKEN.sub(lost, formula := other.formula(place) or "") != formula:
                for saved in cell.findall("{*}v"):
                    cell.remove(saved)
                cell.attrib.pop("t", None)
    rewrite_formulas(book, lambda formula: TOKEN.sub(lost, formula))
    for name in book.names:
        if (number := int(name.get("localSheetId", -1))) == at:
            remove(name)
        elif number > at:
            name.set("localSheetId", str(number - 1))
    for view in book.root.iterfind("{*}bookViews/{*}workbookView"):
        active = int(view.get("activeTab", 0))
        view.attrib.update({"activeTab": str(visible[0] if active == at else active - (active > at))})
        view.attrib.pop("firstSheet", None)
    book.forget_the_order_of_calculation()
    book.package.discard(book.package.main, sheet.part)
