"""Decides which calls need a person's yes."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import cast, get_args

from milepost.engine import people, uncopied
from milepost.engine.compaction import clip
from milepost.engine.consult import ask_for_text
from milepost.engine.run import Run
from milepost.engine.thread import NO_MODEL, Thread
from milepost.events import InputRequested, Risk, ToolCall
from milepost.models.base import ModelError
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
        rating = Rating("high", f"it could not be rated ({error})")
    if policy == "never" or call.name in _NEVER_ASKED:
        return rating.risk
    if at_stake := () if tool.read_only else await uncopied.to_ask_about(run):
        reasons = [rating.reason] * (rating.risk == "high") + [uncopied.warning(at_stake)]
        rating = replace(rating, risk="high", reason="; ".join(reasons))
    if run.settings.roles.reviewer and rating.risk != "high" and thread.started.role != NO_MODEL:
        rating = max(rating, await _review(run, thread, call), key=lambda r: get_args(Risk).index(r.risk))
    if policy == "always" or rating.risk == "high":
        people.request(
            run,
            InputRequested(
                thread=thread.id,
                request=call.label,
                kind="approval",
                text=f"Allow {call.name}? Risk {rating.risk}{f': {rating.reason}' if rating.reason else ''}",
                call=call.label,
                name=call.name,
                arguments=call.arguments,
                risk=rating.risk,
                host=rating.host,
                unlocks=rating.unlocks,
                uncopied=at_stake,
            ),
        )
    return rating.risk


async def _review(run: Run, thread: Thread, call: ToolCall) -> Rating:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    text = f"Goal: {clip(run.state.started.goal, 2000)}\n\nCall: {call.name} {arguments}"
    try:
        verdict = await ask_for_text(
            run, thread, run.settings.roles.reviewer or "", "review", run.prompt("reviewer"), text, 1000
        )
    except ModelError as error:
        return Rating("high", f"the reviewer failed ({error})")
    if found := re.match(r"\W*(low|medium|high)\b\W*(.*)", verdict, re.IGNORECASE):
        return Rating(cast(Risk, found[1].lower()), f"the reviewer says so. {found[2][:200]}".strip())
    return Rating("high", "the reviewer gave no rating")
