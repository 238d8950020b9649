"""Whether a file has the shape that a recipe expects, and what has changed if not."""

from __future__ import annotations

import re
from calendar import day_name
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from milepost.events import Note
from milepost.features.recipes import causes, regrouping, spreads, usual
from milepost.features.recipes.fit import Fit, Pair, Rename
from milepost.features.recipes.months import mentioned
from milepost.features.recipes.named_values import plain
from milepost.features.recipes.shapes import Shape, Table
from milepost.features.recipes.value_drift import hold_labels, hold_period, hold_rows, hold_values
from milepost.proof.wording import listed, note

_KEPT_TOTALS = ("table.kept", "table.kept_nearly")


def compare(file: str, expected: Shape, found: Shape) -> Fit:
    fit = Fit(file, expected, found)
    if found.problem:
        fit.fault("unreadable", cause=causes.of_file(found.problem))
    elif found.kind != expected.kind or (found.kind == "other" and _family(found) != _family(expected)):
        was, now = (causes.kind(each.format or each.kind) for each in (expected, found))
        fit.fault("other_kind", expected=was, found=now)
    elif found.kind == "other":
        fit.likeness = 1
    else:
        {"table": _tables, "text": _lines, "json": _keys, "folder": _files}[found.kind](fit)
    return fit


def name_likeness(one: str, other: str) -> float:
    """Dates and numbers in a name change from run to run."""
    first, second = (
        re.sub(r"[\d\W_]+", " ", PurePosixPath(name).stem.casefold()).strip() for name in (one, other)
    )
    return SequenceMatcher(None, first, second).ratio()


def follows(line: str, pattern: str) -> bool:
    kinds, wanted = line.split(), pattern.split()
    return len(kinds) >= len(wanted) and all(
        a == b or ("any" in (a, b) and "end" not in (a, b)) for a, b in zip(kinds, wanted, strict=False)
    )


def _family(shape: Shape) -> str:
    return {"jpeg": "png", "jpg": "png", "htm": "html"}.get(shape.format, shape.format)


def _named(expected: Table, found: Table) -> dict[str, str]:
    names: dict[str, str] = {}
    for spelling in (str, plain):
        for column in expected.columns:
            free = {spelling(c.name): c.name for c in reversed(found.columns) if c.name not in names.values()}
            known = (free[key] for key in map(spelling, (column.name, *column.also)) if key in free)
            if column.name not in names and (name := next(known, None)) is not None:
                names[column.name] = name
    return names


def _likeness(expected: Table, found: Table) -> float:
    alike = [c.type for c in expected.columns] == [c.type for c in found.columns]
    return max(len(_named(expected, found)) / len(expected.columns), 0.1 if alike else 0)


def _tables(fit: Fit) -> None:
    free, scores = list(fit.found.tables), []
    for number, expected in enumerate(fit.expected.tables):
        place = (expected.sheet, expected.table)
        # A sheet that still has its name is the one, even if another has columns more like the old ones.
        ranked = sorted(
            free,
            key=lambda t: (
                (t.sheet, t.table) == place and _likeness(expected, t) >= 0.5,
                _likeness(expected, t),
                t.default == expected.default,
            ),
            reverse=True,
        )
        scores.append(_likeness(expected, ranked[0]) if ranked else 0)
        if not scores[-1]:
            has = listed(column.name for table in ranked[:1] for column in table.columns)
            fit.fault("no_table", expected=listed(c.name for c in expected.columns), found=has or "-")
            continue
        free.remove(found := ranked[0])
        if (found.sheet, found.table) != place and any(_likeness(expected, t) == scores[-1] for t in free):
            fit.say("sheet_guessed", sheet=found.sheet or found.table)
        fit.pairs.append(pair := Pair(expected, found, _named(expected, found)))
        said = len(fit.notes)
        _columns(fit, number, pair)
        hold_rows(fit, pair)
        rest = len(fit.notes)
        hold_period(fit, pair)
        # That a file is cut short comes first, as it explains much of the rest.
        fit.notes[said:] = [*fit.notes[rest:], *fit.notes[said:rest]]
        regrouping.hold(fit, pair)
        told = [each.values.get("column", "") for each in (*fit.notes[said:], *fit.faults)]
        fit.notes += spreads.moved(fit.file, expected.measures, found.measures, pair.names, told)
        fit.notes[said:] = _cause_first(fit, fit.notes[said:])
    if twins := [t for t in free if t.sheet not in fit.expected.sheets and _is_twin(t, fit)]:
        fit.say("sheet_unread", sheet=listed(table.sheet or "" for table in twins))
    if fit.expected.unit and fit.found.unit and fit.expected.unit != fit.found.unit:
        fit.say("other_unit", old=fit.expected.unit, new=fit.found.unit)
    else:
        _title(fit)
    fit.likeness = sum(scores) / len(scores) if scores else 1


def _title(fit: Fit) -> None:
    """The same title with a word or two changed says something new of the rows. Another title does not."""
    was, now = fit.expected.wording, title_words(fit.found)
    gone, fresh = [word for word in was if word not in now], [word for word in now if word not in was]
    if gone and fresh and len(gone) <= len(now) / 2:
        fit.say("title_changed", old=" ".join(gone), new=" ".join(fresh))


def _cause_first(fit: Fit, notes: list[Note]) -> list[Note]:
    """A total that is taken for a row also looks like a gap in each column, and like an outlier."""
    if not any(each.values.get("warned") in _KEPT_TOTALS for each in notes):
        return notes
    others = (
        each
        for each in notes
        if each.code != "recipe_outlier"
        and (each.code, str(dict(each.values).get("count"))) != ("recipe_gaps", "1")
    )
    return [note("recipe_total_counted", file=fit.file), *others]


def title_words(shape: Shape) -> tuple[str, ...]:
    others = {*(day[:3].casefold() for day in day_name), *map(str.casefold, day_name)}
    others |= {word.casefold() for name in shape.sheets for word in re.findall(r"\w+", name)}
    words = re.findall(r"\w+", shape.title.casefold())
    return tuple(
        w for w in dict.fromkeys(words) if w.isalpha() and w not in others and not mentioned(w, (2000, 1))
    )


def _is_twin(table: Table, fit: Fit) -> bool:
    return bool(table.sheet) and any(_likeness(pair.expected, table) == 1 for pair in fit.pairs)


def _columns(fit: Fit, number: int, pair: Pair) -> None:
    expected, found = pair.expected.columns, pair.found.columns
    if not pair.found.rows:
        return fit.fault("unreadable", cause=causes.of_file("no_rows"))
    extra = [column for column in found if column.name not in pair.names.values()]
    # A column that is not needed takes its old place first, so that it is offered for no other.
    for place, column in sorted(enumerate(expected), key=lambda item: not item[1].optional):
        if column.name in pair.names:
            continue
        alike = [
            c for c in extra if c.type == column.type and (not column.optional or found.index(c) == place)
        ]
        alike.sort(
            key=lambda c: (found.index(c) == place, SequenceMatcher(None, c.name, column.name).ratio())
        )
        if alike:
            extra.remove(alike[-1])
            pair.names[column.name] = alike[-1].name
            if not column.optional:
                fit.renames.append(Rename(number, place, column.name, alike[-1].name))
        elif not column.optional:
            fit.fault("no_column", column=column.name, found=listed(c.name for c in found))
    extra = [column for column in extra if column.name not in pair.expected.ignored]
    if bearing := [column for column in extra if usual.may_bear(column, pair.found.rows)]:
        told = (f"{c.name} ({listed(c.counts)})" if c.type == "text" else c.name for c in bearing)
        fit.say("new_numbers", columns=listed(told))
    if idle := [column.name for column in extra if column not in bearing]:
        fit.say("new_columns", columns=listed(idle))
    by_name = {column.name: column for column in found}
    for column in expected:
        if (name := pair.names.get(column.name)) is not None:
            if not column.optional:
                hold_values(fit, column, by_name[name], pair)
            hold_labels(fit, pair, column, by_name[name])
            if name in column.also:
                fit.say("read_as", old=column.name, new=name)


def _lines(fit: Fit) -> None:
    old, new = fit.expected, fit.found
    strays = sum(count for line, count in new.patterns.items() if not follows(line, old.pattern))
    fit.likeness = max(0.1, 1 - strays / new.lines)
    if strays > new.lines / 2:
        usual = max(new.patterns, key=new.patterns.__getitem__)
        fit.fault("other_lines", output=f'They began "{old.pattern}", and now begin "{usual}".')
    elif strays / new.lines > 2 * old.strays / max(old.lines, 1):
        fit.say("stray_lines", count=strays, total=new.lines)
    if not fit.faults:
        _fields(fit)


def _keys(fit: Fit) -> None:
    old, new = (
        [c.name for c in shape.fields.columns] if shape.fields else [] for shape in (fit.expected, fit.found)
    )
    fit.likeness = max(0.1, len(set(old) & set(new)) / len(old)) if old else 1
    needed = [c.name for c in fit.expected.fields.columns if not c.optional] if fit.expected.fields else []
    fields = fit.found.fields
    if fields and fit.expected.fields and any(c.optional or c.counts for c in fit.expected.fields.columns):
        fresh = (c for c in fields.columns if c.name not in (*old, *fit.expected.fields.ignored))
        if bearing := [c.name for c in fresh if usual.may_bear(c, fields.rows)]:
            fit.say("new_numbers", columns=listed(bearing))
    for key in (key for key in needed if key not in new):
        fit.fault("no_column", column=key, found=listed(new))
    _fields(fit)


def _fields(fit: Fit) -> None:
    if (old := fit.expected.fields) and (new := fit.found.fields):
        if fit.found.kind == "folder":
            new = regrouping.of_folder(fit.found).but(columns=usual.together(fit.found.files.values()))
        pair, by_name = Pair(old, new, {}), {column.name: column for column in new.columns}
        for column in (column for column in old.columns if column.name in by_name):
            pair.names[column.name] = column.name
            if not column.optional:
                hold_values(fit, column, by_name[column.name], pair)
            hold_labels(fit, pair, column, by_name[column.name])
        if pair.spellings:
            fit.say(
                "spellings",
                column=listed(pair.spellings),
                values=listed(v for each in pair.spellings.values() for v in each),
            )
        hold_rows(fit, pair)
        hold_period(fit, pair)
        regrouping.hold(fit, pair)


def _files(fit: Fit) -> None:
    fit.likeness = 1
    for suffix, expected in fit.expected.files.items():
        alike = {name: shape for name, shape in fit.found.files.items() if name.lower().endswith(suffix)}
        if not alike:
            fit.likeness = 0
            fit.fault("other_kind", expected=f"*{suffix}", found=listed(fit.found.files) or "-")
        for name, shape in alike.items():
            inner = fit.inner[name] = compare(f"{fit.file}/{name}", expected, shape)
            renames = (replace(rename, suffix=suffix) for rename in inner.renames)
            fit.renames += [rename for rename in renames if rename not in fit.renames]
            inner.renames = []
            fit.faults += inner.faults
            fit.notes += inner.notes
    _fields(fit)
