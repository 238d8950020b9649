"""The tools that search the web and fetch a page, and their way to the web modules inside the sandbox."""

from __future__ import annotations

import html
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field

from milepost.events import Json
from milepost.sandbox import open_sandbox
from milepost.sandbox.addresses import Address
from milepost.sandbox.base import GuestError, Sandbox, SandboxSpec
from milepost.tools.base import ToolContext, ToolError, ToolResult, tool
from milepost.tools.results import output_budget, stored_images

PageNumber = Annotated[int, Field(ge=1)]
_SPARE_SECONDS = 90
"""For starting the browser or parsing a document; the guest keeps to `web.timeout` by itself."""
_KEYLESS_URL = "https://html.duckduckgo.com/html/"
_HIGHLIGHT = re.compile(r"</?(?:strong|b|em)>")


def limits(context: ToolContext) -> Json:
    web = context.settings.web
    return {
        "budget": output_budget(context),
        "seconds": web.timeout,
        "max_bytes": int(web.max_download_mb * 10**6),
    }


async def ask_guest(
    context: ToolContext, module: str, function: str, arguments: Json, sandbox: Sandbox | None = None
) -> Json:
    seconds = 2 * context.settings.web.timeout + _SPARE_SECONDS
    try:
        answer: Json = await (sandbox or context.sandbox).call(module, function, arguments, timeout=seconds)
    except GuestError as error:
        raise ToolError(str(error)[:1000]) from None
    return answer


def web_result(answer: Json, context: ToolContext) -> ToolResult:
    """Failures are untrusted too, since they quote what a site said."""
    return ToolResult(
        answer["text"],
        ok=answer.get("ok", True),
        images=stored_images(answer, context),
        untrusted=True,
        sources=tuple(answer.get("sources", ())),
    )


@tool(risk="low", read_only=True, resumable=True, private=False)
async def web_search(
    context: ToolContext,
    query: str,
    count: Annotated[int, Field(ge=1, le=20)] = 8,
    recent: Literal["day", "week", "month", "year"] | None = None,
) -> ToolResult:
    """Search the web (internet, online news) and get titles, addresses and snippets. Read a hit with fetch
    before citing it. 搜索 网络搜索 网页搜索 联网 上网 网上 查找 查询 查资料 新闻"""
    if not (query := " ".join(query.split())):
        raise ToolError("The query is empty. Give a few words to search for.")
    web = context.settings.web
    if web.search == "keyless":
        arguments = {"query": query, "count": count, "recent": recent, "seconds": web.timeout}
        alone = bool(web.search_url) or context.settings.sandbox.network != "public"
        arguments |= {"url": web.search_url or _KEYLESS_URL, "alone": alone}
        asks = context.settings.sandbox.network == "ask"
        apart = await context.resource("search", lambda: _sandbox_apart(context)) if asks else None
        answer = await ask_guest(context, "web.keyless_search", "search", arguments, apart)
        if "hits" not in answer:
            return web_result(answer, context)
        hits = answer["hits"]
    else:
        from milepost.features.web.services import ask_service

        hits = await ask_service(context.settings, context.gate, query, count, recent)
    found = filter(None, (Address.of(str(hit.get("url"))) for hit in hits))
    # An engine may offer an address in the query as a hit.
    asked = unquote(query).lower()
    context.gate.learn(
        each for each in found if each.key.partition("://")[2].rstrip("/").lower() not in asked
    )
    return ToolResult(_listing(hits, count, output_budget(context)), untrusted=True)


@asynccontextmanager
async def _sandbox_apart(context: ToolContext) -> AsyncIterator[Sandbox]:
    """It reaches the service alone, and no script of the run can make up its hits."""
    service = urlsplit(context.settings.web.search_url or _KEYLESS_URL).netloc
    only = {"network": "none", "allow_hosts": (service,), "mounts": (), "env": {}}
    folder = context.folder / "search"
    settings = context.settings.sandbox.model_copy(update=only)
    sandbox = open_sandbox(SandboxSpec(settings, folder / "work", folder / "state", gate=context.gate))
    try:
        yield sandbox
    finally:
        await sandbox.close()


def _listing(hits: list[Json], count: int, budget: int) -> str:
    by_address: dict[str, Json] = {}
    for hit in hits:
        if re.fullmatch(r"https?://\S{1,1000}", str(hit.get("url"))):
            by_address.setdefault(hit["url"], hit)
    entries = []
    for number, (url, hit) in enumerate(list(by_address.items())[:count], 1):
        head = f"{number}. {_plain(hit.get('title'))[:150]}\n{url}\n"
        room = min(budget // count - len(head) - 2, 500)
        entries.append((head + _plain(hit.get("content") or hit.get("description"))[: max(room, 0)]).rstrip())
    return "\n\n".join(entries) or "No results. Try other words."


def _plain(text: object) -> str:
    return " ".join(html.unescape(_HIGHLIGHT.sub("", str(text or ""))).split())


@tool(risk="low", resumable=True, private=False)
async def fetch(context: ToolContext, url: str, page: PageNumber = 1, full: bool = False) -> ToolResult:
    """Read a web page (URL, website, online article) as Markdown with its links, or download a PDF or other
    file to downloads/. Runs no JavaScript. page: the next part of a long text. full: keep menus and sidebars.
    抓取 获取 读取 访问 网页内容 网站 网址 链接 下载文件"""
    arguments = {"url": url, "page": page, "full": full, **limits(context)}
    return web_result(await ask_guest(context, "web.fetch", "fetch", arguments), context)
