"""The reader: one fresh request, which holds the result to what was asked."""

from __future__ import annotations

import asyncio

from milepost.engine import briefing
from milepost.engine.context import Role
from milepost.engine.inner import try_to_converse
from milepost.engine.run import Run
from milepost.events import Json, ThreadFinished
from milepost.proof import reader
from milepost.proof.case import digest
from milepost.proof.findings import Findings
from milepost.proof.wording import note, unfinished
from milepost.text import brief
from milepost.tools.base import Ending, Tool, ToolResult, tool

_MOST_FAULTS = 8
_STEPS = 2
"""The second is for a call that could not be read."""


@tool(risk="low", read_only=True, resumable=True)
async def report_faults(faults: list[str]) -> ToolResult:
    """Give one plain sentence for each fault, or an empty list."""
    return ToolResult("Accepted.", ending=Ending("done", ""), data={"faults": faults})


async def ask(
    run: Run, name: str, reply: Tool, system: str, prompt: str, actor: str
) -> tuple[ThreadFinished, Json]:
    """The fresh conversation of that name, held to its end, and what it gave to its one tool."""
    model = run.settings.roles.auditor or ""
    thread = run.state.threads.get(name) or briefing.open_thread(
        run, [reply], name, role="reader", model=model, system=system, prompt=prompt, parent=actor
    )

    async def on_prose(text: str) -> Ending:
        return Ending("failed", f"It gave no list of faults. It said: {text}")

    finished = await try_to_converse(run, thread, Role([reply], run.sandbox, on_prose, _STEPS))
    return finished, thread.ending or {}


async def read(run: Run, findings: Findings, actor: str) -> None:
    case = findings.case
    if not reader.is_needed(findings):
        return
    task = await asyncio.to_thread(reader.task, findings)
    prompt = run.prompt("read", said=case.said, **task)
    # A reading that failed is tried again when the run is resumed.
    names = [f"read{digest((case.begins, attempt, prompt))[:6]}" for attempt in range(case.attempt[1] + 1)]
    ended = {name: thread.finished for name in names if (thread := run.state.threads.get(name))}
    name = next((name for name, end in ended.items() if end and end.status == "done"), names[-1])
    finished, given = await ask(run, name, report_faults, run.prompt("reader"), prompt, actor)
    if finished.status != "done":
        findings.notes.append(unfinished("reader", finished.said))
        return
    faults = [brief(fault, 500) for fault in given["faults"] if fault.strip()][:_MOST_FAULTS]
    about = next((path for path in [*findings.texts, *case.turn_changes] if path in case.made), "")
    findings.notes += [note("reader_fault", fault=fault, file=about) for fault in faults] or [
        note("reader_content")
    ]
    findings.notes += [note("cut", file=file) for file in task["cut"]]
    for claim in reader.loose(findings):
        claim.status = "label"
