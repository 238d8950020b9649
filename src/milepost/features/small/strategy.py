"""A small model gets two tools and short prompts, has no planner, and is audited by doing the task again."""

from __future__ import annotations

from milepost.engine.context import Role
from milepost.engine.run import Run
from milepost.engine.strategy import Strategy
from milepost.engine.thread import Thread
from milepost.events import Note, Proof, ThreadFinished
from milepost.features.small import auditing, coach, steps
from milepost.proof.findings import Findings
from milepost.proof.receipt import language_of
from milepost.tools.files import Overview


class SmallModel(Strategy):
    plans = False
    writes_programs = False
    is_told_the_date = False
    room_to_think = 0
    mend_prompt = "small_mend"

    def tool_names(self, of_profile: tuple[str, ...] | None) -> tuple[str, ...]:
        return auditing.TOOLS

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
        return coach.coached(run, thread, usual)

    async def audit(self, run: Run, findings: Findings, actor: str) -> Note | None:
        return await auditing.audit(run, findings, actor)

    async def read(self, run: Run, findings: Findings, actor: str) -> None:
        auditing.in_place_of_a_reader(findings)


class ScriptWriter(SmallModel):
    """One that writes a script in place of calls, and so can be led by a coach."""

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
        auditing.examine(run, findings, actor)

    def answer(self, run: Run, proof: Proof) -> str:
        doubted = any(doubt.kind == "audit" for doubt in proof.doubts)
        return coach.hedged(run, run.state.answer) if doubted else run.state.answer
