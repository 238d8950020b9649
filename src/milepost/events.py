"""The event types. A run is an append-only list of these, and everything else is derived from it.

Stored logs outlive releases: add fields with defaults, and never rename or remove one.
"""

from __future__ import annotations

import json
from typing import Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, model_validator

from milepost.errors import MilepostError
from milepost.messages import Coded, coded

__all__ = [
    "CANCELLED",
    "NETWORK",
    "BaseEvent",
    "Brief",
    "CheckRan",
    "Compacted",
    "Delta",
    "Doubt",
    "Event",
    "Figure",
    "HostReached",
    "Image",
    "InputAnswered",
    "InputRequested",
    "Json",
    "Message",
    "MessageAdded",
    "Milestone",
    "MilestoneFinished",
    "MilestoneStarted",
    "MilestoneStatus",
    "ModelChanged",
    "ModelReplied",
    "Note",
    "Notice",
    "Outcome",
    "PlanChanged",
    "Proof",
    "ProofRan",
    "Remedy",
    "Risk",
    "RunResumed",
    "RunStarted",
    "RunStatus",
    "RunStopped",
    "SnapshotTaken",
    "ThreadFinished",
    "ThreadStarted",
    "ThreadStatus",
    "ToolCall",
    "ToolFinished",
    "ToolSpec",
    "ToolStarted",
    "Usage",
    "UserMessage",
    "Value",
    "Verdict",
    "Worded",
    "Wording",
    "parse_event",
]

Json = dict[str, Any]
Risk = Literal["low", "medium", "high"]
RunStatus = Literal["done", "failed", "stuck", "waiting", "limit", "interrupted"]
MilestoneStatus = Literal["pending", "active", "verified", "unverified", "failed"]
ThreadStatus = Literal["done", "failed", "replan", "stuck"]
Verdict = Literal["verified", "disputed", "unchecked"]
Outcome = Literal["ok", "error", "denied", "unknown"]


class Value(BaseModel):
    # Validators are built on first use, which keeps them off start-up.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Usage(Value):
    """What model calls consumed. `input_tokens` includes cache reads and writes."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = 0.0
    """US dollars; None when a price is unknown."""
    steps: int = 0
    estimated: bool = False
    assumed_cost: float = 0.0
    """Dollars that the caps count beside `cost`, where a price or a token count is unknown."""

    @property
    def charge(self) -> float:
        """Dollars against a cap."""
        return (self.cost or 0.0) + self.assumed_cost

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
            steps=self.steps + other.steps,
            estimated=self.estimated or other.estimated,
            assumed_cost=self.assumed_cost + other.assumed_cost,
        )


class Image(Value):
    blob: str
    media_type: str
    name: str = ""


class ToolSpec(Value):
    name: str
    description: str
    parameters: Json


class ToolCall(Value):
    id: str
    """The provider's id. Not unique on every server, so the log refers to calls by `label`."""
    name: str
    arguments: Json = {}
    problem: str = ""
    """Why the arguments could not be read. Such a call is answered with this and never run."""
    label: str = ""
    """`c1`, `c2`, ...: unique in the run, given by the engine."""


class Message(Value):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    call: ToolCall | None = None
    """On a tool message, the call that it answers."""
    is_error: bool = False
    raw: Json | None = None
    """The provider's own form of a reply, sent back verbatim to the same `model` and to no other."""
    model: str = ""


class Milestone(Value):
    """A node of the plan. Only leaves are worked on; a parent's status follows from its children."""

    id: str
    title: str
    goal: str
    check: str | None = None
    profile: str = "general"
    parent: str | None = None
    status: MilestoneStatus = "pending"
    failed_check: str | None = None
    """The check that failed here before it was changed or dropped."""
    summary: str = ""
    lessons: str = ""
    follow_up: bool = False
    """It answers a message to a finished run, in the last actor's conversation."""
    refactoring: bool = False
    """The actor says that it changes no behaviour, so its check may pass before it too."""


class Brief(Value):
    """What was asked. A field that is None was not declared."""

    requests: tuple[str, ...] | None = None
    outputs: tuple[str, ...] | None = None
    """The files to make or change."""
    may_change: tuple[str, ...] | None = None
    """Globs of the inputs that the work is meant to change."""


class _Record(Value):
    def __getitem__(self, name: str) -> Any:
        """Read like its JSON form too."""
        return getattr(self, name)


class Doubt(_Record):
    kind: str
    text: str
    disputes: bool = False
    """It is evidence against the result, and not only something that was left unchecked."""
    file: str = ""


class Figure(_Record):
    """A claim in the answer or in a deliverable: where it came from, and whether it was confirmed."""

    text: str
    """As it is written."""
    file: str = ""
    """Empty for the answer."""
    occurrence: int = 0
    """How many figures before it, in the same file, are written the same."""
    before: str = ""
    """The words before it in its file. In a table, they name its row and column."""
    after: str = ""
    origin: Literal["code", "input", "page", "goal", "none"] = "none"
    where: str = ""
    """A call's label, a file, or an address."""
    excerpt: str = ""
    """The lines of output, the row or the passage that holds it."""
    code: str = ""
    """The label under which the receipt's `code` holds what was run."""
    status: Literal["", "confirmed", "disputed", "unchecked"] = ""
    """Empty where figures are traced but not confirmed one by one: in a recipe's run, or an earlier release's."""
    other: str = ""
    """What the second calculation gave, if that differs."""
    account: dict[str, str] = {}
    """How it was worked out and confirmed, as a sentence for `en` and `zh`."""
    calculation: int | None = None
    """Its place in the receipt's `calculations`."""


class Note(Value):
    """One thing that a proof found."""

    code: str
    values: dict[str, str] = {}
    """What its sentence is filled in with, in any language."""
    doubt: bool = False
    text: str = ""
    """The sentence in English."""


class Remedy(Value):
    """What a person can do about a doubt."""

    advice: str
    button: str = ""
    message: str = ""
    """The follow-up that the button sends. With none, the button resumes the run."""
    may_change: tuple[str, ...] = ()
    """Globs for the setting of that name, which settle the doubt if the change was meant."""


class Wording(Value):
    established: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    headline: str = ""
    assumptions: tuple[str, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    """One for each doubt, or none at all in a receipt of an earlier release."""


class Proof(_Record):
    """The receipt of one turn, in the language of the goal. The worst doubt comes first."""

    headline: str = ""
    """Whether to forward the result."""
    assumptions: tuple[str, ...] = ()
    established: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    figures: tuple[Figure, ...] = ()
    calculations: tuple[Json, ...] = ()
    """Each is a `record.Calculation`: the rows behind a figure."""
    code: dict[str, str] = {}
    """What was run to give the figures, cut to a bounded length."""
    language: Literal["en", "zh"] = "en"
    wordings: dict[str, Wording] = {}
    """The same sentences, in the same order, for `en` and `zh`."""


class Worded(Value):
    """Holds a sentence for people. One made by `coded` brings its code and values with it."""

    sentence: ClassVar[str] = "text"
    """The field with the English."""
    code: str = ""
    """Its entry in the catalogue of messages. Empty for the words of a model, a tool or a plug-in."""
    values: Json = {}

    @model_validator(mode="before")
    @classmethod
    def _with_code(cls, fields: Any) -> Any:
        said = fields.get(cls.sentence) if isinstance(fields, dict) else None
        return fields | {"code": said.code, "values": said.values} if isinstance(said, Coded) else fields

    @property
    def said(self) -> Coded:
        return Coded(getattr(self, self.sentence), self.code, self.values)


class BaseEvent(Value):
    """The store fills in `run`, `seq` (from 1, no gaps) and `time` (ISO 8601, UTC) on append."""

    run: str = ""
    seq: int = 0
    time: str = ""
    v: int = 1
    thread: str | None = None
    """The conversation that the event belongs to, if any."""


class RunStarted(BaseEvent):
    type: Literal["run_started"] = "run_started"
    goal: str
    files: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    workspace: str | None = None
    """The folder worked on in place; None when the run has its own."""
    project: str | None = None
    """The folder that the run was started from, which scopes memory and skills."""
    owner: str = ""
    """The account; empty for the machine's own user."""
    settings: Json = {}
    context: str = ""
    """Standing context for the system text, frozen when the run starts."""
    action: ToolCall | None = None
    """When set, the run is this one call, with no plan."""
    forked_from: str | None = None
    forked_at: int | None = None
    imported: bool = False
    schedule: str | None = None
    """The schedule that started it."""
    results: tuple[str, ...] = ()
    """Work that was made elsewhere and is to be verified. Such a run has no actor."""
    withheld: tuple[str, ...] = ()
    """Files with secrets in the folder worked on in place. They are read-only, and no snapshot stores them."""
    private: bool = True
    """It starts with something of the user's: files, a folder or memory."""
    uncopied: tuple[str, ...] = ()
    """Files in the user's folder for whose copy there was no room."""

    @property
    def sealed(self) -> tuple[str, ...]:
        """A fork or an import has a folder of its own, without those files."""
        return self.withheld if self.workspace else ()


class RunResumed(BaseEvent):
    type: Literal["run_resumed"] = "run_resumed"
    settings: Json = {}
    """Changes to the run's settings."""
    adopted: bool = False
    """The first resume since an import: `settings` replaces all, and no earlier model is used again."""


class UserMessage(BaseEvent):
    """Guidance for a running run, or a follow-up to a finished one."""

    type: Literal["user_message"] = "user_message"
    text: str
    files: tuple[str, ...] = ()
    """What was handed in with it, relative to the workspace."""
    letter: str | None = None
    """The inbox entry that it came from, so that it is logged once."""
    parcel: str | None = None
    """The blob in which the files travelled. Nothing needs it any more; a delete must find it."""
    meanwhile: str = ""
    """What the user did before it: an undo, or a command with its output. Nothing in this is asked for."""


class PlanChanged(Worded, BaseEvent):
    sentence = "reason"
    type: Literal["plan_changed"] = "plan_changed"
    milestones: tuple[Milestone, ...]
    """The whole tree, depth first."""
    reason: str = ""
    by: Literal["planner", "user", "engine"] = "planner"
    brief: Brief | None = None
    letter: str | None = None


class MilestoneStarted(BaseEvent):
    type: Literal["milestone_started"] = "milestone_started"
    milestone: str


class CheckRan(BaseEvent):
    type: Literal["check_ran"] = "check_ran"
    milestone: str | None = None
    phase: Literal["before", "after", "gate"]
    """`gate` is one of the user's own checks."""
    command: str
    passed: bool
    output: str = ""


class ProofRan(BaseEvent):
    """The result of one kind of proof."""

    type: Literal["proof_ran"] = "proof_ran"
    kind: str = ""
    key: str = ""
    """A digest of what was examined. The result stands while that is the same."""
    milestone: str | None = None
    notes: tuple[Note, ...] = ()
    figures: tuple[Figure, ...] = ()
    code: dict[str, str] = {}
    milestones: tuple[Milestone, ...] = ()
    """The whole plan, when this changed a check or a status in it."""
    data: Json = {}
    """What this kind of proof found, besides its notes."""


class MilestoneFinished(Worded, BaseEvent):
    sentence = "summary"
    type: Literal["milestone_finished"] = "milestone_finished"
    milestone: str
    status: MilestoneStatus
    summary: str = ""
    lessons: str = ""


class ThreadStarted(BaseEvent):
    """A fresh conversation. Its system text and tools never change afterwards."""

    type: Literal["thread_started"] = "thread_started"
    role: str
    model: str = ""
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    prompt: str = ""
    milestone: str | None = None
    parent: str | None = None
    parent_call: str | None = None
    copy_of: str | None = None
    """The thread whose messages this one starts with."""


class MessageAdded(BaseEvent):
    """Text for the model, in the user's role."""

    type: Literal["message_added"] = "message_added"
    text: str
    kind: Literal["user", "feedback", "nudge", "notice"] = "notice"


class ModelReplied(BaseEvent):
    type: Literal["model_replied"] = "model_replied"
    message: Message
    usage: Usage
    stop: Literal["end", "length", "refusal"] = "end"
    purpose: Literal["step", "summary", "review", "discarded", "tool"] = "step"
    """Only a `step` joins the conversation; all are billed. Of a `tool`'s own request, only the bill is logged."""
    attempt: str = ""
    """Tells apart a tool's requests, which run side by side in one thread."""
    seconds: float = 0.0
    lost: bool = False
    """The attempt failed or was cut off. An `estimated` usage is then its worst case."""


class ModelChanged(BaseEvent):
    type: Literal["model_changed"] = "model_changed"
    model: str
    reason: Literal["fallback", "escalation"]


class ToolStarted(BaseEvent):
    type: Literal["tool_started"] = "tool_started"
    call: str
    name: str
    arguments: Json = {}
    risk: Risk = "low"
    private: bool = True
    """It may bring something of the user's into the run."""


class ToolFinished(BaseEvent):
    type: Literal["tool_finished"] = "tool_finished"
    call: str
    name: str
    outcome: Outcome
    output: str = ""
    blob: str | None = None
    """The whole output, when `output` is only its head and tail."""
    images: tuple[Image, ...] = ()
    untrusted: bool = False
    sources: tuple[str, ...] = ()
    """Addresses that were really fetched."""
    addresses: tuple[str, ...] = ()
    """Addresses in the output that a search or a site gave, and that may be fetched unasked."""
    data: Json = {}
    """Facts for programs; never shown to the model."""
    seconds: float = 0.0


class ThreadFinished(Worded, BaseEvent):
    sentence = "summary"
    type: Literal["thread_finished"] = "thread_finished"
    status: ThreadStatus
    summary: str = ""
    lessons: str = ""


class HostReached(BaseEvent):
    """The run's first connection to a host, other than a model's."""

    type: Literal["host_reached"] = "host_reached"
    host: str


NETWORK = "network"
"""The `name` of an approval that is about a host, and not about a call."""


class InputRequested(Worded, BaseEvent):
    type: Literal["input_requested"] = "input_requested"
    request: str
    kind: Literal["question", "approval", "plan"]
    text: str
    call: str | None = None
    name: str = ""
    arguments: Json = {}
    risk: Risk = "low"
    host: str = ""
    """A yes lets the call send there or, for a `NETWORK` approval, the run."""
    each_time: bool = False
    """A yes to later calls does not cover it."""
    unlocks: tuple[str, ...] = ()
    """Files that the host later runs, which a yes lets the call change."""
    uncopied: tuple[str, ...] = ()
    """Files that undo could not bring back. A yes lets later calls change them too."""
    choices: tuple[str, ...] = ()
    """A question's buttons. Its text ends with them, numbered from 1, and that number is the answer."""

    @property
    def is_about_host(self) -> bool:
        """Only a person can answer it: no earlier yes covers it."""
        return self.name == NETWORK and bool(self.host)


class InputAnswered(BaseEvent):
    type: Literal["input_answered"] = "input_answered"
    request: str
    approved: bool = True
    text: str = ""
    """The answer to a question, or guidance that goes with a yes or a no."""
    arguments: Json | None = None
    """Edited arguments to run in place of the model's."""
    next_calls: int = 0
    """How many later calls this yes also covers."""
    keep: bool = False
    """The yes holds again: to a host in the project's later runs, and to a call in this run."""
    automatic: bool = False
    """Nobody was asked: an earlier yes covered the call."""
    letter: str | None = None


class Compacted(BaseEvent):
    """Shortens a thread's view. The log keeps everything."""

    type: Literal["compacted"] = "compacted"
    method: Literal["stubs", "summary", "images"]
    keep: int = 0
    """How many of the latest messages stay as they are."""
    summary: str = ""
    window: int | None = None
    """The model's real window, when an overflow error revealed it."""


class SnapshotTaken(BaseEvent):
    type: Literal["snapshot_taken"] = "snapshot_taken"
    tree: str
    changed: tuple[str, ...] = ()
    """Up to 100 of the paths that differ from the snapshot before."""
    outside: bool = False
    """The changes were handed in, or made while the run was stopped, so they are not the run's."""
    uncertain: bool = False
    """The changes were seen between calls or after a crash, so they may be the user's or the run's."""
    foreign: bool = False
    """With `uncertain`: the sandbox's writes were watched, and these were not among them."""


class Notice(Worded, BaseEvent):
    """Something for the user to know."""

    type: Literal["notice"] = "notice"
    text: str
    level: Literal["info", "warning"] = "info"


CANCELLED = "run.stopped.cancelled"
"""The code of a stop that nobody asked for through the inbox, as at a shut-down."""


class RunStopped(Worded, BaseEvent):
    sentence = "reason"
    type: Literal["run_stopped"] = "run_stopped"
    status: RunStatus
    verdict: Verdict = "unchecked"
    verified: bool = False
    """True only for the verdict `verified`."""
    answer: str = ""
    usage: Usage = Usage.model_construct()
    reason: str = ""
    files: tuple[str, ...] = ()
    """What the run made or changed, relative to `workspace`."""
    workspace: str = ""
    sources: tuple[str, ...] = ()
    proof: Proof = Proof.model_construct()
    output: Any = None
    """The answer as JSON, when the run has an output schema and is `done`."""

    @model_validator(mode="before")
    @classmethod
    def _with_both(cls, fields: Json) -> Json:
        """A stop from before there were three verdicts keeps the one that it had."""
        verdict = fields.get("verdict") or ("verified" if fields.get("verified") else "unchecked")
        return fields | {"verdict": verdict, "verified": verdict == "verified"}


Event = (
    RunStarted
    | RunResumed
    | UserMessage
    | PlanChanged
    | MilestoneStarted
    | CheckRan
    | ProofRan
    | MilestoneFinished
    | ThreadStarted
    | MessageAdded
    | ModelReplied
    | ModelChanged
    | ToolStarted
    | ToolFinished
    | ThreadFinished
    | HostReached
    | InputRequested
    | InputAnswered
    | Compacted
    | SnapshotTaken
    | Notice
    | RunStopped
)


class Delta(Worded):
    """A piece of a reply in progress, or a word on what is being waited for. Never stored."""

    type: Literal["delta"] = "delta"
    kind: Literal["text", "reasoning", "status", "output"]
    """`output` is whole lines of a command that still runs."""
    text: str
    run: str = ""
    thread: str | None = None
    progress: tuple[int, int] | None = None
    """With a status: how many are done, and of how many."""

    @property
    def is_news(self) -> bool:
        """A status that is worth a line of its own, unlike each step of a progress bar."""
        return self.kind == "status" and self.code != "local.progress" and not self.progress


_EVENT_TYPES: dict[str, type[Event]] = {cls.model_fields["type"].default: cls for cls in get_args(Event)}


def parse_event(text: str | bytes) -> Event:
    """Read one event from its JSON form."""
    try:
        fields = json.loads(text)
        kind = _EVENT_TYPES[fields["type"]]
        if issubclass(kind, Notice | RunStopped | InputRequested) and "code" not in fields:
            from milepost.messages.released import recognised

            if kind.sentence in fields and fields.get("kind") != "question":
                fields[kind.sentence] = recognised(fields[kind.sentence])
        return kind.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise MilepostError(coded("store.unreadable_event")) from error
