"""Can a check fail? A model's must, before the work, and again when junk stands in for the work."""

from __future__ import annotations

from contextlib import suppress

from milepost.events import Milestone, Note, ProofRan
from milepost.proof import file_roles
from milepost.proof.case import Case
from milepost.proof.scratch import CannotTry
from milepost.proof.wording import listed, note
from milepost.sandbox.base import GuestError, SandboxError
from milepost.store.trees import Change

_SECONDS_AHEAD = 20


async def prove(case: Case, milestone: Milestone) -> Note:
    """One note, which is a doubt unless the check is sound."""

    async def run() -> ProofRan:
        return ProofRan(notes=(await _try(case, milestone, milestone.check or ""),))

    version = case.ledger.done_at.get(milestone.id, case.ledger.version)
    about = milestone.id, milestone.check, version, *["refactoring"] * milestone.refactoring
    return (await case.once("strength", about, run, milestone.id)).notes[0]


async def _try(case: Case, milestone: Milestone, command: str) -> Note:
    ledger, scratch, stretch = case.ledger, case.scratch, case.ledger.stretch(milestone.id)
    about = {"milestone": milestone.id, "title": milestone.title, "command": command}
    seen_failing = (milestone.id, command) in ledger.failed_before
    # Only the reader can tell whether behaviour was meant to stay as it was.
    keeps_behaviour = milestone.refactoring and case.is_about_code and case.settings.audit != "never"
    if not (seen_failing or keeps_behaviour):
        since = case.changes_in(range(stretch.start, len(ledger.steps)))
        if not await _fails_without(case, since, command):
            return note("passes_before", **about)
    own = case.changes_in(stretch)
    made = [path for path in case.made if path in own]
    # Junk in a test would fail any check that runs it, whatever the test is worth.
    made = [path for path in made if not _is_of_the_tests(path)] or made
    programs = [path for path in made if file_roles.is_source(path) and not file_roles.is_test(path)]
    if programs and case.is_about_code:
        made = programs
    if made:
        await scratch.lay()
        await scratch.call("spoilt_files.junk", names=made, programs=programs)
        if await scratch.passes(command):
            return note("survives_junk", **about, files=listed(made))
    if (made or not seen_failing) and not await scratch.passes_as_is(command):
        return note("only_in_place", **about)
    if keeps_behaviour:
        return note("behaviour_kept" if programs else "passes_before", **about)
    return note("sound" if made else "failed_before", **about)


async def _fails_without(case: Case, changes: dict[str, Change], command: str) -> bool:
    before = {path: change.old for path, change in changes.items()}
    # A suite that passed before still proves the work, if its new tests fail without it.
    with_new_tests = {path: old for path, old in before.items() if not _is_of_the_tests(path)}
    for files in [with_new_tests, before] if 0 < len(with_new_tests) < len(before) else [before]:
        await case.scratch.lay(files)
        if not await case.scratch.passes(command):
            return True
    return False


async def of_the_users_checks(case: Case) -> tuple[Note, ...]:
    """They say when the work is done. Would they have said so without this turn's change too?"""
    checks = case.started.checks

    async def run() -> ProofRan:
        with suppress(CannotTry, GuestError, SandboxError, OSError):
            for check in checks:
                if await _fails_without(case, case.turn_changes, check) and await case.scratch.passes_as_is(
                    check
                ):
                    return ProofRan(notes=(note("gate_fails_without", command=check),))
        return ProofRan(notes=(note("gate_says_little"),))

    in_turn = {m.id for m in case.milestones if case.ledger.is_of_turn(m.id, case.begins)}
    if any(milestone in in_turn and check in checks for milestone, check in case.ledger.failed_before):
        return ()
    return (await case.once("users_checks", (case.begins, case.ledger.version, checks), run)).notes


def _is_of_the_tests(path: str) -> bool:
    return file_roles.is_test(path) or file_roles.is_test_setting(path)


async def passing_before(case: Case, milestones: list[Milestone]) -> list[Milestone]:
    """Of milestones that are only planned. This is advice, so a check that cannot be tried is let be."""
    since = case.changes_in(range(case.ledger.done_steps, len(case.ledger.steps)))
    passing = []
    for milestone in milestones:
        with suppress(CannotTry, GuestError, SandboxError, OSError):
            await case.scratch.lay({path: change.old for path, change in since.items()})
            passing += [milestone] if await case.scratch.passes(milestone.check or "", _SECONDS_AHEAD) else []
    return passing
