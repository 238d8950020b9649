"""What the HTML export shows of each turn's result: its answer, its receipt and its files' figures."""

from __future__ import annotations

import html
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from milepost import secrets
from milepost.events import Event, Figure, Json, RunStopped, SnapshotTaken
from milepost.guest.documents import inventory
from milepost.guest.ooxml import Package
from milepost.guest.text.encoding import detect
from milepost.guest.text.html_text import Shown
from milepost.reports import figure_marks, report_blocks, word_text
from milepost.reports.pictures import Pictures
from milepost.reports.receipt_text import Receipt, is_blank, labels
from milepost.store.base import Blobs, Damaged
from milepost.store.trees import Entry, list_tree

_WORD = ".docx"
_DOCUMENTS = (*figure_marks.MARKDOWN, *figure_marks.PAGES, _WORD)
_LARGEST_DOCUMENT = 20 << 20
_LONGEST_TEXT = 500_000
_MOST_REPEATED = 100_000
"""Code is repeated in the panel of each figure that it gave, up to this many characters in all."""
_PAGE_BLOCK = re.compile(r"^(?:```(?s:.*?)^```|(?P<header>\|.*)(?P<rows>(?:\n\|.*)*)|.+)", re.MULTILINE)


class Receipts:
    """`log` has had its secrets removed. A panel is a popover, which a button opens with no script."""

    def __init__(
        self, log: Sequence[Event], blobs: Blobs, pictures: Pictures, draw: report_blocks.Draw
    ) -> None:
        self._snapshots = [event for event in log if isinstance(event, SnapshotTaken)]
        self._blobs, self._pictures, self._draw = blobs, pictures, draw
        self._listing = lru_cache(2)(partial(list_tree, blobs))
        self.shown_whole: set[str] = set()
        """The files whose text stands under an answer."""
        self._panels: dict[tuple[str, str, str], tuple[int, Figure]] = {}

    def describe(self, stop: RunStopped, changed: Collection[str]) -> Json | None:
        """Without the files that have `changed` since, whose old text would pass for that of the download."""
        proof = stop.proof
        if is_blank(proof):
            return None
        words = labels(proof.language)

        def button(number: int, text: str) -> str:
            figure = proof.figures[number]
            key = figure.model_dump_json(exclude={"file", "occurrence"}), proof.code.get(figure.code, "")
            panel, _ = self._panels.setdefault((*key, proof.language), (len(self._panels), figure))
            standing = figure_marks.standing_of(figure)
            title = f' title="{words[standing]}"' if standing in ("disputed", "unchecked") else ""
            return f'<button {figure_marks.attributes(figure)}{title} popovertarget="figure-{panel}">{text}</button>'

        paths = sorted({figure.file for figure in proof.figures} - {"", *changed})
        entries = self._files_at(stop.seq)
        render = partial(self._rendered, "", entries)
        answer = figure_marks.marked(stop.answer, figure_marks.of_file(proof, ""), render, button)
        return {
            "language": proof.language,
            "wordings": {
                language: Receipt.of(proof, language) for language in (proof.language, *proof.wordings)
            },
            "has_figures": bool(proof.figures),
            "answer": Markup(answer),
            "files": [self._file(path, entries, figure_marks.of_file(proof, path), button) for path in paths],
        }

    def panels(self) -> Json:
        """For the figures of all that has been described."""
        uses = Counter(code for _, code, _ in self._panels)
        shared = [code for code, count in uses.items() if (count - 1) * len(code) > _MOST_REPEATED]
        panels = [
            {
                "id": panel,
                "figure": figure,
                "standing": figure_marks.standing_of(figure),
                "code": code,
                "language": language,
            }
            | {"excerpt": Markup(figure_marks.excerpt_html(figure))}
            for (_, code, language), (panel, figure) in self._panels.items()
        ]
        return {"figures": panels, "shared_code": {code: number for number, code in enumerate(shared)}}

    def _file(
        self, path: str, entries: Mapping[str, Entry], own: dict[int, Figure], button: figure_marks.Button
    ) -> Json:
        unplaced, name, shown = dict(own), path.lower(), ""

        def placed(number: int, text: str) -> str:
            del unplaced[number]
            return button(number, text)

        if name.endswith(figure_marks.SHOWN_IN_PLACE) and (text := self._readable(name, entries.get(path))):
            shown = figure_marks.marked(text, own, partial(self._rendered, path, entries), placed)
            self.shown_whole.add(path)
        return {
            "path": path,
            **figure_marks.tally(own.values()),
            "text": Markup(shown),
            "listed": [
                [
                    Markup(button(each, html.escape(own[each].text))) if isinstance(each, int) else each
                    for each in sentence
                ]
                for sentence in figure_marks.in_sentences(unplaced)
            ],
        }

    def document(self, path: str, entry: Entry | None) -> Markup:
        """A Markdown, HTML or Word file as its reader sees it. Empty for any other."""
        name = path.lower()
        text = self._readable(name, entry) if name.endswith(_DOCUMENTS) else ""
        return Markup(text and self._rendered(path, self._files_at(math.inf), text))

    def _readable(self, name: str, entry: Entry | None) -> str:
        text = self._text(name, entry) if entry else ""
        if name.endswith(figure_marks.PAGES):
            text = Shown.of(self._pictures.as_markdown(text)).text
        text = secrets.redact(text, by_shape=True)
        return text[:_LONGEST_TEXT] + "\n\n…" * (len(text) > _LONGEST_TEXT)

    def _files_at(self, seq: float) -> dict[str, Entry]:
        with suppress(Damaged):
            for snapshot in reversed(self._snapshots):
                if snapshot.seq < seq:
                    return self._listing(snapshot.tree)
        return {}

    def _text(self, name: str, entry: Entry) -> str:
        with suppress(Damaged, *inventory.UNREADABLE):
            if entry.kind == "file" and entry.stored and entry.size <= _LARGEST_DOCUMENT:
                data = self._blobs.get(entry.digest)
                if name.endswith(_WORD):
                    return "\n".join(word_text.lines(Package(data, _LARGEST_DOCUMENT), self._pictures.packed))
                encoding = detect(data)
                return encoding.decode(data) if encoding else ""
        return ""

    def _rendered(self, path: str, entries: Mapping[str, Entry], text: str) -> str:
        """The answer has no path."""
        is_markdown = not path or path.lower().endswith(figure_marks.MARKDOWN)
        if path.lower().endswith((*figure_marks.PAGES, _WORD)):
            text = _PAGE_BLOCK.sub(_as_markdown, text)
        elif not is_markdown:
            return f"<pre>{html.escape(text)}</pre>"
        parser, env = _markdown(is_markdown), {"picture": partial(self._pictures.named_in, path, entries)}
        tokens = parser.parse(text, env)
        if is_markdown or path.lower().endswith(_WORD):
            report_blocks.draw_in(tokens, self._draw)
        return str(parser.renderer.render(tokens, parser.options, env))


def _as_markdown(block: re.Match[str]) -> str:
    """A page's text lacks the blank lines of Markdown, and the rule under a table's first row."""
    if header := block["header"]:
        return f"{header}\n{'|-' * (header.count('|') - 1)}|{block['rows']}\n"
    return f"{block[0]}\n"


@cache
def _markdown(with_formulas: bool) -> MarkdownIt:
    """With no raw HTML, only the pictures that leave, and links only to the web."""

    def link(_renderer: object, tokens: Any, index: int, *_: object) -> str:
        address = str(tokens[index].attrs["href"])
        is_web = address.lower().startswith(("http://", "https://"))
        return f'<a href="{html.escape(address)}" rel="noreferrer">' if is_web else "<a>"

    def image(_renderer: object, tokens: Any, index: int, _options: object, env: Any) -> str:
        label, address = html.escape(tokens[index].content), env["picture"](str(tokens[index].attrs["src"]))
        return f'<img src="{html.escape(address)}" alt="{label}">' if address else label and f"[{label}]"

    parser = MarkdownIt("js-default", {"html": False})
    parser.add_render_rule("link_open", link)
    parser.add_render_rule("image", image)
    if with_formulas:
        parser.inline.ruler.before("escape", "formula", report_blocks.formula)
    return parser
