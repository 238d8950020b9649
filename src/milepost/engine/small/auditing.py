"""A small auditor cannot fill in blanks, so it does the task itself, and what its script gave is compared."""

from __future__ import annotations

from milepost.engine import auditor_sandbox, briefing, dispatch
from milepost.engine.aside import converse_aside
from milepost.engine.context import Role
from milepost.engine.run import Run
from milepost.engine.small import agreement
from milepost.engine.small.coach import coached
from milepost.engine.small.dialogue import Dialogue
from milepost.engine.small.views import disputed
from milepost.engine.thread import Thread
from milepost.events import Note
from milepost.guest.proof.numerals import index_of, values
from milepost.proof import file_roles, reader
from milepost.proof.case import digest
from milepost.proof.findings import Findings
from milepost.proof.wording import note
from milepost.text import brief
from milepost.tools.base import Ending
from milepost.tools.overview import workspace_overview

_STEPS = 15


async def audit(run: Run, findings: Findings, actor: str) -> Note | None:
    """Returns the cause, if it was not finished."""
    if run.user_tools:
        # The auditor has none of them, and a small one would make their results up.
        return None
    name = f"audit{digest((findings.case.attempt, findings.case.said))[:6]}"
    if not (name in run.state.threads and run.state.threads[name].finished):
        await _hold(run, findings, name, actor)
    auditor = run.state.threads[name]
    assert auditor.finished
    if auditor.finished.status != "done":
        return note("unfinished", part="audit", cause=brief(auditor.finished.summary, 300))
    if all(run.models.get(each.model).info.writes_code for each in (auditor, run.state.threads[actor])):
        _compare_attempts(run, findings, auditor, run.state.threads[actor])
    else:
        theirs = index_of(value for value, _ in values(auditor.finished.summary))
        for claim in findings.open_claims:
            if theirs.holds(claim.readings):
                claim.confirm("audit")
    return None


def in_place_of_a_reader(findings: Findings) -> None:
    """A small model cannot judge a text, so what only a reader could bear out stays unchecked."""
    if findings.answer_confirmed:
        for claim in reader.loose(findings):
            claim.status = "label"
    elif reader.is_needed(findings):
        findings.notes.append(note("nobody_read"))


def _compare_attempts(run: Run, findings: Findings, auditor: Thread, actor: Thread) -> None:
    assert auditor.finished
    ours, theirs = Dialogue.of(run, actor), Dialogue.of(run, auditor).latest
    attempt, found = ours.last_that_worked, brief(auditor.finished.summary, 200)
    if disputed(run) and ours.mended_from is not None and ours.latest:
        findings.notes.append(note("audit_outvoted"))
    elif attempt and theirs and agreement.confirms(theirs, attempt, findings.case.answer, ours.request):
        findings.found, findings.answer_confirmed = found, True
        for claim in findings.open_claims:
            in_a_picture = file_roles.suffix(claim.file) in file_roles.PICTURES
            if (
                claim.origin == "code"
                and not in_a_picture
                and (not claim.file or claim.file in attempt.written)
            ):
                claim.confirm("audit")
        for table in findings.tables:
            if table.file in attempt.written:
                table.status, table.by = "confirmed", "audit"
    else:
        findings.notes.append(note("audit_finds_otherwise", theirs=found))


async def _hold(run: Run, findings: Findings, name: str, actor: str) -> None:
    tools = [*map(auditor_sandbox.blind, dispatch.built_in_tools(run.settings, dispatch.SMALL_TOOLS))]

    async def on_prose(text: str) -> Ending:
        return Ending("done", text)

    async with auditor_sandbox.opened(run, findings.case, name) as sandbox:
        thread = run.state.threads.get(name) or briefing.open_thread(
            run,
            tools,
            name,
            role="auditor",
            model=run.settings.roles.auditor or "",
            system=run.prompt("small"),
            prompt=run.prompt(
                "small_task",
                overview=await workspace_overview(sandbox),
                goal="\n\n".join(findings.case.said),
                output_schema=None,
            ),
            parent=actor,
        )
        await converse_aside(run, thread, coached(run, thread, Role(tools, sandbox, on_prose, _STEPS)))
