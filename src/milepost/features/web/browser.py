"""The browser's tools."""

from __future__ import annotations

from milepost.events import Json
from milepost.features.web.consent import Consent, danger
from milepost.features.web.tools import PageNumber, ask_guest, limits, web_result
from milepost.tools.base import Rating, ToolContext, ToolError, ToolResult, tool


async def _ask(context: ToolContext, function: str, **arguments: object) -> Json:
    common = {"thread": context.thread, "chromium": context.settings.web.chromium, **limits(context)}
    return await ask_guest(context, "web.browser", function, arguments | common)


async def _rate(arguments: Json, context: ToolContext) -> Rating:
    element = (await _ask(context, "describe", ref=str(arguments.get("ref")))).get("element")
    reason = danger(element, arguments) if element else None
    return Rating("high", reason) if reason and Consent(context).must_ask(reason) else Rating("medium")


async def _act(context: ToolContext, function: str, arguments: Json) -> ToolResult:
    if context.settings.approve == "risky":
        # All the calls of a reply are rated first, so an earlier one may have changed the page since.
        found = await _ask(context, "describe", ref=arguments["ref"])
        if found.get("closed"):
            Consent(context).keep_for_later()
        if "element" not in found:
            return web_result(found, context)
        if (reason := danger(found["element"], arguments)) and not Consent(context).use(reason):
            raise ToolError("Nothing was done, because this needs the user's approval. Call it again, alone.")
    return web_result(await _ask(context, function, **arguments), context)


@tool(risk="low", resumable=True, private=False)
async def browser_open(context: ToolContext, url: str) -> ToolResult:
    """Open a web page in a real browser (Chromium), for sites that need JavaScript, clicks or forms. Gives the
    accessibility tree, with a ref for browser_click(ref) and browser_type(ref, text, submit?). Downloads go to
    downloads/. 浏览器 打开网页 浏览网站 动态页面 渲染"""
    return web_result(await _ask(context, "open_page", url=url), context)


@tool(risk="low", resumable=True, private=False)
async def browser_read(
    context: ToolContext, page: PageNumber = 1, markdown: bool = False, scroll: bool = False
) -> ToolResult:
    """Read the browser's open tab again. page: the next part of the last result. markdown: text without refs.
    scroll: go to the bottom first, to load more. 浏览器 读取当前页面 滚动"""
    return web_result(await _ask(context, "read", page=page, markdown=markdown, scroll=scroll), context)


@tool(risk=_rate, private=False)
async def browser_click(context: ToolContext, ref: str, confirm: bool = False) -> ToolResult:
    """Click a link, button or checkbox in the browser by its ref, such as e12, and save any download. confirm:
    agree if a dialog asks. 浏览器 点击 按钮 下载"""
    return await _act(context, "click", {"ref": ref, "confirm": confirm})


@tool(risk=_rate, private=False)
async def browser_type(context: ToolContext, ref: str, text: str, submit: bool = False) -> ToolResult:
    """Type in the browser: fill a form field, or select an option of a list, by its ref. submit: then press
    Enter. 浏览器 输入 填写表单 登录 选择"""
    return await _act(context, "type_text", {"ref": ref, "text": text, "submit": submit})


@tool(risk="low", resumable=True, private=False)
async def browser_screenshot(context: ToolContext, full_page: bool = False) -> ToolResult:
    """Take a screenshot of the page open in the browser, to see it as an image. 浏览器 网页截图 截屏"""
    return web_result(await _ask(context, "screenshot", full_page=full_page), context)


TOOLS = (browser_open, browser_read, browser_click, browser_type, browser_screenshot)
