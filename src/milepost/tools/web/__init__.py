"""Web search, fetching and the browser.

Descriptions end in Chinese keywords, because `find_tools` matches words and users ask in both languages.
"""

from milepost.tools.base import Tool, ToolContext
from milepost.tools.web import browser
from milepost.tools.web.pages import fetch
from milepost.tools.web.search import web_search


async def catalog(context: ToolContext) -> list[Tool]:
    return [web_search, fetch, *browser.TOOLS]
