"""What a kind of database must do. A driver lives in a process of its own, for one statement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

BATCH = 10_000
Parameters = Mapping[str, str | int | float | bool | None]
Reading = Literal["", "integer", "float", "decimal", "boolean", "date", "timestamp", "instant", "hex"]


class IsAWrite(Exception):
    """The database has refused the statement as a query, but might take it as a write."""


class Refused(Exception):
    """Not even an approved write may do this."""


class TooPowerful(Exception):
    """The login has rights that a read-only transaction does not bind, and cannot give them up."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """As the database calls it."""
    read_as: Reading = ""
    """For values that come as text, which Arrow reads far faster than Python does."""


@dataclass(frozen=True)
class Rows:
    columns: Sequence[Column]
    batches: Iterable[Any]
    """Each is a list of tuples, or an Arrow record batch."""


@dataclass
class Table:
    name: str
    rows: int | None = None
    """An estimate."""
    comment: str = ""
    columns: list[tuple[str, str, str]] = field(default_factory=list)
    """Each one's name, type and comment."""
    keys: list[str] = field(default_factory=list)


class Driver(ABC):
    dialect: str
    """Tells the model which SQL to write."""

    @abstractmethod
    def __init__(self, url: str, password: str, *, writing: bool, timeout: float) -> None:
        """Connect. Unless `writing`, the database itself must refuse every change."""

    @abstractmethod
    def read(self, query: str, parameters: Parameters) -> Rows:
        """Bind the parameters to the `:name` marks, and run one query."""

    @abstractmethod
    def tables(self) -> list[Table]: ...

    def write(self, statement: str, parameters: Parameters) -> int | None:
        """Run one statement and commit. Gives the number of rows changed, if that is known."""
        raise Refused("This kind of source takes no writes.")

    @abstractmethod
    def cancel(self) -> None:
        """End the statement on the server. Called from another thread."""

    @abstractmethod
    def close(self) -> None:
        """Without committing."""
