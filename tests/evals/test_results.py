import pytest

from milepost.errors import UsageError
from milepost.evals.results import Header, Result, Results
from milepost.evals.scores import compare, paired_p, summarise, wilson

HEADER = Header(suite="s", harness="h", settings={"limits": {"max_steps": 5}})


def test_the_statistics_match_their_known_values():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert [paired_p(0, 0), paired_p(0, 6), paired_p(9, 1), paired_p(900, 900)] == [1, 2 / 64, 22 / 1024, 1]


def test_unknown_cost_is_not_zero_and_giving_up_is_no_false_claim():
    used = {"input_tokens": 90, "output_tokens": 10}
    summary = summarise(
        [
            Result(task="a", passed=True, status="done", cost=1, **used),
            Result(task="b", passed=False, status="done", verified=True, **used),
            Result(task="c", passed=False, status="done", **used),
            Result(task="d", passed=False, status="failed", **used),
            Result(task="e", passed=None),
        ]
    )
    wanted = {"pass_rate": 0.25, "false_done": 2, "false_verified": 1, "cost": None, "tokens_per_pass": 400}
    assert {key: summary[key] for key in wanted} == wanted


def test_a_file_cut_off_anywhere_in_its_last_line_loses_nothing_else(tmp_path):
    path = tmp_path / "r.jsonl"
    results = Results.open(path, HEADER)
    results.add(Result(task="a", passed=True))
    start = path.stat().st_size
    results.add(Result(task="b", passed=True, answer="答案\u2028"))
    whole = path.read_bytes()
    for end in [*range(start, len(whole), 17), len(whole) - 1]:
        path.write_bytes(whole[:end])
        Results.open(path, HEADER).add(Result(task="c", passed=False))
        assert list(Results.read(path).tasks) == (["a", "b", "c"] if end == len(whole) - 1 else ["a", "c"])


def test_other_settings_and_other_files_are_never_written_into(tmp_path):
    Results.open(tmp_path / "r", HEADER).add(Result(task="a", passed=True))
    with pytest.raises(UsageError, match=r"settings\.limits\.max_steps"):
        Results.open(tmp_path / "r", HEADER.model_copy(update={"settings": {}}))
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(UsageError, match="not a results file"):
        Results.open(tmp_path / "notes", HEADER)
    assert (tmp_path / "notes").read_text() == "mine"


def test_unscored_and_edited_tasks_are_not_paired(tmp_path):
    a, b = Results.open(tmp_path / "a", HEADER), Results.open(tmp_path / "b", HEADER)
    for task, theirs, digest in (
        ("won", False, ""),
        ("tied", True, "1"),
        ("down", None, ""),
        ("edited", False, "2"),
    ):
        a.add(Result(task=task, passed=True, digest="1"))
        b.add(Result(task=task, passed=theirs, digest=digest))
    comparison = compare(a, b)
    assert (comparison["only_a"], comparison["only_b"], comparison["unpaired"]) == (
        ["won"],
        [],
        ["down", "edited"],
    )
