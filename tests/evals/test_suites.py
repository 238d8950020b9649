import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config.sandbox import SandboxSettings
from milepost.errors import UsageError
from milepost.evals import dabench
from milepost.evals.checking import flaws
from milepost.evals.suites import load_suite
from milepost.evals.tasks import Check, Task

TASK = '[[tasks]]\nid = "a"\ngoal = "Go."\n'
CHECKED = TASK + "checks = [{ number = 1 }]\n"


@pytest.mark.parametrize("kind", ["data", "files", "code", "web"])
async def test_no_shipped_check_passes_untouched_or_fails_on_its_reference(kind):
    tasks = [task for task in load_suite().tasks if task.id.startswith(kind)]
    found = await asyncio.gather(*(flaws(task, SandboxSettings()) for task in tasks))
    assert tasks and {task.id: flaw for task, flaw in zip(tasks, found, strict=True) if flaw} == {}


async def test_a_check_that_proves_nothing_is_found_out():
    task = Task(id="a", goal="Go.", checks=[{"shell": "true"}, {"number": 2}], reference={"answer": "3"})
    assert await flaws(task, SandboxSettings()) == [
        "Check 1 passes before any work.",
        "Check 2 fails on the reference: expected 2",
    ]


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("@kind[dog], @age[5.0000001]", True),
        ("@age[2] or rather @age[5] @kind[dog]", True),
        ("@kind[Dog] @age[5]", False),
        ("@kind[dog] @age[5.001]", False),
        ("@kind[dog]", False),
        ("dog, 5", False),
    ],
)
def test_dabench_is_scored_no_more_kindly_or_harshly_than_published(dabench_folder, answer, right):
    assert dabench.score(dabench.load(dabench_folder).tasks[1], answer) is right


def test_a_question_without_its_table_is_left_out_and_labels_stay_out_of_goals(dabench_folder):
    suite = load_suite(dabench_folder.parents[2], level="easy")
    assert [[task.id for task in tasks] for tasks in (suite.tasks, suite.left_out)] == [["0"], ["9"]]
    asked = "Find the mean age.\n\nConstraints: Round to two decimal places.\n\nAnswer format: "
    assert (suite.tasks[0].goal, suite.tasks[0].typed.goal) == (
        f"{asked}@mean[value]",
        f"{asked}mean (value)",
    )


def test_dabenchs_form_is_written_from_a_typed_result_as_the_question_describes_it(dabench_folder):
    form = (
        '@slope[s] @fit[f] @trend[t] where "s" is a number rounded to one decimal place, "f" is a number rounded '
        'to 2 decimal places, and "t" is either "rising" or "not rising". Example: @slope[1.0]'
    )
    question = {"id": 0, "question": "Fit.", "format": form, "file_name": "pets.csv"}
    (dabench_folder / dabench.QUESTIONS).write_text(json.dumps(question))
    typed = dabench.load(dabench_folder).tasks[0].typed
    assert (typed.fields["fit"]["type"], typed.fields["trend"]["enum"]) == (
        "number",
        ["rising", "not rising"],
    )
    written = typed.in_form({"slope": -0.04, "fit": 1.005, "trend": "rising"})
    assert written == "@slope[0.0] @fit[1.01] @trend[rising]"


@pytest.mark.parametrize(
    ("check", "answer", "right"),
    [
        ({"number": 1486}, "**Answer:** $1,486.\nFrom 3 pages.", True),
        ({"number": -2.5}, "答案：－２．５", True),
        ({"number": 0.5}, "It is .5", True),
        ({"number": 5}, "Not 5.\nAnswer: 15", False),
        ({"number": 5}, "Answer: -5", False),
        ({"equals": "/search"}, "Answer: `/search`.", True),
        ({"equals": "客服部"}, "答案：客服部或市场部", False),
        ({"contains": "Cedar"}, "Cedar is dear.\nAnswer: Birch", False),
    ],
)
def test_an_answer_is_not_misread(check, answer, right):
    assert (not Check(**check).fault(answer)) is right


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_no_text_hides_the_final_number_or_crashes_a_check(text, number):
    assert not Check(number=number).fault(f"{text}\nAnswer: {number!r}")
    assert Check(values={"x": "1"}).fault(f"{text}\n@x[2]")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[tasks", "not valid TOML"),
        ("tasks = 3", "and nothing else"),
        (TASK + "check = []", "check: there is no such key"),
        (TASK + "checks = []", "at least 1"),
        (TASK + "checks = [{ number = 1, equals = 'a' }]", "exactly one"),
        (TASK + "checks = [{ matches = '(' }]", "regular expression"),
        (CHECKED + "write.'../a' = ''", "relative path"),
        (CHECKED + "files = ['gone.csv']", "does not exist"),
        (CHECKED + "files = ['.']", "show the agent its checks"),
        (CHECKED * 2, "more than one task"),
    ],
)
def test_a_faulty_suite_is_refused_before_anything_is_spent(tmp_path, text, words):
    (tmp_path / "suite.toml").write_text(text)
    with pytest.raises(UsageError, match=words):
        load_suite(tmp_path / "suite.toml")
