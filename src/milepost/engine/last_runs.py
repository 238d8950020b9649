"""Something of each of the last runs to stop here, kept to make their next turn quick."""

from __future__ import annotations

from typing import Generic, TypeVar

Kept = TypeVar("Kept")


class LastRuns(Generic[Kept]):
    def __init__(self, most: int) -> None:
        self._most, self._kept = most, dict[str, Kept]()

    def get(self, run: str) -> Kept | None:
        return self._kept.get(run)

    def take(self, run: str) -> Kept | None:
        return self._kept.pop(run, None)

    def keep(self, run: str, kept: Kept) -> None:
        self._kept = dict([*self._kept.items(), (run, kept)][-self._most :])

    def forget(self, run: str | None) -> None:
        """With no run, all."""
        self._kept = {name: kept for name, kept in self._kept.items() if run not in (None, name)}
