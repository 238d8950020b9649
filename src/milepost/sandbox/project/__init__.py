"""A developer's folder inside the sandbox: its toolchain, its installed packages and its secrets."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from milepost.config import Settings
from milepost.sandbox.project.survey import git_secrets, survey

if TYPE_CHECKING:
    from milepost.sandbox.project.secret_mask import SecretMask


def secret_mask_of(
    workspace: Path, settings: Settings, candidates: list[str] | None = None
) -> SecretMask | None:
    """None where there is nothing to hide."""
    if settings.sandbox.show_secrets:
        return None
    in_git = git_secrets(workspace)
    if not (candidates := survey(workspace).private if candidates is None else candidates) and not in_git:
        return None
    from milepost.sandbox.project.secret_files import read_secrets, texts_in
    from milepost.sandbox.project.secret_mask import SecretMask

    found = read_secrets(texts_in(workspace, candidates))
    values = found.values.union(*in_git.values())
    return SecretMask(replace(found, files=(*found.files, *in_git), values=values)) or None
