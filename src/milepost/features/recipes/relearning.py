"""Revises what a recipe expects of an input: after an accepted file, after a repair, and for an old format."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from milepost.events import Note
from milepost.features.recipes import filters, named_values, regrouping, usual
from milepost.features.recipes.criteria import criteria_of
from milepost.features.recipes.drift import compare, follows, title_words
from milepost.features.recipes.expectations import marked_column, with_unused
from milepost.features.recipes.fit import Fit
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.sandbox import RecipeSandbox
from milepost.features.recipes.shapes import Column, Filters, Shape, Table
from milepost.features.recipes.shelf import Sample
from milepost.features.recipes.value_drift import wording_of


def widened(old: Shape, fit: Fit) -> Shape:
    """What the earlier files and this one have in common. `old` has its blanks still open."""

    def table(was: Table, expected: Table, found: Table, names: dict[str, str]) -> Table:
        called = {
            a.name: names[b.name]
            for a, b in zip(was.columns, expected.columns, strict=True)
            if b.name in names
        }
        warnings = tuple(dict.fromkeys([*was.warnings, *map(wording_of, found.warnings)]))
        unlisted = {each.values["column"] for each in fit.notes if each.code == "recipe_not_listed"}
        new = usual.widened(was, found, called)
        columns = tuple(c.but(listed_in="") if called.get(c.name) in unlisted else c for c in new.columns)
        groupings = regrouping.widened(was, found, called)
        if not was.rows:  # It was exported without samples.
            unused = {column.name for column in columns if column.optional}
            groupings = regrouping.worth_holding(with_unused(found, unused), (), ())
        return new.model_copy(update={"warnings": warnings, "columns": columns, "groupings": groupings})

    tables = [table(was, p.expected, p.found, p.names) for was, p in zip(old.tables, fit.pairs, strict=False)]
    fields, new = old.fields, fit.found.fields
    if fields and new:
        if old.kind == "folder":
            new = regrouping.of_folder(fit.found).but(columns=usual.together(fit.found.files.values()))
        fields = table(
            fields,
            fields,
            new,
            {c.name: c.name for c in new.columns if c.name in {o.name for o in fields.columns}},
        )
    files = dict(old.files)
    for name, inner in fit.inner.items():
        suffix = PurePosixPath(name).suffix.lower()
        files[suffix] = widened(files[suffix], inner)
    strays = sum(count for line, count in fit.found.patterns.items() if not follows(line, old.pattern))
    changes: dict[str, object] = {
        "tables": tuple(tables) or old.tables,
        "fields": fields,
        "files": files,
        "strays": max(old.strays, strays),
        "filters": held if (held := filters.widened(old.filters or Filters(), fit.filters)).each else None,
    }
    changes["wording"] = tuple(word for word in old.wording if word in title_words(fit.found))
    sheets = tuple(
        dict.fromkeys(
            [
                *old.sheets,
                *(t.sheet for t in fit.found.tables if t.sheet and t not in [p.found for p in fit.pairs]),
            ]
        )
    )
    return old.model_copy(
        update=changes | {"unit": fit.found.unit or old.unit, "sheets": sheets if old.sheets else ()}
    )


def not_learnt(fit: Fit) -> list[Note]:
    """The doubts that a file like this one raises again, though this one is accepted."""

    def kind(each: Note) -> tuple[str, ...]:
        return each.code, each.values.get("file", ""), each.values.get("column", "")

    again = set(map(kind, compare(fit.file, widened(fit.expected, fit), fit.found).notes))
    return [each for each in fit.notes if each.doubt and kind(each) in again]


def with_what_is_new(old: Shape, new: Shape) -> Shape:
    """`old` fits an input on which a repair was tried, and `new` is what the mended script relies on there."""

    def column(was: Column, now: Column) -> Column:
        if was.optional and not now.optional:
            known = now.known and tuple(dict.fromkeys([*was.known, *now.known]))
            return now.model_copy(update={"also": was.also, "known": known})
        known = was.known and tuple(dict.fromkeys([*was.known, *now.named]))
        return was.model_copy(update={"named": now.named | was.named, "known": known})

    def table(was: Table) -> Table:
        now = {c.name: c for pair in pairs if pair.expected is was for c in pair.found.columns}
        return was.model_copy(update={"columns": tuple(column(c, now.get(c.name, c)) for c in was.columns)})

    pairs = compare("", old, new).pairs
    held = filters.joined(old.filters or Filters(), new.filters or Filters())
    tables = tuple(map(table, old.tables))
    return old.model_copy(update={"tables": tables, "filters": held if held.each else None})


async def up_to_date(box: RecipeSandbox, recipe: Recipe, samples: Sequence[Sample]) -> Recipe:
    """A recipe of the first format learns from its samples what a newer one does on saving. Its folder stays.

    It took a column for unused if its text did not name it, so now none is.
    """
    if recipe.manifest.v > 1:
        return recipe
    described, paths = dict[str, list[Shape]](), dict[str, str]()
    criteria = criteria_of(recipe.work)
    for number, sample in enumerate(samples):
        box.put(sample.inputs, folder := f".earlier/{number}")
        for key, path in sample.case.paths.items():
            paths.setdefault(key, f"{folder}/{path}")
            described.setdefault(key, []).append(await box.describe(f"{folder}/{path}"))

    def column(old: Column, new: Column | None) -> Column:
        learnt = (
            marked_column(new.but(optional=old.optional), criteria) if new and new.type == old.type else old
        )
        return learnt.model_copy(
            update={name: getattr(old, name) for name in old.model_fields_set}
            | {
                "optional": False,
                "known": old.known or learnt.known,
                "named": named_values.named(learnt, criteria),
            }
        )

    def shape(old: Shape, earlier: list[Shape]) -> Shape:
        pairs = next((fit.pairs for each in earlier if not (fit := compare("", old, each)).faults), [])
        found = [
            {name: next(c for c in p.found.columns if c.name == now) for name, now in p.names.items()}
            for p in pairs
        ]
        tables = [
            table.but(columns=tuple(column(c, now.get(c.name)) for c in table.columns))
            for table, now in zip(old.tables, [*found, *[{}] * len(old.tables)], strict=False)
        ]
        for at, pair in enumerate(pairs):
            unused = [now for c in pair.expected.columns if c.optional and (now := pair.names.get(c.name))]
            tables[at] = tables[at].but(
                groupings=regrouping.worth_holding(with_unused(pair.found, unused), (), ())
            )
        spaced = any(name.startswith(" ") for table in old.tables for name in table.header[1:])
        spaced = earlier[0].spaced if pairs and len(earlier) == 1 else spaced
        return old.model_copy(update={"tables": tuple(tables), "spaced": spaced})

    inputs = {
        key: each.but(shapes=tuple(shape(old, described.get(key, [])) for old in each.shapes))
        for key, each in recipe.manifest.inputs.items()
    }
    first = {key: each.shapes[0] for key, each in inputs.items() if key in paths}
    for key, learnt in (await filters.learnt(box, recipe, first, paths)).items():
        inputs[key] = inputs[key].but(shapes=(learnt, *inputs[key].shapes[1:]))
    return recipe.declaring(v=2, inputs=inputs)
