"""This very installation: the features that it has, and the command that adds an extra to it."""

import json
import re
import shlex
import sys
from importlib.metadata import EntryPoint, PackageNotFoundError, distribution, distributions
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

FEATURES = "milepost.features"
"""Our own features' package, and the entry-point group of other people's."""


def install_command(extra: str) -> str:
    try:
        installed = distribution("milepost")
    except PackageNotFoundError:
        return f'pip install ".[{extra}]"'
    by_uv = (installed.read_text("INSTALLER") or "").strip() == "uv"
    pip = (
        ["uv", "pip", "install", "--python", sys.executable]
        if by_uv
        else [sys.executable, "-m", "pip", "install"]
    )
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    folder = Path(unquote(urlsplit(origin.get("url", "")).path))
    if origin.get("dir_info", {}).get("editable") and folder.is_dir():
        return shlex.join([*pip, "-e", f"{folder}[{extra}]"])
    # The wheel may be gone, a branch may have moved, and the name on an index may be somebody else's.
    marker = re.compile(rf"""\s*;\s*extra == ["']{re.escape(extra)}["']""")
    return shlex.join(
        [*pip, *(marker.sub("", line) for line in installed.requires or () if marker.search(line))]
    )


def features() -> tuple[dict[str, Path], dict[str, str]]:
    """Each feature's folder by its package, and what each entry point names that is no package."""
    ours = sorted(Path(__file__).with_name("features").glob("*/__init__.py"))
    found, unfit = {f"{FEATURES}.{file.parent.name}": file.parent for file in ours}, {}
    for point in _entry_points():
        spec = find_spec(point.module)
        if spec and spec.origin and spec.submodule_search_locations:
            found[point.module] = Path(spec.origin).parent
        else:
            unfit[point.name] = point.value
    return found, unfit


def _entry_points() -> list[EntryPoint]:
    """Every run asks, and parsing all packages' entry points would take a twentieth of its start."""
    listed = (each for each in distributions() if FEATURES in (each.read_text("entry_points.txt") or ""))
    points = {point.name: point for each in listed for point in each.entry_points.select(group=FEATURES)}
    return [points[name] for name in sorted(points)]
