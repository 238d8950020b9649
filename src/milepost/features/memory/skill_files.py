"""Skills on disk: folders with a SKILL.md, read without following a link out of their root."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from milepost.errors import UsageError
from milepost.features.memory import files
from milepost.messages import coded
from milepost.sandbox.base import Sandbox
from milepost.store.nofollow import names_in
from milepost.text import brief

NAME = re.compile(r"\w[\w.-]{0,63}")
_MOST_FILES = 200
_MOST_BYTES = 16 * 2**20


@dataclass(frozen=True)
class SkillFolder:
    root: Path
    path: str
    """From the root to the skill's own folder."""

    def text(self) -> str:
        return files.decode(files.read_inside(self.root, f"{self.path}/SKILL.md") or b"")

    def contents(self) -> dict[str, bytes]:
        """Every file that is not hidden, SKILL.md included, by its path in the folder."""
        found: dict[str, bytes] = {}
        room = _MOST_BYTES
        with suppress(OSError), files.folder_inside(self.root, files.inside(self.root, self.path)) as top:
            for folder, children, names, _ in os.fwalk(".", dir_fd=top):
                children[:] = sorted(name for name in children if name[0] != "." and name != "__pycache__")
                for path in (Path(folder, name).as_posix() for name in sorted(names) if name[0] != "."):
                    if (data := files.read_inside(self.root, f"{self.path}/{path}", room + 1)) is not None:
                        found[path], room = data, room - len(data)
                    if room < 0 or len(found) > _MOST_FILES:
                        raise UsageError(coded("skill.too_large", path=self.path, most_files=_MOST_FILES))
        return found


def names_under(root: Path, path: str) -> list[str]:
    try:
        with files.folder_inside(root, files.inside(root, path)) as folder:
            return sorted(name for name in names_in(folder) if NAME.fullmatch(name))
    except OSError:
        return []


def parse(text: str) -> tuple[str, str]:
    """A SKILL.md's description and body."""
    import yaml

    front_matter, body = files.split(text)
    try:
        # The base loader makes strings and nothing else, whatever tags the file has.
        fields: Any = yaml.load(front_matter, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        # Many published skills have an unquoted colon in their description.
        fields = files.flat_fields(front_matter)
    description = fields.get("description") if isinstance(fields, dict) else None
    return brief(description if isinstance(description, str) else body, 1024), body


async def write_files(sandbox: Sandbox, folder: str, contents: Mapping[str, bytes]) -> None:
    for path, data in contents.items():
        await sandbox.write(f"{folder}/{path}", data)
    if scripts := [f"{folder}/{path}" for path, data in contents.items() if data.startswith(b"#!")]:
        await sandbox.run(shlex.join(["chmod", "+x", *scripts]), timeout=30)
