"""The auditor's conversation: a fresh model works the claims out again, and code compares the two."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from milepost.engine import auditor_sandbox, briefing, dispatch, extension, references
from milepost.engine.context import Role
from milepost.engine.inner import try_to_converse
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Json, Note, ProofRan, ToolFinished
from milepost.proof import code_questions, file_roles, result, tables
from milepost.proof.audit import ANSWER, LABEL, Blanks
from milepost.proof.blind import said_by_the_user
from milepost.proof.case import Case, digest
from milepost.proof.findings import Findings
from milepost.proof.trail import Trail
from milepost.proof.wording import note, unfinished
from milepost.text import brief
from milepost.tools.base import Ending, Tool, ToolContext, ToolError, ToolResult, tool
from milepost.tools.files import workspace_overview

_MOST_AUDITS = 3
_STEPS = 15
_TOOLS = [dispatch.SANDBOX_TOOLS[name] for name in ("python", "shell", "read_file", "inspect_table")]
SUBMIT_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "values": {"type": "object"},
        "variable": {"type": "string"},
        "summary": {"type": "string"},
        "assumptions": {"type": "array", "items": {"type": "string"}},
    },
}


@dataclass(frozen=True)
class Briefing:
    """What an auditor is told and given."""

    system: str
    prompt: Callable[[str], str]
    """Given the overview of its inputs."""
    tools: Sequence[Tool]
    """Those that work in its sandbox."""
    on_prose: Callable[[Thread, str], Awaitable[Ending | str]]
    submit: Tool | None = None


async def converse(run: Run, case: Case, key: str, actor: str, told: Briefing) -> Thread:
    """The one audit with this key, held to its end if it has not been."""
    name, model = f"audit{key[:6]}", run.settings.roles.auditor or ""
    if (thread := run.state.threads.get(name)) and thread.finished:
        return thread
    strategy, tools = (
        run.strategy(model),
        [*map(auditor_sandbox.blind, told.tools), *filter(None, [told.submit])],
    )
    async with auditor_sandbox.opened(run, case, name) as sandbox:
        if ("inputs", name) not in case.ledger.results:
            overview = str(strategy.overview(await workspace_overview(sandbox)))
            run.emit(ProofRan(kind="inputs", key=name, data={"overview": overview}))
        thread = thread or briefing.open_thread(
            run,
            tools,
            name,
            role="auditor",
            model=model,
            system=told.system,
            prompt=told.prompt(case.ledger.results["inputs", name].data["overview"]),
            parent=actor,
        )
        role = Role(tools, sandbox, partial(told.on_prose, thread), _STEPS)
        await try_to_converse(run, thread, strategy.role(run, thread, role))
    return thread


def is_due(run: Run, findings: Findings) -> bool:
    return bool(findings.open_claims or _open_tables(findings) or _answers_in_words(run, findings))


async def fill_in_blanks(run: Run, findings: Findings, actor: str) -> Note | None:
    """Settles what it can of the claims. Returns the cause, if the audit was not finished."""
    case = findings.case
    blanks = await asyncio.to_thread(Blanks, findings)
    # An audit holds for as long as the task and the choices that it was told of stay the same.
    basis = digest((case.begins, case.said, case.assumptions))
    while True:
        held = [
            each
            for (kind, _), each in case.ledger.results.items()
            if kind == "audit" and each.seq > case.begins
        ]
        done = [
            each for each in held if each.data.get("basis") == basis and not _is_overtaken(each, findings)
        ]
        values = {key: value for each in done for key, value in each.data["values"].items()}
        await tables.compare(findings, [each.data["auditor"] for each in done])
        await asyncio.to_thread(blanks.settle, values)
        blanks.ask(values, for_the_answer=not done and _answers_in_words(run, findings))
        now = [each for each in held if not case.ledger.answers or each.seq > case.ledger.answers[-1].seq]
        failure = next((each.notes[0] for each in now if each.notes), None)
        asked_for = {name for each in done if each in now for name in each.data["tables"]}
        blanks.tables = [table for table in blanks.tables if table.name not in asked_for]
        if failure or len(now) >= _MOST_AUDITS or not (blanks.letters or blanks.tables):
            break
        await _hold(run, blanks, basis, actor, len(held) - len(done))
    findings.method = " ".join(dict.fromkeys(each.data["summary"] for each in done)).strip()
    findings.inputs = case.ledger.results["inputs", done[0].data["auditor"]].data["overview"] if done else ""
    _compare_answers(findings, values.get(ANSWER))
    await asyncio.to_thread(_share_flaws, run, findings, [each.data["auditor"] for each in done])
    return failure


def _is_overtaken(audit: ProofRan, findings: Findings) -> bool:
    """The auditor's values have a flaw that the actor has been told of, and has mended since."""
    case = findings.case
    told = {each.values.get("id") for sent in case.ledger.sent for each in sent}
    mended = {*told, *(flaw.id for flaw in case.trail.flaws())} - findings.flaws.keys()
    worked_since = any(
        call.finished and call.finished.seq > audit.seq and call.kind == "code" for call in case.calls
    )
    return worked_since and not mended.isdisjoint(audit.data.get("flaws", ()))


def _trail_of(run: Run, case: Case, auditors: list[str]) -> Trail:
    events = run.store.events(run.state.id, after=case.begins)
    return Trail(e for e in events if isinstance(e, ToolFinished) and e.thread in auditors)


def _open_tables(findings: Findings) -> bool:
    return any(table.status == "unchecked" for table in findings.tables)


def _answers_in_words(run: Run, findings: Findings) -> bool:
    """With no file to show, the answer itself is the result, and may rest on a name or on a yes or no."""
    case = findings.case
    if run.settings.proof.audit == "always":
        return True
    only_answer = all(
        file_roles.is_by_product(p) or file_roles.is_glance(p) or file_roles.is_source(p)
        for p in case.turn_changes
    )
    has_data = any(map(file_roles.is_data, case.handed_in)) or any(
        call.kind == "page" or call.query for call in case.calls
    )
    is_new = findings.worked_in_turn or not case.earlier_answers
    if case.is_about_code or case.started.checks:
        return False
    return only_answer and has_data and is_new and not code_questions.is_one(case)


def _compare_answers(findings: Findings, found: object) -> None:
    """Code can tell that a name is there. What the answer makes of it, or of a yes or no, is the reader's to judge."""
    if found is None or (isinstance(found, int | float) and not isinstance(found, bool)) or found == LABEL:
        return
    names = [str(each) for each in found] if isinstance(found, list) else [str(found)]
    findings.found = ("yes" if found else "no") if isinstance(found, bool) else brief(", ".join(names), 200)
    said = " ".join(findings.texts.values() or [findings.case.answer]).casefold()
    # A date has too many spellings to be looked for.
    literal = [name for name in names if not isinstance(found, bool) and not any(map(str.isdigit, name))]
    if all(name.casefold().strip() in said for name in literal):
        findings.answer_confirmed = True
    else:
        findings.notes.append(note("audit_finds_otherwise", theirs=findings.found))


def _share_flaws(run: Run, findings: Findings, auditors: list[str]) -> None:
    """Where the actor's code could not be followed, a flaw behind the auditor's equal value is the actor's too."""
    unseen = [c for c in findings.claims if c.by == "audit" and not (c.trail and c.trail.followed)]
    unseen = [c for c in unseen if c.stated.numeral.precision > 1 and not c.may_be_a_label]
    if not unseen:
        return
    trail = _trail_of(run, findings.case, auditors)
    if trail.flaws():
        result.add_flaws(findings, (trail.of_value(c.stated.value, c.readings[0].slack) for c in unseen))


async def _hold(run: Run, blanks: Blanks, basis: str, actor: str, set_aside: int) -> None:
    case, task = blanks.findings.case, blanks.task()
    key = digest((case.attempt, basis, task, set_aside))
    thread = await converse(run, case, key, actor, _briefing(run, blanks, task))
    assert thread.finished
    if thread.finished.status != "done":
        failed = unfinished("audit", thread.finished.said)
        run.emit(ProofRan(kind="audit", key=key, notes=(failed,)))
        return
    given = (thread.ending or {})["values"]
    data = {
        "basis": basis,
        "auditor": thread.id,
        "values": {blank: given.get(letter) for blank, letter in blanks.letters.items()},
        "tables": [table.name for table in blanks.tables],
        "summary": thread.finished.summary,
        "flaws": [flaw.id for flaw in _trail_of(run, case, [thread.id]).open_flaws()],
    }
    run.emit(ProofRan(kind="audit", key=key, data=data))


def _briefing(run: Run, blanks: Blanks, task: Json) -> Briefing:
    case = blanks.findings.case

    def prompt(overview: str) -> str:
        return run.prompt(
            "audit",
            said=said_by_the_user(case),
            assumptions=[*case.assumptions, *(each.text for each in blanks.findings.assumed)],
            overview=overview,
            today=briefing.today(run),
            pages=auditor_sandbox.PAGES if any(call.is_from_outside for call in case.calls) else "",
            **task,
        )

    async def on_prose(thread: Thread, text: str) -> Ending | str:
        if _was_told(thread, _USE_SUBMIT):
            return Ending("failed", f"It gave no values. It said: {text}")
        return _USE_SUBMIT

    lent = (t for each in extension.installed() for t in each.auditors_tools(run.settings, case.started))
    return Briefing(run.prompt("auditor"), prompt, [*_TOOLS, *lent], on_prose, _submit(run, blanks))


_USE_SUBMIT = 'End by calling submit, as in values={"A": 1234.5, "B": null}.'
_BY_THE_WORDS = "Not accepted yet. With your negative values, these lines would read:"


def _was_told(thread: Thread, text: str) -> bool:
    return any(text in message.text for message in thread.messages if message.role != "assistant")


def _submit(run: Run, blanks: Blanks) -> Tool:
    @tool(risk="low", read_only=True, resumable=True, private=False)
    async def submit(
        context: ToolContext,
        values: dict[str, Any] | None = None,
        variable: str = "",
        summary: str = "",
        assumptions: tuple[str, ...] = (),
    ) -> ToolResult:
        """End the audit. values: by letter, a number, a name, or null if the inputs cannot give it. variable: the name
        of a Python dict that holds them, to spare retyping. summary: in one or two plain sentences, which rows you
        left out or corrected, and any reading of the goal that you had to choose."""
        given = (await references.dictionary(context.sandbox, variable) if variable else {}) | (values or {})
        given = {letter.strip("[] ").upper(): value for letter, value in given.items()}
        if blanks.letters and not blanks.tables and not given.keys() & set(blanks.letters.values()):
            raise ToolError(f"No letter has a value. {_USE_SUBMIT}")
        lines = blanks.against_the_words(given)
        if lines and not _was_told(run.state.threads[context.thread], _BY_THE_WORDS):
            advice = (
                "Where the words already say that it is negative, as in a fall or a loss, give it without the minus. "
                "Where they say the opposite, or nothing, keep the minus. Submit all values again."
            )
            return ToolResult("\n".join([_BY_THE_WORDS, *lines, advice]), ok=False)
        return ToolResult(
            "Accepted.", ending=Ending("done", " ".join([summary, *assumptions])), data={"values": given}
        )

    return replace(submit, schema=lambda: SUBMIT_SCHEMA)
