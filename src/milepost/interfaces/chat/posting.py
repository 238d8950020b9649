"""Fits a message to a channel, and leaves it in the outbox."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from milepost import secrets
from milepost.events import Json
from milepost.interfaces.chat.channels.base import Channel
from milepost.interfaces.chat.wording import say
from milepost.runs import outbox
from milepost.runs.outbox import Button, Outgoing
from milepost.runs.records import Records

MENUS = "chat-menu"
_MENU_KEPT = 40
_FENCE = "```\n"


def post(
    store: Records,
    key: str,
    channel: Channel,
    to: str,
    message: Outgoing,
    files: Mapping[str, str] | None = None,
) -> None:
    """`files` gives each path's blob."""
    if not channel.has_buttons:
        message = _with_menu(store, f"{channel.name}:{to}", message)
    pieces = in_pieces(channel, message)
    if channel.bundles and pieces:
        pieces[-1] = pieces[-1].model_copy(update={"attached": dict(files or {})})
    else:
        common: Json = {"run": message.run, "language": message.language}
        pieces += [Outgoing(file=path, blob=blob, **common) for path, blob in (files or {}).items()]
    outbox.post(store, key, channel.name, to, pieces)


def in_pieces(channel: Channel, message: Outgoing) -> list[Outgoing]:
    """Buttons go on the last piece, after all that they are about."""
    start, end = message.markdown
    before, body, after = map(
        secrets.redact, (message.text[:start], message.text[start:end], message.text[end:])
    )
    text, start, end = before + body + after, len(before), len(before + body)

    def piece(first: int, last: int) -> tuple[str, tuple[int, int]]:
        low, high = (min(max(edge - first, 0), last - first) for edge in (start, end))
        in_code = (
            channel.dialect and start < first < end and len(re.findall(r"(?m)^ *```", text[start:first])) % 2
        )
        opening = _FENCE if in_code else ""
        return opening + text[first:last], (low, high + len(opening))

    def size(first: int, last: int) -> int:
        return units(channel.dialect.render(*piece(first, last)) if channel.dialect else text[first:last])

    pieces = [piece(*cut) for cut in cuts(text, channel.longest_text, size)]
    return [
        (message if n == len(pieces) else Outgoing(run=message.run)).model_copy(
            update={"text": t, "markdown": m}
        )
        for n, (t, m) in enumerate(pieces, 1)
    ]


def _with_menu(store: Records, place: str, message: Outgoing) -> Outgoing:
    """A number is never used twice in one place, so a late reply cannot decide a newer request."""
    decisions = [button for button in message.buttons if button.data.startswith(("yes:", "no:"))]

    def extend(old: Json | None) -> Json:
        menu = dict(old["numbers"]) if old else {}
        for button in decisions:
            menu.setdefault(button.data, max(menu.values(), default=0) + 1)
        return {"v": 1, "numbers": dict(sorted(menu.items(), key=lambda item: item[1])[-_MENU_KEPT:])}

    changes: dict[str, str | tuple[Button, ...]] = {"buttons": ()}
    if decisions:
        numbers = (store.update_record(MENUS, place, extend) or {})["numbers"]
        choices = "  ".join(f"{numbers[button.data]} = {button.label}" for button in decisions)
        changes["text"] = f"{message.text}\n\n{say(message.language, 'menu', choices=choices)}"
    return message.model_copy(update=changes)


def numbered(store: Records, place: str, text: str) -> str:
    """The data of the button that a numbered reply stands for, or nothing."""
    found = re.fullmatch(r"\s*(\d{1,6})[.。]?\s*", text)
    numbers = (store.record(MENUS, place) or {}).get("numbers", {}) if found else {}
    return next((str(data) for data, number in numbers.items() if found and number == int(found[1])), "")


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def cuts(text: str, longest: int, size: Callable[[int, int], int]) -> Iterator[tuple[int, int]]:
    """Ranges whose `size` is at most `longest`, cut after a line where possible. Blank ones are left out."""
    start = 0
    while start < len(text):
        end = min(start + longest, len(text))
        while end - start > 1 and (taken := size(start, end)) > longest:
            end = start + max(1, (end - start) * longest // taken)
        if end < len(text) and (line := text.rfind("\n", start, end)) > (start + end) // 2:
            end = line + 1 if size(start, line + 1) <= longest else end
        if text[start:end].strip():
            yield start, end
        start = end
