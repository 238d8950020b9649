"""A run in one zip file, with every snapshot, to be imported on another machine."""

from __future__ import annotations

import json
import threading
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from milepost.disk import disk_errors, shown
from milepost.engine.core import Engine, new_id
from milepost.engine.state import RunState
from milepost.errors import UsageError
from milepost.events import Event, Json, RunResumed, RunStarted, RunStopped, parse_event
from milepost.locks import file_lock
from milepost.messages import Coded, coded
from milepost.reports.leaving.whole import WholeRun
from milepost.store.base import BlobInfo, Damaged, RunBusy
from milepost.store.content import DIGEST, Area, ContentBlobs
from milepost.store.placing import restore
from milepost.store.trees import blobs_of

_LARGEST_PART = 64 << 20
"""A chunk or a list of chunks is read into memory."""
VERSION = 2
_LARGEST = 20 * 2**30
_LARGEST_LOG = 2**30
# The rest could run a stranger's commands on this machine, or send its keys to a stranger's address.
_TRAVELLING_SETTINGS = ("plan", "limits", "context")


class ZippedBlobs(ContentBlobs):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = set(archive.namelist())
        self._writing = threading.Lock()

    def _save(self, area: Area, digest: str, data: bytes) -> None:
        with self._writing:
            if (name := _name(area, digest)) not in self._names:
                self._archive.writestr(name, data)
                self._names.add(name)

    def _load(self, area: Area, digest: str) -> BinaryIO | None:
        if not self._exists(area, digest):
            return None
        member = self._archive.getinfo(_name(area, digest))
        return (
            None if area and member.file_size > _LARGEST_PART else cast(BinaryIO, self._archive.open(member))
        )

    def _exists(self, area: Area, digest: str) -> bool:
        return _name(area, digest) in self._names

    def _remove(self, area: Area, digest: str) -> None:
        raise TypeError("Nothing can be removed from a zip.")

    def _list(self, area: Area) -> Iterator[BlobInfo]:
        for member in self._archive.infolist():
            if DIGEST.fullmatch(digest := member.filename[-64:]) and member.filename == _name(area, digest):
                yield BlobInfo(digest, member.file_size, time.time())


def _name(area: Area, digest: str) -> str:
    return f"{area or 'blobs/'}{digest}"


def export_bundle(whole: WholeRun, target: Path) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as bundle:
        packed = ZippedBlobs(bundle)
        for digest in sorted(blobs_of(whole.blobs, whole.log)):
            with whole.blobs.open(digest) as blob:
                packed.put_file(blob)
        bundle.writestr("events.jsonl", "\n".join(event.model_dump_json() for event in whole.log))
        about = {"version": VERSION, "altered": sorted(whole.altered), "lost": sorted(whole.behind["lost"])}
        bundle.writestr("milepost.json", json.dumps(about))


def import_bundle(engine: Engine, source: Path, owner: str = "") -> str:
    """Add the bundle's run under its own id, all or nothing. New work uses this machine's model and tools."""
    with _opened(source) as bundle, file_lock(engine.home / "locks" / "import"):
        log, packed = _read_log(bundle, source), ZippedBlobs(bundle)
        run = log[0].run
        if engine.exists(run) and engine.store.summary(run).owner != owner:
            run = new_id()  # A colleague's run, passed on within one server.
        elif engine.exists(run):
            raise UsageError(coded("bundle.present", run=shown(run)))
        log = [_localised(event, engine.folders.of(run) / "workspace", owner) for event in log]
        state = RunState.of(log)
        engine.settings_of(state)
        with disk_errors(f"import {source}"), engine.folders.new(run, None) as workspace:
            for digest in blobs_of(packed, log):
                with packed.open(digest) as blob:
                    if engine.blobs.put_file(blob) != digest:
                        raise Damaged(digest)
            if state.tree:
                restore(engine.blobs, state.tree, workspace)
            # The log comes last: until then there is no run, and `gc` clears what a kill has left.
            engine.store.create(run, log)
    if not state.stopped:
        with suppress(RunBusy):
            engine.store.claim(run).release()  # Or it would be shown as queued.
    return run


def differences(source: Path) -> list[Coded]:
    """How a bundle's files differ from those of the run that it was made of."""
    with _opened(source) as bundle, bundle.open("milepost.json") as stream:
        about = json.loads(stream.read(_LARGEST_PART))
        return [
            *(coded("bundle.came_altered", name=shown(name)) for name in about.get("altered", ())),
            *(coded("bundle.came_without", name=shown(name)) for name in about.get("lost", ())),
        ]


@contextmanager
def _opened(source: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source) as bundle:
            yield bundle
    except (FileNotFoundError, IsADirectoryError):
        raise UsageError(coded("bundle.no_file", source=shown(source))) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        Damaged,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        AssertionError,
        RuntimeError,
    ):
        raise UsageError(coded("bundle.damaged", name=shown(source))) from None


def _read_log(bundle: zipfile.ZipFile, source: Path) -> list[Event]:
    largest = max(bundle.getinfo(name).file_size for name in ("events.jsonl", "milepost.json"))
    if largest > _LARGEST_LOG or sum(blob.size for blob in ZippedBlobs(bundle).listing()) > _LARGEST:
        raise UsageError(coded("bundle.too_large", source=shown(source)))
    if json.loads(bundle.read("milepost.json"))["version"] > VERSION:
        raise UsageError(coded("bundle.newer.file", source=shown(source)))
    return [parse_event(line) for line in bundle.read("events.jsonl").split(b"\n")]


def _localised(event: Event, workspace: Path, owner: str) -> Event:
    """Take out all that ties an event to the machine it came from."""
    if isinstance(event, RunStarted):
        here = {"workspace": None, "project": None, "owner": owner, "schedule": None, "imported": True}
        return event.model_copy(update=here | {"settings": _travelling(event.settings)})
    if isinstance(event, RunResumed):
        return event.model_copy(update={"settings": _travelling(event.settings), "adopted": False})
    if isinstance(event, RunStopped):
        return event.model_copy(update={"workspace": str(workspace)})
    return event


def _travelling(settings: Json) -> Json:
    kept = {name: settings[name] for name in _TRAVELLING_SETTINGS if name in settings}
    if model := settings.get("model", {}).get("name"):
        kept["model"] = {"name": str(model)}
    profiles = {name: {**profile, "model": None} for name, profile in settings.get("profiles", {}).items()}
    return kept | {"profiles": profiles}
