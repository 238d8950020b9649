"""Whether a file has the shape that a recipe expects, and what has changed if not."""

from __future__ import annotations

import re
import unicodedata
from calendar import day_name
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from milepost.events import Json, Note
from milepost.features.recipes import causes, named_values, spreads, usual
from milepost.features.recipes.months import mentioned
from milepost.features.recipes.shapes import Column, Shape, Table
from milepost.guest.text.prose import is_key_column
from milepost.proof.wording import listed, note

_KEPT_TOTAL = "is kept, as it does not add up"


@dataclass(frozen=True)
class Rename:
    table: int
    column: int
    """Their positions in the expected shape."""
    old: str
    new: str
    suffix: str = ""
    """In a folder, that of the files."""


@dataclass
class Pair:
    expected: Table
    found: Table
    names: dict[str, str]
    """What each expected column is called now."""
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a found column, how the script spells those of its values that it would not recognise."""

    @property
    def dated(self) -> tuple[Column | None, Column | None]:
        """The column that tells the period, as it was expected and as it was found."""
        old = usual.dated(self.expected.columns)
        return old, next((c for c in self.found.columns if old and c.name == self.names.get(old.name)), None)


@dataclass
class Fit:
    file: str
    expected: Shape
    found: Shape
    likeness: float = 0.0
    """0 for a file that has nothing in common with the input, and 1 for one with all its names."""
    pairs: list[Pair] = field(default_factory=list)
    renames: list[Rename] = field(default_factory=list)
    """It fits only if a person confirms these."""
    faults: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    """For the receipt, if it is used."""
    inner: dict[str, Fit] = field(default_factory=dict)
    """Those of a folder's files."""
    suspects: list[Json] = field(default_factory=list)
    """Rows in doubt: those with some `values` in a `column` or, with no values, those that repeat it."""

    @property
    def changes(self) -> list[Note]:
        renamed = (note("recipe_renamed", file=self.file, old=r.old, new=r.new) for r in self.renames)
        return [*renamed, *self.faults]

    @property
    def rank(self) -> tuple[bool, float, int]:
        return not self.changes, self.likeness, -len(self.notes)

    def fault(self, code: str, **values: object) -> None:
        self.faults.append(note(f"recipe_{code}", file=self.file, **values))

    def say(self, code: str, **values: object) -> None:
        grouped = {name: f"{value:,}" if isinstance(value, int) else value for name, value in values.items()}
        self.notes.append(note(f"recipe_{code}", file=self.file, **grouped))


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


def wording_of(warning: str) -> str:
    return " ".join(re.findall(r"[A-Za-z]{3,}", re.sub(r'"[^"]*"', "", warning))[:5])


def follows(line: str, pattern: str) -> bool:
    kinds, wanted = line.split(), pattern.split()
    return len(kinds) >= len(wanted) and all(
        a == b or ("any" in (a, b) and "end" not in (a, b)) for a, b in zip(kinds, wanted, strict=False)
    )


def _family(shape: Shape) -> str:
    return {"jpeg": "png", "jpg": "png", "htm": "html"}.get(shape.format, shape.format)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _named(expected: Table, found: Table) -> dict[str, str]:
    names: dict[str, str] = {}
    for spelling in (str, _plain):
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
        _rows(fit, pair)
        _period(fit, pair)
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
    if not any(_KEPT_TOTAL in str(dict(each.values).get("warning")) for each in notes):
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


def _period(fit: Fit, pair: Pair) -> None:
    old, new = pair.dated
    if old and new:
        usual.period(fit.say, old, new, pair.found.rows, is_a_grid=bool(pair.expected.grain))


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
                _values(fit, column, by_name[name], pair)
            _labels(fit, pair, column, by_name[name])
            if name in column.also:
                fit.say("read_as", old=column.name, new=name)


def _labels(fit: Fit, pair: Pair, old: Column, new: Column) -> None:
    """A script that leaves out "Void" would count "VOID" and "Cancelled"."""
    known = {_plain(value): value for value in old.known}
    strange = [value for value in new.keys if value not in old.known] if known else []
    padded = {value: known.get(_plain(value).zfill(len(old.style))) for value in strange}
    if spellings := {value: usual_way for value, usual_way in padded.items() if usual_way}:
        pair.spellings[new.name] = spellings
    unknown = [value for value in strange if value not in spellings]
    if unknown and not usual.turns_over(old.known, new.keys):
        rows = sum(new.counts.get(value, 0) for value in unknown)
        fit.say(
            "new_values",
            column=new.name,
            values=listed(v[:40] for v in unknown),
            known=listed(old.known),
            count=rows or len(unknown),
        )
        fit.suspects.append({"column": old.name, "values": unknown[:200]})
    scale = pair.found.rows / pair.expected.rows if pair.found.rows and pair.expected.rows else 1
    if not named_values.recoded(fit.say, old, new, spellings, scale):
        usual.labels(fit.say, old, new, spellings)
    if old.unique and old.identifies and new.doubles > pair.found.repeats:
        fit.say("key_repeats", column=new.name, count=new.doubles)
        fit.suspects.append({"column": old.name, "values": []})


def _currency(column: Column) -> str:
    return re.sub(r"\{,?\}| ", "", column.style).replace("￥", "¥").replace("元", "¥") * (
        column.type == "number"
    )


def _values(fit: Fit, old: Column, new: Column, pair: Pair) -> None:
    rows = pair.expected.rows, pair.found.rows
    if old.type != new.type and (old.type in ("number", "date") or (new.type == "empty" and not old.gaps)):
        if new.type == "empty":
            return fit.fault("empty_column", column=new.name)
        return fit.fault(f"not_{old.type}s", column=new.name, example=new.odd or f"{new.typical:g}")
    if new.unread and new.form != old.form:
        return fit.fault("not_dates" if new.odd else "other_dates", column=new.name, example=new.odd)
    if _currency(old) and _currency(new) and _currency(old) != _currency(new):
        fit.say("other_unit", old=_currency(old), new=_currency(new))
    if new.gaps and not old.gaps:
        fit.say("gaps", column=new.name, count=new.gaps)
    elif usual.more_than_chance(old.gaps, rows[0], new.gaps, rows[1]):
        fit.say("more_gaps", column=new.name, count=new.gaps, old=old.gaps)
    # A whole column that has lost its zeros gets them back for certain.
    if 0 < len(new.shortest) < old.least_width and not (old.style and new.type == "number"):
        fit.say(
            "zeros_restored" if old.style and new.width else "zeros_lost",
            column=new.name,
            example=new.shortest,
        )
    elif new.spellings and not old.spellings:
        fit.say("spellings", column=new.name, values=new.spellings)
    if old.type == "number" and not old.identifies and not is_key_column(old.name):
        usual.amounts(fit.say, old, new, *rows)
    if usual.piles_up(old, new, *rows) and new.zeros < new.pile:
        fit.say("pile", column=new.name, value=new.commonest[:40], count=new.pile, old=old.pile)


def _rows(fit: Fit, pair: Pair) -> None:
    old, new = pair.expected, pair.found
    keyed = any(column.unique and column.type != "date" for column in old.columns)
    # Without a key, a long file has a few rows alike by chance.
    many = old.rows >= 20 and usual.more_than_chance(
        old.repeats * new.rows // old.rows, old.rows, new.repeats, new.rows
    )
    doubled = new.rows >= 8 and new.repeats / new.rows >= old.repeats / max(old.rows, 1) + 0.45
    if (new.repeats and (keyed or old.grain) and not old.repeats) or many or doubled:
        fit.say("repeats", count=new.repeats)
        fit.suspects.append({"column": "", "values": []})
    elif old.grain and new.alike and {pair.names.get(name) for name in old.grain} <= set(new.grain):
        fit.say("key_repeats", column=" + ".join(old.grain), count=new.alike)
    elif old.twins is not None and _more_twins(old, new):
        fit.say("twins", count=new.twins, old=old.twins)
    if new.ragged and not old.ragged:
        fit.say("ragged", count=new.ragged)
    unused = {c.name for c in new.columns} - {pair.names.get(c.name) for c in old.columns if not c.optional}
    for warning in new.warnings:
        if wording_of(warning) not in old.warnings and not warning.startswith(
            tuple(f'"{c}"' for c in unused)
        ):
            fit.say("warning", warning=warning)
    fewest = old.fewest or old.rows
    if new.rows and fewest >= 20 and new.rows < min(fewest * 0.55, fewest - 4 * fewest**0.5):
        fit.say("few_rows", old=old.rows, new=new.rows)


def _more_twins(old: Table, new: Table) -> bool:
    # By chance they grow with the square of the rows.
    before = (old.twins or 0) * max(new.rows, old.rows) // max(old.rows, 1)
    return usual.more_than_chance(before, old.rows, new.twins or 0, new.rows)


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
            new = new.but(columns=usual.together(fit.found.files.values()))
        pair, by_name = Pair(old, new, {}), {column.name: column for column in new.columns}
        for column in (column for column in old.columns if column.name in by_name):
            pair.names[column.name] = column.name
            if not column.optional:
                _values(fit, column, by_name[column.name], pair)
            _labels(fit, pair, column, by_name[column.name])
        if pair.spellings:
            fit.say(
                "spellings",
                column=listed(pair.spellings),
                values=listed(v for each in pair.spellings.values() for v in each),
            )
        _rows(fit, pair)
        _period(fit, pair)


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
