"""Which claims do the checks test? Those whose alteration, one at a time, makes a check fail."""

from __future__ import annotations

from collections.abc import Sequence

from milepost.events import Json, ProofRan
from milepost.guest.text.numbers import Index
from milepost.proof import file_roles
from milepost.proof.case import Case
from milepost.proof.claims import Claim
from milepost.proof.findings import Findings

_MOST_FIGURES = 40
_TABLE_TRIALS = ("cell", "cell", "cell", "swap", "drop")


async def confirm(findings: Findings, commands: Sequence[str], most: int = _MOST_FIGURES) -> None:
    """Of `commands`, only those count that pass on the files as they are. It stops at a file's first miss."""
    case = findings.case
    commands = [c for c in commands if c not in findings.broken and not _leans_on_the_actor(case, c)]
    own = bool(commands) and all(command in case.started.checks for command in commands)
    statuses = ("unchecked", "disputed") if own else ("unchecked",)
    claims = [c for c in findings.claims if c.status in statuses and not c.may_be_a_label]
    tables = [table for table in findings.tables if table.status in statuses]
    for file in dict.fromkeys(
        [*(c.file for c in claims if c.file), *(t.file for t in tables)] if commands else ()
    ):
        if file_roles.suffix(file) in file_roles.PICTURES:
            continue
        in_file, its_tables = [c for c in claims if c.file == file], [t for t in tables if t.file == file]
        if its_tables:
            trials = [{"table": how, "seed": seed} for seed, how in enumerate(_TABLE_TRIALS)]
            tested = await _noticed(findings, file, trials, commands) == len(trials)
            for table in its_tables if tested else ():
                table.status, table.by = "confirmed", "check"
            confirmed = in_file if tested else []
        else:
            confirmed = (
                await _figures_tested(findings, file, in_file, commands) if len(in_file) <= most else []
            )
        for claim in confirmed:
            claim.confirm("check")
    _repeat_in_the_answer(findings)


async def _figures_tested(
    findings: Findings, file: str, claims: list[Claim], commands: Sequence[str]
) -> list[Claim]:
    # A check that only looks for each value would pass with the values against the wrong labels.
    values = list(dict.fromkeys(claim.text for claim in claims))
    moves: list[Json] = [{"rotate": values}] if len(values) > 1 else []
    trials = [{"figure": claim.text, "occurrence": claim.occurrence} for claim in claims]
    noticed = await _noticed(findings, file, [*moves, *trials], commands) - len(moves)
    return [claim for claim in claims[: max(0, noticed)] if not _has_lost_its_sign(claim)]


def _has_lost_its_sign(claim: Claim) -> bool:
    """Whether words make up for that is the auditor's to say."""
    digits = claim.stated.numeral.digits.replace(",", "")[:3]
    return claim.stated.minus is None and f"-{digits}" in claim.excerpt.replace(",", "")


async def _noticed(findings: Findings, file: str, trials: Sequence[Json], commands: Sequence[str]) -> int:
    """How many of the trials make a check fail, up to the first that does not."""
    case, scratch = findings.case, findings.case.scratch
    commands = sorted(commands, key=lambda command: not file_roles.named_in(command, file))

    async def is_noticed(trial: Json) -> bool:
        for command in commands:
            await scratch.lay()
            if not await scratch.call("spoilt_files.try_one", name=file, trial=trial):
                return "table" in trial and trial["table"] != "cell"  # It is too small for that.
            if not await scratch.passes(command) and await scratch.passes_as_is(command):
                return True
        return False

    async def run() -> ProofRan:
        for number, trial in enumerate(trials):
            if not await is_noticed(trial):
                return ProofRan(data={"noticed": number})
        return ProofRan(data={"noticed": len(trials)})

    result = await case.once("alteration", (case.ledger.version, file, trials, commands), run)
    findings.notes += result.notes
    return int(result.data.get("noticed", 0))


def _repeat_in_the_answer(findings: Findings) -> None:
    """No check sees the answer, but it may repeat a tested figure. The reader sees both."""
    tested = Index((c.stated.numeral.value, c) for c in findings.claims if c.by == "check")
    for claim in findings.claims:
        if not claim.file and claim.is_open and any(tested.near(claim.readings)):
            claim.confirm("check")


def _leans_on_the_actor(case: Case, command: str) -> bool:
    """A check that gets its figures from the actor's own code or tests would repeat the actor's mistake."""
    if command in case.started.checks or case.is_about_code:
        return False
    return any(file_roles.is_source(path) and file_roles.named_in(command, path) for path in case.made)
