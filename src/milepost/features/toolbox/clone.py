"""Brings one commit of a source into a new folder. Nothing of the source's own runs: no hook, filter,
submodule or setting. The token is in git's environment only, so it is in no file that the sandbox sees."""

from __future__ import annotations

import asyncio
import base64
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel

from milepost import secrets
from milepost.config import Settings, paths
from milepost.features.toolbox.github import GitHub, NotFound, licence_of, require_network
from milepost.features.toolbox.sources import ToolSource, parse, web_host
from milepost.sandbox.variables import certificates
from milepost.tools.base import ToolError

_LEFT_OUT = (".git", ".env", ".venv", ".tox", "node_modules", "__pycache__")
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "fetch.recurseSubmodules": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.followRedirects": "false",
    "user.name": "Milepost",
    "user.email": "milepost@localhost",
}


class Origin(BaseModel):
    source: str
    commit: str
    repository: str = ""
    licence: str = ""


async def clone(source: ToolSource, target: Path, github: GitHub, settings: Settings) -> Origin:
    if not shutil.which("git"):
        raise ToolError("The toolbox needs git. Install it: sudo apt install git")
    target.mkdir(parents=True)
    git, repository, licence = _Git(target, source.where, settings), "", ""
    await git("init", "--quiet", "--template=")
    if source.kind == "path":
        repository = await _copy_local(Path(source.where), git, settings)
        return Origin(source=source.where, commit=await git("rev-parse", "HEAD"), repository=repository)
    url = source.where
    if source.kind != "url":
        found = await github.repository(await _full_name(source, github))
        url, repository, licence = found["clone_url"], found["full_name"], licence_of(found)
        if urlsplit(url).netloc.lower() != web_host(settings.toolbox.github_url):
            raise ToolError(f"GitHub pointed to {url}, on another host. Check toolbox.github_url.")
        # That figure includes the history, which is not fetched, so only a hopeless one is refused unseen.
        if found.get("size", 0) * 1024 > 10 * git.limit:
            raise git.too_large()
        if github.token:
            basic = base64.b64encode(f"x-access-token:{github.token}".encode()).decode()
            secrets.protect(basic)
            git.settings[f"http.{url}.extraHeader"] = f"Authorization: Basic {basic}"
    require_network(settings, url)
    github.reached(urlsplit(url).hostname or "")
    await git.check_out(url, source.revision or "HEAD")
    await git("remote", "add", "origin", url)
    commit = await git("rev-parse", "HEAD")
    return Origin(source=url.removesuffix(".git"), commit=commit, repository=repository, licence=licence)


async def _full_name(source: ToolSource, github: GitHub) -> str:
    """Of the repositories with just this name, the one with the most stars."""
    if source.kind == "github":
        return source.where
    found = await github.search_repositories(f"{source.where} in:name", 50, by_stars=True)
    for each in found:
        if each["name"].lower() == source.where.lower():
            return str(each["full_name"])
    near = f"Did you mean {', '.join(each['full_name'] for each in found[:3])}? " if found else ""
    raise NotFound(f"No repository is named {source.where}. {near}Give OWNER/NAME, a URL or a folder.")


async def _copy_local(folder: Path, git: _Git, settings: Settings) -> str:
    """Returns the GitHub repository that it is a clone of, if any."""
    if not folder.is_dir():
        raise ToolError(f"{folder} is not a folder. Check the path.")
    bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    # A repository with no commit yet is taken as a plain folder.
    if (bare or (folder / ".git").exists()) and await git("ls-remote", str(folder), "HEAD"):
        await git.check_out(str(folder), "HEAD")
        with suppress(ToolError):
            file = folder / ("config" if bare else ".git/config")
            url = await git("config", "--file", str(file), "remote.origin.url")
            origin = parse(url, settings.toolbox.github_url)
            return origin.where if origin.kind == "github" and ":" in url else ""
        return ""
    if any(own.is_relative_to(folder.resolve()) for own in (paths.home(), git.folder.resolve())):
        raise ToolError(f"{folder} holds Milepost's own files. Give the folder of one project.")
    await asyncio.to_thread(_copy_plain, folder, git)
    await git("add", "--all")
    await git("commit", "--quiet", "--allow-empty", "--message", "The folder as it was given")
    return ""


def _copy_plain(folder: Path, git: _Git) -> None:
    total = 0

    def copy(source: str, target: str) -> None:
        nonlocal total
        if Path(source).is_file():
            total += Path(source).stat().st_size
            if total > git.limit:
                raise git.too_large()
            shutil.copy(source, target)

    ignore = shutil.ignore_patterns(*_LEFT_OUT)
    shutil.copytree(folder, git.folder, symlinks=True, ignore=ignore, copy_function=copy, dirs_exist_ok=True)


class _Git:
    def __init__(self, folder: Path, label: str, settings: Settings) -> None:
        self.folder, self.settings = folder, dict(_SETTINGS)
        self.limit = settings.toolbox.max_repository_mb * 2**20
        self._label, self._timeout = label, settings.toolbox.timeout

    def too_large(self) -> ToolError:
        return ToolError(
            f"{self._label} is larger than {self.limit // 2**20} MB. "
            "Choose another repository, or raise toolbox.max_repository_mb."
        )

    async def check_out(self, url: str, revision: str) -> None:
        self.settings["fetch.unpackLimit"] = "1"  # One growing pack is cheap to watch.
        await self("fetch", "--quiet", "--depth=1", "--no-tags", "--", url, revision)
        # A small download can unpack to any size.
        sizes = await self("ls-tree", "-r", "--long", "FETCH_HEAD")
        if sum(int(size) for line in sizes.splitlines() if (size := line.split()[3]).isdigit()) > self.limit:
            raise self.too_large()
        await self("checkout", "--quiet", "--detach", "FETCH_HEAD")

    async def __call__(self, *arguments: str) -> str:
        process = await asyncio.create_subprocess_exec(
            *("git", *arguments),
            cwd=self.folder,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert process.stdout
        output = b""
        try:
            async with asyncio.timeout(self._timeout):
                while not process.stdout.at_eof():
                    with suppress(TimeoutError):
                        output += await asyncio.wait_for(process.stdout.read(2**20), 0.2)
                    if len(output) > 2**26 or self._downloaded() > self.limit:
                        raise self.too_large()
                await process.wait()
        except TimeoutError:
            raise ToolError(
                f"Fetching {self._label} took too long. Try again, or raise toolbox.timeout."
            ) from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.communicate()
        text = output.decode(errors="replace").strip()
        if process.returncode:
            cause = " ".join(text.split())[-300:]
            raise ToolError(
                f"Cannot fetch {self._label} ({cause}). Check the address; a commit needs all its digits."
            )
        return text

    def _downloaded(self) -> int:
        with suppress(FileNotFoundError):
            return sum(file.stat().st_size for file in self.folder.glob(".git/objects/pack/*"))
        return 0

    def _environment(self) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        for number, (key, value) in enumerate(self.settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return {
            **variables,
            **certificates(),
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_COUNT": str(len(self.settings)),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_ALLOW_PROTOCOL": "http:https:file",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }
