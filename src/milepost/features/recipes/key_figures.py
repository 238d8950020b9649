"""The figures that a recipe gives: their labels, and how those of two runs compare."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from milepost.features.recipes.code import parsed
from milepost.features.recipes.months import mentioned
from milepost.guest.text import prose
from milepost.guest.text.dates import DATES, MONTH
from milepost.guest.text.numbers import Index, Numeral, index_of, numerals, readings, rescaled, values

MOST_MAIN = 8
NOT_A_NUMBER = re.compile(r"(?<![\w.])(?:nan|NaN|-?inf|<NA>|NaT)(?![\w.])")


_CLAUSE_END = re.compile(r"[，；。！？、;]|[,.!?](?!\S)")
_PERIOD = re.compile(rf"\d+|(?<![a-z]){MONTH}(?![a-z])|[一二三四五六七八九十]+(?=月|季度)", re.I)
_MOST_BEFORE = 120
Around = tuple[str, str]
"""The result's own words before a figure, and after it."""


@dataclass(frozen=True)
class Labelled:
    label: str
    text: str
    numeral: Numeral
    file: str
    around: Around
    names: tuple[str, ...] | None = None
    """For one that a reference gave, what the other references of its sentence took from the data."""

    @property
    def subject(self) -> str:
        """What it is said of, whatever the period. In plain output there are only the words round it to go by."""
        if self.names is not None:
            return " | ".join(self.names)
        return " ".join(re.findall(r"\w+", _PERIOD.sub(" ", " ".join(self.around))))


@dataclass(frozen=True)
class Filled:
    """A reference, and where its value stands in the text."""

    expression: str
    value: object
    span: range

    @property
    def is_a_name(self) -> bool:
        """Neither the period's, nor a word that the expression chooses, as "rose" or "fell"."""
        text, own = self.value, ast.walk(parsed(self.expression))
        if not isinstance(text, str) or any(isinstance(n, ast.Constant) and n.value == text for n in own):
            return False
        is_a_period = bool(mentioned(text, (2000, 1)) or DATES.search(text))
        return any(map(str.isalpha, text)) and not is_a_period and not readings(text)


def labelled(texts: Mapping[str, str]) -> list[Labelled]:
    """`texts` maps each output, and "" for what was printed, to its text."""
    return [_labelled(each, file, text) for file, text in texts.items() for each in prose.figures(text)]


def referred(text: str, references: Sequence[Filled]) -> dict[str, Labelled]:
    """By expression, the numbers that references have put in a text. Part of a date is none."""
    spans = {each.expression: each.span for each in references if type(each.value) in (int, float)}
    every, named = list(prose.numbers(text)) if spans else [], [each for each in references if each.is_a_name]

    def with_names(stated: prose.Stated) -> Labelled:
        sentence = range(*(stated.offset + at for at in stated.sentence))
        names = tuple(str(each.value) for each in named if each.span.start in sentence)
        return replace(_labelled(stated, "", text), names=names)

    own = ((name, each) for name, span in spans.items() for each in every if each.numeral.start in span)
    found = {name: with_names(each) for name, each in own}
    return {name: each for name, each in found.items() if any(map(str.isalpha, "".join(each.around)))}


def _labelled(stated: prose.Stated, file: str, text: str) -> Labelled:
    start = stated.numeral.start - stated.offset
    sign = "-" if re.search(r"(?:^|[\s|(:=])[-\u2212]$", stated.line[:start]) else ""
    label = _label(stated, start, text)
    if stated.header or re.search(r"\S  +\S|[{}]", stated.line):
        around = f"{label}: ", ""
    else:
        before = _leading_up(stated.line[stated.sentence[0] : start - len(sign)]).replace(" |", ":")
        after = _CLAUSE_END.split(stated.line[start + len(stated.numeral.text) :])[0]
        before, after = (
            re.sub(r"[*#`]|<[^<>]*>", "", each) for each in (before, re.split(r"[|()（）\d]", after)[0])
        )
        around = before.lstrip("-> ")[-_MOST_BEFORE:], after[:40].rstrip()
    return Labelled(label, sign + stated.numeral.text, stated.numeral, file, around)


def _leading_up(text: str) -> str:
    """A figure's subject may stand anywhere before it in its sentence. The other figures there are left out."""
    text = re.split("[;；]", text[-3 * _MOST_BEFORE :])[-1]
    for other in reversed(list(prose.figures(text))):
        start = other.numeral.start if other.minus is None else other.minus
        text = f"{text[:start]}…{text[other.numeral.end :]}"
    text = re.sub(r" ?[(（][^()（）]*…[^()（）]*[)）]", "", text)
    # The bracket that it stands in would never be closed.
    return re.sub(r" ?\((?!.*\))", ", ", re.sub("（(?!.*）)", "，", text))


def _label(stated: prose.Stated, start: int, text: str) -> str:
    """Empty where only its place among other numbers tells a figure apart, as that may change."""
    before, end = stated.line[:start], start + len(stated.numeral.text)
    if stated.header:
        names, cells = stated.header.split("|"), before.split("|")
        column = names[len(cells) - 1] if len(cells) <= len(names) else ""
        return _tidy(f"{cells[1] if len(cells) > 2 else ''} {column}")
    if re.match(r"""['"]: """, stated.line[end:]):
        return ""
    if key := re.search(r"""['"]([^'"]+)['"]: *-?$""", before):
        return key[1]
    if (row := re.match(r"(\S+(?: \S+)*)  ", before)) and (column := _above(text[: stated.offset], end)):
        return "" if row[1].isdigit() else f"{row[1]} {column}"
    *earlier, words = re.split(r"(?<![A-Za-z])\d[\d.,]*%?|[。;；]|\. ", before)
    if earlier and not re.search(r"[:：=] *\W?$", words) and len(re.findall(r"\w\w", words)) < 4:
        return ""
    return _tidy(words)[-40:]


def _above(text: str, end: int) -> str:
    """In a table that is aligned to the right, the name over the column that ends there."""
    for line in reversed(text[-10_000:].split("\n")[:-1]):
        if not line.strip():
            break
        if (
            line.startswith(" ")
            and (name := re.search(r"(?<!\S)[^\d\s.-]\S*$", line[:end]))
            and len(line) >= end
        ):
            return name[0]
    return ""


def _tidy(text: str) -> str:
    label = " ".join(re.sub(r"[*#|`{}\[\]\"']|np\.\w+\(", " ", text).split()).strip(" :：=,，-$€£¥()（）")
    return (
        label + ")" * (label.count("(") - label.count(")")) + "）" * (label.count("（") - label.count("）"))
    )


def by_label(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A label that stands for two values names neither."""
    found: dict[str, set[str]] = {}
    for label, text in pairs:
        long = re.fullmatch(r"-?\d+\.\d{7,}", text)
        found.setdefault(label, set()).add(
            f"{float(text):.{6 if abs(float(text)) < 1 else 2}f}" if long else text
        )
    return {
        label: max(texts, key=len)
        for label, texts in found.items()
        if label and len(set(map(_value, texts))) == 1
    }


def main_of(named: Mapping[str, str], answer: str) -> dict[str, str]:
    """Those that the run's answer quoted, then the first of the rest."""
    labels = list(named)
    index = Index((abs(_value(named[label]) or 0), n) for n, label in enumerate(labels))
    places = (min(index.near(stated.numeral.readings), default=None) for stated in prose.figures(answer))
    ordered = dict.fromkeys([*(labels[n] for n in places if n is not None), *labels])
    return {label: named[label] for label in list(ordered)[:MOST_MAIN]}


def missing(wanted: Iterable[str], text: str) -> list[str]:
    """The figures that the text does not hold, even when rounded as they were."""
    index = index_of(value for value, _ in values(text))
    return [
        figure
        for figure in dict.fromkeys(wanted)
        if (numeral := next(numerals(figure), None)) and not index.holds(numeral.readings)
    ]


def tripled(text: str) -> str:
    for stated in reversed(list(prose.figures(text))):
        text = text[: stated.numeral.start] + rescaled(stated.numeral, 3) + text[stated.numeral.end :]
    return text


def moves(
    before: Mapping[str, str],
    now: Mapping[str, str],
    subjects: Mapping[str, str],
    earlier: Mapping[str, str],
    around: Mapping[str, Around],
) -> list[str]:
    """`earlier` are the subjects of `before`. One leader's figure is not compared with another's."""
    told = []
    for label, text in now.items():
        old, new = _value(before.get(label, "")), _value(text)
        is_other = label in subjects and label in earlier and subjects[label] != earlier[label]
        if old is not None and new is not None and not is_other:
            # A share's change, as a share of itself, would be misread.
            change = f" ({(new - old) / abs(old):+,.1%})" if old and not text.endswith("%") else ""
            told.append(in_words(label, f"{_grouped(before[label])} → {_grouped(text)}", around) + change)
    return told


def in_words(label: str, text: str, around: Mapping[str, Around]) -> str:
    before, after = around.get(label, (f"{label}: ", ""))
    return f"{before}{text}{after}"


def _grouped(text: str) -> str:
    return re.sub(r"(?<![\d.,])\d{4,}(?![\d,])", lambda digits: f"{int(digits[0]):,}", text)


def _value(text: str) -> float | None:
    numeral = next(numerals(text), None)
    return numeral.value * (-1 if "-" in text[: numeral.start] else 1) if numeral else None
