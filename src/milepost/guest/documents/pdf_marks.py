"""What lies on a PDF's page besides its text: a form's values, annotations, links and lines that strike words out."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from .pdf_layout import Line, Word

_HIDDEN = 2 | 32
_ON_TEXT = {
    9: "highlighted",
    10: "underlined",
    11: "underlined",
    12: "struck out",
    28: "marked for redaction",
}
_NOTES = {1: "comment", 3: "text added", 13: "stamp", 14: "insertion", 15: "handwriting", 17: "attached file"}
_LINK, _POPUP, _WIDGET = 2, 16, 20
_BUTTON, _CHECK_BOX, _RADIO, _SIGNATURE = 1, 2, 3, 7
_MOST_SHAPES = 3000


def add(page: Any, lines: list[Line]) -> None:
    """Writes each into the lines, where it stands."""
    from pypdfium2 import raw

    _strike(page, lines)
    for address, box in _links(page):
        if not any(address in word.text for line in lines for word in line):
            line = _line_at(lines, box) or (lines[-1] if lines else None)
            if line:
                line[-1].text += f" ({address})"
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, number)
        try:
            kind = raw.FPDFAnnot_GetSubtype(note)
            if note and kind not in (_LINK, _POPUP) and not raw.FPDFAnnot_GetFlags(note) & _HIDDEN:
                raw.FPDFAnnot_GetRect(note, rect := raw.FS_RECTF())
                box = _box(rect)
                if kind == _WIDGET:
                    box.text = _field(page.pdf.formenv, note)
                else:
                    box.text = _annotation(note, kind, box, lines)
                _place(lines, box)
        finally:
            raw.FPDFPage_CloseAnnot(note)


def _box(rect: Any) -> Word:
    (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
    return Word("", left, bottom, right, top)


def _string(function: Callable[..., int], *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    function(*arguments, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").split())


def _field(form: Any, widget: Any) -> str:
    from pypdfium2 import raw

    def own(key: bytes) -> str:
        return _string(raw.FPDFAnnot_GetStringValue, widget, key)

    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind == _BUTTON:
        return ""
    if kind < 0:  # The file does not list it among its fields, but a viewer draws it.
        name, state = own(b"TU") or own(b"T"), own(b"AS")
        return f"[field {name}: {('☐' if state == 'Off' else '☒') if state else own(b'V') or 'empty'}]"
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)[:80]
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, widget).rpartition(".")[2]
    if kind in (_CHECK_BOX, _RADIO):
        ticked = own(b"AS") != "Off" if own(b"AS") else raw.FPDFAnnot_IsChecked(form, widget)
        option = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget) * (kind == _RADIO)
        return f"[field {name}: {'☒' if ticked else '☐'}{f' {option}' * bool(option)}]"
    if kind == _SIGNATURE:
        return f"[signature field {name}: {'signed' if raw.FPDFAnnot_HasKey(widget, b'V') else 'empty'}]"
    chosen = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, widget, at)
        for at in range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if raw.FPDFAnnot_IsOptionSelected(form, widget, at)
    ]
    return f"[field {name}: {', '.join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget) or 'empty'}]"


def _annotation(note: Any, kind: int, box: Word, lines: list[Line]) -> str:
    """What is left to place, once the words that it covers are marked."""
    from pypdfium2 import raw

    author, said, name = (
        _string(raw.FPDFAnnot_GetStringValue, note, key) for key in (b"T", b"Contents", b"Name")
    )
    by = f" by {author}" * bool(author)
    if kind in _ON_TEXT:
        areas, quad = [], raw.FS_QUADPOINTSF()
        for at in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
            raw.FPDFAnnot_GetAttachmentPoints(note, at, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            areas.append(Word("", min(xs), min(ys), max(xs), max(ys)))
        covered = [
            [
                w
                for w in line
                if any(a.bottom < w.middle < a.top and _share(w, a) > 0.15 for a in areas or [box])
            ]
            for line in lines
        ]
        for words in (covered := list(filter(None, covered))):
            words[0].text = f"[{_ON_TEXT[kind]}{by}: {words[0].text}"
            words[-1].text += "]"
        if covered:
            covered[-1][-1].text += f" [comment{by}: {said}]" * bool(said)
            return ""
    said = said or name * (kind == raw.FPDF_ANNOT_STAMP)
    return f"[{_NOTES.get(kind, 'mark')}{by}{f': {said}' * bool(said)}]"


def _share(word: Word, area: Word) -> float:
    return (min(word.right, area.right) - max(word.left, area.left)) / max(word.right - word.left, 1)


def _line_at(lines: list[Line], box: Word) -> Line | None:
    level = (
        line
        for line in lines
        if any(abs(w.middle - box.middle) < max(w.height, box.height) / 2 for w in line)
    )

    def distance(line: Line) -> float:
        return min(
            max(w.left - box.right, box.left - w.right, 0) + 8 * abs(w.middle - box.middle) for w in line
        )

    return min(level, key=distance, default=None)


def _place(lines: list[Line], box: Word) -> None:
    if not box.text:
        return
    if line := _line_at(lines, box):
        box.bottom, box.top = line[0].bottom, line[0].top
        line.insert(sum(word.left + word.right < box.left + box.right for word in line), box)
    else:
        above = [(line[0].middle, at) for at, line in enumerate(lines) if line[0].middle > box.middle]
        lines.insert(min(above)[1] + 1 if above else 0, [box])


def _strike(page: Any, lines: list[Line]) -> None:
    """A word processor prints struck text as plain text with a thin line through it."""
    from pypdfium2 import raw

    rules: dict[int, list[Word]] = {}
    edges = [ctypes.c_float() for _ in range(4)]
    for at in range(min(raw.FPDFPage_CountObjects(page), _MOST_SHAPES)):
        shape = raw.FPDFPage_GetObject(page, at)
        if raw.FPDFPageObj_GetType(shape) == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetBounds(
            shape, *edges
        ):
            rule = Word("", *(edge.value for edge in edges))
            if rule.top - rule.bottom < 2.5 < rule.right - rule.left < 1e5:
                rules.setdefault(round(rule.middle / 8), []).append(rule)
    for line in lines if rules else ():
        near = [rule for step in (-1, 0, 1) for rule in rules.get(round(line[0].middle / 8) + step, ())]
        # A chart's gridline runs on past the words.
        near = [r for r in near if r.left > line[0].left - 6 and r.right < line[-1].right + 6]
        struck = [
            sum(max(_share(w, r), 0) for r in near if abs(r.middle - w.middle) < 0.17 * w.height) > 0.6
            for w in line
        ]
        for word, before, own, after in zip(
            line, [False, *struck], struck, [*struck[1:], False], strict=False
        ):
            word.text = "~~" * (own and not before) + word.text + "~~" * (own and not after)


def _links(page: Any) -> Iterator[tuple[str, Word]]:
    from pypdfium2 import raw

    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action, box, buffer = raw.FPDFLink_GetAction(link), raw.FS_RECTF(), ctypes.create_string_buffer(4096)
        if (
            action
            and raw.FPDFAction_GetURIPath(page.pdf, action, buffer, len(buffer))
            and b"://" in buffer.value
        ):
            raw.FPDFLink_GetAnnotRect(link, box)
            yield buffer.value.decode(errors="replace"), _box(box)
