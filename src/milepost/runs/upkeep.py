"""What is done to stored runs without advancing them."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from pathlib import Path

from milepost.engine import housekeeping, replay
from milepost.engine.core import Engine
from milepost.engine.undo import redo, undo
from milepost.errors import UsageError
from milepost.memory import Memory
from milepost.memory.distil import lesson_of
from milepost.reports.bundle import import_bundle
from milepost.reports.export import export
from milepost.reports.recipe_export import export_recipe
from milepost.runs.fleet.memory_exchange import exchange_all
from milepost.store.blobs import FolderBlobs
from milepost.store.moving import Moved, move
from milepost.store.sqlite import SqliteStore


class Upkeep:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.undo = partial(undo, engine)
        self.redo = partial(redo, engine)
        self.replay = partial(replay.execute, engine)
        self.export = partial(export, engine)
        self.export_recipe = partial(export_recipe, engine)
        self.import_bundle = partial(import_bundle, engine)
        self.collect = partial(housekeeping.collect, engine)
        self.lesson_of = partial(lesson_of, engine.store)
        self.evidence = partial(Memory.evidence, store=engine.store)

    def migrate(self, home: Path) -> Moved:
        """Copy an embedded store into the fleet's."""
        engine = self._engine
        if not engine.settings.fleet.has_database:
            raise UsageError(
                "There is nowhere to move to. Set fleet.database and fleet.storage in the config."
            )
        if not (home / "milepost.db").is_file():
            raise UsageError(f"{home} holds no milepost.db. Name the old home with --from.")
        with closing(SqliteStore(home)) as embedded:
            moved = move(embedded, FolderBlobs(home / "blobs"), engine.store, engine.blobs)
        exchange_all(engine, home)
        return moved
