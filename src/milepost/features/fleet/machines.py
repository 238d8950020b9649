"""What the service asks of a feature that spans machines. Every run loads this, so the rest is imported late."""

from __future__ import annotations

from milepost.engine.core import Engine
from milepost.runs.executors import Executor, LocalExecutor


def executor(engine: Engine, local: LocalExecutor, here: bool) -> Executor | None:
    if not engine.settings.fleet.temporal:
        return None
    from milepost.features.fleet.executor import TemporalExecutor

    return TemporalExecutor(engine, local, here=here)


def share(engine: Engine, owner: str, *, erased: bool = False) -> None:
    """Once something has been `erased`, its stored copies go at once. They may be much newer than its run."""
    if engine.settings.fleet.has_database:
        from milepost.features.fleet import memory_exchange
        from milepost.runs import gc

        before = memory_exchange.shared_blobs(engine, owner) if erased else set()
        memory_exchange.share(engine, owner)
        if before:
            gc.discard(engine, before - memory_exchange.shared_blobs(engine, owner))
