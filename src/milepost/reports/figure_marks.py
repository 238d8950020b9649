"""Finds a receipt's figures in the answer or in a file, so that a page can make each one a button."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from milepost.events import Figure, Proof
from milepost.guest.text import prose
from milepost.guest.text.html_text import Shown
from milepost.guest.text.numbers import index_of, numerals

MARKDOWN, PAGES = (".md", ".markdown"), (".html", ".htm")
SHOWN_IN_PLACE = (*MARKDOWN, *PAGES, ".txt")
"""The figures of other files are only listed."""

# Private-use characters carry a figure's place through a renderer: one for each number, and one to close.
_FIRST, _CLOSE = 0xF0000, "\U000ffffd"
_CARRIER = re.compile(f"[{chr(_FIRST)}-{_CLOSE}]")
_CARRIED = re.compile(
    rf"""<(?:"[^"]*"|[^">])*>|({_CARRIER.pattern})(?<!{_CLOSE})([^<{chr(_FIRST)}-{_CLOSE}]*){_CLOSE}"""
)
_CURRENCY = re.compile(r"(?<!\\)[$€£¥￥]")
_NUMBER_IN_PAGE = re.compile(r"<[A-Za-z/!][^<>]*>|&#?\w+;|((?<!\d)\d|\.(?=\d))")

Button = Callable[[int, str], str]
"""Makes the HTML for a figure from its number in the receipt and its escaped text."""


class Place(NamedTuple):
    start: int
    end: int
    number: int


def of_file(proof: Proof, file: str) -> dict[int, Figure]:
    """By their numbers in the receipt. The answer is the file with no name."""
    return {number: figure for number, figure in enumerate(proof.figures) if figure.file == file}


def places(text: str, figures: dict[int, Figure]) -> Iterator[Place]:
    """The text is read as the proof read it, so the 3 of "Section 3" is not taken for a figure 3."""
    numbers = {(figure.text, figure.occurrence): number for number, figure in figures.items()}
    seen: Counter[str] = Counter()
    for stated in prose.numbers(text) if figures else ():
        numeral = stated.numeral
        if (number := numbers.get((numeral.text, seen[numeral.text]))) is not None:
            yield Place(numeral.start, numeral.end, number)
        seen[numeral.text] += 1


def marked(text: str, figures: dict[int, Figure], render: Callable[[str], str], button: Button) -> str:
    """The buttons go in after `render` has made the text safe, so the text cannot forge one."""
    if not figures:
        return render(text)
    text = _CARRIER.sub("\ufffd", text.replace("\r\n", "\n"))
    found = list(places(text, figures))[: ord(_CLOSE) - _FIRST]
    carriers = {place.number: chr(_FIRST + index) for index, place in enumerate(found)}
    # A renderer turns a character reference into its character, which must not pass for a carrier.
    carried = re.sub(
        r"&#(?:[xX][0-9a-fA-F]+|[0-9]{1,9});",
        lambda reference: "\ufffd" if _CARRIER.match(html.unescape(reference[0])) else reference[0],
        _wrapped(text, found, lambda number, figure: f"{carriers[number]}{figure}{_CLOSE}"),
    )

    def finish(match: re.Match[str]) -> str:
        return button(found[ord(match[1]) - _FIRST].number, match[2]) if match[1] else match[0]

    return _CARRIER.sub("", _CARRIED.sub(finish, render(carried)))


def unmarked(text: str) -> str:
    """For a renderer's piece of a marked text that will not be shown as text."""
    return _CARRIER.sub("", text)


def marked_text(text: str, figures: dict[int, Figure], mark: Button) -> str:
    return _wrapped(text, list(places(text, figures)), mark)


def in_sentences(figures: dict[int, Figure]) -> list[list[str | int]]:
    """Each sentence once: its words, and between them the numbers of its figures."""
    sentences: list[list[str | int]] = []
    last = None
    for number, figure in figures.items():
        if last and (gap := _words_between(last, figure)):
            sentences[-1][-1:] = gap, number, figure.after
        else:
            sentences.append([figure.before, number, figure.after])
        last = figure
    return sentences


def _words_between(first: Figure, second: Figure) -> str:
    """Empty unless the words round the two overlap. An ellipsis marks where those were cut."""
    before = second.before.removeprefix("…")
    for match in re.finditer(re.escape(first.text), before):
        head, gap = before[: match.start()], before[match.end() :]
        rest = gap + second.text + second.after
        starts_alike = first.before == head or (before != second.before and first.before.endswith(head))
        if starts_alike and first.after and rest.startswith(first.after.removesuffix("…")):
            return gap
    return ""


def standing_of(figure: Figure) -> str:
    """Where figures were only traced, one with no source is unchecked, and the others are merely `traced`."""
    return figure.status or ("unchecked" if figure.origin == "none" else "traced")


def attributes(figure: Figure) -> str:
    """A button's class and, for a style sheet to show beside it, the other value."""
    other = f' data-other="{html.escape(figure.other)}"' if figure.other else ""
    return f'class="fig {standing_of(figure)}"{other}'


def tally(figures: Iterable[Figure]) -> dict[str, int]:
    counts = Counter(map(standing_of, figures))
    return {"count": counts.total(), "disputed": counts["disputed"], "unchecked": counts["unchecked"]}


def marked_page(source: str, figures: dict[int, Figure], button: Button) -> str:
    """An HTML file with buttons in its own markup. Each number takes its position along into the page's text."""
    if not figures:
        return source
    source, opening = _CARRIER.sub("\ufffd", source), chr(_FIRST)
    tagged = _NUMBER_IN_PAGE.sub(lambda m: f"{opening}{m.start()}{_CLOSE}{m[0]}" if m[1] else m[0], source)
    first, *rest = re.split(f"{opening}([0-9]+){_CLOSE}", Shown.of(tagged).text)
    positions, length = {}, len(first)
    for position, piece in zip(rest[::2], rest[1::2], strict=True):
        positions[length] = int(position)
        length += len(piece)
    found = []
    for start, end, number in places(first + "".join(rest[1::2]), figures):
        if (at := positions.get(start)) is not None:
            # A tag or a character reference may end the button early, as in "12<small>%</small>".
            written = re.split(r"[<&]", source[at : at + end - start])[0]
            found.append(Place(at, at + len(written), number))
    return _wrapped(source, sorted(found), button)


def excerpt_html(figure: Figure) -> str:
    """The figure's excerpt, with the numbers that round to it highlighted."""
    readings = [reading for numeral in numerals(figure.text) for reading in numeral.readings]
    found = [
        Place(numeral.start, numeral.end, 0)
        for numeral in numerals(figure.excerpt)
        if index_of(reading.value for reading in numeral.readings).holds(readings)
    ]
    return _wrapped(figure.excerpt, found, lambda _, text: f"<mark>{text}</mark>", html.escape)


def _wrapped(text: str, found: list[Place], wrap: Button, escape: Callable[[str], str] = str) -> str:
    pieces, at = [], 0
    for start, end, number in found:
        if start >= at:
            # A line may break before a button, which would leave the sign behind.
            start -= start > at and bool(_CURRENCY.match(text, start - 1))
            pieces += [escape(text[at:start]), wrap(number, escape(text[start:end]))]
            at = end
    return "".join([*pieces, escape(text[at:])])
