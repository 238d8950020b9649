"""What a recipe must show before it is stored. Each try is in a fresh sandbox."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from milepost.features.recipes import key_figures, staleness
from milepost.features.recipes.blanks import filled
from milepost.features.recipes.format import Recipe, Shape
from milepost.features.recipes.host_calls import Server
from milepost.features.recipes.sandbox import Outcome, RecipeSandbox, open_recipe_sandbox
from milepost.features.recipes.shelf import Sample
from milepost.proof import file_roles
from milepost.proof.wording import listed
from milepost.sandbox.base import GuestError
from milepost.tools.base import ToolContext

_OVERFITTED = "it passes only on this run's inputs"
_PICTURES = (".png", ".jpg", ".jpeg")


@dataclass
class Try:
    box: RecipeSandbox
    recipe: Recipe
    server: Server
    outcome: Outcome
    shapes: dict[str, Shape]
    altered: bool


@dataclass
class Trial:
    outcome: Outcome
    """On the sample as it is."""
    faults: list[str] = field(default_factory=list)
    """Why it cannot be stored, for a model to mend."""
    bad_checks: dict[str, str] = field(default_factory=dict)
    """Why each cannot be kept."""
    proving: tuple[str, ...] = ()
    shapes: dict[str, Shape] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    versions: tuple[str, ...] = ()
    unaltered: bool = False
    """It fetches its data by itself, so no other data could be tried."""


@asynccontextmanager
async def trying(
    context: ToolContext, recipe: Recipe, sample: Sample, how: str = "", keys: Collection[str] = ()
) -> AsyncIterator[Try]:
    """Run the script on a sample. With `how`, the inputs in `keys` are altered first."""
    case = sample.case
    ready = filled(recipe, case.parameters, case.paths)
    async with open_recipe_sandbox(context, recipe.manifest.packages) as box:
        for path in case.paths.values():
            box.put(sample.inputs / path, path)
        shapes = {} if how else {key: await box.describe(path) for key, path in case.paths.items()}
        try:
            altered = bool(keys) and await box.call("alter", names=[case.paths[key] for key in keys], how=how)
        except GuestError:
            altered = False
        server = Server(box, ready, recorded=case.answers, altered=how == "larger")
        skipped = how == "fewer" and not altered
        outcome = Outcome(False, "", "") if skipped else await box.run(ready, case.paths, server)
        yield Try(box, ready, server, outcome, shapes, altered or server.has_altered)


def differences(attempt: Try, sample: Sample, left_out: Collection[str] = ()) -> Iterator[str]:
    """How a try falls short of what the sample gave."""
    outcome = attempt.outcome
    if not outcome.ok:
        yield f"The script failed.\n{outcome.complaint}"
        return
    for file, wanted in sample.case.figures.items():
        if file and file not in outcome.digests:
            yield f"It did not write {file}."
        elif cause := outcome.opened.get(file, {}).get("error"):
            yield f"{file} does not open: {cause}"
        else:
            text = outcome.texts.get(file, "") if file else "\n".join(outcome.texts.values())
            if lost := [figure for figure in key_figures.missing(wanted, text) if figure not in left_out]:
                yield f"{file or 'What it prints'} lacks figures that the run gave: {'; '.join(lost[:30])}"


async def try_out(
    context: ToolContext,
    recipe: Recipe,
    sample: Sample,
    *,
    shown: str = "",
    left_out: Collection[str] = (),
    constants: Collection[str] = (),
) -> Trial:
    """`constants` are figures, sentences and files that a model says do not depend on the inputs."""
    async with trying(context, recipe, sample) as plain:
        trial = Trial(plain.outcome, list(differences(plain, sample, left_out)))
        if trial.faults:
            return trial
        trial.shapes, trial.answers = plain.shapes, plain.server.answers
        trial.versions = tuple(await plain.box.call("versions"))
        facts = staleness.Facts(recipe.manifest.goal, list(plain.shapes.values()), plain.outcome, shown)
        for name, text in plain.recipe.work.items():
            bound = staleness.row_numbers(text, facts)
            trial.faults += [
                f"{name} finds rows by their numbers, which will change: {each}" for each in bound
            ]
        if trial.faults:
            return trial
        await _judge_checks(plain, sample, facts, trial)
    others = await _on_altered_inputs(context, recipe, sample, trial, constants)
    for name, text in plain.recipe.work.items():
        typed = [f for f in staleness.typed_figures(name, text, facts, others) if f not in constants]
        trial.faults += (
            [f"{name} has figures typed in: {'; '.join(dict.fromkeys(typed))[:400]}"] if typed else []
        )
        for sentence in staleness.typed_sentences(name, text, facts):
            if not any(len(constant) > 8 and constant.strip("….。 ") in sentence for constant in constants):
                trial.faults.append(f"{name} has a sentence that may not hold for other inputs: {sentence}")
    if trial.faults:  # A sound check rightly fails on a stale script.
        trial.bad_checks = {name: why for name, why in trial.bad_checks.items() if why != _OVERFITTED}
    trial.proving = tuple(name for name in trial.proving if name not in trial.bad_checks)
    return trial


async def _judge_checks(plain: Try, sample: Sample, facts: staleness.Facts, trial: Trial) -> None:
    box, recipe, paths = plain.box, plain.recipe, sample.case.paths
    for name, check in recipe.checks.items():
        if held := list(staleness.held_values(check, facts)):
            trial.bad_checks[name] = f"it holds this run's values ({listed(held)})"
        elif bound := next(staleness.row_numbers(check, facts), None):
            trial.bad_checks[name] = f"it finds rows by their numbers ({bound})"
        elif not (result := await box.check(recipe, name, paths)).ok:
            trial.bad_checks[name] = f"it fails on the script's result ({result.complaint[-300:]})"
    good = [name for name in recipe.checks if name not in trial.bad_checks]
    results = [
        name
        for name in plain.outcome.opened
        if name not in recipe.files and _has_figures(plain.outcome, name)
    ]
    if good and results and await box.call("spoil", names=results):
        trial.proving = tuple([name for name in good if not (await box.check(recipe, name, paths)).ok])


def _has_figures(outcome: Outcome, file: str) -> bool:
    return bool(outcome.figures_in(file)) and not file_roles.is_source(file)


def _alterations(recipe: Recipe, trial: Trial) -> Iterator[tuple[str, Sequence[str]]]:
    """Rows go from the longest input first, since the others may be lists that it is joined with."""

    def length(key: str) -> int:
        return trial.shapes[key].lines + sum(table.rows for table in trial.shapes[key].tables)

    keys = sorted(
        (key for key, each in recipe.manifest.inputs.items() if not each.keep), key=length, reverse=True
    )
    yield from [("fewer", keys[:1])] if keys else []
    yield "larger", keys
    yield from [("fewer", keys)] if len(keys) > 1 else []


async def _on_altered_inputs(
    context: ToolContext, recipe: Recipe, sample: Sample, trial: Trial, constants: Collection[str]
) -> list[Outcome]:
    base, others, failure = trial.outcome, list[Outcome](), ""
    results = [n for n in base.opened if _has_figures(base, n) or file_roles.suffix(n) in _PICTURES]
    unmoved = (
        {name for name in results if name not in constants and name in sample.case.figures}
        if results
        else {""}
    )
    unsure = {name for name in recipe.checks if name not in trial.bad_checks}
    for how, keys in _alterations(recipe, trial):
        async with trying(context, recipe, sample, how, keys) as other:
            if not other.altered or not other.outcome.ok:
                failure = other.outcome.complaint if other.altered else failure
                continue
            others.append(other.outcome)
            unmoved = {name for name in unmoved if not _has_moved(name, base, other.outcome)}
            # A table with titles and totals loses them with its rows, which a sound check may object to.
            faithful = how == "fewer" and all(t.plain for key in keys for t in trial.shapes[key].tables)
            for name in sorted(unsure):
                if (await other.box.check(other.recipe, name, sample.case.paths)).ok:
                    unsure.remove(name)
                elif faithful and len(others) == 1:
                    trial.bad_checks[name] = _OVERFITTED
                    unsure.remove(name)
        # A figure that is still there may be typed in, or may only have been spared by this alteration.
        spared = {figure.text for figure in base.figures} & {figure.text for figure in other.outcome.figures}
        if not unmoved and not unsure and not any(text in recipe.text for text in spared if len(text) > 2):
            break
    if others:
        trial.bad_checks |= dict.fromkeys(sorted(unsure), _OVERFITTED)
        trial.faults += [
            f"{name or 'What it prints'} stays the same when the inputs are altered." for name in unmoved
        ]
    elif failure:
        trial.faults.append(f"The script fails on inputs with fewer rows or other numbers.\n{failure}")
    elif (
        recipe.manifest.inputs
        or recipe.manifest.tools
        or re.search(r"https?://", "\n".join(recipe.work.values()))
    ):
        trial.unaltered = True
    else:
        trial.faults.append("It reads no input and fetches nothing, so every run would give the same result.")
    return others


def _has_moved(name: str, base: Outcome, other: Outcome) -> bool:
    if file_roles.suffix(name) in _PICTURES:
        return base.digests[name] != other.digests.get(name)
    if not base.figures_in(name):  # Nothing has figures, so any text will do.
        return base.texts != other.texts
    return base.figures_in(name) != other.figures_in(name)
