"""What an attempt came to, however it is worded, and whether two attempts came to the same."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from milepost.features.small import filling
from milepost.features.small.dialogue import Attempt, Dialogue, Written
from milepost.features.small.form import find_form
from milepost.features.small.job import asks_besides
from milepost.guest.text.dates import DATES

_NUMBER = re.compile(r"(?<![A-Za-z_\d.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?(e[-+]?\d+)?")
_HAN = "\u4e00-\u9fff"
_WORD = re.compile(rf"[^\W\d_{_HAN}][^\W{_HAN}]*|[{_HAN}]+")
_ROW_NUMBER = re.compile(r"^\d+ {2,}(?=\S)", re.M)
_TRUTHS = {"yes": "yes", "true": "yes", "是": "yes", "no": "no", "false": "no", "否": "no"}
Number = tuple[float, float]
"""A value, and how far rounding may have moved it."""


@dataclass(frozen=True)
class Gist:
    numbers: list[Number]
    names: set[str]
    """Dates, a yes or no, and the words that came from the data."""

    @classmethod
    def printed_by(cls, attempt: Attempt, request: str) -> Gist:
        if form := find_form(request):
            filled = filling.from_output(form, attempt.output)
            if None not in filled:
                return cls([], {f"{n}={_plainly(value or '')}" for n, value in enumerate(filled)})
        return cls.of(printed(attempt), attempt.typed, request)

    @classmethod
    def of(cls, text: str, code: str, request: str) -> Gist:
        typed, rest = code.lower(), text.lower()
        # Chinese has no spaces between the script's own words and a name.
        for words in sorted(set(re.findall(f"[{_HAN}]{{2,}}", typed)), key=len, reverse=True):
            rest = rest.replace(words, " ")
        own = set(_WORD.findall(typed))
        names = {word for word in _WORD.findall(rest) if word not in own or word in _TRUTHS}
        names = {_TRUTHS.get(name, name) for name in names} | {date[0] for date in DATES.finditer(text)}
        given = {value for value, _ in numbers_in(request)}
        found = numbers_in(DATES.sub(" ", text))
        return cls([number for number in found if number[0] not in given] or found, names)


def printed(attempt: Attempt) -> str:
    text = filling.tidy(attempt.output)
    return _ROW_NUMBER.sub("", text) if re.match(r".*\n0  ", text) else text


def _plainly(value: str) -> str:
    return f"{numbers_in(value)[0][0]:.9g}" if _NUMBER.fullmatch(value) else value.lower()


def numbers_in(text: str) -> list[Number]:
    return [_number(match) for match in _NUMBER.finditer(text)]


def _number(match: re.Match[str]) -> Number:
    return float(match[0].replace(",", "")), 0.5 * 10 ** -len(match[1]) if match[1] and not match[2] else 0


def labelled(line: str, names: Collection[str]) -> list[tuple[int, float, frozenset[str]]]:
    """Each number of a line with its place, and the names that stand last before it, or else those after it."""
    places = sorted((at, name) for name in names for at in places_of(name, line))
    found, label, done = [], frozenset[str](), 0
    for match in _NUMBER.finditer(DATES.sub(lambda date: " " * len(date[0]), line)):
        label = frozenset(name for at, name in places if done <= at < match.start()) or label
        found.append((match.end(), _number(match)[0], label or frozenset(name for _, name in places)))
        done = match.end()
    return found


def places_of(name: str, text: str) -> list[int]:
    pattern = rf"(?<![a-z]){re.escape(name)}(?![a-z\d])" if name.isascii() else re.escape(name)
    return [match.start() for match in re.finditer(pattern, text.lower())]


def holds(numbers: Sequence[Number], wanted: Sequence[Number]) -> bool:
    return all(
        any(abs(value - other) <= max(slack, its_slack) + abs(value) * 1e-9 for other, its_slack in numbers)
        for value, slack in wanted
    )


def agree(one: Attempt, other: Attempt, request: str) -> bool:
    """Enough to choose among attempts. It confirms nothing."""
    if one.written or other.written:
        code = f"{one.typed}\n{other.typed}"
        same = one.written.keys() == other.written.keys() and all(
            _hold_the_same(file, other.written[path], code, request) for path, file in one.written.items()
        )
        if not same or not asks_besides(request, list(one.written)):
            return same
    return print_the_same(one, other, request)


def print_the_same(one: Attempt, other: Attempt, request: str) -> bool:
    """One may print more than the other."""
    a, b = Gist.printed_by(one, request), Gist.printed_by(other, request)
    numbers = holds(a.numbers, b.numbers) or holds(b.numbers, a.numbers)
    names = a.names >= b.names or b.names >= a.names
    return numbers and names and bool((a.numbers and b.numbers) or (a.names and b.names))


def _hold_the_same(one: Written, other: Written, code: str, request: str) -> bool:
    if one == other or one.rows != other.rows:
        return one == other
    a, b = Gist.of(one.text, code, request), Gist.of(other.text, code, request)
    numbers = holds(a.numbers, b.numbers) and holds(b.numbers, a.numbers)
    return numbers and a.names == b.names and bool(a.numbers or a.names)


def left_out(attempt: Attempt, others: Sequence[Attempt], dialogue: Dialogue) -> str:
    """A value of the data that the task names and another attempt selects by, but this one never touches."""
    own = f"{re.sub(r'#.*', '', attempt.typed)}\n{attempt.output}".lower()
    for listed in re.findall(r'^"[^"\n]*": str \((".*)\)', dialogue.overview, re.M):
        for value in re.findall(r'"([^"]{2,})"', listed):
            selects = any(re.search(rf"""== ?(["']){re.escape(value)}\1""", other.code) for other in others)
            if selects and value.lower() in dialogue.request.lower() and value.lower() not in own:
                return str(value)
    return ""
