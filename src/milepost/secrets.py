"""Keeps keys out of logs, exports, errors and memory."""

import json
import os
import re
from typing import Any

MASK = "[secret removed]"
_SHORTEST = 8
_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD)S?(?:_ID)?$", re.IGNORECASE)
_TOKENS = {
    **{f"gh{kind}_": "[A-Za-z0-9]{30,}" for kind in "pousr"},
    "github_pat_": r"\w{30,}",
    "hf_": "[A-Za-z0-9]{30,}",
    "AKIA": r"[0-9A-Z]{16}\b",
    "AIza": r"[\w-]{35}",
    **{f"xox{kind}-": r"\d[\w-]{9,}" for kind in "abprs"},
}
"""How each begins, and what follows. Looking for the beginnings alone is many times quicker than the pattern."""
_SECRET_SHAPE = re.compile(
    rf"\b(?:{'|'.join(start + rest for start, rest in _TOKENS.items())})"
    # A user and a password, but not a port with more text after it, or a place left for a password.
    r"""|(?<=://)[^\s/:@"'\\<>]+:(?!\d+[,;|?#)]|\$?[{(]|\$[A-Z_]+@|%s@|%\()[^\s/@"\\<>]+(?=@)"""
)
_SK = re.compile(r"\bsk-([A-Za-z0-9_-]{20,})")
_SK_ISSUED = re.compile(
    r"(?:proj|svcacct|admin)-.*[A-Z0-9].{19}|ant-[a-z]+\d\d-|lf-[0-9a-f]{8}-"
    r"|(?:[a-z0-9]{1,8}-){0,2}(?=\d*[A-Za-z])[A-Za-z0-9]{32}"
)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[a-z]+|[A-Z]+?(?=[A-Z][a-z]{3})|[A-Z]+|\d+")
_KEY_OPENING = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_PIECE = re.compile(r"\\+[nrt]|(?P<end>-----END )|(?P<line>(?:[A-Za-z0-9+/=]|\\/)+)")
_KEY_LINE, _KEY_GAP = 40, 120
"""The least that a full line of a key holds, and the most that headers and quoting put between two."""
_known: tuple[str, ...] = ()
"""Longest first, since one secret may contain another."""


def protect(value: str) -> None:
    """Mask this value from now on. Call it for every credential that is read."""
    global _known
    if len(value) >= _SHORTEST:
        _known = tuple(sorted({*_known, value}, key=len, reverse=True))


def protect_environment() -> None:
    for name, value in os.environ.items():
        protect_named(name, value)


def protect_named(name: str, value: str) -> None:
    """Mask the value if the name is that of a secret."""
    if _SECRET_NAME.search(name) and not value.startswith("/"):
        protect(value)


def redact(text: str, *, by_shape: bool = False) -> str:
    """Mask known secrets and, with `by_shape`, whatever looks like a credential."""
    for secret in _known:
        text = text.replace(secret, MASK)
    if not by_shape:
        return text
    text = _without_private_keys(text)
    if "sk-" in text:
        text = _SK.sub(lambda found: MASK if _is_key(found[1]) else found[0], text)
    return _SECRET_SHAPE.sub(MASK, text) if any(start in text for start in (*_TOKENS, "://")) else text


def _is_key(body: str) -> bool:
    """What follows `sk-` in a key is random. In an address or a product code it is words and numbers."""
    jumbled = len(body) < 3.1 * len(_WORD.findall(body))  # Random text changes its kind of character often.
    like_a_code = body == body.upper() or (body == body.lower() and not body.isalnum())
    return (jumbled and not like_a_code) or bool(_SK_ISSUED.match(body))


def _without_private_keys(text: str) -> str:
    """Only the key's own lines go, so that JSON or code around them stays whole."""
    kept, done = [], 0
    for opening in _KEY_OPENING.finditer(text):
        for start, end in _key_lines(text, opening.end()) if opening.start() >= done else ():
            kept += [text[done:start], MASK]
            done = end
    return "".join([*kept, text[done:]])


def _key_lines(text: str, position: int) -> list[tuple[int, int]]:
    lines: list[tuple[int, int]] = []
    short: list[tuple[int, int]] = []
    for piece in _KEY_PIECE.finditer(text, position):
        if piece.start() - position > _KEY_GAP:
            break
        if piece["end"]:
            return lines + [(start, end) for start, end in short if end - start >= (4 if lines else 16)]
        line = piece["line"] or ""
        if len(line) >= _KEY_LINE and (lines or line.lower() != line != line.upper()):
            short, position = [], piece.end()
            lines.append(piece.span())
        elif line:
            short.append(piece.span())
    return lines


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
