"""The planner's one go, after the work, at checks that are weak or that later work has overtaken.

It sees the inputs and the form of the results, but not their figures, so it cannot fit a check to them.
"""

from __future__ import annotations

from dataclasses import replace

from milepost.engine import briefing
from milepost.engine import plan as plans
from milepost.engine.context import Role
from milepost.engine.inner import try_to_converse
from milepost.engine.planner import PLANNING_TOOLS
from milepost.engine.run import Run
from milepost.errors import MilepostError
from milepost.events import Json, ProofRan
from milepost.proof.blind import masked
from milepost.proof.findings import Findings
from milepost.proof.wording import note
from milepost.text import brief
from milepost.tools.base import Ending, Tool, ToolContext, ToolError, ToolResult
from milepost.tools.risk import rate_command, reach_of

_WEAK = ("passes_before", "survives_junk", "only_in_place")
_STEPS = 3
_SHOWN_FILES = 5
_SHOWN_CHARACTERS = 1500


async def review(run: Run, findings: Findings, actor: str) -> bool:
    """False if there is nothing to ask. Otherwise the outcome is logged, even if nothing changes."""
    state, case = run.state, findings.case
    stale = [id for id, why in findings.unproved.items() if why.code == "fails_at_end"]
    faults = {id: why.text for id, why in findings.unproved.items() if id in stale or why.code in _WEAK}
    if case.started.checks:
        faults = {id: faults[id] for id in stale}
    if not faults:
        return False
    turn = str(state.turns[-1].begins)
    tools = [_for_checks(run, tool, faults, stale) for tool in PLANNING_TOOLS]

    async def on_prose(text: str) -> Ending:
        return Ending("failed", text)

    thread = state.threads.get(f"review{turn}") or briefing.open_thread(
        run,
        tools,
        f"review{turn}",
        role="planner",
        model=run.settings.roles.planner or "",
        system=briefing.planner_system(run),
        prompt=run.prompt(
            "review_checks",
            goal="\n\n".join(case.said),
            milestones=case.milestones,
            faults=faults,
            stale=stale,
            files=await _shapes(findings),
        ),
        parent=actor,
    )
    finished = await try_to_converse(run, thread, Role(tools, run.sandbox, on_prose, _STEPS))
    plan, notes = state.plan, []
    for id, check in (thread.ending or {}).get("checks", {}).items():
        plan = plans.update(plan, id, check=check or None)
        notes.append(
            note(
                "replaced" if check else "retired",
                milestone=id,
                title=plans.find(plan, id).title,
                reason=brief(finished.summary, 200),
            )
        )
    run.emit(ProofRan(kind="review", key=turn, notes=tuple(notes), milestones=plan if notes else ()))
    return True


async def _shapes(findings: Findings) -> dict[str, str]:
    """The start of each input that the goal names, and of each result with its figures hidden."""
    case = findings.case
    inputs = [path for path in case.handed_in if path not in case.changes]
    inputs = sorted(inputs, key=lambda path: path not in case.asked.named)[:_SHOWN_FILES]
    results = (findings.files.results or case.made)[:_SHOWN_FILES]
    try:
        opened = await findings.files.open([*inputs, *results])
    except MilepostError:
        return {}
    texts = {path: str(found.get("text", ""))[:_SHOWN_CHARACTERS] for path, found in opened.items()}
    return {
        path: masked(text) if path in results else text[: _SHOWN_CHARACTERS // 2]
        for path, text in texts.items()
    }


def _for_checks(run: Run, tool: Tool, faults: dict[str, str], stale: list[str]) -> Tool:
    """The planner's usual tools, which here change checks and nothing else."""

    async def call(arguments: Json, context: ToolContext) -> ToolResult:
        checks = {id: check for id, check in _checks_in(run, arguments).items() if id in faults}
        checks = {id: check for id, check in checks.items() if check != plans.find(run.state.plan, id).check}
        for id, check in checks.items():
            if not check and id not in stale:
                raise ToolError(
                    f"The check of milestone {id} still passes, so it can be replaced but not retired."
                )
            if (rating := rate_command(check, reach_of(context))).risk == "high":
                raise ToolError(f"The check of milestone {id} {rating.reason}. A check must change nothing.")
        ending = Ending("done", str(arguments.get("reason", "")))
        return ToolResult("Accepted.", ending=ending, data={"checks": checks})

    return replace(tool, run=call)


def _checks_in(run: Run, arguments: Json) -> dict[str, str]:
    """By milestone. An empty one is retired."""
    if "milestones" in arguments:
        drafts, leaves = plans.read_drafts(arguments["milestones"]), plans.leaves(run.state.plan)
        ids = {milestone.title: milestone.id for milestone in leaves}
        paired = zip(drafts, leaves, strict=False)
        return {ids.get(draft.title, leaf.id): draft.check for draft, leaf in paired if draft.check}
    changes = [plans.Change.model_validate(change) for change in arguments.get("changes") or ()]
    return {c.id or "": c.check or "" for c in changes if c.action == "delete" or c.check is not None}
