"""The `fetch` tool."""

from __future__ import annotations

from milepost.features.web.guest_calls import PageNumber, ask_guest, limits, web_result
from milepost.tools.base import ToolContext, ToolResult, tool


@tool(risk="low", resumable=True, private=False)
async def fetch(context: ToolContext, url: str, page: PageNumber = 1, full: bool = False) -> ToolResult:
    """Read a web page (URL, website, online article) as Markdown with its links, or download a PDF or other
    file to downloads/. Runs no JavaScript. page: the next part of a long text. full: keep menus and sidebars.
    抓取 获取 读取 访问 网页内容 网站 网址 链接 下载文件"""
    arguments = {"url": url, "page": page, "full": full, **limits(context)}
    return web_result(await ask_guest(context, "web.fetch", "fetch", arguments), context)
