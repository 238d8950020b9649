"""Carries memory, skills and stored tools between machines, through the blobs that the fleet shares.

A record names the fleet's list of an owner's items. Each machine remembers the list that it last agreed with,
so it can tell its own changes from others', and keeps both.
"""

from __future__ import annotations

import json
import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from milepost.config import paths
from milepost.disk import write_whole
from milepost.engine.core import Engine
from milepost.errors import MilepostError
from milepost.events import Json
from milepost.features.fleet.memory_items import MemoryFolder, is_tool
from milepost.locks import file_lock
from milepost.messages import coded
from milepost.store.base import Blobs, Store

Items = dict[str, str]
_KIND = "belongings"
_LOCK_SECONDS = 5
_log = logging.getLogger("milepost")
_turns: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


def share(engine: Engine, owner: str) -> None:
    """Exchange if possible. A run is better off with older memory than not run."""
    try:
        exchange(engine.store, engine.blobs, owner, paths.owner_home(owner))
    except (MilepostError, OSError) as error:
        _log.warning("Memory and stored tools were not exchanged with the fleet this time. %s", error)


def shared_blobs(engine: Engine, owner: str) -> set[str]:
    record = engine.store.record(_KIND, owner)
    return set(json.loads(engine.blobs.get(record["list"])).values()) if record else set()


def exchange_all(engine: Engine, home: Path) -> None:
    exchange(engine.store, engine.blobs, "", home)
    for folder in home.glob("users/*/"):
        exchange(engine.store, engine.blobs, unquote(folder.name), folder)


def exchange(store: Store, blobs: Blobs, owner: str, root: Path) -> None:
    with _turn(root):
        while not _exchange_once(store, blobs, owner, root):
            pass


def _exchange_once(store: Store, blobs: Blobs, owner: str, root: Path) -> bool:
    """False when another machine changed the list meanwhile."""
    here, marker = MemoryFolder(root, blobs), root / ".shared.json"
    stamps, record = here.stamps(), store.record(_KIND, owner)
    if record is None and not stamps:
        return True
    if record and record["v"] > 1:
        raise MilepostError(coded("fleet.newer_memory"))
    agreed = _agreed(marker, record)
    if agreed and agreed["record"] == record and agreed["stamps"] == stamps:
        return True
    base: Items = agreed.get("items", {})
    ours = {
        item: base[item] if item in base and agreed["stamps"].get(item) == stamp else here.store(item)
        for item, stamp in stamps.items()
    }
    theirs: Items = json.loads(blobs.get(record["list"])) if record else {}
    merged = _merge(blobs, base, ours, theirs)
    latest: Json = record or {"v": 1, "origin": uuid.uuid4().hex, "number": 0}
    if record is None or merged != theirs:
        listed = blobs.put(json.dumps(merged, sort_keys=True).encode())
        latest = latest | {"list": listed, "number": latest["number"] + 1}
        if store.update_record(_KIND, owner, lambda now: latest if now == record else now) != latest:
            return False
    # In this order a tool comes before its notes.
    for item in sorted(merged.keys() | ours.keys()):
        if merged.get(item) != ours.get(item) and here.stamp(item) == stamps.get(item):
            here.place(item, merged.get(item))
            stamps[item] = here.stamp(item) or ""
        elif merged.get(item) != ours.get(item):
            # It was edited just now. Next time both sides count as changed, and are merged.
            merged[item], stamps[item] = ours.get(item, ""), "stale"
            latest = latest | {"list": ""}
    kept = {item: stamp for item, stamp in stamps.items() if stamp}
    write_whole(marker, json.dumps({"v": 1, "record": latest, "items": merged, "stamps": kept}).encode())
    return True


def _agreed(marker: Path, record: Json | None) -> Json:
    """Empty for another fleet's list, or one restored from a backup: what it lacks was never deleted."""
    try:
        agreed: Json = json.loads(marker.read_text())
        last = agreed["record"]
        return (
            agreed
            if record and last["origin"] == record["origin"] and last["number"] <= record["number"]
            else {}
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _merge(blobs: Blobs, base: Items, ours: Items, theirs: Items) -> Items:
    merged: Items = {}
    for item in ours.keys() | theirs.keys():
        was, mine, other = base.get(item), ours.get(item), theirs.get(item)
        if mine and other and len({was, mine, other}) == 3 and item.endswith(".jsonl"):
            lines = [*blobs.get(other).splitlines(), *blobs.get(mine).splitlines()]
            merged[item] = blobs.put(b"".join(line + b"\n" for line in dict.fromkeys(lines)))
        # Of two edits the later to arrive wins, and an edit beats a deletion.
        elif chosen := other if mine == was else mine if other == was else mine or other:
            merged[item] = chosen
            if mine and other and len({was, mine, other}) == 3 and (aside := _aside(item, other, bool(was))):
                merged[aside] = other
    return merged


def _aside(item: str, digest: str, existed: bool) -> str:
    """Where the edit that lost is kept. Nowhere for a tool, a past run, or a note that two runs stored at once."""
    path = PurePosixPath(item)
    if path.parts[0] == "memory":  # As an entry, it can be seen and forgotten like any other.
        is_edit = existed and path.parts[1] != "archive"
        return str(path.with_stem(f"{path.stem}-{digest[:8]}")) if is_edit else ""
    return "" if is_tool(item) else str(path.with_name(f".{path.name}.{digest[:8]}"))


@contextmanager
def _turn(root: Path) -> Iterator[None]:
    """Threads wait for each other. Another process may be frozen, so it is not waited for long."""
    with _turns[root]:
        deadline = time.monotonic() + _LOCK_SECONDS
        while time.monotonic() < deadline:
            with file_lock(root / ".shared.lock", wait=False) as held:
                if held:
                    yield
                    return
            time.sleep(0.05)
    raise MilepostError(coded("fleet.exchanging", root=root))
