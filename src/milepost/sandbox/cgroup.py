"""Memory and process limits for a whole sandbox, where this process may make a cgroup."""

import os
import time
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")
_STALE_SECONDS = 60


class Cgroup:
    """`controllers` names the limits that hold: "memory", "pids", both or neither."""

    def __init__(self, memory_mb: int, processes: int) -> None:
        self.controllers: set[str] = set()
        self._entrances: list[Path] = []
        memory, pids = memory_mb * 2**20, {"pids.max": processes}
        own = _own_cgroups()
        if "memory" in own and (parent := _folder(_ROOT / "memory", own["memory"])):
            swap = {"memory.memsw.limit_in_bytes": memory, "memory.swappiness": 0}
            self._make(parent, "tasks", {"memory.limit_in_bytes": memory}, swap)
        if "pids" in own and (parent := _folder(_ROOT / "pids", own["pids"])):
            self._make(parent, "tasks", pids, {})
        if "" in own and not self.controllers and (parent := _unified_parent(own[""])):
            self._make(parent, "cgroup.procs", {"memory.max": memory} | pids, {"memory.swap.max": 0})

    def wrap(self, argv: list[str]) -> list[str]:
        """A command that joins the cgroup before it can fork."""
        if not self._entrances:
            return argv
        script = 'while [ "$1" != -- ]; do echo 0 > "$1" || exit; shift; done; shift; exec "$@"'
        return ["/bin/sh", "-c", script, "sh", *map(str, self._entrances), "--", *argv]

    def remove(self) -> None:
        for entrance in self._entrances:
            # It stays busy for a moment while the kernel ends the last processes.
            for _ in range(200):
                with suppress(OSError):
                    entrance.parent.rmdir()
                if not entrance.exists():
                    break
                time.sleep(0.01)

    def _make(self, parent: Path, entrance: str, limits: dict[str, int], optional: dict[str, int]) -> None:
        _sweep(parent)
        folder = parent / f"milepost-{int(time.time())}-{os.urandom(4).hex()}"
        try:
            folder.mkdir()
            for name, value in limits.items():
                (folder / name).write_text(str(value))
        except OSError:
            with suppress(OSError):
                folder.rmdir()
            return
        for name, value in optional.items():
            with suppress(OSError):
                (folder / name).write_text(str(value))
        self._entrances.append(folder / entrance)
        self.controllers |= {name.partition(".")[0] for name in limits}


def _own_cgroups() -> dict[str, str]:
    """Paths by controller; version 2 has the empty name."""
    try:
        rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return {}
    return {name: path.lstrip("/") for _, names, path in rows for name in names.split(",")}


def _folder(root: Path, own: str) -> Path | None:
    return root / own if os.access(root / own / "cgroup.procs", os.W_OK) else None


def _unified_parent(own: str) -> Path | None:
    """Version 2 gives no controllers to the children of a cgroup with processes, so try a sibling too."""
    with suppress(OSError):
        for candidate in (own, own.rpartition("/")[0]):
            folder = _folder(_ROOT, candidate)
            if folder and {"memory", "pids"} <= set((folder / "cgroup.subtree_control").read_text().split()):
                return folder
            if (_ROOT / own / "memory.max").read_text().strip() != "max":
                break  # A sibling would escape the limit that was set on Milepost itself.
    return None


def _sweep(parent: Path) -> None:
    """Remove what a killed Milepost left. The kernel refuses to remove a cgroup that is in use."""
    for folder in parent.glob("milepost-*-*"):
        with suppress(OSError, ValueError):
            if time.time() - int(folder.name.split("-")[1]) > _STALE_SECONDS:
                folder.rmdir()
