"""Messages that carry files."""

import os
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from milepost.engine.run import Run
from milepost.errors import UsageError
from milepost.runs import fork as history
from milepost.runs import gc
from milepost.runs.undo import undo
from milepost.store.base import OwnershipLost
from tests.support.runs import done, engine_for, last_text, of_type, shell, text_of
from tests.support.scripted import ScriptedServer

UNPLANNED = {"plan": {"enabled": False}}


@pytest.fixture
def sales(tmp_path):
    (file := tmp_path / "sales.csv").write_text("region,turnover\nnorth,12\nsouth,30\n")
    return file


async def test_a_file_sent_to_a_stopped_run_survives_gc_and_overwrites_nothing(sales):
    with ScriptedServer([shell("echo mine > sales.csv"), done(), done()]) as server:
        engine = engine_for(server, **UNPLANNED)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.send(run, "", [sales])
        sales.unlink()
        for blob in engine.blobs.root.glob("??/*"):
            os.utime(blob, (0, 0))
        gc.collect(engine)
        stopped = await engine_for(server).advance(run, fresh_workspace=True)
    workspace = engine.folders.of(run) / "workspace"
    assert [message.files for message in of_type(engine, run, "user_message")] == [("sales-2.csv",)]
    assert (workspace / "sales.csv").read_text() == "mine\n" and stopped.files == ("sales.csv",)
    assert "sales-2.csv" in last_text(server.requests[2]) and "turnover" in last_text(server.requests[2])
    undo(engine, run)
    assert [path.name for path in workspace.iterdir()] == ["sales-2.csv"]


async def test_a_file_that_arrives_during_a_call_is_kept_apart_from_the_calls_work(sales):
    def send(event):
        if event.type == "tool_started" and event.name == "shell":
            engine.inbox.send(event.run, "Use this", [sales])

    script = [shell("touch early; until test -f sales.csv; do sleep 0.05; done; touch late"), done()]
    with ScriptedServer(script) as server:
        engine = engine_for(server, **UNPLANNED)
        stopped = await engine.advance(engine.create("Go"), listener=send)
    assert stopped.files == ("early", "late")
    assert [s.changed for s in of_type(engine, stopped.run, "snapshot_taken") if s.outside] == [
        ("sales.csv",)
    ]


@pytest.mark.parametrize("dies_at", ["snapshot_taken", "user_message"])
async def test_a_crash_while_a_file_is_handed_in_neither_doubles_it_nor_credits_the_run(
    sales, monkeypatch, dies_at
):
    def emit(run, event, real=Run.emit):
        if event.type == dies_at:
            raise OwnershipLost("killed")
        return real(run, event)

    with ScriptedServer([done(), done()]) as server:
        engine = engine_for(server, **UNPLANNED)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.send(run, "Use this", [sales])
        with monkeypatch.context() as patch, pytest.raises(OwnershipLost):
            patch.setattr(Run, "emit", emit)
            await engine.advance(run)
        stopped = await engine.advance(run)
    assert [path.name for path in (engine.folders.of(run) / "workspace").iterdir()] == ["sales.csv"]
    assert stopped.files == () and len(of_type(engine, run, "user_message")) == 1


async def test_a_fork_takes_zips_and_folders_and_a_bad_file_leaves_no_fork(tmp_path, sales):
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("a.txt", "a")
    (tmp_path / "notes" / "deep").mkdir(parents=True)
    (tmp_path / "bad.zip").write_text("not a zip")
    with ScriptedServer([done(), done()]) as server:
        engine = engine_for(server, **UNPLANNED)
        last = (await engine.advance(run := engine.create("Go"))).seq
        for bad in ("missing.csv", "bad.zip"):
            with pytest.raises(UsageError, match=bad):
                history.fork(engine, run, last, files=[tmp_path / bad])
        assert len(engine.store.runs()) == 1
        fork = history.fork(engine, run, last, files=[tmp_path / "more.zip", tmp_path / "notes"])
        await engine.advance(fork)
    assert of_type(engine, fork, "user_message")[0].files == ("more.zip", "more", "notes")
    assert (engine.folders.of(fork) / "workspace" / "notes" / "deep").is_dir()


async def test_a_file_already_in_the_users_folder_is_named_and_not_copied(tmp_path):
    with ScriptedServer([done(), done()]) as server:
        engine = engine_for(server, **UNPLANNED)
        await engine.advance(run := engine.create("Go", workspace=tmp_path))
        (tmp_path / "in").mkdir()
        (tmp_path / "in" / "a.txt").write_text("a")
        engine.inbox.send(run, "See", [tmp_path / "in" / "a.txt"])
        await engine.advance(run)
    assert of_type(engine, run, "user_message")[0].files == ("in/a.txt",)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


async def test_files_that_were_lost_on_the_way_stop_the_run_once_and_keep_the_words(sales):
    with ScriptedServer([done(), done()]) as server:
        engine = engine_for(server, **UNPLANNED)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.send(run, "Use this", [sales])
        engine.blobs.delete(engine.store.letters(run)[0][1]["files"]["blob"])
        assert "send them again" in (await engine.advance(run)).reason
        engine.inbox.send(run, "", [sales])
        assert (await engine.advance(run)).status == "done"
    assert "Use this" in text_of(server.requests[1]) and "turnover" in text_of(server.requests[1])


async def test_the_model_gets_the_date_of_the_users_zone_and_a_later_date_on_a_follow_up():
    # These two are 26 hours apart, so they never share a date.
    zones = ("Etc/GMT+12", "Pacific/Kiritimati")
    with ScriptedServer([done(), done()]) as server:
        engine = engine_for(server, timezone=zones[0], **UNPLANNED)
        await engine.advance(run := engine.create("Go"))
        engine.inbox.send(run, "And today?")
        await engine.advance(run, changes={"timezone": zones[1]})
        with pytest.raises(UsageError, match="no time zone 'Mars/Base'"):
            engine.create("Go", changes={"timezone": "Mars/Base"})
    first, later = (datetime.now(ZoneInfo(zone)).date() for zone in zones)
    assert f"of {first}" in text_of(server.requests[0])
    assert f"Today is {later}." in text_of(server.requests[1])
