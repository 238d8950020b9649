"""Ties a script's claims to the values of the auditor's programs.

A figure's place is known by the words that the script types round it. On saving, each place is tied to the
variables of the auditor that gave its figure, and every later run looks there.
"""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, starmap

from milepost.events import Json
from milepost.features.recipes.format import Place, Recipe
from milepost.features.recipes.topics import Topic
from milepost.guest.text.numbers import number
from milepost.guest.text.prose import words
from milepost.proof import file_roles
from milepost.proof.audit import agrees
from milepost.proof.claims import Claim
from milepost.proof.findings import Findings
from milepost.proof.wording import note

ANY_ROW = "*"
Key = tuple[str, str, int]
Found = tuple[str, float]
"""A value, after its address."""


@dataclass
class Values:
    """What the auditor's programs ended with: by program and variable, then by label."""

    numbers: dict[str, dict[str, float]] = field(default_factory=dict)
    in_order: dict[str, list[float]] = field(default_factory=dict)
    """The same, with those whose label another has too."""
    names: dict[str, str] = field(default_factory=dict)
    errors: list[Json] = field(default_factory=list)

    def add(self, program: str, found: Sequence[Sequence[object]]) -> None:
        for variable, label, value in found:
            if isinstance(value, int | float):
                self.numbers.setdefault(f"{program} {variable}", {})[str(label)] = value
                self.in_order.setdefault(f"{program} {variable}", []).append(value)
            else:
                self.names[f"{program} {variable}|{label}"] = str(value)

    def add_rows(self, program: str, name: str, table: str) -> None:
        """`table` is CSV with a header. A row goes by its texts, and also by its place."""
        for place, row in enumerate(list(csv.reader(table.splitlines()))[1:]):
            label = "\t".join(cell for cell in row if number(cell) is None)
            cells = [
                (f"{name}.{at}", value) for at, cell in enumerate(row) if (value := number(cell)) is not None
            ]
            self.add(program, [(column, f"#{place}", value) for column, value in cells])
            for column, value in cells if label else ():
                self.numbers[f"{program} {column}"][label] = value

    def at(self, address: str, line: str) -> list[float]:
        variable, _, label = address.rpartition("|")
        held = self.numbers.get(variable, {})
        if label != ANY_ROW:
            return [held[label]] if label in held else []
        return [value for name, value in held.items() if names_the_row(name, line)]

    def of(self, place: Place, claim: Claim) -> list[Found]:
        return [(address, value) for address in place.audit for value in self.at(address, claim.stated.line)]


def names_the_row(label: str, line: str) -> bool:
    parts = [part.casefold() for part in label.split("\t") if part and not part.startswith("#")]
    # A single letter is the name of a blank, unless it is a cell of its own.
    cells = {cell.strip(" *") for cell in line.casefold().split("|")}
    return bool(parts) and all(
        p in cells or ((len(p) > 2 or not p.isascii()) and p in line.casefold()) for p in parts
    )


def name_of(file: str, outputs: Sequence[str]) -> str:
    return str(outputs.index(file) + 1) if file in outputs else file_roles.suffix(file)


def keys_of(findings: Findings, recipe: Recipe, outputs: Sequence[str]) -> dict[Claim, Key]:
    """`recipe` has its blanks still open, so neither a month nor any word of the data is part of a key."""
    typed, keys = words("\n".join(recipe.work.values())), {}
    for (file, _), group in groupby(findings.claims, lambda claim: (claim.file, claim.stated.offset)):
        name = name_of(file, outputs)
        for count, claim in enumerate(group, 1):
            stated = claim.stated
            said = " ".join(
                sorted(w for w in words(stated.header or stated.line) & typed if not w[0].isdigit())
            )
            cell = stated.line.count("|", 0, stated.numeral.start - stated.offset)
            keys[claim] = (name, f"| {said}", cell) if stated.header else (name, said, count)
    return keys


def bind(
    keys: Mapping[Claim, Key],
    topics: Mapping[Claim, Topic],
    values: Values,
    final: Collection[str],
    labels: Collection[Claim],
) -> tuple[Place, ...]:
    """`final` are the variables that auditors handed in, and `labels` the numbers that are no results."""
    by_place: dict[Key, dict[Claim, list[str]]] = {}
    for claim, key in keys.items():
        by_place.setdefault(key, {})[claim] = (
            [] if claim in labels else list(_addresses(claim, values, final))
        )

    def place(key: Key, found: Mapping[Claim, Sequence[str]]) -> Place:
        marks = "".join("0" if claim in labels else "1" for claim in found)
        tied = {topics[claim] for claim, addresses in found.items() if addresses}
        untied = {topics[claim] for claim in found if tied and claim not in labels} - tied
        return Place(
            file=key[0],
            words=key[1],
            at=key[2],
            label="1" not in marks,
            results=marks * (len(set(marks)) > 1),
            audit=tuple(dict.fromkeys(address for addresses in found.values() for address in addresses)),
            rows=len(found),
            about=tuple(sorted(topic.name for topic in tied if topic.from_data)),
            unlike=tuple(sorted(topic.name for topic in untied)),
        )

    return tuple(starmap(place, by_place.items()))


def _addresses(claim: Claim, values: Values, final: Collection[str]) -> Iterator[str]:
    """In the latest program that has the figure. What it handed in counts before what it had on the way."""
    same = [
        (name, label)
        for name, held in values.numbers.items()
        if not name.split()[1].startswith("zip.")
        for label, v in held.items()
        if agrees(claim, v)
    ]
    same = [each for each in same if each[0].split()[0] == same[0][0].split()[0]]
    rows = [name for name, label in same if names_the_row(label, claim.stated.line)]
    others = [(name, label) for name, label in same if name not in rows]
    placed = [each for each in others if not each[1] or each[1].startswith("#")]
    handed_in = [each for each in others if each[0] in final]
    printed = [each for each in placed if each[0].split()[1] == "print"][-1:]
    named = [each for each in placed if each[0].split()[1] != "print"]
    chosen = handed_in or named[-2:] or printed or ([] if rows else others[-2:])
    yield from (f"{name}|{label}" for name, label in chosen)
    yield from (f"{name}|{ANY_ROW}" for name in rows)


def without_typed(
    places: Sequence[Place], findings: Findings, keys: Mapping[Claim, Key], old: Values, new: Values
) -> tuple[Place, ...]:
    """After a run on other inputs: a value that the auditor typed in stays as it was while the figure moves."""

    def holds(place: Place, address: str) -> bool:
        claims = [claim for claim, key in keys.items() if key == place.key]
        moved = address.endswith(ANY_ROW) or old.at(address, "") != new.at(address, "")
        return moved or not claims or any(agrees(c, value) for c in claims for value in new.at(address, ""))

    return tuple(place.but(audit=tuple(a for a in place.audit if holds(place, a))) for place in places)


def names_given(findings: Findings, values: Values, final: Collection[str]) -> tuple[str, ...]:
    """Where the auditor has the answer to "which one?"."""
    said = " ".join(findings.texts.values()).casefold()
    handed_in = {
        address: name for address, name in values.names.items() if address.rpartition("|")[0] in final
    }
    return tuple(a for a, name in handed_in.items() if name != "label" and name and name.casefold() in said)


def names_kept(findings: Findings, addresses: Sequence[str], values: Values) -> tuple[str, ...]:
    """After a run with other labels: a name that the result no longer has was typed, or picked by a typed one."""
    said = " ".join(findings.texts.values()).casefold()
    return tuple(address for address in addresses if values.names.get(address, "").casefold() in said)


def settle_names(findings: Findings, addresses: Sequence[str], values: Values) -> None:
    said = " ".join(findings.texts.values()).casefold()
    for name in filter(None, map(values.names.get, addresses)):
        if name.casefold() in said:
            findings.answer_confirmed, findings.found = True, name
        else:
            findings.notes.append(note("audit_finds_otherwise", theirs=name))
