"""Raises the output limit of a model that spends it on thinking. The budget still lowers it to fit."""

from dataclasses import replace

from milepost.events import Delta
from milepost.messages import coded
from milepost.models.base import Model, ModelError, ModelInfo, OnDelta, Reply, Request, Wrapper

_HIGHEST = 64_000
_GROWTH = 4


class ThinkingRoom(Wrapper):
    def __init__(self, inner: Model) -> None:
        super().__init__(inner)
        self._highest = _HIGHEST
        self._raised: list[int] = []

    @property
    def info(self) -> ModelInfo:
        info = self._inner.info
        return (
            replace(info, max_output=min(self._raised[-1], info.context_window // 2))
            if self._raised
            else info
        )

    async def complete(self, request: Request, on_delta: OnDelta) -> Reply:
        try:
            reply = await self._inner.complete(request, on_delta)
        except ModelError as error:
            # Servers word "too many output tokens" in many ways, so the test is whether the old limit works.
            if (
                error.kind != "request"
                or not self._raised
                or request.max_output <= self._inner.info.max_output
            ):
                raise
            self._raised.pop()
            self._highest = self.info.max_output
            return await self.complete(replace(request, max_output=self._highest), on_delta)
        info = self.info
        higher = min(info.max_output * _GROWTH, self._highest, info.context_window // 2)
        if not (reply.thought_out and info.max_output <= request.max_output < higher):
            return reply
        self._raised.append(higher)
        note = coded("model.more_room", model=info.name, tokens=f"{higher:,}")
        on_delta(Delta(kind="status", text=note))
        return replace(reply, discarded=True)
