"""Holds each value to the group that it had, where one column determined another: a product to its category."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from math import log

from milepost.features.recipes.fit import Fit, Pair
from milepost.features.recipes.named_values import plain
from milepost.features.recipes.shapes import Column, Grouping, Shape, Table
from milepost.guest.text.prose import is_key_column

_MOST_MEMBERS, _MOST_GROUPINGS, _MOST_TOLD = 2000, 8, 3
_SURELY = 12
"""Rows agree so well by chance about once in e to this power."""


@dataclass(frozen=True)
class Move:
    member: str
    old: str
    new: str
    rows: int


def worth_holding(table: Table, grouped_by: Collection[str], lists: Collection[str]) -> tuple[Grouping, ...]:
    """`grouped_by` are the columns that the record saw in a grouping, and `lists` those that rows are looked up in."""
    columns, held = {column.name: column for column in table.columns}, []
    for found in (each for each in table.groupings if {each.member, each.group} <= columns.keys()):
        member, group = columns[found.member], columns[found.group]
        is_a_label = group.type == "text" or group.name in grouped_by or is_key_column(group.name)
        if found.partial or group.optional or not is_a_label or not _names_things(member, grouped_by, lists):
            continue
        rows = {name: sum(groups.values()) for name, groups in found.rows.items() if len(groups) == 1}
        own = {name: next(iter(found.rows[name])) for name in rows}
        strays, repeated = len(found.rows) - len(rows), sum(count > 1 for count in rows.values())
        if len(set(own.values())) in (1, len(own)) or strays > repeated / 10:
            continue
        sizes = Counter[str]()
        for name, count in rows.items():
            sizes[own[name]] += count
        evidence = sum((count - 1) * log(sizes.total() / sizes[own[name]]) for name, count in rows.items())
        is_a_list = len(rows) >= 0.9 * table.rows and not repeated
        # In a list, a column that rows are only picked by is a state, such as "active", which is there to change.
        is_a_state = bool(group.named) and group.name not in grouped_by
        is_looked_up = is_a_list and member.name in lists
        if is_looked_up or evidence >= _SURELY or (is_a_list and not is_a_state):
            is_counted = member.type == "number" and {"1", "2", "3"} <= rows.keys()
            firm = is_looked_up or (sizes.total() >= 5 * len(rows) and not is_counted)
            commonest = sorted(rows, key=lambda name: -rows[name])[:_MOST_MEMBERS]
            members = _by_group({name: [own[name]] for name in commonest})
            held.append(
                Grouping(member=member.name, group=group.name, members=members, strays=strays > 0, firm=firm)
            )
    held.sort(key=lambda each: (not each.firm, sum(map(len, each.members.values()))))
    return tuple(held[:_MOST_GROUPINGS])


def of_folder(folder: Shape) -> Table:
    """Its files as one table, with the columns of the first."""
    tables = [table for shape in folder.files.values() for table in shape.tables[:1]]
    joined: dict[tuple[str, str], Grouping] = {}
    for each in (grouping for table in tables for grouping in table.groupings):
        key = each.member, each.group
        if key not in joined or each.partial:
            joined[key] = each.but(rows=joined[key].rows if key in joined else {})
        for name, groups in each.rows.items():
            joined[key].rows[name] = Counter(joined[key].rows.get(name)) + Counter(groups)
    columns = {column.name: column for table in reversed(tables) for column in table.columns}
    whole = folder.fields or Table(columns=())
    return whole.model_copy(update={"columns": tuple(columns.values()), "groupings": tuple(joined.values())})


def _names_things(column: Column, grouped_by: Collection[str], lists: Collection[str]) -> bool:
    """A price may determine a category too. Codes that nothing else marks as such have one length."""
    is_marked = column.identifies or is_key_column(column.name) or column.name in (*grouped_by, *lists)
    widths = set(map(len, column.keys))
    return column.type == "text" or is_marked or (len(widths) == 1 and min(widths) >= 4)


def hold(fit: Fit, pair: Pair) -> None:
    """Of several columns that show a move, such as a code and a name, the one with the fewest values tells it."""
    told: dict[str, tuple[Grouping, Grouping, list[Move]]] = {}
    for old, new in _paired(pair.expected, pair.found, pair.names):
        known = {_key(each) for c in pair.expected.columns if c.name == old.group for each in c.known}
        moves, stayed = _moves(old, new)
        # A group that a closed set lacks has a doubt of its own.
        moves = [move for move in moves if not known or _key(move.new) in known]
        moved = len({move.member for move in moves})
        # Numbers that start again each month, and states, move about as often as chance has it.
        is_an_exception = moved <= _by_chance(old, moved + stayed) / 3
        recur = stayed >= min(20, len(_by_member(old)) / 2)
        is_clearest = old.group not in told or len(moves) < len(told[old.group][2])
        if moves and (old.firm or (recur and is_an_exception)) and is_clearest:
            told[old.group] = old, new, moves
    for old, new, moves in told.values():
        about = {"member": new.member, "column": new.group}
        moves.sort(key=lambda move: -move.rows)
        said = len(fit.notes)
        for move in moves[:_MOST_TOLD]:
            fit.say("regrouped", **about, value=move.member, old=move.old, new=move.new, count=move.rows)
        if moves[_MOST_TOLD:]:
            fit.say("regrouped_more", **about, count=len(moves) - _MOST_TOLD)
        back = {move.member: move.old for move in moves}
        fit.suspects.append(
            {"column": old.group, "member": old.member, "values": list(back), "back": back}
            | {"doubts": [] if new.partial else [each.text for each in fit.notes[said:]]}
        )


def widened(old: Table, new: Table, names: Mapping[str, str]) -> tuple[Grouping, ...]:
    """Each value has the groups of the accepted file. What is accepted to churn a second time is held no more."""
    held = {(each.member, each.group): each for each in old.groupings}
    for was, now in _paired(old, new, names):
        moves, stayed = _moves(was, now)
        moved = len({move.member for move in moves})
        churns = moved and (not was.firm or moved > _by_chance(was, moved + stayed) / 2)
        if (churned := was.churned + bool(churns)) > 1 or now.partial:
            del held[was.member, was.group]
            continue
        groups = {name: list(each) for name, each in now.rows.items()}
        present = set(map(_key, groups))
        absent = {name: each for name, each in _by_member(was).items() if _key(name) not in present}
        members = _by_group(dict(list((groups | absent).items())[:_MOST_MEMBERS]))
        held[was.member, was.group] = was.but(members=members, churned=churned)
    return tuple(held.values())


def _paired(old: Table, new: Table, names: Mapping[str, str]) -> Iterator[tuple[Grouping, Grouping]]:
    found = {(each.member, each.group): each for each in new.groupings}
    for was in old.groupings:
        if was.members and (
            now := found.get((names.get(was.member, was.member), names.get(was.group, was.group)))
        ):
            yield was, now


def _moves(old: Grouping, new: Grouping) -> tuple[list[Move], int]:
    """With the number of values that have stayed."""
    earlier: dict[str, list[str]] = {}
    for name, own in _by_member(old).items():
        earlier.setdefault(_key(name), []).extend(own)
    known = set(map(_key, old.members))
    present = set(map(_key, {group for groups in new.rows.values() for group in groups}))
    moves, stayed = [], 0
    for name, groups in new.rows.items():
        if not (was := earlier.get(_key(name))):
            continue
        usual = set(map(_key, was))
        # Where its group is gone and a new one has come, that one has been renamed.
        fresh = {
            group: rows
            for group, rows in groups.items()
            if _key(group) not in usual and (_key(group) in known or usual & present)
        }
        if fresh and (not old.strays or sum(fresh.values()) >= max(3, 0.4 * sum(groups.values()))):
            moves += [Move(name, was[0], group, rows) for group, rows in fresh.items()]
        else:
            stayed += 1
    return moves, stayed


def _by_chance(grouping: Grouping, count: int) -> float:
    """How many of `count` values would move if their groups were drawn afresh."""
    sizes = list(map(len, grouping.members.values()))
    return count * (1 - sum((size / sum(sizes)) ** 2 for size in sizes))


def _key(label: str) -> str:
    """A change of spelling, or the loss of leading zeros, is no move."""
    return plain(label).lstrip("0")


def _by_member(grouping: Grouping) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for group, members in grouping.members.items():
        for name in members:
            found.setdefault(name, []).append(group)
    return found


def _by_group(groups: Mapping[str, list[str]]) -> dict[str, tuple[str, ...]]:
    found: dict[str, list[str]] = {}
    for name, own in groups.items():
        for group in own:
            found.setdefault(group, []).append(name)
    return {group: tuple(members) for group, members in found.items()}
