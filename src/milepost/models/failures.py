"""Says what a server's error means, what to do about it, and whether to try again."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from milepost import secrets
from milepost.messages import coded
from milepost.models import quirks
from milepost.models.base import FailureKind, ModelError
from milepost.models.endpoint import Endpoint
from milepost.retry_after import retry_after

_QUOTA = (
    r"insufficient[_ ](quota|balance)|credit balance|exceeded_current_quota|arrearage|\"code\": \"?1113\b"
)
_AUTH = r"authentication_error|invalid_api_key|api key not valid|api_key_invalid"
_NO_TOOLS = (
    r"(not|n't) support (tool|function)|support tool use|requires --(jinja|enable-auto-tool-choice)"
    r"|(tools?|tool use|(tool|function)[ _]call(s|ing)?)\W{0,2} (is |are )?(not supported|unsupported)"
    r"|(unsupported|unknown|unrecognized) (param\w*|field|request argument supplied)\W+tools\b(?![.\[])"
)
_IMAGE = r"\bimages?\b|image_url|_image\b|\bimage_|multimodal|\bvision\b"
# A gateway answers with these when it has lost the model, which may have gone on writing.
_GAVE_UP_WAITING = (408, 499, 502, 504, 520, 524)


class Failure(ModelError):
    """One failed attempt."""

    def __init__(
        self,
        kind: FailureKind,
        message: str,
        *,
        window: int | None = None,
        retry: bool = False,
        billed: bool = False,
        cause: str = "",
    ) -> None:
        super().__init__(kind, message, window=window)
        self.cause = cause or message
        """What happened, without the advice, for the word that it is tried again."""
        self.retry = retry
        self.wait: float | None = None
        """The pause that the server asked for, in seconds."""
        self.billed = billed
        """The model may have worked on the request."""


class ToolsUnsupported(Failure):
    """The server said that this model takes no tools."""


class NeedsResponses(Failure):
    """The server said that this request works only in the Responses format."""


class NoEncryptedReasoning(Failure):
    """The server said that this model has no reasoning to include."""


class Rejected(Failure):
    """The server turned the request down, for no reason that we know."""


class Throttled(Failure):
    """A limit that lifts within the minute."""


class Silence(Failure):
    """Nothing arrived within the timeout."""


def classify(endpoint: Endpoint, status: int | None, error: Any, headers: Mapping[str, str]) -> Failure:
    """`error` is the parsed body, or its text. `status` is None for an error inside a stream."""
    error = _innermost(error)
    facts = json.dumps(error, ensure_ascii=False)[:8000].lower()
    streamed = status is None
    if status is None:
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 400 if "invalid_" in facts else 500
    said = _words(error)
    answer = {"model": endpoint.name, "status": status, "said": tidy(said, endpoint)}
    failure = _by_meaning(endpoint, status, facts, answer)
    failure.cause = coded("model.busy" if status == 429 else "model.server_error", **answer)
    if failure.kind in ("outage", "request") and "x-should-retry" in headers:
        failure.retry = headers["x-should-retry"] == "true"
    failure.billed = failure.kind == "outage" and status >= 500 if streamed else status in _GAVE_UP_WAITING
    asked = retry_after(headers)
    if asked is None and (found := re.search(quirks.WAIT_IN_BODY, facts)):
        asked = float(found[1]) / (1000 if found[2] == "ms" else 1)
    failure.wait = asked
    return failure


def _words(error: Any) -> object:
    """OpenRouter's own message says little; the provider's is in `metadata.raw`."""
    if not isinstance(error, dict):
        return error
    said, metadata = error.get("message") or error, error.get("metadata")
    if not (raw := isinstance(metadata, dict) and metadata.get("raw")):
        return said
    with suppress(ValueError, TypeError, RecursionError):
        raw = json.loads(raw)
    return f"{said}: {_words(_innermost(raw))}"


def _innermost(error: Any) -> Any:
    if isinstance(error, list) and error:
        error = error[0]
    return error.get("error") or error.get("detail") or error if isinstance(error, dict) else error


def _by_meaning(endpoint: Endpoint, status: int, facts: str, answer: Mapping[str, object]) -> Failure:
    if quirks.SAFETY_STOP.fits(facts):
        return Failure("safety", coded("model.safety_stop", **answer))
    if quirks.SPEND_LIMIT.fits(facts):
        return Failure("quota", coded("model.quota.spend_limit", **answer))
    if quirks.NO_ENCRYPTED_REASONING.fits(facts):
        return NoEncryptedReasoning("request", coded("model.rejected", **answer))
    if status == 429 and quirks.PER_MINUTE_LIMIT.fits(facts):
        return Throttled("outage", coded("model.busy.later", **answer), retry=True)
    if status == 402 or re.search(_QUOTA, facts):
        return Failure("quota", coded("model.quota", **answer))
    if status in (401, 403) or re.search(_AUTH, facts):
        return Failure("auth", coded("model.auth", **answer, variable=endpoint.key_variable))
    if status == 413 or (status != 429 and quirks.OVERFLOW.fits(facts)):
        stated = re.search(quirks.STATED_WINDOW, facts)
        window = int(stated[1].replace(",", "")) if stated else 0
        return Failure("overflow", coded("model.overflow", **answer), window=window or None)
    if endpoint.wire_format == "chat" and quirks.NEEDS_RESPONSES.fits(facts):
        return NeedsResponses("request", coded("model.rejected.format", **answer))
    if re.search(_NO_TOOLS, facts):
        return ToolsUnsupported("request", coded("model.rejected.tools", **answer))
    if re.search(_IMAGE, name := endpoint.model.lower()):
        facts = facts.replace(name, "")
    # llama.cpp and Ollama refuse images with a 500.
    if status in (400, 404, 415, 422, 500) and re.search(_IMAGE, facts):
        return Failure("image", coded("model.rejected.images", **answer))
    if status in (408, 409, 429) or status >= 500:
        return Failure(
            "outage",
            coded("model.busy.later", **answer) if status == 429 else coded("model.outage", **answer),
            retry=True,
        )
    if status in (404, 405) or status < 400:
        return Failure("request", coded("model.unknown", **answer))
    return Rejected("request", coded("model.rejected", **answer))


def tidy(said: object, endpoint: Endpoint) -> str:
    """Another program's words as one short line, without the key."""
    text = str(said)
    # `redact` leaves very short keys alone, as they could be ordinary words.
    if endpoint.key:
        text = re.sub(rf"(?<!\w){re.escape(endpoint.key)}(?!\w)", secrets.MASK, text)
    text = " ".join(secrets.redact(text, by_shape=True).split())[:400]
    return "".join(filter(str.isprintable, text)).rstrip(".") or "no reason given"
