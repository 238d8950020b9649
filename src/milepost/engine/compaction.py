"""Keeps a conversation inside its window: seldom and deeply, since each time costs the provider's cache."""

from __future__ import annotations

import json
from collections.abc import Sequence

from milepost.engine.consult import ask_for_text
from milepost.engine.run import Run
from milepost.engine.thread import Thread, weigh
from milepost.events import Compacted, Message
from milepost.messages import coded
from milepost.models.base import ModelError, estimate_tokens
from milepost.text import clip

_SUMMARY_TRIES = 2
_HEADING = (
    'Summary of your earlier work. Any earlier result can be read in full, as in read_file("result:c1").'
)


def window(run: Run, thread: Thread) -> int:
    return run.state.windows.get(thread.model) or run.models.get(thread.model).info.context_window


def threshold(run: Run, thread: Thread) -> int:
    budget, whole = run.settings.context.budget, window(run, thread)
    return whole * 3 // 4 if budget == "window" else min(whole // 2, budget)


async def compact_if_due(run: Run, thread: Thread) -> None:
    limit = threshold(run, thread)
    # Without the second test, a conversation that cannot get under the limit would be compacted every step.
    if thread.size > limit and thread.size > thread.compacted_to + limit // 4:
        await _compact(run, thread, limit, urgent=thread.size > window(run, thread) * 0.85)


async def compact_after_overflow(run: Run, thread: Thread, stated: int | None, attempt: int) -> None:
    """A refused request was too long whatever we estimated, so each attempt cuts deeper."""
    real = stated or min(window(run, thread), max(thread.size, 4096))
    await _compact(run, thread, min(real, thread.size) // 2, urgent=True, real=real, keep_latest=attempt == 1)


async def _compact(
    run: Run, thread: Thread, limit: int, *, urgent: bool, real: int | None = None, keep_latest: bool = True
) -> None:
    protected = thread.fixed + weigh(thread.pinned)
    room = max(limit - protected, limit // 4)
    keep = _latest_turns(thread.messages, room // 10) if keep_latest else 0
    event = Compacted(thread=thread.id, method="stubs", keep=keep, window=real)
    stubbed = thread.compacted(event)
    old = len(stubbed) - keep
    middle = [message for message in thread.messages[:old] if all(message is not p for p in thread.pinned)]
    if not middle and not real:
        return
    if middle and weigh(stubbed[:old]) - weigh(thread.pinned) > room * 0.4:
        summary = await _summarise(run, thread, middle, room, real or window(run, thread))
        if summary is None and urgent:
            summary = clip(_transcript(middle, 120), room)
        if summary:
            event = event.model_copy(update={"method": "summary", "summary": f"{_HEADING}\n\n{summary}"})
    run.emit(event)


def _latest_turns(messages: Sequence[Message], allowance: int) -> int:
    """How many messages make up the latest whole turns that fit; always at least one turn."""
    keep = weight = 0
    for count, message in enumerate(reversed(messages), 1):
        weight += weigh([message])
        if message.role == "assistant":
            if keep and weight > allowance:
                break
            keep = count
    return keep


async def _summarise(run: Run, thread: Thread, middle: Sequence[Message], room: int, real: int) -> str | None:
    if run.failed_summaries >= _SUMMARY_TRIES:
        return None
    name = run.settings.roles.summariser or thread.model
    fits = min(real, run.models.get(name).info.context_window) // 2
    text = _transcript(middle, 1500)
    while estimate_tokens(text) > fits:
        text = clip(text, len(text) * 2 // 3)
    tokens = max(256, min(2000, room // 4))
    try:
        system = run.prompt("summary", words=tokens // 2)
        summary = await ask_for_text(run, thread, name, "summary", system, text, tokens)
    except ModelError as error:
        run.failed_summaries += 1
        run.notify(coded("run.not_summarised", cause=error), warning=True, thread=thread.id)
        return None
    run.failed_summaries = 0
    # The room for thinking can be spent on text as well.
    return (
        clip(summary, len(summary) * room // estimate_tokens(summary))
        if estimate_tokens(summary) > max(room, tokens)
        else summary
    )


def _transcript(messages: Sequence[Message], each: int) -> str:
    lines = []
    for message in messages:
        if message.text:
            whole = message.text.startswith(_HEADING)
            lines.append(f"{message.role}: {message.text if whole else clip(message.text, each)}")
        lines += [
            f"call {call.label}: {call.name} {clip(json.dumps(call.arguments, ensure_ascii=False), each)}"
            for call in message.calls
        ]
    return "\n".join(lines)
