"""Has the programs in a sandbox trust the proxy's authority beside the host's."""

from __future__ import annotations

from dataclasses import replace

from milepost.disk import write_whole
from milepost.sandbox.backend import Launch
from milepost.sandbox.base import Mount, SandboxSpec
from milepost.sandbox.inspection.authority import Authority
from milepost.sandbox.layout import OWN
from milepost.sandbox.variables import CERTIFICATE_FILES, SYSTEM_BUNDLE, certificate_bundle

_INSIDE = f"{OWN}/trusted.pem"


class Trust:
    def __init__(self, spec: SandboxSpec) -> None:
        self._authority, self.others = Authority(), certificate_bundle()
        bundle = spec.state / "trusted.pem"
        write_whole(bundle, (self.others + self._authority.certificate).encode())
        # Some programs, such as wget, read only the system's file.
        self.mounts = Mount(bundle, _INSIDE), Mount(bundle, str(SYSTEM_BUNDLE))

    def added_to(self, launch: Launch) -> Launch:
        bundle = launch.aliases.get(_INSIDE, _INSIDE)
        variables = dict.fromkeys((*CERTIFICATE_FILES, "CARGO_HTTP_CAINFO"), bundle)
        variables["MILEPOST_PROXY_KEY"] = self._authority.fingerprint
        return replace(launch, environment=launch.environment | variables)
