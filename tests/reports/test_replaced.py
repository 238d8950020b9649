"""A result that later work has replaced, and a file that is named but stays behind."""

import json

import pytest

from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.events import (
    Figure,
    Milestone,
    MilestoneFinished,
    PlanChanged,
    Proof,
    RunResumed,
    RunStarted,
    RunStopped,
    SnapshotTaken,
    UserMessage,
)
from milepost.reports.export import export
from milepost.reports.leaving.unshared import unshared
from milepost.reports.replacement import replaced_in
from milepost.store.snapshots import Snapshots

FORWARD = "You can forward this."
REPORT = {"report.md": "Gross is 700.", "notebook.ipynb": "1", "sum.py": "1", "figures/figure-1.png": "1"}
CONVERSATION = [
    ("Write a report", REPORT, "Gross is 700."),
    ("Why so high?", {"notebook.ipynb": "2"}, "Because of beef."),
    ("Take off the returns", {"report.md": "Net is 650."}, "Net is 650."),
]


def turns(blobs, folder, conversation):
    """Each turn's events. It has a message, the files that it writes or with None removes, and an answer."""
    folder.mkdir()
    made = set()
    for number, (message, files, answer) in enumerate(conversation, 1):
        step = Milestone(id=str(number), title="Work", goal="Work", follow_up=number > 1)
        if number == 1:
            events = [RunStarted(goal=message), SnapshotTaken(tree=Snapshots(blobs, folder).take())]
        else:
            events = [RunResumed(), UserMessage(text=message)]
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).unlink() if text is None else (folder / name).write_text(text)
        made = {name for name in (*made, *files) if (folder / name).exists()}
        proof = Proof(headline=FORWARD, figures=(Figure(text="700", file="report.md" * (number == 1)),))
        yield [
            *events,
            PlanChanged(milestones=(step,), by="engine"),
            SnapshotTaken(tree=Snapshots(blobs, folder).take(), changed=tuple(files)),
            MilestoneFinished(milestone=step.id, status="verified", summary=answer),
            RunStopped(status="done", verified=True, answer=answer, files=tuple(sorted(made)), proof=proof),
        ]


@pytest.fixture
def engine():
    yield (engine := Engine(validate({}, "test")))
    engine.store.close()


def logged(engine, folder, conversation):
    engine.store.create("r", [e for turn in turns(engine.blobs, folder / "w", conversation) for e in turn])
    return list(engine.store.events("r"))


@pytest.mark.parametrize("leave_out", [(), ("report.md",)])
def test_an_export_does_not_lead_with_a_replaced_total_or_say_to_forward_it(engine, tmp_path, leave_out):
    logged(engine, tmp_path, CONVERSATION)
    export(engine, "r", "html", target := tmp_path / "r.html", leave_out=leave_out)
    _, latest, *earlier = target.read_text().partition("<h2>Milestones")[0].split('class="turn"')
    assert "Net is" in latest and FORWARD in latest and "Gross" not in latest
    assert len(earlier) == 2
    assert all("Replaced" in each and FORWARD not in each and "Verified" not in each for each in earlier)
    export(engine, "r", "atif", target, leave_out=leave_out)
    extra = json.loads(target.read_text())["extra"]
    assert [each["replaced"] for each in (*extra["earlier_results"], extra)] == [True, True, False]


@pytest.mark.parametrize(
    ("later", "is_replaced"),
    [
        ({"notebook.ipynb": "2", "sum.py": "2", "figures/figure-1.png": "2", "more.md": "New"}, False),
        ({"report.md": REPORT["report.md"]}, False),
        ({"report.md": None}, True),
    ],
)
def test_a_result_is_replaced_only_when_a_file_of_its_own_is(engine, tmp_path, later, is_replaced):
    log = logged(engine, tmp_path, [CONVERSATION[0], ("More", later, "Done.")])
    assert bool(replaced_in(engine.blobs, log)) == is_replaced


def test_a_reader_is_told_of_a_missing_file_only_by_a_name_that_they_have_read():
    made = ("汇总.xlsx", "layoffs/list.csv", "unnamed.csv", "old/a.md", "a.md", "asked.csv", "b.csv")
    stored = RunStopped(status="done", files=made, answer="See unnamed.csv")
    shown = RunStopped(status="done", files=("a.md",), answer="已生成汇总.xlsx、list.csv、a.md 和 web.csv")
    assert unshared(stored, shown, "Write asked.csv") == ["asked.csv", "list.csv", "汇总.xlsx"]
