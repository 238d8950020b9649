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
            passed_over = [
                Finding(coded("doctor.not_used"), True, coded("doctor.sentence", text=each.detail), each.fix)
                for each in failures
            ]
            return backend, findings + passed_over
        failures.append(findings[0])
    detail, fix = failures[0].detail, failures[0].fix
    for failure in failures[1:]:
        detail = coded("doctor.also", first=detail, second=failure.detail)
    fix = coded("doctor.or_container", fix=fix) if failures[1:] else fix
    return next(candidates(settings)), [Finding(coded("doctor.sandbox"), False, detail, fix)]


def choose_backend(settings: SandboxSettings) -> Backend:
    return examine(settings)[0] if settings.backend == "auto" else next(candidates(settings))
