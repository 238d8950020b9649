"""What is remembered of a recipe's runs: the last one's figures, and the periods that it has been run for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from milepost.events import Json, Note
from milepost.proof.wording import note
from milepost.store.base import Store

_KIND = "recipe_figures"


@dataclass(frozen=True)
class Period:
    name: str
    """A month or a day, in ISO's form."""
    inputs: str
    """The digests of what was handed in for it."""


def staleness(now: Period, saved: Period, last: Json, *, on_purpose: bool) -> list[Note]:
    """To fill in a period that was skipped is usual, and so is another try at the one in hand."""
    known = {saved.name: saved.inputs} | last.get("periods", {})
    if same := [each for each, inputs in known.items() if each < now.name and inputs == now.inputs != ""]:
        return [note("recipe_same_inputs", period=now.name, other=min(same))]
    is_done = now.name in known or now.name < saved.name
    if is_done and now.name < max(known) and now.name != last.get("period") and not on_purpose:
        return [note("recipe_earlier_period", period=now.name, latest=max(known))]
    return []


def with_period(last: Json, period: Period | None) -> Json:
    """The `periods` that have been run, and the `period` in hand."""
    known = {"period": last.get("period", ""), "periods": last.get("periods", {})}
    return (
        {"period": period.name, "periods": known["periods"] | {period.name: period.inputs}}
        if period
        else known
    )


def record_last(
    store: Store, owner: str, name: str, run: str, figures: Mapping[str, str], **more: object
) -> None:
    def change(old: Json | None) -> Json:
        # A run that is resumed must not be compared with itself.
        before = old.get("before") if old and old["run"] == run else old and old | {"before": None}
        return {"v": 1, "run": run, "figures": dict(figures), "before": before, **more}

    store.update_record(_KIND, f"{name}/{owner}", change)


def last_before(store: Store, owner: str, name: str, run: str) -> Json | None:
    """The `run` and the `figures` of the last one other than this."""
    last = store.record(_KIND, f"{name}/{owner}")
    return last["before"] if last and last["run"] == run else last


def forget_last(store: Store, owner: str, name: str) -> None:
    store.update_record(_KIND, f"{name}/{owner}", lambda old: None)


def forget_run(store: Store, run: str) -> None:
    def without(old: Json | None) -> Json | None:
        if old and old["run"] == run:
            return old["before"] or None
        return old and old | {"before": None}

    for key, last in store.records(_KIND).items():
        if run in (last["run"], (last["before"] or {}).get("run")):
            store.update_record(_KIND, key, without)
