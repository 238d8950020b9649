"""The protocol's methods."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, cast

import acp
from acp import RequestError, schema

from milepost import secrets
from milepost.config import paths
from milepost.disk import private_folder
from milepost.errors import MilepostError, UsageError
from milepost.interfaces.acp.inputs import mcp_file
from milepost.interfaces.acp.session import Session
from milepost.messages import coded
from milepost.runs.choices import offered_models
from milepost.runs.conversation import Conversation
from milepost.runs.service import Runs

_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603
_APPROVALS = {"risky": "Ask about risky calls", "always": "Ask about every call", "never": "Never ask"}
_LISTED = 200


async def serve(runs: Runs, converse: Callable[[str], Conversation]) -> None:
    agent, task = _Agent(runs, converse), asyncio.current_task()
    assert task
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await acp.run_agent(cast(acp.Agent, agent))
    finally:
        for session in agent.sessions.values():
            await session.close()
        await runs.close()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (MilepostError, OSError) as error:
        code = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR
        raise RequestError(code, secrets.redact(str(error))) from None


class _Agent:
    def __init__(self, runs: Runs, converse: Callable[[str], Conversation]) -> None:
        self._runs, self._converse = runs, converse
        self.sessions: dict[str, Session] = {}

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        abilities = {
            "loadSession": True,
            "promptCapabilities": {"image": True, "embeddedContext": True},
            "mcpCapabilities": {"http": True, "sse": True},
            "sessionCapabilities": {"list": {}},
        }
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities.model_validate(abilities),
            agent_info=schema.Implementation(name="milepost", title="Milepost", version=version("milepost")),
        )

    async def new_session(
        self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _explained():
            session = await self._open(name := os.urandom(6).hex(), cwd, mcp_servers)
            private_folder(_unprompted(name).parent)
            _unprompted(name).touch()
            return schema.NewSessionResponse(session_id=name, config_options=_choices(session.conversation))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _explained():
            is_empty = (
                session_id.isalnum()
                and _unprompted(session_id).exists()
                and not self._runs.exists(session_id)
            )
            run = None if is_empty else self._runs.resolve(session_id)
            session = await self._open(session_id, cwd, mcp_servers, run)
            if run:
                await session.replay()
            return schema.LoadSessionResponse(config_options=_choices(session.conversation))

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        offset = int(cursor) if cursor and cursor.isdecimal() else 0
        with _explained():
            runs = self._runs.in_place(Path(cwd).resolve() if cwd else None)
            found = [
                schema.SessionInfo(
                    session_id=row.id, cwd=folder, title=row.goal[:100], updated_at=row.updated
                )
                for row, folder in islice(runs, offset, offset + _LISTED)
            ]
        return schema.ListSessionsResponse(
            sessions=found, next_cursor=str(offset + _LISTED) if len(found) == _LISTED else None
        )

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with _explained():
            session = self._session(session_id)
            try:
                return schema.PromptResponse(stop_reason=await session.prompt(prompt))
            finally:
                if not session.conversation.next_id:
                    _unprompted(session_id).unlink(missing_ok=True)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self.sessions.get(session_id):
            session.cancel()

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        with _explained():
            if config_id not in ("model", "approve"):
                raise UsageError(coded("editor.unknown_option", config_id=repr(config_id)))
            (conversation := self._session(session_id).conversation).change(**{config_id: value})
            return schema.SetSessionConfigOptionResponse(config_options=_choices(conversation))

    async def _open(self, name: str, cwd: str, servers: list[Any] | None, run: str | None = None) -> Session:
        if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
            raise UsageError(coded("editor.no_folder", cwd=cwd))
        conversation = self._converse(cwd)
        if servers and not conversation.settings().tools.mcp_config:
            conversation.changes |= {"tools": {"mcp_config": mcp_file(run or name, servers)}}
        conversation.open(run)
        conversation.next_id = None if run else name
        if earlier := self.sessions.get(name):
            await earlier.close()
        session = self.sessions[name] = Session(name, conversation, self._client)
        # An editor drops updates that come before the reply which names the session.
        asyncio.get_running_loop().call_later(0.1, session.offer_commands)
        return session

    def _session(self, name: str) -> Session:
        if name not in self.sessions:
            raise UsageError(coded("editor.no_session", name=repr(name)))
        return self.sessions[name]


def _unprompted(name: str) -> Path:
    """A session has no run until its first prompt. This file tells it from one whose run was deleted."""
    return paths.home() / "acp" / f"{name}.new"


def _choices(conversation: Conversation) -> list[Any]:
    settings = conversation.settings()
    models = {name: name for name in (settings.model.name, *offered_models(conversation.runs.settings()))}
    return [
        schema.SessionConfigOptionSelect(
            id=option,
            name=title,
            category=category,
            current_value=current,
            options=[
                schema.SessionConfigSelectOption(value=value, name=name) for value, name in values.items()
            ],
        )
        for option, title, category, current, values in (
            ("model", "Model", "model", settings.model.name, models),
            ("approve", "Approvals", "mode", settings.approve, _APPROVALS),
        )
    ]
