"""How far a long call has come. Whoever watches sees each step, and the log gets a few."""

from __future__ import annotations

import time

from milepost.engine.run import Run
from milepost.events import Delta
from milepost.messages import coded

_TENTHS = 10
_QUIET_SECONDS = 3


class Progress:
    def __init__(self, run: Run, thread: str) -> None:
        self._run, self._thread = run, thread
        self._logged, self._logged_at = ("", -1), time.monotonic()

    def show(self, what: str, done: int, total: int) -> None:
        tenths = min(_TENTHS, done * _TENTHS // max(total, 1))
        bar = "█" * tenths + "░" * (_TENTHS - tenths)
        text = coded("run.progress", what=what, bar=bar, done=f"{done:,}", total=f"{total:,}")
        # A chat, an editor or a page that is served by another machine has only the log.
        if (what, tenths) != self._logged and time.monotonic() > self._logged_at + _QUIET_SECONDS:
            self._logged, self._logged_at = (what, tenths), time.monotonic()
            self._run.notify(text, thread=self._thread)
        self._run.listener(Delta(kind="status", text=text, run=self._run.state.id, progress=(done, total)))
