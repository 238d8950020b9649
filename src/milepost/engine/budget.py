"""Hard caps. An attempt's worst case is reserved before it is made, and its output is clamped to fit."""

from __future__ import annotations

import asyncio
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from zoneinfo import ZoneInfo

from milepost.config.model import Price
from milepost.config.run import Limits
from milepost.engine.endings import Halt
from milepost.engine.state import RunState
from milepost.events import Json, RunStopped, Usage
from milepost.messages import coded, message_of
from milepost.store.base import Store, UnknownRun

Amounts = dict[str, float]
Rates = tuple[float, float]
"""Dollars for a token of input, and of output."""
_LEAST_OUTPUT = 64
_TOKENS_PER_STEP = 40_000
ALLOWANCE = "allowance"
_HELD = "held"
"""In a day's record, the attempts under way. Its totals include their worst cases."""


def run_caps(limits: Limits) -> Amounts:
    steps = limits.max_steps or 300
    return {
        "cost": 5.0 if limits.max_cost is None else limits.max_cost,
        "tokens": limits.max_tokens or max(steps, 300) * _TOKENS_PER_STEP,
        "steps": steps,
        "time": limits.max_time or 2 * 3600,
    }


def daily_caps(limits: Limits) -> Amounts:
    """A default gives way to a larger cap on the run; a daily cap that was set does not."""
    run = run_caps(limits)
    return {
        "cost": max(50.0, run["cost"]) if limits.daily_cost is None else limits.daily_cost,
        "tokens": limits.daily_tokens or max(20_000 * _TOKENS_PER_STEP, run["tokens"]),
        "steps": limits.daily_steps or max(20_000, run["steps"]),
        "time": limits.daily_time or math.inf,
    }


def allowed(limits: Limits, store: Store, owner: str) -> Limits:
    """The daily limits that were set for one account take the place of the machine's.

    Only the machine's own user can lift a default, by a larger cap on a run.
    """
    defaults = {
        f"daily_{what}": cap for what, cap in daily_caps(Limits()).items() if owner and what != "time"
    }
    fixed = {name: cap for name, cap in defaults.items() if getattr(limits, name) is None}
    return limits.model_copy(update=fixed | (store.record(ALLOWANCE, owner) or {}).get("limits", {}))


@dataclass(frozen=True)
class Hold:
    """An attempt's claim on the budget. It is stored before the attempt, so it outlives a kill."""

    key: str
    day: str
    thread: str
    seq: int
    """The run's last event before the attempt."""
    worst: Usage


class _Crowded(Exception):
    """Other runs' attempts hold the room that this one wants."""


class Budget:
    def __init__(self, limits: Limits, state: RunState, store: Store) -> None:
        self._caps, self._daily = run_caps(limits), daily_caps(allowed(limits, store, state.started.owner))
        self._state, self._store, self._zone = state, store, zone_of(store, state.started.owner)
        self._in_flight: dict[str, Hold] = {}
        self._ticked = time.monotonic()
        self._seconds = state.elapsed
        self._unbooked = 0.0
        self._seconds_today = float((store.record("spend", self._today()) or {}).get("time", 0))

    def tick(self, *, working: bool = True) -> None:
        """Count the time since the last tick, and halt when it has run out."""
        now = time.monotonic()
        passed, self._ticked = (now - self._ticked) * working, now
        self._seconds += passed
        self._unbooked += passed
        if self._seconds >= self._caps["time"]:
            raise _reached("time", self._caps, daily=False)
        if self._seconds_today + self._unbooked >= self._daily["time"]:
            raise _reached("time", self._daily, daily=True)

    async def reserve(
        self,
        thread: str,
        ceiling: int,
        wanted: int,
        price: Price | None,
        *,
        priced: bool,
        on_wait: Callable[[], None],
        steps: int = 1,
    ) -> Hold:
        """`ceiling` bounds the input. The price is an assumed one unless `priced`."""
        rates = (max(price.input, price.cache_write or 0) / 1e6, price.output / 1e6) if price else (0.0, 0.0)
        caps, waited = _binding(self._caps, steps), False
        # What other attempts have reserved mostly comes back, so wait for it before giving up or clamping.
        while True:
            while (
                self._in_flight and min(_room(caps, self._spent(), ceiling, wanted, rates).values()) < wanted
            ):
                await asyncio.sleep(0.02)
            self.tick()
            output = _fit(caps, self._spent(), ceiling, wanted, rates, daily=False)
            try:
                return self._hold(thread, ceiling, output, rates, priced, steps)
            except _Crowded:
                if not waited:
                    on_wait()
                waited = True
                await asyncio.sleep(0.1)

    def _hold(self, thread: str, ceiling: int, wanted: int, rates: Rates, priced: bool, steps: int) -> Hold:
        daily = _binding(self._daily, steps)
        key, day, seq = os.urandom(6).hex(), self._today(), self._state.seq

        def take(abandoned: set[str]) -> Json:
            def change(record: Json | None) -> Json:
                totals, held = _split(record)
                tight = min(_room(daily, totals, ceiling, wanted, rates).values()) < wanted
                if tight and held.keys() - abandoned:
                    raise _Crowded
                output = _fit(daily, totals, ceiling, wanted, rates, daily=True)
                cost = ceiling * rates[0] + output * rates[1]
                money: Json = {"cost": cost} if priced else {"cost": None, "assumed_cost": cost}
                worst = Usage(
                    input_tokens=ceiling, output_tokens=output, steps=steps, estimated=True, **money
                )
                entry = {"run": self._state.id, "thread": thread, "seq": seq, "worst": worst.model_dump()}
                return _plus(totals, _amounts(worst)) | {_HELD: held | {key: entry}}

            return self._store.update_record("spend", day, change) or {}

        try:
            record = take(set())
        except _Crowded:
            held = _split(self._store.record("spend", day))[1]
            record = take({name for name, entry in held.items() if not self._is_running(entry["run"])})
        hold = self._in_flight[key] = _stored_hold(key, day, record[_HELD][key])
        return hold

    def dollars_left(self) -> float:
        """Under the run's cap and the day's."""
        today = _split(self._store.record("spend", self._today()))[0].get("cost", 0)
        return max(0.0, min(self._caps["cost"] - self._spent()["cost"], self._daily["cost"] - today))

    def _is_running(self, run: str) -> bool:
        try:
            return self._store.summary(run).status == "running"
        except UnknownRun:
            return False

    def settle(self, hold: Hold, used: Usage, model: str = "") -> None:
        """Replace an attempt's worst case with what it used, which the run's log must already hold."""
        causes = {"model": model, "schedule": self._state.started.schedule}
        shares = {f"{kind} {name}": used.charge for kind, name in causes.items() if name and used.charge}

        def change(record: Json | None) -> Json:
            totals, held = _split(record)
            if held.pop(hold.key, None):
                totals = _plus(_plus(totals, _amounts(hold.worst), -1), _amounts(used) | shares)
            return totals | ({_HELD: held} if held else {})

        self._in_flight.pop(hold.key, None)
        self._book(hold.day, change)

    def abandoned(self) -> list[Hold]:
        """The holds that an earlier driver of this run left behind."""
        return [
            _stored_hold(key, day, entry)
            for day, record in self._store.records("spend").items()
            for key, entry in record.get(_HELD, {}).items()
            if entry["run"] == self._state.id and key not in self._in_flight
        ]

    def book(self) -> None:
        """Add the time not yet booked to the day's record."""
        self._book(self._today(), lambda record: record or {})

    def _book(self, day: str, change: Callable[[Json | None], Json]) -> None:
        seconds, self._unbooked = self._unbooked, 0.0

        def with_time(old: Json | None) -> Json:
            record = change(old)
            return record | {"time": record.get("time", 0) + seconds}

        record = self._store.update_record("spend", day, with_time) or {}
        if day == self._today():
            self._seconds_today = record["time"]

    def _spent(self) -> Amounts:
        spent = _amounts(self._state.usage) | {"cost": self._state.known_cost}
        return reduce(_plus, (_amounts(hold.worst) for hold in self._in_flight.values()), spent)

    def _today(self) -> str:
        return day_of(self._state.started.owner, self._zone)


def _binding(caps: Amounts, steps: int) -> Amounts:
    return caps if steps else caps | {"steps": math.inf}


def _split(record: Json | None) -> tuple[Amounts, Json]:
    totals = dict(record or {})
    held = dict(totals.pop(_HELD, {}))
    return totals, held


def _stored_hold(key: str, day: str, entry: Json) -> Hold:
    return Hold(key, day, entry["thread"], entry["seq"], Usage(**entry["worst"]))


def _amounts(usage: Usage) -> Amounts:
    return {"cost": usage.charge, "tokens": usage.tokens, "steps": usage.steps}


def _plus(left: Amounts, right: Amounts, sign: int = 1) -> Amounts:
    return {key: left.get(key, 0) + sign * right.get(key, 0) for key in left | right}


def _room(caps: Amounts, spent: Amounts, ceiling: int, wanted: int, rates: Rates) -> Amounts:
    """The output tokens that each cap allows."""
    left = _plus(caps, spent, -1)
    money = left["cost"] - ceiling * rates[0]
    return {
        "steps": wanted if left["steps"] >= 1 else 0,
        "tokens": left["tokens"] - ceiling,
        "cost": money / rates[1] if rates[1] else wanted if money >= 0 or not rates[0] else 0,
    }


def _fit(caps: Amounts, spent: Amounts, ceiling: int, wanted: int, rates: Rates, *, daily: bool) -> int:
    room = _room(caps, spent, ceiling, wanted, rates)
    tightest = min(room, key=room.__getitem__)
    if room[tightest] < min(wanted, _LEAST_OUTPUT):
        raise _reached(tightest, caps, daily=daily)
    return int(min(wanted, room[tightest]))


def is_daily_limit(stop: RunStopped) -> bool:
    return stop.code in ("limit.daily_cost", "limit.daily")


def still_reached(stop: RunStopped, before: Limits, now: Limits, today: Amounts) -> bool:
    """Whether the cap that stopped a run certainly does so again. `today` is the account's spend."""
    if is_daily_limit(stop):
        return any(today.get(what, 0) >= cap > 0 for what, cap in daily_caps(now).items())
    old, new = run_caps(before), run_caps(now)
    stops = {what: message_of(_reached(what, old, daily=False).reason) for what in old}
    return any(
        (stop.code, stop.values) == (said.code, said.values) and new[what] <= old[what]
        for what, said in stops.items()
    )


def zone_of(store: Store, owner: str) -> ZoneInfo | None:
    """Where an account's days begin, if not on this machine's clock. No run can choose it, to get a new day."""
    name = (store.record(ALLOWANCE, owner) or {}).get("zone")
    return ZoneInfo(name) if name else None


def day_of(owner: str, zone: ZoneInfo | None = None) -> str:
    """The key of today's record of spend. Beside its totals, it has dollars under `model NAME` and `schedule ID`."""
    return f"{datetime.now(zone).date()} {owner}".strip()


def _reached(what: str, caps: Amounts, *, daily: bool) -> Halt:
    cap = f"{caps[what]:g}" if what in ("cost", "time") else f"{caps[what]:,.0f}"
    if not daily:
        return Halt("limit", coded(f"limit.{what}", cap=cap))
    if what == "cost":
        return Halt("limit", coded("limit.daily_cost", cap=cap))
    return Halt("limit", coded("limit.daily", cap=f"{cap} {what}", what=what))
