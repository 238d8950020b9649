from datetime import datetime
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.errors import UsageError
from milepost.features.schedules.timing import read_timing

BERLIN = "Europe/Berlin"


def instant(text):
    return int(datetime.fromisoformat(text).timestamp())


def occurrences(timing, since):
    while since := timing.after(since):
        yield since


def shown(cron, since, count):
    timing = read_timing(instant(since), cron=cron, zone=BERLIN)
    return [f"{timing.local(t):%d %H:%M%z}" for t in islice(occurrences(timing, instant(since)), count)]


def test_a_time_that_the_clocks_skip_is_not_lost():
    assert shown("30 2 * * *", "2027-03-27T00:00Z", 3) == ["27 02:30+0100", "28 03:00+0200", "29 02:30+0200"]


def test_a_time_that_the_clocks_repeat_is_not_doubled():
    assert shown("30 2 * * *", "2027-10-31T00:00Z", 2) == ["31 02:30+0200", "01 02:30+0100"]
    assert shown("30 2 * * *", "2027-10-31T02:10+01:00", 1) == ["01 02:30+0100"]


def test_an_hourly_job_misses_no_hour_when_the_clocks_go_back():
    assert shown("0 * * * *", "2027-10-30T23:30Z", 3) == ["31 02:00+0200", "31 02:00+0100", "31 03:00+0100"]


@given(
    st.sampled_from(
        [{"cron": "30 2 * * *"}, {"cron": "*/20 1-3 * * 0"}, {"every": "7h"}, {"at": "2027-10-31T02:30"}]
    ),
    st.integers(0, 300_000),
    st.integers(0, 300_000),
)
def test_a_backlog_collapses_to_exactly_its_last_occurrence(when, skip, span):
    start = instant("2027-10-29T00:00Z")
    timing, since = read_timing(start, **when, zone=BERLIN), start + skip
    walked = [t for t in islice(occurrences(timing, since), 30) if t <= since + span]
    assert timing.latest(since, since + span) == max(walked, default=None)


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ({}, "Say when"),
        ({"cron": "* * * * *", "every": "1h"}, "Say when"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "61 * * * *"}, "minute"),
        ({"cron": "0 0 30 2 *"}, "day-of-month"),
        ({"every": "0s"}, "not an interval"),
        ({"every": "5"}, "not an interval"),
        ({"at": "tomorrow"}, "not a time"),
        ({"at": "2020-01-01T09:00"}, "future"),
        ({"at": "0001-01-01"}, "future"),
        ({"at": "2027-03-28T02:30", "zone": BERLIN}, "clocks skip"),
        ({"every": "1h", "zone": "Europe"}, "no time zone"),
        ({"every": "1h", "zone": "../Berlin"}, "no time zone"),
    ],
)
def test_a_wrong_time_is_refused_with_its_cause(when, said):
    with pytest.raises(UsageError, match=said):
        read_timing(instant("2027-01-01T00:00Z"), **when)


_FIELD = st.text("0123456789*/,-#LW²", min_size=1, max_size=4) | st.just("*")


@given(
    st.sampled_from(["cron", "every", "at"]),
    st.text(max_size=20) | st.lists(_FIELD, min_size=5, max_size=5).map(" ".join) | st.datetimes().map(str),
)
def test_no_text_gives_a_traceback_or_a_schedule_that_never_fires(kind, text):
    now = instant("2027-01-01T00:00Z")
    try:
        timing = read_timing(now, **{kind: text}, zone=BERLIN)
    except UsageError:
        return
    assert timing.after(now) > now


@pytest.mark.parametrize(
    ("text", "seconds"),
    {
        "30分钟": 1800,
        "１小时30分": 5400,
        "每2天": 172_800,
        "半小时": 1800,
        "2 hours": 7200,
        "1周": 604_800,
    }.items(),
)
def test_an_interval_is_not_refused_for_being_in_words(text, seconds):
    assert read_timing(0, every=text, zone="UTC").every == seconds


@pytest.mark.parametrize(
    ("text", "zone"),
    {"北京": "Asia/Shanghai", "北京时间": "Asia/Shanghai", "new york": "America/New_York"}.items(),
)
def test_a_zone_is_not_refused_for_being_a_city(text, zone):
    assert read_timing(0, every="1h", zone=text).zone == zone
