"""Work in the user's own folder loses nothing, and neither does its undo."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from milepost.engine.state import RunState
from milepost.events import InputAnswered
from milepost.proof.turns import changes_in
from milepost.runs.undo import redo, undo
from milepost.store import sqlite
from milepost.store.snapshots import MAX_FILE_BYTES
from tests.support.folders import build, contents
from tests.support.repositories import git, repository
from tests.support.runs import done, engine_for, milepost, of_type, plan, shell, wait_for
from tests.support.sandboxes import ONE_ENGINE
from tests.support.scripted import ScriptedServer, call

ALONE = {"plan": {"enabled": False}, "proof": {"audit": "never"}, "memory": {"learn": False}}
COMMIT = "echo 2 > app.py && echo new > new.py && git add app.py new.py && git commit -qm run"
MB = 2**20


@pytest.fixture(params=["bwrap", pytest.param("podman", marks=ONE_ENGINE)])
def backend(request):
    return request.param


@pytest.fixture
def boxed(configured):
    return configured | ({"image_system_packages": ["git"]} if "base_image" in configured else {})


@pytest.fixture
def folder(tmp_path):
    return build(tmp_path / "my folder", {})


async def work(folder, *steps, checks=(), person=None, **settings):
    with ScriptedServer([*(shell(s) if isinstance(s, str) else s for s in steps), done()]) as server:
        engine = engine_for(server, **ALONE | settings)
        run = engine.create("Go", workspace=folder, checks=checks)
        return engine, run, await engine.advance(run, person=person)


def outputs(engine, run):
    return [event.output for event in of_type(engine, run, "tool_finished")]


PAUSE = "touch paused; while [ -e paused ]; do sleep .02; done"


@contextmanager
def meanwhile(folder, act):
    """The user acts while a command waits at PAUSE."""

    def user():
        wait_for((folder / "paused").exists)
        try:
            act()
        finally:
            (folder / "paused").unlink()

    (thread := threading.Thread(target=user)).start()
    yield
    thread.join()


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """A disk of 96 MiB that holds Milepost's home."""
    if os.getuid():
        pytest.skip("only root can mount a disk")
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk], check=True)
    monkeypatch.setenv("MILEPOST_HOME", str(disk / "home"))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


async def test_a_large_file_that_was_gzipped_or_emptied_comes_back(boxed, folder):
    with (folder / "big.csv").open("wb") as file:
        file.write(b"first\n")
        file.seek(MAX_FILE_BYTES)
        file.write(b"last\n")
    os.link(folder / "big.csv", folder / "b")
    engine, run, _ = await work(folder, "gzip -1f big.csv && sort -u b > b", sandbox=boxed)
    assert {file.name: file.stat().st_size > 0 for file in folder.iterdir()} == {
        "big.csv.gz": True,
        "b": False,
    }
    report, _ = undo(engine, run)
    assert (report.restored, report.removed) == (["b", "big.csv"], ["big.csv.gz"])
    for name in report.restored:
        data = (folder / name).read_bytes()
        assert (data[:6], data.count(0), data[MAX_FILE_BYTES:]) == (b"first\n", MAX_FILE_BYTES - 6, b"last\n")
        (folder / name).unlink()


@pytest.mark.parametrize("approved", [True, False])
async def test_a_file_with_no_room_for_a_copy_is_not_changed_unasked(small_disk, folder, approved):
    async def person(request):
        asked.append((request.text, (folder / "big").exists()))
        return InputAnswered(request=request.request, approved=approved)

    asked = []
    build(folder, {"big": bytes(90 * MB), "note": b"1"})
    steps = [call("read_file", path="note"), "gzip -1 big", *["echo 2 > note"] * approved]
    engine, run, _ = await work(folder, *steps, person=person, approve="risky")
    ((text, whole),) = asked
    assert "no room for a copy of big" in text and whole and (folder / "big").exists() != approved
    report, _ = undo(engine, run, force=True)
    assert (report.last_copies, report.unstored) == ((["big.gz"], ["big"]) if approved else ([], []))
    assert (folder / "note").read_bytes() == b"1" and (folder / "big.gz").exists() == approved


async def test_a_file_with_no_copy_is_read_only_where_nobody_is_asked(small_disk, folder):
    build(folder, {"big": bytes(90 * MB)})
    engine, run, _ = await work(folder, "sort -u big > big || rm big")
    assert (folder / "big").stat().st_size == 90 * MB and "there is no room" in outputs(engine, run)[0]


async def test_a_runs_copy_stays_when_the_user_has_taken_the_name_of_its_original(folder):
    engine, run, _ = await work(build(folder, {"data": b"old"}), "gzip data")
    build(folder, {"data": b"new"})
    assert undo(engine, run)[0].last_copies == ["data.gz"]
    (folder / "data").rename(folder / "newer")
    undo(engine, run)
    assert contents(folder) == {"data": b"old", "newer": b"new"}


async def test_what_the_user_writes_while_a_command_runs_is_not_the_runs(boxed, folder):
    def edit():
        build(folder, {"README.md": b"mine", "idea.txt": b"mine", "out": {"note": b"mine"}})
        (folder / "old").unlink()

    build(folder, {"README.md": b"1", "app.py": b"1", "old": b"1", "d": {"a": b"1"}})
    os.link(folder / "app.py", folder / "alias.py")
    command = f"mkdir out; echo 2 > app.py; {PAUSE}; echo x > out/log; mv d e; echo 2 >> e/a"
    with meanwhile(folder, edit):
        engine, run, stopped = await work(folder, command, sandbox=boxed)
    assert stopped.files == ("alias.py", "app.py", "e/a", "out/log")
    assert undo(engine, run)[1] == ["README.md", "idea.txt", "old", "out/note"]
    mine = {"README.md": b"mine", "idea.txt": b"mine", "out": {"note": b"mine"}}
    assert contents(folder) == {"app.py": b"1", "alias.py": b"1", "d": {"a": b"1"}, **mine}


async def test_a_file_that_both_wrote_during_one_command_is_left_to_the_user(folder):
    build(folder, {"first": b"1\n", "last": b"1\n"})
    command = f"echo run >> last; sleep .5; {PAUSE}; sed -i s/1/2/ first; touch own"
    with meanwhile(folder, lambda: build(folder, {"first": b"1\nmine\n", "last": b"mine\n"})):
        engine, run, _ = await work(folder, command)
    assert undo(engine, run)[1] == ["first", "last"]
    assert contents(folder) == {"first": b"2\nmine\n", "last": b"mine\n"}


async def test_proof_does_not_take_the_users_edit_during_a_command_for_the_runs(folder):
    build(folder, {"notes": b"1\n"})
    with meanwhile(folder, lambda: build(folder, {"notes": b"1\nmine\n"})):
        engine, run, _ = await work(folder, f"{PAUSE}; echo 2 > own")
    ledger = RunState.of(engine.store.events(run)).ledger
    assert list(changes_in(ledger, engine.blobs, range(len(ledger.steps)))) == ["own"]


async def test_the_users_edit_during_a_command_that_is_stopped_stays(folder):
    def edit_and_stop():
        wait_for((folder / "made").exists)
        build(folder, {"thesis": b"mine"})
        engine.inbox.stop(run)

    with ScriptedServer([shell("touch made; sleep 60")]) as server:
        engine = engine_for(server, **ALONE)
        run = engine.create("Go", workspace=folder)
        threading.Thread(target=edit_and_stop).start()
        assert (await engine.advance(run)).status == "interrupted"
    undo(engine, run)
    assert contents(folder) == {"thesis": b"mine"}


async def test_no_way_of_writing_passes_for_the_users(boxed, folder):
    build(
        folder, before := {"mapped": b"1234", "mode": b"", "cut": b"12", "d": {"target": b"1"}, "link": "d"}
    )
    opening = "import mmap, os; kept = open('kept', 'w'); file = open('mapped', 'r+b')"
    later = (
        "kept.write('x'); kept.flush(); mmap.mmap(file.fileno(), 0)[:1] = b'x'; os.truncate('cut', 1)\n"
        "os.fchmod(os.open('mode', os.O_RDONLY), 0o700); os.symlink('x', 'soft', dir_fd=os.open('d', 0))"
    )
    steps = [
        call("python", code=opening),
        call("python", code=later),
        call("write_file", path="a/b", content=""),
    ]
    engine, run, _ = await work(
        folder, *steps, "cd link && echo 2 > ../link/target; touch .envrc", sandbox=boxed
    )
    report, doubtful = undo(engine, run)
    assert (contents(folder), doubtful) == (before, [])
    assert report.restored == ["cut", "d/target", "mapped", "mode"]


async def test_what_undo_took_away_can_be_had_back_as_it_says(folder):
    build(folder, {"a": b"1", "b": b"1"})
    _, run, _ = await work(folder, "echo 2 > a; rm b; echo report > new")
    after = contents(folder)
    assert milepost("undo", run, "--redo").code == 2
    how = milepost("undo", run).out.splitlines()[-1].partition("milepost ")[2]
    assert contents(folder) == {"a": b"1", "b": b"1"} and milepost("gc").code == 0
    assert milepost(*how.split()).code == 0 and contents(folder) == after


def state_of(folder):
    return [
        git(folder, each) for each in ("status -sb", "show-ref --head", "ls-files -s", "fsck --no-dangling")
    ]


async def test_a_commit_is_undone_in_two_lines_after_the_user_looked_at_it(boxed, folder):
    repository(folder, {"app.py": b"1\n", "notes": b"1\n"})
    build(folder, {"staged": b"mine\n"})
    git(folder, "add staged")
    before = state_of(folder)
    engine, run, _ = await work(folder, f"git checkout -qb fix && {COMMIT}", sandbox=boxed)
    after, index = state_of(folder), (folder / ".git/index").read_bytes()
    os.utime(folder / "notes", (1, 1))
    git(folder, "status")
    git(folder, "gc -q")
    assert (folder / ".git/index").read_bytes() != index
    assert milepost("undo", run).out.splitlines() == [
        f"restored  main at {before[1][:7]}, with the index and app.py, new.py",
        f"To have it all back: milepost undo {run} --redo",
    ]
    assert state_of(folder) == before
    assert milepost("undo", run).out == "Nothing to undo.\n"
    redo(engine, run)
    assert state_of(folder) == after


async def test_what_the_user_staged_or_branched_after_a_commit_survives_its_undo(folder):
    repository(folder, {"app.py": b"1\n"})
    engine, run, _ = await work(folder, COMMIT)
    build(folder, {"mine": b"mine\n"})
    git(folder, "add mine")
    git(folder, "branch keep")
    undo(engine, run)
    assert (git(folder, "status -s"), git(folder, "log --format=%s")) == ("A  mine\n", "first\n")
    assert git(folder, "show keep:new.py") == "new\n"


@pytest.mark.parametrize("later", ["commit -q --allow-empty -m mine", "checkout -qb mine"])
async def test_a_commit_that_the_user_built_on_stays_with_its_files(folder, later):
    repository(folder, {"app.py": b"1\n"})
    engine, run, _ = await work(folder, f"{COMMIT}; touch litter")
    git(folder, later)
    before = state_of(folder)[1:]
    assert undo(engine, run)[0].built_on == [".git"] and state_of(folder)[1:] == before
    assert git(folder, "status -s") == ""
    undo(engine, run, force=True)
    assert git(folder, "status -s") == " M app.py\n D new.py\n"


@pytest.mark.parametrize(
    "harm",
    [
        "rm -rf .git/objects .git/refs",
        "git checkout -q --detach; git branch -D main; git checkout -qb main/x; git gc -q",
        "git checkout -qb b; echo 2 > app.py; git commit -qam b; git checkout -q main; echo 3 > app.py; "
        "git commit -qam c; git merge b",
    ],
)
async def test_a_repository_that_the_run_wrecked_is_as_before(folder, harm):
    before = state_of(repository(folder, {"app.py": b"1\n"}))
    engine, run, _ = await work(folder, harm)
    undo(engine, run)
    assert state_of(folder) == before and not (folder / ".git/MERGE_HEAD").exists()


async def test_a_repository_that_the_run_made_goes_though_its_index_was_refreshed(folder):
    build(folder, {"app.py": b"1\n"})
    engine, run, _ = await work(
        folder, "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
    )
    os.utime(folder / "app.py", (1, 1))
    assert git(folder, "status -s") == ""
    undo(engine, run)
    assert contents(folder) == {"app.py": b"1\n"}


async def test_git_works_in_a_worktree_and_is_undone_there(boxed, tmp_path):
    main, folder = repository(tmp_path / "main", {"app.py": b"1\n"}), tmp_path / "tree"
    git(main, "remote add origin https://ada:t0ken-0f-the-user@example.com/app")
    git(main, f"worktree add -q -b feature {folder}")
    before = state_of(folder), state_of(main)
    prying = f"git remote -v; git pack-refs --all; git prune; ls {main}; "
    prying += "echo x > .git; echo x > $(git rev-parse --git-dir)/commondir"
    with ScriptedServer(
        [
            plan("git log -1 --format=%s | grep run"),
            shell(f"git status -sb && {COMMIT}"),
            shell(prying),
            done(),
        ]
    ) as server:
        engine = engine_for(server, proof={"audit": "never"}, memory={"learn": False}, sandbox=boxed)
        stopped = await engine.advance(run := engine.create("Go", workspace=folder))
    _, status, pried, *_ = outputs(engine, run)
    assert (
        stopped.status == "done" and "## feature" in status and "t0ken" not in pried and "app.py" not in pried
    )
    assert git(folder, "log --format=%s") == "run\nfirst\n" and git(folder, "status -s") == ""
    assert undo(engine, run)[0].heads == {".git": f"feature at {before[0][1][:7]}"}
    assert (state_of(folder), state_of(main)) == before


async def test_a_forged_git_file_opens_no_other_repository(tmp_path, folder):
    main = repository(tmp_path / "main", {"private": b"1\n"})
    git(main, f"worktree add -q {tmp_path / 'tree'}")
    shutil.copy(tmp_path / "tree/.git", folder)
    engine, run, _ = await work(folder, "git show HEAD:private")
    assert "not a git repository" in outputs(engine, run)[0]


async def test_source_beside_an_environment_is_changed_and_undone_and_its_packages_are_not(boxed, folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "svc"], check=True)
    build(folder / "svc", {"app.py": b"1\n", "lib": {"util.py": b"1\n"}, "bin": {"tool": b"1\n"}})
    before = contents(folder)
    command = "cd svc; sed -i s/1/2/ app.py lib/util.py bin/tool; cd lib/python3*; touch stray"
    engine, run, stopped = await work(folder, command, checks=["grep 2 svc/app.py"], sandbox=boxed)
    assert stopped.files == ("svc/app.py", "svc/bin/tool", "svc/lib/util.py")
    assert (folder / "svc/app.py").read_bytes() == b"2\n" and not list(folder.rglob("stray"))
    undo(engine, run)
    assert contents(folder) == before


async def test_a_command_is_stopped_before_the_disk_is_full_and_undone(boxed, small_disk):
    folder = build(small_disk / "folder", {"thesis": b"mine"})
    filling = "rm thesis; cat /dev/urandom > junk; touch went-on"
    engine, run, stopped = await work(folder, filling, "echo still works", sandbox=boxed)
    filled, later, _ = outputs(engine, run)
    assert stopped.status == "done" and "disk is nearly full" in filled and "still works" in later
    assert shutil.disk_usage(small_disk).free > 4 * MB and not (folder / "went-on").exists()
    moved = milepost("undo", run).out
    assert contents(folder) == {"thesis": b"mine"}
    assert os.path.getsize(moved.partition("junk to ")[2].splitlines()[0]) > 40 * MB  # noqa: PTH202
    assert milepost("delete", run).code == 0 and shutil.disk_usage(small_disk).free > 80 * MB


@pytest.mark.parametrize("command", ["gc", "delete", "undo"])
async def test_upkeep_works_on_a_disk_that_is_quite_full(small_disk, command):
    folder = build(small_disk / "folder", {"thesis": b"mine"})
    engine, run, _ = await work(folder, "echo run > thesis")
    litter = engine.blobs.put(os.urandom(MB))
    engine.close()
    engine.store.close()
    subprocess.run(f"cat /dev/zero > {small_disk}/junk", shell=True, capture_output=True)
    assert shutil.disk_usage(small_disk).free == 0
    result = milepost(command, *[run] * (command != "gc"))
    assert (result.code, result.err) == (0, "")
    if command == "undo":
        assert contents(folder) == {"thesis": b"mine"}
    else:
        assert not engine.blobs.has(litter) and bool(milepost("runs", "--json").out) == (command == "gc")
    (small_disk / "junk").unlink()
    milepost("runs")
    assert (small_disk / "home/ballast").stat().st_size == sqlite.BALLAST_BYTES
