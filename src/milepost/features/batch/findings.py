"""What the receipt says of a table that was read. It names rows, and never quotes an item."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from milepost.disk import shown
from milepost.events import Note
from milepost.features.batch.agreement import interval
from milepost.features.batch.job import Outcome, Task
from milepost.features.batch.passages import is_currency
from milepost.features.batch.table import TableRow, reason
from milepost.proof.wording import note

_MOST_NAMED = 40
_FEWEST_FOR_CONSTANT = 8
_ACCEPTABLE = 0.9


def of_table(path: str, task: Task, outcome: Outcome, rows: Sequence[TableRow]) -> list[Note]:
    items = len({id(row.item) for row in rows})
    notes = [*_doubtful(path, rows), *_constant(path, task, rows), *_agreement(path, outcome)]
    copied = [
        each.name for each in task.shape.fields if not each.judged and each.name not in outcome.composed
    ]
    judged = [each.name for each in task.shape.fields if each.judged and each.name not in outcome.composed]
    about = {"file": path, "items": f"{items:,}", "rows": f"{len(rows):,}"}
    notes.append(
        note("items_read", **about, columns=", ".join(copied)) if copied else note("items_judged", **about)
    )
    if judged:
        code = "items_small_model" if outcome.by_small_model else "items_judgement"
        notes.append(note(code, file=path, columns=", ".join(judged)))
    if outcome.composed:
        notes.append(note("items_own_words", file=path, columns=", ".join(outcome.composed)))
    doubted = {row.item.digest for row in rows if row.kinds or row.reviewed}
    sound = outcome.failed_at_first - doubted
    if mended := [row for row in rows if row.item.digest in sound]:
        notes.append(note("items_mended", file=path, rows=_named(mended)))
    for rule in outcome.rules:
        outcomes = [holds for reading in outcome.readings.values() for holds, _ in rule.outcomes(reading)]
        if any(outcomes):
            counts = {"holding": f"{sum(outcomes):,}", "tried": f"{len(outcomes):,}"}
            notes.append(note("items_rule_holds", file=path, rule=rule.text, **counts))
    if reviewed := sum(row.reviewed for row in rows):
        notes.append(note("items_reviewed", file=path, count=f"{reviewed:,}"))
    return notes


def _doubtful(path: str, rows: Sequence[TableRow]) -> Iterator[Note]:
    by_kind = defaultdict(list)
    for row in rows:
        for kind in row.kinds:
            by_kind[kind].append(row)
    for kind, own in by_kind.items():
        code = "items_break_rule" if kind == "rule" else "items_doubtful"
        words = {"en": reason(kind, "en"), "zh": reason(kind, "zh")}
        yield note(code, file=path, count=f"{len(own):,}", rows=_named(own), **words)


def _named(rows: Iterable[TableRow]) -> str:
    """A file is named, but not a table's key, which may be a person's name."""
    by_item = defaultdict(list)
    for row in rows:
        by_item[row.item].append(str(row.number))
    names = [
        ", ".join(own) + (f" ({shown(item.name)})" if item.document else "") for item, own in by_item.items()
    ]
    return ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")


def _constant(path: str, task: Task, rows: Sequence[TableRow]) -> Iterator[Note]:
    read = [row for row in rows if not row.doubts]
    for each in task.shape.fields if len({row.item.digest for row in read}) >= _FEWEST_FOR_CONSTANT else ():
        cells = [row.cells[each.name] for row in read]
        values = [cell.given for cell in cells if cell.given is not None]
        if not values:
            yield note("items_all_empty", file=path, column=each.name)
        elif len(values) >= _FEWEST_FOR_CONSTANT and len(set(values)) == 1:
            yield note(
                "items_one_currency" if is_currency(values[0]) else "items_constant",
                file=path,
                column=each.name,
            )


def _agreement(path: str, outcome: Outcome) -> Iterator[Note]:
    if not outcome.sample:
        yield from [note("items_no_sample", file=path)] if outcome.readings else ()
        return
    low, high = interval(outcome.agreed, outcome.sample)
    is_poor = outcome.agreed < _ACCEPTABLE * outcome.sample
    code = "items_unreliable" if high < _ACCEPTABLE else "items_agree_little" if is_poor else "items_agree"
    bounds = {"low": math.floor(low * 100), "high": min(100, math.ceil(high * 100))}
    yield note(code, file=path, agreed=outcome.agreed, sample=outcome.sample, **bounds)
