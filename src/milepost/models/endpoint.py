"""Turns settings and the environment into the address, key and format of one model."""

import difflib
import os
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from urllib.parse import SplitResult, urlsplit

from milepost import secrets
from milepost.config import keys
from milepost.config.model import ModelSettings, WireFormat
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.models.presets import PRESETS, Preset

_PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}
_AZURE_DEPLOYMENT = r"/openai/deployments/([^/]+)$"
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_NAMED_KEY = "the variable that --api-key-env or api_key_env names"
_RESERVED = {"model", "messages", "input", "system", "instructions", "tools", "stream", "n"}
_OUTPUT_LIMITS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}


@dataclass(frozen=True)
class Endpoint:
    settings: ModelSettings
    preset: Preset
    model: str
    """The name that the server knows."""
    url: str
    wire_format: WireFormat
    hosted: bool
    """The provider's own service, as opposed to a server of the user's choosing."""
    key_variable: str
    key: str = field(repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    deployment: str = ""
    """Sent in place of `model`, when an Azure address names one."""
    native_ollama: bool = False
    """Ollama's own format is spoken in place of `wire_format`."""

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def window(self) -> int:
        """For a server that has to be told."""
        return self.settings.context_window or PRESETS["ollama"].context_window

    @property
    def ollama_root(self) -> str | None:
        """Where Ollama's own API would be, if this may be Ollama and no format was chosen."""
        ollama = PRESETS["ollama"]
        likely = self.preset is ollama or urlsplit(self.url).port == urlsplit(ollama.base_url).port
        root = self.url.removesuffix(f"/v1{_PATHS['chat']}")
        return f"{root}/api" if likely and root != self.url and not self.settings.wire_format else None

    def as_ollama(self) -> "Endpoint":
        return replace(self, url=f"{self.ollama_root}/chat", native_ollama=True)

    def as_responses(self) -> "Endpoint":
        address = urlsplit(self.url)
        path = address.path.removesuffix(_PATHS[self.wire_format]) + _PATHS["responses"]
        return replace(self, url=address._replace(path=path).geturl(), wire_format="responses")


def resolve_endpoint(settings: ModelSettings) -> Endpoint:
    provider, _, model = settings.name.partition("/")
    preset = PRESETS.get(provider)
    if preset is None:
        raise UsageError(_unknown_provider(settings.name))
    if not model.strip():
        example = preset.default_model or "NAME"
        raise UsageError(
            coded("model.not_offered.no_name", name=settings.name, provider=provider, example=example)
        )
    if taken := sorted((_RESERVED | _OUTPUT_LIMITS) & set(settings.extra_body or ())):
        raise UsageError(coded("model.extra_body", taken=taken[0]))
    has_key = settings.api_key_env or next(filter(keys.read, preset.key_variables), "")
    usual_url = preset.key_urls.get(has_key, preset.base_url)
    base = settings.base_url or os.environ.get(preset.url_variable) or usual_url
    if not base:
        raise UsageError(coded("model.no_address", model=settings.name, url_variable=preset.url_variable))
    address = _parse(base)
    custom = bool(preset.base_url) and address.netloc != urlsplit(usual_url).netloc
    hosted = not custom and not preset.self_hosted
    wire_format = settings.wire_format or (custom and preset.custom_wire_format) or preset.wire_format
    path = re.sub(f"({'|'.join(_PATHS.values())})$", "", address.path.rstrip("/"))
    deployment = re.search(_AZURE_DEPLOYMENT, path) if provider == "azure" or _is_azure(address) else None
    if deployment:
        # The portal shows the dated API's address. The v1 API takes the deployment as the model, and no version.
        path = re.sub(_AZURE_DEPLOYMENT, "/openai/v1", path)
    elif not path and (usual := _usual_path(address)):
        path = usual
    elif not path.endswith("/v1"):
        path = path.removesuffix(preset.url_suffix.removesuffix("/v1")) + preset.url_suffix
    if path.endswith("/openai/v1"):
        address = address._replace(query=re.sub(r"(^|&)api-version=\d[^&]*", "", address.query).lstrip("&"))
    url = address._replace(path=path + _PATHS[wire_format], fragment="").geturl()
    variable, key = _read_key(settings, preset, address)
    if not key and (hosted or settings.api_key_env):
        raise UsageError(coded("model.no_key", model=settings.name, variable=variable))
    return Endpoint(
        settings,
        preset,
        model,
        url,
        wire_format,
        hosted,
        variable,
        key,
        _read_headers(settings),
        deployment[1] if deployment else "",
    )


def _is_azure(address: SplitResult) -> bool:
    return (address.hostname or "").endswith(".azure.com")


def _usual_path(address: SplitResult) -> str:
    """The API's path on a provider's host that was given bare."""
    hosted = (urlsplit(preset.base_url) for preset in PRESETS.values() if not preset.self_hosted)
    usual = next((known.path for known in hosted if known.netloc == address.netloc), "")
    return "/openai/v1" if _is_azure(address) else usual


def _read_headers(settings: ModelSettings) -> dict[str, str]:
    def value_of(found: re.Match[str]) -> str:
        if not (value := keys.read(found[1])):
            raise UsageError(coded("model.header_variable", name=settings.name, found=found[1]))
        secrets.protect(value)
        return value

    headers = {}
    for name, template in (settings.headers or {}).items():
        if re.search("authorization|key|token|secret", name.lower()) and not _VARIABLE.search(template):
            raise UsageError(coded("model.header_secret", name=name))
        value = headers[name.lower()] = _VARIABLE.sub(value_of, template).strip()
        if not (re.fullmatch(r"[A-Za-z0-9_.-]+", name) and value.isascii() and value.isprintable()):
            raise UsageError(coded("model.bad_header", name=repr(name)))
    return headers


def _unknown_provider(name: str) -> str:
    provider, slash, _ = name.partition("/")
    known = [*PRESETS, "local", "manual"]
    if close := difflib.get_close_matches(provider.lower(), known, n=1):
        return coded("model.not_offered.near", provider=provider, near=close[0])
    if slash:
        return coded("model.not_offered.provider", provider=provider, known=", ".join(known))
    return coded("model.not_offered.no_provider", model=name, known=", ".join(known))


def _parse(base: str) -> SplitResult:
    try:
        address = urlsplit(base.strip())
        valid = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        valid = False
    if not valid or not base.strip().isprintable() or " " in base.strip():
        raise UsageError(coded("model.bad_address"))
    if "@" in address.netloc:
        raise UsageError(coded("model.bad_address.base_url"))
    return address


def _may_go_to(address: SplitResult, variable: str, preset: Preset) -> bool:
    """A provider's key goes to that provider, or to the address that came with it."""
    hosts = (urlsplit(preset.base_url).hostname or "", *preset.other_hosts)
    own = address.scheme == "https" and any(fnmatchcase(address.hostname or "", host) for host in hosts)
    beside_it = urlsplit(os.environ.get(preset.url_variable, "").strip())
    only_saved = not os.environ.get(variable) and bool(keys.saved(variable))
    exported_together = beside_it[:2] == address[:2] and not only_saved
    return own or exported_together or preset.self_hosted or keys.is_lent(variable)


def _read_key(settings: ModelSettings, preset: Preset, address: SplitResult) -> tuple[str, str]:
    if settings.api_key_env and not settings.api_key_env.isidentifier():
        raise UsageError(coded("model.key_for_variable"))
    variables = [name for name in preset.key_variables if _may_go_to(address, name, preset)]
    variables = [settings.api_key_env] if settings.api_key_env else variables
    for variable in variables:
        if key := keys.read(variable):
            secrets.protect(key)
            if not (key.isascii() and key.isprintable()):
                raise UsageError(coded("model.bad_key.characters", variable=variable))
            return variable, key
    return variables[0] if variables else _NAMED_KEY, ""
