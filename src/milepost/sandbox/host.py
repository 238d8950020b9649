"""`--sandbox none`: the same helper on the host, with nothing hidden but the environment."""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.sandbox import environment
from milepost.sandbox.backend import GUEST, Finding, Launch, helper_command
from milepost.sandbox.base import SandboxSpec
from milepost.sandbox.variables import guest_environment


def _needs_linux() -> Finding:
    return Finding(
        coded("doctor.sandbox"), False, coded("doctor.host.needs_linux"), coded("doctor.host.use_container")
    )


class Host:
    def prepare(self, spec: SandboxSpec, scratch: Path, proxy: Path, cleanup: ExitStack) -> Launch:
        if sys.platform != "linux":
            unfit = _needs_linux()
            raise UsageError(coded("sandbox.host_unfit", detail=unfit.detail, fix=unfit.fix))
        base = environment.ensure(spec.on_status)
        workspace, state = str(spec.workspace.resolve()), str(spec.state.resolve() / "private")
        folders = [f"{base.packages}/bin", str(base.uv.parent), os.environ.get("PATH", os.defpath)]
        variables, commands = guest_environment(state, folders, str(environment.engines_folder())), {}
        if spec.project:
            from milepost.sandbox.project.commands import toolchain_variables
            from milepost.sandbox.project.toolchain import find_toolchain

            found = toolchain_variables(find_toolchain(spec.project.folder), variables["PATH"])
            commands = {name: re.sub(r"(^|:)/state/", rf"\1{state}/", text) for name, text in found.items()}
        return Launch(
            commands=commands,
            argv=helper_command(str(base.python), str(GUEST)),
            workspace=workspace,
            state=state,
            environment=variables,
            proxy=str(proxy),
            packages=str(base.packages),
            matplotlib=str(base.matplotlib),
            rlimits={"RLIMIT_DATA": spec.settings.memory_mb * 2**20},
            guardian=True,
            aliases={"/workspace": workspace} | {m.target: str(m.source.resolve()) for m in spec.mounts},
        )

    def diagnose(self, settings: SandboxSettings) -> list[Finding]:
        if sys.platform != "linux":
            return [_needs_linux()]
        return [Finding(coded("doctor.sandbox"), True, coded("doctor.host")), environment.diagnose()]
