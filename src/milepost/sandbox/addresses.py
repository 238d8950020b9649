"""Web addresses, and finding them in what a user wrote or a site sent. The rules are pure."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote, urljoin, urlsplit

_PORTS = {"http": 80, "https": 443}
_LONGEST = 4000
_ABSOLUTE = re.compile(r"""https?://[^\s"<>`\\\u3000-\u303f\uff00-\uffef]+""", re.IGNORECASE)
_REFERENCE = re.compile(
    r"""\b(?:href|src|poster)\s{0,9}=\s{0,9}(?:"([^"<]+)"|'([^'<]+)'|([^\s"'<>]+))"""
    r"""|\burl\s?[(=]\s{0,9}["']?([^\s"'()<>]+)|["'](\.{0,2}/[^\s"'<>]+)["']""",
    re.IGNORECASE,
)
_BASE = re.compile(r"""<base\s[^<>]*?href\s*=\s*["']([^"'<>]+)""", re.IGNORECASE)
_BARE_NAME = re.compile(
    r"(?<![\w@./\\-])((?:[a-z0-9-]{1,63}\.){1,9}([a-z]{2,20}))(:\d{1,5})?(?![\w@-]|\.\w)", re.A
)
# `report.md` and `run.sh` could be hosts too, so a bare name counts only with an ending that no file has.
_ENDINGS = re.compile("com|org|net|edu|gov|int|io|co|dev|info|cn|uk|de|fr|jp|eu|ca|au|ch|nl|hk|tw|sg|kr")


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    target: str
    """The path and the query."""

    @classmethod
    def of(cls, url: str) -> Address | None:
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in _PORTS and parts.hostname and len(url) <= _LONGEST:
                target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
                host = parts.hostname.removesuffix(".").encode("idna").decode()
                port = parts.port or _PORTS[parts.scheme]
                return cls(parts.scheme, host, port, quote(target, string.punctuation))
        return None

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def key(self) -> str:
        """The same however a client escapes it."""
        return f"{self.scheme}://{self.authority}{unquote(self.target).removesuffix('?')}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.target}"


def written_in(text: str) -> Iterator[Address]:
    """Whole addresses, each with and without the punctuation that may end it."""
    for url in dict.fromkeys(_ABSOLUTE.findall(text)):
        bare = url.rstrip(".,;:!?'*")
        readings = (url, bare, bare.removesuffix(")"), re.split(r"[)\]'|]", url)[0])
        yield from filter(None, map(Address.of, dict.fromkeys(readings)))


def linked_from(page: Address, text: str) -> Iterator[Address]:
    """What a page, a style sheet, a script or JSON points to."""
    import html

    text = text.replace("\\/", "/").replace("\\u0026", "&")
    yield from written_in(text.replace("&amp;", "&"))
    base = (found := _BASE.search(text)) and resolved(page, html.unescape(found[1]))
    for reference in {"".join(groups) for groups in _REFERENCE.findall(text)}:
        # `html.unescape` alone would read `&copy=1` as a sign, which browsers do not in an address.
        plain = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), reference)
        if address := resolved(base or page, plain.strip()):
            yield address


def resolved(page: Address, reference: str) -> Address | None:
    with suppress(ValueError):
        return Address.of(urljoin(str(page), reference))
    return None


def hosts_named_in(text: str) -> set[str]:
    """The hosts in a user's own words."""
    hosts = {address.host for address in written_in(text)}
    for name, ending, _ in _BARE_NAME.findall(_ABSOLUTE.sub(" ", text).lower()):
        if _ENDINGS.fullmatch(ending) or name.startswith("www."):
            hosts.add(name)
    return hosts
