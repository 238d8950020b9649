"""What the run that adds a tool is called."""

from collections.abc import Sequence

from milepost.events import ToolCall
from milepost.features.toolbox.sources import ADD
from milepost.messages import Coded, coded


def title(action: ToolCall, _files: Sequence[str]) -> Coded | None:
    if action.name == "call_tool" and action.arguments["name"] == ADD:
        return coded("tool.goal", source=action.arguments["arguments"]["source"])
    return None
