"""A small auditor cannot fill in blanks, so it does the task itself, and what its script gave is compared."""

from __future__ import annotations

from milepost.engine import auditor_sandbox, briefing, dispatch
from milepost.engine.context import Role
from milepost.engine.inner import try_to_converse
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Note
from milepost.features.small import filling, mending
from milepost.features.small.coach import coached
from milepost.features.small.confirming import Comparison
from milepost.features.small.dialogue import Dialogue
from milepost.features.small.form import find_form, tags_in
from milepost.features.small.views import disputed
from milepost.guest.text.numbers import index_of, values
from milepost.proof import reader
from milepost.proof.case import digest
from milepost.proof.findings import Findings
from milepost.proof.wording import note
from milepost.text import brief
from milepost.tools.base import Ending
from milepost.tools.files import workspace_overview

TOOLS = ("python", "write_file")
_STEPS = 15


def examine(run: Run, findings: Findings, actor: str) -> None:
    """What is known of a small model's result before any audit."""
    dialogue = Dialogue.of(run, run.state.threads[actor])
    if not (attempt := dialogue.last_that_worked) or attempt.file:
        return
    mending.account_for(run, findings, attempt)
    answer, form = findings.case.answer, find_form(dialogue.request)
    is_due = form and not (attempt.written and not attempt.output)
    if (
        form
        and is_due
        and (filling.read_back(form, answer) is None or tags_in(dialogue.request) - tags_in(answer))
    ):
        findings.notes.append(note("form_garbled"))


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
        await _compare_attempts(run, findings, auditor, run.state.threads[actor])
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


async def _compare_attempts(run: Run, findings: Findings, auditor: Thread, actor: Thread) -> None:
    ours, theirs = Dialogue.of(run, actor), Dialogue.of(run, auditor).latest
    if disputed(run) and ours.mended_from is not None and ours.latest:
        findings.notes.append(note("audit_outvoted"))
    elif (attempt := ours.last_that_worked) and theirs:
        await Comparison(findings, attempt, theirs, ours.request, auditor.id).settle()
        # A result that is the same as a flawed one has that flaw, whether or not its own code could be followed.
        for flaw in theirs.record.flaws if findings.has_confirmed else ():
            findings.flaws.setdefault(flaw.id, flaw)


async def _hold(run: Run, findings: Findings, name: str, actor: str) -> None:
    tools = [auditor_sandbox.blind(dispatch.SANDBOX_TOOLS[name]) for name in TOOLS]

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
        await try_to_converse(run, thread, coached(run, thread, Role(tools, sandbox, on_prose, _STEPS)))
