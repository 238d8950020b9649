import json
import os
import shutil
import socket
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.errors import MilepostError
from milepost.store import snapshots
from milepost.store.blobs import FolderBlobs
from milepost.store.nofollow import open_file
from milepost.store.placing import restore
from milepost.store.reverting import UndoReport, undo
from milepost.store.snapshots import Snapshots
from milepost.store.trees import changes, list_tree, reachable
from tests.support.folders import build, contents

NAMES = st.sampled_from(["a", "b", ".git", "数据\udcff\n"])
LEAVES = st.sampled_from([b"", b"1", b"2", "a", "missing"])
FOLDERS = st.dictionaries(NAMES, st.recursive(LEAVES, lambda x: st.dictionaries(NAMES, x), max_leaves=5))


@pytest.fixture
def work(tmp_path):
    return build(tmp_path / "work", {})


def become(folder, wanted):
    shutil.rmtree(folder)
    build(folder, wanted)


def changed(blobs, old, new):
    return {change.path: change.kind for change in changes(blobs, old, new)}


@given(FOLDERS, FOLDERS)
def test_restore_and_undo_reach_any_folder_from_any_other(first, second):
    with tempfile.TemporaryDirectory() as root:
        blobs, work = FolderBlobs(Path(root, "blobs")), build(Path(root, "work"), first)
        snapshots = Snapshots(blobs, work)
        before = snapshots.take()
        become(work, second)
        after = snapshots.take()
        assert bool(changes(blobs, before, after)) == (first != second)
        assert undo(blobs, before, after, work).kept == []
        assert (contents(work), snapshots.take()) == (first, before)
        assert undo(blobs, before, after, work) == UndoReport()
        restore(blobs, after, work)
        assert (contents(work), snapshots.take()) == (second, after)


def files_of(folder, prefix=""):
    for name, value in folder.items():
        yield from (
            files_of(value, f"{prefix}{name}/") if isinstance(value, dict) else [(prefix + name, value)]
        )


@given(FOLDERS, FOLDERS, FOLDERS)
def test_undo_never_loses_what_the_user_wrote(first, second, edited):
    with tempfile.TemporaryDirectory() as root:
        blobs, work = FolderBlobs(Path(root, "blobs")), build(Path(root, "work"), {})
        trees = []
        for state in (first, second, edited):
            become(work, state)
            trees.append(Snapshots(blobs, work).take())
        undo(blobs, trees[0], trees[1], work)
        assert set(files_of(edited)) - set(files_of(second)) <= set(files_of(contents(work)))


def test_undo_reports_each_path_that_it_left(blobs, work):
    snapshots = Snapshots(blobs, build(work, {"mine": b"1", "theirs": b"1"}))
    before = snapshots.take()
    after = Snapshots(blobs, build(work, {"mine": b"2", "theirs": b"2", "a": {"x": b""}, "b": {}})).take()
    build(work, {"mine": b"3", "a": {"note": b"!"}, "b": {"__pycache__": {"x.pyc": b""}}})
    report = undo(blobs, before, after, work)
    assert report == UndoReport(restored=["theirs"], removed=["a/x", "b"], kept=["a", "mine"])
    assert contents(work) == {"mine": b"3", "theirs": b"1", "a": {"note": b"!"}}


def test_undo_does_not_corrupt_a_repository_that_the_user_committed_to(blobs, work):
    snapshots = Snapshots(blobs, build(work, {".git": {"HEAD": b"1", "objects": {"1": b""}}}))
    before = snapshots.take()
    build(work, {".git": {"HEAD": b"2", "objects": {"2": b""}}})
    after = snapshots.take()
    repository = contents(build(work, {".git": {"HEAD": b"3", "objects": {"3": b""}}}))
    assert undo(blobs, before, after, work) == UndoReport(built_on=[".git"])
    assert contents(work) == repository


def test_undo_does_not_delete_the_only_copy_of_a_large_file(blobs, work):
    snapshots = Snapshots(blobs, build(work, {"big": b"x" * 11}), max_file_bytes=10)
    before = snapshots.take()
    assert (list_tree(blobs, before)["big"].size, restore(blobs, before, work)) == (11, ["big"])
    (work / "big").rename(work / "moved")
    assert undo(blobs, before, snapshots.take(), work).unstored == ["big", "moved"]
    assert contents(work) == {"moved": b"x" * 11}


def test_a_rewrite_within_one_clock_tick_is_seen(blobs, work, monkeypatch):
    snapshots = Snapshots(blobs, build(work, {"a": b"1"}))
    frozen = (work / "a").stat()
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda *_, **__: frozen)
        patch.setattr(time, "time_ns", lambda: frozen.st_ctime_ns + 1000)
        patch.setattr(blobs, "put", (stored := []).append)
        snapshots.take()
        (work / "a").write_bytes(b"2")
        snapshots.take()
    assert b"2" in stored


def test_settled_files_are_not_read_again_unless_changed(blobs, work, monkeypatch):
    snapshots = Snapshots(blobs, build(work, {"a": b"1", "b": b"1"}))
    times = (work / "a").stat()
    time.sleep(0.06)
    before = snapshots.take()
    (work / "a").write_bytes(b"2")
    os.utime(work / "a", ns=(times.st_atime_ns, times.st_mtime_ns))
    opened, real = [], open_file
    monkeypatch.setattr(
        "milepost.store.snapshots.open_file", lambda name, fd: opened.append(name) or real(name, fd)
    )
    assert changed(blobs, before, snapshots.take()) == {"a": "changed"}
    assert opened == ["a"]


def test_one_change_in_a_large_folder_stores_little(blobs, work):
    snapshots = Snapshots(
        blobs, build(work, {"d": {f"f{n}": b"1" for n in range(1000)}, "big": b"x" * 2**21})
    )
    before = snapshots.take()
    assert reachable(blobs, before) == {info.digest for info in blobs.listing()}
    (work / "d/f7").write_bytes(b"2")
    after = snapshots.take()
    assert sum(len(blobs.get(d)) for d in reachable(blobs, after) - reachable(blobs, before)) < 12_000
    assert (changed(blobs, before, after), len(list_tree(blobs, after))) == ({"d/f7": "changed"}, 1002)


@pytest.mark.parametrize(("name", "opener"), [("file", "open_file"), ("folder", "open_folder")])
def test_a_link_swapped_in_during_the_scan_is_not_followed(blobs, work, tmp_path, monkeypatch, name, opener):
    outside = build(tmp_path / "outside", {"file": b"private", "folder": {"file": b"private"}})
    build(work, {"file": b"1", "folder": {}})
    real = getattr(snapshots, opener)

    def swap_then_open(opening, *rest):
        if opening == name and not (work / name).is_symlink():
            (work / name).rename(tmp_path / "aside")
            (work / name).symlink_to(outside / name)
        return real(opening, *rest)

    monkeypatch.setattr(snapshots, opener, swap_then_open)
    assert name not in list_tree(blobs, Snapshots(blobs, work).take())
    assert b"private" not in [blobs.get(info.digest) for info in blobs.listing()]


def test_caches_special_files_and_our_home_are_left_out_and_left_alone(blobs, work, monkeypatch):
    ignored = {"node_modules": {"m": b""}, "env": {"pyvenv.cfg": b""}, "__pycache__": {}, "home": {"db": b""}}
    monkeypatch.setenv("MILEPOST_HOME", str(build(work, {**ignored, "a": b""}) / "home"))
    monkeypatch.chdir(work)
    os.mkfifo("fifo")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    tree = Snapshots(blobs, work).take()
    assert list(list_tree(blobs, tree)) == ["a"]
    restore(blobs, tree, work)
    assert contents(work) == {**ignored, "a": b""}


def test_very_deep_folders_do_not_crash_a_snapshot(blobs, work, tmp_path):
    work.joinpath(*"d" * 150).mkdir(parents=True)
    tree = Snapshots(blobs, work).take()
    assert (
        restore(blobs, tree, tmp_path / "copy") == list(changed(blobs, None, tree)) == ["/".join("d" * 101)]
    )


def test_modes_survive_and_unreadable_things_do_not_stop_a_snapshot(unprivileged):
    with unprivileged() as root:
        work = build(root / "work", {"run": b"1", "locked": b"1", "shut": {}, "fixed": {"a": b"1"}})
        for name, mode in {"run": 0o755, "locked": 0, "shut": 0, "fixed": 0o555}.items():
            (work / name).chmod(mode)
        blobs = FolderBlobs(root / "blobs")
        tree = Snapshots(blobs, work).take()
        assert restore(blobs, tree, root / "copy") == ["locked", "shut"]
        (root / "copy/fixed/a").write_bytes(b"2")
        restore(blobs, tree, root / "copy")
        assert contents(root / "copy") == {"run": b"1", "fixed": {"a": b"1"}}
        assert [(root / "copy" / name).stat().st_mode & 0o777 for name in ("run", "fixed")] == [0o755, 0o555]


def test_restore_writes_through_neither_soft_nor_hard_links(blobs, work, tmp_path):
    outside = build(tmp_path / "outside", {"a": b"private"})
    tree = Snapshots(blobs, build(work, wanted := {"soft": b"1", "hard": b"1", "d": {"a": b"1"}})).take()
    become(work, {"soft": str(outside / "a"), "d": str(outside), "extra": str(outside)})
    (work / "hard").hardlink_to(outside / "a")
    restore(blobs, tree, work)
    assert (contents(work), contents(outside)) == (wanted, {"a": b"private"})


LINK = ["link", "", 0, 0, "x", 0]


@pytest.mark.parametrize(
    "node",
    [{"v": 1, "entries": {name: LINK}} for name in ("..", ".", "", "../x", "a\0", "\ud800")]
    + [
        {"v": 1, "entries": {"a": entry}}
        for entry in (["file", "0" * 64, 0, 0, "", 0], ["file", "", 0, 0o4755, "", 0], ["pipe"], 7, LINK * 2)
    ]
    + [{"v": 2}, {"v": 1, "parts": [[]]}, []],
)
def test_a_bad_tree_is_refused_before_anything_is_touched(blobs, work, node):
    with pytest.raises(MilepostError):
        restore(blobs, blobs.put(json.dumps(node).encode()), build(work, {"0": b"mine"}))
    assert contents(work) == {"0": b"mine"}
