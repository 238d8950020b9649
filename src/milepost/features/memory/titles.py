"""What the run that makes a skill is called."""

from collections.abc import Sequence

from milepost.events import ToolCall
from milepost.messages import Coded, coded


def title(action: ToolCall, _files: Sequence[str]) -> Coded | None:
    if action.name == "call_tool" and action.arguments["name"] == "distil_skill":
        return coded("skill.goal", run=action.arguments["arguments"]["run"])
    return None
