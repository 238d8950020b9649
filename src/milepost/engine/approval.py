"""Decides which calls need a person's yes."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import cast, get_args

from milepost.engine import people, uncopied
from milepost.engine.consult import ask_for_text
from milepost.engine.run import Run
from milepost.engine.thread import NO_MODEL, Thread
from milepost.events import InputRequested, Risk, ToolCall
from milepost.messages import coded
from milepost.models.base import ModelError
from milepost.text import clip
from milepost.tools.base import Rating, Tool, ToolContext

# These only talk to the engine or the user; what a sub-agent does is rated call by call.
_NEVER_ASKED = frozenset({"plan", "revise_plan", "submit", "report_faults", "ask_human", "task"})


async def screen(run: Run, thread: Thread, tool: Tool, call: ToolCall, context: ToolContext) -> Risk:
    """Rate a call and, where the policy wants it, log a request for approval."""
    if call.label in run.state.requests:
        return run.state.requests[call.label].risk
    policy = run.settings.approve
    try:
        rating = await tool.rate(call.arguments, context)
    except Exception as error:
        rating = Rating("high", coded("risk.unrated", cause=error))
    if policy == "never" or call.name in _NEVER_ASKED:
        return rating.risk
    if at_stake := () if tool.read_only else await uncopied.to_ask_about(run):
        reason = uncopied.warning(at_stake)
        if rating.risk == "high":
            reason = coded("risk.both", first=rating.reason, second=reason)
        rating = replace(rating, risk="high", reason=reason)
    if run.settings.roles.reviewer and rating.risk != "high" and thread.started.role != NO_MODEL:
        rating = max(rating, await _review(run, thread, call), key=lambda r: get_args(Risk).index(r.risk))
    if policy == "always" or rating.risk == "high":
        people.request(
            run,
            InputRequested(
                thread=thread.id,
                request=call.label,
                kind="approval",
                text=_question(call.name, rating),
                call=call.label,
                name=call.name,
                arguments=call.arguments,
                risk=rating.risk,
                host=rating.host,
                unlocks=rating.unlocks,
                each_time=rating.each_time,
                uncopied=at_stake,
            ),
        )
    return rating.risk


def _question(name: str, rating: Rating) -> str:
    risk = coded(f"risk.level.{rating.risk}")
    if rating.reason:
        return coded("approval.call", name=name, risk=risk, reason=rating.reason)
    return coded("approval.call.no_reason", name=name, risk=risk)


async def _review(run: Run, thread: Thread, call: ToolCall) -> Rating:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    text = f"Goal: {clip(run.state.started.goal, 2000)}\n\nCall: {call.name} {arguments}"
    try:
        verdict = await ask_for_text(
            run, thread, run.settings.roles.reviewer or "", "review", run.prompt("reviewer"), text, 1000
        )
    except ModelError as error:
        return Rating("high", coded("risk.reviewer_failed", cause=error))
    if found := re.match(r"\W*(low|medium|high)\b\W*(.*)", verdict, re.IGNORECASE):
        return Rating(cast(Risk, found[1].lower()), coded("risk.reviewer", why=f" {found[2][:200]}".rstrip()))
    return Rating("high", coded("risk.no_rating"))
