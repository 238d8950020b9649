"""A table's inspection as text for a model. The load line and the names are never cut in the middle."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..listing import printable
from .table import Column, DataTable, clipped, literal, quoted

_SHOWN_COLUMNS = 30


def describe(name: str, table: DataTable, budget: int, *, brief: bool = False) -> str:
    """`brief` is for the overview."""
    about = "about " * table.estimated
    head = [f"{printable(name)}: {about}{table.rows:,} rows, {len(table.columns):,} columns"]
    others = _other_tables(table.others, budget // 3)
    listed = {other.sheet for other in [table, *table.others]}
    if table.sheets and (
        len(others) <= len(table.others) or table.sheets.count(" cells") > len(listed) or not brief
    ):
        head.append(f"Sheets: {clipped(table.sheets, budget // 6)}")
    if len(table.load) > budget * 0.6:
        return "\n".join(
            [*head, f"Its load line is too long to show here. It begins: {table.load[: budget // 3]}"]
        )
    head.append(table.load if brief else f"Load it with:\n{table.load}")
    room = budget - _size(head) - _size(others)
    remarks = [f"Warning: {warning}" for warning in table.warnings] + table.notes
    if table.examined < table.rows:
        remarks.insert(0, f"Types, gaps and ranges are from the first {table.examined:,} rows.")
    remarks = _within(remarks, room // 3, "remarks")
    room -= _size(remarks)
    rows = _first_rows(table, 2 if brief else 5)
    for layout in (_detailed, _typed, _grouped):
        columns = layout(table.columns)
        if _size(columns) + (_size(rows[:2]) if layout is _detailed else 0) <= room:
            break
    else:
        names = _within(
            [f"{literal(column.name)} {column.type}," for column in table.columns], room - 60, "columns"
        )
        columns = ["Columns (df.dtypes has them all): " + " ".join(names)]
    room -= _size(columns)
    while _size(rows) > max(room, 0):
        rows.pop()
    return "\n".join([*head, *columns, *(rows if len(rows) > 1 else []), *remarks, *others])


def describe_plainly(table: DataTable, budget: int) -> str:
    """For a small model, which copies rows and ranges into its script instead of reading the file."""
    if len(table.load) > budget // 2:
        return ""
    # It would use `.dt` on them as they are.
    dated = [c.name for c in table.columns if c.type == "str" and c.detail.startswith("dates ")]
    parsing = [f"df[{name}] = pd.to_datetime(df[{name}])" for name in map(literal, dated)]
    table = replace(
        table, columns=[replace(c, type="datetime") if c.name in dated else c for c in table.columns]
    )
    head = ["```python", "import pandas as pd", table.load, *parsing, "```"]
    if table.sheets:
        head.append(f"Sheets: {clipped(table.sheets, budget // 6)}")
    head.append(f"df has {'about ' * table.estimated}{table.rows} rows and these columns:")
    remarks = _within([f"Warning: {warning}" for warning in table.warnings], budget // 6, "warnings")
    room = budget - _size(head) - _size(remarks)
    for layout in (_with_categories, _grouped):
        if _size(columns := layout(table.columns)) <= room:
            break
    else:
        columns = _within([literal(column.name) for column in table.columns], room, "columns")
    return "\n".join([*head, *columns, *remarks])


def _other_tables(tables: list[DataTable], room: int) -> list[str]:
    """Each with its line and columns if there is room, and else with what `inspect_table` needs to find it."""

    def place(table: DataTable) -> str:
        sheet = f"sheet {literal(table.sheet)}, " if table.sheets else ""
        title = f" {quoted(table.title)}" if table.title else ""
        return f"{sheet}table {table.number}{title}: {table.rows:,} rows"

    def names(table: DataTable, width: int) -> str:
        return clipped(", ".join(printable(column.name) for column in table.columns), width)

    def in_full(table: DataTable) -> str:
        doubts = " It has warnings: inspect it." * bool(table.warnings)
        return f"{place(table)} of {names(table, 200)}.{doubts}\n  {table.load}"

    forms: list[Callable[[DataTable], str]] = [
        in_full,
        lambda table: f"{place(table)} of {names(table, 60)}",
        place,
    ]
    for form in forms:
        if _size(lines := ["Other tables:", *map(form, tables)]) <= room:
            break
    return _within(lines, room, "tables") if tables else []


def _with_categories(columns: list[Column]) -> list[str]:
    """Text is filtered by its exact values, so a short account of them is worth showing."""
    room = 110 if len(columns) <= 12 else 50
    return [
        f"{literal(c.name)}: {c.type}"
        + (f" ({clipped(c.detail, room)})" if c.type in ("str", "datetime") and c.detail else "")
        + ", some missing" * bool(c.gaps)
        for c in columns
    ]


def _size(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _within(lines: list[str], room: int, kind: str) -> list[str]:
    if _size(lines) <= room:
        return lines
    room -= 30
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return [*kept, f"... and {len(lines) - len(kept):,} more {kind}"]


def _facts(column: Column) -> str:
    return f"{literal(column.name)}: {column.type}" + (f", {column.gaps:,} missing" if column.gaps else "")


def _detailed(columns: list[Column]) -> list[str]:
    return ["Columns:", *(_facts(c) + (f" ({c.detail})" if c.detail else "") for c in columns)]


def _typed(columns: list[Column]) -> list[str]:
    return ["Columns:", *map(_facts, columns)]


def _grouped(columns: list[Column]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for column in columns:
        groups.setdefault(f"{column.type} columns{' with gaps' * bool(column.gaps)}", []).append(column.name)
    return [f"{kind}: {literal(names)}" for kind, names in groups.items()]


def _first_rows(table: DataTable, count: int) -> list[str]:
    more = " | ..." * (len(table.columns) > _SHOWN_COLUMNS)
    rows = table.first_rows[:count]
    lines = (
        " | ".join(printable(clipped(cell.strip())) for cell in row[:_SHOWN_COLUMNS]) + more for row in rows
    )
    return ["First rows, as written:", *lines]
