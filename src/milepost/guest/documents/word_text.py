"""A Word document as its owner sees it. What is not plain, final text is marked: [inserted by Ann: 500]."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from ..ooxml import Package, local
from . import chart_text
from .word_looks import Lists, Styles, attribute, child, is_on, part_of, symbol, value, whole, written

Piece = tuple[tuple[str, ...], str]
"""The marks on a text, outermost first, and the text."""

REVISIONS = {"ins": "inserted", "del": "deleted", "moveTo": "moved here", "moveFrom": "moved away"}
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_STRUCK = "~~"
_UNSEEN = frozenset({"pPr", "rPr", "sdtPr", "sdtEndPr", "rt", "rubyPr"})
_MOST_COLUMNS = 64


def lines(package: Package, *, numbered: bool = True) -> Iterator[str]:
    return _Reader(package, numbered=numbered).lines()


def form_value(data: Any) -> str:
    """What an older check box or drop-down shows. Neither has any text."""
    if (box := child(data, "checkBox")) is not None:
        state = child(box, "checked")
        return "☒" if is_on(child(box, "default") if state is None else state) else "☐"
    entries = [attribute(entry) for entry in data.iter("{*}listEntry")]
    chosen = whole(value(data, "ddList/result") or value(data, "ddList/default"))
    return entries[chosen] if 0 <= chosen < len(entries) else ""


def _revised(element: Any) -> str:
    author = attribute(element, "author")
    return REVISIONS[local(element).removeprefix("cell").replace("Ins", "ins").replace("Del", "del")] + (
        f" by {author}" * bool(author)
    )


def _revisions(settings: Any) -> tuple[str, ...]:
    """Those of a paragraph's end, a row or a cell."""
    tags = (*REVISIONS, "cellIns", "cellDel")
    return () if settings is None else tuple(_revised(each) for each in settings if local(each) in tags)


def _joined(pieces: list[Piece]) -> str:
    shown = []
    for marks, group in groupby((piece for piece in pieces if piece[1]), lambda piece: piece[0][:1]):
        if not marks:
            shown += [text for _, text in group]
            continue
        text = _joined([(inner[1:], text) for inner, text in group])
        if text.strip() or " by " in marks[0]:
            text = {_STRUCK: f"~~{text}~~", "^": f"^{text}"}.get(marks[0], f"[{marks[0]}: {text}]")
        shown.append(text)
    return "".join(shown)


def _within(parent: Any, tag: str) -> Iterator[Any]:
    """Rows or cells, through the content controls that may wrap them."""
    for each in parent:
        if local(each) == tag:
            yield each
        elif local(each) in ("sdt", "sdtContent", "customXml"):
            yield from _within(each, tag)


@dataclass
class _Field:
    code: str = ""
    shows: bool = False
    """Its code is over, and its result has begun."""
    result: list[str] = field(default_factory=list)


class _Reader:
    def __init__(self, package: Package, *, numbered: bool) -> None:
        self.numbered = numbered
        self.package, self.styles = package, Styles(package)
        self.lists, self.root = Lists(package, self.styles), package.xml(package.main)
        self.settings = part_of(package, "settings")
        self.notes: dict[tuple[str, str], str] = {}
        self.counts = {"footnote": 0, "endnote": 0}
        self.bookmarks: dict[str | None, str] = {}
        self.fields: list[_Field] = []
        self.commented: dict[str, list[str]] = {}
        comments, states = part_of(package, "comments"), part_of(package, "commentsExtended")
        self.comments = {attribute(each, "id"): each for each in (() if comments is None else comments)}
        self.states = {attribute(each, "paraId"): each for each in (() if states is None else states)}
        self.on_white = child(self.root, "background") is None
        self.enter(package.main)

    def enter(self, part: str) -> None:
        name = posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")
        links = self.package.each(name, "Relationship") if name in self.package.parts else ()
        self.addresses = {link.get("Id"): link.get("Target", "") for link in links}
        self.parts = {k: v for k, v in self.package.related(part).items() if v in self.package.parts}
        self.fields.clear()
        self.commented.clear()

    def lines(self) -> Iterator[str]:
        yield from self.blocks(self.root)
        seen = set()
        for title, part in list(self.margins()):
            self.enter(part)
            found = tuple(line for line in self.blocks(self.package.xml(part)) if line.strip())
            if found and (title, found) not in seen:
                seen.add((title, found))
                yield from (f"[{title}]", *found)
        for kind in ("footnote", "endnote"):
            for part in self.package.related(self.package.main, f"{kind}s").values():
                if self.counts[kind] and part in self.package.parts:
                    self.enter(part)
                    yield f"[{kind.capitalize()}s]"
                    by_id = {attribute(note, "id"): note for note in self.package.xml(part)}
                    for (of, key), mark in list(self.notes.items()):
                        if of == kind and key in by_id:
                            yield f"{mark}: " + "\n".join(self.blocks(by_id[key])).strip()

    def margins(self) -> Iterator[tuple[str, str]]:
        """The headers and footers that are printed. A file keeps those that were switched off too."""
        sections = [s for s in self.root.iter("{*}sectPr") if local(s.getparent()) != "sectPrChange"]
        shown = {
            "default": "",
            "first": " of the first page" if any(is_on(child(s, "titlePg")) for s in sections) else None,
            "even": " of even pages" if is_on(child(self.settings, "evenAndOddHeaders")) else None,
        }
        for kind in ("header", "footer"):
            for link in (link for s in sections for link in s.iterfind(f"{{*}}{kind}Reference")):
                where = shown.get(attribute(link, "type", "default"))
                if where is not None and (part := self.parts.get(attribute(link, "id"))):
                    yield kind.capitalize() + where, part

    def blocks(self, parent: Any, marks: tuple[str, ...] = (), *, nested: bool = False) -> Iterator[str]:
        for block in parent:
            name = local(block)
            if name == "p":
                yield from self.paragraph(block, marks, nested=nested)
            elif name == "tbl" and nested:
                yield "[Table: " + "; ".join(" / ".join(row) for row in self.rows(block, marks)) + "]"
            elif name == "tbl":
                yield from chart_text.table(self.rows(block, marks))
                following = block.getnext()
                yield from [""] if following is not None and local(following) == "tbl" else []
            elif name == "altChunk":
                yield "[An embedded document stands here. view_file shows it.]"
            elif name in ("commentRangeStart", "bookmarkStart"):
                list(self.inline(block, marks, ""))
            elif name not in (*_UNSEEN, "Fallback", "tcPr", "sectPr"):
                yield from self.blocks(block, self.marked(block, marks), nested=nested)

    def marked(self, element: Any, marks: tuple[str, ...]) -> tuple[str, ...]:
        name, mark = local(element), ""
        if name in REVISIONS:
            mark = _revised(element)
        elif name == "sdt" and is_on(child(element, "sdtPr/showingPlcHdr")):
            mark = "not filled in"
        return (*marks, mark) if mark and mark not in marks else marks

    def rows(self, table: Any, marks: tuple[str, ...]) -> Iterator[list[str]]:
        """Each cell under its own column. One that is merged downwards is repeated, unless it has a figure."""
        above: list[str] = []
        for row in _within(table, "tr"):
            cells = [""] * min(whole(value(row, "trPr/gridBefore")), _MOST_COLUMNS)
            of_row = (*marks, *_revisions(child(row, "trPr")))
            for cell in _within(row, "tc"):
                settings = cell.find("{*}tcPr")
                text = " ".join(self.blocks(cell, (*of_row, *_revisions(settings)), nested=True))
                merged = child(settings, "vMerge")
                if merged is not None and attribute(merged) != "restart" and len(cells) < len(above):
                    # An amount that is repeated would be counted twice.
                    text = "(merged with above)" if re.search(r"\d", above[len(cells)]) else above[len(cells)]
                cells += [text, *[""] * (min(whole(value(settings, "gridSpan"), 1), _MOST_COLUMNS) - 1)]
            yield (above := cells + [""] * min(whole(value(row, "trPr/gridAfter")), _MOST_COLUMNS))

    def paragraph(self, paragraph: Any, marks: tuple[str, ...], *, nested: bool) -> Iterator[str]:
        settings = paragraph.find("{*}pPr")
        style, ending = value(settings, "pStyle"), _revisions(child(settings, "rPr"))
        gone = any(mark.startswith(("deleted", "moved away")) for mark in (*marks, *ending))
        pieces = [piece for each in paragraph for piece in self.inline(each, marks, style)]
        for words in self.commented.values():
            words.append(" ")
        unprinted = is_on(child(settings, "rPr/vanish")) and all("hidden" in m for m, text in pieces if text)
        label = "" if gone or unprinted else self.lists.label(paragraph)
        label = label if self.numbered or not label else "-"
        name = value(self.styles.by_id.get(style), "name")
        outline = child(settings, "outlineLvl")
        outline = self.styles.inherited(style, "pPr").get("outlineLvl") if outline is None else outline
        heading = re.fullmatch(r"(?i)heading (\d)|title", name)
        level = int(heading[1] or 1) if heading else (whole(attribute(outline), 9) + 1) % 10
        lead = "#" * level * (not nested), label or "-" * name.startswith("List ")
        lead = (lead[0], "") if lead[0] and not self.numbered else lead
        text = _joined(pieces)
        yield " ".join(filter(None, [*lead, text])) if text or label else ""

    def inline(self, node: Any, marks: tuple[str, ...], style: str) -> Iterator[Piece]:
        name = local(node)
        if name in _UNSEEN:
            return
        if name == "r":
            yield from self.run(node, marks, style)
        elif name == "commentRangeStart":
            self.commented[attribute(node, "id")] = []
        elif name == "oMath":
            yield marks, f"`formula({' '.join(text.text or '' for text in node.iter('{*}t'))})`"
        elif name == "AlternateContent":
            forms = (list(self.inline(form, marks, style)) for form in node)
            yield from next((form for form in forms if any(text for _, text in form)), ())
        else:
            inner = self.marked(node, marks)
            pieces = [piece for each in node for piece in self.inline(each, inner, style)]
            yield from pieces
            if name == "hyperlink":
                yield marks, _address(self.addresses.get(attribute(node, "id"), ""), _joined(pieces))

    def run(self, run: Any, marks: tuple[str, ...], style: str) -> Iterator[Piece]:
        look = self.styles.of_run(run, style)
        own = (*marks, *self.looks(run, look, style)) if look else marks
        raised = attribute(look.get("vertAlign")) == "superscript"
        for node in run:
            name = local(node)
            if name in ("t", "delText"):
                text = self.in_field(_in_font(node.text or "", attribute(look.get("rFonts"), "ascii")))
                # Or a power, or a note's number, would join the figure before it.
                power = raised and text[:1] in tuple("0123456789-")
                for words in self.commented.values():
                    words += ["^" * power + text] * (name == "t" and len(words) < 200)
                yield (*own, "^") if power else own, text
            elif name == "commentReference":
                yield marks, self.comment(attribute(node, "id"))
            elif name != "rPr":
                yield own, self.sign(node, name)

    def looks(self, run: Any, look: dict[str, Any], style: str) -> Iterator[str]:
        if is_on(look.get("vanish")):
            yield "hidden"
        elif attribute(look.get("color")).upper() == "FFFFFF" and self.is_on_white(run, look, style):
            yield "in white"
        if is_on(look.get("strike")) or is_on(look.get("dstrike")):
            yield _STRUCK
        if is_on(look.get("highlight")):
            yield "highlighted"

    def is_on_white(self, run: Any, look: dict[str, Any], style: str) -> bool:
        shaded = {"shd", "highlight"} & {*look, *self.styles.inherited(style, "pPr")}
        shaded_here = any(child(p, "pPr/shd") is not None for p in run.iterancestors("{*}p"))
        boxed = next(run.iterancestors("{*}tc", "{*}txbxContent"), None) is not None
        return self.on_white and not (shaded or shaded_here or boxed)

    def in_field(self, text: str) -> str:
        if not self.fields:
            return text
        if not all(each.shows for each in self.fields):
            return ""
        own = self.fields[-1]
        own.result.append(text)
        kind, target, *_ = (*own.code.split(), "", "")
        if kind == "NOTEREF":
            return self.bookmarks.get(target, text)
        return f"page {text}" if kind == "PAGEREF" and text and len(own.result) == 1 else text

    def sign(self, node: Any, name: str) -> str:
        """Whatever a run holds besides text."""
        if name in CHARACTERS:
            return CHARACTERS[name]
        if name == "sym":
            code = attribute(node, "char")
            known = re.fullmatch("[0-9A-Fa-f]{1,4}", code) and symbol(attribute(node, "font"), int(code, 16))
            return known or "[symbol]"
        if name in ("footnoteReference", "endnoteReference"):
            return self.note(node, name.removesuffix("Reference"))
        if name == "instrText" and self.fields:
            self.fields[-1].code += node.text or ""
        elif name == "fldChar":
            return self.field_mark(node)
        elif name in ("drawing", "pict", "object", "AlternateContent", "ruby"):
            return self.drawn(node)
        return ""

    def field_mark(self, node: Any) -> str:
        kind = attribute(node, "fldCharType")
        if kind == "begin":
            self.fields.append(_Field())
            return "" if (data := child(node, "ffData")) is None else form_value(data)
        if self.fields and kind == "separate":
            self.fields[-1].shows = True
        elif self.fields:
            ended = self.fields.pop()
            if link := re.match(r'\s*HYPERLINK +"([^"]+)"', ended.code):
                return _address(link[1], "".join(ended.result))
            if ended.code.strip() == "FORMTEXT" and not "".join(ended.result).strip():
                return "[not filled in]"
        return ""

    def note(self, node: Any, kind: str) -> str:
        """Notes are numbered in the order of the text, whatever their ids."""
        if (key := (kind, attribute(node, "id"))) not in self.notes:
            self.counts[kind] += 1
            settings = child(self.root, f"body/sectPr/{kind}Pr")
            number = self.counts[kind] + whole(value(settings, "numStart"), 1) - 1
            form = value(settings, "numFmt", "decimal" if kind == "footnote" else "lowerRoman")
            self.notes[key] = f"[^{written(number, form)}]"
        if (before := node.getparent().getprevious()) is not None:
            self.bookmarks[attribute(before, "name")] = self.notes[key]
        return self.notes[key]

    def comment(self, key: str) -> str:
        about = " ".join("".join(self.commented.pop(key, ())).split())
        if (comment := self.comments.pop(key, None)) is None:
            return ""
        last = comment.findall("{*}p")[-1:]
        state = self.states.get(attribute(last[0], "paraId")) if last else None
        reply = bool(attribute(state, "paraIdParent"))
        kind = "resolved " * (attribute(state, "done") == "1") + ("reply" if reply else "comment")
        about = f' on "{about[:80]}{"…" * (len(about) > 80)}"' if about and not reply else ""
        return f" [{kind} by {attribute(comment, 'author') or 'an unnamed author'}{about}: {self.aside(comment)}]"

    def aside(self, parent: Any) -> str:
        """Text that stands outside the flow, and so outside its fields and comments."""
        outer, self.fields, self.commented = (self.fields, self.commented), [], {}
        text = " ".join(filter(None, self.blocks(parent, nested=True))).strip()
        self.fields, self.commented = outer
        return text

    def drawn(self, node: Any) -> str:
        name = local(node)
        if name == "AlternateContent":
            return next(filter(None, map(self.drawn, node)), "")
        if name == "txbxContent":
            return f"[Text box: {text}]" if (text := self.aside(node)) else ""
        if name == "rubyBase":
            return _joined(list(self.inline(node, (), "")))
        if name == "textpath" and node.get("string"):
            return f"[Watermark or WordArt: {node.get('string')}]"
        if name in ("blip", "imagedata"):
            return "[image]"
        if name == "OLEObject":
            return f"[Embedded object: {node.get('ProgID', '')}]"
        if name == "chart" and (part := self.parts.get(attribute(node, "id"))):
            return "\n".join(chart_text.lines(self.package.xml(part)))
        if name == "relIds" and (part := self.parts.get(attribute(node, "dm"))):
            texts = (
                "".join(t.text or "" for t in p.iter("{*}t")) for p in self.package.xml(part).iter("{*}p")
            )
            return f"[Diagram: {'; '.join(filter(None, texts))}]"
        return "".join(map(self.drawn, node))


def _in_font(text: str, font: str) -> str:
    if font not in ("Wingdings", "Wingdings 2", "Symbol"):
        return text
    return "".join((ord(c) >> 8 in (0, 0xF0) and symbol(font, ord(c))) or c for c in text)


def _address(link: str, shown: str) -> str:
    return f" ({link})" if "://" in link and link not in shown else ""
