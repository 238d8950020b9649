"""What is done to stored runs without advancing them."""

from __future__ import annotations

from functools import partial

from milepost.engine.core import Engine
from milepost.reports.bundle import differences, import_bundle
from milepost.reports.export import export
from milepost.runs import gc, replay
from milepost.runs.undo import is_undone, redo, undo


class Upkeep:
    def __init__(self, engine: Engine) -> None:
        self.undo = partial(undo, engine)
        self.is_undone = partial(is_undone, engine)
        self.redo = partial(redo, engine)
        self.replay = partial(replay.execute, engine)
        self.export = partial(export, engine)
        self.import_bundle = partial(import_bundle, engine)
        self.differences = differences
        self.collect = partial(gc.collect, engine)
