"""Fetching a heavy engine into the folder that all sandboxes share. No sandbox can write there."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from milepost.guest.engines import ENGINES, folder_name, lock
from milepost.messages import coded
from milepost.sandbox.backend import Launch
from milepost.sandbox.base import SandboxError
from milepost.sandbox.environment import build_once, engines_folder
from milepost.sandbox.variables import build_environment, certificate_bundle
from milepost.secrets import redact

_SCRIPT = Path(__file__).with_name("fetch_office.sh")
_REPORT_EVERY = 10
_MOST_SECONDS = 1800


def fetch(name: str, system: dict[str, str], launch: Launch, on_status: Callable[[str], None]) -> None:
    """`name` and `system` come from the sandbox, so they only choose among known things."""
    python, machine = system["python"], system["machine"]
    if name not in ENGINES or not re.fullmatch(r"3\.\d+ \w+", f"{python} {machine}"):
        raise SandboxError(coded("sandbox.unknown_engine"))
    engine = ENGINES[name]

    def build(folder: Path) -> None:
        from uv import find_uv_bin

        on_status(coded("sandbox.fetching", title=engine.title, megabytes=engine.megabytes))
        if engine.from_debian:
            (folder / "certificates.pem").write_text(certificate_bundle())
            argv = [*launch.on_its_system(folder), "sh", "-c", _SCRIPT.read_text(), "sh", *engine.packages]
        else:
            argv = [find_uv_bin(), "pip", "install", "--target", ".", "--only-binary", ":all:"]
            argv += ["--python-version", python, "--python-platform", f"{machine}-manylinux_2_28"]
            argv += ["--python", os.path.realpath(sys.executable), "--requirement", str(lock(name))]
        _run(
            argv,
            folder,
            lambda spent: on_status(coded("sandbox.still_fetching", title=engine.title, spent=spent)),
        )

    try:
        build_once(engines_folder() / folder_name(name, system), build)
    except (OSError, SandboxError) as error:
        raise SandboxError(
            coded("sandbox.cannot_fetch", title=engine.title, cause=error, by_hand=engine.by_hand)
        ) from None


def _run(argv: list[str], folder: Path, report: Callable[[str], None]) -> None:
    started = time.monotonic()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, cwd=folder, env=build_environment(), **streams) as process:  # type: ignore[call-overload]
        while True:
            try:
                output, _ = process.communicate(timeout=_REPORT_EVERY)
                break
            except subprocess.TimeoutExpired:
                if (spent := time.monotonic() - started) > _MOST_SECONDS:
                    process.kill()
                    raise SandboxError(coded("sandbox.fetch_timed_out")) from None
                report(f"{spent:.0f} s so far")
    if process.returncode:
        raise SandboxError(redact(" ".join(output.decode(errors="replace").split()), by_shape=True)[-300:])
