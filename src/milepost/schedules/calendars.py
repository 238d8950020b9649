"""A timing as Temporal's calendars.

Temporal skips a time that the clocks skip, repeats one that they repeat, and reads day fields unlike cron.
So these ring at every occurrence and perhaps more often, and the stored schedule says what is due.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from cronsim import CronSim
from temporalio.client import ScheduleCalendarSpec, ScheduleIntervalSpec, ScheduleRange, ScheduleSpec

from milepost.schedules.timing import Timing

_DAY, _QUARTER = 86_400, 900


def spec_of(timing: Timing, now: float) -> ScheduleSpec:
    if timing.cron:
        cron = CronSim(timing.cron, timing.local(now))
        calendars = [*_usual(cron), *_after_gaps(timing, cron, int(now))]
        return ScheduleSpec(calendars=calendars, time_zone_name=timing.zone)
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


def _after_gaps(timing: Timing, cron: CronSim, now: int) -> Iterator[ScheduleCalendarSpec]:
    """Rings at the time of day to which the clocks jump forward, if they jump over one of the hours."""
    ends = set()
    for day in range(now - now % _DAY, now + 5 * 366 * _DAY, _DAY):
        if timing.local(day).utcoffset() == timing.local(day + _DAY).utcoffset():
            continue
        for instant in range(day, day + _DAY, _QUARTER):
            before, after = timing.local(instant), timing.local(instant + _QUARTER)
            # Within one zone, Python's arithmetic is that of the clock's face.
            skipped = range(_QUARTER, int((after - before).total_seconds()), _QUARTER)
            if any((before + timedelta(seconds=step)).hour in cron.hours for step in skipped):
                ends.add((after.month, after.hour, after.minute))
    return (_calendar(month=[month], hour=[hour], minute=[minute]) for month, hour, minute in sorted(ends))


def _calendar(**fields: Iterable[int]) -> ScheduleCalendarSpec:
    ranges = {name: [ScheduleRange(value) for value in sorted(values)] for name, values in fields.items()}
    return ScheduleCalendarSpec(comment=None, **ranges)
