"""The Debian root that gives a layer `apt-get`: made once from the host's own sources, then copied."""

from __future__ import annotations

import asyncio
import hashlib
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from milepost.config import paths
from milepost.locks import file_lock
from milepost.messages import coded
from milepost.sandbox.base import SandboxError
from milepost.sandbox.variables import without_credentials
from milepost.secrets import redact

# python3 also brings the libraries that a Python from the host is linked against.
_PACKAGES = "ca-certificates,curl,fakeroot,git,libgomp1,python3"
_SETTINGS = {
    "etc/hosts": "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
    "etc/hostname": "sandbox\n",
    "etc/resolv.conf": "",
    "etc/apt/apt.conf.d/90milepost": 'APT::Sandbox::User "root";\nAPT::Install-Recommends "false";\n'
    'APT::Get::Assume-Yes "true";\nDpkg::Use-Pty "false";\nAcquire::Languages "none";\n',
    "etc/dpkg/dpkg.cfg.d/milepost": "force-unsafe-io\n",
    "usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n",
}


def release_sources(listing: str, system: str, release: str) -> list[str]:
    """Of apt's sources in either format, those of the release itself, as one-line entries with no password."""
    entries = []
    for options, url, suite, parts in re.findall(r"(?m)^deb\s+(\[.*?\])?\s*(\S+)\s+(\S+)([^#\n]*)", listing):
        entries.append((url, suite, parts.split(), options if "signed-by" in options else ""))
    for stanza in re.split(r"\n\s*\n", listing):
        fields = {key.lower(): value.split() for key, value in re.findall(r"(?m)^([\w-]+):(.*)", stanza)}
        if "deb" in fields.get("types", ()) and fields.get("enabled") != ["no"]:
            key = " ".join(fields["signed-by"] or ["inline"]) if "signed-by" in fields else ""
            places = [(url, suite) for url in fields.get("uris", ()) for suite in fields.get("suites", ())]
            entries += [(url, suite, fields.get("components", []), key) for url, suite in places]
    lines = [
        f"deb {without_credentials(url)} {suite} {' '.join(parts)}"
        for url, suite, parts, key in entries
        if suite in (release, f"{release}-updates", f"{release}-security")
        and {"main", "universe"} & set(parts)
        and (not key or f"{system}-archive-keyring" in key)
        and without_credentials(url)
    ]
    return list(dict.fromkeys(lines))


async def unpack_root(target: Path, on_status: Callable[[str], None]) -> None:
    """Fill an empty folder. Owners are dropped, since the sandbox has one user."""
    archive = await _archive(on_status)
    await _run(
        "tar", "-xf", archive, "-C", target, "--no-same-owner", "--no-same-permissions", "--exclude=./dev/*"
    )
    for name, text in _SETTINGS.items():
        (target / name).unlink(missing_ok=True)
        (target / name).write_text(text)
    (target / "usr/sbin/policy-rc.d").chmod(0o755)


def host_sources() -> tuple[str, list[str]]:
    host, apt = platform.freedesktop_os_release(), Path("/etc/apt")
    files = [
        *apt.glob("sources.list"),
        *apt.glob("sources.list.d/*.list"),
        *apt.glob("sources.list.d/*.sources"),
    ]
    listing = "\n\n".join(file.read_text(errors="replace") for file in sorted(files))
    release = host.get("VERSION_CODENAME", "")
    return release, release_sources(listing, host["ID"], release)


async def _archive(on_status: Callable[[str], None]) -> Path:
    release, sources = host_sources()
    if not sources:
        raise SandboxError(coded("sandbox.not_debian"))
    key = hashlib.sha256(repr((sources, _PACKAGES, platform.machine())).encode()).hexdigest()[:16]
    archive = paths.cache() / "sandbox" / f"{release}-{key}.tar"
    if archive.exists():
        return archive
    if not shutil.which("mmdebstrap"):
        raise SandboxError(coded("sandbox.no_mmdebstrap"))
    on_status(coded("sandbox.making_root"))
    archive.parent.mkdir(parents=True, exist_ok=True)
    async with _polled_lock(archive.with_suffix(".lock")):
        if not archive.exists():
            for abandoned in archive.parent.glob(f"{archive.stem}.partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(
                prefix=f"{archive.stem}.partial-", dir=archive.parent
            ) as scratch:
                partial = Path(scratch, "root.tar")
                options = ("--quiet", "--variant=apt", f"--include={_PACKAGES}", "--dpkgopt=force-unsafe-io")
                await _run("mmdebstrap", *options, release, partial, *sources)
                partial.rename(archive)
    return archive


@asynccontextmanager
async def _polled_lock(path: Path) -> AsyncIterator[None]:
    """Polled, so that a run can be stopped while another makes the root."""
    while True:
        with file_lock(path, wait=False) as held:
            if held:
                yield
                return
        await asyncio.sleep(0.5)


async def _run(*argv: str | Path) -> None:
    # setpriv ends it when Milepost is killed. SIGTERM lets mmdebstrap unmount and clean up.
    process = await asyncio.create_subprocess_exec(
        *("setpriv", "--pdeathsig", "TERM", *argv),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
    if process.returncode:
        cause = redact(" ".join(output.decode(errors="replace").split()), by_shape=True)[-400:]
        raise SandboxError(coded("sandbox.no_root", cause=cause))
