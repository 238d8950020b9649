"""Turning the bytes of a web page into Markdown."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urldefrag, urljoin

from ..text.encoding import decode, detect
from ..text.html_text import markdown

Element = Any

_SHORT_PAGE = 5000
"""Up to here a page is shown whole: looking for its article saves little, and can lose a price list."""
_WORTH_TRIMMING = 0.8
_MOST_LINKS = 60
# What servers and templates say when nobody has told them.
_SAYS_LITTLE = re.compile(r"(us-)?ascii|iso-?8859-1|latin-?1|windows-1252|utf-?16.*", re.I)
# Not all of <head>: where a page leaves <body> out, the parser puts <main> and its like there.
_UNSEEN = (
    "//title|//script|//style|//noscript|//template|//svg|//select"
    "|/*/*//*[contains(translate(@style, ' ', ''), 'display:none')][not(.//table)]"
)
_PLACEHOLDER = re.compile(r"^\W*(loading|please wait|加载中|正在加载|载入中)[^\n]{0,30}$", re.I | re.M)
_ASKS_FOR_SCRIPTS = re.compile(r"(enable|requires?|needs?|turn on|启用|开启)[^.。]{0,20}javascript", re.I)


@dataclass(frozen=True)
class Page:
    title: str = ""
    text: str = ""
    needs_scripts: bool = False
    trimmed: bool = False
    """Some of the page's text was left out as not being its article."""
    forwards_to: str | None = None


def decode_page(data: bytes, declared: str | None) -> str | None:
    """The text by the header's charset or else the page's, as in a browser; None for bytes that are not text."""
    in_page = re.search(rb"<(?:meta|\?xml)[^>]*(?:charset|encoding)\s*=\s*[\"']?([\w-]+)", data[:4096], re.I)
    labels = filter(None, (declared, in_page and in_page[1].decode()))
    charset = next((label for label in labels if not _SAYS_LITTLE.fullmatch(label)), None)
    return decode(data, charset) if charset or detect(data) else None


def read_page(source: str, url: str, full: bool) -> Page:
    from lxml import etree, html

    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    try:
        root = html.document_fromstring(source.encode(errors="replace"), parser)
    except etree.ParserError:
        return Page()
    base = _absolute(url, root.xpath("string(//base/@href)")) or url
    title = _one_line(root.xpath("string(//head/title)"))[:200]
    has_scripts = bool(root.xpath("//script[not(contains(@type, 'json'))]"))
    warning = " ".join(root.xpath("//noscript//text()"))
    refresh = root.xpath("string(//head/meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content)")
    forward = re.match(r"\s*[0-5]\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", refresh, re.I)
    for element in root.xpath(_UNSEEN):
        element.drop_tree()
    links = _resolve_links(root, base)
    for element in () if full else root.xpath("//nav|/*/*//*[@role='navigation']"):
        element.drop_tree()

    text = whole = markdown(root)
    letters = len(_one_line(root.text_content()))
    if not full and len(whole) > _SHORT_PAGE:
        article = _article(root, url)
        text = article if article and len(article) < len(whole) * _WORTH_TRIMMING else whole
    unfinished = _PLACEHOLDER.search(whole) or _ASKS_FOR_SCRIPTS.search(f"{warning} {whole[:2000]}")
    return Page(
        title=title,
        text=f"{text}{_other_links(links, text, url)}".strip(),
        needs_scripts=has_scripts and (letters < 100 or (letters < 2000 and bool(unfinished))),
        trimmed=text != whole,
        forwards_to=_absolute(base, forward[1]) if forward else None,
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _article(root: Element, url: str) -> str | None:
    import trafilatura
    from lxml import html

    found: str | None = trafilatura.extract(
        html.tostring(root, encoding="unicode"),
        url=url,
        output_format="markdown",
        include_links=True,
        favor_recall=True,
    )
    return found


def _absolute(base: str, href: str) -> str | None:
    with suppress(ValueError):
        url = urljoin(base, href.strip())
        if url.lower().startswith(("http://", "https://", "mailto:")):
            return url.replace(" ", "%20").replace("(", "%28").replace(")", "%29")
    return None


def _resolve_links(root: Element, base: str) -> dict[str, str]:
    """Make each link absolute, unlink those that lead nowhere, and return labels by address."""
    labels: dict[str, str] = {}
    for frame in root.iter("iframe", "frame"):
        if frame.get("src") and (url := _absolute(base, frame.get("src"))):
            labels[url] = _one_line(frame.get("title") or "Embedded frame")
    for link in root.xpath("//a[@href]"):
        href = link.attrib.pop("href")
        if not href.startswith("#") and (url := _absolute(base, href)):
            link.set("href", url)
            if label := _one_line(link.text_content() or link.xpath("string(.//img/@alt)")):
                labels.setdefault(url, label)
    return labels


def _other_links(labels: dict[str, str], text: str, url: str) -> str:
    shown = {urldefrag(url).url, *re.findall(r"\]\(([^)\s]+)\)", text)}
    lines = [f"- [{label[:80]}]({target})" for target, label in labels.items() if target not in shown]
    if len(lines) > _MOST_LINKS:
        lines[_MOST_LINKS:] = [f"[{len(lines) - _MOST_LINKS} more; fetch with full=true shows them.]"]
    return "\n\n## Other links\n\n" + "\n".join(lines) if lines else ""
