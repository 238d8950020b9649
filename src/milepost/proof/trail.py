"""What a figure or a file depends on, from the records of a run's calls."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from milepost.events import ToolFinished
from milepost.guest.text.numbers import numbers_in
from milepost.proof.parts import Part, parts_of, result_of
from milepost.record import Calculation, Chart, Flaw, Record, Step, Unfollowed


@dataclass(frozen=True)
class Origin:
    calls: tuple[str, ...]
    calculations: tuple[Calculation, ...]
    """The nearest to the result comes first."""
    flaws: tuple[Flaw, ...]
    files: tuple[str, ...]
    followed: bool
    unfollowed: tuple[Unfollowed, ...] = ()
    parts: tuple[Part, ...] = ()
    """What a figure is known to be made of. `calculations` has all that it may be."""
    beside: frozenset[str] = frozenset()
    """The ids of the flaws that reach none of its parts."""


@dataclass(frozen=True)
class _Link:
    call: str
    step: Step
    calculations: tuple[Calculation, ...]


class Trail:
    def __init__(self, calls: Iterable[ToolFinished]) -> None:
        """The calls of one sandbox, in order."""
        self._links: list[_Link] = []
        self._records: list[tuple[ToolFinished, Record, range]] = []
        for call in calls:
            if "record" in call.data:
                record, start = Record.model_validate(call.data["record"]), len(self._links)
                self._links += _links(call.call, record)
                self._records.append((call, record, range(start, len(self._links))))

    def of_value(self, value: float, tolerance: float) -> Origin | None:
        """From the latest calculation that gave it, or else the latest statement that printed it."""
        tolerance += abs(value) * 1e-12
        if not (origin := self._giving(value, tolerance)) or origin.parts:
            return origin
        if not (parts := parts_of(origin.calculations, value, tolerance)):
            return origin
        # One that has lost all its rows adds nothing, so no value shows whether it is a part.
        own = [
            *(part.calculation for part in parts),
            *(c for c in origin.calculations if c.by and not any(c.values)),
        ]
        reaching = {
            flaw.id
            for at, link in enumerate(self._links)
            for each in link.calculations
            if any(each is other for other in own)
            for flaw in _origin([replace(link, calculations=(each,))], self._links[:at]).flaws
        }
        return replace(origin, parts=parts, beside=frozenset(flaw.id for flaw in origin.flaws) - reaching)

    def _giving(self, value: float, tolerance: float) -> Origin | None:
        def among(numbers: Iterable[float], scale: int) -> bool:
            return any(abs(number * scale - value) <= tolerance for number in numbers)

        latest_first = list(enumerate(self._links))[::-1]
        for at, link in latest_first:
            for place, calculation in list(enumerate(link.calculations))[::-1]:
                if among(calculation.values, 1):
                    # One that read no file's rows was made from those before it.
                    own = (calculation,) if calculation.file else link.calculations[: place + 1]
                    parts: tuple[Part, ...] = ()
                    if calculation.file:
                        first = self._first_hand(calculation, at, partial(among, scale=1))
                        parts = (result_of(first, value, tolerance),)
                    return replace(_origin([_Link(link.call, link.step, own)], self._links[:at]), parts=parts)
        for scale in (1, 100):
            for at, link in latest_first:
                if among(link.step.printed, scale):
                    return _origin([link], self._links[:at])
            # A record keeps only so many of the numbers that were printed.
            for numbers, places in self._outputs[::-1]:
                if among(numbers, scale):
                    return _origin(self._links[places.start : places.stop], self._links[: places.start])
        return None

    def _first_hand(
        self, calculation: Calculation, at: int, gives: Callable[[Iterable[float]], bool]
    ) -> Calculation:
        """A result that is read back from the run's own file says nothing of the inputs' rows."""
        written = {path for link in self._links[:at] for path in link.step.wrote}
        earlier = self._links[:at] if calculation.file in written else []
        same = (
            each
            for link in reversed(earlier)
            for each in link.calculations
            if (each.operation, each.column) == (calculation.operation, calculation.column)
            and each.file
            and each.file not in written
            and gives(each.values)
        )
        return next(same, calculation)

    @cached_property
    def _outputs(self) -> list[tuple[set[float], range]]:
        return [
            ({*numbers_in(call.output.partition("[Flaw ")[0] if record.flaws else call.output)}, places)
            for call, record, places in self._records
        ]

    def of_file(self, path: str) -> Origin | None:
        """What its last write depends on."""
        for at, link in list(enumerate(self._links))[::-1]:
            if posixpath.normpath(path) in link.step.wrote:
                return _origin([link], self._links[:at], whole_tables=True)
        return None

    def of_record(self, record: Record) -> Origin:
        """What an expression depends on that was evaluated after the last call."""
        return _origin(_links("", record), self._links)

    def chart(self, path: str) -> Chart | None:
        path = posixpath.normpath(path)
        for _, record, _ in self._records[::-1]:
            drawn = [chart for chart in record.charts if chart.file == path]
            if drawn or path in record.wrote:
                return drawn[-1] if drawn else None
        return None

    def open_flaws(self) -> tuple[Flaw, ...]:
        """Those that the last calculations had."""
        last = next((record for _, record, _ in reversed(self._records) if record.calculations), None)
        return last.open_flaws if last else ()

    def flaws(self) -> tuple[Flaw, ...]:
        """All that were told to the actor."""
        return _distinct(flaw for _, record, _ in self._records for flaw in record.flaws)


def _links(call: str, record: Record) -> list[_Link]:
    known = dict(enumerate(record.calculations))
    return [
        _Link(call, step, tuple(known[at] for at in step.calculations if at in known))
        for step in record.steps or [Step(unfollowed=record.unfollowed)]
    ]


def _origin(last: Sequence[_Link], earlier: Sequence[_Link], whole_tables: bool = False) -> Origin:
    """Walks back from the `last` statements, to those that set what they use or wrote what they read."""
    chain: list[_Link] = []
    variables: set[str] = set()
    files: set[str] = set()
    columns: set[str] = set()

    def take(link: _Link) -> None:
        nonlocal whole_tables
        chain.append(link)
        variables.difference_update(link.step.sets)
        variables.update(link.step.uses)
        files.difference_update(link.step.wrote)
        files.update(link.step.read)
        columns.update(link.step.columns, (each.column for each in link.calculations if each.column))
        whole_tables |= any(each.operation == "table" for each in link.calculations)

    for link in reversed(last):
        take(link)
    for link in reversed(earlier):
        step = link.step
        unnarrowed = not columns and not any(each.calculations for each in chain)
        matters = whole_tables or unnarrowed or not step.only_column or step.only_column in columns
        changes = matters and variables.intersection(step.changes)
        if changes or variables.intersection(step.sets) or files.intersection(step.wrote):
            take(link)
    calculations = tuple(each for link in chain for each in reversed(link.calculations))
    read = tuple(dict.fromkeys(path for link in reversed(chain) for path in link.step.read))
    unfollowed = tuple(dict.fromkeys(why for link in chain for why in link.step.unfollowed))
    if read and not calculations and not unfollowed:
        unfollowed = ("other_library",)
    return Origin(
        calls=tuple(dict.fromkeys(link.call for link in reversed(chain) if link.call)),
        calculations=calculations,
        flaws=_distinct(flaw for each in calculations for flaw in each.flaws),
        files=read,
        followed=not unfollowed,
        unfollowed=unfollowed,
    )


def _distinct(flaws: Iterable[Flaw]) -> tuple[Flaw, ...]:
    found: dict[str, Flaw] = {}
    for flaw in flaws:
        # A count of rows says less than an amount.
        if flaw.id not in found or (found[flaw.id].amount is None and flaw.amount is not None):
            found[flaw.id] = flaw
    return tuple(found.values())
