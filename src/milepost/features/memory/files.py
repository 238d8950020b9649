"""Markdown files with front matter: reading them within bounds, and replacing them whole."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from milepost import secrets
from milepost.config import Settings
from milepost.disk import disk_errors, write_whole
from milepost.errors import UsageError
from milepost.guest.text import encoding
from milepost.messages import coded
from milepost.store.nofollow import open_file, open_folder

LONGEST = 200_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_STATED_SECRET = re.compile(
    r"(?:password|passwd|passphrase|api[ _-]?key|(?:secret|access)[ _-]?(?:key|token)|secret|密码|密钥|口令)"
    r"[\"']?\s*(?:[=:：是为]|\bis\b)\s*[\"'`]?(?![$/~<{(]|[\w.]+[(\[])(?=[!-~]*\d)(?=[!-~]*[a-z])[!-~]{6,}"
    r"|\bBearer (?=\S*\d)[\w.~+/-]{20,}",
    re.IGNORECASE,
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def without_secrets(text: str) -> str:
    return _STATED_SECRET.sub(secrets.MASK, secrets.redact(text, by_shape=True))


def refuse_secrets(text: str) -> None:
    if secrets.MASK in without_secrets(text):
        raise UsageError(coded("memory.secret"))


def require_learning(settings: Settings) -> None:
    if not settings.memory.learn:
        raise UsageError(coded("memory.off"))


def split(text: str) -> tuple[str, str]:
    """The front matter, which may be empty, and the body."""
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text.strip())


def flat_fields(front_matter: str) -> dict[str, Any]:
    """Read `key: value` lines. Unlike a YAML parser this is quick, and no slip of the hand breaks it."""
    fields = {}
    for line in front_matter.split("\n"):
        key, _, value = line.partition(":")
        try:
            fields[key.strip()] = json.loads(value)
        except (ValueError, RecursionError):
            fields[key.strip()] = value.strip()
    return fields


def join(fields: dict[str, Any], body: str) -> str:
    lines = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return f"---\n{lines}---\n{body}\n"


def decode(data: bytes) -> str:
    return encoding.decode(data).replace("\r\n", "\n").replace("\0", "")


def read_text(path: Path) -> str:
    """One of the user's own files; empty when it cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return decode(file.read(LONGEST))
    except OSError:
        return ""


def inside(root: Path, path: str) -> tuple[str, ...]:
    """The real way from `root` to a path. Raises OSError if a link leads out of `root`."""
    real_root, real = os.path.realpath(root), Path(os.path.realpath(root / path, strict=True))
    if not real.is_relative_to(real_root):
        raise PermissionError(f"{path} leads out of {root}")
    return real.relative_to(real_root).parts


@contextmanager
def folder_inside(root: Path, parts: tuple[str, ...]) -> Iterator[int]:
    """Open each step without following links, so that one swapped in after `inside` leads nowhere."""
    with ExitStack() as stack:
        folder = stack.enter_context(open_folder(root))
        for part in parts:
            folder = stack.enter_context(open_folder(part, folder))
        yield folder


def read_inside(root: Path, path: str, limit: int = LONGEST) -> bytes | None:
    """A file in a folder that a model may have written to; None if it is missing or lies outside."""
    try:
        *folders, name = inside(root, path)
        with folder_inside(root, tuple(folders)) as folder, open_file(name, folder) as file:
            return file.read(limit)
    except (OSError, ValueError):
        return None


def write(path: Path, data: str | bytes) -> None:
    with disk_errors(f"write {path}"):
        write_whole(path, data.encode(errors="replace") if isinstance(data, str) else data)
