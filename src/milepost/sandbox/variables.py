"""The environment variables inside. Of the host's, only certificate and package-index settings get in."""

import configparser
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from milepost.sandbox.backend import OWN

CERTIFICATE_FILES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
)
SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")
_SYSTEM_BUNDLES = (str(SYSTEM_BUNDLE), "/etc/pki/tls/cert.pem", "/etc/ssl/cert.pem")
_CERTIFICATE = r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----"
# Each check would be a connection on the receipt. Yarn 1 makes none without a terminal, and later ones refuse
# to start if they are given its variable.
_NO_UPDATE_CHECKS = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PDM_CHECK_UPDATE": "false",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",  # Also pnpm up to 10.
    "pnpm_config_update_notifier": "false",
    "DENO_NO_UPDATE_CHECK": "1",
}


def guest_environment(state: str, path: list[str], engines: str = f"{OWN}/engines") -> dict[str, str]:
    return {
        "PATH": ":".join([f"{state}/venv/bin", *path]),
        "VIRTUAL_ENV": f"{state}/venv",
        "HOME": f"{state}/home",
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "PAGER": "cat",
        "GIT_TERMINAL_PROMPT": "0",
        "MILEPOST_ENGINES": engines,
        "MPLBACKEND": "Agg",
        "MPLCONFIGDIR": f"{state}/matplotlib",
        "PYTHONDONTWRITEBYTECODE": "1",
        # Otherwise a command that times out takes what it printed with it.
        "PYTHONUNBUFFERED": "1",
        **_NO_UPDATE_CHECKS,
        "PIP_ROOT_USER_ACTION": "ignore",
        "PIP_NO_CACHE_DIR": "1",
        # An audit posts the list of a project's packages, which would be put to the person.
        "NPM_CONFIG_AUDIT": "false",
        "UV_NO_CACHE": "1",
        "UV_COMPILE_BYTECODE": "1",
        "UV_LINK_MODE": "copy",
        **({"TZ": os.environ["TZ"]} if "TZ" in os.environ else {}),
        **certificates(),
        **public_indexes(),
    }


def public_indexes() -> dict[str, str]:
    return {name: url for name, urls in _indexes().items() if (url := without_credentials(urls))}


def build_environment() -> dict[str, str]:
    """For uv on the host, which does not read pip's choice of mirror by itself."""
    variables = certificates() | dict(os.environ)
    if not uv_index() and (index := _indexes()["PIP_INDEX_URL"]):
        variables["UV_DEFAULT_INDEX"] = index
    return variables


def certificates() -> dict[str, str]:
    found = {name: os.environ.get(name, "") for name in (*CERTIFICATE_FILES, "SSL_CERT_DIR")}
    found["PIP_CERT"] = found["PIP_CERT"] or _pip_settings().get("cert", "")
    return {name: path for name, path in found.items() if path.startswith("/") and os.access(path, os.R_OK)}


def certificate_bundle() -> str:
    """Every authority that the host trusts. Only certificates are taken: such a file can hold a key too."""
    import ssl

    files = [ssl.get_default_verify_paths().openssl_cafile, *_SYSTEM_BUNDLES, *certificates().values()]
    found = []
    for file in dict.fromkeys(Path(name).resolve() for name in files):
        with suppress(OSError):
            found += re.findall(_CERTIFICATE, file.read_text(errors="replace"))
    return "".join(f"{certificate}\n" for certificate in dict.fromkeys(found))


def without_credentials(urls: str) -> str:
    """The web addresses in a space-separated list, less user, password and query."""
    kept = []
    for url in urls.split():
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in ("http", "https"):
                kept.append(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")
    return " ".join(kept)


def _indexes() -> dict[str, str]:
    get, pip = os.environ.get, _pip_settings()
    for_pip = get("PIP_INDEX_URL") or pip.get("index-url", "")
    for_uv = uv_index()
    return {
        "PIP_INDEX_URL": for_pip or for_uv,
        "UV_DEFAULT_INDEX": for_uv or for_pip,
        "PIP_EXTRA_INDEX_URL": get("PIP_EXTRA_INDEX_URL") or pip.get("extra-index-url", ""),
        "UV_INDEX": get("UV_INDEX") or get("UV_EXTRA_INDEX_URL", ""),
    }


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    files = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", f"{Path.home()}/.pip/pip.conf"]
    with suppress(configparser.Error, UnicodeError):
        parser.read([*files, f"{_config_home()}/pip/pip.conf", os.environ.get("PIP_CONFIG_FILE", "")])
    sections = [name for name in ("global", "install") if parser.has_section(name)]
    return {key.replace("_", "-"): value for name in sections for key, value in parser.items(name)}


def uv_index() -> str:
    if chosen := os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"):
        return chosen
    for file in filter(os.path.exists, (_config_home() / "uv/uv.toml", Path("/etc/uv/uv.toml"))):
        with suppress(OSError, ValueError, LookupError, AttributeError):
            import tomllib

            settings = tomllib.loads(file.read_text())
            defaults = [index["url"] for index in settings.get("index", []) if index.get("default")]
            return str(defaults[0] if defaults else settings["index-url"])
    return ""
