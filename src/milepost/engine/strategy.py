"""How the engine works with a model. An extension gives a subclass for a model that needs another way."""

from __future__ import annotations

from typing import TYPE_CHECKING

from milepost.engine import extension, planner
from milepost.engine.context import Role
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Note, Proof, ThreadFinished
from milepost.models.base import ModelInfo
from milepost.models.unfinished import breaks_off, muses
from milepost.models.written_calls import holds_call
from milepost.tools.files import Overview

if TYPE_CHECKING:
    from milepost.proof.findings import Findings

_CALL_AS_TEXT = (
    "Your reply holds a tool call written as text, so it was not run. If you meant it, make it as a real call. "
    "If you are only quoting it, say so, and put it in backticks."
)
_GO_ON = "You said what you would do, but made no call. Go on and make it now, or give your final answer."


class Strategy:
    """For a model that can plan, call tools and judge a text."""

    plans = True
    """It can write checks, revise a plan and be turned to with a follow-up."""
    writes_programs = True
    """It can be given a whole program to write, such as a recipe."""
    is_told_the_date = True
    room_to_think = 6000
    """Tokens that a side request allows, beyond those of its answer."""
    mend_prompt = "mend"

    def tool_names(self, of_profile: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return of_profile

    def system(self, run: Run) -> str:
        return run.prompt("actor")

    def task_prompt(self, run: Run) -> str:
        """The name of the template."""
        return "milestone"

    def follow_up_prompt(self, run: Run) -> str:
        has_assumed = bool(run.state.ledger.declared(0))
        return run.prompt("follow_up", may_ask_for_plan=run.may_ask_for_plan, has_assumed=has_assumed)

    def overview(self, overview: Overview) -> str:
        return overview

    def role(self, run: Run, thread: Thread, usual: Role) -> Role:
        return usual

    def objection(self, thread: Thread, role: Role, prose: str) -> str | None:
        """What to tell a model whose reply with no call is no answer either."""
        tools = thread.started.tools
        if holds_call(prose, tools):
            return _CALL_AS_TEXT
        # Musing is a weaker sign, so it counts only in a first reply.
        return _GO_ON if breaks_off(prose) or (thread.steps == 1 and muses(prose, tools)) else None

    async def plan(self, run: Run) -> ThreadFinished | None:
        """Log a plan or a revision. Returns the planner's ending when it gave none."""
        return await planner.make_plan(run)

    def examine(self, run: Run, findings: Findings, actor: str) -> None:
        """Add what only the actor's strategy knows of the result."""

    async def audit(self, run: Run, findings: Findings, actor: str) -> Note | None:
        """Settles what it can of the claims. Returns the cause, if it was not finished."""
        from milepost.engine import auditor

        return await auditor.fill_in_blanks(run, findings, actor)

    async def read(self, run: Run, findings: Findings, actor: str) -> None:
        from milepost.engine import reader

        await reader.read(run, findings, actor)

    def answer(self, run: Run, proof: Proof) -> str:
        return run.state.answer


def strategy_for(model: ModelInfo) -> Strategy:
    return next(filter(None, (each.strategy(model) for each in extension.installed())), Strategy())
