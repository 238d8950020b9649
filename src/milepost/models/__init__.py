"""Opens a model by its name. What each kind of model needs is imported only when it is opened."""

from milepost.config import keys
from milepost.config.model import ModelSettings
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.models.base import Model
from milepost.models.presets import PRESETS


def default_model_name() -> str:
    """The usual model of the first provider whose key is set, else `local`."""
    for provider, preset in PRESETS.items():
        if preset.default_model and any(keys.read(name) for name in preset.key_variables):
            return f"{provider}/{preset.default_model}"
    return "local"


def open_model(settings: ModelSettings, prompts: str | None = None) -> Model:
    """Makes no request. Raises UsageError for settings that cannot work. `prompts` is the user's folder."""
    if not settings.name:
        if settings.base_url:
            raise UsageError(coded("model.unnamed"))
        settings = settings.model_copy(update={"name": default_model_name()})
    provider = settings.name.partition("/")[0]
    if provider == "local":
        from milepost.models.local.model import open_local

        return open_local(settings, prompts)

    if provider in ("manual", "recorded"):
        from milepost.models.manual import open_manual

        return open_manual(settings)

    from milepost.models.endpoint import resolve_endpoint
    from milepost.models.plain_history import PlainHistory
    from milepost.models.remote import RemoteModel
    from milepost.models.thinking_room import ThinkingRoom

    endpoint = resolve_endpoint(settings)
    model: Model = PlainHistory(RemoteModel(endpoint))
    if settings.max_output is None:
        model = ThinkingRoom(model)
    if settings.tool_mode == "json":
        from milepost.models.json_mode import JsonMode

        return JsonMode(model, prompts)
    if settings.tool_mode == "auto":
        from milepost.models.auto_mode import AutoMode

        auto = AutoMode(model, prompts, watch_usage=not endpoint.hosted)
        if not model.info.small:
            return auto
        from milepost.models.small.code_mode import CodeMode

        return CodeMode(model, auto, prompts)
    return model
