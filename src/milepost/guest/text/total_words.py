"""The words that label a row as a total or an average."""

import re
from collections.abc import Iterable

_WORD = r"(?:grand |sub[- ]?|sous-)?tota(?:ls?|le|al|ux)|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|suma|итого|всего"
_HAN = r"[合总總小共累]\s*[计計]|汇总|总和|합계|소계"
_MEAN = r"average|mean|avg|durchschnitt|mittelwert|moyenne|平均值?"
_HINTS = (
    *("tota", "sum", "gesamt", "итого", "всего", "计", "計", "汇总", "总和", "합계", "소계"),
    *_MEAN.removesuffix("值?").split("|"),
)
HINT = "|".join(_HINTS)
"""Every label holds this, in lower case."""
_END = r"\s*(?:[:：]|[(（].*)?"
_PLAIN = re.compile(
    rf"(?:{_WORD}|{_MEAN}|.{{1,40}}[ -](?:sub-?)?totals?|.{{0,12}}(?:{_HAN})){_END}", re.IGNORECASE
)
_LOOSE = re.compile(
    rf"(?:{_WORD})\b.{{0,60}}|(?:{_HAN}).{{0,12}}|.{{1,40}} (?:\(total\)|{_WORD})\S*", re.IGNORECASE
)
_AVERAGE = re.compile(rf"(?:{_MEAN}){_END}", re.IGNORECASE)


def may_hold_a_label(cells: Iterable[str]) -> bool:
    text = "\0".join(cells).lower()
    return any(map(text.__contains__, _HINTS))


def plain_label(cell: str) -> bool:
    """As "Total" or "华东小计", and unlike "Total protein"."""
    return bool(_PLAIN.fullmatch(cell))


def is_label(cell: str) -> bool:
    return len(cell) < 80 and (plain_label(cell) or bool(_LOOSE.fullmatch(cell)))


def is_average(label: str) -> bool:
    return bool(_AVERAGE.fullmatch(label))
