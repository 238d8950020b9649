"""The one place that asks whether a model is small."""

from milepost.engine.extension import Extension
from milepost.engine.strategy import Strategy
from milepost.models.base import ModelInfo


class Small(Extension):
    def strategy(self, model: ModelInfo) -> Strategy | None:
        if not model.small:
            return None
        from milepost.features.small.strategy import ScriptWriter, SmallModel

        return ScriptWriter() if model.writes_code else SmallModel()


extension = Small()
