"""What a call really read, wrote and worked out, as recorded while its code ran. See `guest/record`."""

from __future__ import annotations

from typing import Literal

from milepost.events import Value

FlawKind = Literal[
    "join_multiplied",
    "join_lost",
    "missing_key",
    "failed_conversion",
    "numbers_as_dates",
    "batch_twice",
    "total_row",
    "mixed_units",
    "placeholder",
    "two_spellings",
]
Unfollowed = Literal[
    "other_program", "other_library", "plain_read", "row_loop", "long_loop", "sql", "too_large", "failed"
]


class Flaw(Value):
    id: str
    """The same for the same flaw in the same data. The model types it to say that it chose this on purpose."""
    kind: FlawKind
    file: str = ""
    column: str = ""
    rows: int = 0
    of_rows: int = 0
    measure: str = ""
    amount: float | None = None
    """What is at stake: so much of the column `measure`, out of `whole`."""
    whole: float | None = None
    examples: tuple[str, ...] = ()


class LeftOut(Value):
    why: Literal["filter", "totals", "duplicates", "missing", "no_match", "placeholder", "other_groups"]
    rows: int
    condition: str = ""
    """As the code has it, if it is known to account for all these rows."""


class Group(Value):
    name: str
    value: float


class Calculation(Value):
    """One aggregation, or a table that was written or drawn."""

    operation: str
    column: str = ""
    made_from: tuple[str, ...] = ()
    """If the code made `column`: the files' own columns that went into it."""
    by: tuple[str, ...] = ()
    file: str = ""
    """Empty if it was made from earlier results, or from a table that came from no file."""
    sheet: str = ""
    rows: int = 0
    of_rows: int = 0
    left_out: tuple[LeftOut, ...] = ()
    used: tuple[tuple[int, int], ...] = ()
    """Half-open ranges of the rows that `load` gives, from 0. Empty if unknown, or too many."""
    load: str = ""
    """A Python expression that loads the file as it was loaded, given `pd` and `read_table`. From the sandbox."""
    more_files: tuple[str, ...] = ()
    """Those that were joined or appended to `file`."""
    appended: tuple[str, ...] = ()
    """Those of them whose rows are counted in `rows` too."""
    joined: bool = False
    values: tuple[float, ...] = ()
    """Its first results."""
    groups: tuple[Group, ...] = ()
    """Empty if unknown, or too many."""
    members: str = ""
    """A character for each row that `load` gives: "0" if it is in the first of `groups`, and so on upwards."""
    flaws: tuple[Flaw, ...] = ()


class Series(Value):
    name: str = ""
    labels: tuple[str, ...] = ()
    values: tuple[float | None, ...] = ()


class Chart(Value):
    """A figure as it was drawn."""

    file: str
    title: str = ""
    across: str = ""
    """The name of the horizontal axis."""
    series: tuple[Series, ...] = ()
    complete: bool = True


class Step(Value):
    """One statement. A loop or a `with` block is one."""

    uses: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """Variables that keep some of what they held."""
    only_column: str = ""
    """The one column that it changes."""
    columns: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    wrote: tuple[str, ...] = ()
    calculations: tuple[int, ...] = ()
    """Places in the record's list."""
    printed: tuple[float, ...] = ()
    unfollowed: tuple[Unfollowed, ...] = ()


class Record(Value):
    """`ToolFinished.data["record"]` holds its JSON form. Paths are relative to the workspace."""

    read: tuple[str, ...] = ()
    wrote: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    variables_read: tuple[str, ...] = ()
    variables_written: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    calculations: tuple[Calculation, ...] = ()
    charts: tuple[Chart, ...] = ()
    unfollowed: tuple[Unfollowed, ...] = ()

    @property
    def flaws(self) -> tuple[Flaw, ...]:
        found: dict[str, Flaw] = {}
        for calculation in self.calculations:
            for flaw in calculation.flaws:
                found.setdefault(flaw.id, flaw)
        return tuple(found.values())

    @property
    def open_flaws(self) -> tuple[Flaw, ...]:
        """Without those that only a look at the raw data met, before the same code went on to do it right."""

        def is_open(flaw: Flaw) -> bool:
            same_data = [each for each in self.calculations if _could_show(each, flaw)]
            return not same_data or any(flaw.id == other.id for other in same_data[-1].flaws)

        return tuple(filter(is_open, self.flaws))


def _could_show(calculation: Calculation, flaw: Flaw) -> bool:
    if any(flaw.id == other.id for other in calculation.flaws):
        return True
    if calculation.file != flaw.file or calculation.operation not in ("sum", "mean", "count"):
        return False
    if flaw.kind in ("join_multiplied", "join_lost"):
        return bool(calculation.more_files)
    return not flaw.column or flaw.column in (calculation.column, *calculation.by)


_ADVICE: dict[FlawKind, str] = {
    "join_multiplied": "the join on {column} repeats rows of {file}, so {rows} are extra{stake}. "
    "Give the other table one row per key before the merge (drop_duplicates or groupby)",
    "join_lost": "{rows} of {file} have no match on {column}{examples} and are lost{stake}. "
    "Clean the keys, or merge with how='left' and fill the gaps",
    "missing_key": "{rows} of {file} have no group or match for {column}{examples} and are lost{stake}. "
    "Give them one, as with fillna('Unknown')",
    "failed_conversion": "{column} did not convert in {rows} of {file}{examples}, which are lost{stake}. "
    "Clean the text first with str.replace; for dates use format='mixed'",
    "numbers_as_dates": "{column} in {file} holds numbers{examples}, which became dates in 1970 in {rows}. "
    "Give to_datetime a format such as '%Y%m%d' or a unit; a spreadsheet's days need unit='D', origin='1899-12-30'",
    "batch_twice": "{rows} of {file} repeat others and count twice{stake}. "
    "Use drop_duplicates() first, on their id if a date or version differs",
    "total_row": "{rows} of {file} are totals of other rows{examples} and count as data{stake}. "
    "Filter them out, or load the file with milepost_guest.read_table",
    "mixed_units": "{column} in {file} has several units{examples}, mixed as if they were one in {rows}{stake}. "
    "Convert to one unit first, or group by the unit",
    "placeholder": "{column} holds a placeholder{examples} in {rows} of {file}, counted as a real value. "
    "Use replace({first}, float('nan')) first",
    "two_spellings": "{column} in {file} spells one label in several ways{examples}, which sets {rows} apart{stake}. "
    "Make them one first, as with str.normalize('NFKC').str.strip(' .').str.title()",
}


def advice(flaw: Flaw) -> str:
    """What the actor is told."""
    way_out = f"If it is meant, name {flaw.id} under `assumptions` in `submit`."
    return f"Flaw {flaw.id}: {described(flaw)}. {way_out}"


def described(flaw: Flaw) -> str:
    """What is wrong, and how to mend it."""
    stake = ""
    if flaw.amount is not None and flaw.measure:
        whole = "" if flaw.whole is None else f" of {_number(flaw.whole)}"
        stake = f" ({_number(flaw.amount)}{whole} in {flaw.measure!r})"
    return _ADVICE[flaw.kind].format(
        column=repr(flaw.column) if flaw.column else "a column",
        file=flaw.file or "the table",
        rows=f"{flaw.rows:,} of {flaw.of_rows:,} rows",
        examples=f" ({', '.join(map(repr, flaw.examples))})" if flaw.examples else "",
        first=flaw.examples[0] if flaw.examples else "it",
        stake=stake,
    )


def _number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.3g}"
