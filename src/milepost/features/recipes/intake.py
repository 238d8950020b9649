"""Gets a run's inputs ready: match them, ask what only a person can say, and settle the parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from milepost.events import Note, UserMessage
from milepost.features.recipes import blanks, causes, expectations, filters, history, months, periods, usual
from milepost.features.recipes.carrying import Carrier
from milepost.features.recipes.criteria import criteria_of
from milepost.features.recipes.drift import compare
from milepost.features.recipes.fit import Fit, Rename
from milepost.features.recipes.input_months import behind, misnamed, other_months, out_of_step, period_of
from milepost.features.recipes.inputs import GIVEN, Gatherer, Match, place
from milepost.features.recipes.questions import ask, choose
from milepost.features.recipes.sandbox import RecipeSandbox
from milepost.features.recipes.shapes import Filters, Shape
from milepost.features.recipes.shelf import Shelf, copy
from milepost.messages import in_terminal
from milepost.proof import receipt
from milepost.proof.wording import note, sentence
from milepost.tools.base import ToolContext


class Misfit(Exception):
    def __init__(self, changes: Sequence[Note], *, mendable: bool = True) -> None:
        self.changes, self.mendable = changes, mendable


@dataclass
class Intake:
    context: ToolContext
    name: str
    files: Sequence[str]
    urls: Sequence[str]
    given: Mapping[str, str]
    """The parameters that the user set."""
    repair: bool
    accept: bool = False
    """The person has looked at what is unusual in these inputs, and it is to be usual from now on."""

    parameters: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    matches: dict[str, Match] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    confirmed: list[Note] = field(default_factory=list)
    guidance: list[str] = field(default_factory=list)
    about: tuple[str, str] = ("", "")
    """The saved run's period and this one's, if they have any."""
    period: history.Period | None = None
    """What to remember of this one, unless it is in doubt."""

    def __post_init__(self) -> None:
        self.shelf = Shelf(self.context.started.owner)
        self.recipe = self.shelf.get(self.name)
        self.language = receipt.language_of(self.recipe.manifest.goal)
        started = self.context.started
        self.last = history.last_before(self.context.store, started.owner, self.name, started.run) or {}

    async def _prepare(self, box: RecipeSandbox, folder: Path) -> None:
        """Leave each input in the sandbox as the script expects it, and a copy of that in `folder`."""
        manifest, started = self.recipe.manifest, self.context.started
        gatherer = Gatherer(box, folder, self.recipe.script)
        await gatherer.take(self.files, self.urls)
        now = periods.today(self.context.settings.timezone, started.time)
        self.parameters = periods.by_the_clock(manifest, now) | blanks.settled(manifest, self.given)
        if failure := await gatherer.query(blanks.filled(self.recipe, self.parameters)):
            raise Misfit([note("recipe_query_failed", cause=failure)], mendable=False)
        guessed = periods.shown_by(
            manifest, {f.name: f.shape for f in (*gatherer.files, *gatherer.made.values())}
        )
        expecting = blanks.filled(self.recipe, guessed | self.parameters)
        self.matches = await gatherer.match(expecting, self.shelf.folder_of(self.name) / "kept")
        self.notes += gatherer.notes
        if gatherer.faults:
            raise Misfit(gatherer.faults, mendable=False)
        fits = [match.fit for match in self.matches.values()]
        if any(fault.code == "recipe_unreadable" for fit in fits for fault in fit.faults):
            raise Misfit([change for fit in fits for change in fit.changes], mendable=False)
        for key, match in self.matches.items():
            if await self._confirm(
                match.fit, others=[c for fit in fits if fit is not match.fit for c in fit.changes]
            ):
                self._reshape(key, match, _with_names(manifest.inputs[key].shapes[match.variant], match.fit))
        await self._settle_parameters()
        self.carrier = Carrier(self.shelf, self.name, manifest, self.parameters, folder / "state")
        outputs, self.paths = blanks.filled(self.recipe, self.parameters).manifest.outputs, {}
        carried = [match.file.shape for key, match in self.matches.items() if manifest.inputs[key].carried]
        for key, wanted in manifest.inputs.items():
            if key not in self.matches:
                box.put(self.carrier.opening(key, self.notes), self.paths.setdefault(key, wanted.name))
                copy(box.work / wanted.name, folder / "inputs" / wanted.name)
                carried.append(await box.describe(wanted.name))
        expectations.look_up(fits, carried)
        for key, match in self.matches.items():
            fit, wanted = match.fit, manifest.inputs[key]
            own_output = any(f"{{{{{key}}}}}" in output for output in manifest.outputs)
            taken = [*self.paths.values(), *self.recipe.files, *(() if own_output else outputs)]
            converted = not fit.changes and (
                fit.expected.format != fit.found.format or wanted.name.endswith(".tsv")
            )
            path = self.paths[key] = blanks.path_for(
                self.recipe, key, match.file.name, taken, converted=converted
            )
            await place(box, fit, match.file.place, path)
            copy(box.work / path, folder / "inputs" / path)
            if not fit.changes:
                await self._hold_to_the_filters(box, fit, path)
            self.notes += [note("recipe_fits", file=match.file.name, input=wanted.name), *fit.notes]
        await box.call("clear", folder=GIVEN)
        if changes := [change for fit in fits for change in fit.changes]:
            raise Misfit(changes)

    async def _hold_to_the_filters(self, box: RecipeSandbox, fit: Fit, path: str) -> None:
        """On the file as the script will see it. A recipe that has none learns them from an accepted file."""
        held = fit.expected.filters or Filters()
        asked = held.each or (
            filters.wanted(fit.expected, criteria_of(self.recipe.work)) if self.accept else ()
        )
        fit.filters = await filters.counted(box, path, fit.expected, asked)
        told = {each.values["value"] for each in fit.notes if each.code == "recipe_recoded"}
        filters.hold(fit.say, held, fit.filters, told)

    async def _confirm(self, fit: Fit, others: Sequence[Note] = ()) -> bool:
        """Put renamed columns to the person. True if they mean the same, and so no longer stand in the way."""
        if not fit.renames or fit.faults:
            return False
        if not self.repair:
            raise Misfit([*fit.changes, *others], mendable=False)
        question = in_terminal(causes.said([*fit.changes, note("recipe_same_meaning")]), self.language)
        answer = await choose(self.context, question, self.language, "yes", "no")
        if answer.choice == "no":
            raise Misfit([*fit.changes, note("recipe_declined")], mendable=False)
        if not answer.choice:
            self.guidance.append(f"{question}\nThe user answers: {answer.words}")
            return False
        self.confirmed += [note("recipe_confirmed", old=r.old, new=r.new) for r in fit.renames]
        return True

    def _reshape(self, key: str, match: Match, shape: Shape) -> None:
        inputs = self.recipe.manifest.inputs
        shapes = list(inputs[key].shapes)
        shapes[match.variant] = shape
        self.recipe = self.recipe.declaring(inputs=inputs | {key: inputs[key].but(shapes=tuple(shapes))})

    async def _look_at_page(self, url: str, text: str) -> str:
        stored = self.recipe.manifest.pages
        known = dict(zip(blanks.filled(self.recipe, self.parameters).manifest.pages, stored, strict=False))
        if url not in known:
            return text
        fit = compare(url, stored[known[url]], expectations.shape_of_page(text))
        if await self._confirm(fit):
            self.recipe = self.recipe.declaring(pages=stored | {known[url]: _with_names(fit.expected, fit)})
        if fit.changes:
            raise Misfit(fit.changes)
        self.notes += [each for each in fit.notes if each.code != "recipe_sheet_guessed"]
        return expectations.conformed(text, fit)

    async def _settle_parameters(self) -> None:
        manifest = self.recipe.manifest
        fresh = [
            match
            for key, match in self.matches.items()
            if not (manifest.inputs[key].keep or manifest.inputs[key].carried)
        ]
        shown = periods.shown_by(manifest, {match.file.name: match.file.shape for match in fresh})
        fits, said = [match.fit for match in fresh], len(self.notes)
        on_purpose = any(
            each.kind != "text" and (name in self.parameters or name not in shown)
            for name, each in manifest.parameters.items()
        )
        for key, match in self.matches.items():
            self.notes += misnamed(manifest.inputs[key].name, match.fit, self.last.get("periods", ()))
        self.notes += out_of_step(fits)
        if not manifest.parameters:
            dated = (usual.dated(pair.found.columns) for match in fresh for pair in match.fit.pairs)
            self.notes += [note("recipe_month_is", month=each.month) for each in dated if each and each.month]
        for name, parameter in manifest.parameters.items():
            if parameter.kind == "text" and not parameter.ask:
                continue
            if (
                name in self.parameters
                and not parameter.clock
                and shown.get(name, self.parameters[name]) != self.parameters[name]
            ):
                self.notes.append(note("recipe_other_month", month=self.parameters[name], found=shown[name]))
            if parameter.kind == "month" and "day" not in manifest.parameters:
                self.notes += [each for match in fresh for each in other_months(match.fit)]
            if name not in self.parameters and name not in shown:
                asked = note(
                    "recipe_which_month" if parameter.kind == "month" else "recipe_which_value",
                    name=name,
                    value=parameter.value,
                )
                shown |= blanks.settled(
                    manifest, {name: (await ask(self.context, sentence(asked, self.language))).strip()}
                )
            value = self.parameters.setdefault(name, shown.get(name, ""))
            if parameter.kind == "month" and parameter.ask:
                self.notes += behind(value, parameter.value, fits)
            self.notes.append(
                note(f"recipe_{parameter.kind}_is", month=value)
                if parameter.kind != "text"
                else note("recipe_value_is", name=name, value=value)
            )
        self._hold_to_the_history(fits, on_purpose=on_purpose)
        if any(each.doubt for each in self.notes[said:]) and not self.accept:
            self.period = None

    def _hold_to_the_history(self, fits: list[Fit], *, on_purpose: bool) -> None:
        """Old files pass every other test. `on_purpose` says that the period was set, and not read off them."""
        manifest = self.recipe.manifest
        was, now = periods.name_of(manifest, {}), periods.name_of(manifest, self.parameters)
        was, now = self.about = (was, now) if now else period_of(fits)
        if not now:
            return
        handed_in = [key for key in self.matches if manifest.inputs[key].is_handed_in]
        saved = history.Period(was, "".join(manifest.inputs[key].shapes[0].digest for key in handed_in))
        self.period = history.Period(now, "".join(self.matches[key].file.shape.digest for key in handed_in))
        asked = self._months_asked_for(month := blanks.month_of(now))
        if asked and min(asked) > month:
            self.notes.append(note("recipe_later_goal", month=months.spelt(min(asked), "%Y-%m"), period=now))
        elif not self.accept:
            self.notes += history.staleness(
                self.period, saved, self.last, on_purpose=on_purpose or month in asked
            )

    def _months_asked_for(self, near: months.Month) -> list[months.Month]:
        """Where a model calls the recipe, those of the user's latest request that names any."""
        started = self.context.started
        if started.action:
            return []
        later = [
            event.text for event in self.context.store.events(started.run) if isinstance(event, UserMessage)
        ]
        return next(filter(None, (months.mentioned(text, near) for text in [*later[::-1], started.goal])), [])


def _with_names(shape: Shape, fit: Fit) -> Shape:
    """The shape with the renames as other names. They are then no longer changes."""
    while fit.renames:
        shape = _with_name(shape, fit.renames.pop())
    return shape


def _with_name(shape: Shape, rename: Rename) -> Shape:
    if shape.kind == "folder":
        inner = _with_name(shape.files[rename.suffix], rename)
        return shape.model_copy(update={"files": shape.files | {rename.suffix: inner}})
    tables = list(shape.tables)
    columns = list(tables[rename.table].columns)
    columns[rename.column] = columns[rename.column].but(also=(*columns[rename.column].also, rename.new))
    tables[rename.table] = tables[rename.table].but(columns=tuple(columns))
    return shape.model_copy(update={"tables": tuple(tables)})
