"""What a recipe must show before it is stored. Each try is a fresh process in a folder that was laid anew."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from milepost.events import Note
from milepost.features.recipes import (
    blanks,
    causes,
    expectations,
    filters,
    fixed,
    key_figures,
    listings,
    second_program,
    ties,
)
from milepost.features.recipes.format import Recipe
from milepost.features.recipes.host_calls import Server, ask_for_audits
from milepost.features.recipes.judging import Judgement, has_other_rows
from milepost.features.recipes.sandbox import Outcome, RecipeSandbox, open_recipe_sandbox
from milepost.features.recipes.shapes import Shape, Table
from milepost.features.recipes.shelf import Sample
from milepost.messages import coded
from milepost.proof import file_roles, receipt
from milepost.proof.claims import Claim
from milepost.proof.wording import listed, note, sentence
from milepost.record import Record
from milepost.sandbox.base import GuestError
from milepost.tools.base import ToolContext

SAMPLE, _FEW = ".sample", ".few"
_OVERFITTED = coded("recipe.cause.overfitted")
_SHIFTS = (1, 3, 12)


@dataclass(frozen=True)
class Known:
    """What the run that is saved, or the model that rewrote it, says of the result."""

    shown: str = ""
    """What the run's calls printed, which its model could copy from."""
    labels: Collection[str] = ()
    """Numbers that its receipts took for no result."""
    final: Collection[str] = ()
    """The variables that its auditors handed in."""
    left_out: Collection[str] = ()
    constants: Collection[str] = ()
    quoted: Collection[str] | None = None
    """Of the figures that the script prints, only these are results."""
    vouched: str = ""
    """The text of the version before, whose typed figures have been accepted."""


@dataclass
class Trial:
    outcome: Outcome
    """On the sample as it is."""
    recipe: Recipe
    """With what the trial has found out about it."""
    faults: list[Note] = field(default_factory=list)
    """Why it cannot be stored, for a model to mend."""
    fixed: list[str] = field(default_factory=list)
    """What stays the same and may not hold next time, which only a person can say."""
    unchanging: list[str] = field(default_factory=list)
    bad_checks: dict[str, str] = field(default_factory=dict)
    outputs_of_checks: dict[str, str] = field(default_factory=dict)
    unused: set[str] = field(default_factory=set)
    """The columns that can be emptied with no effect."""
    parameters: set[str] = field(default_factory=set)
    """The labels of figures that follow the period or a parameter, and not the rows."""
    answers: dict[str, str] = field(default_factory=dict)
    reproduces: bool = False
    confirmed: bool = False
    """A second program or a check bears out every claim."""
    unaltered: bool = False
    """It fetches its data by itself, so no other data could be tried."""

    @property
    def faults_of_checks(self) -> list[str]:
        """For a model."""
        return [
            f"Check {n}: {why}. {self.outputs_of_checks.get(n, '')}".strip()
            for n, why in self.bad_checks.items()
        ]


@asynccontextmanager
async def open_bench(
    context: ToolContext, packages: Sequence[str], sample: Sample, code: str = ""
) -> AsyncIterator[Bench]:
    async with open_recipe_sandbox(context, packages) as box:
        box.put(sample.inputs, SAMPLE)
        yield Bench(
            box, {path: await box.describe(f"{SAMPLE}/{path}", code) for path in sample.case.paths.values()}
        )


@dataclass
class Bench:
    box: RecipeSandbox
    shapes: Mapping[str, Shape]
    """Of the sample's inputs, by path."""

    async def attempt(
        self,
        recipe: Recipe,
        sample: Sample,
        source: str = SAMPLE,
        changes: Sequence[tuple[Sequence[str], str, Any]] = (),
        role: str = "trial",
    ) -> tuple[bool, Outcome]:
        """Each change is some inputs, how to alter them and by what. Says too whether any did change."""
        case, altered = sample.case, False
        await self.box.call("lay", source=source, target=".", names=list(case.paths.values()))
        for paths, how, by in changes:
            altered |= await self.alter({path: self.shapes[path] for path in paths}, how, by)
        self.ready = blanks.filled(recipe, case.parameters, case.paths)
        tripled = any(how == "values" for _, how, _ in changes)
        self.server = Server(self.box, self.ready, recorded=case.answers, altered=tripled)
        outcome = await self.box.run(self.ready, case.paths, self.server, role)
        return altered or self.server.has_altered, outcome

    async def alter(self, shapes: Mapping[str, Shape], how: str, by: Any = None) -> bool:
        with suppress(GuestError):
            dumped = {path: shape.model_dump(mode="json") for path, shape in shapes.items()}
            return bool(await self.box.call("alter", shapes=dumped, how=how, by=by))
        return False

    async def expected(
        self, trial: Trial, recipe: Recipe, code: str, paths: Mapping[str, str]
    ) -> dict[str, Shape]:
        """What later inputs are held to. `code` is the recipe's text with its blanks filled in."""
        found = {key: self.shapes[paths[key]] for key in recipe.manifest.inputs}
        by = {name for each in Record.model_validate(trial.outcome.record).calculations for name in each.by}
        shapes = expectations.of_inputs(recipe, found, code, trial.unused, by)
        return await filters.learnt(
            self.box, recipe, shapes, {key: f"{SAMPLE}/{paths[key]}" for key in found}
        )

    async def judged(self, recipe: Recipe, sample: Sample, outcome: Outcome) -> Judgement:
        judgement = Judgement(self.box, recipe, self.ready, sample.case.paths, outcome)
        await judgement.read()
        await judgement.audit()
        return judgement


def differences(outcome: Outcome, sample: Sample, left_out: Collection[str] = ()) -> Iterator[Note]:
    """How a try falls short of what the sample gave."""
    if not outcome.ok:
        yield note("recipe_script_failed", **outcome.why)
        return
    for file, wanted in sample.case.figures.items():
        text = outcome.texts.get(file, "") if file else "\n".join([*outcome.texts.values(), outcome.printed])
        if file and file not in outcome.digests:
            yield note("recipe_not_written", file=file)
        elif cause := outcome.opened.get(file, {}).get("error"):
            yield note("unreadable", file=file, cause=causes.of_file(), output=cause)
        elif lost := [figure for figure in key_figures.missing(wanted, text) if figure not in left_out]:
            yield note("recipe_lacks_figures", file=file, figures="; ".join(lost[:30]))


async def try_out(bench: Bench, recipe: Recipe, sample: Sample, known: Known) -> Trial:
    _, outcome = await bench.attempt(recipe, sample, role="script")
    trial = Trial(outcome, recipe, list(differences(outcome, sample, known.left_out)))
    trial.reproduces = not trial.faults
    if trial.reproduces:
        await _Trying(bench, trial, sample, known).run()
    return trial


@dataclass
class _Trying:
    bench: Bench
    trial: Trial
    sample: Sample
    known: Known

    async def run(self) -> None:
        bench, trial, inputs = self.bench, self.trial, self.trial.recipe.manifest.inputs
        self.plain, trial.answers = bench.ready, bench.server.answers
        self.paths = list(self.sample.case.paths.values())
        self.changing = sorted(
            (path for key, path in self.sample.case.paths.items() if not inputs[key].keep),
            key=lambda path: -sum(table.rows for table in self._tables([path])),
        )
        for name, text in self.plain.work.items():
            bound = fixed.row_numbers(text, self._tables(self.paths))
            trial.faults += [note("recipe_row_numbers", file=name, code=code) for code in bound]
        if trial.faults:
            return
        await ask_for_audits(bench.server, self.plain)
        self.first = await bench.judged(trial.recipe, self.sample, trial.outcome)
        tabled = await self.first.compare_tables()
        labels = {claim for claim in self.first.keys if self._is_no_result(claim)}
        self.places = second_program.bind(
            self.first.keys, self.first.topics, self.first.values, self.known.final, labels
        )
        self.names = second_program.names_given(self.first.findings, self.first.values, self.known.final)
        self.typed_tables, self.unlike_tables = set[str](), set[str]()
        self.listings = tuple(listings.found_in(self.first.keys, self.first.values, labels))
        proving = await self._judge_checks()
        await self._shorten()
        await self._other_values()
        await self._fewer_labels()
        await self._other_dates()
        await self._unused_columns()
        await self._try_the_ties()
        trial.fixed = [each for each in dict.fromkeys(trial.fixed) if not self._is_constant(each)]
        if trial.faults:  # A sound check rightly fails on a stale script.
            trial.bad_checks = {name: why for name, why in trial.bad_checks.items() if why != _OVERFITTED}
        await self._declare(tabled, [name for name in proving if name not in trial.bad_checks])

    async def _declare(self, tabled: set[str], proving: list[str]) -> None:
        trial, first, names = self.trial, self.first, self.names
        used = tabled | {a.split()[0] for a in (*names, *(a for place in self.places for a in place.audit))}
        trial.recipe = trial.recipe.but(
            checks={name: text for name, text in trial.recipe.checks.items() if name not in trial.bad_checks},
            audit={name: text for name, text in trial.recipe.audit.items() if name in used},
        ).declaring(
            places=self.places,
            listings=tuple(each for each in self.listings if each.variable.split()[0] in used),
            names=names,
            typed_tables=tuple(sorted(self.typed_tables)),
            unlike_tables=tuple(sorted(self.unlike_tables)),
            audit_queries=tuple(
                query for query in trial.recipe.manifest.audit_queries if query.audit in used
            ),
            proving=tuple(proving),
            proved_on=tuple(await self.bench.box.call("versions")),
        )
        first.recipe = trial.recipe
        first.settle()
        trial.outcome = first.outcome
        trial.confirmed = bool(proving) or (first.findings.has_confirmed and not first.is_open)

    def _tables(self, paths: Sequence[str]) -> list[Table]:
        return list(fixed.tables_in(self.bench.shapes[path] for path in paths))

    def _is_no_result(self, claim: Claim) -> bool:
        known, quoted = self.known, set(self.known.quoted or ())
        if not claim.file and known.quoted is not None:
            return len(key_figures.missing(quoted, claim.text)) == len(quoted)
        return (claim.status == "label" and claim.origin == "goal") or claim.text in (
            *known.labels,
            *known.constants,
        )

    def _is_constant(self, text: str) -> bool:
        return any(
            each == text or (len(each) > 8 and each.strip("….。 ") in text)
            for each in map(fixed.without_marks, self.known.constants)
        )

    async def _try(
        self, *changes: tuple[Sequence[str], str, Any], role: str = "trial"
    ) -> tuple[bool, Outcome]:
        return await self.bench.attempt(self.trial.recipe, self.sample, self.source, changes, role)

    async def _judge_checks(self) -> list[str]:
        """Returns those that fail on wrong figures."""
        box, plain, trial, paths = self.bench.box, self.plain, self.trial, self.sample.case.paths
        tables = self._tables(self.paths)
        for name, check in plain.checks.items():
            if held := list(fixed.held_values(check, plain.manifest.goal, trial.outcome, tables)):
                trial.bad_checks[name] = coded("recipe.cause.held_values", values=listed(held))
            elif bound := next(fixed.row_numbers(check, tables), None):
                trial.bad_checks[name] = coded("recipe.cause.row_numbers", code=bound)
            elif not (result := await box.check(plain, name, paths)).ok:
                trial.bad_checks[name] = coded("recipe.cause.fails_on_result", cause=result.why["cause"])
                trial.outputs_of_checks[name] = result.complaint[-300:]
        good = [name for name in plain.checks if name not in trial.bad_checks]
        if good and await box.call(
            "spoil", names=[n for n in trial.outcome.with_figures if n not in plain.files]
        ):
            return [name for name in good if not (await box.check(plain, name, paths)).ok]
        return []

    async def _shorten(self) -> None:
        """Later tries need only some hundred rows of the longest input. The rest may be lists to join it with."""
        bench, self.source, self.base = self.bench, SAMPLE, self.trial.outcome
        if any(table.rows > 600 for table in self._tables(self.changing[:1])):
            await bench.box.call("lay", source=SAMPLE, target=_FEW, names=self.paths)
            if await bench.alter({f"{_FEW}/{self.changing[0]}": bench.shapes[self.changing[0]]}, "few"):
                _, outcome = await bench.attempt(self.trial.recipe, self.sample, _FEW)
                if outcome.ok and len(outcome.figures) >= len(self.base.figures) / 2:
                    self.source, self.base = _FEW, outcome

    async def _other_values(self) -> None:
        trial, plain, base, tables = self.trial, self.plain, self.base, self._tables(self.changing)
        altered, outcome = await self._try(
            (self.changing[:1], "values", True), (self.changing[1:], "values", False), role="script"
        )
        others = [outcome] if altered and outcome.ok else []
        if others:
            await self._on_other_values(outcome)
        elif altered:
            # It may hold its inputs to one another, as a reconciliation does.
            again = await self._try((self.changing, "values", False))
            others += [again[1]] if again[1].ok else []
        reworded, texts = await self._try((self.changing, "text", None))
        others += [texts] if reworded and texts.ok else []
        self.unmoved = {
            n: text for n, text in base.named.items() if {o.named.get(n) for o in others} == {text}
        }
        if not others:
            return self._without_other_data(outcome if altered else None)
        results = (
            base.with_figures
            or [n for n in base.digests if file_roles.suffix(n) in file_roles.PICTURES]
            or [""]
        )
        for name in results:
            wanted = name in self.sample.case.figures and not self._is_constant(name)
            if (
                wanted
                and altered
                and outcome.ok
                and not any(_has_moved(name, base, other) for other in others)
            ):
                trial.faults.append(note("recipe_unmoved", file=name))
        allowed = (*self.known.constants, *self.known.labels)
        typed = dict.fromkeys(fixed.typed_figures(plain, base, others, self.known.shown))
        if typed := {each: None for each in typed if each not in allowed and each not in self.known.vouched}:
            trial.faults.append(note("recipe_typed_figures", figures="; ".join(typed)[:400]))
        for column, judged in fixed.typed_by_row(plain, tables):
            if judged:
                trial.faults.append(note("recipe_typed_by_row", column=column.name))
            else:
                trial.fixed.append(
                    f"{column.name}: {listed(key for key in column.keys if key in plain.text)}"
                )
        asked = "\n".join([plain.manifest.goal, *plain.manifest.assumptions])
        trial.fixed += fixed.remarks(plain, tables, asked, trial.outcome, [base, *others])
        trial.unchanging = fixed.unchanging([trial.outcome, base, *others], plain.work.values())
        return None

    async def _on_other_values(self, outcome: Outcome) -> None:
        bench, trial = self.bench, self.trial
        # A table with titles and totals no longer adds up, which a sound check may object to.
        faithful = all(table.plain for table in self._tables(self.changing))
        for name in [name for name in self.plain.checks if name not in trial.bad_checks and faithful]:
            if not (await bench.box.check(bench.ready, name, self.sample.case.paths)).ok:
                trial.bad_checks[name] = _OVERFITTED
        if self.plain.audit and not self.plain.manifest.audit_queries:
            other = await bench.judged(trial.recipe, self.sample, outcome)
            self.places = second_program.without_typed(
                self.places, other.findings, other.keys, self.first.values, other.values
            )

    async def _try_the_ties(self) -> None:
        """On what any month may bring: other leaders, a new label and, where rows repeat, other rows that do."""
        if self.trial.faults or not self.plain.audit or self.plain.manifest.audit_queries:
            return
        names = ties.renaming(self._tables(self.paths), "\n".join(self.plain.work.values()))
        if names and (other := await self._both_programs((self.paths, "renamed", names))):
            self.places = ties.after_trial(self.places, self.first, other, renamed=True)
            self.names = second_program.names_kept(other.findings, self.names, other.values)
            for table in (table for table in other.findings.tables if table.status == "disputed"):
                kind = self.typed_tables if has_other_rows(table.comparison) else self.unlike_tables
                kind.add(other.name_of(table))
        repeating = [path for path in self.changing if any(table.repeats for table in self._tables([path]))]
        if repeating and (other := await self._both_programs((repeating, "doubled", None))):
            self.places = ties.after_trial(self.places, self.first, other, renamed=False)
            self.unlike_tables |= {other.name_of(t) for t in other.findings.tables if t.status == "disputed"}

    async def _both_programs(self, change: tuple[Sequence[str], str, Any]) -> Judgement | None:
        altered, outcome = await self._try(change, role="script")
        if not (altered and outcome.ok):
            return None
        other = await self.bench.judged(self.trial.recipe, self.sample, outcome)
        await other.compare_tables()
        return other

    def _without_other_data(self, failed: Outcome | None) -> None:
        manifest = self.plain.manifest
        if failed:
            self.trial.faults.append(note("recipe_fails_on_others", **failed.why))
        elif manifest.inputs or manifest.tools or "://" in "\n".join(self.plain.work.values()):
            self.trial.unaltered = True
        else:
            self.trial.faults.append(note("recipe_reads_nothing"))

    async def _fewer_labels(self) -> None:
        """A range typed to fit a sheet that has a row for each label leaves out the row of a new one."""
        before, work = _sheets(self.trial.outcome), self.plain.work
        longest, code = self.changing[:1], "\n".join(work.values())
        labels = {
            len(c.counts) for t in self._tables(longest) for c in t.columns if fixed.spells(code, c.name)
        }
        if not any(any(fixed.typed_ranges(text, before.values(), labels)) for text in work.values()):
            return
        dropped = fixed.one_label_less(self._tables(longest), code)
        _, outcome = await self._try(*((longest, "without", each) for each in dropped))
        lengths = [
            before[sheet] for sheet, rows in _sheets(outcome).items() if before.get(sheet, rows) != rows
        ]
        for name, text in work.items():
            if ranges := listed(fixed.typed_ranges(text, lengths, labels if lengths else ())):
                self.trial.faults.append(note("recipe_row_numbers", file=name, code=ranges))

    async def _other_dates(self) -> None:
        trial, outcomes, case = self.trial, [self.base], self.sample.case
        if trial.faults:
            return
        dated = any(
            column.type == "date" for table in self._tables(self.changing) for column in table.columns
        )
        for months in _SHIFTS if dated or case.parameters else ():
            later = Sample(
                self.sample.inputs,
                case.but(parameters=blanks.later(trial.recipe.manifest, case.parameters, months)),
            )
            moved, outcome = await self.bench.attempt(
                trial.recipe, later, self.source, [(self.paths, "dates", months)]
            )
            outcomes += [outcome] if outcome.ok else []
            # A script that picks its rows by a date of its own finds none.
            if moved and outcome.ok and _count(outcome) < _count(self.base) / 2:
                language = receipt.language_of(self.plain.manifest.goal)
                trial.fixed.append(sentence(note("recipe_period_fixed"), language))
        trial.fixed += fixed.periods(trial.recipe, outcomes)
        trial.parameters = {
            label
            for label, text in self.unmoved.items()
            if text in case.parameters.values() or any(o.named.get(label, text) != text for o in outcomes)
        }

    async def _unused_columns(self) -> None:
        """The record names those that it saw used. The rest must also bear being emptied."""
        record = Record.model_validate(self.trial.outcome.record)
        used = {*record.columns, *(name for each in record.calculations for name in (each.column, *each.by))}
        text = self.plain.text
        names = {
            c.name
            for table in self._tables(self.paths)
            for c in table.columns
            if c.name not in used and c.name not in text
        }
        if names and not self.trial.faults:
            emptied, outcome = await self._try((self.paths, "blank", sorted(names)))
            if emptied and outcome.ok and outcome.gist == self.base.gist:
                self.trial.unused = names


def _sheets(outcome: Outcome) -> dict[tuple[str, str], int]:
    """The rows of each sheet that it wrote."""
    tables = ((name, table) for name, found in outcome.opened.items() for table in found.get("tables", ()))
    return {(name, table["sheet"]): table["rows"] for name, table in tables if table["sheet"]}


def _count(outcome: Outcome) -> int:
    return sum(bool(figure.numeral.value) for figure in outcome.figures)


def _has_moved(name: str, base: Outcome, other: Outcome) -> bool:
    if file_roles.suffix(name) in file_roles.PICTURES:
        return base.digests[name] != other.digests.get(name)
    return (
        base.figures_in(name) != other.figures_in(name) if base.figures_in(name) else base.gist != other.gist
    )
