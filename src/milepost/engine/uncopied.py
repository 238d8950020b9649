"""The user's files for whose copy there is no room, so that a change to them could not be undone."""

from __future__ import annotations

from collections.abc import Sequence

from milepost.config import Settings, paths
from milepost.disk import shown
from milepost.engine.changes import net_changes
from milepost.engine.run import Run
from milepost.errors import UsageError
from milepost.events import RunStarted
from milepost.messages import coded

_MOST_SEALED = 500


async def to_ask_about(run: Run) -> tuple[str, ...]:
    """Those that the person has not yet allowed a call to change."""
    state = run.state
    if not state.started.workspace:
        return ()
    if run.snapshots.uncopied is None:
        await run.snapshot(uncertain=True)
    if not (uncopied := set(run.snapshots.uncopied or ())):
        return ()
    for name, answer in state.answers.items():
        if answer.approved:
            uncopied.difference_update(state.requests[name].uncopied)
    made = {change.path for change in net_changes(run.blobs, state) if not change.old}
    return tuple(sorted(uncopied - made))


def warning(uncopied: Sequence[str]) -> str:
    more = f" and {len(uncopied) - 3:,} more" if len(uncopied) > 3 else ""
    names = ", ".join(map(shown, uncopied[:3])) + more
    return coded("risk.uncopied", names=names)


def to_seal(started: RunStarted, settings: Settings) -> tuple[str, ...]:
    """Where nobody is ever asked, they are read-only."""
    if settings.approve != "never" or not started.workspace:
        return ()
    if len(started.uncopied) > _MOST_SEALED:
        raise UsageError(coded("workspace.no_room", paths=paths.home(), uncopied=warning(started.uncopied)))
    return started.uncopied
