"""All that the host asks of a recipe's sandbox. One worker serves it, so each library is imported once."""

from __future__ import annotations

import hashlib
import importlib
import os
import shutil
import sys
from functools import cache
from pathlib import Path
from typing import Any

from ..web.downloads import download
from .expected_layout import conform
from .matches import count_matches
from .runner import import_shared, reply, start
from .shapes import describe
from .trial_inputs import alter, spoil

__all__ = [
    "alter",
    "conform",
    "count_matches",
    "describe",
    "digests",
    "download",
    "read",
    "reply",
    "spoil",
    "start",
]


def use_packages(folder: str) -> None:
    sys.path.insert(0, folder)
    os.environ["PYTHONPATH"] = folder
    os.environ["PATH"] = f"{folder}/bin:{os.environ['PATH']}"


def warm_up(source: str) -> None:
    """What would be done later, while another worker reads a long file."""
    import_shared(source)
    recording = ["record.frames"] if "pandas" in sys.modules else []
    for module in ("proof.deliverables", "kernel.expressions", *recording):
        importlib.import_module(f"..{module}", __package__)
    versions()


@cache
def versions() -> list[str]:
    from importlib.metadata import distributions
    from platform import python_version

    # Of two copies, the first on the path is the one that is imported.
    found = {each.name.lower(): each.version for each in reversed(list(distributions())) if each.name}
    return [f"python=={python_version()}", *(f"{name}=={found[name]}" for name in sorted(found))]


def clear(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def remove(names: list[str]) -> None:
    for name in names:
        shutil.rmtree(name) if Path(name).is_dir() else Path(name).unlink()


def lay(source: str, target: str, names: list[str]) -> None:
    """Leave nothing in `target` but hidden folders, and copies of these files or folders from `source`."""
    Path(target).mkdir(exist_ok=True)
    for path in Path(target).glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name in names:
        Path(target, name).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if Path(source, name).is_dir() else shutil.copyfile
        copy(Path(source, name), Path(target, name))


def compare(**tables: Any) -> dict[str, Any] | None:
    from ..proof import comparison

    return comparison.compare(**tables)


def move(source: str, target: str, copy: bool = False) -> None:
    """Of a folder, what is not there yet."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir() and (copy or Path(target).exists()):
        for name in os.listdir(source):  # noqa: PTH208
            move(f"{source}/{name}", f"{target}/{name}", copy)
    elif not Path(target).exists():
        (shutil.copyfile if copy else shutil.move)(source, target)


def digests(folder: str = ".") -> dict[str, str]:
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        for path in (Path(parent, name) for name in names):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as file:
                    found[str(path.relative_to(folder))] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def read(names: list[str]) -> dict[str, dict[str, Any]]:
    from ..proof import deliverables

    return deliverables.read(".", names)
