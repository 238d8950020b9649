"""Which back end to use. Each is imported only when its turn comes."""

import sys
from collections.abc import Iterator

from milepost.config.sandbox import SandboxSettings
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.sandbox.backend import Backend, Finding


def candidates(settings: SandboxSettings) -> Iterator[Backend]:
    """The back ends that the setting allows, best first. `auto` never falls back on the host."""
    if sys.platform == "win32":
        raise UsageError(coded("sandbox.needs_wsl"))
    if settings.backend == "none":
        from milepost.sandbox.host import Host

        yield Host()
    if settings.backend == "bwrap" or (settings.backend == "auto" and sys.platform == "linux"):
        from milepost.sandbox.bwrap import Bubblewrap

        yield Bubblewrap()
    for name in ("podman", "docker"):
        if settings.backend in ("auto", name):
            from milepost.sandbox.container import Container

            yield Container(name)


def examine(settings: SandboxSettings) -> tuple[Backend, list[Finding]]:
    """The first back end that can start, or else the best one, and what was found on the way."""
    failures: list[Finding] = []
    for backend in candidates(settings):
        findings = backend.diagnose(settings)
        if findings[0].ok:
            passed_over = [Finding("Sandbox not used", True, f"{f.detail}.", f.fix) for f in failures]
            return backend, findings + passed_over
        failures.append(findings[0])
    detail = "; ".join(failure.detail for failure in failures)
    fix = failures[0].fix + (" Docker or Podman will also do, once it runs." if failures[1:] else "")
    return next(candidates(settings)), [Finding("Sandbox", False, detail, fix)]


def choose_backend(settings: SandboxSettings) -> Backend:
    return examine(settings)[0] if settings.backend == "auto" else next(candidates(settings))
