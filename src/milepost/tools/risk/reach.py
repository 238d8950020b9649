"""What it means to delete, write or send something, given what a call can reach."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from milepost.guest.text.loopback import is_this_machine
from milepost.messages import coded
from milepost.sandbox.addresses import Address
from milepost.sandbox.project.host_files import host_file_in
from milepost.tools.base import Rating

Place = Literal["everything", "workspace", "scratch", "outside", "unknown"]

LOW = Rating("low", coded("risk.reads"))
UNKNOWN = "\ufffc"
"""Stands for text that is known only when the call runs."""
HOME = "/~"
_ORDER = {"low": 0, "medium": 1, "high": 2}
_CACHE = re.compile(r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.ipynb_checkpoints)(/|$)|\.py[co]$")
_SCRATCH = re.compile(r"(/var)?/tmp/[^*]|/dev/(null|stdout|stderr|tty)$|/dev/(fd|shm)/")
_ADDRESS = re.compile(r"(?:\w+://)?(\[?::1\]?|[\w.]+)(?::[\d\ufffc]*)?(?:[/?]|$)")


def worst(ratings: Iterable[Rating]) -> Rating:
    """The first of the highest ratings, with the protected files of them all."""
    every = list(ratings)
    unlocks = tuple(dict.fromkeys(name for rating in every for name in rating.unlocks))
    return replace(max(every, key=lambda rating: _ORDER[rating.risk], default=LOW), unlocks=unlocks)


def stays_here(address: str) -> bool:
    return bool((found := _ADDRESS.match(address)) and is_this_machine(found[1]))


@dataclass(frozen=True)
class Reach:
    users_folder: bool = False
    """The workspace is a folder of the user's, worked on in place."""
    network: bool = True
    bare_host: bool = False
    workspace: str = "/workspace"
    real_path: str = ""
    """Where the user's folder appears as well."""


@dataclass
class Scope:
    """What is known at one point of a script."""

    reach: Reach
    folder: str = "/workspace"
    variables: dict[str, str] = field(default_factory=dict)

    def child(self) -> Scope:
        return replace(self, variables=dict(self.variables))

    def resolve(self, path: str) -> str:
        path = re.sub(r"^~(?=/|$)", HOME, path)
        start = "" if path.startswith(UNKNOWN) else self._real(self.folder)
        return re.sub("^//", "/", posixpath.normpath(posixpath.join(start, self._real(path))))

    def _real(self, path: str) -> str:
        if (real := self.reach.real_path) and f"{path}/".startswith(f"{real}/"):
            return self.reach.workspace + path.removeprefix(real)
        return re.sub(r"^/workspace(?=/|$)", lambda _: self.reach.workspace, path)

    def place(self, path: str) -> Place:
        full, workspace = self.resolve(path), self.reach.workspace
        if not full.startswith("/"):
            return "scratch" if _CACHE.search(full) else "unknown"
        whole = re.sub(r"(/\.?\*+)+$", "", full).rstrip("/")
        around = self.reach.real_path.startswith(f"{whole}/")
        if whole == HOME or around or f"{workspace}/".startswith(f"{whole}/"):
            return "everything"
        if full.startswith(f"{workspace}/"):
            return "scratch" if _CACHE.search(full.removeprefix(workspace)) else "workspace"
        # A workspace may itself lie in /tmp, and its neighbours are no scratch files.
        neighbour = full.split("/")[:3] == workspace.split("/")[:3]
        return "scratch" if _SCRATCH.match(full) and not neighbour else "outside"

    def _beyond_workspace(self, path: str) -> bool:
        inside = f"{self.resolve(path)}/".startswith(f"{self.reach.workspace}/")
        return self.reach.bare_host and not inside and self.place(path) in ("everything", "outside")

    def deleting(self, path: str, *, recursive: bool = False, many: bool = False) -> Rating:
        place, shown = self.place(path), _shown(path)
        sweeping = recursive or many or "*" in path or "?" in path
        if place == "everything" and recursive:
            return Rating("high", coded("risk.wipes", shown=shown))
        if self._beyond_workspace(path):
            return Rating("high", coded("risk.deletes_outside", shown=shown))
        if sweeping and self.reach.users_folder and place in ("everything", "workspace", "unknown"):
            return Rating("high", coded("risk.deletes_many", shown=shown))
        if recursive and self.reach.bare_host and place == "unknown":
            return Rating("high", coded("risk.deletes_unknown"))
        return Rating("medium", coded("risk.deletes", shown=shown))

    def writing(self, path: str) -> Rating:
        if re.fullmatch(r"/dev/(null|stdout|stderr|fd/\d)", path):
            return LOW
        if socket := re.match(r"/dev/(?:tcp|udp)/(.*)", path):
            return self.sending(socket[1])
        if self._beyond_workspace(path):
            return Rating("high", coded("risk.changes_outside", path=_shown(path)))
        in_users_folder = self.reach.users_folder and self.place(path) == "workspace"
        if in_users_folder and (
            name := host_file_in(self.resolve(path).removeprefix(f"{self.reach.workspace}/"))
        ):
            reason = coded("risk.changes_host_file", path=_shown(path))
            return Rating("high", reason, unlocks=(name,))
        return Rating("medium", coded("risk.writes", path=_shown(path)))

    def sending(self, address: str) -> Rating:
        if self.reach.network and not stays_here(address):
            known = Address.of(address)
            return Rating("high", coded("risk.sends", address=_shown(address)), known.host if known else "")
        return Rating("medium", coded("risk.sends_locally"))

    def on_host(self, reason: str) -> Rating:
        """For what the sandbox makes harmless."""
        if self.reach.bare_host:
            return Rating("high", coded("risk.unconfined", reason=reason))
        return Rating("medium", coded("risk.confined", reason=reason))


def _shown(text: str) -> str:
    text = text.replace(UNKNOWN, "...").replace(HOME, "~")
    return "".join(character if character.isprintable() else " " for character in text[:80])
