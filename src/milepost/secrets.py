"""Keeps keys out of logs, exports, errors and memory."""

import json
import os
import re
from typing import Any

MASK = "[secret removed]"
_SHORTEST = 8
_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD)S?(?:_ID)?$", re.IGNORECASE)
_SECRET_SHAPE = re.compile(
    r"\b(?:sk-[A-Za-z0-9_-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|hf_[A-Za-z0-9]{30,}"
    r"|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|(?<=://)[^\s/:@]+:[^\s/@]+(?=@)"
)
_known: tuple[str, ...] = ()
"""Longest first, since one secret may contain another."""


def protect(value: str) -> None:
    """Mask this value from now on. Call it for every credential that is read."""
    global _known
    if len(value) >= _SHORTEST:
        _known = tuple(sorted({*_known, value}, key=len, reverse=True))


def protect_environment() -> None:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and not value.startswith("/"):
            protect(value)


def redact(text: str, *, by_shape: bool = False) -> str:
    """Mask known secrets and, with `by_shape`, whatever looks like a credential."""
    for secret in _known:
        text = text.replace(secret, MASK)
    return _SECRET_SHAPE.sub(MASK, text) if by_shape else text


def in_json(text: str) -> bool:
    """Whether JSON text holds a known secret. Much quicker than redacting to find out."""
    return any(json.dumps(secret, ensure_ascii=False)[1:-1] in text for secret in _known)


def redact_json(value: Any, *, by_shape: bool = False) -> Any:
    """Redact every string in plain data, and replace what UTF-8 cannot hold."""
    if isinstance(value, str):
        return redact(
            value if value.isascii() else value.encode(errors="replace").decode(), by_shape=by_shape
        )
    if isinstance(value, dict):
        return {redact_json(key): redact_json(item, by_shape=by_shape) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_json(item, by_shape=by_shape) for item in value]
    return value
