"""A run's settings: what it stores when it starts, and what they mean on the `machine` that drives it."""

from __future__ import annotations

from milepost.config import HOST_SECTIONS, Settings
from milepost.config.load import merge, overlay, validate
from milepost.config.run import DAILY_LIMITS
from milepost.engine.state import RunState
from milepost.events import Json
from milepost.models import default_model_name


def to_store(machine: Settings, changes: Json | None = None) -> Json:
    """The machine's settings with the changes, and the model decided."""
    settings = overlay(machine, changes or {})
    values = settings.model_dump(mode="json", exclude_unset=True, exclude=HOST_SECTIONS)
    values = merge(values, {"sandbox": {"network": settings.sandbox.network}})
    if not settings.model.name and not settings.model.base_url:
        return merge(values, {"model": {"name": default_model_name()}})
    return values


def changed(machine: Settings, stored: Json, changes: Json) -> Json:
    """Stored settings with changes, in which a model's name means what it does in the config now."""
    if changes.get("model"):
        stored = {name: value for name, value in stored.items() if name != "model"}
        changes = changes | {"model": to_store(machine, {"model": changes["model"]})["model"]}
    return merge(stored, _spelt_out(machine, changes))


def to_resume(machine: Settings, state: RunState, changes: Json | None) -> Json:
    """What a resume logs. An imported run's model is only history: it goes on with that of whoever resumes it."""
    changes = _spelt_out(machine, changes or {})
    if not state.imported:
        return changes
    own = {name: value for name, value in state.settings.items() if name != "model"}
    return to_store(machine, merge(own, changes))


def of_run(machine: Settings, state: RunState, changes: Json | None = None) -> Settings:
    return on_machine(
        machine, merge({} if state.imported else state.settings, to_resume(machine, state, changes))
    )


def on_machine(machine: Settings, stored: Json) -> Settings:
    """With the machine's own settings for what a run does not carry."""
    host = machine.model_dump(mode="json", exclude_unset=True, include=HOST_SECTIONS)
    own, daily = stored.get("limits", {}), machine.limits.model_dump(include=DAILY_LIMITS)
    if machine.fleet.temporal:
        # A worker's config may be silent on a cap that the run's owner has set.
        daily = {name: cap for name, cap in daily.items() if cap is not None}
    # Runs from before `ask` stored no network setting when they had the default.
    stored = merge({"sandbox": {"network": "public"}}, stored)
    return validate(stored | host | {"limits": own | daily}, "Options")


def _spelt_out(machine: Settings, changes: Json) -> Json:
    """A model that is named means what it would for a new run, in the config as it is now."""
    name = merge({}, changes).get("model", {}).get("name")
    present = machine.model_dump(mode="json", exclude_unset=True, include={"model", "models"})
    known: Json = {"model": present["model"]} if name and name == machine.model.name else {}
    if name in machine.models:
        known["models"] = {name: present["models"][name]}
    return merge(known, changes)
