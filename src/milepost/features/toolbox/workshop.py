"""A tool being built: its layer, its sandbox and its checkpoints. All its state is on disk, for resuming."""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import subprocess
import sys
import uuid
from pathlib import Path

from milepost.disk import remove_tree, write_whole
from milepost.features.toolbox.clone import Origin, clone
from milepost.features.toolbox.github import github_of
from milepost.features.toolbox.mirror import mirror
from milepost.features.toolbox.relay import shields
from milepost.features.toolbox.sources import ToolSource
from milepost.features.toolbox.stored_tools import StoredTool, Toolbox
from milepost.messages import coded
from milepost.sandbox.base import SandboxSpec
from milepost.sandbox.layers import REPOSITORY, VENV, Layer, Needs, backend_kind, open_layer
from milepost.tools.base import ToolContext, ToolError

VERSION = re.compile(r"(?:[<>=!~]{0,2}\d{1,2}(?:\.(?:\d{1,3}|\*)){0,2},?){1,6}")
_CHECKPOINTS = 10
BASE_PACKAGES = "/var/lib/apt/base-packages"
REPOSITORY_ON_PATH = f"""echo {REPOSITORY} > "$(echo {VENV}/lib/*/site-packages)/repository.pth\""""
_APT = """#!/bin/sh
if [ ! -e /etc/apt/apt.conf.d/90milepost ]; then
    echo 'There is no Debian root yet. Run "apt-get update" with the shell tool to get one.' >&2
    exit 1
fi
export DEBIAN_FRONTEND=noninteractive FAKEROOTDONTTRYCHOWN=1
trust="Acquire::https::CaInfo=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}"
if [ "$1" != update ] && ! ls /var/lib/apt/lists/*Release >/dev/null 2>&1; then
    /usr/bin/apt-get -o "$trust" -qq update
fi
exec fakeroot "/usr/bin/${0##*/}" -o "$trust" -q "$@"
"""
_SHIMS = {"apt-get": _APT, "apt": _APT, "sudo": '#!/bin/sh\nexec env "$@"\n'}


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


class Workshop:
    def __init__(self, context: ToolContext) -> None:
        self.context, self.settings = context, context.settings
        self.folder = context.folder / "toolbox" / context.call
        self.layer = Layer(self.folder / "layer")
        self.made_by = f"{context.started.run}/{context.call}"
        spec = SandboxSpec(
            self.settings.sandbox,
            context.workspace,
            self.folder / "state",
            shields(context.started, context.workspace),
            on_status=context.notify,
            gate=context.gate,
        )
        self.sandbox = open_layer(self.layer, spec, writable=True)
        self._changing = asyncio.Lock()

    @property
    def ready(self) -> bool:
        return (self.folder / "origin.json").exists()

    @property
    def origin(self) -> Origin:
        return Origin.model_validate_json((self.folder / "origin.json").read_bytes())

    def stored(self) -> StoredTool | None:
        tools = Toolbox(self.context.started.owner).list()
        return next((tool for tool in tools if tool.made_by == self.made_by), None)

    async def prepare(self, source: ToolSource) -> None:
        """Clone, and make a virtual environment. What a killed attempt left is thrown away."""
        kind = backend_kind(self.settings.sandbox)
        await asyncio.to_thread(remove_tree, self.folder)
        origin = await clone(source, self.layer.files / "repo", await github_of(self.context), self.settings)
        self.context.notify(coded("tool.setting_up", source=origin.source, commit=origin.commit[:12]))
        for name in ("bin", "data"):
            (self.layer.files / name).mkdir()
        self.layer.set_needs(Needs(kind))
        for name, script in _SHIMS.items():
            await self.sandbox.write(f"/state/shims/{name}", script.encode())
        await self.run("chmod +x /state/shims/*")
        wanted = (await self.survey())["python"]
        try:
            await self.use_python(wanted)
        except ToolError:
            if not wanted:
                raise
            self.context.notify(coded("tool.other_python", wanted=wanted), warning=True)
            await self.use_python("")
        write_whole(self.folder / "origin.json", origin.model_dump_json().encode())

    async def survey(self) -> dict[str, str]:
        found: dict[str, str] = await self.sandbox.call("files.repository", "survey", {}, timeout=120)
        return found

    async def run(self, command: str) -> str:
        """For the toolbox's own commands, which must succeed."""
        result = await self.sandbox.run(command, timeout=self.settings.toolbox.timeout, max_output=200_000)
        if result.exit_code != 0:
            raise ToolError(result.output.strip()[-1500:] or f"This failed or timed out: {command}")
        return result.output.strip()

    async def use_python(self, wanted: str) -> None:
        """An empty virtual environment. A version that the machine lacks is downloaded into the layer."""
        before = self.layer.needs()
        python = await asyncio.to_thread(find_python, wanted) if before.backend == "bwrap" else ""
        request = shlex.quote(python or wanted or "python3")
        make = f"cd / && uv venv --quiet --no-config --clear --python {request}"
        try:
            await self._need(Needs(before.backend, python))
            await self.run(f"{make} /tmp/trial-venv")
        except ToolError:
            await self._need(before)
            raise
        try:
            await self.run(f"export UV_HTTP_RETRIES=0; rm -rf {VENV}; {make} --seed {VENV}")
        except ToolError:
            # With no index in reach pip comes from Python itself, and failing that there is `uv pip`.
            await self.run(f"rm -rf {VENV}; {make} {VENV} && (python -m ensurepip --default-pip || true)")
        await self.run(REPOSITORY_ON_PATH)

    async def _need(self, needs: Needs) -> None:
        if needs != self.layer.needs():
            await self.sandbox.close()
            self.layer.set_needs(needs)

    async def ensure_system(self) -> bool:
        """Move to a Debian root of the layer's own. False when that was done before."""
        from milepost.sandbox.debian import unpack_root

        async with self._changing:
            if self.layer.system.exists():
                return False
            if self.layer.needs().backend != "bwrap":
                raise ToolError("apt-get works only with --sandbox bwrap. Use pip, or build into /tool.")
            if self.settings.sandbox.network == "none" and not self.settings.sandbox.allow_hosts:
                raise ToolError("apt-get needs the network, which is off.")
            partial = self._scratch()
            partial.mkdir()
            await unpack_root(partial, self.context.notify)
            await self.sandbox.close()
            partial.rename(self.layer.system)
            await self.run(f"apt-mark showmanual > {BASE_PACKAGES}")
            return True

    def checkpoints(self) -> dict[str, Path]:
        """By the call that each came before, oldest first."""
        return {path.name.partition("-")[2]: path for path in sorted(self.folder.glob("checkpoints/*"))}

    async def checkpoint(self, call: str) -> None:
        async with self._changing:
            if call not in self.checkpoints():
                await asyncio.to_thread(self._save, call)

    def _save(self, call: str) -> None:
        earlier, partial = list(self.checkpoints().values()), self._scratch()
        number = int(earlier[-1].name.partition("-")[0]) + 1 if earlier else 0
        mirror(self.layer.folder, partial, earlier[-1] if earlier else None)
        (self.folder / "checkpoints").mkdir(exist_ok=True)
        partial.rename(self.folder / "checkpoints" / f"{number:06}-{call}")
        for old in earlier[: 1 - _CHECKPOINTS]:
            remove_tree(old.rename(self._scratch()))

    async def roll_back(self, checkpoint: Path) -> None:
        async with self._changing:
            await self.sandbox.close()
            await asyncio.to_thread(self._restore, checkpoint)

    def _restore(self, checkpoint: Path) -> None:
        restored, broken = self._scratch(), self._scratch()
        mirror(checkpoint, restored, self.layer.folder)
        if self.layer.folder.exists():
            self.layer.folder.rename(broken)
        restored.rename(self.layer.folder)
        remove_tree(broken)

    async def copy_layer(self, target: Path) -> None:
        """By hard links where it can be, so the copy must be dropped if set-up goes on."""
        async with self._changing:
            await self.sandbox.close()
            await asyncio.to_thread(mirror, self.layer.folder, target, self.layer.folder)

    async def discard(self) -> None:
        await self.sandbox.close()
        (self.folder / "origin.json").unlink(missing_ok=True)
        await asyncio.to_thread(remove_tree, self.folder)

    def _scratch(self) -> Path:
        return self.folder / f"partial-{uuid.uuid4().hex}"
