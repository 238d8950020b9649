"""The hosts that a person has allowed for good, by project. Tasks started in no folder share one list."""

from __future__ import annotations

from pathlib import Path

from milepost.config import paths
from milepost.config.load import parse, read_text
from milepost.disk import disk_errors, write_whole
from milepost.errors import UsageError
from milepost.events import RunStarted
from milepost.locks import file_lock
from milepost.messages import coded


def kept_hosts(started: RunStarted) -> list[str]:
    file = _file(started)
    hosts = parse(read_text(file), file).get(started.project or "", []) if file.exists() else []
    if not (isinstance(hosts, list) and all(isinstance(host, str) for host in hosts)):
        raise UsageError(coded("config.kept_hosts", file=file))
    return hosts


def keep_host(started: RunStarted, host: str) -> None:
    import tomlkit

    file = _file(started)
    with disk_errors(f"write {file}"), file_lock(paths.home() / "config.lock"):
        document = tomlkit.parse(read_text(file) if file.exists() else "")
        document[started.project or ""] = sorted({*kept_hosts(started), host})
        write_whole(file, tomlkit.dumps(document).encode())


def _file(started: RunStarted) -> Path:
    return paths.owner_home(started.owner) / "allowed-hosts.toml"
