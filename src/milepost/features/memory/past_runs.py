"""The parts of a past run's entry. Its text is English, for a model; its layout lets a person read it in Chinese."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from milepost.events import Json
from milepost.features.memory import files
from milepost.features.memory.entries import Entry
from milepost.messages import Coded, coded, message_of, say

_LONGEST = 2000


def written(parts: Iterable[tuple[str, str]]) -> tuple[str, list[Json]]:
    """The text and the layout of parts, each a code and what it says. The layout says where that is in the text."""
    lines, layout, at = list[str](), list[Json](), 0
    for code, whole in parts:
        text = files.without_secrets(whole[: 2 * _LONGEST])[:_LONGEST].replace("\0", "")
        text = "\n".join(text.splitlines()).strip()
        lines.append(line := coded(code, text=text).rstrip())
        at += len(line)
        layout.append({"code": code, "start": at - len(text), "end": at})
        if (said := message_of(whole)).code and said == text:
            layout[-1]["text"] = {"code": said.code, "values": said.values}
        at += 1
    return "\n".join(lines), layout


def parts_of(entry: Entry) -> list[Coded]:
    """None for an entry that has no layout, as those of earlier releases, or whose file a person has edited."""
    with suppress(LookupError, TypeError, AttributeError, RecursionError):
        parts = []
        for place in entry.layout:
            values = {"text": place.get("text") or entry.text[place["start"] : place["end"]]}
            parts.append(Coded(say(place["code"], "en", values).rstrip(), place["code"], values))
        if "\n".join(parts) == entry.text:
            return parts
    return []
