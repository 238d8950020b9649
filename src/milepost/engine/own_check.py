"""The check that an actor names for work that no planner has seen. It is tested as a planner's is."""

from __future__ import annotations

from dataclasses import replace

from milepost.engine import plan as plans
from milepost.engine.run import Run
from milepost.events import Json, Milestone, ProofRan
from milepost.proof.wording import kind_of
from milepost.tools.base import Tool, ToolContext, ToolError, ToolResult
from milepost.tools.shell import shell

_CHECK = {
    "type": "string",
    "description": "After a change to code that has no check yet: the project's own test command. It counts only if "
    "it fails without your change, so add a test or append an assertion. It must change nothing.",
}
_REFACTORING = {
    "type": "boolean",
    "description": "True if you were asked to change code and none of its behaviour. Then the tests need not fail "
    "without your change.",
}


def is_wanted(run: Run, milestone: Milestone) -> bool:
    state = run.state
    none_of_the_users_decides = state.ledger.are_old(state.started.checks, state.turns[-1].begins)
    return _is_offered(run) and is_the_actors(run, milestone) and none_of_the_users_decides


def with_its_fields(submit: Tool) -> Tool:
    def schema() -> Json:
        usual = submit.schema()
        return usual | {"properties": usual["properties"] | {"check": _CHECK, "refactoring": _REFACTORING}}

    return replace(submit, schema=schema)


def taken_by(run: Run, submit: Tool) -> Tool:
    """`submit` with the fields of a check. All the actors of a run get it, so that a follow-up keeps its cache."""

    async def submit_with_check(arguments: Json, context: ToolContext) -> ToolResult:
        others, started = dict(arguments), run.state.threads[context.thread].started
        check, refactoring = others.pop("check", None), others.pop("refactoring", None) is True
        if arguments.get("status") == "done" and not started.parent:
            milestone = plans.find(run.state.plan, started.milestone)
            if isinstance(check, str) and check.strip():
                await _adopt(run, milestone, check.strip(), context)
            if is_wanted(run, milestone) and refactoring != milestone.refactoring:
                plan = plans.update(run.state.plan, milestone.id, refactoring=refactoring)
                run.emit(ProofRan(kind="plan", milestones=plan))
        return await submit.run(others, context)

    return replace(with_its_fields(submit), run=submit_with_check) if _is_offered(run) else submit


def lapsed(run: Run, plan: plans.Plan) -> plans.Plan:
    """Such a check is for its own turn, since the user may next undo that work or ask for its opposite."""
    if _is_contested(run):
        return plan
    return tuple(m.model_copy(update={"check": None}) if is_the_actors(run, m) else m for m in plan)


async def _adopt(run: Run, milestone: Milestone, check: str, context: ToolContext) -> None:
    if not is_wanted(run, milestone) or check == milestone.check or (milestone.check and _is_contested(run)):
        return
    if (rating := await shell.rate({"command": check}, context)).risk == "high":
        raise ToolError(f"The check {rating.reason}. A check must change nothing.")
    _, last = run.state.ledger.checks.get(milestone.check or "", (0, None))
    failed = milestone.failed_check or (milestone.check if last and not last.passed else None)
    plan = plans.update(run.state.plan, milestone.id, check=check, failed_check=failed)
    run.emit(ProofRan(kind="plan", milestones=plan))


def _is_offered(run: Run) -> bool:
    return bool(run.state.started.workspace) and run.strategy(run.settings.roles.actor).plans


def is_the_actors(run: Run, milestone: Milestone) -> bool:
    return milestone.follow_up or run.state.planned_by == "engine"


def _is_contested(run: Run) -> bool:
    """A check passes only with its tests changed. Naming another must not make that doubt go away."""
    ledger = run.state.ledger
    kinds = [kind_of(each) for sent in ledger.sent for each in sent]
    kinds += [doubt.kind for stop in ledger.answers[-1:] for doubt in stop.proof.doubts]
    return "judge_changed" in kinds
