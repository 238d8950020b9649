"""Entries in the log of a run that no engine is driving."""

from milepost.engine.run import without_secrets
from milepost.engine.state import RunState
from milepost.events import RunStatus, RunStopped
from milepost.store.base import E, Store


def append(store: Store, run: str, event: E) -> E:
    writer = store.claim(run)
    try:
        return writer.append(without_secrets(event))
    finally:
        writer.release()


def log_stop(store: Store, state: RunState, status: RunStatus, reason: str) -> RunStopped:
    return append(store, state.id, RunStopped(status=status, reason=reason, usage=state.usage))
