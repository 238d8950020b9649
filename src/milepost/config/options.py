"""The short options that every way in offers, and the setting that each one changes."""

import difflib
import json
from typing import Any

from milepost.errors import UsageError
from milepost.events import Json

_SETTINGS = {
    "model": "model.name",
    "base_url": "model.base_url",
    "api_key_env": "model.api_key_env",
    "tool_mode": "model.tool_mode",
    "context_window": "model.context_window",
    "price": "model.price",
    "max_cost": "limits.max_cost",
    "max_tokens": "limits.max_tokens",
    "max_steps": "limits.max_steps",
    "max_time": "limits.max_time",
    "approve": "approve",
    "questions": "questions",
    "instructions": "instructions",
    "output_schema": "output_schema",
    "timezone": "timezone",
    "plan": "plan.enabled",
    "review_plan": "plan.review",
    "audit": "proof.audit",
    "may_change": "proof.may_change",
    "sandbox": "sandbox.backend",
    "network": "sandbox.network",
    "allow_hosts": "sandbox.allow_hosts",
    "mcp_config": "tools.mcp_config",
    "learn": "memory.learn",
}


def overrides(**options: Any) -> Json:
    """Options as nested settings. None and empty lists mean "not given"."""
    values: Json = {}
    for name, value in options.items():
        if name not in _SETTINGS:
            near = difflib.get_close_matches(name, _SETTINGS, n=1) or _SETTINGS
            raise UsageError(f"There is no option {name!r}. Did you mean {', '.join(near)}?")
        if value is None or value in ((), []):
            continue
        if name == "output_schema" and isinstance(value, dict):
            value = json.dumps(value, ensure_ascii=False)
        *sections, key = _SETTINGS[name].split(".")
        table = values.setdefault(sections[0], {}) if sections else values
        table[key] = list(value) if isinstance(value, tuple) else value
    return values
