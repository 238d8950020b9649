"""Finds an interpreter on the host for the Python version that a repository wants."""

import os
import re
import subprocess
import sys
from pathlib import Path

VERSION = re.compile(r"(?:[<>=!~]{0,2}\d{1,2}(?:\.(?:\d{1,3}|\*)){0,2},?){1,6}")


def find_python(wanted: str) -> str:
    """Milepost's own if it fits, else one on PATH, of pyenv or of uv. Empty when there is none."""
    from uv import find_uv_bin

    own = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    # Anything else could be a path, which uv would run.
    if not VERSION.fullmatch(wanted):
        return str(own)
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    versions = sorted(pyenv.glob("versions/3.*/bin"), key=_numbers, reverse=True)
    folders = [own.parent, *versions, os.environ.get("PATH", os.defpath)]
    options = (
        "--system",
        "--no-project",
        "--no-config",
        "--no-python-downloads",
        "--python-preference=system",
    )
    done = subprocess.run(
        [find_uv_bin(), "python", "find", *options, wanted],
        cwd="/",
        env={**os.environ, "PATH": os.pathsep.join(map(str, folders))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return "" if done.returncode else str(Path(done.stdout.strip()).resolve())


def _numbers(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder.parent.name)]
