"""Web search, fetching and the browser. The work is done in the sandbox, by guest/web.

Descriptions end in Chinese keywords, because `find_tools` matches words and users ask in both languages.
"""
