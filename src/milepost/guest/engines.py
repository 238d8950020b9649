"""Heavy engines, which are fetched on first use. The sandbox says that it wants one, and the host fetches it."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

VARIABLE = "MILEPOST_ENGINES"
"""Names the folder that all sandboxes share, read-only."""


class Engine(NamedTuple):
    title: str
    megabytes: int
    packages: tuple[str, ...]
    from_debian: bool = False

    @property
    def by_hand(self) -> str:
        if self.from_debian:
            return "The user can install LibreOffice, or add it to sandbox.image_system_packages."
        return f"It can be installed in the sandbox with: pip install {' '.join(map(repr, self.packages))}"


ENGINES = {
    "typst": Engine("Typst, which writes PDF", 80, ("typst>=0.15,<0.16", "font-source-sans-pro")),
    "plotly": Engine("Plotly, which draws dashboards", 45, ("plotly==7.1.0",)),
    "ocr": Engine("RapidOCR, which reads scans", 380, ("rapidocr>=3.10,<4", "onnxruntime")),
    "office": Engine(
        "LibreOffice, which calculates workbooks and draws Office documents",
        320,
        (
            *(f"libreoffice-{part}-nogui" for part in ("calc", "writer", "impress", "math")),
            "fonts-crosextra-carlito",
        ),
        from_debian=True,
    ),
}

wanted: set[str] = set()
"""What the call in progress had to do without."""


def system() -> dict[str, str]:
    """What an engine must be built for."""
    import platform

    release = ""
    with suppress(OSError):
        release = platform.freedesktop_os_release().get("VERSION_ID", "")
    # Debian's packages are fetched less those that the system has, so each image needs its own.
    with suppress(OSError):
        release += f"-{Path('/opt/milepost/build/requirements.txt').stat().st_mtime:.0f}"
    return {"python": "{}.{}".format(*sys.version_info), "machine": platform.machine(), "release": release}


def lock(name: str) -> Path:
    """The versions of an engine's Python packages, written by scripts/lock."""
    return Path(__file__).with_name("locks") / f"{name}.lock"


def folder_name(name: str, system: dict[str, str]) -> str:
    import hashlib

    engine = ENGINES[name]
    # Debian withdraws a version when it mends it, so there the system's release is what holds it still.
    contents = engine.packages if engine.from_debian else lock(name).read_text()
    key = contents, system["machine"], system["release" if engine.from_debian else "python"]
    return f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"


def folder(name: str) -> Path | None:
    found = Path(os.environ.get(VARIABLE, "/nonexistent"), folder_name(name, system()))
    return found if found.is_dir() else None


def importable(name: str, module: str) -> bool:
    """Whether the engine's module can be imported now, be it fetched or installed by hand."""
    from importlib import invalidate_caches
    from importlib.util import find_spec

    if (found := folder(name)) and str(found) not in sys.path:
        sys.path.append(str(found))
    invalidate_caches()
    return find_spec(module) is not None
