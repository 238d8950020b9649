"""Events as the page shows them. Fields are listed one by one, because a share link shows these too:
settings, system prompts, memory and the host's paths stay out."""

from __future__ import annotations

import json
import re

from milepost.events import (
    Delta,
    Event,
    InputAnswered,
    InputRequested,
    Json,
    MilestoneFinished,
    ModelReplied,
    Notice,
    RunStopped,
    ToolFinished,
    ToolStarted,
    Worded,
)
from milepost.interfaces.web import markup, receipts
from milepost.messages import in_each_language

_FIELDS = {
    "run_started": {"files"},
    "user_message": {"text", "files"},
    "plan_changed": {"reason", "by"},
    "milestone_started": {"milestone"},
    "check_ran": {"phase", "command", "passed", "output"},
    "milestone_finished": {"milestone", "status"},
    "thread_started": {"role", "parent"},
    "model_changed": {"model"},
    "tool_started": {"call", "name", "risk"},
    "tool_finished": {"call", "name", "outcome", "seconds"},
    "input_requested": {"kind", "request"},
    "input_answered": {"request", "approved", "text", "automatic"},
    "snapshot_taken": {"changed", "outside"},
    "notice": {"text", "level"},
    "run_stopped": {"status", "verdict", "reason", "files", "sources"},
}
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def entry(event: Event) -> Json:
    fields = event.model_dump(include={"seq", "type", "time", "thread", *_FIELDS.get(event.type, ())})
    if isinstance(event, Worded) and event.code and event.type in _FIELDS:
        fields["words"] = in_each_language(event.said)
    match event:
        case ModelReplied(purpose="step", message=message):
            # A reply with no call is a summary, which the milestone's end shows.
            fields |= {
                "reasoning": message.reasoning,
                "html": message.calls and markup.markdown(message.text),
            }
        case ToolStarted():
            fields |= {"gist": _gist(event.arguments), "html": call_html(event.name, event.arguments)}
        case ToolFinished():
            fields |= {"output": plain(event.output), "images": len(event.images), "cut": bool(event.blob)}
        case InputRequested(kind="question"):
            fields["html"] = markup.markdown(event.text)
        case InputRequested(kind="approval"):
            fields["call_html"] = call_html(event.name, event.arguments)
        case InputAnswered():
            fields["edited"] = event.arguments is not None
        case Notice():
            fields["words"] = in_each_language(event.said)
        case MilestoneFinished():
            fields["html"] = markup.markdown(event.summary)
        case RunStopped():
            fields |= receipts.result(event) | {"words": in_each_language(event.said)}
            if (answer := in_each_language(event.answer))["code"].startswith("saved."):
                fields["own_answer"] = answer
    return fields


def delta(piece: Delta) -> str:
    words = {"words": in_each_language(piece.said)} if piece.kind == "status" else {}
    return json.dumps(piece.model_dump() | words)


def plain(output: str) -> str:
    return _TERMINAL_CODES.sub("", output)


def call_html(name: str, arguments: Json) -> str:
    """Every argument is shown, since a person approves a call from this."""
    shown, rest = "", arguments
    match name, arguments:
        case "python", {"code": str(text), **rest}:
            shown = markup.code(text, "python")
        case "shell", {"command": str(text), **rest}:
            shown = markup.code(text, "bash")
        case "network", {"content": str(text), **rest}:
            shown = markup.code(text, "text")
        case "write_file", {"content": str(text), **rest}:
            shown = markup.code(text, markup.language_of(str(rest.get("path"))))
        case "edit_file", {"old": str(old), "new": str(new), **rest}:
            lines = [sign + line for sign, text in (("-", old), ("+", new)) for line in text.split("\n")]
            shown = markup.code("\n".join(lines), "diff")
    others = json.dumps(rest, ensure_ascii=False, indent=None if shown else 2)
    return markup.code(others, "json") + shown if rest else shown


def _gist(arguments: Json) -> str:
    texts = [value for value in (arguments.get("path"), *arguments.values()) if isinstance(value, str)]
    lines = [line.strip() for text in texts[:1] for line in text.splitlines() if line.strip()]
    telling = [line for line in lines if not line.startswith(("import ", "from "))]
    return (telling or lines or [""])[0][:160]
