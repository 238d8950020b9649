"""The models that a remote user may choose. Addresses and keys are the config file's."""

import re
from typing import Any

from milepost.config import Settings
from milepost.config.load import overrides
from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded
from milepost.models import default_model_name
from milepost.models.presets import PRESETS

_HOSTED_NAME = re.compile(r"(\w+)/\w[\w.:@/+-]*", re.ASCII)


def offered_models(settings: Settings) -> list[str]:
    """The default first."""
    return list(dict.fromkeys([settings.model.name or default_model_name(), *settings.models]))


def chosen(settings: Settings, model: str | None = None, *, any_hosted: bool = False, **options: Any) -> Json:
    """The options as changes to a run's settings. `any_hosted` also allows models that the config does not name."""
    if model and model not in (offered := offered_models(settings)):
        hosted = _HOSTED_NAME.fullmatch(model)
        if not any_hosted or not (model == "local" or (hosted and hosted[1] in PRESETS)):
            others = f", or PROVIDER/NAME with one of: {', '.join(PRESETS)}" if any_hosted else ""
            raise UsageError(
                coded(
                    "model.not_offered.here",
                    model=repr(model[:200]),
                    offered=", ".join(offered),
                    others=others,
                )
            )
    return overrides(model=model or None, **options)
