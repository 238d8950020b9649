"""A workbook as its owner sees it: cells under their addresses, with their formulas, formats and attachments."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ..answers import Refusal
from ..ooxml import Package, contents_of
from ..paths import signature
from .book import Book, Sheet
from .recalculation import with_values
from .references import Place, areas_of, column_letter, moved, runs, some
from .styles import Styles

_LOOKS_LIKE_A_VALUE = re.compile(r"[-+=#]?[\d.,/:% -]*|=.*|\s.*|.*\s|TRUE|FALSE", re.S)
_ON = ("1", "true")
_MOST_XML = 30 * 2**20


def in_full(path: Path, most: int = _MOST_XML) -> bytes | None:
    """Its bytes, if it is an xlsx whose sheets unpack to no more than that."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or signature(path) != "zip container":
        return None
    package = Package(data := contents_of(path))
    with suppress(Refusal, KeyError):
        entries = (package.parts[part] for part in package.sheets("worksheet").values())
        is_ordinary = b"purl.oclc.org" not in package.read(package.main)
        if (
            is_ordinary
            and sum(each.file_size for each in entries if isinstance(each, zipfile.ZipInfo)) <= most
        ):
            return data
    return None


def shown(sheet: Sheet, styles: Styles, place: Place) -> str:
    """A text that could be taken for something else is in quotes."""
    cell, value = sheet.cells[place], sheet.value(place)
    if value is None:
        return "(not calculated)" if sheet.formula(place) else ""
    if isinstance(value, str):
        text = f'"{value}"' if _LOOKS_LIKE_A_VALUE.fullmatch(value) and cell.get("t") != "e" else value
        return text.replace("\r", "").replace("\n", "\\n").replace("|", "\\|")
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(typed := styles.typed(cell, value), int | float):
        return str(typed).removesuffix(" 00:00:00" if isinstance(typed, datetime) else "")
    if percent := re.match(r'[^;"\\]*?(?:\.(0+))?#* ?%', styles.format_of(cell)):
        return f"{value:.12g} ({value:.{len(percent[1] or '')}%})"
    return str(typed) if isinstance(typed, int) else f"{value:.12g}"


def lines(data: bytes) -> Iterator[str]:
    book = Book(with_values(data)[0])
    styles = Styles(book)
    yield from _of_the_book(book)
    for sheet in book.sheets.values():
        yield f"[Sheet {sheet.name}]"
        yield from (f"[{each}]" for each in notes(sheet, styles))
        yield from grid(sheet, styles, filled(sheet))


def outline(data: bytes, room: int) -> tuple[str, bool]:
    """As much of each sheet as fits, and whether that is all."""
    book = Book(with_values(data)[0])
    styles, said, is_whole = Styles(book), [each[:300] for each in _of_the_book(book)], True
    parts = {}
    for name, sheet in book.sheets.items():
        places = filled(sheet)
        rows = sorted({row for row, _ in places})
        wanted = {*rows[:80], *rows[-2:]}
        drawn = list(grid(sheet, styles, [place for place in places if place[0] in wanted]))
        parts[name] = [f"[{each[:400]}]" for each in notes(sheet, styles)], drawn, len(rows) > len(wanted)
    room, texts = room - sum(map(len, said)), {}
    for done, name in enumerate(sorted(parts, key=lambda each: sum(map(len, parts[each][1])))):
        (noted, drawn, is_cut), share = parts[name], room // (len(parts) - done)
        if is_cut or sum(len(line) + 1 for line in noted + drawn) > share:
            noted, drawn = _first(noted, share // 2), [_clipped(line, max(share // 5, 80)) for line in drawn]
            head = _first(drawn[:-1][:16], share - sum(map(len, [*noted, *drawn[-1:]])))
            drawn, is_whole = [*head, "...", *drawn[-1:]] if head else ["..."], False
        texts[name] = "\n".join([f"[Sheet {name}]", *noted, *drawn])
        room -= len(texts[name]) + 1
    return "\n".join([*said, *(texts[name] for name in parts)]), is_whole


def _clipped(line: str, room: int) -> str:
    return line if len(line) <= room else f"{line[:room]}..."


def _first(texts: list[str], room: int) -> list[str]:
    return [text for text in texts if (room := room - len(text) - 1) >= 0]


def filled(sheet: Sheet) -> list[Place]:
    return [place for place, cell in sheet.cells.items() if len(cell)]


def grid(sheet: Sheet, styles: Styles, places: Iterable[Place], empty: str = "") -> Iterator[str]:
    """Rows and columns that hold none of those cells are left out."""
    rows: dict[int, dict[int, str]] = {}
    for place in sorted(places):
        text = shown(sheet, styles, place) if place in sheet.cells else ""
        rows.setdefault(place[0], {})[place[1]] = text or empty
    columns = sorted({column for row in rows.values() for column in row})
    if columns:
        yield f"| | {' | '.join(map(column_letter, columns))} |"
    for number, row in rows.items():
        last = max(row)
        cells = (f" {row[column]} |" if row.get(column) else "|" for column in columns if column <= last)
        yield f"| {number} |{''.join(cells)}"


def formulas(sheet: Sheet, places: Iterable[Place]) -> list[str]:
    """Each once, with the cells that it is copied to."""
    groups: dict[str, list[Place]] = {}
    for place in sorted(places):
        # Far from every edge, copies of one formula are spelt the same.
        groups.setdefault(moved(sheet.formula(place) or "", place, (2**19, 2**13), "#REF!"), []).append(place)
    arrays, found = sheet.arrays(), []
    for each in groups.values():
        text = re.sub(r"_xl(?:fn|ws|pm)\.", "", sheet.formula(each[0]) or "(a data table)")
        where = arrays[each[0]] if len(each) == 1 and each[0] in arrays else some(areas_of(each), 4)
        found.append(f"{where} {{{text}}}" if each[0] in arrays else f"{where} {text}")
    return found


def _of_the_book(book: Book) -> Iterator[str]:
    names = [f"{n.get('name')} ={n.text}" for n in book.names if not n.get("name").startswith("_xl")]
    if names:
        yield f"[Names: {some(names, 30)}]"
    if any(name.endswith("vbaProject.bin") for name in book.package.parts):
        yield "[It has macros, which are kept and never run.]"
    if links := book.package.related(book.package.main, "externalLink"):
        yield f"[It has links to other files, whose last values are used: {len(links)}.]"


def notes(sheet: Sheet, styles: Styles) -> Iterator[str]:
    root, package = sheet.root, sheet.book.package

    def parts(kind: str, owner: str = sheet.part) -> list[Any]:
        return [package.xml(name) for name in package.related(owner, kind).values()]

    def text_of(node: Any) -> str:
        return " ".join("".join(each.text or "" for each in node.iter("{*}t", "{*}text")).split())[:500]

    def rule(node: Any, where: Any) -> str:
        texts = (
            each.text for each in node.iter("{*}formula", "{*}formula1", "{*}formula2", "{*}f") if each.text
        )
        words = [
            where.get("sqref") or where.findtext("{*}sqref"),
            node.get("type"),
            node.get("operator"),
            *texts,
        ]
        return " ".join(filter(None, words))

    state = next(
        each.get("state") for each in sheet.book.root.find("{*}sheets") if each.get("name") == sheet.name
    )
    if state not in (None, "visible"):
        yield "This sheet is hidden"
    if root.find("{*}sheetProtection[@sheet='1']") is not None:
        yield "Protected"
    filters = [each for top in (root, *sheet.tables) for each in top.iterfind("{*}autoFilter") if len(each)]
    hidden = runs(number for number, row in sheet.rows.items() if row.get("hidden") in _ON)
    by_format: dict[str, list[Place]] = {}
    by_mark: dict[str, list[Place]] = {}
    looks: dict[str, tuple[str, str]] = {}
    for place, cell in sheet.cells.items():
        if (style := cell.get("s", "0")) not in looks:
            looks[style] = styles.format_of(cell), "".join(styles.marks[int(style) :][:1])
        code, mark = looks[style]
        if code != "General" and len(cell):
            by_format.setdefault(code, []).append(place)
        if mark:
            by_mark.setdefault(mark, []).append(place)
    drawings = package.related(sheet.part, "drawing").values()
    links = {
        link.get("Id"): link.get("Target")
        for link in (package.links(sheet.part) if root.find("{*}hyperlinks") is not None else ())
    }
    threads = [each for top in parts("threadedComment") for each in top.iterfind("*[@ref]")]
    comments = [each for top in parts("comments") for each in top.iterfind(".//{*}comment")]
    comments = threads + [each for each in comments if all(each.get("ref") != t.get("ref") for t in threads)]
    found: dict[str, Iterable[object]] = {
        "Hidden rows" + ", with a filter on" * bool(filters): (f"{a}:{b}" for a, b in hidden),
        "Hidden columns": (
            f"{column_letter(int(each.get('min')))}:{column_letter(int(each.get('max')))}"
            for each in root.iterfind("{*}cols/{*}col")
            if each.get("hidden") in _ON
        ),
        "Formulas": formulas(sheet, sheet.formulas()),
        "Comments": (f"{each.get('ref')}: {text_of(each)}" for each in comments),
        "Text boxes": filter(
            None, (text_of(each) for top in parts("drawing") for each in top.iter("{*}txBody"))
        ),
        "Tables": (f"{table.get('displayName')} {table.get('ref')}" for table in sheet.tables),
        "Pivot tables, as last refreshed": (
            top.find("{*}location").get("ref") for top in parts("pivotTable")
        ),
        "Merged": sorted(sheet.merged),
        "Formats": (f"{some(areas_of(places), 3)} {code}" for code, places in by_format.items()),
        "Colours": (f"{some(areas_of(places), 6)} {mark}" for mark, places in by_mark.items()),
        "Conditional formats": (rule(each, each.getparent()) for each in root.iter("{*}cfRule")),
        "Validation": (rule(each, each) for each in root.iter("{*}dataValidation")),
        "Links": (
            f"{each.get('ref')} {next((links[key] for key in each.values() if key in links), each.get('location'))}"
            for each in root.iterfind("{*}hyperlinks/*")
        ),
        "Charts of": (
            some((each.text for each in chart.iterfind(".//{*}val//{*}f")), 3)
            for name in drawings
            for chart in parts("chart", name)
        ),
        "Pictures": [count]
        if (count := sum(len(top.findall(".//{*}pic")) for top in parts("drawing")))
        else [],
    }
    for title, things in found.items():
        if listed := list(map(str, things)):
            yield f"{title}: {'; '.join(listed[:60])}" + f"; and {len(listed) - 60} more" * (len(listed) > 60)
