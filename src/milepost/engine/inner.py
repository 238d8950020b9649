"""The inner loop: reason, act, observe. Planner, actor, sub-agent and repository set-up all use it.

Each pass does the one thing that the thread's state calls for, so a log cut at any event resumes here.
"""

from __future__ import annotations

from dataclasses import asdict, replace
from itertools import count

from milepost.engine import briefing, compaction, people, stuck
from milepost.engine.calls import settle
from milepost.engine.consult import consult
from milepost.engine.context import Role, View
from milepost.engine.endings import Halt
from milepost.engine.run import Run
from milepost.engine.state import spoken
from milepost.engine.thread import Thread
from milepost.events import Compacted, MessageAdded, ModelChanged, ModelReplied, ThreadFinished
from milepost.messages import coded, message_of
from milepost.models.base import ModelError, Request
from milepost.tools.base import Ending

_OVERFLOW_TRIES = 3
_LAST_STEP = "This is your last step. Finish now, and say honestly what is done and what is not."
_CUT_OFF = (
    "Your reply hit the output limit and was cut off, so nothing in it was run. Work in smaller pieces."
)


async def converse(run: Run, thread: Thread, role: Role) -> ThreadFinished:
    while thread.finished is None:
        ending: Ending | None = None
        if thread.calls:
            await settle(run, thread, role)
        elif thread.ending:
            ending = Ending(**thread.ending["ending"])
        elif thread.reply:
            ending = await _judge_prose(run, thread, role, thread.reply)
        else:
            await _hear_user(run, thread)
            ending = _guard(run, thread, role) or await _step(run, thread, role)
        if ending:
            run.emit(ThreadFinished(thread=thread.id, **asdict(ending)))
    return thread.finished


async def try_to_converse(run: Run, thread: Thread, role: Role) -> ThreadFinished:
    """For a conversation that the run can do without, as after the work is done: an outage or a limit only ends it."""
    try:
        return await converse(run, thread, role)
    except (ModelError, Halt) as error:
        # A question or a stop still pauses the run. And what the user has asked for since is real work.
        paused = isinstance(error, Halt) and error.status not in ("limit", "failed")
        if paused or (thread.started.milestone and run.state.ledger.claim is None):
            raise
        return run.emit(ThreadFinished(thread=thread.id, status="failed", summary=message_of(error)))


async def _judge_prose(run: Run, thread: Thread, role: Role, reply: ModelReplied) -> Ending | None:
    text = reply.message.text.strip()
    verdict: Ending | str
    if reply.stop == "refusal":
        verdict = Ending("failed", coded("model.refused", rest=f" {text}".rstrip()))
    elif reply.stop == "length":
        verdict = _CUT_OFF
    elif not text:
        verdict = "Your reply was empty. Call a tool."
    else:
        verdict = run.strategy(thread.model).objection(thread, role, text) or await role.on_prose(text)
    return _act_on(run, thread, verdict)


async def _step(run: Run, thread: Thread, role: Role) -> Ending | None:
    move = await role.lead() if role.lead else None
    return _act_on(run, thread, move) if isinstance(move, Ending | str) else await _reason(run, thread, move)


def _act_on(run: Run, thread: Thread, verdict: Ending | str) -> Ending | None:
    if isinstance(verdict, Ending):
        return verdict
    run.emit(MessageAdded(thread=thread.id, text=verdict, kind="feedback"))
    return None


async def _hear_user(run: Run, thread: Thread) -> None:
    await people.read_inbox(run)
    if thread.started.parent is not None:
        if thread.started.role in people.LISTENERS:
            _overhear(run, thread)
        return
    if run.state.unheard or run.state.resumed_at > thread.started.seq:
        briefing.tell_date(run, thread)
    while run.state.unheard:
        if meanwhile := run.state.unheard[0].meanwhile:
            run.emit(MessageAdded(thread=thread.id, text=meanwhile))
        text = await briefing.message_text(run, thread, run.state.unheard[0])
        run.emit(MessageAdded(thread=thread.id, text=text, kind="user"))


def _overhear(run: Run, thread: Thread) -> None:
    """A sub-agent reads a message at once. It stays unheard until the actor has read it too."""
    for message in run.state.unheard:
        text = f"The user has just written to the agent that you work for: {spoken(message)}"
        if all(text != known.text for known in thread.messages):
            run.emit(MessageAdded(thread=thread.id, text=text))


def _guard(run: Run, thread: Thread, role: Role) -> Ending | None:
    """End a conversation that is out of steps or going round in circles, after one warning."""
    if role.max_steps is not None and thread.steps >= role.max_steps:
        return Ending("failed", coded("run.milestone_steps", steps=role.max_steps))
    known = run.state.stuck_on if thread.started.milestone else frozenset()
    if symptom := stuck.diagnose(thread.moves, known):
        since = None if thread.nudged_at is None else thread.steps - thread.nudged_at
        if (known and thread.moves[-1].action in known) or (
            since is not None and stuck.GRACE <= since <= 2 * stuck.GRACE
        ):
            return Ending("stuck", coded("run.stuck", rest=f"{symptom}."))
        if since is None or since > stuck.GRACE:
            nudge = (
                f"You are stuck: {symptom}. Work out why, then do something different or say that you cannot."
            )
            run.emit(MessageAdded(thread=thread.id, text=nudge, kind="nudge"))
    if thread.steps + 1 == role.max_steps and thread.last_note != _LAST_STEP:
        run.emit(MessageAdded(thread=thread.id, text=_LAST_STEP))
    return None


async def _reason(run: Run, thread: Thread, view: View | None) -> Ending | None:
    """Get the model's next reply, mending what can be mended: an overflow, a bad image, an outage."""
    if view is None:
        await compaction.compact_if_due(run, thread)
    overflows = count(1)
    while True:
        model = run.models.get(thread.model)
        request = Request(
            system=thread.started.system,
            messages=tuple(thread.messages),
            tools=thread.started.tools,
            max_output=min(
                model.info.max_output, max(256, (compaction.window(run, thread) - thread.size) * 3 // 4)
            ),
            cache_key=run.state.id,
            read_blob=run.blobs.get,
        )
        ceiling = thread.ceiling
        if view:
            request = replace(request, messages=view.messages, steering=view.steering)
            ceiling = 2 * thread.fixed + 400 + sum(len(message.text.encode()) for message in view.messages)
        try:
            await consult(run, thread, model, request, ceiling)
        except ModelError as error:
            if error.kind == "overflow":
                if (attempt := next(overflows)) > _OVERFLOW_TRIES or view:
                    return Ending("stuck", coded("run.too_long"))
                await compaction.compact_after_overflow(run, thread, error.window, attempt)
            elif error.kind == "image" and any(message.images for message in thread.messages):
                run.emit(Compacted(thread=thread.id, method="images"))
            elif error.kind in ("outage", "quota") and (fallback := _fallback(run, thread)):
                run.notify(
                    coded("model.fallback", cause=error, rest=f"{fallback}."), warning=True, thread=thread.id
                )
                run.emit(ModelChanged(thread=thread.id, model=fallback, reason="fallback"))
                return None  # The next pass leads the new model in its own way.
            else:
                raise
        else:
            return None


def _fallback(run: Run, thread: Thread) -> str | None:
    chain = run.settings.roles.fallbacks
    rest = chain[chain.index(thread.model) + 1 :] if thread.model in chain else chain
    return next((name for name in rest if name != thread.model), None)
