"""A deleted run takes with it the texts, readings, corrections and index that no other run has used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from milepost.features.batch.cabinet import Cabinet, file_of
from milepost.runs import erasing


class Keeper(erasing.Keeper):
    @contextmanager
    def erasing(self, runs: Sequence[str], copies: Sequence[erasing.Copy]) -> Iterator[None]:
        yield
        if file_of(self.owner).exists():
            with Cabinet(self.owner) as cabinet:
                cabinet.erase(runs)
