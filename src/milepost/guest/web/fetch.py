"""Fetching an address through the proxy. The text is kept, so that later pages need no request."""

from __future__ import annotations

import hashlib
import json
import mimetypes
import re
import string
import tempfile
import time
from dataclasses import asdict, dataclass
from email.message import Message
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit
from urllib.request import Request

from ..answers import Answer, Refusal, answering
from ..files.readers import document_text
from ..paging import one_page
from ..runtime import venv
from ..text.encoding import decode
from .addresses import proxy_complaint, proxy_url, web_address
from .downloads import keep_download, saved_note, too_large
from .pages import decode_page, read_page

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Milepost)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}
_TO_THE_PROXY = {"User-Agent": "Milepost"}
"""Has it read the page, so that its links can be followed unasked."""
_MOST_REDIRECTS = 10
_MOST_PARSED = 8 * 2**20
_MOST_KEPT = 100
_VAGUE = ("", "application/octet-stream", "binary/octet-stream")
_TEXT = re.compile(r"text/.*|.*[/+](json|xml|javascript|yaml)")
_TABLES = (".csv", ".tsv")


@dataclass(frozen=True)
class Document:
    url: str
    head: str
    text: str


@answering
def fetch(url: str, page: int, full: bool, budget: int, seconds: float, max_bytes: int) -> Answer:
    url = urldefrag(web_address(url)).url
    kept = _kept_at(url, full)
    if page > 1 and kept.exists():
        document = Document(**json.loads(kept.read_bytes()))
    else:
        document = _Visit(seconds, max_bytes, full).follow(url)
        for address in {url, document.url}:
            venv.replace_file(str(_kept_at(address, full)), json.dumps(asdict(document)).encode())
        for old in sorted(kept.parent.iterdir(), key=lambda file: file.stat().st_mtime)[:-_MOST_KEPT]:
            old.unlink()
    how = "fetch again, still with full=true," if full else "fetch again"
    return {"text": one_page(document.head, document.text, page, budget, how), "sources": [document.url]}


def _kept_at(url: str, full: bool) -> Path:
    folder = Path.home() / ".cache" / "fetched-v1"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / hashlib.sha256(ascii((url, full)).encode()).hexdigest()


class _Visit:
    """One address and the redirects after it, which share cookies and a deadline."""

    def __init__(self, seconds: float, max_bytes: int, full: bool) -> None:
        self._seconds, self._max_bytes, self._full = seconds, max_bytes, full
        self._deadline = time.monotonic() + seconds
        self._cookies = CookieJar()

    def follow(self, url: str) -> Document:
        import urllib3

        with urllib3.ProxyManager(proxy_url(), proxy_headers=_TO_THE_PROXY, retries=False) as pool:
            for hop in range(_MOST_REDIRECTS + 1):
                try:
                    url = web_address(url)
                    found = self._get(pool, url)
                except (urllib3.exceptions.HTTPError, TimeoutError, ValueError) as error:
                    raise Refusal(self._explain(error, url)) from None
                except Refusal as refusal:
                    raise Refusal(f"Redirected to {url[:300]}. {refusal}" if hop else str(refusal)) from None
                if isinstance(found, Document):
                    return found
                url = found
        raise Refusal(f"{url[:300]} redirects more than {_MOST_REDIRECTS} times. Try browser_open.")

    def _explain(self, error: BaseException, url: str) -> str:
        while inner := next((part for part in error.args if isinstance(part, BaseException)), None):
            error = inner
        if "timed out" in str(error):
            return f"{url[:300]} did not arrive within {self._seconds:g} s. The user can raise web.timeout."
        return f"Cannot fetch {url[:300]}: {proxy_complaint(str(error)) or error}"

    def _get(self, pool: Any, url: str) -> Document | str:
        """The document, or the address that this one leads on to."""
        request = Request(url, headers=_HEADERS)
        self._cookies.add_cookie_header(request)
        left = max(self._deadline - time.monotonic(), 0.01)
        response = pool.request(
            "GET",
            url,
            headers=dict(request.header_items()),
            redirect=False,
            preload_content=False,
            timeout=left,
        )
        with response, tempfile.NamedTemporaryFile() as body:
            self._cookies.extract_cookies(response, request)
            if location := response.get_redirect_location():
                # Byte for byte, since a site that sends raw GBK expects GBK back.
                return urldefrag(urljoin(url, quote(location, string.punctuation, "latin-1"))).url
            if response.status >= 300:
                raise Refusal(_status_complaint(url, response.status, response.reason))
            if (response.length_remaining or 0) > self._max_bytes:
                raise Refusal(too_large(url, self._max_bytes))
            while chunk := response.read1(2**16, decode_content=True):
                body.write(chunk)
                if body.tell() > self._max_bytes:
                    raise Refusal(too_large(url, self._max_bytes))
                if time.monotonic() > self._deadline:
                    raise TimeoutError("timed out")
            body.flush()
            headers = Message()
            for name in ("Content-Type", "Content-Disposition"):
                headers[name] = response.headers.get(name, "")
            return self._read(Path(body.name), url, headers)

    def _read(self, body: Path, url: str, headers: Message) -> Document | str:
        with body.open("rb") as stream:
            data = stream.read(_MOST_PARSED + 1)
        kind = headers["Content-Type"].partition(";")[0].strip().lower()
        if data.startswith(b"%PDF-"):
            kind = "application/pdf"
        elif kind in _VAGUE and re.match(rb"\s*<(!doctype html|html)", data[:1024], re.I):
            kind = "text/html"
        name = _file_name(url, headers, kind)
        readable = kind in _VAGUE or _TEXT.fullmatch(kind)
        text = decode_page(data, headers.get_content_charset()) if readable else None
        is_page = kind in ("text/html", "application/xhtml+xml")
        is_file = (
            headers.get_content_disposition() == "attachment" or kind in _VAGUE or name.endswith(_TABLES)
        )
        if text is None or len(data) > _MOST_PARSED or (is_file and not is_page):
            return _file(keep_download(body, name), url, text)
        if not is_page:
            return Document(url, f"URL: {url}", text or "[Empty.]")
        page = read_page(text, url, self._full)
        if page.forwards_to and page.forwards_to != url and len(page.text) < 1000:
            return page.forwards_to
        head = [f"URL: {url}", page.title and f"Title: {page.title}"]
        if page.needs_scripts:
            head.append("[This page seems to need JavaScript. Open it with browser_open.]")
        if page.trimmed:
            head.append("[Only the main text is shown. If something is missing, fetch with full=true.]")
        return Document(url, "\n".join(filter(None, head)), page.text or "[The page has no text.]")


def _file(path: Path, url: str, text: str | None) -> Document:
    head = f"URL: {url}\n{saved_note(path)}"
    try:
        if content := document_text(path):
            return Document(url, head, content[:_MOST_PARSED])
    except Refusal as refusal:
        return Document(url, head, f"[{refusal}]")
    start = "\n".join((text or "")[:2000].splitlines()[:20])
    return Document(
        url, f"{head} Open it with read_file, inspect_table or python.", start and f"It starts:\n{start}"
    )


def _header_text(value: str) -> str:
    """Headers arrive as Latin-1, but sites put raw UTF-8 and GBK in them."""
    try:
        return decode(value.encode("latin-1"))
    except UnicodeError:
        return value


def _file_name(url: str, headers: Message, kind: str) -> str:
    exact = re.search(r"filename\*\s*=\s*utf-8'[^']*'([^;]+)", headers["Content-Disposition"], re.I)
    given = exact[1] if exact else _header_text(headers.get_filename() or "")
    name = unquote(given or urlsplit(url).path.rpartition("/")[2]) or "download"
    suffix = "" if kind in _VAGUE else mimetypes.guess_extension(kind) or ""
    from_a_script = Path(name).suffix.lower() in ("", ".php", ".asp", ".aspx", ".jsp", ".do")
    wrong = suffix == ".pdf" and not name.lower().endswith(suffix)
    return name + suffix if from_a_script or wrong else name


def _status_complaint(url: str, status: int, reason: str | None) -> str:
    if complaint := proxy_complaint(reason):
        return complaint
    advice = {
        401: "It needs a login.",
        403: "The site may refuse programs; try browser_open, or another source.",
        404: "Check the address, or search for the page.",
        429: "Wait before asking this site again.",
    }.get(status, "Try again later, or use another source.")
    return f"{url[:300]} answered {status} {(reason or '')[:80]}. {advice}"
