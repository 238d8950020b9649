"""/memory, in the terminal and in editors."""

from milepost.runs.slash import Command, Place


def _memory(place: Place, _: str) -> str:
    from milepost.features.memory.applying import what_applies
    from milepost.runs.conversation import Conversation

    assert isinstance(place, Conversation)
    return what_applies(place)


commands = [Command("memory", only="local", obey=_memory, any_time=True)]
