"""Undo, import and export under a kill, a full disk or a missing blob."""

import hashlib
import itertools
import os
import random
import shutil
import subprocess
import zipfile
from contextlib import closing

import pytest

from milepost.config.load import validate
from milepost.engine.changes import net_changes
from milepost.engine.core import Engine
from milepost.errors import MilepostError
from milepost.events import RunStarted, RunStopped, SnapshotTaken
from milepost.reports.bundle import import_bundle
from milepost.reports.diffs import file_diff
from milepost.reports.export import export
from milepost.runs import gc
from milepost.runs.undo import undo
from milepost.store.snapshots import Snapshots
from milepost.store.trees import list_tree
from tests.support.folders import build, contents
from tests.support.killing import killed_at
from tests.support.runs import done, engine_for, milepost, shell
from tests.support.scripted import ScriptedServer, say

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def opened():
    return Engine(validate({}, "test"))


def become(folder, wanted):
    shutil.rmtree(folder, ignore_errors=True)
    return build(folder, wanted)


def logged(folder, *states, stopped=True):
    """The run `r`, which took the folder through these states, with a stop after each."""
    engine = opened()
    log = [RunStarted(goal="Go", workspace=str(folder))]
    for number, state in enumerate(states):
        if number > 1:
            log.append(SnapshotTaken(tree=log[-1].tree, outside=True))
        log.append(SnapshotTaken(tree=Snapshots(engine.blobs, become(folder, state)).take()))
    engine.store.create("r", log + [RunStopped(status="done")] * stopped)
    return engine


@pytest.mark.parametrize("stopped", [True, False])
def test_a_killed_undo_is_finished_by_the_next_command_and_leaves_no_stray_file(tmp_path, stopped):
    first = {
        "a": b"1",
        "gone": {"x": b"1"},
        "file": b"1",
        "folder": {"x": b""},
        ".git": {"1": b"", "H": b"1"},
    }
    second = {"a": b"2", "new": {"x": b"1"}, "file": {"x": b""}, "folder": "a", ".git": {"2": b"", "H": b"2"}}
    last = second | {"a": b"3", "new": {"x": b"2"}}
    logged(work := tmp_path / "work", first, second, last, stopped=stopped).store.close()
    modes, halfway, pristine = (
        work.stat().st_mode,
        0,
        shutil.copytree(os.environ["MILEPOST_HOME"], tmp_path / "h"),
    )
    for step in itertools.count():
        become(work, last)
        shutil.rmtree(os.environ["MILEPOST_HOME"])
        shutil.copytree(pristine, os.environ["MILEPOST_HOME"])
        if not killed_at(step, lambda: undo(opened(), "r")):
            break
        halfway += contents(work) not in (first, last)
        with closing((engine := opened()).store):
            assert contents(work) in (first, last), step
            report, doubtful = undo(engine, "r")
        assert (contents(work), report.kept, doubtful) == (first, [], []), step
        assert {(work / name).stat().st_mode for name in ("gone", "folder")} == {modes}
    assert halfway > 10


def test_a_killed_import_leaves_no_run_or_a_whole_one(tmp_path, monkeypatch):
    files = {"a": b"1", "d": {"b": b"2", "c": "b"}}
    export(logged(tmp_path / "work", {}, files), "r", "bundle", bundle := tmp_path / "r.zip")
    outcomes = set()
    for step in itertools.count():
        monkeypatch.setenv("MILEPOST_HOME", str(tmp_path / str(step)))
        if not killed_at(step, lambda: import_bundle(opened(), bundle)):
            break
        with closing((engine := opened()).store):
            outcomes.add(exists := engine.exists("r"))
            if not exists:
                import_bundle(engine, bundle)
        assert contents(engine.folders.of("r") / "workspace") == files
    assert outcomes == {True, False}


def test_a_killed_rebuild_of_a_workspace_is_not_taken_for_the_whole(tmp_path, monkeypatch):
    export(logged(tmp_path / "w", {}, files := {"a": b"1", "b": b"2"}), "r", "bundle", tmp_path / "r.zip")
    monkeypatch.setenv("MILEPOST_HOME", str(tmp_path / "other"))
    state = (engine := opened()).state(import_bundle(engine, tmp_path / "r.zip"))
    for step in itertools.count():
        shutil.rmtree(engine.folders.workspace(state.started))
        if not killed_at(step, lambda: engine.ready_workspace(state)):
            break
        assert contents(engine.ready_workspace(state)) == files


@pytest.mark.parametrize("harm", ["missing", "damaged"])
@pytest.mark.parametrize("path", ["d/b", "d"])
def test_one_missing_blob_costs_one_path_and_not_all_of_undo_diff_export_and_gc(
    tmp_path, monkeypatch, path, harm
):
    before, after = {"a": b"a1\n", "d": {"b": b"b1\n"}}, {"a": b"a2\n", "d": {"b": b"b2\n"}}
    engine = logged(work := tmp_path / "work", before, after)
    digest = list_tree(engine.blobs, engine.state("r").spans[0][0])[path].digest
    blob = engine.blobs.root / digest[:2] / digest[2:]
    blob.unlink() if harm == "missing" else blob.write_bytes(b"xx\n")
    gc.collect(engine)
    diff = "".join(file_diff(engine.blobs, change) for change in net_changes(engine.blobs, engine.state("r")))
    assert "+a2" in diff and f"{path} changed, but its stored copy is missing" in diff
    for kind in ("html", "bundle"):
        (note,) = export(engine, "r", kind, tmp_path / kind, inputs=True)
        assert note.startswith(f"Left out {path}")
    report, _ = undo(engine, "r")
    assert (report.restored, report.lost, contents(work)) == (["a"], [path], after | {"a": b"a1\n"})
    monkeypatch.setenv("MILEPOST_HOME", str(tmp_path / "other"))
    assert contents(opened().folders.of(import_bundle(opened(), tmp_path / "bundle")) / "workspace") == after


def test_a_missing_blob_does_not_leave_half_a_repository_or_pass_for_success(tmp_path):
    after = {".git": {"HEAD": b"2", "object": b""}}
    logged(work := tmp_path / "work", {".git": {"HEAD": b"1"}}, after).blobs.delete(
        hashlib.sha256(b"1").hexdigest()
    )
    result = milepost("undo", "r")
    assert (result.code, contents(work)) == (1, after) and ".git (its stored copy is missing" in result.out


@pytest.mark.parametrize("resumed", [False, True])
async def test_a_file_deleted_as_the_disk_filled_is_restored_by_a_forced_undo(tmp_path, resumed):
    def full_once_deleted(*what):
        if not (tmp_path / "thesis").exists():
            raise MilepostError("the disk is full")
        save(*what)

    build(tmp_path, {"thesis": b"mine"})
    with ScriptedServer([shell("rm thesis; echo new > made"), done()]) as server:
        engine = engine_for(server, plan={"enabled": False})
        run = engine.create("Go", workspace=tmp_path)
        save, engine.blobs._save = engine.blobs._save, full_once_deleted
        assert (await engine.advance(run)).status == "failed"
        del engine.blobs._save
        if resumed:
            assert (await engine.advance(run)).status == "done"
    assert undo(engine, run)[1] == ["made", "thesis"]
    undo(engine, run, force=True)
    assert contents(tmp_path) == {"thesis": b"mine"}


async def test_an_imported_run_keeps_its_model_in_the_history_and_goes_on_with_this_servers(
    tmp_path, monkeypatch
):
    with ScriptedServer([done("42")]) as server:
        engine = engine_for(server, plan={"enabled": False}, roles={"actor": "openai/their-actor"})
        await engine.advance(run := engine.create("Go"))
    export(engine, run, "bundle", tmp_path / "r.zip")
    monkeypatch.setenv("MILEPOST_HOME", str(tmp_path / "other"))
    import_bundle(opened(), tmp_path / "r.zip")
    assert opened().state(run).settings["model"] == {"name": "openai/scripted"}
    with ScriptedServer([say("Still 42"), say("Yes")]) as server:
        for name in ("openai/ours", "openai/changed-since"):
            engine = engine_for(server, model={"name": name, "base_url": server.url})
            engine.inbox.send(run, "What was it?")
            assert (await engine.advance(run)).status == "done"
    assert [request["model"] for request in server.requests] == ["ours", "ours"]
    log = list(engine.store.events(run))
    assert log[0].settings["model"]["name"] == "openai/scripted"
    assert next(event.model for event in log if event.type == "thread_started") == "openai/their-actor"


def test_an_export_names_each_file_that_it_alters_and_alters_no_other(tmp_path, monkeypatch):
    text = b"https://news.example/sk-hynix-posts-record-profit-2026/\n-----BEGIN PRIVATE KEY-----\nThe end.\n"
    key = b"ghp_" + b"a1" * 18
    engine = logged(tmp_path / "work", {}, {"news": text, "d": {"env": key}, "copy": key})
    for kind in ("html", "bundle"):
        assert export(engine, "r", kind, tmp_path / kind) == [
            "Removed a secret from copy.",
            "Removed a secret from d/env.",
        ]
    assert "secret from d/env" in milepost("export", "r", "-o", tmp_path / "r.zip").err
    monkeypatch.setenv("MILEPOST_HOME", str(tmp_path / "other"))
    assert "secret from d/env" in (tmp_path / "html").read_text()
    named = [line.split()[0] for line in milepost("import", tmp_path / "r.zip").err.splitlines()]
    assert named == ["copy", "d/env"]
    assert (opened().folders.of("r") / "workspace/news").read_bytes() == text


def test_a_bundle_does_not_hold_a_growing_file_many_times(tmp_path, monkeypatch):
    data = random.Random(1).randbytes(4_000_000)
    engine = logged(tmp_path / "work", *({"log": data + b"\n" * count} for count in range(4)))
    export(engine, "r", "bundle", bundle := tmp_path / "r.zip", inputs=True)
    assert bundle.stat().st_size < 6_500_000
    with zipfile.ZipFile(bundle) as whole, zipfile.ZipFile(tmp_path / "cut.zip", "w") as cut:
        for name in whole.namelist()[1:]:
            cut.writestr(name, whole.read(name))
    monkeypatch.setenv("MILEPOST_HOME", str(tmp_path / "other"))
    with pytest.raises(MilepostError, match="not a whole"):
        import_bundle(engine := opened(), tmp_path / "cut.zip")
    assert not engine.exists("r") and not engine.folders.of("r").exists()
    assert contents(engine.folders.of(import_bundle(engine, bundle)) / "workspace") == {
        "log": data + b"\n" * 3
    }


def test_a_files_name_cannot_forge_a_line_or_steer_the_terminal(tmp_path):
    names = ["a\nremoved   thesis", "b\x1b[2J", 'c"\\\t', "d\udcff", "e\u2028\u202e", "数据"]
    engine = logged(work := tmp_path / "work", {}, dict.fromkeys(names, b"text\n"))
    writer = engine.store.claim("r")
    writer.append(RunStopped(status="done", files=tuple(names[:2])))
    writer.release()
    patch = milepost("diff", "r").out
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=build(tmp_path / "copy", {}), check=True)
    assert contents(tmp_path / "copy") == contents(work)
    for text in (patch, *(milepost(*words, "r").out for words in (["diff", "--stat"], ["show"], ["undo"]))):
        assert r"a\nremoved   thesis" in text and text.replace("\n", "").isprintable()
