"""A server's questions during one call. They are kept on disk, since the run may stop to wait."""

from __future__ import annotations

import hashlib
import json

from mcp_types import ElicitRequestFormParams, ElicitRequestParams, ElicitResult
from pydantic import BaseModel

from milepost.events import Json
from milepost.tools.base import ToolContext
from milepost.tools.mcp import forms

_TRIES = 3


class _Record(BaseModel):
    v: int = 1
    call: str = ""
    asked: list[str] = []
    """What that call put to the person, in order."""
    waiting: bool = False
    answers: dict[str, str] = {}


class Interview:
    """Answers given after a stop serve the next call of the same tool with the same arguments."""

    def __init__(self, server: str, tool: str, arguments: Json, context: ToolContext) -> None:
        self._server, self._context = server, context
        digest = hashlib.sha256(json.dumps([server, tool, arguments], sort_keys=True).encode()).hexdigest()
        self._file = context.folder / f"mcp-questions-{digest[:16]}.json"
        try:
            self._record = _Record.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            self._record = _Record()
        if self._record.call != context.call:
            self._record = _Record(call=context.call, answers=self._record.answers)
        self.stopped_at_a_question = self._record.waiting
        self._unused = dict(self._record.answers)

    async def catch_up(self) -> None:
        """Collect the answers to what this same call asked before the run stopped."""
        for question in self._record.asked:
            self._unused[question] = await self._hear(question)

    async def answer(self, wanted: ElicitRequestParams) -> ElicitResult:
        if not self._context.settings.questions:
            return ElicitResult(action="decline")
        if isinstance(wanted, ElicitRequestFormParams):
            message, schema = wanted.message, wanted.requested_schema
        else:
            message, schema = f"{wanted.message[:500]}\nIf you trust it, first open {wanted.url}", {}
        question, complaint = forms.question(self._server, message, schema), ""
        for _ in range(_TRIES):
            try:
                values = forms.values(await self._ask(complaint + question), schema)
            except ValueError as error:
                complaint = f"That answer does not fit: {error}.\n"
                continue
            if values is None:
                return ElicitResult(action="decline")
            return ElicitResult(action="accept", content=values if schema else None)
        return ElicitResult(action="cancel")

    def finish(self) -> None:
        self._file.unlink(missing_ok=True)

    async def _ask(self, question: str) -> str:
        if question in self._unused:
            return self._unused.pop(question)
        self._record.asked.append(question)
        self._save(waiting=True)
        return await self._hear(question)

    async def _hear(self, question: str) -> str:
        answer = self._record.answers[question] = await self._context.ask(question)
        self._save(waiting=self._record.waiting and question != self._record.asked[-1])
        return answer

    def _save(self, *, waiting: bool) -> None:
        self._record.waiting = waiting
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_text(self._record.model_dump_json(), encoding="utf-8")
