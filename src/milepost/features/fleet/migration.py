"""Copies an embedded store into the fleet's."""

from contextlib import closing
from pathlib import Path

from milepost.engine.core import Engine
from milepost.errors import UsageError
from milepost.features.fleet.memory_exchange import exchange_all
from milepost.messages import coded
from milepost.store.blobs import FolderBlobs
from milepost.store.copy_store import Moved, move
from milepost.store.sqlite import SqliteStore


def move_in(engine: Engine, home: Path) -> Moved:
    if not engine.settings.fleet.has_database:
        raise UsageError(coded("fleet.nowhere_to_move"))
    if not (home / "milepost.db").is_file():
        raise UsageError(coded("fleet.nothing_to_move", home=home))
    with closing(SqliteStore(home)) as embedded:
        moved = move(embedded, FolderBlobs(home / "blobs"), engine.store, engine.blobs)
    exchange_all(engine, home)
    return moved
