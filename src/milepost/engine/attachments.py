"""The files that a message carries. They travel as one blob, since a sender may have no workspace."""

from __future__ import annotations

import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from milepost.disk import disk_errors, remove_tree, with_home
from milepost.events import Json
from milepost.store.base import Blobs
from milepost.store.trees import read_listing, write_listing
from milepost.store.workspace import add_inputs


def pack(blobs: Blobs, files: Sequence[str | Path], scratch: Path, in_place: str | None) -> Json:
    """Check and store the files, and describe them for a letter. What is `in_place` already is only named."""
    names, present = list[str](), list[str]()
    with (
        disk_errors("store the files of the message"),
        tempfile.TemporaryDirectory(prefix="sending-", dir=scratch) as staging,
        Path(staging, "parcel").open("w+b") as parcel,
    ):
        with tarfile.open(fileobj=parcel, mode="w") as archive:
            for number, file in enumerate(map(Path, files)):
                if in_place and with_home(file).resolve().is_relative_to(in_place):
                    present += add_inputs(Path(in_place), [file])
                    continue
                # A zip is unpacked here only to refuse a bad one while the sender is listening.
                name = add_inputs(Path(staging, str(number)), [file])[0]
                names.append(f"{number}/{name}")
                archive.add(Path(staging, names[-1]), names[-1])
        parcel.seek(0)
        return {"blob": blobs.put_file(parcel), "names": names, "present": present}


def unpack(blobs: Blobs, parcel: Json, scratch: Path, workspace: Path) -> list[str]:
    """Put the files in the workspace and return their paths. Done again, it finds them there."""
    with disk_errors(f"put the files of a message in {workspace}"):
        if scratch.exists():
            # The last attempt was killed.
            for leftover in (*workspace.glob(".milepost-????????/"), scratch):
                remove_tree(leftover)
        scratch.mkdir(parents=True)
        try:
            with blobs.open(parcel["blob"]) as blob, tarfile.open(fileobj=blob, mode="r|") as archive:
                archive.extractall(scratch, filter="tar")
            placed = add_inputs(workspace, [scratch / name for name in parcel["names"]])
        except tarfile.TarError as error:
            raise OSError(f"their stored copy is damaged ({error})") from error
        finally:
            remove_tree(scratch)
    return list(dict.fromkeys([*parcel["present"], *placed]))


def grafted(blobs: Blobs, tree: str, source: str, paths: Sequence[str]) -> str:
    """The tree with these paths as they are in `source`, and none of its other differences."""
    listing, found = read_listing(blobs, tree), read_listing(blobs, source)
    for name in {path.partition("/")[0] for path in paths} & found.keys():
        inner = [path.removeprefix(f"{name}/") for path in paths if path.startswith(f"{name}/")]
        old, new = listing.get(name), found[name]
        if inner and old and old.kind == new.kind == "folder" and old.digest and new.digest:
            new = old._replace(digest=grafted(blobs, old.digest, new.digest, inner))
        listing[name] = new
    return write_listing(blobs, listing)
