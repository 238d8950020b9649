"""Flaws in the data. A small model cannot weigh one, so its scripts are begun with the line that mends it."""

from __future__ import annotations

from typing import Any

from milepost.engine.run import Run
from milepost.events import ProofRan
from milepost.features.small.dialogue import MENDING, Attempt, Dialogue, mends
from milepost.models.small.script import calls_in, opening_of
from milepost.proof.case import digest
from milepost.proof.findings import Findings
from milepost.proof.receipt import language_of
from milepost.proof.wording import note
from milepost.record import Flaw
from milepost.sandbox.base import GuestError, Sandbox

_UNKNOWN = {"en": "Unknown", "zh": "未知"}
_SECONDS = 120


def opening(run: Run, dialogue: Dialogue, script: str = "") -> str:
    """The lines that load the tables and mend them; or a script that began with them, with the mends that it lacks."""
    loading = opening_of(dialogue.overview)
    script = script or loading
    lines = list(dict.fromkeys(mend.line for mend in mends(run) if mend.line))
    last = next((line for line in reversed([loading, *lines]) if line in script), "")
    return script.replace(last, "\n".join([last, *(line for line in lines if line not in script)]), 1)


def overview(run: Run, dialogue: Dialogue) -> str:
    """With the columns as they are once mended."""
    becomes = {(m.variable, name): to for m in mends(run) if m.line for name, to in m.becomes.items()}
    lines, table = [], ""
    for line in dialogue.overview.split("\n"):
        first, _, rest = line.partition(" ")
        table = first if rest.startswith("has ") else table
        before, _, quoted = line.partition('"')
        column = quoted.partition('"')[0]
        if (table, column) not in becomes or (before and first != "Warning:"):
            lines.append(line)
        elif not before:
            lines.append(f'"{column}": {becomes[table, column]}')
    return "\n".join(lines)


async def survey(run: Run, sandbox: Sandbox, dialogue: Dialogue, may_overwrite: bool) -> None:
    """Words and units are kept in a table that the script may save over its own file."""
    key = digest((run.state.turns[-1].begins, dialogue.overview))
    loading = opening_of(dialogue.overview)
    if loading and "warning" in dialogue.overview.lower() and (MENDING, key) not in run.state.ledger.results:
        found = await _ask(sandbox, "survey", opening=loading, request=dialogue.request)
        logged = [
            mend | {"line": ""} if may_overwrite and mend["kind"] in ("numbers", "units") else mend
            for mend in found or ()
        ]
        run.emit(ProofRan(kind=MENDING, key=key, data={"mends": logged}))


async def flaws_to_tell(run: Run, sandbox: Sandbox, dialogue: Dialogue, attempt: Attempt) -> list[Flaw]:
    """Those that its script met, whose remedies are now logged. Each is told once, and then stays a doubt."""
    if set(attempt.record.wrote) & {flaw.file for flaw in attempt.record.flaws}:
        return []  # Another attempt would change the input twice.
    # A script that looks for repeated rows would lose to the remedy what it is after.
    sought = {"batch_twice" for call in calls_in(attempt.own_code) if call.name == "duplicated"}
    flaws = [f for f in attempt.record.flaws if not dialogue.has_heard(f.id) and f.kind not in sought]
    known = {mend.flaw for mend in mends(run)}
    if new := [flaw for flaw in flaws if flaw.id not in known]:
        found = await _ask(
            sandbox,
            "for_flaws",
            opening=opening(run, dialogue),
            request=dialogue.request,
            flaws=[flaw.model_dump() for flaw in new],
            used=attempt.record.columns,
            unknown=_UNKNOWN[language_of(dialogue.request)],
        )
        logged = [
            mend | {"flaw": flaw.id}
            for flaw in new
            for mend in (found or {}).get(flaw.id) or [flaw.model_dump(include={"kind", "file", "column"})]
        ]
        run.emit(ProofRan(kind=MENDING, key=str(run.state.seq), data={"mends": logged}))
    return flaws


def is_all_it_lacked(run: Run, dialogue: Dialogue, attempt: Attempt) -> bool:
    """Its script can run again as it is, after the lines that mend its flaws. Written afresh, it is often worse."""
    met = {flaw.id: flaw for flaw in attempt.record.flaws if flaw.id in attempt.objections}
    lines = {mend.flaw for mend in mends(run) if mend.line and mend.since > attempt.seq}
    _, found, rest = attempt.code.partition(opening_of(dialogue.overview) or "\0")
    return bool(met and found) and met.keys() <= lines and not any(_loads(rest, f.file) for f in met.values())


def _loads(code: str, file: str) -> bool:
    return any(call.name.startswith(("open", "read")) and call.first == file for call in calls_in(code))


def have_been_met(run: Run, dialogue: Dialogue) -> bool:
    """What proof has sent back is all flaws that the actor has had its attempt at."""
    if not (attempt := dialogue.last_that_worked):
        return False
    ids = {mend.flaw for mend in mends(run) if mend.flaw and (mend.since < attempt.seq or not mend.line)}
    ids |= {flaw.id for flaw in attempt.record.flaws}
    return all(each.values.get("id") in ids for each in run.state.ledger.sent[-1])


def account_for(run: Run, findings: Findings, attempt: Attempt) -> None:
    """A standard mending is an assumption. One that the model thought up is a doubt, even if the record is content."""
    own, record = attempt.own_code, attempt.record
    for mend in mends(run):
        is_used = (
            mend.flaw or mend.column in own or any(each.operation == "table" for each in record.calculations)
        )
        if mend.since > attempt.seq or mend.flaw in findings.flaws or not is_used:
            continue
        _, found, rest = attempt.code.partition(mend.line or "\0")
        ran = found and not _loads(rest, mend.file)
        facts = {"input": mend.file, "column": mend.column}
        if ran or (mend.line and mend.flaw and not record.unfollowed):
            more = {"rows": f"{mend.rows:,}", "examples": ", ".join(mend.examples), "value": mend.value}
            findings.assumed.append(note(f"mended_{mend.kind}", **facts, **more))
        else:
            findings.notes.append(note("mended_column_somehow" if mend.column else "mended_somehow", **facts))


async def _ask(sandbox: Sandbox, function: str, **arguments: object) -> Any:
    """None if the tables no longer load as they did. Their flaws then have no standard mending."""
    try:
        return await sandbox.call("record.repair_lines", function, arguments, timeout=_SECONDS)
    except GuestError:
        return None
