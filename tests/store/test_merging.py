"""An undo among the user's own edits, and what it says of each path."""

import itertools
import os
import shutil
from contextlib import closing

import pytest

from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.events import RunStarted, RunStopped, SnapshotTaken
from milepost.reports.undone import undo_lines
from milepost.runs.files import Files
from milepost.runs.undo import redo, undo
from milepost.store.snapshots import Snapshots
from tests.support.folders import build, contents
from tests.support.killing import killed_at


def text(words, end="\n", encoding="utf-8"):
    return "".join(word + end for word in words.split()).encode(encoding)


def opened():
    return Engine(validate({}, "test"))


def logged(folder, *stretches):
    """The run `r`. Each stretch is the folder before and after, so what differs between two is the user's."""
    engine, log = opened(), [RunStarted(goal="Go", workspace=str(folder))]
    for stretch in stretches:
        for state, outside in zip(stretch, (True, False), strict=True):
            shutil.rmtree(folder, ignore_errors=True)
            files = state if isinstance(state, dict) else {"f": state}
            tree = Snapshots(engine.blobs, build(folder, files)).take()
            log.append(SnapshotTaken(tree=tree, outside=outside))
    engine.store.create("r", [*log, RunStopped(status="done")])
    return engine


def said(report, redone=False):
    return [" ".join(line.split()) for line, _ in undo_lines(report, (), "/redo", redone=redone)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "work" / "f"


@pytest.mark.parametrize("form", [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "gbk")])
def test_an_edit_of_other_lines_does_not_keep_the_runs_change_and_survives_undo_and_redo(file, form):
    first, second, third = (text(f"甲 {word} b c d", *form) for word in ("old", "draft", "new"))
    engine = logged(file.parent, (first, second), (second, third))
    file.write_bytes(third + b"mine")
    file.chmod(0o750)
    assert said(undo(engine, "r")[0])[:-1] == ["merged f (your own edits stay)"]
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (first + b"mine", 0o750)
    assert said(undo(engine, "r")[0]) == ["Nothing to undo."]
    file.write_bytes(first + b"mine, and more")
    assert redo(engine, "r").merged == ["f"]
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (third + b"mine, and more", 0o750)


@pytest.mark.parametrize(
    "mine",
    [
        text("mine b c d 戊 f G"),
        text("A b c d 戊 f mine"),
        text("A b c d 戊 f G", encoding="gbk"),
        text("A b c \0 戊 f G"),
    ],
    ids=["over the first change", "over the last", "in another encoding", "binary"],
)
def test_a_file_that_cannot_be_merged_stays_whole_and_the_undo_is_called_partial(file, mine):
    first, second, third = text("a b c d 戊 f g"), text("A b c d 戊 f g"), text("A b c d 戊 f G")
    engine = logged(file.parent, (first, second), (second, {"f": third, "new": b""}))
    file.write_bytes(mine)
    lines = said(undo(engine, "r")[0])
    assert lines[:2] == ["removed new", "kept f (changed since the run)"] and "only partial" in lines[2]
    assert said(redo(engine, "r"), True) == ["restored new"] and file.read_bytes() == mine


def test_without_git_an_edited_file_is_kept(file, monkeypatch):
    engine = logged(file.parent, (text("a b c"), text("A b c")))
    file.write_bytes(text("A b c mine"))
    monkeypatch.setenv("PATH", str(file.parent))
    assert undo(engine, "r")[0].kept == ["f"]


def test_an_edit_between_turns_is_neither_shown_as_the_runs_nor_undone(file):
    engine = logged(file.parent, (text("a b c"), text("A b c")), (text("A b c mine"), text("A B c mine")))
    (change,) = (files := Files(engine)).changed_in("r", [(1, None)])
    assert files.diff(change).split("@@\n")[1].split() == ["-a", "-b", "+A", "+B", "c", "mine"]
    undo(engine, "r")
    assert file.read_bytes() == text("a b c mine")
    redo(engine, "r")
    assert file.read_bytes() == text("A B c mine")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_merge_is_finished_by_the_next_command(file, tmp_path):
    first, second, third = text("a b c d"), text("a x b c d"), text("a x x b c d")
    logged(file.parent, (first, second), (second, third)).store.close()
    home, halfway = os.environ["MILEPOST_HOME"], 0
    pristine = shutil.copytree(home, tmp_path / "pristine")
    for step in itertools.count():
        file.write_bytes(third + b"mine")
        shutil.rmtree(home)
        shutil.copytree(pristine, home)
        if not killed_at(step, lambda: undo(opened(), "r")):
            break
        halfway += file.read_bytes() == second + b"mine"
        with closing(opened().store):
            assert contents(file.parent) in ({"f": first + b"mine"}, {"f": third + b"mine"}), step
    assert halfway


def test_no_path_is_reported_in_two_ways(file):
    states = [{"back": b"1"}, {"new": {"x": b"1"}}, {"new": {"x": b"2"}, "back": b"2"}]
    engine = logged(file.parent, *itertools.pairwise(states))
    assert said(undo(engine, "r")[0])[:-1] == ["restored back", "removed new", "removed new/x"]
    assert said(redo(engine, "r"), True) == ["restored back", "restored new", "restored new/x"]


def test_a_file_that_went_only_part_of_the_way_back_is_not_called_restored(file):
    engine = logged(file.parent, (b"first", b"run"), (b"mine", b"run again"))
    assert [line[:9] for line in said(undo(engine, "r")[0])[:-1]] == ["in part f", "This undo"]
    assert said(redo(engine, "r"), True) == ["restored f"] and file.read_bytes() == b"run again"
