"""What a person must do and give to set a channel up. The command line and the web app show the same."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path

from milepost.interfaces.chat.channels import catalog


@dataclass(frozen=True)
class Guide:
    steps: list[str]
    permissions: list[str]
    questions: dict[str, str]
    """The settings that have no default, each with its label."""
    variables: dict[str, str]
    """The settings that name a secret's variable, each with its default."""


def guide_to(name: str, language: str = "en") -> Guide:
    fields = catalog.table_of(name).model_fields
    written = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    entry = written.get("feishu" if name == "lark" else name, {})
    return Guide(
        [step[language == "zh"] for step in entry.get("steps", ())],
        entry.get("permissions", []),
        {key: field.description or key for key, field in fields.items() if field.is_required()},
        {
            key: field.default
            for key, field in fields.items()
            if key.endswith("_env") and not field.is_required()
        },
    )
