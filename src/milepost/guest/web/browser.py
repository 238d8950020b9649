"""Headless Chromium behind the proxy. Each conversation has a tab; all share cookies."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import images
from ..answers import Answer, Refusal
from ..paging import one_page
from .addresses import proxy_url, web_address
from .downloads import keep_download, saved_note
from .pages import read_page
from .tab import Tab

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MOST_TABS = 6
_START_SECONDS = 60
_AGAIN = "Call browser_open to carry on."
# Chromium's own viewer shows nothing in the tree, and `fetch` lacks the browser's cookies.
_SAVE_PDF = """() => document.contentType === 'application/pdf'
  && !Object.assign(document.createElement('a'), {href: location.href, download: ''}).click()"""
_DESCRIBE = """element => {
  const control = element.closest('button, input, textarea, select, a, [role=button]') || element;
  const form = control.form;
  const button = control.matches('button, input[type=submit], input[type=image], input[type=button]');
  return {
    page: location.origin + location.pathname,
    label: (control.getAttribute('aria-label') || control.labels?.[0]?.innerText || control.innerText
      || (button ? control.value : control.placeholder) || '').trim().replace(/\\s+/g, ' ').slice(0, 80),
    method: form ? (control.getAttribute('formmethod') || form.getAttribute('method') || 'get').toLowerCase() : '',
    submits: !!form && ['submit', 'image'].includes(control.type),
    link: control.matches('a[href]'),
    field: control.matches('input, textarea, select') && !button,
    search: control.type === 'search' || !!control.closest('search, [role=search], [role=searchbox]'),
    secret: control.type === 'password' || /\\b(cc-|one-time-code)/.test(control.autocomplete || ''),
  };
}"""


@dataclass(frozen=True)
class Call:
    """What the host sends with every action."""

    thread: str
    budget: int
    seconds: float
    max_bytes: int
    chromium: str | None


class _Browser:
    def __init__(self) -> None:
        self.tabs: dict[str, Tab] = {}
        self._driver: Any = None
        self._context: Any = None
        self._downloads = Path.home() / ".cache" / "browser-downloads"

    async def start(self, program: str | None) -> None:
        if self._context:
            with suppress(Exception):
                await asyncio.wait_for(self._context.cookies(), 5)
                return
        await self._stop()
        from playwright.async_api import async_playwright

        found = next(filter(None, map(shutil.which, [program] if program else PROGRAMS)), None)
        fix = (
            "The user can install it (Debian: sudo apt install chromium; Ubuntu, whose snap cannot run here: "
            "see docs/web-tools.md), or name it in web.chromium. Until then, use fetch."
        )
        if not found:
            raise Refusal(f"{program or 'Chromium'} is not installed in the sandbox. {fix}")
        shutil.rmtree(self._downloads, ignore_errors=True)
        self._downloads.mkdir(parents=True)
        key = os.environ.get("MILEPOST_PROXY_KEY")
        trust = [f"--ignore-certificate-errors-spki-list={key}"] if key else []
        try:
            self._driver = await async_playwright().start()
            browser = await self._driver.chromium.launch(
                executable_path=os.path.realpath(found),
                # Without this rule Chromium would go round the proxy for loopback and link-local addresses.
                proxy={"server": proxy_url(), "bypass": "<-loopback>"},
                args=["--disable-gpu", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp", *trust],
                downloads_path=self._downloads,
                timeout=_START_SECONDS * 1000,
            )
            self._context = await browser.new_context(viewport={"width": 1280, "height": 900})
        except Exception as error:
            raise Refusal(f"{found} did not start: {_first_line(error)} {fix}") from None

    async def _stop(self) -> None:
        driver, self._driver, self._context = self._driver, None, None
        self.tabs.clear()
        if driver:
            with suppress(Exception):
                await asyncio.wait_for(driver.stop(), 5)

    async def new_tab(self, call: Call) -> Tab:
        """A fresh tab for each address, so that nothing of a crashed or frozen page is left."""
        await self.close_tab(call.thread)
        if len(self.tabs) >= _MOST_TABS:
            await self.close_tab(next(iter(self.tabs)))
        await self.start(call.chromium)
        self._context.set_default_timeout(call.seconds * 1000)
        self.tabs[call.thread] = Tab(await self._context.new_page(), self._downloads)
        return self.tabs[call.thread]

    async def close_tab(self, thread: str) -> None:
        if tab := self.tabs.pop(thread, None):
            try:
                await asyncio.wait_for(asyncio.gather(*(page.close() for page in tab.pages)), 10)
            except Exception:
                await self._stop()


# The loop outlives each call, because the browser's connection belongs to it.
_loop = asyncio.new_event_loop()
_browser = _Browser()


def _perform(call: Call, action: Callable[[Tab], Awaitable[Answer]], *, fresh: bool = False) -> Answer:
    task = _loop.create_task(_guarded(call, action, fresh))
    try:
        return _loop.run_until_complete(task)
    finally:
        task.cancel()


async def _guarded(call: Call, action: Callable[[Tab], Awaitable[Answer]], fresh: bool) -> Answer:
    tab = None
    try:
        tab = await _browser.new_tab(call) if fresh else _browser.tabs.pop(call.thread, None)
        if tab is None:
            return {"ok": False, "closed": True, "text": f"No page is open; a resumed run has none. {_AGAIN}"}
        _browser.tabs[call.thread] = tab  # Last in the order, which is that of use.
        return await asyncio.wait_for(action(tab), 2 * call.seconds + 10)
    except Refusal as refusal:
        return {"ok": False, "text": str(refusal)}
    except Exception as error:  # Playwright has one type for nearly everything.
        if tab and not tab.dead and await _responds(tab):
            return {"ok": False, "text": f"The browser could not do that: {_first_line(error)}"}
        cause = "crashed" if tab is None or tab.dead else "stopped responding"
        await _browser.close_tab(call.thread)
        return {"ok": False, "text": f"The page {cause} and was closed. {_AGAIN}"}


async def _responds(tab: Tab) -> bool:
    with suppress(Exception):
        return bool(await asyncio.wait_for(tab.page.evaluate("true"), 2))
    return False


def _first_line(error: Exception) -> str:
    lines = [line.strip(" -") for line in str(error).splitlines()] or ["it timed out."]
    blockers = [
        line for line in lines if re.search(r"intercepts pointer|is not (visible|enabled|edit)", line)
    ]
    return " ".join([lines[0], *blockers[-1:]])[:400]


async def _element(tab: Tab, ref: str) -> Any:
    found = re.fullmatch(r"\[?(?:ref=)?((?:f\d+)?e\d+)\]?", ref.strip())
    if not found:
        raise Refusal(f"{ref[:80]!r} is not a reference. Give one from the page's tree, such as e12.")
    element = tab.page.locator(f"aria-ref={found[1]}")
    try:
        if await element.count():
            return element
    except Exception:
        if not await _responds(tab):
            raise
    raise Refusal(f"{found[1]} is no longer on the page. Call browser_read for new references.")


async def _view(tab: Tab, call: Call, *, markdown: bool = False) -> Answer:
    try:
        return await _look(tab, call, markdown)
    except Exception as error:
        # The page moved on while it was read. An error would invite the model to repeat a click that worked.
        if "navigat" not in str(error):
            raise
        return await _look(tab, call, markdown)


async def _look(tab: Tab, call: Call, markdown: bool) -> Answer:
    await tab.settle()
    if await tab.page.evaluate(_SAVE_PDF):
        await tab.await_download(call.seconds)
    downloaded = await tab.save_downloads(call.max_bytes, call.seconds)
    if downloaded and tab.page.url in ("about:blank", "") and tab.page is not tab.pages[0]:
        await tab.page.close()
    page, text = tab.page, ""
    on_the_web = page.url.startswith(("http://", "https://"))
    trouble = None if downloaded and not on_the_web else await tab.trouble()
    head = [f"URL: {page.url[:500]}", f"Title: {(await page.title())[:200]}"] if on_the_web else []
    if on_the_web and markdown:
        text = read_page(await page.content(), page.url, full=True).text
    elif on_the_web:
        text = _lean(await page.aria_snapshot(mode="ai"))
    head += [f"[{note}]" for note in filter(None, [trouble, *tab.notes[:5]])]
    sources = [*tab.sources, *([page.url] if on_the_web and not trouble else [])]
    tab.notes, tab.sources, tab.shown = [], [], ("\n".join(head), text)
    return {
        "ok": not trouble,
        "text": one_page(*tab.shown, 1, call.budget, "browser_read"),
        "sources": sources,
    }


def _lean(tree: str) -> str:
    """Without the references of text and structure, which cost a third of a table and are seldom clicked."""
    still = (
        r"^( *- '?(?:cell|row|rowgroup|table|paragraph|heading|list|listitem)\b.*?) \[ref=\w+\](?! \[cursor)"
    )
    return re.sub(still, r"\1", tree, flags=re.M).replace(" [cursor=pointer]", "")


def open_page(url: str, **common: Any) -> Answer:
    call = Call(**common)
    try:
        address = web_address(url)
    except Refusal as refusal:
        return {"ok": False, "text": str(refusal)}

    async def action(tab: Tab) -> Answer:
        try:
            await tab.page.goto(address, wait_until="domcontentloaded")
        except Exception as error:
            if "Timeout" in type(error).__name__:
                await _browser.close_tab(call.thread)
                late = f"{address[:300]} did not load within {call.seconds:g} s."
                raise Refusal(f"{late} The user can raise web.timeout.") from None
            if "Download is starting" in str(error):
                await tab.await_download(call.seconds)
            elif not re.search("net::ERR_|interrupted by another", str(error)):
                raise
        return await _view(tab, call)

    return _perform(call, action, fresh=True)


def read(page: int, markdown: bool, scroll: bool, **common: Any) -> Answer:
    call = Call(**common)

    async def action(tab: Tab) -> Answer:
        if page > 1:
            return {"text": one_page(*tab.shown, page, call.budget, "browser_read")}
        if scroll:
            await tab.page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
        return await _view(tab, call, markdown=markdown)

    return _perform(call, action)


def describe(ref: str, **common: Any) -> Answer:
    """What the host needs to rate an action on this element."""

    async def action(tab: Tab) -> Answer:
        return {"element": await (await _element(tab, ref)).evaluate(_DESCRIBE)}

    return _perform(Call(**common), action)


def click(ref: str, confirm: bool, **common: Any) -> Answer:
    call = Call(**common)

    async def action(tab: Tab) -> Answer:
        tab.confirm = confirm
        try:
            await (await _element(tab, ref)).click(timeout=min(call.seconds, 15) * 1000)
            return await _view(tab, call)
        finally:
            tab.confirm = False

    return _perform(call, action)


def type_text(ref: str, text: str, submit: bool, **common: Any) -> Answer:
    call = Call(**common)

    async def action(tab: Tab) -> Answer:
        element = await _element(tab, ref)
        options = await element.evaluate(
            "e => e.tagName === 'SELECT' ? [...e.options].map(o => o.label) : null"
        )
        if options is None:
            await element.fill(text)
        elif text in options:
            await element.select_option(label=text)
        else:
            raise Refusal(f"The list has no option {text[:80]!r}. It has: {', '.join(options)[:1000]}")
        if submit:
            await element.press("Enter")
        return await _view(tab, call)

    return _perform(call, action)


def screenshot(full_page: bool, **common: Any) -> Answer:
    async def action(tab: Tab) -> Answer:
        # Scaled to a model's size, anything taller could not be read.
        clip = {"x": 0, "y": 0, "width": 1280, "height": 4000}
        with tempfile.NamedTemporaryFile(suffix=".png") as file:
            await tab.page.screenshot(path=file.name, full_page=full_page, clip=clip)
            path = keep_download(Path(file.name), "screenshot.png")
        text = f"A screenshot of {tab.page.url[:500]}. {saved_note(path)}"
        return {"text": text, "images": [images.for_model(path, str(path))]}

    return _perform(Call(**common), action)
