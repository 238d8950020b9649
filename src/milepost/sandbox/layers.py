"""A layer: a folder of installed software that any back end with mounts can put into a sandbox.

files/       appears as /tool: repo/, venv/, bin/, data/, env.sh
system/      a Debian root, present only once apt-get has been wanted
layer.json   what the layer needs of the machine; out of the sandbox's reach
"""

from __future__ import annotations

import json
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.disk import write_whole
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.sandbox.backend import Finding, Launch
from milepost.sandbox.base import Mount, Sandbox, SandboxError, SandboxSpec
from milepost.sandbox.choice import choose_backend

TOP = "/tool"
REPOSITORY = f"{TOP}/repo"
VENV = f"{TOP}/venv"


@dataclass(frozen=True)
class Needs:
    backend: str
    """`bwrap` or `container`: their systems differ, so what is built on one does not run on the other."""
    python: str = ""
    """An interpreter on the host, when the virtual environment rests on one."""


@dataclass(frozen=True)
class Layer:
    folder: Path

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def system(self) -> Path:
        return self.folder / "system"

    def needs(self) -> Needs:
        stored = json.loads((self.folder / "layer.json").read_text())
        return Needs(stored["backend"], stored["python"])

    def set_needs(self, needs: Needs) -> None:
        write_whole(self.folder / "layer.json", json.dumps({"v": 1, **asdict(needs)}).encode())


def backend_kind(settings: SandboxSettings) -> str:
    from milepost.sandbox.bwrap import Bubblewrap

    if settings.backend == "none":
        raise UsageError(coded("sandbox.needed"))
    return "bwrap" if isinstance(choose_backend(settings), Bubblewrap) else "container"


def open_layer(layer: Layer, spec: SandboxSpec, *, writable: bool = False) -> Sandbox:
    """Its commands come first on PATH. A writable layer is being set up, and is worked on from its repository."""
    from milepost.sandbox.client import HelperSandbox

    # What the user grants to their own commands is not for other people's code.
    settings = spec.settings.model_copy(update={"mounts": (), "env": {}})
    return HelperSandbox(replace(spec, settings=settings), _Layered(layer, writable))


@dataclass(frozen=True)
class _Layered:
    layer: Layer
    writable: bool

    def prepare(self, spec: SandboxSpec, scratch: Path, proxy: Path, cleanup: ExitStack) -> Launch:
        layer, needs = self.layer, self.layer.needs()
        if needs.backend != backend_kind(spec.settings):
            option = "bwrap" if needs.backend == "bwrap" else "docker or podman"
            raise UsageError(coded("sandbox.other_kind", option=option))
        mounts = (Mount(layer.files, TOP, self.writable), *_python_mounts(needs.python), *spec.mounts)
        system = Mount(layer.system, "/", self.writable) if layer.system.is_dir() else None
        spec = replace(spec, mounts=mounts, system=system)
        launch = choose_backend(spec.settings).prepare(spec, scratch, proxy, cleanup)
        # Milepost's own packages stay off PATH, so that a tool never leans on them unnoticed.
        hidden = (f"{launch.state}/venv/bin", f"{launch.packages}/bin")
        path = [folder for folder in launch.environment["PATH"].split(":") if folder not in hidden]
        shims = [f"{launch.state}/shims"] if self.writable else []
        variables = {
            "PATH": ":".join([*shims, f"{TOP}/bin", f"{VENV}/bin", *path]),
            "VIRTUAL_ENV": VENV,
            "BASH_ENV": f"{TOP}/env.sh",
            "UV_PYTHON_INSTALL_DIR": f"{TOP}/python",
        }
        folder = REPOSITORY if self.writable else launch.workspace
        return replace(launch, workspace=folder, environment=launch.environment | variables)

    def diagnose(self, settings: SandboxSettings) -> list[Finding]:
        return choose_backend(settings).diagnose(settings)


def _python_mounts(python: str) -> list[Mount]:
    """An interpreter works only at its own path. Not its whole prefix, which can be ~/.local."""
    if not python:
        return []
    program = Path(python)
    if not program.exists():
        raise SandboxError(coded("sandbox.no_python", python=python))
    prefix = program.parent.parent
    wanted = [] if prefix == Path("/usr") else [program, prefix / "lib", prefix / "lib64", prefix / "include"]
    return [Mount(path, str(path)) for path in wanted if path.exists()]
