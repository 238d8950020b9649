"""Copies an embedded store into the fleet's."""

from contextlib import closing
from pathlib import Path

from milepost.engine.core import Engine
from milepost.errors import UsageError
from milepost.features.fleet.memory_exchange import exchange_all
from milepost.store.blobs import FolderBlobs
from milepost.store.copy_store import Moved, move
from milepost.store.sqlite import SqliteStore


def move_in(engine: Engine, home: Path) -> Moved:
    if not engine.settings.fleet.has_database:
        raise UsageError("There is nowhere to move to. Set fleet.database and fleet.storage in the config.")
    if not (home / "milepost.db").is_file():
        raise UsageError(f"{home} holds no milepost.db. Name the old home with --from.")
    with closing(SqliteStore(home)) as embedded:
        moved = move(embedded, FolderBlobs(home / "blobs"), engine.store, engine.blobs)
    exchange_all(engine, home)
    return moved
