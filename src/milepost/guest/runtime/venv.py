"""The private virtual environment over the base packages.

It is written from inside because commands can plant links in it, which the host must never follow.
"""

# Importing pathlib would slow the helper's start.
# ruff: noqa: PTH101, PTH103, PTH105, PTH108, PTH110, PTH112, PTH113, PTH114, PTH115, PTH116, PTH120, PTH123, PTH208, PTH211

from __future__ import annotations

import os
import sys

_GUEST = os.path.dirname(os.path.dirname(__file__))
SPARE_LIBRARIES = f"{_GUEST}/spare"
"""In a container, the host's copy of what no tool can do without, for an image that lacks it."""


def make_venv(state: str, packages: str | None, matplotlib: str | None) -> None:
    """Write what is missing or out of date; installed packages stay."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    venv = f"{state}/venv"
    site = f"{venv}/lib/python{version}/site-packages"
    for folder in (site, f"{venv}/bin", f"{state}/home", f"{state}/matplotlib"):
        os.makedirs(folder, exist_ok=True)
    # An image that Milepost did not build has its packages where Python keeps them.
    foreign = packages is not None and not os.path.isdir(packages)
    _write(
        f"{venv}/pyvenv.cfg",
        f"home = {os.path.dirname(sys.executable)}\ninclude-system-site-packages = {str(foreign).lower()}\n"
        f"version = {version}.{sys.version_info.micro}\n",
    )
    for name in ("python", "python3", f"python{version}"):
        _link(f"{venv}/bin/{name}", sys.executable)
    _link(f"{site}/milepost_guest", _GUEST)
    recording = "__import__('milepost_guest.record.start').record.start.in_script()"
    _write(f"{site}/milepost-record.pth", f"import os; 'MILEPOST_RECORD' in os.environ and {recording}\n")
    if packages:
        _write(f"{site}/milepost-base.pth", f"import site; site.addsitedir({packages!a})\n")
        _write(f"{site}/milepost-spare.pth", f"import sys; sys.path.append({SPARE_LIBRARIES!a})\n")
    if matplotlib and os.path.isdir(matplotlib):
        for name in os.listdir(matplotlib):
            with open(f"{matplotlib}/{name}", encoding="utf-8") as file:
                _write(f"{state}/matplotlib/{name}", file.read())


def _write(path: str, text: str) -> None:
    data = os.fsencode(text)
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read(len(data) + 1) == data:
                return
    replace_file(path, data)


def _link(path: str, target: str) -> None:
    if not os.path.islink(path) or os.readlink(path) != target:
        os.symlink(target, temporary := f"{path}.{os.urandom(4).hex()}")
        os.replace(temporary, path)


def replace_file(path: str, data: bytes) -> None:
    """Write beside the file and rename, so that a full disk leaves the old content."""
    temporary = f"{os.path.dirname(path)}/.milepost-{os.urandom(4).hex()}"
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if os.path.exists(path):
            os.chmod(temporary, os.stat(path).st_mode & 0o777)
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)
