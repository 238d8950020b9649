"""The line of code that mends a loaded table, where the data leaves only one way to do it."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from ..tables.conversions import factors, measured, to_dates, to_numbers
from ..tables.table import literal
from ..text.dates import looks_like_date
from ..text.unit_names import unit_of, units_in
from .loaded_tables import NINES
from .repeats import find_batch
from .rows import Rows, Source, columns_of, is_number, is_text
from .spellings import folded, variants

_MOST_SPELLINGS, _MOST_LABELS, _SHOWN = 30, 8, 3
_MOST_BLANKS = 0.3
"""More blanks than this are a layout, such as a label that stands only in the first row of its group."""


@dataclass
class _Table:
    variable: str
    file: str
    frame: Any

    def of(self, column: str) -> str:
        return f"{self.variable}[{literal(column)}]"

    def mend(self, kind: str, column: str, line: str, rows: int, examples: Any = (), **more: Any) -> _Mend:
        shown = [str(each)[:40] for each in dict.fromkeys(examples)][:_SHOWN]
        return _Mend(kind, self.variable, self.file, column, line, int(rows), shown, **more)


@dataclass
class _Mend:
    kind: str
    variable: str
    file: str
    column: str
    line: str
    """Empty if there is more than one way."""
    rows: int
    examples: list[str]
    value: str = ""
    becomes: dict[str, str] = field(default_factory=dict)
    """What columns hold afterwards."""


def survey(opening: str, request: str) -> list[dict[str, Any]]:
    """For text that code would misread with no trace in the record: dates, numbers and labels in several spellings."""
    tables = _loaded(opening)
    texts = [(table, name) for table in tables for name, cells in columns_of(table.frame) if _is_text(cells)]
    found = (
        _dates(*each) or _numbers(*each, request) or _spellings(*each, tables, request) for each in texts
    )
    return [asdict(mend) for mend in found if mend]


def for_flaws(
    opening: str, request: str, flaws: list[dict[str, Any]], used: list[str], unknown: str
) -> dict[str, list[dict[str, Any]]]:
    """By each flaw's id. `used` are the columns of the script that met them, and `unknown` the label for a blank."""
    tables = _loaded(opening)

    def mends(flaw: dict[str, Any], table: _Table) -> Iterator[_Mend | None]:
        kind, column = flaw["kind"], flaw["column"]
        holders = [each for each in tables if column in each.frame]
        if kind == "batch_twice":
            yield _batch(table)
        elif kind == "total_row" and len(table.frame) <= flaw["of_rows"] - flaw["rows"]:
            line = f"# {table.variable} is loaded without its totals, and is not to be loaded again."
            yield table.mend("totals", "", line, flaw["rows"], flaw["examples"])
        elif kind == "join_multiplied":
            yield _look_up(table, [each for each in tables if each is not table], column.split(", "), used)
        elif kind in ("two_spellings", "join_lost"):
            yield from (_spellings(t, column, tables, request) for t in holders if _is_text(t.frame[column]))
        elif table in holders:
            finders: dict[str, Callable[[], _Mend | None]] = {
                "placeholder": lambda: _placeholders(table, column, flaw["examples"]),
                "missing_key": lambda: None if flaw["examples"] else _blanks(table, column, unknown),
                "failed_conversion": lambda: _dates(table, column) or _numbers(table, column, ""),
                "mixed_units": lambda: _units(table, column, flaw["examples"], request),
            }
            yield finders[kind]() if kind in finders else None

    by_file = {table.file: table for table in tables}
    return {
        flaw["id"]: [asdict(mend) for mend in mends(flaw, by_file[flaw["file"]]) if mend and mend.line]
        for flaw in flaws
        if flaw["file"] in by_file
    }


def _loaded(opening: str) -> list[_Table]:
    variables: dict[str, Any] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(opening, variables)
    loads = re.findall(r'(?m)(?:^|; )(\w+) = [\w.]*read_\w+\("([^"\\]+)"', opening)
    return [_Table(name, file, variables[name]) for name, file in loads]


def _is_text(cells: Any) -> bool:
    return is_text(cells) and pd.api.types.infer_dtype(cells) == "string" and bool(cells.notna().any())


def _dates(table: _Table, column: str) -> _Mend | None:
    cells = table.frame[column].dropna()
    if not _is_text(cells) or cells.head(1000).map(looks_like_date).mean() < 0.6:
        return None
    ways = {re.sub(r"\d\d?|[A-Za-z]+", "0", text): text for text in cells.head(1000)}
    mend = table.mend("dates", column, "", len(cells), ways.values())
    with suppress(ValueError):
        days = to_dates(cells)
        mend.line = f"from milepost_guest import to_dates\n{table.of(column)} = to_dates({table.of(column)})"
        mend.becomes = {column: f"datetime (dates {days.min():%Y-%m-%d} to {days.max():%Y-%m-%d})"}
    return mend


def _numbers(table: _Table, column: str, request: str) -> _Mend | None:
    cells = table.frame[column].dropna()
    if not _is_text(cells):
        return None
    units: Counter[str] = Counter()
    odd = []
    for text, count in cells.value_counts(sort=False).items():
        try:
            units[measured(text)[1]] += count
        except ValueError:
            odd.append(text)
    # Digits alone were kept as text because they are codes.
    are_codes = any(re.match(r"0\d|\d{11}", text) for text in cells.head(1000))
    if sum(units.values()) < 0.6 * len(cells) or are_codes or not (odd or set(units) - {""}):
        return None
    if any(text.casefold() in request.casefold() for text in odd):
        return None  # The task speaks of those cells, so its script must see them.
    named = [unit for unit, _ in units.most_common() if unit]
    unit = _wanted(named, request) if len(named) > 1 else ""
    rows = len(cells) - units[unit] if unit else cells.isin(odd).sum()
    mend = table.mend("units" if unit else "numbers", column, "", rows, named if unit else odd, value=unit)
    with suppress(ValueError):
        to_numbers(cells, unit)
        call = f"to_numbers({table.of(column)}{f', {literal(unit)}' if unit else ''})"
        mend.line = f"from milepost_guest import to_numbers\n{table.of(column)} = {call}"
        mend.becomes = {column: "float" + f", all in {unit}" * bool(unit) + ", some missing" * bool(odd)}
    return mend


def _wanted(units: list[str], request: str) -> str:
    """The first of them that the task names, or else the commonest."""
    return next((unit for unit in units_in(request) if unit in units), units[0])


def _units(table: _Table, column: str, met: list[str], request: str) -> _Mend | None:
    if not is_number(table.frame[column]):
        return _numbers(table, column, request)
    for name, cells in columns_of(table.frame):
        counts = cells.value_counts() if _is_text(cells) and cells.notna().all() else {}
        units = {text: unit_of(text) for text, _ in counts.items()}
        if set(met) <= set(units.values()):
            target = _wanted(list(units.values()), request)
            with suppress(ValueError):
                by = factors(units.values(), target)
                rates = {text: float(f"{by[unit]:.15g}") for text, unit in units.items()}
                spelt = next(text for text, unit in units.items() if unit == target)
                line = f"{table.of(column)} = {table.of(column)} * {table.of(name)}.map({literal(rates)})"
                return table.mend(
                    "units",
                    column,
                    f"{line}\n{table.of(name)} = {literal(spelt)}",
                    (cells.map(units) != target).sum(),
                    units,
                    value=spelt,
                    becomes={column: f"float, all in {spelt}", name: f"str ({literal(spelt)})"},
                )
    return None


def _spellings(table: _Table, column: str, tables: list[_Table], request: str) -> _Mend | None:
    """A column of the same name in another table gets the same spellings, so that the two still join."""
    columns = [each.frame[column] for each in tables if column in each.frame and _is_text(each.frame[column])]
    counts = pd.concat(columns).value_counts()
    labels, own = counts.index.tolist(), set(table.frame[column].dropna())
    changes: dict[str, str] = {}
    for places in variants(labels):
        alike = [labels[at] for at in places]
        best = max(alike, key=lambda text: (text == text.strip(), text in request, counts[text]))
        changes |= {text: best for text in alike if text != best and text in own}
    if not changes:
        return None
    line = f"{table.of(column)} = {table.of(column)}.replace({literal(changes)})"
    mend = table.mend(
        "spellings",
        column,
        line if len(changes) <= _MOST_SPELLINGS else "",
        table.frame[column].isin(changes).sum(),
        [f'"{text}" → "{best}"' for text, best in changes.items()],
    )
    left = table.frame[column].replace(changes).value_counts().index
    listed = ", ".join(map(literal, left[:_MOST_LABELS])) + ", ..." * (len(left) > _MOST_LABELS)
    mend.becomes = {column: f"str ({listed})"}
    return mend


def _batch(table: _Table) -> _Mend | None:
    """Not where other rows are equal by chance, which the line would take too."""
    frame = table.frame
    batches = find_batch(columns_of(frame), Rows.of(Source(len(frame))))
    extra = sum(len(batch.ids) - len(set(batch.groups)) for batch in batches)
    repeating = [name for name in frame.columns if not frame[name].is_unique]
    if not extra or frame.duplicated(repeating).sum() != extra:
        return None
    subset = literal(repeating) if len(repeating) < frame.shape[1] else ""
    line = f"{table.variable} = {table.variable}.drop_duplicates({subset})"
    return table.mend("batch", "", line, extra)


def _look_up(measured: _Table, others: list[_Table], keys: list[str], used: list[str]) -> _Mend | None:
    """Only where the rows of a key agree in every column that is used."""
    for table in others:
        frame = table.frame
        if set(keys) <= set(frame.columns) and (extra := frame.duplicated(keys)).any():
            kept = [*keys, *(name for name in frame.columns if name in used and name not in keys)]
            if frame.duplicated(kept).sum() == extra.sum() and len(frame) <= len(measured.frame):
                on = literal(keys[0] if len(keys) == 1 else keys)
                line = f"{table.variable} = {table.variable}.drop_duplicates({on})"
                return table.mend("look_up", ", ".join(keys), line, extra.sum(), frame[keys[0]][extra])
    return None


def _placeholders(table: _Table, column: str, marks: list[str]) -> _Mend | None:
    """Any other value that lies far out may be real."""
    cells = table.frame[column]
    if not is_number(cells) or not all(mark == "-1" or NINES.fullmatch(mark) for mark in marks):
        return None
    line = f'{table.of(column)} = {table.of(column)}.replace([{", ".join(marks)}], float("nan"))'
    rows = cells.isin([*map(float, marks)]).sum()
    return table.mend("placeholder", column, line, rows, marks) if rows else None


def _blanks(table: _Table, column: str, unknown: str) -> _Mend | None:
    cells = table.frame[column]
    if not _is_text(cells) or not 0 < cells.isna().mean() <= _MOST_BLANKS:
        return None
    if folded([unknown])[0] in folded(cells.dropna().unique()):
        return None
    line = f"{table.of(column)} = {table.of(column)}.fillna({literal(unknown)})"
    return table.mend("blanks", column, line, cells.isna().sum(), value=unknown)
