"""Gives disk space back."""

from __future__ import annotations

import json
import re
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from milepost.config import paths
from milepost.disk import remove_tree
from milepost.engine.core import Engine
from milepost.store.base import GRACE_SECONDS, Damaged
from milepost.store.sqlite import SqliteStore, trim_ballast
from milepost.store.trees import blobs_of

_DIGEST = re.compile(rb"\b[0-9a-f]{64}\b")
_LAG_SECONDS = 10
"""How far apart a blob and the event that goes with it are taken to be stored."""


def delete(engine: Engine, run: str) -> None:
    """Remove a run's log and its own folder. A folder that it worked on in place is never touched."""
    engine.close(run)
    trim_ballast(engine.home)
    if engine.store.summary(run).status != "running":
        # On a full disk, the database can be written only once this has made room.
        remove_tree(engine.folders.of(run))
    engine.store.delete(run)
    engine.undos.forget(run)
    remove_tree(paths.first_prompts())


def collect(engine: Engine) -> tuple[int, int]:
    """Remove the blobs and folders that no run needs. Returns the count of blobs, and their bytes."""
    trim_ballast(engine.home)
    began = time.time()
    at_work, strays = _survey(engine, began)
    # A blob is stored before the event that names it, so recent ones are spared while anything may be at work.
    busy = at_work or not isinstance(engine.store, SqliteStore)
    needed = _needed(engine)
    for folder in strays:
        remove_tree(folder)
    return engine.blobs.prune(needed, began - (GRACE_SECONDS if busy else 0.02))


def collect_after(engine: Engine, named: set[str], ended: float) -> None:
    """Clear away the blobs of runs that have just been deleted, without the hour's grace of `collect`.

    Their logs `named` some. Others, such as a message's parcel, are known only by dating from before they `ended`.
    """
    began = time.time()
    at_work, _ = _survey(engine, began)
    alone = not at_work and isinstance(engine.store, SqliteStore)
    before = began if alone else min(began, max(ended + _LAG_SECONDS, began - GRACE_SECONDS))
    needed = _needed(engine)
    engine.blobs.prune(needed, min([before, *(since - _LAG_SECONDS for since in at_work)]))
    if not alone:
        engine.blobs.erase(named - needed, max(before, began - 6 * _LAG_SECONDS))


def discard(engine: Engine, digests: set[str]) -> None:
    """Remove these blobs now, unless something needs them."""
    began = time.time()
    if digests:
        engine.blobs.erase(digests - _needed(engine), began)


def _survey(engine: Engine, now: float) -> tuple[list[float], list[Path]]:
    """Since when each run that is going or starting may have stored blobs unlogged; and the folders of no run."""
    runs = engine.store.runs(limit=2**31)
    folders = {folder.name: folder for folder in (engine.home / "runs").glob("*")}
    strays = {folders[name]: _modified(folders[name]) for name in folders.keys() - {run.id for run in runs}}
    starting = [since for since in strays.values() if since > now - GRACE_SECONDS]
    going = [datetime.fromisoformat(run.updated).timestamp() for run in runs if run.status == "running"]
    return starting + going, [folder for folder, since in strays.items() if since not in starting]


def _needed(engine: Engine) -> set[str]:
    # Letters are read first, since their files move from the inbox into the log.
    named = _named_in_records(engine)
    return named | blobs_of(engine.blobs, engine.store.holding(['"tree":"', '"blob":"']))


def _named_in_records(engine: Engine) -> set[str]:
    """Every blob that a record leads to, directly or through JSON blobs, whichever part wrote the record."""
    store, found = engine.store, set[str]()
    texts = [json.dumps(store.records(kind)).encode() for kind in store.record_kinds()]
    # The files of a message are named only by its letter, until a driver takes them in.
    texts += [json.dumps(store.letters(run.id)).encode() for run in store.runs(limit=2**31)]
    while texts:
        for digest in {match.decode() for match in _DIGEST.findall(texts.pop())} - found:
            found.add(digest)
            with suppress(Damaged), engine.blobs.open(digest) as blob:
                if blob.read(1) == b"{":
                    texts.append(blob.read())
    return found


def _modified(folder: Path) -> float:
    try:
        return folder.stat().st_mtime
    except FileNotFoundError:
        return 0.0
