"""A run in one zip file, with every snapshot, to be imported on another machine."""

from __future__ import annotations

import json
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path

from milepost import secrets
from milepost.engine.core import Engine
from milepost.engine.housekeeping import blobs_of
from milepost.engine.state import RunState
from milepost.errors import UsageError
from milepost.events import Event, Json, RunStarted, RunStopped, SnapshotTaken, ToolFinished, parse_event
from milepost.reports.clean import clean_events
from milepost.store.base import Blobs
from milepost.store.blobs import FolderBlobs
from milepost.store.trees import Entry, read_listing, write_listing

VERSION = 1
_LARGEST = 20 * 2**30
_LARGEST_LOG = 2**30
# The rest could run a stranger's commands on this machine, or send its keys to a stranger's address.
_TRAVELLING_SETTINGS = ("plan", "limits", "context")


def export_bundle(engine: Engine, run: str, target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        blobs = FolderBlobs(Path(scratch))
        log = _copy_clean(list(clean_events(engine.store, run)), engine.blobs, blobs)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr("milepost.json", json.dumps({"version": VERSION}))
            bundle.writestr("events.jsonl", "\n".join(event.model_dump_json() for event in log))
            for blob in blobs.listing():
                bundle.writestr(f"blobs/{blob.digest}", blobs.get(blob.digest))


def import_bundle(engine: Engine, source: Path) -> str:
    """Add the bundle's run under its own id. Its model, sandbox and tools become this machine's."""
    try:
        with zipfile.ZipFile(source) as bundle:
            if (
                sum(m.file_size for m in bundle.infolist()) > _LARGEST
                or _size(bundle, "events.jsonl") > _LARGEST_LOG
            ):
                raise UsageError(
                    f"{source} unpacks to over 20 GiB, or its log to over 1 GiB, which is the limit."
                )
            if json.loads(bundle.read("milepost.json"))["version"] > VERSION:
                raise UsageError(f"{source} was made by a newer Milepost. Upgrade to import it.")
            log = [parse_event(line) for line in bundle.read("events.jsonl").split(b"\n")]
            state = RunState.of(log)
            if engine.exists(state.id):
                raise UsageError(f"Run {state.id} is here already. To replace it, delete it first.")
            for name in bundle.namelist():
                if name.startswith("blobs/"):
                    with bundle.open(name) as blob:
                        engine.blobs.put_file(blob)  # type: ignore[arg-type]
        if not all(map(engine.blobs.has, blobs_of(engine.blobs, log))):
            raise ValueError("a blob is missing")
    except FileNotFoundError:
        raise UsageError(f"There is no file {source}. Check the path.") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        AssertionError,
        RuntimeError,
    ):
        raise UsageError(
            f"{source} is not a whole Milepost bundle. Export it again with --format bundle."
        ) from None
    local = {
        "workspace": None,
        "project": None,
        "owner": "",
        "settings": engine.run_settings(_travelling(state)),
    }
    engine.store.create(
        state.id, [_localise(event, local, engine.folder(state.id) / "workspace") for event in log]
    )
    engine.ready_workspace(engine.state(state.id))
    return state.id


def _size(bundle: zipfile.ZipFile, name: str) -> int:
    return bundle.getinfo(name).file_size


def _travelling(state: RunState) -> Json:
    kept = {name: state.settings[name] for name in _TRAVELLING_SETTINGS if name in state.settings}
    profiles = {
        name: {**profile, "model": None} for name, profile in state.settings.get("profiles", {}).items()
    }
    return kept | {"profiles": profiles}


def _localise(event: Event, started: Json, workspace: Path) -> Event:
    """Take out all that ties an event to the machine it came from."""
    if isinstance(event, RunStarted):
        return event.model_copy(update=started)
    if isinstance(event, RunStopped):
        return event.model_copy(update={"workspace": str(workspace)})
    blank: Json = {
        "run_resumed": {"settings": {}},
        "thread_started": {"model": ""},
        "model_changed": {"model": ""},
    }
    return event.model_copy(update=blank.get(event.type, {}))


def _copy_clean(log: list[Event], source: Blobs, target: Blobs) -> list[Event]:
    """Copy what the events refer to. A file that held a secret gets a new digest, and so do its folders."""

    @cache
    def file(digest: str) -> tuple[str, int]:
        data = source.get(digest)
        try:
            data = secrets.redact(data.decode(), by_shape=True).encode()
        except UnicodeDecodeError:
            data = secrets.redact(data.decode("latin-1"), by_shape=b"\0" not in data).encode("latin-1")
        return target.put(data), len(data)

    @cache
    def folder(digest: str) -> str:
        return write_listing(
            target, {name: copy(entry) for name, entry in read_listing(source, digest).items()}
        )

    def copy(entry: Entry) -> Entry:
        if not entry.digest:
            return entry
        if entry.kind == "folder":
            return entry._replace(digest=folder(entry.digest))
        digest, size = file(entry.digest)
        return entry._replace(digest=digest, size=size)

    def rewrite(event: Event) -> Event:
        if isinstance(event, SnapshotTaken):
            return event.model_copy(update={"tree": folder(event.tree)})
        if isinstance(event, ToolFinished):
            for image in event.images:
                target.put(source.get(image.blob))
            return event.model_copy(update={"blob": event.blob and file(event.blob)[0]})
        return event

    return [rewrite(event) for event in log]
