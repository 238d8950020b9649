"""Memory and skills trust only what was verified."""

import pytest

from milepost.engine.core import Engine
from milepost.errors import UsageError
from milepost.events import MilestoneFinished, RunStarted, RunStopped, ToolFinished
from milepost.features.memory import skill_history
from milepost.features.memory.archive import archive_run
from milepost.features.memory.distil import lesson_of


@pytest.mark.parametrize(
    ("verdict", "uses"), [("verified", [True]), ("unchecked", []), ("disputed", [False])]
)
def test_what_a_run_leaves_behind_follows_its_verdict(
    settings, project, memory, skills, write_skill, verdict, uses
):
    write_skill("report")
    engine, version = Engine(settings), skills.show("report").version
    loaded = {"loaded_skill": {"name": "report", "version": version}}
    engine.store.create(
        "a",
        [
            RunStarted(goal="Total it", project=str(project)),
            ToolFinished(call="c1", name="load_skill", outcome="ok", data=loaded),
            MilestoneFinished(milestone="1", status="unverified", lessons="Keep the repeats."),
            RunStopped(status="done", verdict=verdict, answer="It is 4,711."),
        ],
    )
    memory.add("The total is in column C.", run="a")
    started, *_, stopped = engine.store.events("a")
    archive_run(settings, engine.store, engine.blobs, started, stopped)
    (past,), (fact,) = memory.list(archive=True), memory.list()
    assert f"(done, {verdict}" in past.text
    assert {"4,711" in past.text, "repeats" in past.text, not fact.untrusted} == {verdict != "disputed"}
    assert skill_history.outcomes(skills.history("report"), version) == uses
    if verdict != "verified":
        with pytest.raises(UsageError, match="not verified"):
            lesson_of(engine.store, "a", "")
