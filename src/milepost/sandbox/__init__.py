"""The sandbox: one helper process, launched by a back end and driven by one client."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from milepost.config.sandbox import SandboxSettings
    from milepost.sandbox.backend import Finding
    from milepost.sandbox.base import Sandbox, SandboxSpec


def open_sandbox(spec: SandboxSpec) -> Sandbox:
    """A sandbox that starts on first use. Starting raises UsageError when none is to be had."""
    from milepost.sandbox.client import HelperSandbox

    return HelperSandbox(spec)


def diagnose(settings: SandboxSettings) -> list[Finding]:
    """What works on this machine, and how to mend what does not."""
    from milepost.sandbox.choice import examine

    return examine(settings)[1]
