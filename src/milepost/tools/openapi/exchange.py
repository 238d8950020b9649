"""One request to an API and its answer. Keys are read on the host, and masked in all that comes back."""

from __future__ import annotations

import asyncio
import json
import re
from dataclasses import dataclass
from urllib.parse import quote, quote_plus, unquote_plus, urlencode, urljoin, urlsplit

import httpx2

from milepost import secrets
from milepost.config import keys
from milepost.config.tools import ApiSettings
from milepost.errors import UsageError
from milepost.guest.text.encoding import decode
from milepost.messages import coded
from milepost.tools.base import ToolContext, ToolError, ToolResult
from milepost.tools.openapi.request import Request
from milepost.tools.results import attach

LARGEST_REPLY = 10 * 2**20
_REDIRECTS = 5
_SHOWN_HEADERS = re.compile(r"link|retry-after|etag|x-(total|next).*")


class Access:
    def __init__(self, name: str, api: ApiSettings) -> None:
        self._name = name
        self._spellings: set[str] = set()
        self.headers = api.headers | {key: self._read(variable) for key, variable in api.headers_env.items()}
        self.query = {key: self._read(variable) for key, variable in api.query_env.items()}
        if api.bearer_env:
            self.headers["Authorization"] = f"Bearer {self._read(api.bearer_env)}"
        for key, value in self.headers.items():
            if not (value.isascii() and value.isprintable()):
                raise UsageError(coded("openapi.bad_header", key=key, name=repr(name)))

    @property
    def has_keys(self) -> bool:
        return bool(self._spellings)

    def supplies(self, place: str, name: str) -> bool:
        """Whether the host fills in this parameter, so that the model neither sees nor sets it."""
        headers = [key.lower() for key in self.headers]
        if place == "query":
            return name in self.query
        return (place == "header" and name.lower() in headers) or (place == "cookie" and "cookie" in headers)

    def mask(self, text: str) -> str:
        """Unlike `secrets.redact`, this also covers keys too short to mask everywhere."""
        for spelling in sorted(self._spellings, key=len, reverse=True):
            text = text.replace(spelling, secrets.MASK)
        return text

    def appears_in(self, data: bytes) -> bool:
        return any(spelling.encode() in data for spelling in self._spellings if len(spelling) >= 8)

    def _read(self, variable: str) -> str:
        if not (value := keys.read(variable)):
            raise UsageError(coded("openapi.no_variable", name=repr(self._name), variable=variable))
        # A server may echo the key without its scheme, or escaped for an address or for JSON.
        for key in {value, value.split(maxsplit=1)[-1]}:
            in_json = json.dumps(key)[1:-1]
            self._spellings |= {key, quote(key), quote(key, ""), quote_plus(key), in_json}
            self._spellings.add(in_json.replace("/", "\\/"))
        for spelling in self._spellings:
            secrets.protect(spelling)
        return value


def origin(url: str) -> tuple[str, str, int] | None:
    """None for anything but a full http or https address."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    return (
        (parts.scheme, parts.hostname, port) if parts.hostname and parts.scheme in ("http", "https") else None
    )


@dataclass(frozen=True)
class Reply:
    request: Request
    status: int
    headers: httpx2.Headers
    charset: str | None
    body: bytes
    cut: bool
    location: str


async def exchange(
    request: Request, access: Access | None, context: ToolContext, limit: int = LARGEST_REPLY
) -> Reply:
    """Follows redirects within the origin only: another gets neither the keys nor a request from the host."""
    client = await context.resource("openapi", lambda: httpx2.AsyncClient(timeout=None))
    seconds, where = context.settings.tools.timeout, urlsplit(request.url).netloc
    caution = "" if request.method == "GET" else " The call may have taken effect, and was not repeated."
    try:
        async with asyncio.timeout(seconds):
            for _ in range(_REDIRECTS):
                reply = await _send(client, request, access, limit)
                if not 300 < reply.status < 309 or origin(reply.location) != origin(request.url):
                    break
                if reply.status in (307, 308):
                    request = Request(
                        request.method, reply.location, request.headers, request.content, request.parts
                    )
                else:
                    kept = {key: value for key, value in request.headers.items() if key != "Content-Type"}
                    request = Request("GET", reply.location, kept)
            return reply
    except TimeoutError:
        problem = f"{where} did not answer in {seconds:g} s.{caution}"
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        problem = f"The request to {where} failed ({type(error).__name__}: {error}).{caution}"
    raise ToolError(access.mask(problem) if access else problem)


async def _send(client: httpx2.AsyncClient, request: Request, access: Access | None, limit: int) -> Reply:
    headers = httpx2.Headers({"Accept": "application/json, */*;q=0.8", "User-Agent": "milepost"})
    headers.update(request.headers | (access.headers if access else {}))
    url = _with_keys(request.url, access.query) if access and access.query else request.url
    # Not built by the client, whose cookie jar would carry one API's cookies to another on the same host.
    outgoing = httpx2.Request(
        request.method, url, headers=headers, content=request.content, files=request.parts
    )
    response = await client.send(outgoing, stream=True, follow_redirects=False)
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > limit:
                break
    finally:
        await response.aclose()
    location = urljoin(request.url, response.headers["location"]) if "location" in response.headers else ""
    status, charset = response.status_code, response.charset_encoding
    return Reply(request, status, response.headers, charset, bytes(body[:limit]), len(body) > limit, location)


def _with_keys(url: str, keys: dict[str, str]) -> str:
    parts = urlsplit(url)
    others = [
        pair for pair in parts.query.split("&") if pair and unquote_plus(pair.partition("=")[0]) not in keys
    ]
    return parts._replace(query="&".join([*others, urlencode(keys)])).geturl()


async def shown(reply: Reply, name: str, access: Access, context: ToolContext) -> ToolResult:
    ok = 200 <= reply.status < 300
    lines = [f"HTTP {reply.status}"]
    lines += [f"{key}: {value}" for key, value in reply.headers.items() if _SHOWN_HEADERS.fullmatch(key)]
    if reply.location:
        lines.append(f"location: {reply.location}" + ("" if ok else " (not followed)"))
    if reply.cut:
        lines.append(f"[The reply was cut at {len(reply.body):,} bytes. Ask for less.]")
    media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    content = _text(reply, media_type)
    if content is None and (reply.cut or access.appears_in(reply.body)):
        content = f"[The file was not kept: it {'is incomplete' if reply.cut else 'holds the key'}.]"
    item = await attach(reply.body, media_type, name, context) if content is None else content
    return ToolResult(
        access.mask("\n".join([*lines, item if isinstance(item, str) else "[An image]"])).rstrip(),
        ok=ok,
        images=() if isinstance(item, str) else (item,),
        untrusted=True,
        sources=(access.mask(reply.request.url),) if ok and reply.request.method == "GET" else (),
        data={"status": reply.status},
    )


def _text(reply: Reply, media_type: str) -> str | None:
    """None when the body is a file."""
    textual = re.search(r"^text/|json|[/+]xml$|yaml|javascript|urlencoded", media_type)
    if reply.body and not textual and (media_type or b"\0" in reply.body):
        return None
    return decode(reply.body, reply.charset)
