"""Hides a workspace's secrets in what comes out of its sandbox. Programs inside read the real files."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from milepost.sandbox.project.secret_files import Secrets, is_random
from milepost.secrets import MASK

_STEP = 6
_FRAGMENT = 2 * _STEP - 1
"""The shortest piece of a random value that is sure to be found."""
_FEW = 40
"""Of more values than this, as in a folder of test keys, the longest are looked for only as they are."""


class SecretMask:
    def __init__(self, secrets: Secrets | None = None) -> None:
        secrets = secrets or Secrets()
        self.files = secrets.files
        values = sorted(secrets.values, key=len)
        whole, self._random = set(values), set[str]()
        for value in values[:_FEW]:
            whole |= {json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe=""), value[::-1]}
            encoded = set(_encoded(value))
            whole |= encoded
            self._random |= encoded | ({value, value[::-1]} if is_random(value) else set())
        self._whole = sorted(whole, key=len, reverse=True)
        plain = {written.strip("\"'") for _, written in secrets.entries}
        alone = [re.escape(value) for value in plain if len(value) > 5 and not value.isdigit()]
        self._alone = re.compile(f"(?m)^(?:{'|'.join(alone)})$") if alone else None
        self._entries = [
            (name + value, re.compile(rf"(?<!\w){re.escape(name + value)}(?=[\s,;}}\"']|\\[nr]|$)"), name)
            for name, value in sorted(secrets.entries, key=lambda entry: -len(entry[1]))
        ]

    def __bool__(self) -> bool:
        return bool(self.files)

    def hide(self, text: str) -> str:
        for entry, pattern, name in self._entries:
            if entry in text:
                text = pattern.sub((name + MASK).replace("\\", r"\\"), text)
        text = self._alone.sub(MASK, text) if self._alone else text
        for value in self._whole:
            text = text.replace(value, MASK)
        for value in self._random if len(text) >= _FRAGMENT else ():
            text = _without_fragments(text, value)
        return text

    def hide_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.hide_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.hide_json(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value


def _encoded(value: str) -> Iterator[str]:
    """Hexadecimal, and base64 from each of the three places where a value can start in a file."""
    data = value.encode()
    yield data.hex()
    for skipped in range(3):
        whole = data[skipped:][: (len(data) - skipped) // 3 * 3]
        if len(whole) >= 6:
            yield base64.b64encode(whole).decode()


def _without_fragments(text: str, value: str) -> str:
    """Output is cut and wrapped, and test runners shorten long strings."""
    shortest = 2 * _FRAGMENT if re.fullmatch(r"([2-7][0-9a-f])+", value) else _FRAGMENT
    for offset in range(0, len(value) - _STEP + 1, _STEP):
        at = -1
        while (at := text.find(value[offset : offset + _STEP], at + 1)) >= 0:
            start, end, shift = at, at + _STEP, offset - at
            while start and start + shift and text[start - 1] == value[start - 1 + shift]:
                start -= 1
            while end < len(text) and end + shift < len(value) and text[end] == value[end + shift]:
                end += 1
            if end - start >= shortest:
                text, at = text[:start] + MASK + text[end:], start + len(MASK) - 1
    return text
