"""What a recipe is made of, and its folder.

recipe.yaml   the goal, inputs, parameters, packages, tools, outputs and main figures
script.py     the work
report.md     the report's template, if the script uses one
audit/        the auditor's programs, which work the figures out a second time
checks/       a .py or .sh file for each check
files/        other text that the script needs, such as a second program
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from milepost.disk import write_whole
from milepost.errors import MilepostError
from milepost.events import Json, Note
from milepost.guest.text.encoding import decode
from milepost.messages import coded

MANIFEST, SCRIPT, TEMPLATE = "recipe.yaml", "script.py", "report.md"
_FOLDERS = ("audit", "checks", "files")


def inside(path: str) -> str:
    if path.startswith("/") or "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"{path[:80]!r} is not a plain relative path")
    return path


Relative = Annotated[str, AfterValidator(inside)]
Key = Annotated[str, Field(pattern=r"^[A-Za-z]\w{0,30}$")]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid", coerce_numbers_to_str=True)

    def but(self, **changes: Any) -> Any:
        return self.model_copy(update=changes)


class Cover(Part):
    """The days that a column of dates had rows for."""

    first: date
    last: date
    days: int = 0
    gap: int = 0
    """The most days in a row with none."""
    evenness: float = 0
    """The rows of its thinnest day, as a share of its fullest day's."""

    @property
    def steady(self) -> bool:
        """None of its days is empty or thin by chance."""
        return self.days >= 5 and self.evenness >= 0.8

    @property
    def span(self) -> int:
        return (self.last - self.first).days + 1


class Measure(Part):
    """How an amount, the ratio of two, or the hours from one date to another were spread in one file."""

    kind: Literal["amount", "ratio", "hours", "product", "sum"]
    """The last two are the ratio of one amount to the product or the sum of two others."""
    of: tuple[str, ...]
    running: bool = False
    """Of a balance, only a label's move against the others counts."""
    by: str = ""
    label: str = ""
    """With `by`, it covers only the rows that have this label in that column."""
    rows: int
    points: tuple[float, float, float, float, float, float, float]
    """The values that 5, 20, 35, 50, 65, 80 and 95 in a hundred do not exceed."""

    @property
    def typical(self) -> float:
        return self.points[3]


class Column(Part):
    name: str
    type: Literal["number", "date", "text", "empty"]
    also: tuple[str, ...] = ()
    """Other names that a person has confirmed to mean the same."""
    optional: bool = False
    form: str = ""
    """How its numbers or dates are written, when that is not the plain way."""
    style: str = ""
    """The same, exactly enough to write them so: %d/%m/%Y, £{,} with thousands grouped, or 0000 for codes."""
    width: int = 0
    """The digits of its shortest code, if some have leading zeros."""
    known: tuple[str, ...] = ()
    """Its labels, if they are a closed set or the script names one of them."""
    counts: dict[str, int] = {}
    """The rows of each label, if it has few."""
    named: dict[str, int] = {}
    """The rows of each value that the script spells out."""
    sometimes: tuple[str, ...] = ()
    """Labels that an accepted file lacked or brought."""
    identifies: bool = False
    """It holds codes, such as the numbers of orders."""
    prose: bool = False
    running: bool = False
    """Like a balance, its size may wander."""
    units: tuple[str, ...] = ()
    cover: Cover | None = None
    listed_in: str = ""
    """The column of another table that had each of its values once."""
    gaps: int = 0
    unique: bool = False
    typical: float = 0
    typicals: tuple[float, ...] = ()
    """Those of accepted files."""
    smallest: float = 0
    high: float = 0
    """Five in six of its values are smaller."""
    largest: float = 0
    step: float = 0
    """Nearly all its amounts are multiples of this."""
    pile: int = 0
    """The rows of its commonest value."""
    negatives: int = 0
    zeros: int = 0
    spellings: str = ""
    unread: bool = False
    """Its dates could be read in two ways, or not at all."""
    other_months: int = 0
    """How many of its dates are outside their commonest month."""
    # These describe one file, and are not stored.
    month: str = Field("", exclude=True)
    on_steps: tuple[tuple[float, float], ...] = Field((), exclude=True)
    commonest: str = Field("", exclude=True)
    odd: str = Field("", exclude=True)
    shortest: str = Field("", exclude=True)
    low: float = Field(0, exclude=True)
    doubles: int = Field(0, exclude=True)
    days: dict[str, int] = Field({}, exclude=True)
    keys: dict[str, int] = Field({}, exclude=True)

    @property
    def least_width(self) -> int:
        """An export without samples has only the style."""
        return self.width or (len(self.style) if self.type == "text" else 0)

    def padded(self, value: str) -> str:
        """With the leading zeros that its codes have."""
        return value.zfill(len(self.style)) if self.type == "text" and value.isdecimal() else value


class Table(Part):
    sheet: str | None = None
    table: int = 1
    default: bool = True
    plain: bool = True
    """A header and rows, with no title, subtotal or footnote."""
    header: tuple[str, ...] = ()
    """As it is spelt, if that has stray spaces."""
    rows: int = 0
    fewest: int = 0
    """The rows of the shortest file that was accepted."""
    ignored: tuple[str, ...] = ()
    """New columns that a person has accepted to be left out."""
    repeats: int = 0
    twins: int | None = None
    """Rows that repeat another in all but their codes."""
    measures: tuple[Measure, ...] = ()
    """Those of the saved file, and then of the accepted ones."""
    grain: tuple[str, ...] = ()
    """The dates and labels that together tell each row from every other, where no one column does."""
    alike: int = Field(0, exclude=True)
    """How many rows repeat another's."""
    ragged: int = 0
    warnings: tuple[str, ...] = ()
    """What `read_table` is unsure of. A recipe keeps only their wording, without the values."""
    columns: tuple[Column, ...]


class Shape(Part):
    kind: Literal["table", "text", "json", "folder", "other"]
    format: str = ""
    separator: str = ""
    encoding: str = ""
    unit: str = ""
    """As the lines above its header give it."""
    month: str = ""
    """As its title gives it."""
    wording: tuple[str, ...] = ()
    """The words of its title, without those of the period."""
    digest: str = ""
    """Of what it holds."""
    by_content: bool = False
    """The script loads it with `read_table` alone."""
    sheets: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    every_column: bool = Field(False, exclude=True)
    """In the first format only."""
    fields: Table | None = None
    """The keys of JSON, or the numbers in a text's lines, described like a table."""
    pattern: str = ""
    """The kinds of word that a text's lines begin with."""
    strays: int = 0
    """How many lines do not follow the pattern."""
    files: dict[str, Shape] = {}
    """In a folder. A recipe keeps one for each suffix."""
    patterns: dict[str, int] = Field({}, exclude=True)
    title: str = Field("", exclude=True)
    problem: str = Field("", exclude=True)

    @property
    def lines(self) -> int:
        return self.fields.rows if self.fields else 0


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


def read_recipe(folder: Path) -> Recipe:
    try:
        fields = yaml.load(_text(folder / MANIFEST), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        if isinstance(fields, dict) and isinstance(fields.get("v"), int) and fields["v"] > 2:
            raise MilepostError(coded("recipe.newer", name=folder.name))
        recipe = Recipe(
            manifest=Manifest.model_validate(fields),
            script=_text(folder / SCRIPT),
            template=_text(folder / TEMPLATE) if (folder / TEMPLATE).exists() else "",
            **{name: dict(_texts(folder / name)) for name in _FOLDERS},
        )
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or MANIFEST}: {first['msg']}"
    except (OSError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
    else:
        if not (odd := [name for name in recipe.checks if not re.search(r"\.(?:py|sh)$", name)]):
            return recipe
        cause = f"checks/{odd[0]} must end in .py or .sh"
    raise MilepostError(coded("recipe.damaged", folder=folder, cause=cause))


def write_recipe(folder: Path, recipe: Recipe) -> None:
    fields = recipe.manifest.model_dump(mode="json", exclude_defaults=True)
    manifest = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, default_flow_style=None, width=200)
    texts = {
        MANIFEST: manifest,
        SCRIPT: recipe.script,
        **({TEMPLATE: recipe.template} if recipe.template else {}),
    }
    texts |= {f"{top}/{name}": text for top in _FOLDERS for name, text in getattr(recipe, top).items()}
    for name, text in texts.items():
        write_whole(folder / name, text.encode(errors="replace"))


def own_names() -> tuple[str, ...]:
    return (MANIFEST, SCRIPT, TEMPLATE, *_FOLDERS)


def _text(file: Path) -> str:
    return decode(file.read_bytes()).replace("\r\n", "\n")


def _texts(folder: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(folder.rglob("[!.]*")):
        if file.is_file() and not file.name.endswith(("~", ".pyc")):
            yield file.relative_to(folder).as_posix(), _text(file)
