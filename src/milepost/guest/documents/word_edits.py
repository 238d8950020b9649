"""Replacing text in a docx as Word would: tracked where changes are tracked, and with its controls kept true."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from os.path import commonprefix
from typing import Any, NamedTuple

from ..answers import Refusal
from ..ooxml import Package, append, local
from .word_looks import Styles, attribute, child, is_on, part_of, value, whole
from .word_text import CHARACTERS, form_value

AUTHOR = "Milepost"
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")
_TYPED_FIELDS = ("HYPERLINK", "FORMTEXT", "TOC", "MERGEFIELD", "ADDIN", "")
_TICKS = {"☐": "0", "☒": "1", "☑": "1"}
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[A-Za-z]+|.", re.S)


class _Piece(NamedTuple):
    node: Any
    text: str
    field: str
    """The kind of field whose result it is."""


def replaced(package: Package, old: str, new: str) -> bytes:
    styles, hits = Styles(package), []
    names = [package.main, *(n for kind in _PARTS for n in package.related(package.main, kind).values())]
    roots = [package.xml(name) for name in dict.fromkeys(names) if name in package.parts]
    for hidden in (False, True):
        for pieces in (each for root in roots for each in _paragraphs(root, styles, hidden=hidden)):
            text = "".join(piece.text for piece in pieces)
            hits += [(pieces, found.start()) for found in re.finditer(f"(?={re.escape(old)})", text)]
        if hits:
            break
    # A text box is stored twice, the second time for older programs.
    found = sum(_above(pieces[0].node, "Fallback") is None for pieces, _ in hits)
    if found != 1:
        fix = (
            "Add surrounding text"
            if found
            else "Copy it from one paragraph or cell, without what read_file adds: # - | ~~, [marks], "
            "deleted text and the paragraph's automatic number"
        )
        raise Refusal(f"`old` is there {found} times. {fix}")
    editor = _Editor(package, roots)
    for pieces, start in hits:
        editor.replace(pieces, start, old, new)
    return package.saved()


def _above(node: Any, *tags: str) -> Any:
    return next(node.iterancestors(*(f"{{*}}{tag}" for tag in tags)), None)


def _paragraphs(root: Any, styles: Styles, *, hidden: bool) -> Iterator[list[_Piece]]:
    """The text that stands, with or without what is hidden."""
    for paragraph in root.iter("{*}p"):
        pieces, codes, style = [], list[str](), value(paragraph, "pPr/pStyle")
        for run in paragraph.iter("{*}r"):
            if _above(run, "p") is not paragraph or _above(run, "del", "moveFrom") is not None:
                continue
            shown = hidden or not is_on(styles.of_run(run, style).get("vanish"))
            for node in run:
                name, text = local(node), ""
                if name == "fldChar" and attribute(node, "fldCharType") == "begin":
                    codes.append("")
                    text = "" if (data := child(node, "ffData")) is None else form_value(data)
                elif name == "fldChar" and attribute(node, "fldCharType") == "end":
                    del codes[-1:]
                elif name == "instrText" and codes:
                    codes[-1] += node.text or ""
                else:
                    text = (node.text or "") if name == "t" else CHARACTERS.get(name, "")
                if text and shown:
                    code = codes[-1] if codes else attribute(_above(run, "fldSimple"), "instr")
                    pieces.append(_Piece(node, text, "".join(code.split()[:1]).upper()))
        yield pieces


def _set(element: Any, **values: str) -> Any:
    namespace = element.tag.rpartition("}")[0]
    element.attrib.update({f"{namespace}}}{name}": text for name, text in values.items()})
    return element


def _remove(element: Any) -> None:
    if element is not None:
        element.getparent().remove(element)


def _run_like(run: Any, text: str = "") -> Any:
    made = run.makeelement(run.tag)
    made.extend(map(copy.deepcopy, run.findall("{*}rPr")))
    for piece in filter(None, re.split("([\t\n])", text)):
        if piece in "\t\n":
            append(made, "tab" if piece == "\t" else "br")
        else:
            append(made, "t", **{_SPACE: "preserve"}).text = piece
    return made


def _divide(outer: Any, first: Any, rest: Any) -> None:
    """Moves `first` and all after it into `rest`, which then follows `outer`."""
    if first is not None:
        rest.extend([first, *first.itersiblings()])
        outer.addnext(rest)


def _isolated(piece: _Piece, start: int, end: int) -> Any:
    """A run that holds just that part of the piece."""
    node, run = piece.node, piece.node.getparent()
    _divide(run, node.getnext(), _run_like(run))
    if any(local(each) != "rPr" for each in node.itersiblings(preceding=True)):
        _divide(run, node, run := _run_like(run))
    if local(node) == "t":
        if before := piece.text[:start]:
            run.addprevious(_run_like(run, before))
        if after := piece.text[end:]:
            run.addnext(_run_like(run, after))
        node.text = piece.text[start:end]
        node.set(_SPACE, "preserve")
    return run


class _Editor:
    def __init__(self, package: Package, roots: list[Any]) -> None:
        self.package, settings = package, part_of(package, "settings")
        lock = child(settings, "documentProtection")
        self.lock = attribute(lock, "edit") if attribute(lock, "enforcement") in ("1", "true", "on") else ""
        self.tracks = is_on(child(settings, "trackRevisions")) or self.lock == "trackedChanges"
        ids = (whole(attribute(each, "id")) for root in roots for each in root.iter("{*}*") if each.attrib)
        self.ids = count(max(ids, default=0) + 1)

    def replace(self, pieces: list[_Piece], start: int, old: str, new: str) -> None:
        # What stays the same keeps its own look. Words and figures change whole, so that a revision can be read.
        before, after = _TOKEN.findall(old), _TOKEN.findall(new)
        head = min(len(commonprefix([before, after])), len(before) - 1)  # noqa: RUF071
        tail = len(commonprefix([before[head + 1 :][::-1], after[head:][::-1]]))  # noqa: RUF071
        start += len("".join(before[:head]))
        before, after = before[head : len(before) - tail], after[head : len(after) - tail]
        end, new, touched = start + len("".join(before)), "".join(after), []
        for piece in pieces:
            if start < len(piece.text) and end > 0:
                touched.append((piece, max(start, 0), min(end, len(piece.text))))
            start, end = start - len(piece.text), end - len(piece.text)
        for piece, *_ in touched:
            self.allow(piece)
        if any(local(piece.node) == "fldChar" for piece, *_ in touched):
            if len(touched) > 1:
                raise Refusal("change one check box or list at a time, and no text with it")
            piece, start, end = touched[0]
            return _choose(child(piece.node, "ffData"), piece.text[:start] + new + piece.text[end:])
        controls = {_above(piece.node, "sdt") for piece, *_ in touched}
        if len(controls) > 1:
            raise Refusal("the change reaches across the edge of a content control. Change each side apart")
        # Untracked, it would pass for part of what someone else proposed.
        proposed = any(_above(piece.node, "ins", "moveTo") is not None for piece, *_ in touched)
        runs = [_isolated(*each) for each in touched]
        added = _run_like(runs[0], new)
        if self.tracks or proposed:
            self.track(runs, added if new else None)
        else:
            runs[0].addprevious(added)
            for run in runs:
                _remove(run)
        if (control := controls.pop()) is not None:
            self.keep_true(control, added)
        return None

    def allow(self, piece: _Piece) -> None:
        control = _above(piece.node, "sdt")
        in_form = control is not None or piece.field == "FORMTEXT" or local(piece.node) == "fldChar"
        if self.lock in ("readOnly", "comments") or (self.lock == "forms" and not in_form):
            raise Refusal("its owner has protected that text from editing")
        if value(control, "sdtPr/lock") in ("contentLocked", "sdtContentLocked"):
            raise Refusal("that text is in a content control that its owner has locked")
        if piece.field not in _TYPED_FIELDS:
            raise Refusal(f"that text is the result of a {piece.field} field, which Word would write over")

    def revision(self, beside: Any, kind: str) -> Any:
        made = beside.makeelement(f"{beside.tag.rpartition('}')[0]}}}{kind}")
        return _set(
            made, id=str(next(self.ids)), author=AUTHOR, date=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        )

    def track(self, runs: list[Any], added: Any) -> None:
        for run in runs:
            run.addprevious(last := self.revision(run, "del"))
            last.append(run)
            for text in run.iter("{*}t"):
                text.tag = text.tag.removesuffix("t") + "delText"
        if added is None:
            return
        if local(outer := last.getparent()) in ("ins", "moveTo"):
            rest = _set(outer.makeelement(outer.tag, outer.attrib), id=str(next(self.ids)))
            _divide(outer, last.getnext(), rest)
            last = outer
        last.addnext(inserted := self.revision(last, "ins"))
        inserted.append(added)

    def keep_true(self, control: Any, added: Any) -> None:
        """A control holds its state apart from its text, and Word goes by the state."""
        settings = child(control, "sdtPr")
        if (prompt := child(settings, "showingPlcHdr")) is not None:
            _remove(prompt)
            _remove(child(added, "rPr"))
            added[:0] = map(copy.deepcopy, settings.findall("{*}rPr"))
            for run in list(child(control, "sdtContent").iter("{*}r")):
                if run is not added and child(run, "t") is not None:
                    _remove(run)
        text = stored = "".join(each.text or "" for each in control.iter("{*}t"))
        if (box := child(settings, "checkbox")) is not None:
            if text not in _TICKS:
                raise Refusal("a check box is either ☒ or ☐")
            _remove(child(box, "checked"))
            _set(append(box, "checked", 0), val=_TICKS[text])
            stored = "true" if _TICKS[text] == "1" else "false"
        elif (choices := child(settings, "dropDownList")) is not None:
            items = {
                attribute(i, "displayText") or attribute(i, "value"): attribute(i, "value") for i in choices
            }
            if text not in items:
                raise Refusal(f"that list offers only: {', '.join(items)}")
            _set(choices, lastValue=(stored := items[text]))
        elif (date := child(settings, "date")) is not None:
            for name in [name for name in date.attrib if name.endswith("}fullDate")]:
                del date.attrib[name]
        if (binding := child(settings, "dataBinding")) is not None:
            self.store(binding, stored)

    def store(self, binding: Any, text: str) -> None:
        """Word fills a bound control from the data behind it, each time that it opens the file."""
        from lxml import etree

        prefixes = dict(re.findall(r"xmlns:(\w+)=['\"]([^'\"]+)", attribute(binding, "prefixMappings")))
        for name in self.package.parts:
            if re.fullmatch(r"customXml/item\d+\.xml|docProps/\w+\.xml", name):
                try:
                    found = self.package.xml(name).xpath(attribute(binding, "xpath"), namespaces=prefixes)
                except etree.XPathError:
                    return
                for node in found if isinstance(found, list) else ():
                    if isinstance(node, etree._Element):
                        node.text = text
                    elif node.is_attribute:
                        node.getparent().set(node.attrname, text)


def _choose(data: Any, text: str) -> None:
    if (box := child(data, "checkBox")) is not None:
        if text not in _TICKS:
            raise Refusal("a check box is either ☒ or ☐")
        _remove(child(box, "checked"))
        _set(append(box, "checked"), val=_TICKS[text])
        return
    entries = [attribute(entry) for entry in data.iter("{*}listEntry")]
    if text not in entries:
        raise Refusal(f"that list offers only: {', '.join(entries)}")
    _remove(child(data, "ddList/result"))
    _set(append(child(data, "ddList"), "result", 0), val=str(entries.index(text)))
