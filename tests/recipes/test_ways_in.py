import os
import shutil
import time
import zipfile

import pytest

from milepost.config.load import validate
from milepost.errors import MilepostError
from milepost.features.fleet.memory_exchange import exchange
from milepost.features.recipes.mcp import tools as recipe_tools
from milepost.features.recipes.service import Recipes
from milepost.features.recipes.shelf import Shelf
from milepost.features.schedules import watching
from milepost.features.schedules.book import RecipeJob, Schedules
from milepost.features.schedules.firing import fire_due
from milepost.features.schedules.timing import read_timing
from milepost.runs.service import Runs
from tests.recipes.kitchen import (
    AUGUST,
    GOAL,
    SEPTEMBER,
    agent_for,
    put,
    repeat,
    report,
)
from tests.support.runs import done, milepost, text_of
from tests.support.scripted import ScriptedServer, call
from tests.support.served import Served
from tests.support.sites import running_site


@pytest.fixture
def runs(shelf):
    return Runs(lambda: validate({"model": "manual"}, "test"))


async def fire(runs, schedule, seconds):
    """The answer of the run that the schedule starts so many seconds from now, if it starts one."""
    before = Schedules.of(runs).get(schedule.id).runs
    fire_due(runs.engine, runs.go_on, time.time() + seconds)
    if (after := Schedules.of(runs).get(schedule.id).runs) == before:
        return None
    await runs.attend(after[0], lambda event: None)
    return runs.state(after[0]).stopped.answer or runs.state(after[0]).stopped.reason


def every_minute(runs, files=(), changes=None, **job):
    timing = read_timing(time.time(), every="1m")
    return Schedules.of(runs).add(
        "", timing, files=files, changes=changes, recipe=RecipeJob(name="sales", **job)
    )


async def test_a_schedule_takes_the_newest_file_and_never_a_stale_or_unfinished_one(
    runs, tmp_path, monkeypatch
):
    os.utime(put(tmp_path, "z.csv", AUGUST), (1, 1))
    timed, arriving = (every_minute(runs, watch=str(tmp_path), on_arrival=each) for each in (False, True))
    Schedules.of(runs).pause(timed.id)
    for name in ("a.csv", "~$a.csv", "b.csv.part"):
        put(tmp_path, name, SEPTEMBER)
    monkeypatch.setattr(watching, "SETTLE_SECONDS", 3600)
    assert await fire(runs, arriving, 61) is None
    monkeypatch.setattr(watching, "SETTLE_SECONDS", 0)
    assert "1,123" in await fire(runs, arriving, 121) and await fire(runs, arriving, 181) is None
    Schedules.of(runs).resume(timed.id)
    assert "1,123" in await fire(runs, timed, 241) and await fire(runs, timed, 301) is None
    assert "No new file" in Schedules.of(runs).get(timed.id).problem


async def test_a_schedule_fetches_its_address_or_takes_the_replaced_upload(runs, tmp_path):
    with pytest.raises(MilepostError, match=r"needs a file like august\.csv"):
        every_minute(runs)
    with running_site() as site:
        url, changes = (
            site.serve("/export", SEPTEMBER, "text/plain"),
            {"sandbox": {"allow_hosts": [site.host]}},
        )
        fetching = every_minute(runs, changes=changes, urls=(url,))
        assert "1,123" in await fire(runs, fetching, 61)
    Schedules.of(runs).remove(fetching.id)
    uploaded = every_minute(runs, [put(tmp_path, "old.csv", AUGUST)])
    assert milepost("schedule", "edit", uploaded.id, "--file", put(tmp_path, "new.csv", SEPTEMBER)).code == 0
    assert "1,123" in await fire(runs, uploaded, 61)


def test_an_export_without_samples_has_none_of_the_owners_figures_values_or_kept_files(shelf, tmp_path):
    def exported(*options):
        packed = tmp_path / "sales.zip"
        assert milepost("recipe", "export", "sales", packed, *options).code == 0
        with zipfile.ZipFile(packed) as archive:
            return b"".join(map(archive.read, archive.namelist())).decode()

    recipe = shelf.get("sales")
    ((key, sales),) = recipe.manifest.inputs.items()
    (shape,), (table,) = sales.shapes, sales.shapes[0].tables
    columns = tuple(column.but(known=("Osprey Ltd",)) for column in table.columns)
    sales = sales.but(keep=True, shapes=(shape.but(tables=(table.but(columns=columns),)),))
    kept = {sales.name: put(tmp_path, "kept", "heron5530amber")}
    shelf.store("sales", recipe.declaring(inputs={key: sales}), kept=kept)
    own = ("1,245", "410", "Osprey Ltd", "heron5530amber", recipe.manifest.run)
    text = exported("--with-samples")
    assert [each for each in own if each not in text] == []
    text = exported()
    assert [each for each in own if each in text] == []

    shelf.store("sales", recipe.but(script=f"{recipe.script}\nkey = 'ghp_{'a1' * 18}'"))
    refused = milepost("recipe", "export", "sales", tmp_path / "other.zip")
    assert "in script.py" in refused.err and not (tmp_path / "other.zip").exists()


def test_an_export_holds_no_data_and_runs_for_the_account_that_imports_it_alone(shelf, tmp_path):
    assert milepost("recipe", "export", "sales", packed := tmp_path / "sales.zip").code == 0
    assert b"samples" not in packed.read_bytes()
    with Served("--model", "manual") as served:
        served.accounts.add("other")
        other, address = served.client("other"), "/api/v1/recipes/sales"
        assert other.get(address).status_code == 404 and other.get("/api/v1/recipes").json() == []
        assert other.post("/api/v1/recipes/imports", files={"files": ("x.zip", b"junk")}).status_code == 400
        assert (
            other.post("/api/v1/recipes/imports", files={"files": ("x.zip", packed.read_bytes())}).status_code
            == 201
        )
        run = other.post(f"{address}/runs", files={"files": ("next.csv", SEPTEMBER)}).json()["id"]
        served.api, mine = other, served.api
        assert served.until(run, "done")["verified"]
        assert mine.post("/api/v1/recipes", json={"run": run, "name": "theirs"}).status_code == 404
        assert other.delete(address).status_code == 204
    assert shelf.names() == ["sales"] and not Shelf("other").names()


def test_a_recipe_travels_to_another_machine_with_its_samples(runs, home, tmp_path, monkeypatch):
    for root in (home, tmp_path):
        exchange(runs.records, runs.engine.blobs, "", root)
    here = Shelf().get("sales")
    monkeypatch.setenv("MILEPOST_HOME", str(tmp_path))
    assert Shelf().get("sales") == here and len(Shelf().samples("sales")) == 1


async def test_mcp_offers_each_recipe_under_a_name_that_clients_take(runs, shelf, tmp_path):
    shutil.copytree(shelf.folder_of("sales"), shelf.folder / "月报")
    _, sales, chinese = recipe_tools(runs)
    assert (
        sales.name == "recipe_sales" and "date, region, sales" in sales.description and chinese.name.isascii()
    )
    await chinese.run({"files": [str(put(tmp_path, "next.csv", SEPTEMBER))]}, None)
    assert runs.list(limit=1)[0].goal == "Run the recipe 月报 on next.csv"


def test_a_model_is_told_only_of_a_recipe_that_fits_and_can_run_it(shelf, tmp_path):
    use = call("call_tool", name="run_recipe", arguments={"name": "sales", "files": ["next.csv"]})
    with ScriptedServer([done(), use, done("The total is 1,123.")]) as server:
        agent = agent_for(server)
        agent.run("Translate the poem.")
        result = agent.run(
            "Total September's sales in report.md", files=[put(tmp_path, "next.csv", SEPTEMBER)]
        )
    assert "run_recipe" not in text_of(server.requests[0]) and "- sales: Write report" in text_of(
        server.requests[1]
    )
    assert "Total: 1,123" in report(result) and not result.proof.doubts


def test_a_new_task_and_a_repair_are_not_asked_for_the_month_that_was_saved(runs, tmp_path):
    repeat(put(tmp_path, "next.csv", SEPTEMBER))
    assert Recipes(runs).view("sales").goal == GOAL.replace("August", "September")
    broken = put(tmp_path, "next.csv", "date,region\n2026-10-01,North\n2026-10-02,South\n")
    _, requests = repeat(broken, [call("give_up", reason="It has no sales.")])
    assert GOAL.replace("August", "October") in text_of(requests[0])
