import pytest

from benchmarks.speed import bench, chat, fleet, runs, schedules, toolbox  # noqa: F401
from benchmarks.speed.timing import TRIALS, Target, Timing, grows_too_fast


@pytest.mark.slow
def test_the_same_job_is_verified_through_each_way_in():
    with bench.opened(1) as opened:
        timings = list(next(each for each in TRIALS if each.name == "report").measure(opened, 200))
    assert len(timings) == 6 and all(each.ours > 0 < each.plain for each in timings)


SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in ("toolbox", "watching", "fleet_at_once")]


@pytest.mark.parametrize("name", ["chat_answer", "firing", *SLOW])
def test_milepost_and_the_plain_program_both_do_the_job(name):
    with bench.opened(1) as opened:
        timings = list(next(each for each in TRIALS if each.name == name).measure(opened, 1))
    assert timings and all(each.ours > 0 < each.plain for each in timings)


def test_a_target_is_missed_by_time_by_memory_or_by_growth():
    assert Timing("", 4, 1).is_met and not Timing("", 4.1, 1).is_met
    assert not Timing("", 1, 1, Target(4), megabytes=301, most_megabytes=300).is_met
    assert grows_too_fast(Timing("", 1, 1), Timing("", 27, 9))
    assert not grows_too_fast(Timing("", 1, 1), Timing("", 11, 9))
