"""The Store protocol: event logs, inboxes and small records. Synchronous and safe across threads."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Protocol, TypeVar

from milepost.errors import MilepostError, UsageError
from milepost.events import Event, Json, Usage, Verdict
from milepost.messages import coded

E = TypeVar("E", bound=Event)
GRACE_SECONDS = 3600
"""A blob is stored before the event that names it, so gc spares new ones while anything may be at work."""


class UnknownRun(UsageError):
    pass


class RunBusy(UsageError):
    """Another live process drives the run."""


class OwnershipLost(MilepostError):
    """A later claim has replaced this one. The holder must stop without another effect."""


class StoreUnavailable(OwnershipLost):
    """The database stayed out of reach. A driver cannot know that it still owns its run, so it stops too."""


class Damaged(MilepostError):
    """A blob is gone, or is not what its name says. The rest of the storage is in reach."""

    def __init__(self, name: str) -> None:
        super().__init__(coded("file.damaged", name=name))


@dataclass(frozen=True)
class RunSummary:
    """An index row, derived from the log on append."""

    id: str
    owner: str
    goal: str
    status: str
    """The last stop's status; or `running` while claimed; or `interrupted` when its driver died;
    or `queued` until its first claim."""
    verdict: Verdict
    verified: bool = field(init=False)
    usage: Usage
    started: str
    updated: str
    last_seq: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "verified", self.verdict == "verified")

    @property
    def ending(self) -> str:
        """One word for a list: the verdict of a run that is done, and otherwise its status."""
        return self.verdict if self.status == "done" else self.status


class Writer(Protocol):
    """The sole right to append to one run."""

    def append(self, event: E) -> E:
        """Store the event and return it with `run`, `seq` and, unless it has one, `time`."""

    def flush(self) -> None:
        """Return once all that the run has logged, and the blobs that this process stored, survive a power cut.

        It waits for the disk, so call it from a thread.
        """

    def release(self) -> None: ...


class Store(Protocol):
    def create(self, run: str, events: list[Event]) -> None:
        """Add a run with its first events, all or nothing. The first is RunStarted."""

    def claim(self, run: str) -> Writer:
        """Raise the run's ownership epoch and return its writer, or raise RunBusy."""

    def events(self, run: str, *, after: int = 0, upto: int | None = None) -> Iterator[Event]:
        """Events with `after < seq <= upto`, in order, read in pages."""

    def summary(self, run: str) -> RunSummary: ...

    def runs(
        self,
        *,
        owner: str | None = None,
        search: str = "",
        maybe: str | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[RunSummary]:
        """Newest first. `owner=None` means everyone's. `maybe` leaves out runs at rest with another status.

        Each word of `search` must be in the goal, a message, an answer or a file's name.
        """

    def holding(self, pieces: Sequence[str]) -> Iterator[Event]:
        """Every run's events whose stored JSON has one of these pieces."""

    def rewrite(self, run: str, events: Sequence[Event]) -> None:
        """Put these in place of the events with their numbers. Only for erasing text; raises RunBusy."""

    def scrub(self) -> None:
        """Clear the database's own files of what was deleted, where those are ours to manage."""

    def resolve(self, name: str) -> str:
        """The id for an id, a unique prefix of one, or `last`."""

    def delete(self, run: str) -> None: ...

    def post(self, run: str, letter: Json) -> str:
        """Leave a letter for the run's driver, now or later, and return its id."""

    def letters(self, run: str) -> list[tuple[str, Json]]:
        """The inbox, oldest first."""

    def discard(self, run: str, letter: str) -> None: ...

    def record(self, kind: str, key: str) -> Json | None:
        """Records hold what is not part of a run: daily spend, accounts, schedules."""

    def records(self, kind: str) -> dict[str, Json]: ...

    def record_kinds(self) -> list[str]: ...

    def update_record(self, kind: str, key: str, change: Callable[[Json | None], Json | None]) -> Json | None:
        """Read, change and write one record atomically, across processes. Returning None deletes it.

        `change` may be called again after a lost connection; only its last result is kept.
        """

    def close(self) -> None: ...


@dataclass(frozen=True)
class BlobInfo:
    digest: str
    size: int
    stored: float
    """When it was last put, in seconds since 1970, so that a collector can spare recent blobs."""


class Blobs(Protocol):
    """Content-addressed bytes, named by their SHA-256 in hex."""

    def put(self, data: bytes) -> str: ...

    def get(self, digest: str) -> bytes: ...

    def put_file(self, source: BinaryIO, limit: int | None = None) -> str:
        """Store the rest of a stream, or at most `limit` bytes of it, without holding it in memory."""

    def open(self, digest: str) -> BinaryIO:
        """Stream a blob. Unlike `get`, this need not check the bytes against the digest."""

    def has(self, digest: str) -> bool: ...

    def has_room(self, size: int) -> bool:
        """Whether a copy of a file of this size would leave enough of the disk free."""

    def delete(self, digest: str) -> None:
        """Deleting a blob that is not there does nothing."""

    def listing(self) -> Iterator[BlobInfo]: ...

    def erase(self, digests: Collection[str], before: float) -> None:
        """Remove those that were stored before that time, with the chunks that only they use."""

    def prune(self, needed: Container[str], before: float) -> tuple[int, int]:
        """Remove what was stored before that time and no needed blob uses. Returns its count and bytes."""
