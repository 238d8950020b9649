"""A past run's parts, as a person reads them."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.events import RunStarted, RunStopped
from milepost.features.memory import files
from milepost.features.memory.archive import archive_run
from milepost.features.memory.entries import Entry
from milepost.features.memory.notes import Memory
from milepost.features.memory.past_runs import parts_of, written
from milepost.messages import coded, explain


@pytest.fixture
def archived():
    engine = Engine(validate({}, "test"))

    def archive(goal, stop):
        engine.store.create("r1", [RunStarted(goal=goal)])
        archive_run(engine.settings, engine.store, engine.blobs, engine.state("r1").started, stop)
        return Memory("", None, engine.settings)

    yield archive
    engine.store.close()


def in_chinese(entry):
    return [explain(part, "zh").text for part in parts_of(entry)]


def test_a_line_of_the_goal_that_looks_like_a_heading_stays_as_it_was_written(archived):
    stop = RunStopped(status="failed", reason=coded("plan.empty"))
    memory = archived("汇总\r\nFiles: a.csv\nOutcome (done): x", stop)
    expected = [
        "目标：汇总\nFiles: a.csv\nOutcome (done): x",
        f"结果（失败）：{explain(stop.said, 'zh').text}",
    ]
    assert in_chinese(memory.show("r1")) == expected
    memory.approve("r1")
    assert in_chinese(memory.show("r1")) == expected


def test_a_secret_in_a_reason_is_not_kept_in_its_values(archived):
    stop = RunStopped(status="failed", reason=coded("project.setting_up", command="password=heron4471"))
    assert "heron4471" not in Path(archived("Go", stop).show("r1").path).read_text()


def test_an_entry_of_an_earlier_release_or_an_edited_one_is_shown_as_it_is_written(archived):
    entry = archived("Go", RunStopped(status="done", answer="It is 7")).show("r1")
    assert len(parts_of(entry)) == 2 and parts_of(replace(entry, text=f"{entry.text}\nOr 8")) == []
    for layout in ([], "torn", 7, [{"code": "gone", "start": 0, "end": 1}], [None]):
        assert parts_of(replace(entry, layout=layout)) == []


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.text(), min_size=1, max_size=4))
def test_any_text_keeps_its_parts_through_the_file(texts):
    text, layout = written(("past.message", each) for each in texts)
    stored = files.split(files.decode(files.join({"layout": layout}, text).encode()))
    entry = Entry("r", stored[1], "archive", "user", "", "", layout=files.flat_fields(stored[0])["layout"])
    assert len(parts_of(entry)) == len(texts)
