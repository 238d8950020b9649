"""Which instructions, tools and model a milestone gets."""

from __future__ import annotations

from collections.abc import Iterable

from milepost.config import Settings
from milepost.config.run import Profile
from milepost.engine import extension
from milepost.engine.catalog import call_tool, find_tools
from milepost.errors import UsageError
from milepost.events import RunStarted, ToolSpec
from milepost.messages import coded
from milepost.tools.asking import ask_human, task
from milepost.tools.base import Tool
from milepost.tools.files import edit_file, inspect_table, read_file, search_files, write_file
from milepost.tools.python import python
from milepost.tools.shell import shell

SANDBOX_TOOLS = {each.name: each for each in (shell, python, read_file, write_file, edit_file, inspect_table)}
_USUAL = SANDBOX_TOOLS | {each.name: each for each in (find_tools, call_tool, ask_human, task)}
_OWN = _USUAL | {search_files.name: search_files}
_BUILT_IN_PROFILES = {
    "general": "anything else",
    "analyst": "tables, statistics, charts and reports",
    "coder": "writing, fixing and testing code",
    "researcher": "finding and comparing sources on the web",
}


def profiles(settings: Settings) -> dict[str, Profile]:
    ours = {
        name: Profile(description=text, tools=usual_names(name)) for name, text in _BUILT_IN_PROFILES.items()
    }
    return ours | settings.profiles


def instructions_template(profile: str) -> str | None:
    return f"profile_{profile}" if profile in _BUILT_IN_PROFILES and profile != "general" else None


def usual_names(profile: str = "general") -> tuple[str, ...]:
    wanted = {profile, extension.EVERY_PROFILE}
    listed = (name for each in extension.installed() for name, by in each.listed.items() if wanted & {*by})
    return (*_USUAL, *listed)


def names_in(specs: Iterable[ToolSpec]) -> tuple[str, ...]:
    known = _known()
    return tuple(spec.name for spec in specs if spec.name in known)


def check_names(names: Iterable[str]) -> None:
    known = _known()
    if unknown := [name for name in names if name not in known and name != "submit"]:
        raise UsageError(coded("config.profile_tool", unknown=repr(unknown[0]), known=", ".join(known)))


def tools_named(names: Iterable[str], settings: Settings, started: RunStarted) -> list[Tool]:
    """Without those that the settings switch off."""
    check_names(names := list(names))
    found = dict(_OWN)
    for each in extension.installed():
        if each.listed.keys() & names:
            found |= {tool.name: tool for tool in each.tools(settings, started) if tool.name not in found}
    off = {"ask_human": not settings.questions, "task": not settings.limits.subagent_depth}
    return [found[name] for name in names if name in found and not off.get(name)]


def _known() -> list[str]:
    return [*_OWN, *(name for each in extension.installed() for name in each.listed)]
