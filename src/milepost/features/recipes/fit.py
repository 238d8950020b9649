"""How a file compares with what a recipe expects: its tables in pairs, its faults and its doubts."""

from __future__ import annotations

from dataclasses import dataclass, field

from milepost.events import Json, Note
from milepost.features.recipes import usual
from milepost.features.recipes.shapes import Column, Filters, Shape, Table
from milepost.proof.wording import note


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
    """Rows in doubt: those with some `values` in a `column` or, with no values, those that repeat it.

    With `back`, they are values of a `member`, and that has the group in `column` that each had.
    """
    filters: Filters = field(default_factory=Filters)
    """With the rows that they find in this file."""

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
