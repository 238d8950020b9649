import asyncio
import subprocess
import zipfile
from datetime import datetime

import pytest

from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.events import RunStopped
from milepost.features.schedules.book import Schedules
from milepost.features.schedules.firing import fire_due, run_id
from milepost.features.schedules.timing import read_timing
from milepost.runs.gc import collect
from milepost.runs.outbox import undelivered
from tests.support.runs import COMMAND, done, engine_for, milepost, model_options, of_type, shell, wait_for
from tests.support.scripted import ScriptedServer

START = 1_800_000_000


class Clockwork:
    """An engine whose clock the test sets, and whose runs end at once unless they are held."""

    def __init__(self, **settings):
        self.engine = Engine(validate({"model": "manual", **settings}, "test"))
        self.now, self.launched, self.hold = START, [], False
        self.book = Schedules(self.engine, clock=lambda: self.now)

    def add(self, when, **options):
        return self.book.add("Report", read_timing(self.now, **when), **options)

    def launch(self, run):
        self.launched.append(run)
        if not self.hold:
            self.finish(run)

    def finish(self, run):
        writer = self.engine.store.claim(run)
        writer.append(RunStopped(status="done"))
        writer.release()

    async def at(self, now):
        self.now = now
        await asyncio.to_thread(fire_due, self.engine, self.launch, now)


@pytest.mark.parametrize("eve", ["2027-03-26T12:00Z", "2027-10-29T12:00Z"])
async def test_nine_in_berlin_fires_once_a_day_across_both_clock_changes(eve):
    clock, fired = Clockwork(), []
    clock.now = int(datetime.fromisoformat(eve).timestamp())
    timing = clock.add({"cron": "0 9 * * *", "zone": "Europe/Berlin"}).timing
    for now in range(clock.now, clock.now + 4 * 86_400, 1800):
        await clock.at(now)
        fired += [timing.local(now)] * (len(clock.launched) - len(fired))
    assert [f"{time:%H:%M}" for time in fired] == ["09:00"] * 4
    assert len({time.date() for time in fired}) == 4 and len({time.utcoffset() for time in fired}) == 2


async def test_a_year_of_backlog_is_one_run_and_a_clock_set_back_adds_none():
    clock = Clockwork()
    schedule = clock.add({"cron": "* * * * *"})
    for now in (START + 365 * 86_400, START + 365 * 86_400 + 1, START + 600):
        await clock.at(now)
    assert clock.launched == [run_id(schedule.id, START + 365 * 86_400)]


@pytest.mark.parametrize(("overlap", "during", "after"), [("skip", 1, 1), ("queue", 1, 2), ("allow", 3, 3)])
async def test_the_overlap_setting_is_not_ignored(overlap, during, after):
    clock = Clockwork()
    clock.hold, schedule = True, clock.add({"every": "1m"}, overlap=overlap)
    for minute in (1, 2, 3):
        await clock.at(START + 60 * minute)
    assert len(clock.launched) == during
    clock.finish(clock.launched[0])
    await clock.at(START + 190)
    await clock.at(START + 191)
    assert len(clock.launched) == after
    assert clock.book.get(schedule.id).skipped == (2 if overlap == "skip" else 0)


async def test_a_pause_leaves_no_backlog():
    clock = Clockwork()
    schedule = clock.add({"every": "1m"})
    clock.book.pause(schedule.id)
    await clock.at(START + 610)
    assert clock.book.resume(schedule.id).next == START + 660
    await clock.at(START + 611)
    assert clock.launched == []


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", range(6))
async def test_a_kill_before_or_after_any_write_neither_loses_nor_doubles_the_run(step, monkeypatch):
    clock = Clockwork()
    schedule, steps = clock.add({"every": "1h"}), iter(range(100))

    def deadly(write):
        def call(*arguments):
            if next(steps) == step:
                raise Killed
            result = write(*arguments)
            if next(steps) == step:
                raise Killed
            return result

        return call

    with monkeypatch.context() as patch, pytest.raises(Killed):
        for name in ("create", "update_record"):
            patch.setattr(clock.engine.store, name, deadly(getattr(clock.engine.store, name)))
        await clock.at(START + 3600)
    await clock.at(START + 3700)
    assert (
        clock.launched == [run.id for run in clock.engine.store.runs()] == [run_id(schedule.id, START + 3600)]
    )
    assert clock.book.get(schedule.id).runs == tuple(clock.launched)


async def test_racing_schedulers_make_one_run():
    clocks = [Clockwork() for _ in range(4)]
    clocks[0].add({"every": "1h"}, overlap="allow")
    for clock in clocks:
        clock.hold = True
    await asyncio.gather(*(clock.at(START + 3600) for clock in clocks))
    assert len(clocks[0].engine.store.runs()) == 1


async def test_a_schedule_that_cannot_start_is_not_silent_and_goes_on(tmp_path):
    clock = Clockwork(chat={"notices": [{"url_env": "ALERTS"}]})
    schedule = clock.add({"every": "1m"}, workspace=str(tmp_path / "data"))
    (tmp_path / "data").rmdir()
    await clock.at(START + 60)
    assert "is gone" in clock.book.get(schedule.id).problem
    assert ["is gone" in delivery.message.text for delivery in undelivered(clock.engine.store)] == [True]
    (tmp_path / "data").mkdir()
    await clock.at(START + 120)
    assert len(clock.launched) == 1 and not clock.book.get(schedule.id).problem


async def test_a_zip_is_not_unpacked_twice(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as packed:
        packed.writestr("a.txt", "1")
    clock = Clockwork()
    clock.add({"every": "1m"}, files=[tmp_path / "data.zip"])
    await clock.at(START + 60)
    assert clock.engine.state(clock.launched[0]).started.files == ("data.zip", "data")


async def test_gc_spares_the_files_of_a_schedule_that_has_not_fired(tmp_path):
    (tmp_path / "a.txt").write_text("1")
    clock = Clockwork()
    clock.add({"every": "1m"}, files=[tmp_path / "a.txt"])
    await asyncio.sleep(0.05)
    collect(clock.engine)
    await clock.at(START + 60)
    assert len(clock.launched) == 1


async def test_a_removed_account_spends_nothing_more():
    clock = Clockwork()
    schedule = clock.add({"every": "1m"}, owner="gone")
    await clock.at(START + 60)
    assert clock.launched == [] and clock.book.get(schedule.id).status == "paused"


def test_two_processes_do_the_work_once_with_the_files_and_budget_that_were_kept(tmp_path):
    (tmp_path / "销售.csv").write_text("7\n")
    with ScriptedServer([shell("cat 销售.csv >> out.txt"), done()]) as server:
        options = [
            "--file",
            tmp_path / "销售.csv",
            "--check",
            "grep 7 out.txt",
            "--max-steps",
            9,
            "--no-plan",
        ]
        added = milepost(
            "schedule",
            "add",
            "Copy",
            "--every",
            "1h",
            "--approve",
            "never",
            "--json",
            *options,
            *model_options(server),
        ).events[0]
        (tmp_path / "销售.csv").unlink()
        engine = engine_for(server)
        both = [subprocess.Popen([*COMMAND, "schedule", "run"], stdout=subprocess.PIPE) for _ in range(2)]
        try:
            assert all(b"Firing" in process.stdout.readline() for process in both)
            earlier = {"start": Schedules(engine).get(added["id"]).timing.start - 5 * 3600}
            Schedules(engine).change(
                added["id"],
                lambda s: {"timing": s.timing.model_dump() | earlier, "handled": earlier["start"] - 1},
            )
            wait_for(lambda: [run.status for run in engine.store.runs()] == ["done"], 120)
        finally:
            for process in both:
                process.terminate()
                process.communicate(timeout=60)
    (run,) = engine.store.runs()
    assert run.verified and server.count == 2 and len(of_type(engine, run.id, "run_stopped")) == 1
    assert engine.state(run.id).settings["limits"] == {"max_steps": 9}
    assert [process.returncode for process in both] == [0, 0]
    assert f"last run {run.id}" in milepost("schedule", "pause", added["id"]).out
    assert milepost("schedule", "remove", added["id"]).code == 0
    assert milepost("schedule", "resume", added["id"]).code == 2


async def test_a_schedule_follows_the_model_in_settings_unless_it_named_one(monkeypatch):
    monkeypatch.setenv("OLD_KEY", "the-old-servers-key")
    old = {"name": "openai/old", "base_url": "https://old.example/v1", "api_key_env": "OLD_KEY"}
    clock = Clockwork(model=old)
    follows, named = clock.add({"every": "1m"}), clock.add({"every": "1m"}, changes={"model": "openai/own"})
    new = {"name": "openai/new", "base_url": "https://new.example/v1"}
    clock.engine.settings = validate({"model": new}, "test")
    await clock.at(START + 60)
    models = {
        state.started.schedule: state.settings["model"] for state in map(clock.engine.state, clock.launched)
    }
    assert models == {follows.id: new, named.id: old | {"name": "openai/own"}}
    assert clock.book.get(follows.id).settings["model"] == new
