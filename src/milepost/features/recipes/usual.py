"""Holds a file's values to what the earlier ones had in common, and learns from one that a person accepts.

Each limit leaves room for chance, as far as the number of rows allows, so that a clean month raises nothing.
"""

from __future__ import annotations

from calendar import monthrange
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from itertools import pairwise
from math import exp, log, prod, sqrt
from statistics import median

from milepost.events import Json
from milepost.features.recipes import named_values, spreads
from milepost.features.recipes.months import mentioned
from milepost.features.recipes.shapes import Column, Cover, Shape, Table
from milepost.guest.text.prose import is_key_column
from milepost.proof.wording import listed
from milepost.record import Record

Say = Callable[..., None]
_SURELY = 7
"""Where so many rows are expected, chance gives none less than once in a thousand."""
_MOST_KNOWN, _MOST_KNOWN_UNUSED = 60, 12
_WHOLE_MONTH = 20
_RECURS = 3
"""Empty or thin days that come so often in one file are its rhythm, as weekends are."""


def is_closed(column: Column) -> bool:
    """Its labels recur so often that the file has shown them all."""
    counts = column.counts.values()
    few = 0 < len(counts) <= (_MOST_KNOWN_UNUSED if column.optional else _MOST_KNOWN)
    rare = sum(count == 1 for count in counts)
    recur = rare <= max(len(counts) <= 6, sum(counts) / 200) and sum(counts) >= 2 * len(counts)
    return few and recur and not column.prose and (column.type == "text" or min(counts) >= 3)


def is_a_grain(table: Table) -> bool:
    """No two rows have the same dates and labels, though by chance many would."""
    kinds = prod(len(c.days or c.counts) or table.rows for c in table.columns if c.name in table.grain)
    return not table.alike and table.rows**2 / 2 / kinds >= _SURELY


def turns_over(old: Iterable[str], new: Collection[str]) -> bool:
    """Labels of the period or the batch, which are new each time."""
    known = set(old)
    dated = all(any(map(str.isdigit, label)) or mentioned(label, (2000, 1)) for label in [*known, *new])
    return dated and len(known.intersection(new)) <= min(len(known), len(new)) / 2


def labels(say: Say, old: Column, new: Column, spelt: dict[str, str]) -> None:
    """`spelt` has the usual spelling of those labels that now have another."""
    now: Counter[str] = Counter()
    for label, count in new.counts.items():
        now[spelt.get(label, label)] += count
    if not old.counts or not now or old.prose or old.type != new.type or turns_over(old.counts, list(now)):
        return
    if old.type == "number" and not is_key_column(old.name):
        return
    scale, fewest = now.total() / sum(old.counts.values()), min(old.counts.values())
    # Where each has as many rows as the next, as in a list of shops, none is absent by chance.
    listed_once = (
        len(old.counts) >= 3 and fewest == max(old.counts.values()) and now.keys() <= old.counts.keys()
    )
    listed_once = listed_once and (fewest > 1 or len(now) >= 0.6 * len(old.counts))
    expected = {label: count * scale for label, count in old.counts.items() if label not in old.sometimes}
    sure = {
        label
        for label, rows in expected.items()
        if min(rows, old.counts[label]) >= _SURELY * (1 + old.optional)
    }
    if gone := [label for label in expected if label not in now and (label in sure or listed_once)]:
        say(
            "labels_missing",
            column=new.name,
            values=listed(gone),
            count=sum(old.counts[each] for each in gone),
        )
    elif not old.optional:
        for label in sorted(sure):
            rows, usual = now[label], expected[label]
            if not usual / 2.5 < rows < usual * 2.5 and abs(rows - usual) > 5 * sqrt(usual * (1 + scale)):
                say("label_share", column=new.name, value=label, new=rows, old=f"{usual:,.0f}")


def amounts(say: Say, old: Column, new: Column, old_rows: int, new_rows: int) -> None:
    about = {"column": new.name}
    if fresh := [unit for unit in new.units if unit not in old.units and old.units]:
        say("other_unit", old=listed(old.units), new=listed(fresh))
    if not (old.typical and new.typical):
        return
    firm = bool(old.high) and not old.running and min(old_rows, new_rows) >= 8
    spread = log(old.high / old.typical) if firm else 0
    limit = min(8, max(1.8, exp(6 * spread * sqrt(1 / old_rows + 1 / new_rows)))) if firm else 8
    least, most = min([old.typical, *old.typicals]), max([old.typical, *old.typicals])
    tail = (
        min(
            20,
            max(
                3, old.largest / old.typical / 1.5, old.typical * exp(5 * spread) / old.largest, 60 / old_rows
            ),
        )
        if firm
        else 20
    )
    if not least / limit < new.typical < most * limit:
        say("other_size", **about, old=f"{old.typical:,g}", new=f"{new.typical:,.10g}")
    elif new.largest > tail * old.largest:
        say("outlier", **about, old=f"{old.largest:,.10g}", new=f"{new.largest:,.10g}")
    elif firm and new.low < old.smallest / (4 if old_rows >= 50 else 20):
        say("small_values", **about, old=f"{old.smallest:,.10g}", new=f"{new.low:,.10g}")
    elif min(old_rows, new_rows) >= 30 and not _is_as_round(old, new):
        say("finer", **about, step=f"{old.step:,g}")
    # A balance may dip below zero.
    for kind in ("zeros", "negatives")[: 2 - old.running] if old.high else ():
        before, now = getattr(old, kind), getattr(new, kind)
        is_new = kind == "negatives" and now and not before
        if is_new or more_than_chance(before, old_rows, now, new_rows):
            say(kind, **about, count=now, old=before)


def _is_as_round(old: Column, new: Column) -> bool:
    """An odd amount here and there is usual, such as a part of a month's rent."""
    return dict(new.on_steps).get(old.step, 1) >= 0.85


def piles_up(old: Column, new: Column, old_rows: int, new_rows: int) -> bool:
    """One value has taken the place of many, as a default or a bulk update leaves it."""
    was_varied = 0 < old.pile <= old_rows / 20 and old.type in ("number", "date")
    is_tall = new.pile >= max(10, 5 * old.pile * new_rows / max(old_rows, 1), new_rows / 30)
    return was_varied and is_tall


def more_than_chance(before: int, old_rows: int, now: int, new_rows: int) -> bool:
    if not old_rows:
        return False
    expected = max(before, 0.5) * new_rows / old_rows
    return now > 1.5 * expected + 4 * sqrt(expected * (1 + new_rows / old_rows))


def cover_of(column: Column) -> Cover | None:
    days = [date.fromisoformat(day) for day in column.days]
    if not days:
        return None
    gap = max(((later - day).days - 1 for day, later in pairwise(days)), default=0)
    evenness = round(min(column.days.values()) / max(column.days.values()), 3)
    return Cover(first=days[0], last=days[-1], gap=gap, days=len(days), evenness=evenness)


def dated(columns: Sequence[Column]) -> Column | None:
    """The column that tells a table's period: the first that is used, or else the first."""
    return min(
        (c for c in columns if c.cover or c.days),
        key=lambda c: (bool(c.other_months), c.optional),
        default=None,
    )


def period(say: Say, old: Column, new: Column, rows: int, *, is_a_grid: bool) -> None:
    """A grid has one row for each day and label."""
    was, now = old.cover, cover_of(new)
    if not was or not now:
        return
    about = {"column": new.name, "first": now.first, "last": now.last}
    whole = was.span >= _WHOLE_MONTH and not old.other_months
    if (whole or was.days == 1) and new.other_months and not old.other_months:
        say("other_months", column=new.name, count=new.other_months)
        return
    in_months = was.span >= _WHOLE_MONTH and (whole or max(_edges(was)) <= was.gap + 1)
    # Earlier releases learnt the empty end of an accepted file as a gap. No rhythm has one that long.
    gap = min(was.gap, max(was.span - was.days, was.span // _RECURS))
    usual = max(gap, *_edges(was)) if in_months else gap
    # A holiday may lengthen a weekend, and few rows leave days empty by chance.
    daily = rows / max(now.days, 1)
    by_chance = 0 if was.steady or daily >= _SURELY else _SURELY * now.span / rows
    longest = max(usual + 2 * bool(usual), usual + by_chance)
    bounded = not whole and was.days >= 5 and (not old.other_months or in_months or was.span <= 14)
    if in_months and max(_edges(now)) > longest:
        say("period_short", **about)
    elif now.gap > longest and was.days >= 5:
        days = [date.fromisoformat(day) for day in new.days]
        after, before = max(pairwise(days), key=lambda pair: pair[1] - pair[0])
        say("period_gap", column=new.name, first=after, last=before)
    elif bounded and abs(now.span - was.span) > longest + (was.span // 8 if was.span > 14 else 0):
        say("period_length", **about, new=now.span, old=was.span)
    elif was.steady and was.days >= 10:
        day, middle = min(new.days, key=new.days.__getitem__), median(new.days.values())
        if new.days[day] < (middle if is_a_grid and was.evenness == 1 else min(0.65 * middle, middle - 2)):
            say("thin_day", column=new.name, day=day, new=new.days[day], old=f"{middle:,.0f}")


def lacks_days(old: Table, new: Table, names: dict[str, str]) -> bool:
    """Part of its period is missing, in a way that no rhythm of its own explains."""
    was, said = dated(old.columns), list[str]()
    if was and (now := next((c for c in new.columns if c.name == names.get(was.name)), None)):
        learnt = was.but(cover=_with_rhythm(was, now), other_months=max(was.other_months, now.other_months))
        period(lambda code, **_: said.append(code), learnt, now, new.rows, is_a_grid=bool(old.grain))
    return bool(said)


def _with_rhythm(old: Column, new: Column) -> Cover | None:
    """A late start, an early end or a single hole is no part of it, or the next such file would pass."""
    if not old.cover or len(new.days) <= _RECURS:
        return old.cover or cover_of(new)
    gaps = sorted((later - day).days - 1 for day, later in pairwise(map(date.fromisoformat, new.days)))
    rows = sorted(new.days.values())
    cover: Cover = old.cover.but(
        gap=max(old.cover.gap, gaps[-_RECURS]),
        evenness=min(old.cover.evenness, round(rows[_RECURS - 1] / rows[-1], 3)),
    )
    return cover


def _edges(cover: Cover) -> tuple[int, int]:
    return cover.first.day - 1, monthrange(cover.last.year, cover.last.month)[1] - cover.last.day


def may_bear(column: Column, rows: int) -> bool:
    """A new amount or a new set of labels may say what a row counts for. Free text, codes and dates do not."""
    if column.type == "number":
        return not column.identifies
    recur = 0 < len(column.counts) <= max(3, (rows - column.gaps) / 2)
    return column.type == "text" and recur and not column.prose


def together(shapes: Iterable[Shape]) -> tuple[Column, ...]:
    """The labels and days of a folder's files, as if they were one table."""
    columns: dict[str, Column] = {}
    for new in (column for shape in shapes for table in shape.tables[:1] for column in table.columns):
        old = columns.get(new.name, Column(name=new.name, type=new.type, optional=True))
        days = dict(sorted((Counter(old.days) + Counter(new.days)).items()))
        months = Counter[str]()
        for day, count in days.items():
            months[day[:7]] += count
        columns[new.name] = old.but(
            counts={} if new.identifies else dict(Counter(old.counts) + Counter(new.counts)),
            days=days,
            other_months=months.total() - max(months.values(), default=0),
        )
    return tuple(
        column for column in columns.values() if column.days or 0 < len(column.counts) <= _MOST_KNOWN
    )


def account_of(record: Json, paths: dict[str, str]) -> dict[str, tuple[int, int]]:
    """For each input and cause, the most rows that a calculation left out, and of how many."""
    keys, found = {path: key for key, path in paths.items()}, dict[str, tuple[int, int]]()
    for calculation in Record.model_validate(record).calculations:
        if key := keys.get(calculation.file):
            found.setdefault(f"{key} all", (0, calculation.of_rows))
            for each in calculation.left_out:
                name = f"{key} {each.why}"
                found[name] = max(found.get(name, (0, 0)), (each.rows, calculation.of_rows))
    return found


def account_has_changed(cause: str, before: tuple[int, int], now: tuple[int, int]) -> bool:
    if cause in ("all", "totals") or not (before[1] and now[1]):
        return False
    share, usual = now[0] / now[1], before[0] / before[1]
    middle = (now[0] + before[0]) / (now[1] + before[1])
    chance = 4 * sqrt(middle * (1 - middle) * (1 / now[1] + 1 / before[1]))
    return abs(share - usual) > max(0.15, chance) if cause == "filter" else share - usual > max(0.02, chance)


def widened(old: Table, new: Table, names: dict[str, str]) -> Table:
    """What the two have in common. `new` has its covers, and `names` what each old column is called in it."""
    found = {column.name: column for column in new.columns}
    # What a part of a period lacks, rows or labels, says nothing of a whole one.
    whole = not lacks_days(old, new, names)
    columns = [
        _widened(c, found[names[c.name]], old.rows, new.rows, whole=whole) if c.name in names else c
        for c in old.columns
    ]
    extra = [c.name for c in new.columns if c.name not in names.values()]
    return old.model_copy(
        update={
            "columns": tuple(columns),
            "ignored": tuple(dict.fromkeys([*old.ignored, *extra])),
            "rows": old.rows or new.rows,
            "fewest": min(filter(None, (old.fewest, old.rows, new.rows * whole)), default=0),
            "repeats": max(old.repeats, new.repeats),
            "twins": max(old.twins or 0, new.twins or 0),
            "measures": spreads.widened(old.measures, new.measures, names),
            "grain": () if new.alike else old.grain,
            "ragged": max(old.ragged, new.ragged),
        }
    )


def _widened(old: Column, new: Column, old_rows: int, new_rows: int, *, whole: bool) -> Column:
    def rate(name: str) -> int:
        return int(
            max(getattr(old, name), -(-getattr(new, name) * (old_rows or new_rows) // max(new_rows, 1)))
        )

    passing = old.counts.keys() ^ new.counts.keys() if whole else new.counts.keys() - old.counts.keys()
    counts = Counter(old.counts) + Counter(new.counts)
    changes = {
        "known": tuple(dict.fromkeys([*old.known, *new.counts]))
        if old.known or (not old.counts and is_closed(new))
        else (),
        "counts": dict(counts) if len(counts) <= 200 else {},
        "named": named_values.widened(old, new, new_rows / old_rows if old_rows and new_rows else 1),
        "sometimes": tuple({*old.sometimes, *(passing if old.counts else ())}),
        "width": min(old.least_width, len(new.shortest) or old.least_width),
        "units": tuple(dict.fromkeys([*old.units, *new.units])),
        "unique": old.unique and not new.doubles,
        "spellings": old.spellings or new.spellings,
        "other_months": max(old.other_months, new.other_months),
        "cover": _with_rhythm(old, new),
        "typical": old.typical or new.typical,
        "typicals": (*old.typicals, new.typical) if new.typical else old.typicals,
        "step": old.step if _is_as_round(old, new) else new.step,
        "high": old.high or new.high,
        "largest": max(old.largest, new.largest),
        "smallest": min(old.smallest or new.smallest, new.smallest or old.smallest),
    }
    return old.model_copy(
        update=changes | {name: rate(name) for name in ("gaps", "negatives", "zeros", "pile")}
    )
