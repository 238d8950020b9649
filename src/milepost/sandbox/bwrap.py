"""The bubblewrap back end: namespaces over the host's /usr, with no daemon."""

import functools
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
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
    Finding,
    Launch,
    etc_files,
    helper_command,
    limits_found,
    refuse_link,
)
from milepost.sandbox.base import Mount, SandboxSpec
from milepost.sandbox.cgroup import Cgroup
from milepost.sandbox.variables import SYSTEM_BUNDLE, certificates, guest_environment

_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-net"),
    *("--unshare-cgroup-try", "--hostname", "sandbox", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--as-pid-1"),
)
# Root could otherwise change the kernel's settings, even with no capabilities.
_KERNEL = ("--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev")
# What installed programs need from /etc; nothing here holds credentials.
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "timezone", "os-release"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies", "pki/ca-trust"),
    *("pki/tls/certs", "pki/tls/cert.pem", "fonts", "mime.types", "protocols", "services", "papersize"),
    *("chromium", "chromium.d", "java*", "R", "texmf", "libreoffice", "ImageMagick*", "python3*"),
    "debian_version",
)


class Bubblewrap:
    def prepare(self, spec: SandboxSpec, scratch: Path, proxy: Path, cleanup: ExitStack) -> Launch:
        program = shutil.which("bwrap")
        # Checked ahead only when there is a long build to spare; a failed start is diagnosed afterwards.
        if not program or not environment.is_built():
            finding = _probe()
            if not program or not finding.ok:
                raise UsageError(coded("sandbox.none", detail=finding.detail, fix=finding.fix))
        base = environment.ensure(spec.on_status)
        state, memory = spec.state.resolve(), spec.settings.memory_mb * 2**20
        (state / "tmp").mkdir(exist_ok=True)

        argv = [program, *_ISOLATION, *_KERNEL]
        argv += ["--size", str(memory // 2)] if _knows_size(program) else []
        argv += ["--tmpfs", "/dev/shm", "--bind", str(state / "tmp"), "/tmp"]
        variables = guest_environment("/state", list(PATH))
        if spec.system:
            argv += _own_system(spec.system)
            # The system has certificates of its own at the host's paths, and packages may rewrite them.
            for name, path in certificates().items():
                variables[name] = f"{OWN}/certificates/{name}"
                argv += ["--ro-bind", path, variables[name]]
        else:
            argv += [*_host_system(), *_own_etc(scratch)]
        for source, target in (
            (GUEST, "milepost_guest"),
            (base.packages, "packages"),
            (base.matplotlib, "matplotlib"),
            (base.uv, "bin/uv"),
            (environment.engines_folder(), "engines"),
            (proxy, "proxy.sock"),
        ):
            argv += ["--ro-bind", str(source), f"{OWN}/{target}"]
        workspace = spec.workspace.resolve()
        argv += ["--bind", str(state / "private"), "/state"]
        inside, commands = Path("/workspace"), {}
        if spec.project:
            from milepost.sandbox.project.binding import Binding
            from milepost.sandbox.project.commands import toolchain_variables

            # Environments and build caches hold absolute paths, so the folder keeps its own.
            inside, binding = spec.project.folder, Binding(spec, spec.project, cleanup)
            argv += [*binding.toolchain_arguments(scratch), "--bind", str(workspace), str(inside)]
            argv += [] if inside.is_relative_to("/workspace") else ["--symlink", str(inside), "/workspace"]
            argv += binding.shield_arguments([program, *_ISOLATION, *_usr()])
            commands = toolchain_variables(binding.toolchain, variables["PATH"])
        else:
            argv += ["--bind", str(workspace), str(inside)]
        for private in (paths.home().resolve(), paths.cache().resolve()):
            # Working in place on a home folder must not expose keys, or let the shared packages be changed.
            if workspace in private.parents and private.is_dir():
                argv += _cover(inside / private.relative_to(workspace))
        for mount in spec.mounts:
            point = Path(mount.target)
            if point == SYSTEM_BUNDLE and (spec.system or point.is_symlink() or not point.is_file()):
                continue
            if point.is_relative_to("/workspace") and not point.is_relative_to(inside):
                point = inside / point.relative_to("/workspace")
            argv += ["--bind" if mount.writable else "--ro-bind", str(mount.source.resolve()), str(point)]
        _refuse_planted_links(argv)
        argv += ["--remount-ro", "/dev", "--remount-ro", "/"]
        argv += helper_command(str(base.python), f"{OWN}/milepost_guest")

        cgroup = Cgroup(spec.settings.memory_mb, spec.settings.processes)
        cleanup.callback(cgroup.remove)
        rlimits = {} if "memory" in cgroup.controllers else {"RLIMIT_DATA": memory}
        if "pids" not in cgroup.controllers:
            rlimits["RLIMIT_NPROC"] = spec.settings.processes
        return Launch(
            argv=cgroup.wrap(argv),
            workspace=str(inside),
            commands=commands,
            state="/state",
            environment=variables,
            proxy=f"{OWN}/proxy.sock",
            packages=f"{OWN}/packages",
            matplotlib=f"{OWN}/matplotlib",
            rlimits=rlimits,
        )

    def diagnose(self, settings: SandboxSettings) -> list[Finding]:
        finding = _probe()
        return [finding, _limits(settings), environment.diagnose()] if finding.ok else [finding]


def _usr() -> list[str]:
    argv = []
    for folder in map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")):
        if folder.is_symlink():
            argv += ["--symlink", str(folder.readlink()), str(folder)]
        elif folder.is_dir():
            argv += ["--ro-bind", str(folder), str(folder)]
    return argv


def _host_system() -> list[str]:
    """Programs, libraries, fonts and certificates, read-only and at their own paths."""
    argv = _usr()
    for private in dict.fromkeys((Path.home().resolve(), paths.home().resolve())):
        if private.is_relative_to("/usr") and len(private.parts) > 3 and private.is_dir():
            argv += ["--tmpfs", str(private)]
    wanted = [path for name in _ETC for path in Path("/etc").glob(name)]
    wanted += [*environment.python_files(), *environment.font_folders(), Path("/var/cache/fontconfig")]
    wanted += map(Path, certificates().values())
    shown = [Path(name) for name in ("/usr", "/bin", "/lib", "/lib64")]
    for path in wanted:
        if os.access(path, os.R_OK) and not any(path.is_relative_to(folder) for folder in shown):
            argv += ["--ro-bind", str(path), str(path)]
            shown.append(path)
    return argv


def _own_system(system: Mount) -> list[str]:
    """Its top level stays out of reach, so that what is bound here cannot be swapped for a link."""
    bind = "--bind" if system.writable else "--ro-bind"
    argv = ["--uid", "0", "--gid", "0", "--tmpfs", "/run"]
    for name in ("usr", "etc", "var", "bin", "sbin", "lib", "lib32", "lib64"):
        folder = system.source.resolve() / name
        if folder.is_symlink():
            argv += ["--symlink", str(folder.readlink()), f"/{name}"]
        elif folder.is_dir():
            argv += [bind, str(folder), f"/{name}"]
    # A distribution's Python is part of the system; any other comes from the host.
    if Path(sys.base_prefix).resolve() != Path("/usr"):
        for path in filter(Path.exists, environment.python_files()):
            argv += ["--ro-bind", str(path), str(path)]
    return argv


def _refuse_planted_links(argv: list[str]) -> None:
    """bubblewrap makes mount points while it still sees the host, so no link may lie on the way to one."""
    folders: dict[Path, Path] = {}
    for at, option in enumerate(argv):
        if option not in ("--bind", "--ro-bind"):
            continue
        source, target = Path(argv[at + 1]), Path(argv[at + 2])
        for inside, outside in folders.items():
            refuse_link(target, inside=inside, outside=outside)
        # A stored system is read-only now, but was written from inside.
        if option == "--bind" or (source != target and source.is_dir()):
            folders[target] = source


def _cover(folder: Path) -> list[str]:
    return ["--tmpfs", str(folder), "--remount-ro", str(folder)]


def _own_etc(scratch: Path) -> list[str]:
    files = etc_files(os.getuid(), os.getgid())
    files["nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files\n"
    argv = []
    for file, text in files.items():
        (scratch / file).write_text(text)
        argv += ["--ro-bind", str(scratch / file), f"/etc/{file}"]
    return argv


@functools.cache
def _knows_size(program: str) -> bool:
    return b"--size" in subprocess.run([program, "--help"], capture_output=True).stdout


def _probe() -> Finding:
    name = coded("doctor.sandbox")
    if sys.platform != "linux":
        return Finding(name, False, coded("doctor.bwrap.needs_linux"), coded("doctor.bwrap.use_linux"))
    if not (program := shutil.which("bwrap")):
        fix = coded("doctor.or_none", fix=coded("doctor.bwrap.install"))
        return Finding(name, False, coded("doctor.bwrap.missing"), fix)
    argv = [program, *_ISOLATION, *_KERNEL, *_usr(), "/bin/sh", "-c", ":"]
    done = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode == 0:
        version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()
        return Finding(name, True, coded("doctor.bwrap.found", version=version, program=program))
    detail = coded("doctor.bwrap.cannot_start", cause=" ".join(done.stderr.split()))
    return Finding(name, False, detail, coded("doctor.or_none", fix=namespace_fix(Path("/proc/sys"))))


def namespace_fix(sysctl: Path) -> str:
    """How to let bubblewrap make namespaces, judging by the kernel's settings."""
    for setting, blocking, allowing in (
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("user.max_user_namespaces", "0", "15000"),
    ):
        with suppress(OSError):
            if (sysctl / setting.replace(".", "/")).read_text().strip() == blocking:
                command = f"sudo sysctl -w {setting}={allowing}"
                if "apparmor" in setting:
                    return coded("doctor.namespaces.apparmor", command=command)
                return coded("doctor.namespaces.off", command=command)
    return coded("doctor.namespaces")


def _limits(settings: SandboxSettings) -> Finding:
    cgroup = Cgroup(settings.memory_mb, settings.processes)
    cgroup.remove()
    return limits_found(
        settings, memory="memory" in cgroup.controllers, processes="pids" in cgroup.controllers
    )
