"""A repository's issues and pull requests, as text for a model."""

from __future__ import annotations

import re

from milepost.events import Json
from milepost.features.toolbox.github import TooLarge, github_of
from milepost.tools.base import ToolContext, ToolError, ToolResult

_FOUND = 5


def plain_words(text: str, most: int = 8) -> list[str]:
    """Words that GitHub will not read as qualifiers or operators, within its 256 characters."""
    words = [word[:30] for word in re.findall(r"\w[\w.-]*", text) if word not in ("AND", "OR", "NOT")]
    return list(dict.fromkeys(words))[:most]


async def search(context: ToolContext, repository: str, query: str) -> ToolResult:
    github, words = await github_of(context), plain_words(query)
    if not words:
        raise ToolError("`query` needs a few words from the error.")
    found = await github.search_issues(_known(repository), " ".join(words), _FOUND)
    if not found:
        return ToolResult(f"Nothing has all of: {' '.join(words)}. Try two or three telling words.")
    lines = [f"{_heading(each)}\n  {' '.join((each.get('body') or '').split())[:250]}" for each in found]
    return ToolResult("\n".join([*lines, "Judge which apply, and read those."]), untrusted=True)


async def read(context: ToolContext, repository: str, number: int) -> ToolResult:
    github = await github_of(context)
    issue = await github.issue(_known(repository), number)
    parts = [_heading(issue), (issue.get("body") or "")[:3000]]
    if "pull_request" in issue:
        try:
            parts.append((await github.diff(repository, number)).decode(errors="replace"))
        except TooLarge as error:
            parts.append(f"[{error}]")
    for comment in await github.comments(repository, number) if issue.get("comments") else ():
        author = (
            f"{(comment.get('user') or {}).get('login', 'unknown')} ({comment.get('author_association')})"
        )
        parts.append(f"--- {author}\n{(comment.get('body') or '')[:3000]}")
    return ToolResult("\n".join(parts), untrusted=True, sources=(issue["html_url"],))


def is_merged(issue: Json) -> bool:
    return bool((issue.get("pull_request") or {}).get("merged_at"))


def _heading(issue: Json) -> str:
    kind = "pull request" if "pull_request" in issue else "issue"
    state = "merged" if is_merged(issue) else issue["state"]
    return f"#{issue['number']} [{kind}, {state}, {issue.get('comments', 0)} comments] {issue['title']}"


def _known(repository: str) -> str:
    if not repository:
        raise ToolError("This source is not on GitHub, so it has no issues to search. Read its code instead.")
    return repository
