"""Settings of the sandbox and its network."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from milepost.config.section import Section


class SandboxSettings(Section):
    backend: Literal["auto", "bwrap", "docker", "podman", "none"] = "auto"
    network: Literal["public", "none"] = "public"
    allow_hosts: tuple[str, ...] = ()
    """Reachable whatever `network` says; with `none` this is the allow-list."""
    memory_mb: PositiveInt = 4096
    processes: PositiveInt = 512
    timeout: PositiveFloat = 120
    """Seconds that a command gets when the model names no timeout."""
    max_timeout: PositiveFloat = 3600
