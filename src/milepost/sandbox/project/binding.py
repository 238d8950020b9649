"""bubblewrap's arguments for a project: the folder at its real path, its toolchain and its layers."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from milepost.sandbox.backend import OWN, refuse_link
from milepost.sandbox.base import Project, SandboxSpec
from milepost.sandbox.project.toolchain import Toolchain, expose_interpreter, find_toolchain
from milepost.sandbox.project.worktree import git_mounts

_RECORDS = frozenset({"RECORD", ".package-lock.json", ".modules.yaml", ".yarn-integrity"})
_BY_PRODUCT = re.compile(r"__pycache__|\.cache|\.vite.*|\.tmp|\.lock|\.pnpm-workspace-state.*")
_PIP = '#!/bin/sh\nexec /state/venv/bin/python -m pip --python "$(command -v python3)" "$@"\n'


def layer_of(layers: Path, source: Path) -> Path:
    return layers / hashlib.sha256(os.fsencode(source)).hexdigest()[:16]


def is_changed(layer: Path, since: float = 0) -> bool:
    return any(changed >= since for _, changed in _files(layer / "upper"))


def holds_only_installs(folder: Path) -> bool:
    """An installer writes its record last, so a later file was changed by something else."""
    files = list(_files(folder))
    records = [changed for name, changed in files if name in _RECORDS]
    return bool(records) and max(changed for _, changed in files) <= max(records) + 0.05


def _files(upper: Path) -> Iterator[tuple[str, float]]:
    for folder, folders, names in os.walk(upper):
        folders[:] = [name for name in folders if not _BY_PRODUCT.fullmatch(name)]
        for name in names:
            with suppress(OSError):
                if not _BY_PRODUCT.fullmatch(name):
                    yield name, Path(folder, name).lstat().st_ctime


class Binding:
    def __init__(self, spec: SandboxSpec, project: Project, cleanup: ExitStack) -> None:
        self._spec, self._project = spec, project
        self._installs = list(project.installs)
        self.toolchain: Toolchain = find_toolchain(project.folder)
        for name in self._installs:
            with suppress(OSError):
                folder = project.folder / name
                # Beside source, only an environment's lib/python3.X is among the installs.
                venv = folder.parent.parent if (folder / "site-packages").is_dir() else folder
                expose_interpreter(venv, project.folder, self.toolchain)
        target = project.folder / "target"
        if (project.folder / "Cargo.toml").is_file() and not target.is_symlink():
            with suppress(OSError):
                target.mkdir(exist_ok=True)
                if not any(target.iterdir()):
                    self._installs = [*dict.fromkeys([*self._installs, "target"])]
                    if not project.borrowed:
                        cleanup.callback(_remove_if_empty, target)

    def toolchain_arguments(self, scratch: Path) -> list[str]:
        argv, toolchain = [], self.toolchain
        shown = [Path(name) for name in ("/usr", "/bin", "/lib")]
        for path in sorted(set(toolchain.shown)):
            if not any(map(path.is_relative_to, shown)):
                argv += ["--ro-bind", str(path), str(path)]
                shown.append(path)
        for link, real in sorted(toolchain.links.items()):
            if not any(map(link.is_relative_to, shown)):
                argv += ["--symlink", str(real), str(link)]
                shown.append(link)
        if toolchain.has_python:
            # uv makes environments that have no pip.
            (scratch / "pip").write_text(_PIP)
            (scratch / "pip").chmod(0o755)
            for name in ("pip", "pip3"):
                argv += ["--ro-bind", str(scratch / "pip"), f"{OWN}/project/{name}"]
        return argv

    def shield_arguments(self, probe: list[str]) -> list[str]:
        """To follow the mount of the workspace. `probe` starts a sandbox, given mounts and a command."""
        project, workspace = self._project, self._spec.workspace.resolve()
        folders = [project.folder / name for name in self._installs] + self.toolchain.layered
        caches = self.toolchain.caches
        built = project.layers.parent / "private" / "project"
        lent = project.borrowed and not built.is_symlink() and holds_only_installs(built)
        can_layer = bool(folders or caches or lent) and _can_layer(probe, project.layers)
        argv = []
        for folder in filter(Path.is_dir, folders):
            refuse_link(folder, inside=project.folder, outside=project.folder)
            refuse_link(folder, inside=project.folder, outside=workspace)
            argv += self._layer(folder, str(folder)) if can_layer else ["--ro-bind", str(folder), str(folder)]
        for cache, target in caches.items() if can_layer else ():
            refuse_link(Path(target), inside=Path("/state"), outside=self._spec.state.resolve() / "private")
            argv += self._layer(cache, target)
        if lent:  # The environment that uv built for a project with none.
            argv += (
                self._layer(built, "/state/project")
                if can_layer
                else ["--ro-bind", str(built), "/state/project"]
            )
        for name in () if project.borrowed else project.sealed:
            if (file := project.folder / name).is_file() and file == file.resolve():
                argv += ["--ro-bind", str(file), str(file)]
        for mount in git_mounts(self._spec, str(project.folder)):
            argv += ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]
        if (folders or lent) and not can_layer:
            self.toolchain.variables["UV_NO_SYNC"] = "1"
        return argv

    def _layer(self, source: Path, target: str) -> list[str]:
        layer = layer_of(self._project.layers, source)
        argv = ["--overlay-src", str(source)]
        if self._project.borrowed:
            # A check must not pass because the run edited the test runner.
            if (layer / "upper").is_dir() and (
                source in self.toolchain.caches or holds_only_installs(layer / "upper")
            ):
                argv += ["--overlay-src", str(layer / "upper")]
            layer = layer_of(self._spec.state.resolve() / "layers", source)
        return [*argv, "--overlay", *_folders(layer), target]


def _folders(layer: Path) -> list[str]:
    for name in ("upper", "work"):
        (layer / name).mkdir(parents=True, exist_ok=True)
    return [str(layer / "upper"), str(layer / "work")]


def _can_layer(probe: list[str], layers: Path) -> bool:
    """Overlays need bubblewrap 0.11, Linux 5.11, and a file system under them that allows it."""
    import tempfile

    from milepost.disk import remove_tree

    layers.mkdir(parents=True, exist_ok=True)
    trial = Path(tempfile.mkdtemp(dir=layers))
    try:
        (trial / "lower").mkdir()
        mount = ["--overlay-src", str(trial / "lower"), "--overlay", *_folders(trial), "/trial"]
        return not subprocess.run([*probe, *mount, "/bin/true"], env={}, capture_output=True).returncode
    finally:
        remove_tree(trial)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
