"""A small model gets two tools and short prompts, has no planner, and is audited by doing the task again."""

from __future__ import annotations

from dataclasses import replace

from milepost.engine.context import Role
from milepost.engine.run import Run
from milepost.engine.strategy import Strategy
from milepost.engine.thread import Thread
from milepost.events import Json, Note, Proof, ThreadFinished, ToolCall
from milepost.features.small import audit, remedies, steps, views
from milepost.features.small.coach import Coach
from milepost.features.small.dialogue import Attempt, Dialogue
from milepost.features.small.job import blanks_in
from milepost.features.small.results import Printout, with_printout
from milepost.proof import reader
from milepost.proof.findings import Findings
from milepost.proof.receipt import language_of
from milepost.proof.wording import note, unfinished
from milepost.tools.base import Tool, ToolContext, ToolResult
from milepost.tools.files import Overview

_DONE_ALREADY = (
    'Not run again: it worked the first time. Now call submit with status "done", or do what is left.'
)
_NOT_SURE = {"en": "I am not sure: no two attempts agreed.", "zh": "我不确定：几次尝试的结果都不一致。"}


class SmallModel(Strategy):
    plans = False
    writes_programs = False
    is_told_the_date = False
    room_to_think = 0
    mend_prompt = "small_mend"

    def tool_names(self, of_profile: tuple[str, ...] | None) -> tuple[str, ...]:
        return audit.TOOLS

    def system(self, run: Run) -> str:
        if not run.user_tools:
            return run.prompt("small")
        return run.prompt("small_tools", chinese=language_of(run.state.started.goal) == "zh")

    def task_prompt(self, run: Run) -> str:
        return super().task_prompt(run) if run.has_full_planner else "small_task"

    def follow_up_prompt(self, run: Run) -> str:
        return ""

    def overview(self, overview: Overview) -> str:
        return overview.plain

    def role(self, run: Run, thread: Thread, usual: Role) -> Role:
        tools = [_without_repeats(thread, tool) if tool in run.user_tools else tool for tool in usual.tools]
        return replace(usual, tools=tools)

    async def audit(self, run: Run, findings: Findings, actor: str) -> Note | None:
        if run.user_tools:
            # The auditor has none of them, and a small one would make their results up.
            return None
        auditor = await audit.hold(run, findings, actor)
        assert auditor.finished
        if auditor.finished.status != "done":
            return unfinished("audit", auditor.finished.said)
        scripted = isinstance(run.strategy_of(actor), ScriptWriter)
        ours = Dialogue.of(run, run.state.threads[actor]) if scripted else None
        await audit.compare(run, findings, ours, self.result_of(run, auditor), auditor.id)
        return None

    def result_of(self, run: Run, auditor: Thread) -> Attempt:
        assert auditor.finished
        return Attempt(printout=Printout.of_text(auditor.finished.summary))

    async def read(self, run: Run, findings: Findings, actor: str) -> None:
        """A small model cannot judge a text, so what only a reader could bear out stays unchecked."""
        case = findings.case
        for claim in reader.loose(findings) if findings.answer_confirmed else ():
            claim.status = "label"
        is_only_an_answer = not (run.settings.output_schema or findings.files.results or case.is_about_code)
        blanks = blanks_in(" ".join(case.said_in_turn)) if is_only_an_answer else []
        is_in_form = all(words and words in case.answer for words in blanks)
        if not is_in_form or (not findings.answer_confirmed and reader.is_needed(findings)):
            findings.notes.append(note("nobody_read"))


class ScriptWriter(SmallModel):
    """One that writes a script in place of calls. A coach leads it, if code is all that it needs."""

    def role(self, run: Run, thread: Thread, usual: Role) -> Role:
        role = super().role(run, thread, usual)
        if not {"python"} <= {tool.name for tool in role.tools} <= {*audit.TOOLS, "submit"}:
            return role
        tools = [with_printout(tool) if tool.name == "python" else tool for tool in role.tools]
        # After an outage, a model of another kind may carry the thread on.
        coach = Coach(run, thread, role, lambda: isinstance(run.strategy(thread.model), ScriptWriter))
        return replace(role, tools=tools, on_prose=coach.hear, lead=coach.lead)

    def objection(self, thread: Thread, role: Role, prose: str) -> str | None:
        return None if role.lead else super().objection(thread, role, prose)

    async def plan(self, run: Run) -> ThreadFinished | None:
        state = run.state
        # A planner that has tools was begun by a larger model.
        due = (
            not state.current.started.tools if state.current else not state.plan and run.settings.plan.enabled
        )
        return None if due and await steps.make_plan(run) else await super().plan(run)

    def examine(self, run: Run, findings: Findings, actor: str) -> None:
        attempt = Dialogue.of(run, run.state.threads[actor]).last_that_worked
        if attempt and not attempt.file:
            remedies.account_for(run, findings, attempt)

    def result_of(self, run: Run, auditor: Thread) -> Attempt:
        return Dialogue.of(run, auditor).latest or super().result_of(run, auditor)

    def answer(self, run: Run, proof: Proof) -> str:
        """It says so itself when no second attempt has borne it out."""
        doubted = any(doubt.kind == "audit" for doubt in proof.doubts) and views.disputed(run)
        if not doubted or run.settings.output_schema:
            return run.state.answer
        actor = [thread for thread in run.state.threads.values() if thread.started.role == "actor"][-1]
        if actor.finished and actor.finished.status == "done":
            return run.state.answer
        return f"{_NOT_SURE[language_of(Dialogue.of(run, actor).request)]}\n{run.state.answer}"


def _without_repeats(thread: Thread, tool: Tool) -> Tool:
    """A small model tends to repeat a call that has worked, and would send a message twice in a row."""

    async def run_unless_repeated(arguments: Json, context: ToolContext) -> ToolResult:
        last = _just_worked(thread)
        if last and (last.name, last.arguments) == (tool.name, arguments):
            return ToolResult(_DONE_ALREADY)
        return await tool.run(arguments, context)

    return replace(tool, run=run_unless_repeated)


def _just_worked(thread: Thread) -> ToolCall | None:
    """The latest call, unless it failed or the user has spoken since."""
    for message in reversed(thread.messages):
        if message.call:
            return None if message.is_error else message.call
        if any(message is said for said in thread.pinned):
            break
    return None
