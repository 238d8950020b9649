"""Completes /commands and @files."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from milepost.disk import with_home
from milepost.guest.listing import printable, walk
from milepost.messages import say
from milepost.runs import slash
from milepost.runs.conversation import Conversation
from milepost.text import MENTION, mentions

_MOST, _FRESH_SECONDS = 50, 3


def commands(language: str) -> dict[str, tuple[str, str]]:
    return slash.offered("local", language) | {"quit": ("", say("slash.quit", language))}


class Completions(Completer):
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._folder, self._names, self._listed_at = conversation.folder, list[str](), float("-inf")

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor
        if re.fullmatch(r"/[a-z]*", before):
            for name, (_, purpose) in commands(self._conversation.language).items():
                if name.startswith(before[1:]):
                    yield Completion(f"/{name}", -len(before), display_meta=purpose)
        elif (found := [*MENTION.finditer(before)]) and found[-1].end() == len(before) and not found[-1][1]:
            typed = found[-1][2]
            if typed.startswith(("/", "~", "../")):
                outside = PathCompleter(expanduser=True, get_paths=lambda: [str(self._folder)])
                yield from outside.get_completions(Document(typed), complete_event)
                return
            for name in self._matching(typed.lower()):
                yield Completion(f'"{name}"' if " " in name else name, -len(typed), display=name)

    def _matching(self, typed: str) -> list[str]:
        if time.monotonic() - self._listed_at > _FRESH_SECONDS:
            paths = walk(self._folder)
            self._names = [printable(path.relative_to(self._folder)) + "/" * path.is_dir() for path in paths]
            self._listed_at = time.monotonic()
        found = [name for name in self._names if typed in name.lower()]
        return sorted(found, key=lambda name: not Path(name).name.lower().startswith(typed))[:_MOST]


def mentioned_elsewhere(text: str, folder: Path) -> list[Path]:
    """The files that a message names outside the folder, which must be handed in."""
    paths = []
    for name in mentions(text):
        try:
            path = (folder / with_home(name)).resolve()
            if name.startswith(("/", "~/", "../")) and path.is_file() and not path.is_relative_to(folder):
                paths.append(path)
        except (OSError, ValueError, RuntimeError):
            continue
    return paths
