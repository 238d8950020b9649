"""Flaws in the data. A small model cannot weigh one, so its scripts are begun with the line that mends it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from milepost.engine.run import Run
from milepost.events import Note, ProofRan, Value
from milepost.features.small.dialogue import Attempt, Dialogue
from milepost.models.small.script import opening_of
from milepost.proof.case import digest
from milepost.proof.findings import Findings
from milepost.proof.receipt import language_of
from milepost.proof.wording import note
from milepost.record import Flaw, described
from milepost.sandbox.base import GuestError, Sandbox

_KIND = "mending"
_WARNED = re.compile(r"^Warning: |^\.\.\. and \d+ more warnings$", re.M)
_UNKNOWN = {"en": "Unknown", "zh": "未知"}
_SECONDS = 120


class Mend(Value):
    kind: str
    file: str
    column: str
    line: str = ""
    """Empty if there is no one way to mend it."""
    variable: str = ""
    rows: int = 0
    examples: tuple[str, ...] = ()
    value: str = ""
    becomes: Mapping[str, str] = {}
    flaw: str = ""
    """The id of the flaw that led to it."""
    since: int = 0


def mends(run: Run) -> list[Mend]:
    """Those of this turn. The auditor has them too, as a larger one is told the assumptions."""
    return [
        Mend(**mend, since=each.seq)
        for (kind, _), each in run.state.ledger.results.items()
        if kind == _KIND and each.seq > run.state.turns[-1].begins
        for mend in each.data["mends"]
    ]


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
        table = heading[1] if (heading := re.match(r"(\w+) has ", line)) else table
        about = re.match(r'(Warning: .*?)?"([^"]*)"', line)
        if not about or (table, about[2]) not in becomes:
            lines.append(line)
        elif not about[1]:
            lines.append(f'"{about[2]}": {becomes[table, about[2]]}')
    return "\n".join(lines)


def own_code(run: Run, attempt: Attempt) -> str:
    code = attempt.code
    for mend in mends(run):
        code = code.replace(mend.line, "")
    return code


async def survey(run: Run, sandbox: Sandbox, dialogue: Dialogue, may_overwrite: bool) -> None:
    """Words and units are kept in a table that the script may save over its own file."""
    key = digest((run.state.turns[-1].begins, dialogue.overview))
    loading = opening_of(dialogue.overview)
    if loading and _WARNED.search(dialogue.overview) and (_KIND, key) not in run.state.ledger.results:
        found = await _ask(sandbox, "survey", opening=loading, request=dialogue.request)
        logged = [
            mend | {"line": ""} if may_overwrite and mend["kind"] in ("numbers", "units") else mend
            for mend in found or ()
        ]
        run.emit(ProofRan(kind=_KIND, key=key, data={"mends": logged}))


async def fault_in(run: Run, sandbox: Sandbox, dialogue: Dialogue, attempt: Attempt) -> str:
    """What the model is told of the flaws that its script met. Each is told once, and then stays a doubt."""
    if set(attempt.record.wrote) & {flaw.file for flaw in attempt.record.flaws}:
        return ""  # Another attempt would change the input twice.
    told = "\n".join(each.fault for each in dialogue.attempts)
    flaws = [f for f in attempt.record.flaws if _told(f) not in told and not _asks_about(run, attempt, f)]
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
        run.emit(ProofRan(kind=_KIND, key=str(run.state.seq), data={"mends": logged}))
    return "\n".join(f"{_told(flaw)} {described(flaw)}." for flaw in flaws)


def _told(flaw: Flaw) -> str:
    return f"Flaw {flaw.id}:"


def _asks_about(run: Run, attempt: Attempt, flaw: Flaw) -> bool:
    """The script looks for the very rows, so mending would take away what it is after."""
    return flaw.kind == "batch_twice" and ".duplicated(" in own_code(run, attempt)


def only_lacked_mending(run: Run, attempt: Attempt) -> bool:
    """Its script can run again as it is, after the lines that mend its flaws. Written afresh, it is often worse."""
    met = {flaw.id: flaw for flaw in attempt.record.flaws if _told(flaw) in attempt.fault}
    lines = {mend.flaw for mend in mends(run) if mend.line and mend.since > attempt.seq}
    loading = opening_of(Dialogue.of_actor(run).overview)
    _, found, rest = attempt.code.partition(loading or "\0")
    return bool(met and found) and met.keys() <= lines and not any(_loads(rest, f.file) for f in met.values())


def _loads(code: str, file: str) -> bool:
    return bool(re.search(rf"""(?:open|read\w*)\(["']{re.escape(file)}["']""", code))


def without_ids(fault: str) -> str:
    return re.sub(r"(?m)^Flaw \S+: ", "", fault)


def have_been_met(run: Run, notes: Iterable[Note]) -> bool:
    """They are all flaws that the actor has had its attempt at."""
    attempt = Dialogue.of_actor(run).last_that_worked or Attempt()
    ids = {mend.flaw for mend in mends(run) if mend.flaw and (mend.since < attempt.seq or not mend.line)}
    ids |= {flaw.id for flaw in attempt.record.flaws}
    return all(each.values.get("id") in ids for each in notes)


def account_for(run: Run, findings: Findings, attempt: Attempt) -> None:
    """A standard mending is an assumption. One that the model thought up is a doubt, even if the record is content."""
    own, record = own_code(run, attempt), attempt.record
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
