"""Files in a user's folder that their machine runs later, outside any sandbox: hooks, start-up files, settings.

Those that exist are mounted read-only. One that does not exist cannot be mounted without leaving a stand-in in
the user's folder, so it is renamed when the call that made it ends.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from milepost.disk import write_whole
from milepost.sandbox.base import Mount

_NAMES = re.compile(
    r"\.(envrc|mcp\.json|gitconfig|ripgreprc|profile|(ba|z|k|c|tc)shrc|bash_(profile|login|logout|aliases))"
    r"|\.(zshenv|zprofile|zlogin|zlogout|exrc|n?vimrc|nvim\.lua|dir-locals\.el|pre-commit-config\.ya?ml)"
    r"|\.(vscode|idea|zed|devcontainer|claude|cursor|codex|gemini|windsurf|continue|opencode|husky|githooks)"
    r"|\.(claude\.json|aider\.conf\.yml)|\.?(mise(\.local)?\.toml|lefthook(-local)?\.ya?ml)|opencode\.jsonc?"
    r"|config\.fish|hgrc|.*\.code-workspace",
    re.IGNORECASE,
)
_IN_GIT = ("config", "config.worktree", "commondir", "hooks")
_PACKAGES = ("node_modules", "site-packages")
_PLAIN_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode|autocrlf)"
    r"|user\.(name|email)|extensions\.(objectformat|refstorage)|init\.defaultbranch|commit\.gpgsign"
    r"|remote\..+\.(url|fetch|tagopt|promisor|partialclonefilter)"
    r"|branch\..+\.(remote|merge)|submodule\..+\.(url|active)"
)
ASIDE = ".proposed"


def host_file_in(path: str) -> str | None:
    """The protected file or folder that a path in the workspace is, or lies in, judging by its name."""
    parts = PurePosixPath(path).parts
    for depth, name in enumerate(parts):
        if _NAMES.fullmatch(name) or (name in _IN_GIT and parts[depth - 1 : depth] == (".git",)):
            return "/".join(parts[: depth + 1])
    return None


def git_folders(workspace: Path) -> list[Path]:
    return _find(workspace, (), thorough=False)[1]


def _find(
    workspace: Path, installs: Collection[str], *, thorough: bool = True
) -> tuple[list[Path], list[Path]]:
    """What has a protected name, and the folders that git would take for its own.

    Packages bring their authors' settings, which nothing runs. But git would enter a repository among them.
    """
    found, repositories, waiting = [], [], [(str(workspace), False)]
    skipped = {f"{workspace}/{name}" for name in installs}
    while waiting:
        folder, in_packages = waiting.pop()
        entries = _entries(folder)
        is_git = "HEAD" in entries and ("commondir" in entries or {"objects", "refs"} <= entries.keys())
        repositories += [Path(folder)] * is_git
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            for_git = (name.lower() == ".git" and not is_folder) or (is_git and name.lower() in _IN_GIT)
            if for_git or (not in_packages and _NAMES.fullmatch(name)):
                found.append(Path(entry.path))
            elif is_folder and entry.path not in skipped and (thorough or name not in _PACKAGES):
                gits_own = is_git and folder.endswith("/.git") and name in ("objects", "refs", "logs")
                waiting += [] if gits_own else [(entry.path, in_packages or name in _PACKAGES)]
    return found, repositories


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with suppress(OSError):
        # A folder that can be entered but not listed would hide what is in it.
        if not os.access(folder, os.R_OK) and os.access(folder, os.X_OK):
            Path(folder).chmod(Path(folder).stat().st_mode | 0o400)
        with os.scandir(folder) as listing:
            return {entry.name: entry for entry in listing}
    return {}


class HostFiles:
    """Guards one folder."""

    def __init__(
        self, workspace: Path, installs: Collection[str] = (), writable: Iterable[Path] = ()
    ) -> None:
        self._workspace, self._installs = workspace.resolve(), installs
        self._writable = [path.resolve() for path in writable]
        self._own: dict[str, tuple[int, str]] = {}
        """The user's, by path: the folder that each was in, and where it leads if it is a link."""
        self._named: list[Path] = []
        """Hooks and includes that the user's git settings name."""
        self._record: Path | None = None
        self._lifted: Collection[str] = ()
        self._mounted: list[tuple[Mount, int]] | None = None

    def begin(self, record: Path) -> dict[str, str]:
        """Take what is there for the user's. Returns what a crashed run had left, as `sweep` does.

        `record` is where it notes which files those are, in case of a crash.
        """
        aside = {}
        with suppress(FileNotFoundError):
            own, named = json.loads(record.read_bytes())
            self._own, self._named = {name: tuple(mark) for name, mark in own.items()}, list(map(Path, named))
            aside = self.sweep()
        self.look()
        self._record = record
        self._note()
        return aside

    def look(self) -> HostFiles:
        found, repositories = _find(self._workspace, self._installs)
        self._own, self._named = {}, [path for folder in repositories for path in self._named_by(folder)]
        self._adopt([*found, *filter(os.path.lexists, self._named)])
        return self

    def end(self) -> dict[str, str]:
        """A last `sweep`. What appears from now on is the user's."""
        if not self._record:
            return {}
        aside = self.sweep()
        self._record.unlink(missing_ok=True)
        self._record = None
        return aside

    def lift(self, names: Collection[str]) -> bool:
        """Let these be changed, and no others. True if the running sandbox has the wrong mounts for that.

        It also has them once the user has replaced a file, as `git config` does, which undoes its mount.
        """
        self._lifted = names
        self._own = {
            name: mark for name, mark in self._own.items() if os.path.lexists(self._workspace / name)
        }
        return self._mounted is not None and self._mounted != self._wanted()

    def mounts(self) -> tuple[Mount, ...]:
        """For a sandbox that is starting."""
        self._mounted = self._wanted()
        return tuple(mount for mount, _ in self._mounted)

    def sweep(self) -> dict[str, str]:
        """Rename what has appeared. Returns the new names by the old."""
        found, repositories = _find(self._workspace, self._installs)
        aside, allowed = {}, []
        for path in dict.fromkeys([*found, *filter(os.path.lexists, self._named)]):
            name = str(path.relative_to(self._workspace))
            with suppress(FileNotFoundError):
                if self._own.get(name) == _mark(path) or path.parent != path.parent.resolve():
                    continue
                if self._is_lifted(path):
                    allowed.append(path)
                elif not self._is_harmless(path, repositories):
                    aside[name] = str(_set_aside(path).relative_to(self._workspace))
        # A link cannot be mounted, so one that was changed is put back.
        for name in aside.keys() & self._own.keys():
            if target := self._own[name][1]:
                (self._workspace / name).symlink_to(target)
        if allowed:
            self._adopt(allowed)
            self._note()
        # A renamed folder has not been looked into.
        return (
            aside | self.sweep()
            if any((self._workspace / name).is_dir() for name in aside.values())
            else aside
        )

    def _adopt(self, paths: Iterable[Path]) -> None:
        for path in paths:
            with suppress(FileNotFoundError):
                self._own[str(path.relative_to(self._workspace))] = _mark(path)

    def _note(self) -> None:
        if self._record:
            write_whole(self._record, json.dumps([self._own, list(map(str, self._named))]).encode())

    def _is_lifted(self, path: Path) -> bool:
        allowed = (*self._writable, *(self._workspace / name for name in self._lifted))
        return any(map(path.is_relative_to, allowed))

    def _wanted(self) -> list[tuple[Mount, int]]:
        shielded: set[Path] = set()
        for path in (self._workspace / name for name in self._own):
            with suppress(OSError, RuntimeError):
                # A hook is often a link to a script of the project.
                members = list(path.iterdir()) if path.is_dir() else []
                links = [member for member in members if member.is_symlink() and member.is_file()]
                shielded |= set() if self._is_lifted(path) else {each.resolve() for each in (path, *links)}
        inside = {path for path in shielded if self._workspace in path.parents and not self._is_lifted(path)}
        # Otherwise git's folder could be moved away, and a copy put in its place.
        pinned = {parent for path in inside for parent in path.parents if parent.name == ".git"}
        wanted = []
        for path in sorted(inside | {path for path in pinned if self._workspace in path.parents}):
            with suppress(OSError):
                target = f"/workspace/{path.relative_to(self._workspace)}"
                wanted.append((Mount(path, target, writable=path not in inside), path.stat().st_ino))
        return wanted

    def _named_by(self, repository: Path) -> Iterator[Path]:
        for key, value in _settings(repository / "config") or ():
            if key == "core.hookspath" or re.fullmatch(r"include(if\..*)?\.path", key):
                path = Path(
                    os.path.normpath((repository.parent if key.startswith("core") else repository) / value)
                )
                if self._workspace in path.parents:
                    yield path

    def _is_harmless(self, path: Path, repositories: Collection[Path]) -> bool:
        """What `git init`, `git clone` and `git worktree add` make. It is looked at again after every call."""
        if path.is_symlink():
            return False
        if path.is_dir():
            return all(name.endswith(".sample") for name in os.listdir(path))  # noqa: PTH208
        if not path.is_file() or path.stat().st_size > 2**20:
            return False
        if path.name in (".git", "commondir"):
            named = path.read_text(errors="replace").removeprefix("gitdir: ").rstrip("\r\n")
            named = re.sub("^/workspace(?=/)", lambda _: str(self._workspace), named)
            return Path(os.path.realpath(path.parent / named.replace("\0", ""))) in repositories
        settings = _settings(path) if path.name in _IN_GIT else None
        return settings is not None and all(
            _PLAIN_SETTING.fullmatch(key) and "::" not in value for key, value in settings
        )


def _mark(path: Path) -> tuple[int, str]:
    return path.parent.stat().st_ino, str(path.readlink()) if path.is_symlink() else ""


def _settings(file: Path) -> list[tuple[str, str]] | None:
    """As git reads them. None if it cannot."""
    with suppress(OSError, subprocess.SubprocessError):
        argv = ["git", "config", "--file", str(file), "--no-includes", "--list", "--null"]
        listing = subprocess.run(
            argv, cwd="/", capture_output=True, errors="replace", timeout=10, check=True
        ).stdout
        return [(key, value) for key, _, value in (line.partition("\n") for line in listing.split("\0")[:-1])]
    return None


def _set_aside(path: Path) -> Path:
    number = 1
    while os.path.lexists(aside := path.with_name(f"{path.name}{ASIDE}{number if number > 1 else ''}")):
        number += 1
    # The run may have locked the folder.
    if not os.access(path.parent, os.W_OK):
        path.parent.chmod(path.parent.stat().st_mode | 0o700)
    return path.rename(aside)
