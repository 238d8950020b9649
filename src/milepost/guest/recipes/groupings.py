"""Which columns may sort another's values into groups, as categories do products, and each value's rows by group."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from .columns import Json

_MOST_GROUPS, _MOST_SINGLE, _MOST_COLUMNS = 200, 5000, 16
_SAMPLE, _SHOWN, _ONE_PERIOD = 3000, 200, 100
Cells = Sequence[Any]


def groupings(columns: Sequence[Json], cells: Sequence[Cells]) -> Iterator[Json]:
    """Where many values have several groups, only the commonest are given, and it is `partial`."""
    every = [(c, own, own[:: len(own) // _SAMPLE + 1]) for c, own in zip(columns, cells, strict=True)]
    labels = [each for each in every if each[0]["type"] != "date" and len(each[0].get("keys", ())) > 1]
    labels = sorted(labels, key=lambda each: (each[0]["type"] != "text", each[0]["name"]))[:_MOST_COLUMNS]
    days = next((few for column, _, few in every if _is_of_one_period(column)), None)
    for member, values, few in labels:
        count, distinct = len(member["keys"]), len(set(few))
        # What has one day of the period, as an order's number has, is an event and does not come again.
        is_an_event = days is not None and len(set(zip(few, days, strict=True))) == distinct
        if is_an_event or _MOST_SINGLE < count > len(values) / 2:
            continue
        for group, its, its_few in labels:
            if len(group["keys"]) <= min(_MOST_GROUPS, count) and group is not member:
                extra = len(set(zip(few, its_few, strict=True))) - distinct
                is_loose = extra > min(distinct, len(few) - distinct) / 2
                rows = _rows(few, its_few) if is_loose else _rows(values, its)
                if partial := is_loose or sum(len(each) > 1 for each in rows.values()) > _SHOWN:
                    rows = dict(sorted(rows.items(), key=lambda each: -sum(each[1].values()))[:_SHOWN])
                yield {"member": member["name"], "group": group["name"], "rows": rows, "partial": partial}


def _is_of_one_period(column: Json) -> bool:
    days = list(column.get("days", ()))
    return len(days) > 2 and (date.fromisoformat(days[-1]) - date.fromisoformat(days[0])).days <= _ONE_PERIOD


def _rows(members: Cells, groups: Cells) -> dict[str, Counter[str]]:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair, count in Counter(zip(members, groups, strict=True)).items():
        member, group = map(as_label, pair)
        if member and group:
            rows[member][group] += count
    return rows


def as_label(cell: Any) -> str:
    return str(cell).strip().removesuffix(".0")[:100]
