"""Questions, approvals and guidance. All pass through the log, so that none is lost in a stop."""

from __future__ import annotations

import asyncio
import time

from milepost import secrets
from milepost.config import Settings
from milepost.engine import plan as plans
from milepost.engine.dispatch import profiles
from milepost.engine.endings import Halt
from milepost.engine.run import Run
from milepost.engine.state import RunState
from milepost.errors import MilepostError
from milepost.events import (
    InputAnswered,
    InputRequested,
    Json,
    PlanChanged,
    UserMessage,
)
from milepost.messages import coded
from milepost.store.base import OwnershipLost

LISTENERS = ("planner", "actor", "subagent")
"""The conversations that a person's message steers."""
ASK_AGAIN = {"kind": "stop", "only": "approvals"}
"""The letter that takes back a yes to later calls. Like any stop, it lapses when the run ends first."""


def request(run: Run, wanted: InputRequested) -> None:
    if wanted.request not in run.state.requests:
        run.emit(wanted)


async def answer_to(run: Run, name: str) -> InputAnswered:
    """Wait for the answer to a request, from whoever is at hand or through the inbox."""
    state = run.state
    async with run.asking:
        await read_inbox(run)
        wanted = state.requests[name]
        covered = (state.covers(wanted) and not wanted.each_time) or run.settings.approve == "never"
        if name not in state.answers and wanted.kind == "approval" and covered and not wanted.is_about_host:
            left = max(0, state.preapproved - 1)
            await _give(run, InputAnswered(request=name, next_calls=left, automatic=True))
        if name not in state.answers:
            run.waiting += 1
            try:
                await _wait(run, wanted)
            finally:
                run.waiting -= 1
    return state.answers[name]


async def _wait(run: Run, wanted: InputRequested) -> None:
    asked = asyncio.ensure_future(run.person(wanted)) if run.person else None
    deadline = time.monotonic() + run.patience
    try:
        while wanted.request not in run.state.answers:
            if asked and not asked.done():
                await asyncio.wait([asked], timeout=0.05)
            elif asked and (given := asked.result()):
                if not await _give(run, given.model_copy(update={"request": wanted.request})):
                    run.notify(coded("run.answered.overtaken"), warning=True)
            elif time.monotonic() < deadline:
                await asyncio.sleep(0.05)
            else:
                raise Halt("waiting", wanted.said)
    finally:
        if asked:
            asked.cancel()


def answer_letter(answer: InputAnswered) -> Json:
    fields = answer.model_dump(include={"request", "approved", "text", "arguments", "next_calls"})
    fields |= {"automatic": True} if answer.automatic else {}
    fields |= {"keep": True} if answer.keep else {}
    letter: Json = secrets.redact_json({"kind": "answer", "answer": fields})
    return letter


async def _give(run: Run, answer: InputAnswered) -> bool:
    """Answers given here queue in the inbox too, whose order alone decides between two. True if it stands."""
    run.store.post(run.state.id, answer_letter(answer))
    await read_inbox(run)
    return answer_letter(run.state.answers[answer.request]) == answer_letter(answer)


async def read_inbox(run: Run) -> None:
    """Move what other processes left for this run into its log."""
    async with run.reading:
        for letter, content in run.store.letters(run.state.id):
            if letter not in run.state.letters:
                await _log_letter(run, letter, content)
            run.store.discard(run.state.id, letter)
            if content == ASK_AGAIN:
                run.notify(coded("run.asking_again"))
            elif content["kind"] == "stop":
                raise Halt("interrupted", coded("run.stopped"))


def edited_plan(state: RunState, settings: Settings, milestones: object) -> plans.Plan:
    """The plan with a person's milestones in place of those not yet started."""
    drafts = plans.without_begun(state.plan, plans.read_drafts(milestones))
    plan = plans.replace_open(state.plan, drafts, state.used_ids)
    return plans.validate(plans.reopen(state.plan, plan), settings.plan, profiles(settings))


def edit_plan(run: Run, milestones: object, letter: str | None = None) -> None:
    try:
        plan, reason = edited_plan(run.state, run.settings, milestones), ""
    except plans.PlanError as error:
        plan, reason = run.state.plan, coded("plan.edit_refused", cause=error)
    run.emit(PlanChanged(milestones=plan, by="user", reason=reason, letter=letter))


async def _receive(run: Run, message: UserMessage, parcel: Json) -> None:
    arrival = asyncio.ensure_future(run.hand_in(message, parcel))
    try:
        await asyncio.shield(arrival)
    except asyncio.CancelledError:
        # Left half-way, the files would pass for the run's own work.
        await asyncio.gather(arrival, return_exceptions=True)
        raise
    except OwnershipLost:
        raise
    except MilepostError as error:
        # Kept in the inbox, the letter would fail every resume. The run must not go on without the files.
        if message.text:
            run.emit(message)
        run.store.discard(run.state.id, message.letter or "")
        raise Halt("failed", coded("run.files_lost", cause=error)) from error


async def _log_letter(run: Run, letter: str, content: Json) -> None:
    if content["kind"] == "message":
        message = UserMessage(text=content["text"], letter=letter, meanwhile=content.get("meanwhile", ""))
        if parcel := content.get("files"):
            await _receive(run, message.model_copy(update={"parcel": parcel["blob"]}), parcel)
        else:
            run.emit(message)
    elif content["kind"] == "plan":
        edit_plan(run, content["milestones"], letter)
    elif content["kind"] == "answer" and any(
        r.request == content["answer"]["request"] for r in run.state.pending
    ):
        run.emit(InputAnswered(**content["answer"] | {"letter": letter}))
