"""The container image: built once from the Containerfile, and tagged by a hash of what went in."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from milepost.config import paths
from milepost.config.sandbox import SandboxSettings
from milepost.messages import coded
from milepost.sandbox import environment
from milepost.sandbox.base import SandboxError
from milepost.sandbox.container_engine import Runtime
from milepost.sandbox.variables import certificate_bundle, public_indexes

CONTAINERFILE = Path(__file__).with_name("Containerfile")
PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def image_name(settings: SandboxSettings) -> str:
    """Certificates and mirrors are left out of the hash: they change how it is fetched, not what it is."""
    key = environment.digest(_files(settings), _arguments(settings))
    return settings.image or f"localhost/milepost-sandbox:{key}"


def is_present(runtime: Runtime, name: str) -> bool:
    try:
        runtime.ask("image", "inspect", "--format", "{{.Id}}", name)
    except SandboxError:
        return False
    return True


def ensure_image(runtime: Runtime, settings: SandboxSettings, on_status: Callable[[str], None]) -> str:
    name = image_name(settings)
    if is_present(runtime, name):
        return name
    if settings.image:
        on_status(coded("sandbox.pulling", name=name))
        try:
            runtime.ask("pull", name, timeout=None)
        except SandboxError as error:
            raise SandboxError(coded("sandbox.cannot_pull", name=name, cause=error)) from None
        return name
    on_status(coded("sandbox.building_image"))
    with environment.locked(paths.cache() / "sandbox" / f"image-{name.rpartition(':')[2]}"):
        if not is_present(runtime, name):
            _build(runtime, settings, name)
    return name


def _files(settings: SandboxSettings) -> dict[str, str]:
    chosen, lock = settings.image_python_packages, environment.LOCK.read_text()
    return {
        "Containerfile": CONTAINERFILE.read_text(),
        "requirements.txt": lock if chosen is None else "\n".join(("pip", *chosen)),
        "versions.txt": lock,
        "list_fonts.py": environment.MATPLOTLIB_SETUP,
    }


def _arguments(settings: SandboxSettings) -> dict[str, str]:
    from importlib.metadata import version

    return {
        "BASE_IMAGE": settings.base_image,
        "SYSTEM_PACKAGES": " ".join(settings.image_system_packages),
        "UV_VERSION": version("uv"),
    }


def _build(runtime: Runtime, settings: SandboxSettings, name: str) -> None:
    arguments = [f"{key}={value}" for key, value in (_arguments(settings) | public_indexes()).items()]
    # By name alone, so that a proxy's password is in no command line. Engines keep these out of the image.
    arguments += [variable for variable in PROXIES if os.environ.get(variable)]
    with tempfile.TemporaryDirectory(prefix="milepost-") as context:
        for file, text in (_files(settings) | {"certificates.pem": certificate_bundle()}).items():
            Path(context, file).write_text(text)
            Path(context, file).chmod(0o644)
        # The host's network, because its proxy or mirror may be on its loopback.
        options = ["--tag", name, "--file", f"{context}/Containerfile", "--network", "host", "--force-rm"]
        options += [word for argument in arguments for word in ("--build-arg", argument)]
        try:
            runtime.ask("build", *options, context, timeout=None)
        except SandboxError as error:
            raise SandboxError(coded("sandbox.cannot_build_image", cause=error)) from None
