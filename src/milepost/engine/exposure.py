"""What a run holds and where it may send it, as a fold over its events."""

from __future__ import annotations

from dataclasses import dataclass, field

from milepost.events import (
    Event,
    HostReached,
    InputAnswered,
    InputRequested,
    RunResumed,
    RunStarted,
    RunStopped,
    ToolFinished,
    ToolStarted,
    UserMessage,
)


@dataclass
class Exposure:
    private: bool = False
    said: list[str] = field(default_factory=list)
    """The user's own words, in which hosts may be named."""
    decided: dict[str, bool] = field(default_factory=dict)
    """By host: whether the person allowed it."""
    granted: dict[str, InputRequested] = field(default_factory=dict)
    """By label: calls that a person allowed, and that have not finished."""
    running: dict[str, bool] = field(default_factory=dict)
    """By label: whether the call may bring in something of the user's."""
    open: dict[str, InputRequested] = field(default_factory=dict)
    """By name: questions about hosts."""
    addresses: list[str] = field(default_factory=list)
    reached: set[str] = field(default_factory=set)
    _asked: dict[str, InputRequested] = field(default_factory=dict)

    @classmethod
    def of(cls, started: RunStarted) -> Exposure:
        if started.imported:  # Its words are someone else's.
            return cls(private=True)
        action = str(started.action.arguments) if started.action else ""
        return cls(started.private, [started.goal, *started.checks, action])

    @property
    def permissions(self) -> list[InputRequested]:
        """What the person allowed for the calls that are running now."""
        return [request for label, request in self.granted.items() if label in self.running]

    def apply(self, event: Event) -> None:
        match event:
            case UserMessage():
                self.private |= bool(event.files)
                self.said.append(event.text)
            case ToolStarted():
                self.running[event.call] = event.private
            case ToolFinished():
                self._finished(event)
            case InputRequested():
                self._asked[event.request] = event
                if event.is_about_host:
                    self.open[event.request] = event
            case InputAnswered():
                self._answered(event)
            case HostReached():
                self.reached.add(event.host)
            case RunStopped(status="done" | "failed" | "stuck"):
                self.open.clear()
            case RunResumed(adopted=True):
                self.said, self.decided, self.addresses = [], {}, []

    def _finished(self, event: ToolFinished) -> None:
        private = self.running.pop(event.call, True)
        self.granted.pop(event.call, None)
        self.addresses += event.addresses
        ran = event.outcome != "denied" and not event.data.get("invalid")
        self.private |= ran and private and not event.data.get("found_nothing")

    def _answered(self, event: InputAnswered) -> None:
        request = self._asked.pop(event.request, None)
        if request is None or event.automatic:
            return
        if request.kind == "question":
            self.said.append(event.text)
        elif self.open.pop(event.request, None):
            self.decided[request.host] = event.approved
        elif request.call and event.approved and event.arguments is None:
            self.granted[request.call] = request
