"""What a run's events look like in a chat. Only a model's answer or question is Markdown."""

from __future__ import annotations

import json
from collections.abc import Sequence

from milepost import messages
from milepost.disk import shown
from milepost.engine.state import RunState
from milepost.events import InputRequested, Milestone, Remedy, RunStopped, Usage
from milepost.messages import explain
from milepost.reports.leaving.departure import Departure
from milepost.reports.receipt_text import marked_answer, parts
from milepost.runs.files import Files
from milepost.runs.outbox import Button, Outgoing
from milepost.text import brief

_MOST_FILES, _MOST_MILESTONES = 10, 10
_MARKS = {"pending": "○", "active": "▸", "verified": "✓", "unverified": "?", "failed": "✗"}


def say(language: str, phrase: str, /, **values: object) -> str:
    return messages.say(f"reply.{phrase}", language, values)


def translated(message: str, language: str) -> str:
    """An error or a reason. English stays as it is, since a bridge may read it."""
    return explain(message, language).text if language == "zh" else message


def _button(language: str, phrase: str, verb: str, run: str, seq: int = 0) -> Button:
    """A request is named by its event's number, which is short and never used again."""
    return Button(label=say(language, phrase), data=f"{verb}:{run}:{seq}")


def _around(before: str, markdown: str, *after: str) -> Outgoing:
    text = "\n\n".join(filter(None, (f"{before}{markdown}".rstrip(), *after)))
    return Outgoing(text=text, markdown=(len(before), len(before) + len(markdown.rstrip())))


def asking(request: InputRequested, plan: Sequence[Milestone], language: str) -> Outgoing:
    run, seq = request.run, request.seq
    if request.kind == "question":
        message = _around(f"{say(language, 'asks', run=run)}\n", request.text)
        return message.model_copy(
            update={"buttons": (_button(language, "answer", "answer", run, seq),), "run": run}
        )
    if request.kind == "plan":
        check = say(language, "check")
        detail = "\n".join(
            f"{m.id}. {m.title}" + (f"\n   {check}: {m.check}" if m.check else "") for m in plan
        )
    else:
        detail = f"{request.name} {json.dumps(request.arguments, ensure_ascii=False, indent=1)}"
    buttons = (_button(language, "approve", "yes", run, seq), _button(language, "deny", "no", run, seq))
    asked = translated(request.said, language)
    always = [_button(language, "always_allow", "keep", run, seq)] if request.is_about_host else []
    text = f"{say(language, 'needs_approval', run=run)}\n{asked}\n\n{detail}"
    return Outgoing(text=text, buttons=(*buttons, *always), run=run)


def _cost(usage: Usage, language: str) -> str:
    return say(language, "cost_unknown") if usage.cost is None else f"${usage.cost:.2f}"


def progress(state: RunState, status: str, usage: Usage, language: str) -> str:
    head = say(
        language, "progress", run=state.id, status=say(language, f"is_{status}"), cost=_cost(usage, language)
    )
    first = next(
        (n for n, milestone in enumerate(state.plan) if milestone.status == "active"), len(state.plan)
    )
    start = max(0, min(first - 2, len(state.plan) - _MOST_MILESTONES))
    plan = state.plan[start : start + _MOST_MILESTONES]
    bar = [explain(state.progress.said, language).text] if state.progress and not state.stopped else []
    return "\n".join([head, *(f"{_MARKS[m.status]} {brief(m.title, 80)}" for m in plan), *bar])


def headline(stop: RunStopped, language: str = "en") -> str:
    ending = say(language, f"ending_{stop.verdict if stop.status == 'done' else stop.status}")
    return say(language, "headline", run=stop.run, ending=ending, cost=_cost(stop.usage, language))


def outcome(stop: RunStopped) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, (stop.proof.headline, marked_answer(stop), stop.reason))))


def receipt(stop: RunStopped, language: str) -> str:
    leads = ("\n", "", "   → ")
    return "\n".join(leads[part.depth] + part.text for part in parts(stop, language)).strip()


def not_sent(run: str, paths: list[str], language: str) -> str:
    return say(language, "left_out", names=", ".join(map(shown, paths[:20])), run=run) if paths else ""


def result(
    stop: RunStopped, left_out: list[str], language: str = "en", remedy: Remedy | None = None
) -> Outgoing:
    """The `remedy` gets a button."""
    message = _around(
        f"{say(language, 'result', headline=headline(stop, language))}\n\n",
        marked_answer(stop, language),
        translated(stop.said, language) if stop.reason != stop.answer else "",
        receipt(stop, language),
        not_sent(stop.run, left_out, language),
    )
    buttons = [] if stop.status == "limit" else [_button(language, "follow_up", "more", stop.run)]
    buttons += [Button(label=remedy.button, data=f"fix:{stop.run}:{stop.seq}")] if remedy else []
    return message.model_copy(update={"buttons": tuple(buttons), "run": stop.run, "language": language})


def files(
    stored: Files,
    departure: Departure,
    stop: RunStopped,
    tree: str | None,
    sent_tree: str | None,
    room: int,
    shared: bool,
) -> tuple[dict[str, str], list[str]]:
    """The blobs of the files that are new since `sent_tree`, and the names of those that cannot go.

    They come from the snapshot: the run may have been on another machine, and links are never followed.
    `room` is for each file, or `shared` by all.
    """
    entries, before = stored.in_tree(tree), stored.in_tree(sent_tree)
    going: dict[str, str] = {}
    left_out = []
    for path in sorted(stop.files, key=lambda path: (path.count("/"), path)):
        entry = entries.get(path)
        if not entry or entry.kind == "folder" or entry == before.get(path):
            continue
        fits = entry.kind == "file" and entry.size <= room and len(going) < _MOST_FILES
        leaving = departure.file(path, entry).entry if fits else None
        if leaving and leaving.stored and 0 < leaving.size <= room:
            going[path] = stored.keep(departure, leaving.digest)
            room -= leaving.size * shared
        else:
            left_out.append(path)
    return going, left_out
