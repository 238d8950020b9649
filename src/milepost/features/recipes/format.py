"""What a recipe is made of."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from milepost.events import Json, Note
from milepost.features.recipes.part import Key, Part, Relative
from milepost.features.recipes.shapes import Shape, Table

MANIFEST, SCRIPT, TEMPLATE = "recipe.yaml", "script.py", "report.md"


class Query(Part):
    """A call of a tool on the host that makes a file from a source. It is made again in each run."""

    tool: str
    arguments: Json
    path: Relative | None = None
    """None for an auditor's query whose rows are its values."""
    audit: str = ""
    """The auditor's program that it is for."""
    reads: str = ""
    """The path or glob of the handed-in files that it goes through, as in the run that was saved."""


class Place(Part):
    """Where a figure stands in the result, and where the auditor's programs have it."""

    file: str = ""
    """The output's number, from 1. Empty for the answer."""
    words: str = ""
    at: int = 1
    label: bool = False
    """It is no result, but a name, a date or a threshold."""
    results: str = ""
    """Where lines alike hold both, a 1 for each result and a 0 for each label, in their order."""
    audit: tuple[str, ...] = ()
    rows: int = 0
    """How many figures stood there when it was tied."""
    about: tuple[str, ...] = ()
    """The topics that they had from the data."""
    follows: bool = False
    """The auditor's values kept up with it when it came to name other labels."""
    unlike: tuple[str, ...] = ()
    """The topics for which the auditor has no value, or one that a trial showed to be of something else."""

    @property
    def key(self) -> tuple[str, str, int]:
        return self.file, self.words, self.at


class Listing(Part):
    """A variable of an auditor's program that has the figures of some places, in the order of the result."""

    variable: str
    places: tuple[tuple[str, str, int], ...]
    spare: int = 0
    """How many other values it has."""


class Input(Part):
    name: Relative
    """Its path in the run that was saved."""
    keep: bool = False
    """The copy in kept/ is used when none is handed in."""
    shapes: tuple[Shape, ...] = Field(min_length=1)
    """A repair adds one."""
    carried: str = ""
    """The output of the period before that takes its place."""
    query: Query | None = None

    @property
    def is_handed_in(self) -> bool:
        return not (self.keep or self.carried or self.query)


class Parameter(Part):
    kind: Literal["month", "day", "text"] = "text"
    value: str
    """In the run that was saved. For text, it is the default."""
    ask: bool = False
    """The inputs do not show it, and it has no default."""
    step: int = Field(1, ge=1)
    """The months or days from one period to the next."""
    clock: str = ""
    """For a period that a query asks for, the day on which it had its `value`. It moves with today."""


class Manifest(Part):
    v: Literal[1, 2]
    goal: str
    version: int = 1
    note: str = ""
    """What made this version."""
    run: str = ""
    made_by: str = ""
    """The run that stored this version, which must not store it again when it is resumed."""
    findings: tuple[Note, ...] = ()
    """What that run found. The doubts of a repair stand in each later run, until a person accepts one."""
    unchecked: bool = False
    """The run that was saved was not verified."""
    sources: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    flaws: dict[str, str] = {}
    """Why the run chose a flaw on purpose, by its kind and column."""
    quiet: bool = False
    """What the script prints is no part of the result."""
    parameters: dict[Key, Parameter] = {}
    packages: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.,\[\]<>=!~+*-]*$")], ...] = ()
    tools: tuple[str, ...] = ()
    commentary: bool = False
    outputs: tuple[Relative, ...] = ()
    varying: tuple[Relative, ...] = ()
    """Outputs whose names come from the data, so that they may not be there next time."""
    shows_gaps: bool = False
    """Its results had a NaN when it was saved, so one is no cause for doubt."""
    proving: tuple[str, ...] = ()
    """The checks that were shown to fail on altered figures."""
    figures: dict[str, str] = {}
    """The main figures by label, as the saved run had them."""
    subjects: dict[str, str] = {}
    """What each of them was said of."""
    inputs: dict[Key, Input] = {}
    pages: dict[str, Shape] = {}
    """The tables on each page that the script fetches."""
    places: tuple[Place, ...] = ()
    listings: tuple[Listing, ...] = ()
    names: tuple[str, ...] = ()
    """Where the auditor's programs have a name that the result must hold."""
    typed_tables: tuple[str, ...] = ()
    """The tables for which the auditor typed the rows' labels, each as its output's number and its own."""
    unlike_tables: tuple[str, ...] = ()
    """Those for which a trial showed the auditor's to be of something else."""
    audit_queries: tuple[Query, ...] = ()
    account: dict[str, tuple[int, int]] = {}
    """By input and cause, how many rows the script left out, and of how many."""
    proved_on: tuple[str, ...] = ()
    """Python and each package, as name==version, in the sandbox where this version passed its trial."""

    @property
    def can_be_verified(self) -> bool:
        return not self.unchecked and bool(
            self.proving or self.names or any(place.audit for place in self.places)
        )


class Recipe(Part):
    manifest: Manifest
    script: str
    template: str = ""
    checks: dict[Relative, str] = {}
    files: dict[Relative, str] = {}
    audit: dict[Relative, str] = {}

    @property
    def work(self) -> dict[str, str]:
        """Each text that has a part in the result, by its name."""
        return {**self.files, SCRIPT: self.script, **({TEMPLATE: self.template} if self.template else {})}

    @property
    def text(self) -> str:
        return "\n".join([*self.work.values(), *self.checks.values(), *self.audit.values()])

    def declaring(self, **changes: Any) -> Recipe:
        return self.model_copy(update={"manifest": self.manifest.but(**changes)})

    def edited(self, edit: Callable[[str], str]) -> Recipe:
        """With each text changed that can hold a blank: code, paths, and names of sheets and columns."""

        def table(old: Table) -> Table:
            columns = tuple(column.but(name=edit(column.name)) for column in old.columns)
            return old.model_copy(update={"sheet": old.sheet and edit(old.sheet), "columns": columns})

        def shape(old: Shape) -> Any:
            return old.but(tables=tuple(map(table, old.tables)), sheets=tuple(map(edit, old.sheets)))

        def within(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: within(inner) for key, inner in value.items()}
            return (
                list(map(within, value))
                if isinstance(value, list)
                else edit(value)
                if isinstance(value, str)
                else value
            )

        def query(old: Query) -> Any:
            # Its files are laid out under their old names.
            arguments = {
                k: v if old.reads and v == old.reads else within(v) for k, v in old.arguments.items()
            }
            return old.but(arguments=arguments, path=old.path and edit(old.path))

        def each(old: Input) -> Any:
            return old.but(
                shapes=tuple(map(shape, old.shapes)),
                carried=edit(old.carried),
                query=old.query and query(old.query),
            )

        manifest = self.manifest
        return Recipe(
            manifest=manifest.but(
                outputs=tuple(map(edit, manifest.outputs)),
                inputs={key: each(old) for key, old in manifest.inputs.items()},
                varying=tuple(map(edit, manifest.varying)),
                audit_queries=tuple(map(query, manifest.audit_queries)),
                pages={edit(url): page for url, page in manifest.pages.items()},
            ),
            script=edit(self.script),
            template=edit(self.template),
            checks={name: edit(text) for name, text in self.checks.items()},
            audit={name: edit(text) for name, text in self.audit.items()},
            files={edit(name): edit(text) for name, text in self.files.items()},
        )
