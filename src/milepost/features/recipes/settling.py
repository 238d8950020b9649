"""Holds each figure of a run to the auditor's values that its place is tied to.

A value that agrees confirms the figure. One that differs disputes it only where it is known to be of the same thing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from milepost.features.recipes.format import Place
from milepost.features.recipes.second_program import ANY_ROW, Found, Key, Values, names_the_row
from milepost.features.recipes.topics import Topic
from milepost.proof import arithmetic
from milepost.proof.audit import agrees, as_written
from milepost.proof.claims import Claim
from milepost.proof.findings import Findings


def settle(
    findings: Findings,
    keys: Mapping[Claim, Key],
    topics: Mapping[Claim, Topic],
    places: Sequence[Place],
    values: Values,
) -> list[Claim]:
    """Returns the figures that differ from a value which may or may not be of the same thing. They stay open."""
    known, rows, loose = {place.key: place for place in places}, Counter(keys.values()), []
    seen: Counter[Key] = Counter()
    differing: dict[Claim, Place] = {}
    for claim, key in keys.items():
        place = known.get(key) or _nearest(key, places, claim.stated.is_bare)
        seen[key] += 1
        if not claim.is_open or not place:
            continue
        theirs = values.of(place, claim)
        marks = place.results if len(place.results) == rows[key] else ""
        if place.label or marks[seen[key] - 1 : seen[key]] == "0":
            claim.status = "label"
        elif any(agrees(claim, value) for _, value in theirs):
            claim.confirm("audit")
        elif place.key == key and (_by_name(theirs) or len(theirs) >= (marks.count("1") or rows[key])):
            differing[claim] = place
        else:
            loose.append(claim)
    tied, unsure = _Tied(keys, topics, known, values), []
    for claim, place in differing.items():
        if tied.is_in_its_row(claim, place):
            claim.confirm("audit")
        elif not (theirs := tied.left_for(claim, place)):
            loose.append(claim)
        elif against := tied.of_the_same_thing(claim, place, theirs):
            nearest = min(against, key=lambda value: abs(value - claim.stated.value))
            claim.status, claim.other = "disputed", as_written(claim, nearest)
        else:
            unsure.append(claim)
    for claim in list(arithmetic.derived(loose, [c for c in findings.claims if c.status == "confirmed"])):
        claim.confirm("arithmetic")
    return unsure


def _by_name(theirs: Sequence[Found]) -> list[Found]:
    return [each for each in theirs if each[0].endswith(ANY_ROW)]


@dataclass
class _Tied:
    """What is known of a figure that differs from every value of its place."""

    keys: Mapping[Claim, Key]
    topics: Mapping[Claim, Topic]
    places: Mapping[Key, Place]
    values: Values

    def __post_init__(self) -> None:
        self.claims: dict[Key, list[Claim]] = {}
        for claim, key in self.keys.items():
            self.claims.setdefault(key, []).append(claim)
        self.resized = [p for key, p in self.places.items() if len(self.claims.get(key, ())) != p.rows]

    def is_in_its_row(self, claim: Claim, place: Place) -> bool:
        """A sentence that quoted a column's cell quotes a confirmed one again, from the row that it now names."""
        return any(
            cell.status == "confirmed"
            and _quotes(claim, cell)
            and any(agrees(claim, v) and agrees(cell, v) for _, v in self.values.of(column, cell))
            for key, column in self.places.items()
            if {*column.audit} & {*place.audit}
            for cell in self.claims.get(key, ())
        )

    def left_for(self, claim: Claim, place: Place) -> list[Found]:
        """Without the values of the other rows. The auditor may have none for a row that is new."""
        theirs, rows = self.values.of(place, claim), self.claims[place.key]
        if named := _by_name(theirs):
            return named
        left = [each for each in theirs if not any(agrees(row, each[1]) for row in rows)]
        return left or (theirs if place not in self.resized and self._is_known(claim, place) else [])

    def of_the_same_thing(self, claim: Claim, place: Place, theirs: Sequence[Found]) -> list[float]:
        if self.topics[claim].name in place.unlike:
            return []
        if _by_name(theirs):
            return [value for _, value in theirs]
        return [
            each[1] for each in theirs if self._is_known(claim, place) and not self._has_slid(claim, *each)
        ]

    def _is_known(self, claim: Claim, place: Place) -> bool:
        topic = self.topics[claim]
        return place.follows or not topic.from_data or topic.name in place.about

    def _has_slid(self, claim: Claim, address: str, value: float) -> bool:
        """In a list that holds a table's cells, a row more or less moves another figure's value to this address."""

        def repeats_it(other: Claim) -> bool:
            place = self.places.get(self.keys[other])
            is_alike = _quotes(claim, other) or not self.topics[other].from_data
            return bool(place and address in place.audit and is_alike)

        variable = address.rpartition("|")[0]
        return any(a.startswith(f"{variable}|") for place in self.resized for a in place.audit) and any(
            agrees(other, value) and not repeats_it(other) for other in self.keys
        )


def _quotes(claim: Claim, cell: Claim) -> bool:
    """Its sentence names the cell's row."""
    label = cell.stated.line.strip().strip("|").split("|")[0].strip(" *")
    sentence = claim.stated.line[slice(*claim.stated.sentence)]
    return bool(cell.stated.header) and not claim.stated.header and names_the_row(label, sentence)


def _nearest(key: Key, places: Sequence[Place], may_be_a_label: bool) -> Place | None:
    """A sentence may change a word with its figures, as from rose to fell."""

    def likeness(place: Place) -> float:
        return SequenceMatcher(None, place.words.split(), key[1].split()).ratio()

    nearest = max(
        (p for p in places if (p.file, p.at) == (key[0], key[2]) and (may_be_a_label or not p.label)),
        key=likeness,
        default=None,
    )
    return nearest if nearest and likeness(nearest) >= 0.6 else None
