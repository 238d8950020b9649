"""Runs a recipe on inputs that are ready: run both programs, judge, deliver, and learn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from milepost.events import Json, Note
from milepost.features.recipes import blanks, causes, history, key_figures, relearning, usual
from milepost.features.recipes.format import SCRIPT, Recipe
from milepost.features.recipes.host_calls import Server, ask_for_audits
from milepost.features.recipes.intake import Intake, Misfit
from milepost.features.recipes.judging import Judgement
from milepost.features.recipes.sandbox import INPUTS, Outcome, RecipeSandbox, open_recipe_sandbox, scratch
from milepost.features.recipes.shelf import Case, Sample
from milepost.messages import Coded, coded, in_terminal
from milepost.proof import receipt
from milepost.proof.wording import kind_of, listed, note
from milepost.sandbox.base import GuestError
from milepost.tools.base import ToolResult

_LONGEST_ANSWER = 4000
_MOST_WEIGHED = 2
_UNALTERED = ".unaltered"


@dataclass
class Job(Intake):
    checks: list[Json] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)

    async def run(self) -> ToolResult:
        async with scratch(self.context) as folder:
            try:
                return await self._attempt(folder / "first")
            except Misfit as misfit:
                if not (self.repair and misfit.mendable):
                    return self._failure(misfit.changes)
                changes = misfit.changes
            from milepost.features.recipes.repair import Repair

            self.context.notify(coded("recipe.repairing", name=causes.said(changes)), warning=True)
            misfits = {key: match.file.shape for key, match in self.matches.items() if match.fit.changes}
            repair = Repair(
                self.name,
                self.recipe,
                self._sample(folder / "first", {}),
                misfits,
                {key: match.variant for key, match in self.matches.items() if key not in misfits},
                changes,
                self.guidance,
                self.confirmed,
            )
            repaired, last_word = await repair.make(self.context)
            if not repaired:
                return self._failure([*changes, note("recipe_not_repaired", cause=last_word)])
            self.recipe, self.confirmed = self.shelf.get(self.name), []
            try:
                return await self._attempt(folder / "second")
            except Misfit as misfit:
                return self._failure(misfit.changes)

    async def _attempt(self, folder: Path) -> ToolResult:
        self.notes, self.checks = [], []
        async with open_recipe_sandbox(self.context, self.recipe.manifest.packages) as box:
            self.recipe = await relearning.up_to_date(
                box, self.recipe, self.shelf.samples(self.name) if self.recipe.manifest.v == 1 else ()
            )
            await self._prepare(box, folder)
            ready = blanks.filled(self.recipe, self.parameters, self.paths)
            self.server = server = Server(box, ready, look_at_page=self._look_at_page, answers=self.answers)
            if not await ask_for_audits(server, ready):
                raise Misfit([note("recipe_query_failed", cause=server.outage)], mendable=False)
            outcome = await box.run(ready, self.paths, server, "script")
            if not outcome.ok:
                # Whoever mends the script finds its traceback among the checks.
                self.checks.append(
                    {"command": f"python {SCRIPT}", "passed": False, "output": outcome.complaint}
                )
                failed = (
                    note("recipe_tool_failed", cause=server.outage)
                    if server.outage
                    else note("recipe_script_failed", **outcome.why)
                )
                raise Misfit(
                    [*(each for each in self.notes if each.doubt), failed], mendable=not server.outage
                )
            await self._check(box, ready, outcome)
            judgement = Judgement(box, self.recipe, ready, self.paths, outcome)
            await judgement.read()
            await judgement.audit()
            await judgement.compare_tables()
            judgement.settle()
            outcome = judgement.outcome
            self._hold_to_the_account(outcome)
            given = {self.paths[key]: match.file.name for key, match in self.matches.items()}
            box.deliver({name: given.get(name, name) for name in outcome.digests}, self.context.workspace)
            self.carrier.take(box, ready)
            checked = bool(set(ready.manifest.proving) & ready.checks.keys())
            checked = checked or (
                (judgement.is_open or not judgement.findings.has_confirmed)
                and await self._gates_test(box, ready, outcome)
            )
            if checked:
                judgement.confirm_by_check()
            await self._weigh(box, ready, outcome)
        self._learn(folder, ready, outcome)
        return self._success(ready, judgement, checked=checked)

    async def _check(self, box: RecipeSandbox, ready: Recipe, outcome: Outcome) -> None:
        faults = []
        for name in ready.manifest.outputs:
            opened = outcome.opened.get(name, {})
            if name not in outcome.digests and name not in ready.manifest.varying:
                faults.append(note("missing", file=name))
            elif "error" in opened:
                faults.append(note("unreadable", file=name, cause=causes.of_file(), output=opened["error"]))
        for name, text in ready.checks.items():
            result = await box.check(ready, name, self.paths)
            output = result.printed[-3000:] if result.ok else result.complaint
            self.checks.append({"command": f"# checks/{name}\n{text}", "passed": result.ok, "output": output})
            faults += [] if result.ok else [note("recipe_check_fails", check=f"checks/{name}", **result.why)]
        if faults:
            raise Misfit(faults)

    async def _gates_test(self, box: RecipeSandbox, ready: Recipe, outcome: Outcome) -> bool:
        """Whether one of the user's own checks passes on the figures, and fails on others."""
        gates = ready.but(
            checks={f"{n}.sh": command for n, command in enumerate(self.context.started.checks)}
        )
        good = [name for name in gates.checks if (await box.check(gates, name, self.paths)).ok]
        if not good or not await box.call("spoil", names=outcome.with_figures):
            return False
        return not all([(await box.check(gates, name, self.paths)).ok for name in good])

    def _hold_to_the_account(self, outcome: Outcome) -> None:
        """The share of its rows that the script leaves out of an input should stay as it was."""
        before = self.recipe.manifest.account
        self.account = usual.account_of(outcome.record, self.paths)
        for name in dict.fromkeys([*before, *self.account]):
            key, _, cause = name.partition(" ")
            if key in self.matches and f"{key} all" in before and f"{key} all" in self.account:
                old, new = (each.get(name, each[f"{key} all"]) for each in (before, self.account))
                if usual.account_has_changed(cause, old, new):
                    shares = {"old": f"{old[0] / old[1]:.0%}", "new": f"{new[0] / new[1]:.0%}"}
                    self.notes.append(
                        note(
                            "recipe_account", file=self.matches[key].file.name, count=f"{new[0]:,}", **shares
                        )
                    )

    async def _weigh(self, box: RecipeSandbox, ready: Recipe, outcome: Outcome) -> None:
        """Say how far the rows in doubt move the figures, by running the script without them or as they were."""
        suspects = [(key, match, each) for key, match in self.matches.items() for each in match.fit.suspects]
        main, names = outcome.main(ready.manifest.figures), list(self.paths.values())
        is_wanted = not (self.accept or ready.manifest.tools)
        for number, (key, match, suspect) in enumerate(suspects[:_MOST_WEIGHED] if is_wanted else ()):
            # Each try leaves its altered inputs in the place of the originals.
            if not number:
                await box.call("lay", source=INPUTS, target=_UNALTERED, names=names)
            await box.call("lay", source=_UNALTERED, target=".", names=names)
            with suppress(GuestError):
                shapes = {self.paths[key]: (await box.describe(self.paths[key])).model_dump(mode="json")}
                how = "regrouped" if "back" in suspect else "without"
                if await box.call("alter", shapes=shapes, how=how, by=suspect):
                    other = await box.run(ready, self.paths, Server(box, ready, recorded={}), "trial")
                    if other.ok:
                        self._tell_weight(match.file.name, suspect, main, outcome, other)

    def _tell_weight(
        self, file: str, suspect: Json, main: dict[str, str], outcome: Outcome, other: Outcome
    ) -> None:
        before, code = other.main(main), "recipe_weighs" if suspect["values"] else "recipe_repeats_weigh"
        if "back" in suspect:
            # A total stays as it is, and the groups' own figures may be no main ones.
            before, code = other.named | other.declared, "recipe_regrouping_weighs"
            moved = (
                each for each in (main | outcome.named).items() if before.get(each[0], each[1]) != each[1]
            )
            main = dict(islice(moved, key_figures.MOST_MAIN))
            if (other.said, other.digests) == (outcome.said, outcome.digests):
                self.notes = [each for each in self.notes if each.text not in suspect["doubts"]]
        if moves := "; ".join(
            key_figures.moves(before, main, outcome.subjects(main), other.subjects(before), outcome.around)
        ):
            self.notes.append(note(code, file=file, values=listed(suspect["values"]), figures=moves))

    def _learn(self, folder: Path, ready: Recipe, outcome: Outcome) -> None:
        """What the person has confirmed or accepted makes a new version."""
        manifest, run = self.recipe.manifest, self.context.started.run
        if manifest.made_by == run:
            self.notes += [note(each.code, **each.values) for each in manifest.findings]
        elif not self.accept:
            self.notes += [note(each.code, **each.values) for each in manifest.findings if each.doubt]
        if self.accept:
            accepted = [each for each in self.notes if each.doubt and kind_of(each) == "input_suspect"]
            self.notes = [each for each in self.notes if each not in accepted]
            once = [each for match in self.matches.values() for each in relearning.not_learnt(match.fit)]
            self.confirmed += [
                note(
                    "recipe_accepted_once" if each in once else "recipe_accepted", change=causes.said([each])
                )
                for each in accepted
            ]
            if not once or any(each not in once for each in accepted):
                self.confirmed.append(note("recipe_learnt"))
            for key, match in self.matches.items():
                old = self.recipe.manifest.inputs[key].shapes[match.variant]
                self._reshape(key, match, relearning.widened(old, match.fit))
            self.recipe = self.recipe.declaring(account=self.account, findings=())
        if self.confirmed and manifest.made_by != run:
            gave = {file: outcome.figures_in(file) for file in (*ready.manifest.outputs, "")}
            lasting = tuple(each for each in self.recipe.manifest.findings if each.doubt)
            self.recipe = self.recipe.declaring(
                note=in_terminal(causes.said(self.confirmed), self.language)[:300],
                made_by=run,
                findings=lasting,
            )
            self.recipe = self.recipe.declaring(
                version=self.shelf.store(self.name, self.recipe, self._sample(folder, gave))
            )

    def _sample(self, folder: Path, gave: dict[str, tuple[str, ...]]) -> Sample:
        (folder / "inputs").mkdir(parents=True, exist_ok=True)
        return Sample(
            folder / "inputs",
            Case(paths=self.paths, parameters=self.parameters, answers=self.answers, figures=gave),
        )

    def _success(self, ready: Recipe, judgement: Judgement, *, checked: bool) -> ToolResult:
        context, manifest, outcome = self.context, ready.manifest, judgement.outcome
        owner, run = context.started.owner, context.started.run
        notes = [note("recipe_ran", name=self.name, version=self.recipe.manifest.version)]
        notes += [*self.notes, *self.confirmed, *self.server.notes]
        written = [name for name in manifest.outputs if name in outcome.digests]
        notes += [note("delivered", files=listed(written))] if written else []
        notes += [note("recipe_source_doubted", run=manifest.run or "-")] if manifest.unchecked else []
        notes += [
            note("recipe_proved" if name in manifest.proving else "recipe_passes", check=f"checks/{name}")
            for name in ready.checks
        ]
        for file, text in outcome.texts.items():
            if (found := key_figures.NOT_A_NUMBER.search(text)) and not manifest.shows_gaps:
                notes.append(note("recipe_not_a_number", file=file, text=found[0]))
        notes += [note("empty", file=name) for name in written if outcome.opened.get(name, {}).get("empty")]
        main = outcome.main(manifest.figures)
        if manifest.figures and not main and not outcome.figures:
            notes.append(note("recipe_no_figures"))
        saved_for, this = self.about
        last = self.last or {"run": manifest.run, "figures": manifest.figures, "subjects": manifest.subjects}
        then = saved_for if last["run"] == manifest.run else last.get("about")
        moves = key_figures.moves(
            last["figures"], main, outcome.subjects(main), last.get("subjects", {}), outcome.around
        )
        if not self.accept:  # The last run was then of these very files.
            notes += [note("recipe_compared", run=then or last["run"], figures=move) for move in moves]
        filling = blanks.Filling.of(self.recipe.manifest, self.parameters, self.paths)
        verdict, proof = judgement.conclude([*notes, *self.carrier.overtaken()], filling, checked=checked)
        periods = history.with_period(self.last, None if verdict == "disputed" else self.period)
        history.record_last(
            context.store, owner, self.name, run, main, about=this, subjects=outcome.subjects(main), **periods
        )
        self.carrier.store(run, doubted=verdict != "verified")
        answer = _answer(outcome, main)
        told = [
            *([f"Files: {listed(outcome.digests)}"] if outcome.digests else []),
            *(doubt.text for doubt in proof.doubts),
        ]
        data = {
            "proof": proof.model_dump(mode="json"),
            "verified": verdict == "verified",
            "checks": self.checks,
            "recipe": self.name,
            "input_doubts": [each.model_dump() for each in self.notes if each.doubt],
        }
        return ToolResult(
            answer if context.started.action else "\n".join([answer, *told]),
            untrusted=self.server.untrusted,
            sources=(*self.urls, *self.server.sources),
            data=data | {"parameters": self.parameters},
        )

    def _failure(self, changes: Sequence[Note]) -> ToolResult:
        proof = receipt.write(changes, self.language)
        said = causes.said(changes)
        # A model that has called the recipe reads the programs' own output too.
        told = (
            in_terminal(said, self.language)
            if self.context.started.action
            else "\n".join(map(causes.in_full, changes))
        )
        return ToolResult(
            Coded(told, said.code, said.values),
            ok=False,
            data={"proof": proof.model_dump(mode="json"), "checks": self.checks},
        )


def _answer(outcome: Outcome, main: Mapping[str, str]) -> str:
    """What the script printed, with the main figures that are not in it."""
    if outcome.answer:
        return outcome.answer
    printed = outcome.printed.strip()
    if len(printed) > _LONGEST_ANSWER:
        printed = f"{printed[: _LONGEST_ANSWER // 2]}\n…\n{printed[-_LONGEST_ANSWER // 2 :]}"
    if (
        sum("   " in line.strip() for line in printed.split("\n")) > 1
        and "```" not in printed
        and "|" not in printed
    ):
        printed = f"```text\n{printed}\n```"
    unsaid = [
        f"- {key_figures.in_words(label, text, outcome.around)}"
        for label, text in main.items()
        if key_figures.missing([text], printed)
    ]
    return "\n\n".join(filter(None, [printed, "\n".join(unsaid)])) or f"{listed(outcome.digests)}"
