"""One conversation as the model sees it, derived from its events."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from milepost.engine import stuck
from milepost.events import (
    Compacted,
    Event,
    Json,
    Message,
    MessageAdded,
    ModelChanged,
    ModelReplied,
    Notice,
    ThreadFinished,
    ThreadStarted,
    ToolCall,
    ToolFinished,
    ToolStarted,
)
from milepost.models.base import estimate_tokens, unsigned

NO_MODEL, ACTION_CALL = "recipe", "r1"
"""The role of a thread whose one call is an extension's action, and that call's label. Logs hold both."""
_IMAGE_TOKENS = 1_600
_IMAGE_CEILING = 40_000
_FRAMING = 12
_STUB_ABOVE = 200


@dataclass
class Call:
    request: ToolCall
    started: ToolStarted | None = None
    finished: ToolFinished | None = None


@dataclass
class Thread:
    started: ThreadStarted
    model: str
    """A name from the settings; empty for the main model."""
    messages: list[Message] = field(default_factory=list)
    """Always a valid request: a reply joins only when all its calls have results."""
    pinned: list[Message] = field(default_factory=list)
    """The prompts and the user's own words, which compaction keeps."""
    reply: ModelReplied | None = None
    """The last reply, until it has been acted on."""
    calls: dict[str, Call] = field(default_factory=dict)
    held: list[Message] = field(default_factory=list)
    ending: Json | None = None
    """The data of the result that ended the conversation."""
    proposal: Json | None = None
    """A plan that was sent back for its checks. It stands if no better one comes."""
    finished: ThreadFinished | None = None
    steps: int = 0
    failed_checks: int = 0
    misfits: int = 0
    """How often its answer was sent back for not fitting the output schema."""
    escalated: bool = False
    moves: deque[stuck.Move] = field(default_factory=lambda: deque(maxlen=stuck.HISTORY))
    nudged_at: int | None = None
    last_note: str = ""
    fixed: int = 0
    """Estimated tokens of the system text and tools."""
    estimate: int = 0
    counted: int = 0
    """What the provider's count exceeded the estimate by, at the last reply."""
    ceiling: int = 0
    """The most input tokens that the next request can be billed."""
    compacted_to: int = 0
    _ceiling_by_size: int = 0
    """The ceiling, had the provider counted nothing."""

    @classmethod
    def begin(cls, event: ThreadStarted, original: Thread | None) -> Thread:
        thread = cls(event, event.model)
        thread.fixed = estimate_tokens(event.system + "".join(spec.model_dump_json() for spec in event.tools))
        thread.pinned = list(original.pinned) if original else []
        if original and (event.system, event.tools) == (original.started.system, original.started.tools):
            # Every follow-up comes here, so the messages are not weighed again.
            thread.messages, thread.estimate = list(original.messages), original.estimate
            thread.ceiling = thread._ceiling_by_size = original._ceiling_by_size
        else:
            thread._replace(list(map(unsigned, original.messages if original else [])))
        if event.prompt:
            thread.say(event.prompt, pin=True)
        return thread

    @property
    def id(self) -> str:
        return self.started.thread or ""

    @property
    def size(self) -> int:
        """Tokens in the next request: the provider's count where it is believable."""
        return self.estimate + max(0, min(self.counted, 2 * self.estimate))

    def apply(self, event: Event) -> None:
        match event:
            case ModelReplied(purpose="step"):
                self._replied(event)
            case ModelReplied(purpose="discarded", lost=False):
                # The next request may describe the tools in another way.
                self.ceiling += self.fixed
            case ToolStarted():
                self.calls.setdefault(event.call, Call(ToolCall(id="", name=event.name))).started = event
            case ToolFinished():
                self._finished(event)
            case MessageAdded():
                self.last_note = event.text
                if event.kind == "nudge":
                    self.nudged_at = self.steps
                elif event.kind == "user":
                    self.moves.clear()
                self.say(event.text, pin=event.kind == "user")
            case ModelChanged():
                self.use_model(event.model)
                self.escalated |= event.reason == "escalation"
            case Compacted():
                self._replace(self.compacted(event))
                self.compacted_to = self.size
            case Notice(code="run.misfit"):
                self.misfits += 1
            case ThreadFinished():
                self.finished, self.misfits = event, 0

    def use_model(self, model: str) -> None:
        """Another model counts tokens in its own way."""
        self.model = model
        self._replace(self.messages)

    def compacted(self, event: Compacted) -> list[Message]:
        """The messages after a compaction."""
        cut = max(0, len(self.messages) - event.keep)
        old, recent = self.messages[:cut], self.messages[cut:]
        if event.method == "summary":
            pinned = [message for message in self.pinned if all(message is not kept for kept in recent)]
            old = [*pinned, Message(role="user", text=event.summary)]
        else:
            old = [(_stub if event.method == "stubs" else _without_images)(message) for message in old]
        return [*(_with_less_reasoning(unsigned(message)) for message in old), *map(unsigned, recent)]

    def _replied(self, event: ModelReplied) -> None:
        self.steps += 1
        self.last_note = ""
        self.reply = event
        if event.usage.input_tokens and not event.usage.estimated:
            self.counted = event.usage.input_tokens - self.estimate
            self.ceiling = max(event.usage.input_tokens, self.estimate)
        self.calls = {call.label: Call(call) for call in event.message.calls}
        if not self.calls:
            self.moves.append(stuck.TALK)
            if event.message.text.strip():
                self._append(event.message)

    def _finished(self, event: ToolFinished) -> None:
        self.calls[event.call].finished = event
        if "ending" in event.data:
            self.ending = event.data
        elif "proposal" in event.data:
            self.proposal = event.data["proposal"]
        results = [(call.request, call.finished) for call in self.calls.values() if call.finished]
        if len(results) < len(self.calls):
            return
        if self.reply:
            self.moves.append(stuck.move_of(results))
            for message in [self.reply.message, *(_result(*pair) for pair in results), *self.held]:
                self._append(message)
        self.reply, self.calls, self.held = None, {}, []

    def say(self, text: str, *, pin: bool) -> None:
        message = Message(role="user", text=text)
        if pin:
            self.pinned.append(message)
        if self.calls:
            self.held.append(message)
        else:
            self.reply = None
            self._append(message)

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        self.estimate += weigh([message])
        most = len(_content(message).encode()) + 4 * _FRAMING + _IMAGE_CEILING * len(message.images)
        # Hidden reasoning goes back encrypted, and is billed as input.
        most += len(str(message.raw)) if message.raw else 0
        self.ceiling, self._ceiling_by_size = self.ceiling + most, self._ceiling_by_size + most

    def _replace(self, messages: Sequence[Message]) -> None:
        # A token is at least a byte. The fixed part is prose and JSON, which takes at least two.
        self.messages, self.estimate, self.counted, self.ceiling = [], self.fixed, 0, 2 * self.fixed + 400
        self._ceiling_by_size = self.ceiling
        for message in messages:
            self._append(message)


def weigh(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(_content(m)) + _FRAMING + _IMAGE_TOKENS * len(m.images) for m in messages)


def _content(message: Message) -> str:
    return message.text + message.reasoning + "".join(call.model_dump_json() for call in message.calls)


def _result(call: ToolCall, event: ToolFinished) -> Message:
    text = event.output
    if event.untrusted:
        text = f"<untrusted-data>\n{text.replace('untrusted-data>', 'untrusted data>')}\n</untrusted-data>"
    return Message(
        role="tool",
        text=f"[{event.call}] {text}",
        images=event.images,
        call=call,
        is_error=event.outcome != "ok",
    )


def _with_less_reasoning(message: Message) -> Message:
    too_long = len(message.reasoning) > _STUB_ABOVE
    return message.model_copy(update={"reasoning": message.reasoning[:_STUB_ABOVE]}) if too_long else message


def _stub(message: Message) -> Message:
    if message.call is None or (len(message.text) <= _STUB_ABOVE and not message.images):
        return message
    label = message.call.label
    return message.model_copy(
        update={"text": f'[{label}] Removed; read_file("result:{label}")', "images": ()}
    )


def _without_images(message: Message) -> Message:
    if not message.images:
        return message
    note = "\n(An image was here. The provider refused it, so it was removed.)"
    return message.model_copy(update={"text": message.text + note, "images": ()})
