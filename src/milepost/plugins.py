"""Finds the features: the folders under features/, and the packages of the entry-point group `milepost.features`.

Nothing imports a feature by name. Each layer asks for the one file that concerns it; docs/contributing.md lists them.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, distributions
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from milepost.errors import UsageError
from milepost.messages import coded

_GROUP = "milepost.features"


@cache
def folders() -> dict[str, Path]:
    """By the name of each one's package."""
    ours = sorted(Path(__file__).with_name("features").glob("*/__init__.py"))
    found = {f"{_GROUP}.{file.parent.name}": file.parent for file in ours}
    for point in _entry_points():
        spec = find_spec(point.module)
        if not (spec and spec.origin and spec.submodule_search_locations):
            raise UsageError(coded("plugin.not_a_package", name=point.name, value=point.value))
        found[point.module] = Path(spec.origin).parent
    return found


def _entry_points() -> list[EntryPoint]:
    """Every run asks, and parsing all packages' entry points would take a twentieth of its start."""
    listed = (each for each in distributions() if _GROUP in (each.read_text("entry_points.txt") or ""))
    points = {point.name: point for each in listed for point in each.entry_points.select(group=_GROUP)}
    return [points[name] for name in sorted(points)]


def has(feature: str) -> bool:
    """Whether one of our own is there, for a feature that can do without it."""
    return f"{_GROUP}.{feature}" in folders()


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
        if package.startswith(f"{_GROUP}."):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(coded("plugin.cannot_load", package=package, cause=cause)) from error
