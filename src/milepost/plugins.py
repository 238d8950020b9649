"""Finds the features: the folders under features/, and the packages of the entry-point group `milepost.features`.

Nothing imports a feature by name. Each layer asks for the one file that concerns it; docs/contributing.md lists them.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from milepost import installation
from milepost.errors import UsageError
from milepost.messages import coded


@cache
def folders() -> dict[str, Path]:
    """By the name of each one's package."""
    found, unfit = installation.features()
    for name, value in unfit.items():
        raise UsageError(coded("plugin.not_a_package", name=name, value=value))
    return found


def has(feature: str) -> bool:
    """Whether one of our own is there, for a feature that can do without it."""
    return f"{installation.FEATURES}.{feature}" in folders()


def paths(name: str) -> list[Path]:
    """The file or folder of this name, in each feature that has one."""
    return [folder / name for folder in folders().values() if (folder / name).exists()]


@cache
def modules(name: str) -> tuple[ModuleType, ...]:
    """The module of this name, from each feature that has one."""
    packages = [package for package, folder in folders().items() if (folder / f"{name}.py").is_file()]
    return tuple(_load(package, name) for package in packages)


def _load(package: str, name: str) -> ModuleType:
    try:
        return import_module(f"{package}.{name}")
    except Exception as error:
        if package.startswith(f"{installation.FEATURES}."):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(coded("plugin.cannot_load", package=package, cause=cause)) from error
