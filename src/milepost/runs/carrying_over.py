"""What a new run takes from the conversation that it is begun in: the model and each restraint, but no grant."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

from milepost.config import Settings
from milepost.config.load import SETTINGS, merge, overlay, overrides
from milepost.events import Json

_CAPS = ("max_cost", "max_tokens", "max_steps", "max_time")
_STRICTEST_FIRST: dict[str, tuple[object, ...]] = {
    "approve": ("always", "risky", "never"),
    "network": ("none", "ask", "public"),
    "audit": ("always", "auto", "never"),
    "review_plan": (True, False),
    "learn": (False, True),
}


def carried_over(config: Settings, chosen: Json, present: Settings) -> Json:
    """The changes to the config for a new run: those `chosen` in this sitting, and those of the `present` run."""
    rivals = config, overlay(config, chosen)
    stricter = {
        name: _value(present, name)
        for name in (*_CAPS, *_STRICTEST_FIRST)
        if all(_laxity(present, name) < _laxity(rival, name) for rival in rivals)
    }
    return merge(chosen, overrides(**stricter)) | _model(config, present)


def _model(config: Settings, present: Settings) -> Json:
    name = present.model.name
    model = present.model.model_dump(mode="json", exclude_unset=True) | {"name": name}
    if name not in present.models:
        # A model with no address of its own would take that of the config's.
        return {"model": {"base_url": None} | model if config.model.base_url else model}
    if name in config.models:
        return {"model": model}
    return {
        "model": model,
        "models": {name: present.models[name].model_dump(mode="json", exclude_unset=True)},
    }


def _value(settings: Settings, name: str) -> Any:
    return reduce(getattr, SETTINGS[name].split("."), settings)


def _laxity(settings: Settings, name: str) -> float:
    value = _value(settings, name)
    if name in _STRICTEST_FIRST:
        return _STRICTEST_FIRST[name].index(value)
    return math.inf if value is None else float(value)
