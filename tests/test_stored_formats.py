"""What users stored with a release opens in every later one.

Each fixture is a whole MILEPOST_HOME, made with a scripted model and never rewritten. It has a finished run
that remembered a fact, a run that waits for an approval, and one killed inside a sub-agent's command.
"""

import shutil
import tarfile
from pathlib import Path

import pytest

from tests.recipes.kitchen import GOAL, SEPTEMBER, put, repeat, report
from tests.support.folders import contents
from tests.support.runs import done, milepost, model_options, shell, text_of
from tests.support.scripted import ScriptedServer, call, say

KEEP_THE_CHECKS = call("revise_plan", reason="No command could tell")
"""The old plans' checks are `test -f`, which proof finds weak and brings to the planner."""


@pytest.mark.parametrize(
    "fixture", sorted(Path(__file__).parent.glob("fixtures/home-*")), ids=lambda path: path.name
)
def test_an_old_home_opens_whole_and_its_runs_resume(home, fixture):
    with tarfile.open(fixture) as archive:
        archive.extractall(home, filter="data")
    statuses = {run["id"]: run["status"] for run in milepost("runs", "--json").events}
    assert statuses == {"finished": "done", "waiting": "waiting", "killed": "interrupted"}
    assert "+first" in milepost("diff", "finished").out
    assert "written with echo" in milepost("memory", "list").out
    with ScriptedServer(
        [done(), say("Appended"), shell("touch two"), done("Both"), KEEP_THE_CHECKS]
    ) as server:
        approved = milepost(
            "resume", "waiting", "--approve-pending", *model_options(server), "--json"
        ).events[-1]
        resumed = milepost("resume", "killed", *model_options(server), "--json").events[-1]
    assert approved["files"] == ["approved"]
    assert (resumed["status"], resumed["answer"], resumed["usage"]["steps"]) == ("done", "Both", 9)
    assert {doubt["kind"] for doubt in resumed["proof"]["doubts"]} == {"weak_check"}
    assert "outcome is unknown" in text_of(server.requests[1])
    assert "A letter in the inbox" in text_of(server.requests[2])
    assert (home / "runs/killed/workspace/log").read_text() == "line\n"


RELEASE = Path(__file__).parent / "fixtures/release-1"
"""Written by commit 178fdd8: a finished run with a large file, one killed in a command, and their bundles.

The runs' sandbox folders are left out, since they name the machine's Python and fonts.
"""


@pytest.mark.parametrize("source", ["store", "bundles"])
def test_what_the_first_release_wrote_opens_resumes_and_is_undone(home, source):
    if source == "store":
        with tarfile.open(RELEASE / "home.tar.gz") as archive:
            archive.extractall(home, filter="data")
    else:
        assert [milepost("import", bundle).code for bundle in RELEASE.glob("*.zip")] == [0, 0]
    runs = {run["status"]: run["id"] for run in milepost("runs", "--json").events}
    finished, unfinished = runs["done"], runs["interrupted"]
    assert milepost("gc").code == 0
    workspace = home / "runs" / finished / "workspace"
    shutil.rmtree(workspace)
    with ScriptedServer([shell("touch two"), done("Two"), KEEP_THE_CHECKS, say("It was big")]) as server:
        resumed = milepost("resume", unfinished, *model_options(server), "--json").events[-1]
        asked = milepost("resume", finished, "--message", "What?", *model_options(server), "--json").events[
            -1
        ]
    assert (resumed["status"], resumed["answer"], asked["answer"]) == ("done", "Two", "It was big")
    assert "outcome is unknown" in text_of(server.requests[0])
    assert (workspace / "big").read_bytes() == b"0123456789\n" * 100_000 + b"more\n"
    assert milepost("undo", finished).code == 0
    assert contents(workspace) == {"notes": b"original\n"}


SECOND = Path(__file__).parent / "fixtures/release-2"
"""Written by commit ac1eb83: a finished run, the recipe and skill made from it, a run killed in a command, a
schedule and a note; the two runs' bundles; and the recipe's export. The sandbox folders are left out.
"""


@pytest.mark.parametrize("source", ["store", "exports"])
def test_what_the_second_release_wrote_opens_resumes_and_its_recipe_runs(home, tmp_path, source):
    if source == "store":
        with tarfile.open(SECOND / "home.tar.gz") as archive:
            archive.extractall(home, filter="data")
        assert "Amounts are in euros" in milepost("memory", "list").out
        assert "Check the price list" in milepost("schedule", "list").out
        assert "count.sh" in milepost("skills", "show", "count-rows").out
    else:
        assert [milepost("import", SECOND / f"{run}.zip").code for run in ("finished", "unfinished")] == [
            0,
            0,
        ]
        assert milepost("recipe", "import", SECOND / "sales.recipe.zip").code == 0
    runs = {run["goal"]: run for run in milepost("runs", "--json").events}
    finished, unfinished = runs[GOAL], runs["Keep a log"]
    assert (finished["status"], unfinished["status"]) == ("done", "interrupted")
    assert "+Total: 1,245" in milepost("diff", finished["id"]).out
    with ScriptedServer([shell("touch two"), done("Two")]) as server:
        resumed = milepost("resume", unfinished["id"], *model_options(server), "--json").events[-1]
    assert (resumed["status"], resumed["answer"]) == ("done", "Two")
    assert "outcome is unknown" in text_of(server.requests[0])
    result, requests = repeat(put(tmp_path, "september.csv", SEPTEMBER))
    assert (result.status, requests) == ("done", []) and "Total: 1,123" in report(result)
