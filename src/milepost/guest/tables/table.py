"""What an inspection finds, whatever the file's format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Row = list[str]


@dataclass(frozen=True)
class Effort:
    """How much of a large file to read."""

    cells: float
    """Types, gaps and ranges come from at most this many cells..."""
    seconds: float
    """...and from what can be read in this time. After that, rows are only counted."""
    size: float
    """In a file of more bytes than this, the number of rows is estimated."""


class Doubt(str):
    """A warning as a model reads it. Its code and values let the host word it for a person, from table.toml."""

    code: str
    values: dict[str, str]


def doubt(code: str, text: str, /, **values: object) -> Doubt:
    made = Doubt(text)
    made.code, made.values = code, {name: str(value) for name, value in values.items()}
    return made


@dataclass
class Column:
    name: str
    type: str
    gaps: int = 0
    detail: str = ""
    """The range, or the values."""


@dataclass
class DataTable:
    load: str
    """One line of Python that sets `df`, given `pd`."""
    rows: int
    columns: list[Column]
    first_rows: list[Row]
    examined: int
    """How many rows the types, gaps and ranges come from."""
    estimated: bool = False
    totals: int = 0
    """How many rows were left out as totals."""
    sheets: str = ""
    notes: list[str] = field(default_factory=list)
    """What the load line already deals with."""
    warnings: list[Doubt] = field(default_factory=list)
    """What is left for the reader to decide."""
    sheet: str | None = None
    sheet_number: int = 0
    number: int = 1
    """Its place among the tables of its sheet."""
    title: str = ""
    others: list[DataTable] = field(default_factory=list)
    """The file's other tables."""
    read: Callable[[], Any] | None = None
    """Gives the DataFrame, where `load` cannot or would read the file again."""


def run(line: str, **names: Any) -> Any:
    """The `df` that a line written here sets."""
    import pandas

    names["pd"] = pandas
    exec(line, names)
    return names["df"]


def literal(value: object) -> str:
    """Python source for plain data, on one line."""
    if isinstance(value, str):
        return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    return value.__name__ if isinstance(value, type) else repr(value)


def load_call(reader: str, path: str, options: dict[str, object]) -> str:
    # pandas would take "~x.csv" for a home folder and "file:x.csv" for an address.
    path = f"./{path}" if path.startswith("~") or ":" in path.partition("/")[0] else path
    arguments = [literal(path), *(f"{name}={literal(value)}" for name, value in options.items())]
    return f"df = pd.{reader}({', '.join(arguments)})"


def clipped(text: str, width: int = 40) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def quoted(text: str) -> str:
    return literal(clipped(text))


def span(low: float, high: float) -> str:
    ends = (f"{end:.0f}" if 1e10 <= abs(end) < 1e16 else f"{end:.10g}" for end in (low, high))
    return " to ".join(ends)
