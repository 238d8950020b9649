"""A run's gate: which requests pass unasked, and the questions about the others. Any thread may use it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from milepost.messages import coded
from milepost.sandbox.addresses import Address

Passage = Literal["open", "link", "package"]
"""Why a request passes: anything may go to its host; a site gave its address; it downloads a package."""


@dataclass(frozen=True)
class Attempt:
    """What is about to be sent."""

    host: str
    request: str
    """The method and the address, or the port of a connection that cannot be read."""
    headers: str = ""
    content: str = ""
    """The start of the body."""
    size: int | None = None


class Keeper(Protocol):
    def decide(self, attempt: Attempt) -> str | None:
        """Wait for the person. Returns why the host is refused, or None."""

    def reached(self, host: str) -> None: ...


def nobody_to_ask(host: str) -> str:
    return coded("network.unasked", host=host)


class Gate:
    """With no keeper, what would be asked is refused."""

    def __init__(self, *, private: bool = True, hosts: Iterable[str] = ()) -> None:
        self.keeper: Keeper | None = None
        self.hosts = frozenset(hosts)
        """Named or allowed by the user."""
        self._private = private
        self._links: dict[str, Address] = {}
        self._unread: set[Callable[[], None]] = set()

    @property
    def private(self) -> bool:
        return self._private

    def close_in(self) -> None:
        """The run has come to hold private things, so connections that were let through unread must end."""
        self._private = True
        for end in self._unread.copy():
            with suppress(OSError):
                end()

    def watch(self, end: Callable[[], None]) -> Callable[[], None]:
        """Have `close_in` end a connection. Returns what calls that off."""
        self._unread.add(end)
        return lambda: self._unread.discard(end)

    def opens(self, host: str) -> bool:
        return not self.hosts.isdisjoint((host, f"www.{host}", host.removeprefix("www.")))

    def learn(self, addresses: Iterable[Address]) -> None:
        """These came from outside, and so say nothing of what the run holds."""
        self._links.update({address.key: address for address in addresses})

    def link(self, address: Address) -> Address | None:
        """The address as it was given, since a client's own way of escaping it could spell something."""
        if known := self._links.get(address.key):
            return known
        wheel = self._links.get(address.key.removesuffix(".metadata"))
        return replace(wheel, target=f"{wheel.target}.metadata") if wheel and ".whl" in wheel.target else None

    def decide(self, attempt: Attempt) -> str | None:
        keeper = self.keeper
        return keeper.decide(attempt) if keeper else nobody_to_ask(attempt.host)

    def reached(self, host: str) -> None:
        if keeper := self.keeper:
            keeper.reached(host)
