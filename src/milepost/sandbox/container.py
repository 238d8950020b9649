"""The Docker and Podman back ends: the helper is process 1 of a container with no network.

The container's input is the helper's pipe. When Milepost ends, however it ends, the pipe closes, the
helper exits and the engine removes the container.
"""

import csv
import io
import os
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from milepost.config import paths
from milepost.config.sandbox import SandboxSettings
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.sandbox import environment
from milepost.sandbox.backend import (
    GUEST,
    OWN,
    PATH,
    SYSTEM_PATH,
    Finding,
    Launch,
    etc_files,
    helper_command,
    limits_found,
    refuse_link,
)
from milepost.sandbox.base import Mount, SandboxError, SandboxSpec
from milepost.sandbox.container_engine import Runtime, find_runtime
from milepost.sandbox.image import PROXIES, ensure_image, image_name, is_present
from milepost.sandbox.variables import CERTIFICATE_FILES, certificate_bundle, guest_environment

_ISOLATION = (
    *("--network", "none", "--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--read-only"),
    # With SELinux the alternative is to relabel the user's own files.
    *("--security-opt", "label=disable", "--hostname", "sandbox"),
)
_LIFETIME = (
    *("--rm", "--interactive", "--pull", "never", "--stop-timeout", "0", "--no-healthcheck", "--init=false"),
    # An engine would otherwise keep a copy of all that crosses the pipe.
    *("--log-driver", "none"),
)


class Container:
    def __init__(self, name: str) -> None:
        self.name = name

    def prepare(self, spec: SandboxSpec, scratch: Path, proxy: Path, cleanup: ExitStack) -> Launch:
        if spec.system:
            raise UsageError(coded("sandbox.needs_bwrap"))
        try:
            runtime = find_runtime(self.name)
        except SandboxError as error:
            raise UsageError(
                coded("sandbox.no_engine", name=self.name, cause=error, fixes=_fix(self.name))
            ) from None
        image = ensure_image(runtime, spec.settings, spec.on_status)
        bundle = certificate_bundle()
        name = f"milepost-{os.urandom(8).hex()}"
        limits, rlimits = _limits(runtime, spec.settings)

        argv = [runtime.program, "run", "--name", name, *_LIFETIME, *_ISOLATION, *limits]
        argv += ["--user", "{}:{}".format(*runtime.user), *(["--userns", "host"] * runtime.remaps_users)]
        for mount in _mounts(spec, _shared_files(runtime, bundle)):
            argv += ["--mount", _mount_option(mount)]
        # `env -i` drops what engines add by themselves, such as the host's proxy and its password.
        argv += [
            "--workdir",
            "/",
            "--entrypoint",
            "/usr/bin/env",
            image,
            "-i",
            f"PATH={':'.join(SYSTEM_PATH)}",
        ]
        argv += helper_command("python3", f"{OWN}/host/milepost_guest")
        cleanup.callback(_remove, runtime, name)

        variables = guest_environment("/state", list(PATH))
        for variable in (*CERTIFICATE_FILES, "SSL_CERT_DIR"):
            variables.pop(variable, None)
        if bundle:
            variables |= dict.fromkeys(CERTIFICATE_FILES, f"{OWN}/host/certificates.pem")
        commands, rebuilding = {}, []
        if spec.project:
            from milepost.sandbox.project import commands as in_project

            rebuilding = in_project.rebuilding(spec.project.folder)
            path = f"/state/project/bin:/workspace/node_modules/.bin:{variables['PATH']}"
            commands = {"UV_PROJECT_ENVIRONMENT": "/state/project", "PATH": path}
            if any(command.startswith("uv ") for command in rebuilding):
                commands["VIRTUAL_ENV"] = "/state/project"
        return Launch(
            commands=commands,
            rebuilding=tuple(rebuilding),
            argv=argv,
            workspace="/workspace",
            state="/state",
            environment=variables,
            proxy=None,
            packages=f"{OWN}/packages",
            matplotlib=f"{OWN}/matplotlib",
            rlimits=rlimits,
            host_environment=dict(os.environ),
            on_its_system=partial(_with_a_network, runtime, image),
        )

    def diagnose(self, settings: SandboxSettings) -> list[Finding]:
        try:
            runtime = find_runtime(self.name, fresh=True)
        except SandboxError as error:
            detail = coded("doctor.joined", first=self.name, second=error)
            return [Finding(coded("doctor.sandbox"), False, detail, _fix(self.name))]
        kind = "doctor.engine.rootless" if runtime.rootless else "doctor.engine"
        engine = coded(kind, name=self.name, program=runtime.program, version=runtime.version)
        if not is_present(runtime, image := image_name(settings)):
            image = coded("doctor.image.to_pull" if settings.image else "doctor.image.to_build", image=image)
        return [
            Finding(coded("doctor.sandbox"), True, engine),
            limits_found(settings, memory=runtime.limits_memory, processes=runtime.limits_processes),
            Finding(coded("doctor.image"), True, image),
        ]


def _fix(engine: str) -> str:
    return coded("doctor.install_docker" if engine == "docker" else "doctor.install_podman")


def _with_a_network(runtime: Runtime, image: str, folder: Path) -> list[str]:
    """As for building the image: the host's network, because its proxy or mirror may be on its loopback."""
    argv = [runtime.program, "run", "--rm", "--pull", "never", "--network", "host", "--cap-drop", "ALL"]
    argv += ["--user", "{}:{}".format(*runtime.user), *(["--userns", "host"] * runtime.remaps_users)]
    argv += ["--security-opt", "label=disable", "--mount", _mount_option(Mount(folder, "/fetched", True))]
    argv += [word for name in PROXIES if os.environ.get(name) for word in ("--env", name)]
    return [*argv, "--workdir", "/fetched", "--entrypoint", "/usr/bin/env", image]


def _limits(runtime: Runtime, settings: SandboxSettings) -> tuple[list[str], dict[str, int]]:
    """The engine's options, and rlimits for what it cannot hold."""
    memory = settings.memory_mb * 2**20
    options, rlimits = ["--shm-size", str(memory // 2)], {}
    if runtime.limits_memory:
        options += ["--memory", str(memory), "--memory-swap", str(memory)]
    else:
        rlimits["RLIMIT_DATA"] = memory
    if runtime.limits_processes:
        options += ["--pids-limit", str(settings.processes)]
    else:
        rlimits["RLIMIT_NPROC"] = settings.processes
    return options, rlimits


def _shared_files(runtime: Runtime, bundle: str) -> Path:
    """The helper and what it needs, copied to the cache: a virtual machine may not see where we are installed."""
    own = [*GUEST.rglob("*.py"), *GUEST.rglob("*.typ"), *GUEST.rglob("*.lock")]
    files = {f"milepost_guest/{file.relative_to(GUEST)}": file.read_bytes() for file in own}
    import chardet

    library = Path(chardet.__file__).parent
    for file in (*library.rglob("*.py"), *library.rglob("*.bin")):
        files[f"milepost_guest/spare/{file.relative_to(library.parent)}"] = file.read_bytes()
    texts = etc_files(*runtime.user) | {"certificates.pem": bundle}
    files |= {file: text.encode() for file, text in texts.items()}

    def write(folder: Path) -> None:
        (folder / "empty").mkdir()
        for file, data in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(data)

    folder = paths.cache() / "sandbox" / f"guest-{environment.digest(sorted(files.items()))}"
    environment.build_once(folder, write)
    return folder.resolve()


def _mounts(spec: SandboxSpec, shared: Path) -> list[Mount]:
    state, workspace = spec.state.resolve(), spec.workspace.resolve()
    (state / "tmp").mkdir(exist_ok=True)
    mounts = [
        Mount(shared, f"{OWN}/host"),
        Mount(environment.engines_folder(), f"{OWN}/engines"),
        *(Mount(shared / file, f"/etc/{file}") for file in ("passwd", "group", "hosts")),
        Mount(state / "tmp", "/tmp", writable=True),
        Mount(state / "private", "/state", writable=True),
        Mount(workspace, "/workspace", writable=True),
    ]
    covered: list[Path] = []
    for private in sorted({paths.home().resolve(), paths.cache().resolve()}):
        # Working in place on a home folder must not expose keys, or let the helper be changed.
        if (
            workspace in private.parents
            and private.is_dir()
            and not any(map(private.is_relative_to, covered))
        ):
            mounts.append(Mount(shared / "empty", f"/workspace/{private.relative_to(workspace)}"))
            covered.append(private)
    for mount in (*_shields(spec), *spec.mounts):
        for outer in mounts:
            refuse_link(Path(mount.target), inside=Path(outer.target), outside=outer.source)
        mounts.append(Mount(mount.source.resolve(), mount.target, mount.writable))
    # An engine refuses two mounts on one point; the later one counts.
    return list({mount.target: mount for mount in mounts}.values())


def _shields(spec: SandboxSpec) -> list[Mount]:
    """The host's environments would not run here. The run builds its own, in their place."""
    if not (project := spec.project):
        return []
    from milepost.sandbox.project.binding import layer_of
    from milepost.sandbox.project.worktree import git_mounts

    mounts, python = git_mounts(spec, "/workspace"), project.layers.parent / "private" / "project"
    for name in project.installs:
        own = python if name in (".venv", "venv") else layer_of(project.layers, Path(name)) / "own"
        refuse_link(Path("/state/project"), inside=Path("/state"), outside=python.parent.resolve())
        own.mkdir(parents=True, exist_ok=True)
        mounts.append(Mount(own, f"/workspace/{name}", writable=not project.borrowed))
    if project.borrowed:
        return mounts + [Mount(python, "/state/project")] * (python.is_dir() and not python.is_symlink())
    sealed = [name for name in project.sealed if (project.folder / name).is_file()]
    return mounts + [
        Mount(project.folder / name, f"/workspace/{name}")
        for name in sealed
        if not (project.folder / name).is_symlink()
    ]


def _mount_option(mount: Mount) -> str:
    """Engines read this as a line of CSV, so a comma in a folder's name must not start another field."""
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    csv.writer(line := io.StringIO()).writerow(fields if mount.writable else [*fields, "readonly"])
    return line.getvalue().removesuffix("\r\n")


def _remove(runtime: Runtime, name: str) -> None:
    """Usually it has gone already; not so when the engine's client was killed first."""
    with suppress(SandboxError):
        runtime.ask("rm", "--force", name)
