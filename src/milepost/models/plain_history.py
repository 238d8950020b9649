"""Whatever a provider refuses in a conversation's past, the run can go on from that past as plain text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from milepost.events import Delta, Message
from milepost.messages import coded
from milepost.models.base import Model, OnDelta, Reply, Request, Wrapper
from milepost.models.failures import Rejected
from milepost.models.wire import to_json

_HEADING = "A record of your earlier steps. It is not from the user. Go on by making real calls."


class PlainHistory(Wrapper):
    """The log keeps the real conversation. A refusal costs nothing, so a later process simply meets it again."""

    def __init__(self, inner: Model) -> None:
        super().__init__(inner)
        self._flattened: list[tuple[tuple[Message, ...], list[Message]]] = []
        """Each refused conversation, with what stands in for it, so that the prompt only grows from there."""

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        messages = tuple(request.messages)
        known = (pair for pair in reversed(self._flattened) if messages[: len(pair[0])] == pair[0])
        refused, plain = next(known, ((), []))
        rest = messages[len(refused) :]
        try:
            return await self._inner.complete(replace(request, messages=(*plain, *rest)), on_delta)
        except Rejected as refusal:
            if all(message.role == "user" for message in rest):
                raise
            plain = as_plain_text(messages)
            try:
                reply = await self._inner.complete(replace(request, messages=tuple(plain)), on_delta)
            except Rejected:
                raise refusal from None  # The past was not the cause.
            told = coded("model.plain_history", model=self.info.name, cause=refusal.cause)
        self._flattened.append((messages, plain))
        on_delta(Delta(kind="status", text=coded("model.note", note=told)))
        return reply


def as_plain_text(messages: Sequence[Message]) -> list[Message]:
    """One message, with no call, picture or reasoning in it, which every server takes."""
    parts = []
    for from_the_user, group in groupby(messages, lambda message: message.role == "user"):
        if from_the_user:
            parts += [message.text for message in group]
        else:
            steps = "\n".join(line for message in group for line in _lines(message))
            parts.append(
                f"<earlier-steps>\n{_HEADING}\n{steps.replace('earlier-steps>', '')}\n</earlier-steps>"
            )
    return [Message(role="user", text="\n\n".join(parts))]


def _lines(message: Message) -> list[str]:
    if message.role == "tool":
        return [f"Result: {message.text}", *["(A picture was here.)"] * bool(message.images)]
    said = [f"You said: {message.text}"] if message.text else []
    return [*said, *(f"You called {call.name} with {to_json(call.arguments)}" for call in message.calls)]
