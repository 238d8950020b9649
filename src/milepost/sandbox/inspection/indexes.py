"""Where packages come from. The machine's own installers are asked, once, and only when it matters."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from milepost.sandbox.addresses import Address, written_in
from milepost.sandbox.variables import build_environment, public_indexes

_PYTHON_BUILDS = (
    "https://github.com/astral-sh/python-build-standalone/releases/download/",
    "https://releases.astral.sh/github/python-build-standalone/releases/download/",
)
_DISTRIBUTIONS = (".whl", ".whl.metadata", ".tar.gz")


def is_package(address: Address, more: Iterable[str] = ()) -> bool:
    """Whether the address lies under an index. None needs a query to give a package."""
    path = unquote(address.target)
    if "?" in path or ".." in path.replace("\\", "/").split("/"):
        return False
    return any(_is_under(address, index) for index in _indexes(address, more))


def _is_under(address: Address, index: Address) -> bool:
    same_server = (address.scheme, address.authority) == (index.scheme, index.authority)
    return same_server and f"{address.target}/".startswith(index.target.rstrip("/") + "/")


def _indexes(wanted: Address, more: Iterable[str]) -> Iterator[Address]:
    """The cheapest to find come first."""
    configured = public_indexes()
    yield from written_in(" ".join([*more, *configured.values(), *_PYTHON_BUILDS]))
    if "PIP_INDEX_URL" not in configured:
        yield from _default_python_index()
    if wanted.target.endswith(_DISTRIBUTIONS):
        yield from _python_files()
    yield from _debian_mirrors()
    yield from _npm_registry()


@cache
def _default_python_index() -> list[Address]:
    return _uv_compile("", "--no-config", "--offline", "--emit-index-url")


@cache
def _python_files() -> list[Address]:
    """A lock file goes straight to the index's file server, which the address of any package reveals."""
    files = _uv_compile("pip", "--format", "pylock.toml")
    return [Address(file.scheme, file.host, file.port, f"/{file.target.split('/')[1]}") for file in files]


def _uv_compile(requirements: str, *options: str) -> list[Address]:
    from uv import find_uv_bin

    return _printed_by(
        [find_uv_bin(), "pip", "compile", "-", "--no-header", "--no-cache", *options], requirements
    )


@cache
def _npm_registry() -> list[Address]:
    """As in the sandbox, which sees none of the user's settings."""
    npm = shutil.which("npm")
    return _printed_by([npm, "config", "get", "registry", "--userconfig", os.devnull]) if npm else []


@cache
def _debian_mirrors() -> list[Address]:
    from milepost.sandbox.debian import host_sources

    with suppress(OSError):
        return list(written_in(" ".join(host_sources()[1])))
    return []


def _printed_by(argv: list[str], given: str = "") -> list[Address]:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            argv, input=given, cwd="/", env=build_environment(), capture_output=True, text=True, timeout=20
        )
        return list(written_in(done.stdout))
    return []
