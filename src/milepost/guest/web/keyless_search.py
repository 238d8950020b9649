"""Search that needs no key, by the ddgs library."""

from __future__ import annotations

import os

from ..answers import Answer, Refusal, answering
from .addresses import proxy_url, why_unreachable


@answering
def search(query: str, count: int, recent: str | None, url: str, alone: bool, seconds: float) -> Answer:
    """`url` is DuckDuckGo's endpoint. Unless it is to be asked `alone`, ddgs also asks other engines."""
    from ddgs import DDGS
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    if engine := ENGINES["text"].get("duckduckgo"):
        engine.search_url = url
    elif alone:
        # ddgs would quietly ask every other engine instead.
        raise Refusal("This version of ddgs cannot ask DuckDuckGo. The user can choose another web.search.")
    chinese = any("\u4e00" <= character <= "\u9fff" for character in query)
    client = DDGS(proxy_url(), max(int(seconds / 3), 1), verify=os.environ.get("SSL_CERT_FILE") or True)
    try:
        found = client.text(
            query,
            region="cn-zh" if chinese else "us-en",
            timelimit=recent and recent[0],
            max_results=count,
            backend="duckduckgo" if alone else "auto",
        )
    except DDGSException as error:
        # An engine that turns a program away looks the same as one that found nothing.
        raise Refusal(
            why_unreachable(url)
            or f"Keyless search gave nothing ({str(error)[:200]}). Try other words. If that fails too, the "
            "engines are limiting requests, and the user can set web.search to searxng, brave or tavily."
        ) from None
    return {"hits": [{"title": hit["title"], "url": hit["href"], "content": hit["body"]} for hit in found]}
