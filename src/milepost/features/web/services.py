"""SearXNG, Brave and Tavily. They are called from the host, so that no key enters the sandbox."""

from __future__ import annotations

import asyncio
import json
import socket
from contextlib import suppress
from urllib.request import getproxies_environment, proxy_bypass

import httpx2

from milepost import secrets
from milepost.config import Settings, keys
from milepost.config.features import WebSettings
from milepost.events import Json
from milepost.guest.text.loopback import OWN_NAMES
from milepost.sandbox.gate import Gate
from milepost.sandbox.policy import Policy, Refused, address_kind, join_host
from milepost.sandbox.proxy import resolve
from milepost.tools.base import ToolError

_ENDPOINTS = {
    "brave": "https://api.search.brave.com/res/v1/web/search",
    "tavily": "https://api.tavily.com/search",
}
_LARGEST_REPLY = 8 * 2**20


async def ask_service(
    settings: Settings, gate: Gate, query: str, count: int, recent: str | None
) -> list[Json]:
    web = settings.web
    request = _request(web, query, count, recent)
    name = f"Search by {web.search} at {request.url.netloc.decode()}"
    host = request.url.host
    try:
        async with asyncio.timeout(web.timeout):
            status, body = await _send(request, Policy.of(settings.sandbox))
    except Refused as refusal:
        raise ToolError(str(refusal)) from None
    except TimeoutError:
        raise ToolError(f"{name} gave no answer within {web.timeout:g} s. Try again.") from None
    except (httpx2.HTTPError, OSError) as error:
        cause = secrets.redact(str(error) or type(error).__name__)
        raise ToolError(f"{name} failed: {cause}. The user can check web.search_url.") from None
    gate.reached(host)
    if status != 200:
        raise ToolError(f"{name} answered {status}. {_advice(web, status)}")
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        reply = json.loads(body)
        # Brave leaves `web` out when nothing matches.
        hits = (reply.get("web") or {"results": []} if web.search == "brave" else reply)["results"]
        return [hit for hit in hits if isinstance(hit, dict)]
    raise ToolError(f"{name} did not answer with search results. The user can check web.search_url.")


def _request(web: WebSettings, query: str, count: int, recent: str | None) -> httpx2.Request:
    url = httpx2.URL(web.search_url or _ENDPOINTS[web.search])
    headers = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "milepost"}
    period = {"time_range": recent} if recent else {}
    if web.search == "tavily":
        headers["Authorization"] = f"Bearer {_key(web)}"
        return httpx2.Request(
            "POST", url, headers=headers, json={"query": query, "max_results": count, **period}
        )
    if web.search == "brave":
        headers["X-Subscription-Token"] = _key(web)
        fields = {"q": query, "count": str(count), **({"freshness": f"p{recent[0]}"} if recent else {})}
    else:
        fields = {"q": query, "format": "json", **period}
    return httpx2.Request("GET", url.copy_merge_params(fields), headers=headers)


def _key_variable(web: WebSettings) -> str:
    return web.search_key_env or f"{web.search.upper()}_API_KEY"


def _key(web: WebSettings) -> str:
    # `search_url` may be left over from another service.
    goes_to, own = (
        httpx2.URL(url) for url in (web.search_url or _ENDPOINTS[web.search], _ENDPOINTS[web.search])
    )
    at_home = (goes_to.scheme, goes_to.host) == (own.scheme, own.host) or goes_to.host in OWN_NAMES
    if not (at_home or web.search_key_env):
        raise ToolError(
            f"{_key_variable(web)} is not sent to {goes_to.host}. The user can name it in web.search_key_env."
        )
    key = keys.read(_key_variable(web))
    secrets.protect(key)
    if not (key and key.isascii() and key.isprintable()):
        raise ToolError(f"Search by {web.search} needs a key. The user can put it in {_key_variable(web)}.")
    return key


def _advice(web: WebSettings, status: int) -> str:
    if 300 <= status < 400:
        return "Redirects are not followed; the user can put the final address in web.search_url."
    if status in (402, 429, 432, 433):
        return "Its rate limit or quota is used up. Wait before searching again."
    if web.search == "searxng" and status == 403:
        return "The user can add json to search.formats in the server's settings.yml."
    if web.search != "searxng" and status in (400, 401, 403, 422):
        return f"If a shorter query fails too, the user can check the key in {_key_variable(web)}."
    return "Try again later."


async def _send(request: httpx2.Request, policy: Policy) -> tuple[int, bytes]:
    url = request.url
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    proxies = {} if proxy_bypass(join_host(host, port)) else getproxies_environment()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    try:
        addresses = await asyncio.to_thread(resolve, policy, host, port)
    except socket.gaierror:
        # As in the sandbox's proxy: behind a company's proxy, often only that one knows outside names.
        if not (proxy and ("." in host or policy.allows(host, port))):
            raise OSError(f"the name {host} is unknown") from None
        addresses = []
    if proxy and {address_kind(address) for address in addresses} != {"a loopback address"}:
        return await _exchange(request, proxy if "://" in proxy else f"http://{proxy}")
    # Dial the addresses that were judged. The Host header and the certificate still go by the name.
    request.extensions = {"sni_hostname": host, "timeout": {"connect": 10}}
    for address in addresses[:-1]:
        request.url = url.copy_with(host=address)
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await _exchange(request, None)
    request.url = url.copy_with(host=addresses[-1])
    return await _exchange(request, None)


async def _exchange(request: httpx2.Request, proxy: str | None) -> tuple[int, bytes]:
    async with httpx2.AsyncHTTPTransport(proxy=proxy) as transport:
        response = await transport.handle_async_request(request)
        body = b""
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _LARGEST_REPLY:
                raise OSError("its answer is too large")
        return response.status_code, body
