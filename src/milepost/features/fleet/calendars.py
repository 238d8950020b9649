"""A timing as Temporal's calendars.

Temporal skips a time that the clocks skip, may ring only the second pass of one that they repeat,
and reads day fields unlike cron.
So these ring at every occurrence and perhaps more often, and the stored schedule says what is due.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from cronsim import CronSim
from temporalio.client import ScheduleCalendarSpec, ScheduleIntervalSpec, ScheduleRange, ScheduleSpec

from milepost.features.schedules.timing import Timing

_DAY, _QUARTER = 86_400, 900
_MOST_IN_REPEAT = 8


def spec_of(timing: Timing, now: float) -> ScheduleSpec:
    if timing.cron:
        cron = CronSim(timing.cron, timing.local(now))
        changes = list(_clock_changes(timing, int(now)))
        return ScheduleSpec(
            calendars=[*_usual(cron), *_after_gaps(timing, cron, changes)],
            intervals=list(_in_repeats(timing, changes)),
            time_zone_name=timing.zone,
        )
    start = datetime.fromtimestamp(timing.start, UTC)
    if timing.every:
        every, offset = timedelta(seconds=timing.every), timedelta(seconds=timing.start % timing.every)
        return ScheduleSpec(intervals=[ScheduleIntervalSpec(every, offset)], start_at=start)
    parts = {name: [getattr(start, name)] for name in ("second", "minute", "hour", "month", "year")}
    return ScheduleSpec(calendars=[_calendar(day_of_month=[start.day], **parts)])


def _usual(cron: CronSim) -> list[ScheduleCalendarSpec]:
    # "The last day" and "the last weekday" are negative; "the second Monday" is a pair.
    days = {day for given in cron.days for day in ([given] if given > 0 else range(26, 32))}
    weekdays = {(day[0] if isinstance(day, tuple) else day) % 7 for day in cron.weekdays}
    times = {"minute": cron.minutes, "hour": cron.hours, "month": cron.months}
    if cron.day_and:
        return [_calendar(day_of_month=days, day_of_week=weekdays, **times)]
    return [_calendar(day_of_month=days, **times), _calendar(day_of_week=weekdays, **times)]


def _clock_changes(timing: Timing, now: int) -> Iterator[tuple[int, int]]:
    """When the clocks change in the next ten years, and by how many seconds."""

    def shift(start: int, span: int) -> int:
        # Within one zone, Python's arithmetic is that of the clock's face.
        return int((timing.local(start + span) - timing.local(start)).total_seconds()) - span

    for day in range(now - now % _DAY, now + 3660 * _DAY, _DAY):
        if shift(day, _DAY):
            quarters = range(day, day + _DAY, _QUARTER)
            yield from ((start + _QUARTER, by) for start in quarters if (by := shift(start, _QUARTER)))


def _after_gaps(timing: Timing, cron: CronSim, changes: list[tuple[int, int]]) -> list[ScheduleCalendarSpec]:
    """Rings at the time of day to which the clocks jump forward, if they jump over one of the hours."""
    ends = set()
    for instant, by in changes:
        end = timing.local(instant)
        if any((end - timedelta(seconds=back)).hour in cron.hours for back in range(1, by, _QUARTER)):
            ends.add((end.month, end.hour, end.minute))
    return [_calendar(month=[month], hour=[hour], minute=[minute]) for month, hour, minute in sorted(ends)]


def _in_repeats(timing: Timing, changes: list[tuple[int, int]]) -> Iterator[ScheduleIntervalSpec]:
    """A calendar cannot tell the passes of a repeated hour apart. An interval from 1970 names any instant."""
    for instant, by in changes:
        time: int | None = instant + by - 1
        for _ in range(_MOST_IN_REPEAT):
            if time and (time := timing.after(time)) and time < instant - by:
                yield ScheduleIntervalSpec(timedelta(seconds=time))


def _calendar(**fields: Iterable[int]) -> ScheduleCalendarSpec:
    ranges = {name: [ScheduleRange(value) for value in sorted(values)] for name, values in fields.items()}
    return ScheduleCalendarSpec(comment=None, **ranges)
