"""What may leave of an event when the inputs may not. A field that is not listed here stays behind.

Numbers, truth values and fixed choices always may. So a new field of text leaks nothing until it is listed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel

from milepost.events import Worded

V = TypeVar("V", bound=BaseModel)
Use = Literal["name", "result", "work"]
"""A `name` is an id or a path. A `result` is meant for the reader. `work` loses what it quotes of the inputs."""


def _uses(names: str = "", results: str = "", work: str = "") -> dict[str, Use]:
    listed: dict[Use, str] = {"name": names, "result": results, "work": work}
    return {field: use for use, fields in listed.items() for field in fields.split()}


_OF_ALL = _uses("run time thread")
_OF_WORDED = _uses(work="code values")
LISTED: dict[str, dict[str, Use]] = {
    "RunStarted": _uses(
        "workspace project owner settings forked_from schedule results", "goal checks", "action"
    ),
    "RunResumed": _uses("settings"),
    "UserMessage": _uses("letter", "text"),
    "PlanChanged": _uses("letter", work="milestones reason brief"),
    "MilestoneStarted": _uses("milestone"),
    "CheckRan": _uses("milestone", work="command"),
    "ProofRan": _uses("kind key milestone", work="milestones"),
    "MilestoneFinished": _uses("milestone", work="summary lessons"),
    "ThreadStarted": _uses("role model tools milestone parent parent_call copy_of", "prompt", "system"),
    "MessageAdded": _uses(results="text"),
    "ModelReplied": _uses("usage", work="message"),
    "ModelChanged": _uses("model"),
    "ToolStarted": _uses("call name", work="arguments"),
    "ToolFinished": _uses("call name", "output", "sources"),
    "ThreadFinished": _uses(work="summary lessons"),
    "HostReached": _uses("host"),
    "InputRequested": _uses("request call name host", work="text arguments unlocks"),
    "InputAnswered": _uses("request letter", "text", "arguments"),
    "Compacted": _uses(results="summary"),
    "SnapshotTaken": _uses("tree changed"),
    "Notice": _uses(work="text"),
    "RunStopped": _uses("usage files workspace", "answer output proof", "reason sources"),
    "Usage": {},
    "ToolSpec": _uses("name description parameters"),
    "ToolCall": _uses("id name label", work="arguments problem"),
    "Message": _uses("model", work="text calls"),
    "Milestone": _uses("id profile parent", work="title goal check failed_check summary lessons"),
    "Brief": _uses(work="requests outputs may_change"),
    "Image": _uses("blob media_type name"),
    # The receipt.
    "Proof": _uses(
        results="figures calculations", work="headline assumptions established doubts wordings code"
    ),
    "Wording": _uses(work="headline assumptions established doubts remedies"),
    "Remedy": _uses(work="advice button message may_change"),
    "Doubt": _uses("kind file", work="text"),
    "Figure": _uses("file code", "text before after other excerpt", "where account"),
}


def sifted(
    value: V, mask: Callable[[str, Use], str], listed_only: bool, more: Mapping[str, Use] | None = None
) -> V:
    """With each text masked for its use. `more` lists the fields of a value that is no part of an event."""

    def inside(item: Any, use: Use) -> Any:
        if isinstance(item, str):
            return mask(item, use)
        if isinstance(item, BaseModel):
            return sifted(item, mask, listed_only)
        if isinstance(item, dict):
            return {inside(key, "name"): inside(inner, use) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return type(item)(inside(inner, use) for inner in item)
        return item

    uses = _OF_ALL | (_OF_WORDED if isinstance(value, Worded) else {})
    uses |= LISTED.get(type(value).__name__, {}) | dict(more or {})
    changes: dict[str, Any] = {}
    for name, field in type(value).model_fields.items():
        item = getattr(value, name)
        if item is None or isinstance(item, int | float) or is_choice(field.annotation):
            continue
        if name in uses or not listed_only or field.is_required():
            changes[name] = inside(item, uses.get(name, "work"))
        else:
            changes[name] = field.get_default(call_default_factory=True)
    if isinstance(value, Worded) and changes[value.sentence] != value.said:
        # What was hidden in the sentence may lie across several values, and be found in none.
        changes |= {"code": "", "values": {}}
    return value.model_copy(update=changes)


def is_choice(annotation: Any) -> bool:
    options = [each for each in get_args(annotation) if each is not type(None)]
    return get_origin(annotation) is Literal or (
        type(None) in get_args(annotation) and all(get_origin(each) is Literal for each in options)
    )
