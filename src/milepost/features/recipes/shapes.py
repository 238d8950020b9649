"""The description of an input: its layout, and what its values are like."""

from __future__ import annotations

from datetime import date
from typing import Literal

from pydantic import Field

from milepost.features.recipes.part import Part


class Cover(Part):
    """The days that a column of dates had rows for."""

    first: date
    last: date
    days: int = 0
    gap: int = 0
    """The most days in a row with none."""
    evenness: float = 0
    """The rows of its thinnest day, as a share of its fullest day's."""

    @property
    def steady(self) -> bool:
        """None of its days is empty or thin by chance."""
        return self.days >= 5 and self.evenness >= 0.8

    @property
    def span(self) -> int:
        return (self.last - self.first).days + 1


class Measure(Part):
    """How an amount, the ratio of two, or the hours from one date to another were spread in one file."""

    kind: Literal["amount", "ratio", "hours", "product", "sum"]
    """The last two are the ratio of one amount to the product or the sum of two others."""
    of: tuple[str, ...]
    running: bool = False
    """Of a balance, only a label's move against the others counts."""
    by: str = ""
    label: str = ""
    """With `by`, it covers only the rows that have this label in that column."""
    rows: int
    points: tuple[float, float, float, float, float, float, float]
    """The values that 5, 20, 35, 50, 65, 80 and 95 in a hundred do not exceed."""

    @property
    def typical(self) -> float:
        return self.points[3]


class Grouping(Part):
    """The values of one column, each of which has its group in another."""

    member: str
    group: str
    members: dict[str, tuple[str, ...]] = {}
    """Those of each group."""
    firm: bool = False
    """They have many rows each, or are looked up. Otherwise a move counts only while most of them stay."""
    strays: bool = False
    """A few had rows in several groups."""
    churned: int = 0
    """The accepted files whose moves may have been ordinary."""
    # These describe one file, and are not stored.
    rows: dict[str, dict[str, int]] = Field({}, exclude=True)
    partial: bool = Field(False, exclude=True)


class Filter(Part):
    """A part of a value that the script looks for, and the rows that have it."""

    column: str
    """Empty for a file's lines, or the texts of JSON."""
    text: str
    pattern: str
    any_case: bool = False
    tidied: bool = False
    """Neither case nor spacing matters to it."""
    rows: int = 0
    near: int = 0
    """The rows that it misses only by their case or spacing."""
    of_rows: int = 0
    guessed: bool = Field(False, exclude=True)
    """The script does not name the column there."""

    @property
    def key(self) -> tuple[str, str]:
        return self.column, self.pattern


class Filters(Part):
    each: tuple[Filter, ...] = ()
    words: dict[str, dict[str, int]] = {}
    """The commonest of each of their columns, with the rows of each."""


class Column(Part):
    name: str
    type: Literal["number", "date", "text", "empty"]
    also: tuple[str, ...] = ()
    """Other names that a person has confirmed to mean the same."""
    optional: bool = False
    form: str = ""
    """How its numbers or dates are written, when that is not the plain way."""
    style: str = ""
    """The same, exactly enough to write them so: %d/%m/%Y, £{,} with thousands grouped, or 0000 for codes."""
    width: int = 0
    """The digits of its shortest code, if some have leading zeros."""
    known: tuple[str, ...] = ()
    """Its labels, if they are a closed set or the script names one of them."""
    counts: dict[str, int] = {}
    """The rows of each label, if it has few."""
    named: dict[str, int] = {}
    """The rows of each value that the script spells out."""
    sometimes: tuple[str, ...] = ()
    """Labels that an accepted file lacked or brought."""
    identifies: bool = False
    """It holds codes, such as the numbers of orders."""
    prose: bool = False
    running: bool = False
    """Like a balance, its size may wander."""
    units: tuple[str, ...] = ()
    cover: Cover | None = None
    listed_in: str = ""
    """The column of another table that had each of its values once."""
    gaps: int = 0
    unique: bool = False
    typical: float = 0
    typicals: tuple[float, ...] = ()
    """Those of accepted files."""
    smallest: float = 0
    high: float = 0
    """Five in six of its values are smaller."""
    largest: float = 0
    step: float = 0
    """Nearly all its amounts are multiples of this."""
    pile: int = 0
    """The rows of its commonest value."""
    negatives: int = 0
    zeros: int = 0
    spellings: str = ""
    unread: bool = False
    """Its dates could be read in two ways, or not at all."""
    other_months: int = 0
    """How many of its dates are outside their commonest month."""
    # These describe one file, and are not stored.
    month: str = Field("", exclude=True)
    on_steps: tuple[tuple[float, float], ...] = Field((), exclude=True)
    commonest: str = Field("", exclude=True)
    odd: str = Field("", exclude=True)
    shortest: str = Field("", exclude=True)
    low: float = Field(0, exclude=True)
    doubles: int = Field(0, exclude=True)
    days: dict[str, int] = Field({}, exclude=True)
    keys: dict[str, int] = Field({}, exclude=True)

    @property
    def least_width(self) -> int:
        """An export without samples has only the style."""
        return self.width or (len(self.style) if self.type == "text" else 0)

    def padded(self, value: str) -> str:
        """With the leading zeros that its codes have."""
        return value.zfill(len(self.style)) if self.type == "text" and value.isdecimal() else value


class Table(Part):
    sheet: str | None = None
    table: int = 1
    default: bool = True
    plain: bool = True
    """A header and rows, with no title, subtotal or footnote."""
    header: tuple[str, ...] = ()
    """As it is spelt, if that has stray spaces."""
    rows: int = 0
    fewest: int = 0
    """The rows of the shortest file that was accepted."""
    ignored: tuple[str, ...] = ()
    """New columns that a person has accepted to be left out."""
    repeats: int = 0
    twins: int | None = None
    """Rows that repeat another in all but their codes."""
    measures: tuple[Measure, ...] = ()
    """Those of the saved file, and then of the accepted ones."""
    groupings: tuple[Grouping, ...] = ()
    grain: tuple[str, ...] = ()
    """The dates and labels that together tell each row from every other, where no one column does."""
    alike: int = Field(0, exclude=True)
    """How many rows repeat another's."""
    ragged: int = 0
    warnings: tuple[str, ...] = ()
    """What `read_table` is unsure of. A recipe keeps only their wording, without the values."""
    warning_codes: dict[str, tuple[str, dict[str, str]]] = Field({}, exclude=True)
    """The code and the values of each."""
    columns: tuple[Column, ...]


class Shape(Part):
    kind: Literal["table", "text", "json", "folder", "other"]
    format: str = ""
    separator: str = ""
    spaced: bool = False
    """A space follows each separator."""
    encoding: str = ""
    unit: str = ""
    """As the lines above its header give it."""
    month: str = ""
    """As its title gives it."""
    wording: tuple[str, ...] = ()
    """The words of its title, without those of the period."""
    digest: str = ""
    """Of what it holds."""
    by_content: bool = False
    """The script loads it with `read_table` alone."""
    sheets: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    every_column: bool = Field(False, exclude=True)
    """In the first format only."""
    fields: Table | None = None
    """The keys of JSON, or the numbers in a text's lines, described like a table."""
    pattern: str = ""
    """The kinds of word that a text's lines begin with."""
    strays: int = 0
    """How many lines do not follow the pattern."""
    files: dict[str, Shape] = {}
    """In a folder. A recipe keeps one for each suffix."""
    filters: Filters | None = None
    patterns: dict[str, int] = Field({}, exclude=True)
    title: str = Field("", exclude=True)
    problem: str = Field("", exclude=True)

    @property
    def lines(self) -> int:
        return self.fields.rows if self.fields else 0
