"""One session: its conversation, and the turn under way."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from acp import Client, RequestError, schema

from milepost.errors import MilepostError
from milepost.events import InputAnswered, InputRequested
from milepost.interfaces.acp.inputs import read_prompt
from milepost.interfaces.acp.updates import Updates, fenced, message
from milepost.runs import slash
from milepost.runs.conversation import Conversation

StopReason = Literal["end_turn", "max_turn_requests", "cancelled"]
_REST_OF_THE_TURN = 10**6
_OPTIONS = [
    schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once"),
    schema.PermissionOption(option_id="always", name="Allow all for this turn", kind="allow_always"),
    schema.PermissionOption(option_id="reject", name="Reject", kind="reject_once"),
]
_HOST_OPTIONS = [
    schema.PermissionOption(option_id="allow", name="Allow for this run", kind="allow_once"),
    schema.PermissionOption(option_id="keep", name="Always allow in this project", kind="allow_always"),
    _OPTIONS[-1],
]


class Session:
    def __init__(self, name: str, conversation: Conversation, client: Client) -> None:
        self.conversation, self._name, self._client = conversation, name, client
        self._outbox: asyncio.Queue[Any] = asyncio.Queue()
        self._sender = asyncio.create_task(self._send_in_order())
        self._work: asyncio.Task[None] | None = None
        self._taking = asyncio.Lock()
        self._cancels = 0

    def offer_commands(self) -> None:
        commands = [
            {"name": name, "description": purpose, "input": {"hint": hint} if hint else None}
            for name, (hint, purpose) in slash.offered("local").items()
        ]
        self._post([schema.AvailableCommandsUpdate.model_validate({"availableCommands": commands})])

    async def replay(self) -> None:
        runs, run = self.conversation.runs, self.conversation.run
        assert run
        updates = Updates(runs, runs.state(run, upto=1), replaying=True)
        for event in runs.events(run):
            self._post(updates.of(event))
        await self._outbox.join()

    async def prompt(self, blocks: Sequence[Any]) -> StopReason:
        """One that comes during a turn steers it, and ends with it."""
        conversation, cancels = self.conversation, self._cancels
        try:
            async with self._taking:
                if self._work and self._work.cancelling():
                    await asyncio.wait([self._work])
                steers = await self._take(blocks)
                if conversation.due:
                    self._work = asyncio.create_task(self._attend())
                    await asyncio.sleep(0)
                    if self._cancels != cancels:
                        self._work.cancel()
                elif not steers:
                    return "end_turn"
            work = self._work
            assert work
            await asyncio.wait([work])
            if work.cancelled() or self._cancels != cancels:
                return "cancelled"
            work.result()
            status = conversation.runs.summary(conversation.errand or conversation.run or "").status
            return (
                "max_turn_requests"
                if status == "limit"
                else "cancelled"
                if status == "interrupted"
                else "end_turn"
            )
        finally:
            await self._outbox.join()

    def cancel(self) -> None:
        self._cancels += 1
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def close(self) -> None:
        self.cancel()
        self._sender.cancel()
        await asyncio.gather(self._sender, *filter(None, [self._work]), return_exceptions=True)

    async def _take(self, blocks: Sequence[Any]) -> bool:
        """True for a message, and False for a command."""
        conversation = self.conversation
        with tempfile.TemporaryDirectory(prefix="milepost-acp-") as staging:
            text, files = read_prompt(blocks, conversation.folder, Path(staging))
            before, conversation.attached = conversation.attached, [*conversation.attached, *files]
            try:
                if not conversation.is_command(text):
                    if (
                        conversation.going
                    ):  # Not in a thread: the run must not stop before it has the message.
                        conversation.say(text)
                    else:
                        await asyncio.to_thread(conversation.say, text)
                    return True
                said = await asyncio.to_thread(conversation.command, text)
            except MilepostError:
                conversation.attached = before
                raise
            conversation.attached = [
                file for file in conversation.attached if not Path(file).is_relative_to(staging)
            ]
        if said.opened:
            await self.replay()
        if said.text:
            self._post(
                [message(fenced(said.text, "diff" * said.diff) if "\n" in said.text else f"{said.text}\n\n")]
            )
        return False

    async def _attend(self) -> None:
        conversation = self.conversation
        updates = Updates(
            conversation.runs, conversation.runs.state(conversation.errand or conversation.run or "")
        )

        async def ask(request: InputRequested) -> InputAnswered | None:
            if request.kind == "question":
                return None  # The turn ends with the question, and the next prompt answers it.
            announcement, call = updates.permission(request)
            self._post([announcement])
            await self._outbox.join()
            options = _OPTIONS if request.kind == "approval" else _OPTIONS[::2]
            options = _HOST_OPTIONS if request.is_about_host else options
            with suppress(RequestError, ConnectionError):
                reply = await self._client.request_permission(
                    session_id=self._name, tool_call=call, options=options
                )
                if choice := getattr(reply.outcome, "option_id", None):
                    self._post(updates.decided(request, approved := choice in ("allow", "always", "keep")))
                    more = _REST_OF_THE_TURN * (choice == "always")
                    return InputAnswered(
                        request=request.request, approved=approved, next_calls=more, keep=choice == "keep"
                    )
            return None

        await conversation.attend(lambda event: self._post(updates.of(event)), ask)

    def _post(self, updates: Iterable[Any]) -> None:
        for update in updates:
            self._outbox.put_nowait(update)

    async def _send_in_order(self) -> None:
        while True:
            update = await self._outbox.get()
            with suppress(OSError, ValueError):  # The editor may have gone.
                await self._client.session_update(session_id=self._name, update=update)
            self._outbox.task_done()
