"""The base Python environment: built once, shared read-only by every sandbox."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from milepost.config import paths
from milepost.guest.documents.design import CHINESE_FONTS, MATPLOTLIB_STYLE
from milepost.locks import file_lock
from milepost.messages import coded
from milepost.sandbox.backend import Finding
from milepost.sandbox.base import SandboxError
from milepost.sandbox.variables import build_environment
from milepost.secrets import redact

LOCK = Path(__file__).with_name("environment.lock")
"""Written by scripts/lock from environment.txt."""

# A sandbox cannot cache bytecode here. The packages' own tests, which are much of the source, are never imported.
COMPILING = """
import compileall, re
compileall.compile_dir(".", maxlevels=99, rx=re.compile("/tests/"), quiet=2, workers=0)
"""

# matplotlib warns about every family that it cannot find, so only installed ones are named.
MATPLOTLIB_SETUP = f"""
import pathlib, sys
sys.path.append(sys.argv[1])
from matplotlib.font_manager import fontManager
installed = set(font.name for font in fontManager.ttflist)
families = ["sans-serif", *(name for name in {CHINESE_FONTS!r} if name in installed)]
pathlib.Path("matplotlibrc").write_text("font.family: " + ", ".join(families) + {MATPLOTLIB_STYLE!r})
"""


@dataclass(frozen=True)
class BaseEnvironment:
    python: Path
    packages: Path
    matplotlib: Path
    uv: Path


def ensure(on_status: Callable[[str], None]) -> BaseEnvironment:
    from uv import find_uv_bin

    python, packages, uv = _python(), _packages_folder(), Path(find_uv_bin())
    # A font installed later gets a new font list without a new environment.
    stamps = [(name, Path(name).stat().st_mtime_ns) for top in font_folders() for name, _, _ in os.walk(top)]
    matplotlib = packages.with_name(f"fonts-{digest(packages, stamps, MATPLOTLIB_SETUP)}")

    def install(folder: Path) -> None:
        options: list[str | Path] = ["--python", python, "--target", folder, "--requirement", LOCK]
        _run([uv, "pip", "install", *options], folder, build_environment())
        _run([python, "-S", "-I", "-c", COMPILING], folder, {})
        _make_scripts_portable(folder / "bin")

    def list_fonts(folder: Path) -> None:
        variables = {"MPLCONFIGDIR": str(folder), "HOME": str(Path.home()), "PATH": os.defpath}
        _run([python, "-S", "-I", "-c", MATPLOTLIB_SETUP, packages], folder, variables)

    try:
        if not packages.exists():
            on_status(coded("sandbox.building"))
            build_once(packages, install)
        if not matplotlib.exists():
            build_once(matplotlib, list_fonts)
    except OSError as error:
        raise SandboxError(
            coded("sandbox.cannot_write", parent=packages.parent, strerror=error.strerror)
        ) from error
    return BaseEnvironment(python, packages, matplotlib, uv)


def diagnose() -> Finding:
    folder = _packages_folder()
    detail = str(folder) if folder.exists() else coded("doctor.packages.not_built")
    return Finding(coded("doctor.packages"), True, detail)


def engines_folder() -> Path:
    folder = paths.cache() / "sandbox" / "engines"
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def font_folders() -> list[Path]:
    home = Path.home()
    return [
        Path("/usr/share/fonts"),
        Path("/usr/local/share/fonts"),
        home / ".fonts",
        home / ".local/share/fonts",
    ]


def python_files() -> list[Path]:
    """What the interpreter needs. Not its whole prefix, which can be ~/.local."""
    prefix = Path(sys.base_prefix).resolve()
    return [_python(), *(prefix / name for name in ("lib", "lib64", "include"))]


def _python() -> Path:
    """The interpreter behind any virtual environment."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def _packages_folder() -> Path:
    key = digest(LOCK.read_text(), sysconfig.get_config_var("SOABI"))
    return paths.cache() / "sandbox" / f"packages-{key}"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with file_lock(path.with_suffix(".lock")):
        yield


def build_once(folder: Path, build: Callable[[Path], None]) -> None:
    with locked(folder):
        if folder.exists():
            return
        for abandoned in folder.parent.glob(f"{folder.name}.partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A new name each time: the installer of a killed build may still be writing to the last.
        partial = folder.with_suffix(f".partial-{os.urandom(4).hex()}")
        partial.mkdir()
        try:
            build(partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _run(argv: list[str | Path], folder: Path, variables: dict[str, str]) -> None:
    done = subprocess.run(
        argv, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        cause = redact(" ".join(done.stderr.split()), by_shape=True)[-400:]
        raise SandboxError(coded("sandbox.cannot_build", cause=cause))


def _make_scripts_portable(folder: Path) -> None:
    """`pip` and the other scripts must run on each sandbox's own Python, not on the one that built them."""
    for script in filter(Path.is_file, list(folder.glob("*"))):
        first, _, rest = script.read_bytes().partition(b"\n")
        if first == b"#!/bin/sh" and rest.startswith(b"'''exec'"):
            first, rest = b"#!python", rest.split(b"\n", 2)[2]  # uv's form for long paths.
        if first.startswith(b"#!") and b"python" in first:
            script.unlink()  # It may be a hard link into uv's cache.
            script.write_bytes(b"#!/usr/bin/env python3\n" + rest)
            script.chmod(0o755)


def is_built() -> bool:
    return _packages_folder().exists()
