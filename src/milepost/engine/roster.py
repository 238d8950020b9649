"""The models of one run, opened on first use."""

from milepost.config import Settings
from milepost.config.load import for_address, inherited
from milepost.config.model import ModelSettings
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.models import open_model
from milepost.models.base import Model


class Roster:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._open: dict[tuple[str, bool], Model] = {}

    def get(self, name: str | None = None, *, patient: bool = True) -> Model:
        """The main model, or the one named. One that is not `patient` is retried only once."""
        key = (name or "", patient)
        if key not in self._open:
            chosen = self.settings_of(name or "")
            chosen = chosen if patient else chosen.model_copy(update={"retries": 1})
            self._open[key] = open_model(chosen, self._settings.prompts)
        return self._open[key]

    def check(self) -> None:
        """Fail now, not halfway through, on a model that is misnamed or cannot be held to a cost cap."""
        roles, limits = self._settings.roles, self._settings.limits
        names = [
            "",
            roles.planner,
            roles.actor,
            roles.summariser,
            roles.reviewer,
            roles.auditor,
            roles.items,
            roles.escalation,
            *roles.fallbacks,
        ]
        for name in {*names, *(profile.model for profile in self._settings.profiles.values())} - {None}:
            model = self.get(name)
            capped = limits.max_cost is not None or limits.daily_cost is not None
            if capped and not (model.info.cautious_price or model.price()):
                raise UsageError(coded("model.no_price", model=model.info.name))

    async def close(self) -> None:
        for model in self._open.values():
            await model.close()

    def settings_of(self, name: str) -> ModelSettings:
        main, named = self._settings.model, self._settings.models
        if name in ("", main.name):
            given = main.model_dump(exclude_unset=True, exclude={"name"})
            table = named.get(main.name)
            return (
                ModelSettings(**for_address(table.model_dump(exclude_unset=True), given) | given)
                if table
                else main
            )
        return named.get(name) or ModelSettings(**inherited(main.model_dump(exclude_unset=True), name))
