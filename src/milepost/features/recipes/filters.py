"""The parts of values that a script picks rows by, such as `contains("refund")`, held to the rows that they found."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import sqrt
from typing import Any

from milepost.features.recipes import named_values, usual
from milepost.features.recipes.criteria import Criterion, criteria_of
from milepost.features.recipes.fixed import tables_in
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.months import mentioned
from milepost.features.recipes.sandbox import RecipeSandbox
from milepost.features.recipes.shapes import Column, Filter, Filters, Shape

_MOST, _MOST_TOLD, _MOST_WORDS = 200, 3, 500
_FALSE_ALARMS = 0.03
"""The share of ordinary months in which chance may empty a rare filter and have it doubted."""


def wanted(shape: Shape, criteria: Sequence[Criterion], others: Sequence[Shape] = ()) -> list[Filter]:
    """Each criterion on the columns that it may be about. `others` are the recipe's other inputs."""
    columns = [c for table in tables_in([shape]) for c in table.columns if c.type != "date"]
    every = {c.name.casefold() for table in tables_in([shape, *others]) for c in table.columns}
    kinds = {each.kind for each in shape.files.values()} or {shape.kind}
    found: dict[tuple[str, str], Filter] = {}
    for each in criteria:
        if each.is_a_number or not any(map(str.isalnum, each.text)) or mentioned(each.text, (2000, 1)):
            continue
        own = [c for c in columns if c.name.casefold() in each.about] if "table" in kinds else []
        if not each.pattern:
            # It may be compared with a slice, or with a column of too many values to list.
            names = [c.name for c in own if c.type == "text" and not _is_held_whole(c, each)]
        elif own or each.about & every:
            names = [c.name for c in own] or [""] * ("json" in kinds)
        elif kinds & {"text", "json"} or (shape.format == "csv" and not each.about):
            names = [""]
        else:
            names = [c.name for c in columns if c.type == "text" and not c.optional and "table" in kinds]
        pattern = each.pattern or re.escape(each.text)
        for name in names:
            found[name, pattern] = Filter(
                column=name, text=each.text, pattern=pattern, any_case=each.any_case, guessed=not own
            )
    return list(found.values())[: 10 * _MOST]


def _is_held_whole(column: Column, criterion: Criterion) -> bool:
    text = named_values.plain(criterion.text)
    is_a_piece = any(text in named_values.plain(label) for label in column.known)
    return bool(named_values.spelt_out([criterion], [*column.named, *column.known])) or (
        bool(column.known) and not is_a_piece
    )


async def counted(box: RecipeSandbox, path: str, shape: Shape, filters: Sequence[Filter]) -> Filters:
    if not filters:
        return Filters()
    suffixes = {suffix: each.kind for suffix, each in shape.files.items()}
    asked = [each.model_dump() for each in filters]
    return filled(
        filters,
        await box.call(
            "count_matches",
            path=path,
            kind=shape.kind,
            suffixes=suffixes,
            wanted=asked,
            most_words=_MOST_WORDS,
        ),
    )


def filled(filters: Sequence[Filter], answer: Mapping[str, Any]) -> Filters:
    each = tuple(old.but(**counts) for old, counts in zip(filters, answer["counts"], strict=True))
    return Filters(each=each, words=answer["words"])


def worth_holding(found: Filters) -> Filters:
    """One that finds rows only in another case or spacing is of a column that the script has tidied somewhere."""
    tidied = (
        f.but(tidied=True, rows=f.near, near=0) if f.near and not f.rows else f
        for f in found.each
        if f.of_rows and (f.rows or f.near or not f.guessed)
    )
    kept = sorted(tidied, key=lambda each: -each.rows)[:_MOST]
    columns = {each.column for each in kept}
    return Filters(each=tuple(kept), words={name: found.words[name] for name in sorted(columns)})


def hold(say: usual.Say, old: Filters, new: Filters, told: Collection[str] = ()) -> None:
    """The values in `told` have a doubt already."""
    for code, values in [each for each in _changes(old, new) if each[1]["text"] not in told][:_MOST_TOLD]:
        say(code + "_anywhere" * (not values["column"]), **values)


def _changes(old: Filters, new: Filters) -> Iterator[tuple[str, dict[str, object]]]:
    found = {each.key: each for each in new.each}
    rare = sum(0 < each.rows < 12 for each in old.each)
    for was in old.each:
        if not (now := found.get(was.key)) or not now.of_rows:
            continue
        scale = now.of_rows / was.of_rows
        expected, about = was.rows * scale, {"column": was.column, "text": was.text}
        lost = expected - now.rows
        of_word = _new_word(old.words.get(was.column, {}), new.words.get(was.column, {}), scale, lost)
        chance = _of_none(was.rows, scale) * (1 if of_word is None else of_word)
        is_gone = was.rows and not now.rows and chance < _FALSE_ALARMS / max(rare, 1)
        is_thinned = named_values.has_dwindled(expected, now.rows, scale) and (
            of_word is not None or now.rows < expected / 2.5
        )
        # A smaller loss is enough where such a word hardly comes by chance.
        is_fewer = lost > 1.65 * sqrt((was.rows + now.rows) * scale)
        is_reworded = is_fewer and of_word is not None and of_word < 0.05
        if (now.near and not was.near) or usual.more_than_chance(
            was.near, was.of_rows, now.near, now.of_rows
        ):
            yield "filter_misses", about | {"count": now.near}
        elif is_gone or is_thinned or is_reworded:
            yield "filter_lost", about | {"new": now.rows, "old": max(1, round(expected))}


def _of_none(rows: int, scale: float) -> float:
    """The chance that what had so many rows has none in a file `scale` times as long."""
    return float((1 + scale) ** -(rows + 0.5))


def _new_word(old: Mapping[str, int], new: Mapping[str, int], scale: float, lost: float) -> float | None:
    """If a new word has about as many rows as were `lost`, the chance of such a word in an ordinary month.

    Words come by chance as often as they go, so a column of few, recurring words has no new ones.
    """
    unlisted = 3 * min(old.values()) * max(scale, 1) if len(old) >= _MOST_WORDS else 0
    fresh = (rows for word, rows in new.items() if word not in old and not mentioned(word, (2000, 1)))
    if (rows := max((each for each in fresh if lost / 3 <= each <= 3 * lost + 1), default=0)) <= unlisted:
        return None
    alike = (count for count in old.values() if count * scale >= rows / 1.5)
    # The word that the filter looks for is one of them.
    chances = sorted((_of_none(count, scale) for count in alike), reverse=True)
    return min(1, sum(chances[1:]))


async def learnt(
    box: RecipeSandbox, recipe: Recipe, shapes: Mapping[str, Shape], paths: Mapping[str, str]
) -> dict[str, Shape]:
    """`shapes` are what is expected of some inputs, whose files are at `paths`."""
    criteria, found = criteria_of(recipe.work), {}
    for key, shape in shapes.items():
        asked = wanted(shape, criteria, list(shapes.values()))
        held = worth_holding(await counted(box, paths[key], shape, asked))
        found[key] = shape.but(filters=held if held.each else None)
    return found


def widened(old: Filters, new: Filters) -> Filters:
    """Each is held to no more rows than an accepted file had, and that file's words are usual."""
    kept, found = {each.key: each for each in old.each}, {each.key: each for each in new.each if each.of_rows}
    for key, was in kept.items():
        if now := found.get(key):
            scale = was.of_rows / now.of_rows
            rows, near = -int(-now.rows * scale // 1), -int(-now.near * scale // 1)
            kept[key] = was.but(rows=min(was.rows, rows), near=max(was.near, near))
    learnt = worth_holding(new) if not kept else Filters()
    words = {
        name: dict(sorted((new.words.get(name, {}) | own).items(), key=lambda each: -each[1])[:_MOST_WORDS])
        for name, own in old.words.items()
    }
    return Filters(each=(*kept.values(), *learnt.each), words=words | learnt.words)


def joined(old: Filters, new: Filters) -> Filters:
    known = {each.key for each in old.each}
    added = (each for each in new.each if each.key not in known)
    return Filters(each=(*old.each, *added), words=new.words | old.words)
