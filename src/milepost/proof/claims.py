"""What a result claims: its figures, each in its line, and its tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Literal

from milepost.events import Json
from milepost.guest.text.numbers import Reading
from milepost.guest.text.prose import Stated, numbers, words
from milepost.proof.trail import Origin
from milepost.record import Chart

Status = Literal["confirmed", "disputed", "unchecked", "label"]
"""A `label` has turned out to be no figure: a name, a date, or a threshold that was chosen."""
Means = Literal["", "audit", "check", "arithmetic", "earlier", "run"]


@dataclass(eq=False)
class Claim:
    """A number in the answer, whose `file` is empty, or in a deliverable."""

    file: str
    stated: Stated
    occurrence: int = 0
    origin: Literal["code", "input", "page", "goal", "none"] = "none"
    where: str = ""
    excerpt: str = ""
    code: str = ""
    trail: Origin | None = None
    flaws: frozenset[str] = frozenset()
    """The ids of those that reach it."""
    steers_code: bool = False
    """The actor typed it into its code, and no code gave it."""
    may_be_a_label: bool = False
    """It needs no confirming, unless the auditor or the reader takes it for a result."""
    status: Status = "unchecked"
    by: Means = ""
    other: str = ""
    """The auditor's value, where that differs."""
    beyond_the_auditor: bool = False

    @property
    def text(self) -> str:
        return self.stated.numeral.text

    @property
    def signed(self) -> str:
        return self.text if self.stated.minus is None else f"-{self.text}"

    @property
    def readings(self) -> tuple[Reading, ...]:
        return self.stated.numeral.readings

    @property
    def is_open(self) -> bool:
        return self.status == "unchecked"

    @cached_property
    def words(self) -> set[str]:
        start, end = self.stated.sentence
        return words(self.stated.line[start:end])

    def confirm(self, by: Means) -> None:
        self.status, self.by, self.other = "confirmed", by, ""


@dataclass(eq=False)
class Table:
    """A file of data, or a sheet, which is compared whole with the auditor's."""

    file: str
    outline: Json
    status: Status = "unchecked"
    by: Means = ""
    comparison: Json = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.file} ({sheet})" if (sheet := self.outline["sheet"]) else self.file

    @property
    def is_small(self) -> bool:
        """Its cells are figures of their own too."""
        return bool(self.outline["small"])

    @property
    def is_an_edit(self) -> bool:
        """It stands for the cells that were changed in a workbook."""
        return "origin" in self.outline

    def holds(self, claim: Claim) -> bool:
        start, end = self.outline["span"]
        is_a_row = self.is_small and claim.stated.line.strip() not in self.outline["above"]
        return claim.file == self.file and (is_a_row or start <= claim.stated.offset < end)


def claims_in(texts: Mapping[str, str], given: Mapping[str, str] = {}) -> list[Claim]:
    """`given` has what a file said as it was handed in. That is not the run's to answer for."""
    seen: defaultdict[tuple[str, str], count[int]] = defaultdict(count)
    claims = []
    for file, text in texts.items():
        before = _Before(given.get(file, ""))
        for stated in numbers(text):
            claim = Claim(file, stated, next(seen[file, stated.numeral.text]))
            if not _heads_its_row(stated) and not before.holds(stated):
                claims.append(claim)
    return claims


def _cell_of(stated: Stated) -> int:
    """0 outside a table."""
    in_table = stated.line.lstrip().startswith("|")
    return stated.line.count("|", 0, stated.numeral.start - stated.offset) if in_table else 0


def _heads_its_row(stated: Stated) -> bool:
    return stated.named and _cell_of(stated) == 1


class _Before:
    def __init__(self, text: str) -> None:
        self._lines = {line.strip() for line in text.split("\n")}
        rows = (line.split("|") for line in self._lines if line.startswith("|"))
        self._cells = {(cells[1], at, cell) for cells in rows for at, cell in enumerate(cells)}

    def holds(self, stated: Stated) -> bool:
        cells, at = stated.line.split("|"), _cell_of(stated)
        return stated.line.strip() in self._lines or (at > 0 and (cells[1], at, cells[at]) in self._cells)


def chart_text(chart: Chart) -> str:
    """Its points, as tables in a text."""
    lines = ["", f"# Chart: {chart.title}"]
    for series in chart.series:
        lines += ["", _row(["Label", series.name or "Value"])]
        points = zip(series.labels, series.values, strict=False)
        lines += [_row([_label(label), _plain(value)]) for label, value in points if value is not None]
    return "\n".join(lines)


def _label(label: str) -> str:
    """A place on the axis is no figure."""
    return f"`x={label}`" if any(map(str.isdigit, label)) else label


def _plain(value: float) -> str:
    """No picture shows more."""
    return f"{value:.2f}".rstrip("0").rstrip(".") if abs(value) >= 10 else f"{value:.4g}"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(' '.join(cell.split()).replace('|', '/') for cell in cells)} |"
