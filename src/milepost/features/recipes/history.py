"""What is remembered of a recipe's runs."""

from __future__ import annotations

from collections.abc import Mapping

from milepost.events import Json
from milepost.store.base import Store

_KIND = "recipe_figures"


def record_last(store: Store, owner: str, name: str, run: str, figures: Mapping[str, str]) -> None:
    def change(old: Json | None) -> Json:
        # A run that is resumed must not be compared with itself.
        before = old.get("before") if old and old["run"] == run else old and old | {"before": None}
        return {"v": 1, "run": run, "figures": dict(figures), "before": before}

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
