"""Gets each part read: several to a request, requests side by side, and every answer stored as it comes."""

from __future__ import annotations

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from milepost.events import Json, Usage
from milepost.features.batch.cabinet import Cabinet, key_of
from milepost.features.batch.forms import Form, Part
from milepost.models.base import ModelError, ModelInfo, Reply, estimate_tokens
from milepost.tools.base import LentModel, ToolError

_MOST_TOKENS = 8000
_TRIES_ALONE = 2
_OUTAGES, _USELESS_AT_FIRST, _USELESS = 8, 12, 60
"""So many requests in a row that give nothing end the call."""


def room(info: ModelInfo) -> int:
    """The tokens of items in one request."""
    return min(_MOST_TOKENS, info.context_window // 3)


def parts_of(text: str, most: int) -> list[Part]:
    """Cut between lines where there are any."""
    if estimate_tokens(text) <= most:
        return [Part(text)]
    bounds = [0]
    while (start := bounds[-1]) < len(text):
        size = 4 * most
        while (tokens := estimate_tokens(text[start : start + size])) > most:
            size = min(size - 1, size * most // tokens)
        end = start + size
        cuts = (text.rfind(mark, start + size // 2, end) + 1 for mark in ("\n", "。", " "))
        bounds.append(len(text) if end >= len(text) else next(filter(None, cuts), end))
    return [
        Part(text[start:end], start, f"[Part {number} of {len(bounds) - 1}]\n")
        for number, (start, end) in enumerate(pairwise(bounds), 1)
    ]


class Asker:
    """One reading of a job's items. `turn` keeps its answers apart from another's by the same model."""

    def __init__(
        self, model: LentModel, form: Form, cabinet: Cabinet, task: str, turn: str, most: int
    ) -> None:
        self.model, self.form, self._cabinet, self._most = model, form, cabinet, most
        self._prefix = key_of(task, model.info.name, turn)
        self.answers: dict[str, Json] = {}
        """By the digest of the part."""
        self.usage, self.marks = Usage(), Json()
        """`marks` are stored with each answer."""
        self._roomy, self._useless, self._outages, self._cause = False, 0, 0, ""
        self._refused, self._must_give = False, turn == "first"
        self._tries: Counter[str] = Counter()

    def recall(self, parts: Sequence[Part]) -> list[Part]:
        """Takes up the stored answers, and returns the parts that are still to be read."""
        wanted = {self._key(part): part for part in parts if part.digest not in self.answers}
        self.answers |= {wanted[key].digest: answer for key, answer in self._cabinet.get(wanted).items()}
        return [
            p
            for p in wanted.values()
            if p.digest not in self.answers and self._tries[p.digest] < _TRIES_ALONE
        ]

    def groups(self, parts: Sequence[Part]) -> Iterator[list[Part]]:
        group: list[Part] = []
        tokens = output = 0
        for part in parts:
            tokens, output = tokens + part.tokens, output + self.form.output_tokens(part)
            full = (
                len(group) == self._most
                or tokens > room(self.model.info)
                or output > self.model.info.max_output
            )
            if group and full:
                yield group
                group, tokens, output = [], part.tokens, self.form.output_tokens(part)
            group.append(part)
        yield from [group] if group else ()

    def dollars_for(self, parts: Sequence[Part], going_by: Sequence[Part]) -> float:
        """What has been paid so far, which was for `going_by`, corrects our own count of tokens."""

        def counted(some: Sequence[Part]) -> tuple[int, int]:
            fixed = self.form.fixed_tokens * len(list(self.groups(some)))
            return fixed + sum(part.tokens for part in some), sum(map(self.form.output_tokens, some))

        paid = self.usage.input_tokens, self.usage.output_tokens
        scaled = zip(counted(parts), counted(going_by), paid, strict=True)
        return self.model.dollars_for(*(ours * (real or tried) // tried for ours, tried, real in scaled))

    async def read(self, parts: Sequence[Part], on_progress: Callable[[], None]) -> None:
        """What cannot be read is left out of `answers`. At a cap, the requests under way are let finish."""
        waiting = deque(self.groups(self.recall(parts)))
        running: set[asyncio.Task[list[list[Part]] | BaseException]] = set()
        width, retries, ending = float(self.model.info.at_once), self.model.retries, None
        try:
            while running or (waiting and not ending):
                while waiting and not ending and len(running) < int(width):
                    running.add(asyncio.create_task(self._attempt(waiting.popleft())))
                done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for outcome in (task.result() for task in done):
                    if isinstance(outcome, BaseException):
                        ending = ending or outcome
                    else:
                        waiting.extendleft(outcome)
                throttled, retries = self.model.retries > retries, self.model.retries
                width = max(1, width / 2) if throttled else min(self.model.info.at_once, width + 0.5)
                on_progress()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
        if ending:
            raise ending
        if self._refused and not self.answers and self._must_give:
            raise self._given_up()

    async def _attempt(self, group: list[Part]) -> list[list[Part]] | BaseException:
        """The groups to ask again, or what ends the reading."""
        try:
            return await self._ask(group)
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            return error

    async def _ask(self, group: list[Part]) -> list[list[Part]]:
        wanted = self.model.info.max_output if self._roomy else 500 + sum(map(self.form.output_tokens, group))
        try:
            is_free_try = await self.model.ask(self.form.request(group, wanted), partial(self._keep, group))
            self._outages, self._cause = 0, "its replies had no usable call of give_items"
        except ModelError as error:
            self._outages += error.kind == "outage"
            is_free_try, self._refused, self._cause = False, True, str(error)
            if error.kind in ("auth", "quota"):
                raise self._given_up() from None
        left = [part for part in group if part.digest not in self.answers]
        self._useless = self._useless + 1 if len(left) == len(group) else 0
        if self._outages >= _OUTAGES or self._useless >= (_USELESS if self.answers else _USELESS_AT_FIRST):
            raise self._given_up()
        if is_free_try or 0 < len(left) < len(group):
            return [left] if left else []
        if len(left) > 1:
            return [left[len(left) // 2 :], left[: len(left) // 2]]
        self._tries.update(part.digest for part in left)
        return [[part] for part in left if self._tries[part.digest] < _TRIES_ALONE]

    def _keep(self, group: list[Part], reply: Reply) -> bool:
        """True if the same request is worth making again, as with more room for a model that thinks."""
        self.usage += reply.usage
        marks = self.marks | {"company": key_of([part.digest for part in group])[:8]}
        given = {} if reply.discarded else self.form.answers(group, reply.message)
        self._cabinet.put({self._key(part): answer | marks for part, answer in given.items()})
        self.answers |= {part.digest: answer | marks for part, answer in given.items()}
        had_no_room = (reply.stop == "length" or reply.thought_out) and not self._roomy
        self._roomy |= had_no_room
        return had_no_room or reply.discarded

    def _key(self, part: Part) -> str:
        return f"{self._prefix}{part.digest}"

    def _given_up(self) -> ToolError:
        return ToolError(
            f"Stopped, because {self.model.info.name} gives nothing: {self._cause.rstrip('.')}. "
            f"What was read ({len(self.answers):,}) is kept, and the same call goes on from there."
        )
