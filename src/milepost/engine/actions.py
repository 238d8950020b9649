"""A run that is one fixed call, with no plan: an extension's action, or a call that an actor could have made."""

from __future__ import annotations

from milepost.engine import actor_role, briefing, extension
from milepost.engine.calls import context_for, settle
from milepost.engine.checks import failing_gate, failure_report
from milepost.engine.endings import Conclusion
from milepost.engine.run import Run
from milepost.engine.thread import ACTION_CALL, NO_MODEL, Thread
from milepost.events import CheckRan, Message, ModelReplied, Proof, ToolCall, ToolFinished, Usage, Verdict
from milepost.messages import Coded
from milepost.proof import receipt
from milepost.proof.wording import note
from milepost.tools.base import Tool

_LENT = ("call_tool", "python", "shell", "read_file", "inspect_table")
"""What an extension's action may call, or hand to a model."""


async def perform(run: Run, action: ToolCall) -> Conclusion:
    if tool := extension.tool_for(action):
        thread = run.state.current or briefing.open_thread(run, (), role=NO_MODEL)
        result = await _result(run, thread, [*actor_role.tools_of(run, _LENT), tool], ACTION_CALL)
        return await _with_receipt(run, result)
    tools = actor_role.tools_of(run)
    thread = run.state.current or briefing.open_thread(run, tools, role="action", system=run.prompt("actor"))
    if not thread.steps:
        call = action.model_copy(update={"label": "c1"})
        run.emit(
            ModelReplied(thread=thread.id, message=Message(role="assistant", calls=(call,)), usage=Usage())
        )
    result = await _result(run, thread, tools, "c1")
    return (
        Conclusion("done", result.output)
        if result.outcome == "ok"
        else Conclusion("failed", reason=result.output)
    )


async def _result(run: Run, thread: Thread, tools: list[Tool], label: str) -> ToolFinished:
    role = actor_role.role_of(run, thread, tools, None)
    await settle(run, thread, role)
    past = context_for(run, thread, role, "").past_call(label)
    assert past is not None
    return past[1]


async def _with_receipt(run: Run, result: ToolFinished) -> Conclusion:
    """The call's data may bring `checks`, a `proof` and the word `verified`. The user's checks come on top."""
    for check in result.data.get("checks", ()):
        if check["command"] not in run.state.ledger.checks:
            run.emit(CheckRan(phase="after", **check))
    proof = Proof.model_validate(result.data.get("proof", {}))
    if result.outcome != "ok":
        return Conclusion("failed", reason=Coded(result.output, **result.data.get("said", {})), proof=proof)
    if failed := await failing_gate(run):
        return Conclusion("failed", result.output, failure_report(failed))
    gates = run.state.started.checks
    verdict: Verdict = "unchecked"
    if any(doubt.disputes for doubt in proof.doubts):
        verdict = "disputed"
    elif (gates and not proof.doubts) or result.data.get("verified"):
        verdict = "verified"
    if gates:
        passed = [note("gate_passes", command=gate) for gate in gates]
        proof = receipt.with_established(proof, passed, verdict)
    return Conclusion("done", result.output, verdict=verdict, proof=proof)
