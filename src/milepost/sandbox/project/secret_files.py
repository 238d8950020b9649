"""Reads the values out of files that hold secrets: `.env`, private keys, `.npmrc` and the like."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from milepost.guest.text.loopback import is_this_machine
from milepost.sandbox.project.survey import EXAMPLE

LARGEST = 256 * 1024
_SETTINGS = re.compile(r".*\.env.*|\.dev\.vars|\.flaskenv", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    r"""(?:^[ \t#;-]*(?:export[ \t]+)?|(?<=[{,])[ \t]*(?="))"""
    r"""(?P<entry>(?P<name>"[^"\n]{1,200}"[ \t]*[=:]|[^\s="]{1,200}[ \t]*=|[\w.-]{1,200}:(?=[ \t]))[ \t]*"""
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>[^']*)'|(?P<bare>[^\s{\[#].*?)(?=[ \t]+#|[ \t]*$)))""",
    re.MULTILINE,
)
_SECRET_NAME = re.compile(
    r"key|token|secret|pass|pwd|auth(?!or)|credential|salt|private|cookie|signing", re.I
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)-----END", re.DOTALL)
_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@|(?:^|\s)password[ \t]+([^\s=:]\S*)")
_PIECE = re.compile(r"[\w+-]{12,}", re.ASCII)
_COMMON = frozenset(
    {
        "password",
        "postgres",
        "changeme",
        "localhost",
        "development",
        "production",
        "required",
        "disabled",
        "database",
    }
)
_VARIABLE = re.compile(r"\$\{\w+\}|\$[A-Z_]+")


@dataclass(frozen=True)
class Secrets:
    files: tuple[str, ...] = ()
    values: frozenset[str] = frozenset()
    """Hidden wherever they stand."""
    entries: frozenset[tuple[str, str]] = frozenset()
    """A name as written, and its value. A value such as `true` is hidden only after its name."""


def texts_in(workspace: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: _text(workspace, name) for name in names}


def read_secrets(texts: dict[str, str]) -> Secrets:
    """`texts` are files by their paths."""
    examples = {name for name in texts if EXAMPLE.search(Path(name).name)}
    public = {entry for name in examples for entry, _ in _assignments(texts[name])}
    files, values, entries = [], set[str](), set[tuple[str, str]]()
    for name in sorted(texts.keys() - examples):
        found, assigned = set(_unnamed(Path(name), texts[name])), set[tuple[str, str]]()
        for (label, written), value in _assignments(texts[name]):
            named = bool(_SECRET_NAME.search(label))
            if (label, written) in public or _VARIABLE.fullmatch(value):
                continue
            if name.endswith((".pem", ".key", ".p8")) or not (named or _hides_all(Path(name).name)):
                continue
            assigned.add((label, written))
            found |= {value} if _stands_out(value, named) else set()
            found |= set(filter(is_random, _PIECE.findall(value)))
        if found or assigned:
            files.append(name)
            values |= found
            entries |= assigned
    return Secrets(tuple(files), frozenset(values), frozenset(entries))


def is_random(text: str) -> bool:
    """Random text changes its kind of character often; a name or a version does not."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)
    return len(text) >= 12 and " " not in text and len(runs) >= 5 and sum(map(len, runs)) < 3.5 * len(runs)


def _hides_all(name: str) -> bool:
    """The other files, such as `.npmrc`, hold plain settings too."""
    return bool(_SETTINGS.fullmatch(name)) or "secrets" in name.lower().split(".")


def _stands_out(value: str, named: bool) -> bool:
    """A value such as `postgres` or `3000` cannot be hidden everywhere without garbling the code."""
    if value.startswith(("/", "./", "../", "~/")) and not is_random(value):
        return False
    if named:
        word = re.fullmatch(r"[A-Za-z][a-z]*|[A-Z]+|\d+", value)
        return len(value) >= (8 if word else 6) and value.lower() not in _COMMON
    host = re.match(r"(?:\w+://)?([\w.-]+)", value)
    return len(value) >= 12 and not (host and is_this_machine(host[1]))


def _assignments(text: str) -> Iterator[tuple[tuple[str, str], str]]:
    for found in _ASSIGNMENT.finditer(text):
        if value := found["double"] or found["single"] or found["bare"]:
            written = found["entry"].removeprefix(found["name"]).lstrip()
            yield (found["entry"].removesuffix(written), written), value


def _unnamed(path: Path, text: str) -> Iterator[str]:
    for key in _PRIVATE_KEY.findall(text):
        yield from re.findall(r"[A-Za-z0-9+/=]{16,}", re.sub(r"\\[nr]", " ", key))
    passwords = [in_address or after_word for in_address, after_word in _PASSWORD.findall(text)]
    if path.name == ".pgpass":
        passwords += [line.split(":", 4)[-1] for line in text.splitlines()]
    if path.suffix == ".key" and len(text.split()) == 1:
        passwords.append(text.strip())
    yield from (word for word in passwords if _stands_out(word, True) and not _VARIABLE.fullmatch(word))


def _text(workspace: Path, name: str) -> str:
    """A link is followed only within the workspace, which is all that a command could read."""
    try:
        path = (workspace / name).resolve()
        if not (path.is_relative_to(workspace.resolve()) and path.is_file()) or path.stat().st_size > LARGEST:
            return ""
        return decoded(path.read_bytes())
    except (OSError, RuntimeError):
        return ""


def decoded(data: bytes) -> str:
    wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    return data.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")
