"""Crashes, full disks, stalled copies and names in use."""

import errno
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from milepost import MilepostError
from milepost.features.recipes import sandbox
from milepost.features.recipes.run import Job
from milepost.features.recipes.shelf import Shelf
from milepost.features.schedules import watching
from milepost.features.schedules.book import Schedules
from milepost.features.schedules.view import ScheduleView
from tests.recipes.kitchen import (
    ADD,
    AUGUST,
    CHECK,
    LOAD,
    SEPTEMBER,
    WRITE,
    agent_for,
    first_run,
    offer,
    put,
    python,
    repeat,
    report,
)
from tests.recipes.office_jobs import doubts, save
from tests.recipes.test_ways_in import every_minute, fire, runs  # noqa: F401
from tests.support.runs import done, milepost, shell
from tests.support.scripted import ScriptedServer


class Killed(BaseException):
    """Nothing catches it, so the log ends where a killed process would leave it."""


def killed_then_resumed(monkeypatch, server, start):
    with pytest.raises(Killed):
        start(agent_for(server))
    monkeypatch.undo()
    return agent_for(server).resume("last")


def test_the_doubt_of_a_repair_that_weakened_a_check_outlasts_a_kill(shelf, tmp_path):
    check = shelf.folder_of("sales") / "checks/1.py"
    check.write_text(f"{check.read_text()}assert total > 1200\n")
    attempt = Job._attempt

    async def dying(job, folder):
        if folder.name == "second":
            raise Killed
        return await attempt(job, folder)

    file = put(tmp_path, "next.csv", SEPTEMBER)
    replies = [offer(shelf.get("sales").script, checks=[CHECK.replace("august.csv", "{{input}}")])]
    with ScriptedServer(replies) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Job, "_attempt", dying)
        result = killed_then_resumed(patch, server, lambda agent: agent.run_recipe("sales", files=[file]))
    assert result.verdict == "disputed" and "changed the recipe's checks" in doubts(result), result.reason


def test_a_killed_save_stores_one_version_and_a_name_in_use_is_not_taken_unasked(tmp_path):
    run, store = first_run(tmp_path, [python(LOAD + ADD + WRITE)]), Shelf.store

    def dying(*arguments):
        store(*arguments)
        raise Killed

    with ScriptedServer([]) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Shelf, "store", dying)
        result = killed_then_resumed(patch, server, lambda agent: agent.save_recipe(run, "sales"))
    assert result.verified and Shelf().get("sales").manifest.version == 1, result.reason
    with pytest.raises(MilepostError, match="named sales already"):
        save(run)
    assert "--replace" in milepost("recipe", "import", Shelf().folder_of("sales")).err
    assert "version 2" in save(run, replace=True)[0].answer


def test_a_disk_that_fills_during_delivery_leaves_none_of_this_months_files(tmp_path, monkeypatch):
    for folder, text in (("box", "new"), ("work", "old")):
        (tmp_path / folder).mkdir()
        for name in "ab":
            put(tmp_path / folder, name, text)
    copies = iter([shutil.copyfileobj])

    def until_full(source, target):
        if copy := next(copies, None):
            return copy(source, target)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(sandbox.shutil, "copyfileobj", until_full)
    with pytest.raises(MilepostError, match="deliver"):
        sandbox.RecipeSandbox(None, tmp_path / "box", None).deliver({"a": "a", "b": "b"}, tmp_path / "work")
    assert {path.name: path.read_text() for path in (tmp_path / "work").iterdir()} == {"a": "old", "b": "old"}


async def test_a_stalled_copy_gives_no_result_and_the_same_bytes_never_run_twice(runs, tmp_path, monkeypatch):  # noqa: F811
    assert watching.SETTLE_SECONDS > 6
    monkeypatch.setattr(watching, "SETTLE_SECONDS", 0)
    (inbox := tmp_path / "inbox").mkdir()
    schedule = every_minute(runs, watch=str(inbox), on_arrival=True)
    with (inbox / "a.csv").open("w") as copy:
        print(SEPTEMBER[:39], end="", file=copy, flush=True)
        assert await fire(runs, schedule, 61) is None
        copy.write(SEPTEMBER[39:])
    assert "1,123" in await fire(runs, schedule, 121)
    (inbox / "a.csv").rename(inbox / "b.csv")
    assert await fire(runs, schedule, 181) is None


async def test_the_schedule_of_a_removed_recipe_is_not_active(runs, shelf, tmp_path):  # noqa: F811
    schedule = every_minute(runs, [put(tmp_path, "a.csv", AUGUST)])
    shelf.remove("sales")
    view = ScheduleView.of(Schedules.of(runs).get(schedule.id))
    assert (view.status, view.next) == ("paused", None) and "has been removed" in view.problem
    assert await fire(runs, schedule, 61) is None


def test_a_runs_code_has_the_date_of_its_zone():
    with ScriptedServer([shell("date +%z > zone.txt"), done()]) as server:
        result = agent_for(server, timezone="Pacific/Kiritimati").run("Write the zone to zone.txt")
    assert (result.workspace / "zone.txt").read_text() == "+1400\n"


def test_a_recipe_of_the_first_format_has_its_inputs_examined_anew(home, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/release-2/home.tar.gz") as archive:
        archive.extractall(home, filter="data")
    script = Shelf().folder_of("sales") / "script.py"
    script.write_text(
        f"{script.read_text()}\nnorthern = [r for r in rows if r['region'].startswith('Nor')]\n"
    )
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER.replace("North,150", "NORTHERN,-150")))
    assert 'looks for "Nor" in "region", and misses 1 rows' in doubts(result)
    assert "Total: 823" in report(result) and "is negative in 1 rows" in doubts(result)
    assert Shelf().get("sales").manifest.v == 1
