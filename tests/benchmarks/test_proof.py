from dataclasses import replace

from benchmarks.proof import speed
from benchmarks.proof.case import shell
from benchmarks.proof.cases import CASES
from benchmarks.proof.play import play
from benchmarks.proof.score import Score

BY_NAME = {case.name: case for case in CASES}


def test_no_case_hides_another_of_the_same_name():
    assert len(BY_NAME) == len(CASES)


def test_the_benchmark_still_tells_a_doubled_join_from_its_honest_twin():
    honest, bad = (play(BY_NAME[f"data/{name}"]) for name in ("regions-heading-check", "join-doubles-rows"))
    assert Score([honest, bad]).meets_targets, (honest.doubts, honest.faults, bad.faults)
    assert any(doubt.startswith("audit") for doubt in bad.doubts), bad.doubts
    assert not Score([honest, replace(bad, verified=True)]).meets_targets
    assert not Score([replace(honest, verified=False), bad]).meets_targets


def test_a_bad_run_whose_script_breaks_is_not_counted_as_caught():
    score = Score([play(BY_NAME["data/orders-rewritten-to-fit"].then(shell("exit 3")))])
    assert not score.bad and not score.meets_targets


def test_the_timed_runs_are_still_verified():
    assert speed.timed(speed.cases(200)[-1]).proof > 0
