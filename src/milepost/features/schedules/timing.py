"""When a schedule is due. Instants are whole seconds since 1970."""

from __future__ import annotations

import re
import unicodedata
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from milepost.config.zones import local_zone, zone_named
from milepost.errors import UsageError
from milepost.events import Value
from milepost.messages import coded

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT_WORDS = {
    "w": "weeks?|个?星期|周",
    "d": "days?|天|日",
    "h": "hours?|hrs?|个?小时|个?钟头|时",
    "m": "minutes?|mins?|分钟|分",
    "s": "seconds?|secs?|秒钟|秒",
}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_LAST_YEAR = 2099  # Temporal's calendars end soon after.


class Timing(Value):
    """A cron expression; or `start` and then `every` so many seconds; or `start` alone."""

    zone: str
    cron: str | None = None
    every: int | None = None
    start: int = 0

    def after(self, instant: float) -> int | None:
        """The first occurrence later than this."""
        if self.cron:
            times = (int(time.timestamp()) for time in CronSim(self.cron, self.local(instant)))
            # In an hour that the clock repeats, cronsim may offer the first pass's times again.
            return next((time for time in times if time > instant), None)
        if instant < self.start:
            return self.start
        return self.start + (int(instant - self.start) // self.every + 1) * self.every if self.every else None

    def latest(self, since: int, now: float) -> int | None:
        """The last occurrence in (since, now], found by halving, so that a long backlog costs little."""
        found, end = None, int(now)
        while since < end:
            middle = (since + end) // 2 if found else since
            if (time := self.after(middle)) is not None and time <= end:
                found = since = time
            else:
                end = middle
        return found

    def local(self, instant: float) -> datetime:
        return datetime.fromtimestamp(int(instant), ZoneInfo(self.zone))

    def __str__(self) -> str:
        return self.said

    @property
    def said(self) -> str:
        if self.cron:
            return f"{self.cron} ({self.zone})"
        if not self.every:
            return coded("schedule.cli.once")
        unit = next(unit for unit, size in _UNITS.items() if self.every % size == 0)
        return coded(f"schedule.every.{unit}", count=self.every // _UNITS[unit])


def read_timing(
    now: float,
    *,
    cron: str | None = None,
    every: str | None = None,
    at: str | None = None,
    zone: str | None = None,
) -> Timing:
    """With `every`, `at` is the first time."""
    if bool(cron) == bool(every or at):
        raise UsageError(coded("schedule.when"))
    zone = zone_named(zone or local_zone())
    if cron:
        return _cron(cron, zone, now)
    seconds = _interval(every) if every else None
    start = _instant(at, ZoneInfo(zone), now) if at else int(now) + (seconds or 0)
    return Timing(zone=zone, every=seconds, start=start)


def retimed(
    old: Timing, now: float, *, cron: str | None, every: str | None, at: str | None, zone: str | None
) -> Timing:
    """The timing after an edit. An interval that is given again keeps its beat."""
    zone = zone_named(zone or old.zone)
    if not (cron or at) and (not every or _interval(every) == old.every):
        return old.model_copy(update={"zone": zone})
    return read_timing(now, cron=cron, every=every, at=at, zone=zone)


def _cron(text: str, zone: str, now: float) -> Timing:
    fields = _NICKNAMES.get(text.strip().lower(), text).split()
    timing = Timing(zone=zone, cron=" ".join(fields))
    try:
        if len(fields) != 5:
            raise CronSimError("It needs five fields")
        if timing.after(now) is None:
            raise CronSimError("That date never comes")
    except (CronSimError, ValueError) as error:
        raise UsageError(coded("schedule.cron", text=repr(text[:60]), cause=error)) from None
    return timing


def _interval(text: str) -> int:
    compact = re.sub("^(every|每隔?)", "", "".join(unicodedata.normalize("NFKC", text).lower().split()))
    compact = re.sub("^半个?小时$", "30m", compact)
    for unit, words in _UNIT_WORDS.items():
        compact = re.sub(rf"(?:^|(?<=\d))(?:{words})", unit, compact)
    compact = f"1{compact}" if compact in _UNITS and len(text.strip()) > 1 else compact
    if re.fullmatch(r"(?:[0-9]{1,9}[wdhms])+", compact):
        seconds = sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", compact))
        if 0 < seconds <= 3650 * _UNITS["d"]:
            return seconds
    raise UsageError(coded("schedule.interval", text=repr(text[:60])))


def _instant(text: str, zone: ZoneInfo, now: float) -> int:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(coded("schedule.time", text=repr(text[:60]))) from None
    time = time if time.tzinfo else time.replace(tzinfo=zone)
    if not 1970 < time.year <= _LAST_YEAR or int(time.timestamp()) <= now:
        raise UsageError(coded("schedule.past", time=time.isoformat(), last_year=_LAST_YEAR))
    if time.astimezone(UTC).astimezone(time.tzinfo).time() != time.time():
        raise UsageError(coded("schedule.skipped_time", time=text.strip(), zone=zone.key))
    return int(time.timestamp())
