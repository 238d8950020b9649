"""What a run installed, which its recipe installs once and apart from its script."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from milepost.features.recipes.finished_run import FinishedRun

_PIP = re.compile(
    r"(?:(?:python3? +-m|uv) +)?\bpip3? +install((?: +(?:'[^'\n]*'|\"[^\"\n]*\"|(?!\d>)[^\s;&|<>'\")]+))+)"
)
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)(\[[\w,-]+\])?(?:[<>=!~][\w.,<>=!~+*-]+)?")


def without_installing(command: str) -> str:
    """Empty if it does nothing else."""
    rest = _PIP.sub("true", command)
    idle = rest != command and re.fullmatch(r"\s*true\b[^;&\n]*(?:&1[^;&\n]*)?\s*", rest)
    return "" if idle else rest.removeprefix("true && ")


def packages_of(source: FinishedRun, sandbox: Path) -> tuple[str, ...]:
    """What the run installed, at the versions that its sandbox still has."""
    sites = list(sandbox.glob("private/venv/lib/python*/site-packages"))
    records = (
        folder.name.removesuffix(".dist-info") for site in sites for folder in site.glob("*.dist-info")
    )
    versions = {_normal(name): version for name, _, version in (record.rpartition("-") for record in records)}
    found = {}
    for step in source.steps:
        for match in _PIP.finditer(step.code) if step.call.name in ("shell", "python") else ():
            words = shlex.split(match[1])
            for before, word in zip(["", *words], words, strict=False):
                wanted = _REQUIREMENT.fullmatch(word)
                if wanted and before not in ("-r", "-c", "-e", "-t", "--target"):
                    if version := versions.get(_normal(wanted[1])):
                        found[_normal(wanted[1])] = f"{wanted[1]}{wanted[2] or ''}=={version}"
                    elif not sites and step.call.ok:
                        found[_normal(wanted[1])] = word
    return tuple(found.values())


def _normal(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()
