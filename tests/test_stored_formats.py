"""What users stored with a release opens in every later one.

Each fixture is a whole MILEPOST_HOME, made with a scripted model and never rewritten. It has a finished run
that remembered a fact, a run that waits for an approval, and one killed inside a sub-agent's command.
"""

import tarfile
from pathlib import Path

import pytest

from tests.support.runs import done, milepost, model_options, shell, text_of
from tests.support.scripted import ScriptedServer, say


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
    with ScriptedServer([done(), say("Appended"), shell("touch two"), done("Both")]) as server:
        approved = milepost(
            "resume", "waiting", "--approve-pending", *model_options(server), "--json"
        ).events[-1]
        resumed = milepost("resume", "killed", *model_options(server), "--json").events[-1]
    assert approved["files"] == ["approved"]
    assert (resumed["verified"], resumed["answer"], resumed["usage"]["steps"]) == (True, "Both", 8)
    assert "outcome is unknown" in text_of(server.requests[1])
    assert "A letter in the inbox" in text_of(server.requests[2])
    assert (home / "runs/killed/workspace/log").read_text() == "line\n"
