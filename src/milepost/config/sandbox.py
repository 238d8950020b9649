"""Settings of the sandbox and its network."""

import re
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from milepost.config.section import Section


def parse_host_rule(rule: str) -> tuple[str, int | None]:
    """An entry of `allow_hosts` as a pattern and a port. Raises ValueError."""
    from milepost.guest.runtime.bridge import split_host

    wildcard = "*." if rule.startswith("*.") else ""
    try:
        host, port = split_host(rule.removeprefix(wildcard))
        return wildcard + host.encode("idna").decode(), port
    except ValueError:
        raise ValueError(
            f"{rule!r} is not a host; write example.com, example.com:8080 or *.example.com"
        ) from None


def parse_mount(rule: str) -> tuple[str, str, bool]:
    """An entry of `mounts` as its source, its target if it has another, and whether it is writable."""
    if not (found := re.fullmatch(r"((?:/|~/)[^:]+)(?::(/[^:]+))?(?::(ro|rw))?", rule)):
        raise ValueError(f"{rule!r} is not a mount; write /data, ~/data:/data or /data:rw")
    return found[1], found[2] or "", found[3] == "rw"


class SandboxSettings(Section):
    backend: Literal["auto", "bwrap", "docker", "podman", "none"] = "auto"
    network: Literal["ask", "public", "none"] = "ask"
    allow_hosts: tuple[str, ...] = ()
    """Reachable whatever `network` says; with `none` this is the allow-list."""
    indexes: tuple[str, ...] = ()
    """Addresses under which `ask` lets anything be downloaded, beside those of pip, uv, apt and npm."""
    mounts: tuple[str, ...] = ()
    """`SOURCE[:TARGET][:rw]`."""
    env: dict[str, str] = {}
    """Variables of commands. `${NAME}` stands for the host's."""
    setup: tuple[str, ...] = ()
    """Commands that run once in the sandbox, before the first model call."""
    show_secrets: bool = False
    """Treat `.env`, private keys and the like as any other file."""
    memory_mb: PositiveInt = 4096
    processes: PositiveInt = 512
    timeout: PositiveFloat = 120
    """Seconds that a command gets when the model names no timeout."""
    max_timeout: PositiveFloat = 3600
    keep_warm: NonNegativeInt = 4
    """How many stopped runs keep their Python variables in one process."""
    idle_timeout: float = Field(3600, gt=0, le=30 * 86400)
    """For how many seconds."""
    image: str | None = None
    """Docker and Podman: run this image instead of building one."""
    base_image: str = "debian:bookworm-slim"
    image_system_packages: tuple[str, ...] = (
        *("chromium", "file", "fonts-dejavu-core", "fonts-noto-cjk", "git", "libatomic1", "libgomp1"),
        *("poppler-utils", "procps", "tzdata", "unzip"),
    )
    image_python_packages: tuple[str, ...] | None = None
    """None for the same packages as under bubblewrap."""

    @field_validator("image", "base_image")
    @classmethod
    def _check_image(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"\w[\w.:/@-]*", name, re.ASCII):
            raise ValueError(f"{name!r} is not an image; write a name such as debian:bookworm-slim")
        return name

    @field_validator("image_system_packages")
    @classmethod
    def _check_packages(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"[a-z0-9][\w.+:=~-]*", name, re.ASCII):
                raise ValueError(f"{name!r} is not a Debian package; write one name an entry, such as git")
        return names

    @field_validator("mounts", "setup", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @field_validator("mounts")
    @classmethod
    def _check_mounts(cls, rules: tuple[str, ...]) -> tuple[str, ...]:
        for rule in rules:
            parse_mount(rule)
        return rules

    @field_validator("env", mode="before")
    @classmethod
    def _check_variables(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise ValueError('write a table, such as env = { CI = "1", TOKEN = "${TOKEN}" }')
        for name, value in given.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "\0" in str(value):
                raise ValueError(f"{name!r} cannot be a variable")
        return {name: str(v).lower() if isinstance(v, int | float) else v for name, v in given.items()}

    @field_validator("indexes")
    @classmethod
    def _check_indexes(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        for url in urls:
            if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url):
                raise ValueError(f"{url!r} is not an index; write an address such as https://mirror.example/")
        return urls

    @field_validator("allow_hosts")
    @classmethod
    def _check_hosts(cls, rules: tuple[str, ...]) -> tuple[str, ...]:
        for rule in rules:
            parse_host_rule(rule)
        return rules
