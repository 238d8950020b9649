"""Which rows are totals. A label only raises the question, and the arithmetic answers it."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from ..text.total_words import is_average, is_label, may_hold_a_label, plain_label
from .kinds import cell_at, column_kinds, extent, filled, kind_of
from .sums import Match, Sums, amount, compare
from .table import Doubt, Row, doubt, quoted

_LONGEST_GROUP = 300


def total_label(row: Row) -> str:
    words = (cell for cell in filled(row[:40]) if kind_of(cell) == "text")
    return next(filter(is_label, islice(words, 3)), "")


@dataclass
class Suspect:
    place: int
    row: Row
    label: str
    bare: bool
    """It lacks a label or a date that the rows above all have."""
    match: Match | None = None
    """Set if the row is a total."""
    nearest: Match | None = None
    whole: bool = False
    """It adds up every row of the table."""

    @property
    def kind(self) -> str:
        return self.label.casefold()

    @property
    def family(self) -> int | None:
        """Labels such as "Ohio total" and "Utah total" differ, but stand in one column."""
        return next((at for at, cell in enumerate(self.row) if cell.strip() == self.label), None)


class Ledger:
    """Takes a table's rows in order, and holds back those that may be totals until it is closed."""

    def __init__(self, names: Row) -> None:
        self.names = names
        self.ordinary: set[str] = set()
        """Labels, such as "Total protein", that have proved to belong to real rows."""
        self.totals: list[Suspect] = []
        self.notes: list[str] = []
        self.warnings: list[Doubt] = []
        self._held: list[Suspect] = []
        self._sums, self._doubtful = Sums(), Sums()
        self._waiting: list[Row] = []
        self._recent: deque[Row] = deque(maxlen=_LONGEST_GROUP)
        self._starts: deque[tuple[Sums, Sums]] = deque(maxlen=40)
        """The sums as they stood after each held row, where a group may begin."""
        self._first: Row = []
        self._left, self._searches = 0, 200

    def sift(self, rows: list[Row], places: list[int], *, last: bool) -> list[Row]:
        """The rows that are surely data."""
        if rows and not self._first:
            self._first, self._left = rows[0], min(extent(row)[0] for row in rows[:16])
        data: list[Row] = []
        start, left, has_labels = 0, self._left, may_hold_a_label(chain.from_iterable(rows))
        for at, row in enumerate(rows):
            final = last and at == len(rows) - 1
            if final or not cell_at(row, left) or (has_labels and may_hold_a_label(row)):
                label = total_label(row)
                if label or final or all(kind_of(cell) in ("number", "") for cell in filled(row)):
                    self._take(rows[start:at], data)
                    start = at + self._holds(places[at], row, label, final)
        self._take(rows[start:], data)
        self._add_waiting()
        return data

    def add(self, sums: Sums) -> None:
        """Rows that were added up elsewhere."""
        self._sums += sums
        self._recent.clear()

    def close(self) -> list[Suspect]:
        """Settles `totals`, and gives back the held rows that are kept."""
        cleared = self._look_at_the_top()
        for each in self._held:
            each.whole = bool(each.match and each.match.parts >= self._sums.rows)
        failed = [each for each in self._held if not each.match]
        # To leave out only those of a kind that happen to add up would skew every sum by group.
        kinds = {each.kind for each in failed}
        families = Counter(each.family for each in failed if each.bare or plain_label(each.label))
        kept: list[Suspect] = []
        for each in self._held:
            spared = each.kind in kinds or families[each.family] > 1
            (self.totals if each.match and (each.whole or not spared) else kept).append(each)
        for each in self.totals:
            self.warnings += self._disagreement(each)
        self._say_what_was_checked(bool(kept))
        self.warnings += self._doubts(kept)
        if self.ordinary:
            self.notes.append(f"Rows such as {quoted(min(self.ordinary))} are kept: they add up no others.")
        return cleared + kept

    def _take(self, rows: list[Row], data: list[Row]) -> None:
        data += rows
        self._waiting += rows
        self._recent.extend(rows[-_LONGEST_GROUP:])

    def _add_waiting(self) -> None:
        if self._waiting:
            self._sums, self._waiting = self._sums + Sums.of(self._waiting), []

    def _holds(self, place: int, row: Row, label: str, final: bool) -> bool:
        above = list(islice(reversed(self._recent), 8))
        plain, dated = plain_label(label), any(kind_of(cell) == "date" for cell in filled(row))
        bare = not dated and _lacks_labels(row, above)
        if not (label or bare or final) or (label in self.ordinary and not bare and not final):
            return False
        self._add_waiting()
        suspect = Suspect(place, row, label, bare)
        for sums in self._groups(suspect):
            match = compare(row, sums, mean=is_average(label))
            if self._is_total(suspect, match, dated):
                if not suspect.match or len(match.fitting) > len(suspect.match.fitting):
                    suspect.match = match
                if not match.off:
                    break
            elif match.off and not suspect.nearest:
                suspect.nearest = match
        # A row of a group that nearly adds up, or that leads the table, is in doubt whatever its label.
        near = suspect.nearest and suspect.nearest.parts > 2 and not dated and self._is_near(suspect)
        leading = label and not dated and not self._sums.rows and not self._held
        if not (suspect.match or plain or (label and bare) or near or leading):
            if label and len(self.ordinary) < 1000:
                self.ordinary.add(label)
            if final and self._sums.rows > 2 and _looks_summed(row, self._sums, bare):
                self.warnings.append(
                    doubt(
                        "table.last_row",
                        f"The last row, {_shown(row)}, is kept, but it may be a total: it adds up the rows above.",
                        cells=_shown(row),
                    )
                )
            return False
        if not suspect.match and not bare and not near and not leading and self._is_common(label):
            return False
        self._held.append(suspect)
        if not suspect.match:
            self._doubtful += Sums.of([row])
        self._starts.append((self._sums, self._doubtful))
        return True

    def _is_common(self, label: str) -> bool:
        """A value such as "Total" in a column of categories is warned about once, and then let through."""
        if sum(not each.match and each.label == label for each in self._held[-200:]) >= 100:
            self.ordinary.add(label)
        return label in self.ordinary

    def _is_near(self, suspect: Suspect) -> bool:
        off = suspect.nearest.off if suspect.nearest else {}
        close = any(abs(amount(suspect.row[at]).real - added) < abs(added) / 10 for at, added in off.items())
        return close and (suspect.bare or bool(suspect.label))

    def _groups(self, suspect: Suspect) -> Iterator[Sums]:
        """The sums that a total in this place might give, the likeliest first."""
        origin = (Sums(), Sums())
        starts = list(reversed(self._starts))
        for sums, doubtful in [*starts[:1], origin, *starts[1:]]:
            group, more = self._sums - sums, self._doubtful - doubtful
            yield from [group] * bool(group.rows) + [group + more] * bool(more.rows)
        if suspect.label and self._searches:
            self._searches -= 1
            group, enough = Sums(), 4 if suspect.bare or plain_label(suspect.label) else 8
            for row in reversed(self._recent):
                group += Sums.of([row])
                # Among so many tries, a short number would fit by chance.
                if group.rows > 1 and compare(suspect.row, group).digits >= enough:
                    yield group

    def _is_total(self, suspect: Suspect, match: Match, dated: bool) -> bool:
        plain, several = plain_label(suspect.label), len(set(match.fitting.values())) > 1
        if not match.fitting:
            return plain and not dated and (match.zero or _is_count(suspect, match))
        if len(match.off) > len(match.fitting):
            return False
        if match.parts == 1:
            alike = len(match.fitting) == match.numbers and match.exact and not dated
            others = any(each.match for each in self._held[-5:])
            return (
                alike and bool(suspect.label) and (others or (plain and (suspect.bare or match.digits >= 3)))
            )
        if not suspect.label:
            if suspect.bare:
                return match.most and match.digits >= (2 if match.parts > 2 else 4)
            return match.parts > 2 and several and match.digits >= 8 and not match.off and not dated
        if dated:
            return (plain and match.most and match.digits >= 4) or (several and match.digits >= 6)
        if plain:
            return suspect.bare or match.most or match.digits >= 5
        return (match.most and match.digits >= (2 if suspect.bare else 3)) or match.digits >= 5

    def _look_at_the_top(self) -> list[Suspect]:
        """Statistics often put the total first. Gives that row back if it is plainly data."""
        if self._held and self._held[0].row is self._first:
            top = self._held[0]
            match = compare(top.row, self._sums) if self._sums.rows > 1 else Match(0)
            if match.fitting and self._is_total(top, match, dated=False):
                top.match = match
            elif not plain_label(top.label):
                self.ordinary.add(top.label)
                return [self._held.pop(0)]
        elif self._sums.rows > 3 and _looks_summed(self._first, self._sums - Sums.of([self._first])):
            self.warnings.append(
                doubt(
                    "table.first_row",
                    f"The first row, {_shown(self._first)}, is kept, but it may be a total: it adds up the rows below.",
                    cells=_shown(self._first),
                )
            )
        return []

    def _say_what_was_checked(self, doubts: bool) -> None:
        whole = [each for each in self.totals if each.whole and each.match and each.match.fitting]
        sums = [each for each in whole if not is_average(each.label)]
        if sums and (match := sums[-1].match) and not match.off and not doubts:
            figures = [f"{self._name(at)} {sums[-1].row[at].strip()}" for at in list(match.fitting)[-2:]]
            rounded = "" if match.exact else ", within rounding"
            self.notes.append(f"The rows add up to the sheet's own total{rounded}: {', '.join(figures)}.")
        elif self.totals:
            self.notes.append("Each total that is left out was checked against the rows that it adds up.")

    def _name(self, at: int) -> str:
        return quoted(cell_at(self.names, at) or f"column {at + 1}")

    def _figures(self, suspect: Suspect, match: Match) -> tuple[str, dict[str, str]]:
        """How a row differs from the sum, in words and as values."""
        at, added = next(iter(match.off.items()))
        values = {"column": self._name(at), "stated": suspect.row[at].strip(), "added": f"{added:.12g}"}
        return "in {column} it has {stated}, and the rows add up to {added}".format_map(values), values

    def _disagreement(self, total: Suspect) -> list[Doubt]:
        if not (total.match and total.match.off) or len(self.warnings) > 2:
            return []
        row, (figures, values) = total.place + 1, self._figures(total, total.match)
        return [
            doubt(
                "table.total_differs", f"Row {row} is left out as a total, but {figures}.", row=row, **values
            )
        ]

    def _kept(self, suspect: Suspect) -> Doubt:
        row, cells = suspect.place + 1, quoted(suspect.label) if suspect.label else _shown(suspect.row)
        figures, values = self._figures(suspect, suspect.nearest) if suspect.nearest else ("", {})
        text = (
            f"Row {row}, {cells}, is kept, as it does not add up the other rows{figures and f': {figures}'}. "
            "If it is a total, drop it before summing."
        )
        return doubt("table.kept_nearly" if values else "table.kept", text, row=row, cells=cells, **values)

    def _doubts(self, kept: list[Suspect]) -> list[Doubt]:
        if len(kept) <= 2 and not any(each.match for each in kept):
            return list(map(self._kept, kept))
        labels = Counter(each.label for each in kept).most_common(3)
        which = ", ".join(
            f"{count:,} {quoted(label) if label else 'with no label'}" for label, count in labels
        )
        passed = sum(bool(each.match) for each in kept)
        why = f"only {passed:,} of them add up" if passed else "none of them adds up"
        # Rows with a label that had become common were let through uncounted.
        if any(each.label in self.ordinary for each in kept):
            return [
                doubt(
                    "table.many_labelled",
                    f"Over {len(kept):,} rows labelled as totals, such as {quoted(labels[0][0])}, are kept, "
                    "since many do not add up the rows above. If they are totals, drop them before summing.",
                    count=f"{len(kept):,}",
                    label=quoted(labels[0][0]),
                )
            ]
        return [
            doubt(
                "table.maybe_totals",
                f"All {len(kept):,} rows that may be totals ({which}) are kept, since {why} the rows above. "
                "If they are totals, drop them before summing.",
                count=f"{len(kept):,}",
                row=kept[0].place + 1,
                passed=f"{passed:,}",
            )
        ]


def _looks_summed(row: Row, sums: Sums, bare: bool = False) -> bool:
    match = compare(row, sums)
    return match.digits >= (1 if bare else 4 if match.exact else 8)


def _shown(row: Row) -> str:
    return quoted(" | ".join(filled(row)))


def _lacks_labels(row: Row, above: list[Row]) -> bool:
    """Whether the row is empty in a column of text or dates that the rows above all fill."""
    full = [at for at in range(min(max(map(len, above), default=0), 60)) if not cell_at(row, at)]
    full = [at for at in full if all(cell_at(other, at) for other in above)]
    kinds = column_kinds(above) if full else {}
    return any(kinds.get(at, "number") != "number" or at == 0 for at in full)


def _is_count(suspect: Suspect, match: Match) -> bool:
    numbers = [amount(cell).real for cell in filled(suspect.row) if kind_of(cell) == "number"]
    return suspect.bare and numbers == [match.parts] and match.parts > 1
