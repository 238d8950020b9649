"""What accounts have spent, by day, against their daily limits."""

from __future__ import annotations

import math
from collections import defaultdict
from datetime import datetime, timedelta

from pydantic import Field

from milepost.config.run import Limits
from milepost.config.zones import zone_named
from milepost.engine import budget
from milepost.events import Json, Usage, Value
from milepost.runs.accounts import account_of
from milepost.store.base import Store


class Day(Value):
    day: str
    cost: float = Field(0, description="US dollars. A model with no known price counts at a cautious one.")
    tokens: float = 0
    steps: float = 0
    time: float = Field(0, description="Seconds.")


class Spend(Value):
    today: Day
    limits: dict[str, float | None] = Field(description="Your own daily limits; null for none.")
    days: list[Day] = Field(description="Oldest first, by your account's clock, ending today.")
    by_account: dict[str, float] = Field(description="Dollars over all of `days`, as in the next two.")
    by_model: dict[str, float]
    by_schedule: dict[str, float]


class Spending:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits = store, limits

    def spend(self, owner: str, days: int, *, everyone: bool = False) -> Spend:
        today = datetime.now(budget.zone_of(self._store, owner)).date()
        names = [str(today - timedelta(back)) for back in reversed(range(days))]
        totals: dict[str, defaultdict[str, float]] = {name: defaultdict(float) for name in names}
        shares: dict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for key, record in self._store.records("spend").items():
            day, _, spender = key.partition(" ")
            if day in totals and (everyone or spender == owner):
                settled = _settled(record)
                shares["account"][account_of(spender)] += settled["cost"]
                for what, amount in settled.items():
                    kind, _, name = what.partition(" ")
                    (shares[kind] if name else totals[day])[name or kind] += amount
        rows = [Day(day=name, **amounts) for name, amounts in totals.items()]
        parts = {f"by_{kind}": dict(shares[kind]) for kind in ("account", "model", "schedule")}
        return Spend(today=rows[-1], limits=self.limits(owner), days=rows, **parts)

    def limits(self, owner: str) -> dict[str, float | None]:
        caps = budget.daily_caps(budget.allowed(self._limits, self._store, owner))
        return {what: cap if math.isfinite(cap) else None for what, cap in caps.items()}

    def zone(self, owner: str) -> str:
        return str(budget.zone_of(self._store, owner) or "")

    def set_zone(self, owner: str, name: str) -> None:
        """A new zone can start a new day. So only the machine's own user can change theirs, until `allow`."""
        zone = {"v": 1, "zone": zone_named(name)}
        if not (owner and self.zone(owner)):
            self._store.update_record(budget.ALLOWANCE, owner, lambda old: (old or {}) | zone)

    def allowance(self, owner: str) -> Json:
        """The daily limits that were set for this account alone."""
        return dict((self._store.record(budget.ALLOWANCE, owner) or {}).get("limits", {}))

    def allow(self, owner: str, limits: Json) -> None:
        """They hold for runs that start or resume from now on."""
        record = {"v": 1, "limits": Limits(**limits).model_dump(exclude_unset=True, exclude_none=True)}
        self._store.update_record(budget.ALLOWANCE, owner, lambda old: record)


def _settled(record: Json) -> dict[str, float]:
    """Without the worst cases that are held for attempts under way."""
    amounts = {what: amount for what, amount in record.items() if what != "held"}
    held = [Usage(**entry["worst"]) for entry in record.get("held", {}).values()]
    for what, field in (("cost", "charge"), ("tokens", "tokens"), ("steps", "steps")):
        amounts[what] = max(0, round(amounts.get(what, 0) - sum(getattr(each, field) for each in held), 9))
    return amounts
