"""A chart's data, and what its two forms share: one that Office can edit, and a picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..answers import Refusal
from . import waterfall
from .design import BAD, GOOD, ems

KINDS = {
    "bar": "COLUMN_CLUSTERED",
    "barh": "BAR_CLUSTERED",
    "stacked": "COLUMN_STACKED",
    "line": "LINE_MARKERS",
    "pie": "PIE",
    "combo": "COLUMN_CLUSTERED",
    "waterfall": "COLUMN_STACKED",
    "variance": "COLUMN_CLUSTERED",
}
_MOST_LABELS = 16


class Unit(NamedTuple):
    decimals: int = 0
    prefix: str = ""
    suffix: str = ""

    def code(self, *, signed: bool = False) -> str:
        """As an Office number format."""
        quoted = [f'"{text}"' if text else "" for text in (self.prefix, self.suffix)]
        plain = f"{quoted[0]}#,##0{'.' * bool(self.decimals)}{'0' * self.decimals}{quoted[1]}"
        return f"+{plain};-{plain};{plain}" if signed else plain

    def shown(self, value: float | None, *, signed: bool = False) -> str:
        if value is None:
            return ""
        sign = "" if not round(value, self.decimals) else "-" if value < 0 else "+" * signed
        return f"{sign}{self.prefix}{abs(value):,.{self.decimals}f}{self.suffix}"


@dataclass(frozen=True)
class Chart:
    kind: str
    title: str
    categories: list[str]
    series: list[tuple[str, list[float | None]]]
    unit: Unit = Unit()  # noqa: RUF009
    right_unit: Unit = Unit()  # noqa: RUF009
    right: tuple[int, ...] = ()
    """The series that are lines on a second axis."""
    totals: tuple[int, ...] = ()
    """The rows of a waterfall that stand on the axis, besides the first and the last."""
    start: float | None = None
    """Where the axis is cut, which its title then says. Every other axis includes zero."""
    down_is_good: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise Refusal(f"There is no chart type {self.kind!r}. The types are: {', '.join(KINDS)}.")
        values = [value for _, values in self.series for value in values if value is not None]
        if not values:
            raise Refusal("A chart needs a column of labels, then at least one column of numbers.")
        if self.kind == "pie" and (len(self.series) > 1 or min(values) < 0 or not any(values)):
            raise Refusal("A pie takes one column of positive numbers. Use a bar chart.")
        if self.kind in ("waterfall", "variance") and len(self.series) > 1:
            raise Refusal(f"A {self.kind} chart takes one column of numbers.")
        if self.right and self.kind not in ("combo", "stacked", "line"):
            raise Refusal("`right:` is for a combo, stacked or line chart.")
        if len(self.lines) == len(self.series):
            raise Refusal("A combo, or a chart with `right:`, needs a column for each of its two parts.")
        if self.start is not None and (
            self.kind not in ("line", "waterfall") or self.start > min(self.on_axis(right=False))
        ):
            raise Refusal(
                "`from:` is for a line or a waterfall, at or below its least value. Bars start at zero."
            )
        if self.kind == "waterfall":
            self._check_totals()

    def _check_totals(self) -> None:
        bars, last = waterfall.bars(self), 0
        for at in (at for at, bar in enumerate(bars) if at and bar.total):
            # Each figure may have been rounded.
            if abs(bars[at - 1].end - bars[at].end) > (at - last + 1) * 0.5001 * 10**-self.unit.decimals:
                raise Refusal(
                    f"The waterfall's steps lead to {self.shown(bars[at - 1].end)}, but {self.categories[at]!r} is "
                    f"{self.shown(bars[at].end)}. Its first and last rows are totals, and so are those that a line "
                    "`totals: A, B` names. The others are changes, with their signs."
                )
            last = at

    @property
    def lines(self) -> tuple[int, ...]:
        """The series that are drawn as lines over the others."""
        return self.right or ((len(self.series) - 1,) if self.kind == "combo" else ())

    def on_axis(self, *, right: bool) -> list[float]:
        if self.kind == "waterfall":
            return [bar.end for bar in waterfall.bars(self)]
        own = (values for at, (_, values) in enumerate(self.series) if (at in self.right) == right)
        return [value for values in own for value in values if value is not None] or [0]

    def axis_title(self, *, right: bool) -> str:
        """What a value axis is called, unless a legend or the title says it, and where it is cut."""
        names = [name for at, (name, _) in enumerate(self.series) if (at in self.right) == right]
        title = ", ".join(names) if self.right else self.measure
        if right or not self.start:
            return title
        chinese = any(ems(letter) == 1 for letter in self.title + "".join(names))
        cut = ("纵轴已截断，起点为 {}" if chinese else "Axis cut: starts at {}").format(
            self.shown(self.start)
        )
        return f"{title} ({cut})" if title else cut

    def dips(self) -> list[int]:
        """The points of a line whose labels go below it, since above they would lie on it."""
        values = self.series[0][1]
        triples = enumerate(zip(values, values[1:], values[2:], strict=False), 1)
        low = (self.start or 0) + 0.12 * (max(self.on_axis(right=False)) - (self.start or 0))
        return [at for at, (a, b, c) in triples if a and b and c and low < b < min(a, c)]

    def tone(self, change: float | None) -> str:
        return GOOD if ((change or 0) < 0) == self.down_is_good else BAD

    @property
    def labelled(self) -> bool:
        """Few enough values to write each one down, which spares the axis."""
        labels = [self.shown(value) for _, values in self.series for value in values]
        few = len(labels) <= _MOST_LABELS and (self.kind in ("barh", "pie") or sum(map(len, labels)) <= 64)
        if self.kind == "waterfall" or self.lines:
            return self.kind == "waterfall"
        return few and self.kind != "stacked" and (self.kind != "line" or len(self.series) == 1)

    @property
    def measure(self) -> str:
        """What the value axis is called, unless a legend or the title says it."""
        name = self.series[0][0]
        return name if len(self.series) == 1 and name.casefold() not in self.title.casefold() else ""

    def shown(self, value: float | None, *, signed: bool = False) -> str:
        return self.unit.shown(value, signed=signed or self.kind == "variance")
