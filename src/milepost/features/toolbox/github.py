"""The few calls of GitHub's REST API that the toolbox needs."""

from __future__ import annotations

import asyncio
import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2

from milepost import secrets
from milepost.config import Settings, keys
from milepost.events import Json
from milepost.features.toolbox.sources import FULL_NAME
from milepost.guest.text.loopback import is_loopback
from milepost.retry_after import retry_after
from milepost.sandbox.policy import Policy
from milepost.tools.base import ToolContext, ToolError, ToolResult

_TRIES = 3
_JSON = "application/vnd.github+json"
_FOUND = 5


class TooLarge(ToolError):
    pass


class NotFound(ToolError):
    pass


async def github_of(context: ToolContext) -> GitHub:
    return await context.resource(
        "github", lambda: GitHub(context.settings, context.notify, context.gate.reached)
    )


def require_network(settings: Settings, url: str) -> None:
    """For an address that the user chose, which may be private. Only switching the network off refuses it."""
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if refusal := Policy.of(settings.sandbox).refuse_name(parts.hostname or "", port):
        raise ToolError(refusal)


def rate_limit_wait(status: int, headers: Mapping[str, str], message: str, now: float) -> int | None:
    """Seconds until a refused request may be sent again; None when it was not refused for its rate."""
    if status not in (403, 429):
        return None
    if (asked := retry_after(headers)) is not None:
        return math.ceil(asked)
    if headers.get("x-ratelimit-remaining") == "0":
        with suppress(KeyError, ValueError, OverflowError):
            return min(max(math.ceil(int(headers["x-ratelimit-reset"]) - now), 1), 86_400)
        return 60
    return 60 if status == 429 or "rate limit" in message.lower() else None


class GitHub:
    def __init__(
        self,
        settings: Settings,
        notify: Callable[[str], None] = lambda text: None,
        reached: Callable[[str], None] = lambda host: None,
    ) -> None:
        self.reached = reached
        self._settings, self._notify = settings, notify
        self._url, self._token_env = settings.toolbox.github_url, settings.toolbox.token_env
        self.token = keys.read(self._token_env)
        secrets.protect(self.token)
        if not re.fullmatch(r"[!-~]*", self.token):
            raise ToolError(f"{self._token_env} holds something other than a token. Mend or unset it.")
        headers = {"User-Agent": "milepost", "X-GitHub-Api-Version": "2022-11-28"}
        headers |= {"Authorization": f"Bearer {self.token}"} if self.token else {}
        local = is_loopback(urlsplit(self._url).hostname)
        self._client = httpx2.AsyncClient(headers=headers, timeout=30, trust_env=not local)
        self._repositories: dict[str, Json] = {}
        self._closed_until: dict[bool, float] = {}
        """When each limit lifts: that of searches (True) and that of everything else."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def repository(self, name: str) -> Json:
        if name.lower() not in self._repositories:
            try:
                self._repositories[name.lower()] = _json(await self._get(_path(name)))
            except NotFound:
                private = (
                    "or the token cannot see it" if self.token else f"or is private: set {self._token_env}"
                )
                raise NotFound(
                    f"The repository {name} does not exist, {private}. Check its spelling."
                ) from None
        return self._repositories[name.lower()]

    async def search_repositories(self, query: str, limit: int, *, by_stars: bool = False) -> list[Json]:
        order = {"sort": "stars"} if by_stars else {}
        found = await self._pages("/search/repositories", {"q": query, **order}, limit)
        self._repositories |= {each["full_name"].lower(): each for each in found}
        return found

    async def readme(self, name: str) -> str:
        try:
            return (await self._get(f"{_path(name)}/readme", accept="application/vnd.github.raw+json")).text
        except NotFound:
            return ""

    async def search_issues(self, name: str, words: str, limit: int) -> list[Json]:
        """Up to `limit` of each kind. Some tokens may not search for both in one request."""
        found = []
        for kind in ("is:issue", "is:pull-request"):
            found += await self._pages("/search/issues", {"q": f"{words} repo:{name} {kind}"}, limit)
        return found

    async def issue(self, name: str, number: int) -> Json:
        """A pull request is an issue too, with the key `pull_request`."""
        try:
            issue: Json = _json(await self._get(f"{_path(name)}/issues/{number}"))
        except NotFound:
            raise NotFound(f"{name} has no issue or pull request {number}.") from None
        return issue

    async def comments(self, name: str, number: int, limit: int = 300) -> list[Json]:
        return await self._pages(f"{_path(name)}/issues/{number}/comments", {}, limit)

    async def diff(self, name: str, number: int) -> bytes:
        return (
            await self._get(f"{_path(name)}/pulls/{number}", accept="application/vnd.github.diff")
        ).content

    async def _pages(self, path: str, query: dict[str, str], limit: int) -> list[Json]:
        url = str(httpx2.URL(self._url + path, params={**query, "per_page": min(limit, 100)}))
        items: list[Json] = []
        while url and len(items) < limit:
            response = await self._get(url)
            page = _json(response)
            if not (page := page.get("items") if isinstance(page, dict) else page):
                break
            items += page
            url = response.links.get("next", {}).get("url", "")
        return items[:limit]

    async def _get(self, url: str, accept: str = _JSON) -> httpx2.Response:
        url = self._url + url if url.startswith("/") else url
        require_network(self._settings, self._url)
        searching, problem = url.startswith(f"{self._url}/search/"), ""
        for attempt in range(_TRIES):
            await self._sit_out(self._closed_until.get(searching, 0) - time.monotonic())
            try:
                response = await self._follow(url, accept)
            except httpx2.RequestError as error:
                problem = (
                    f"Cannot reach {self._url} ({error or type(error).__name__}). Check toolbox.github_url."
                )
            else:
                self.reached(response.url.host)
                if response.is_success:
                    return response
                status, message = response.status_code, _message(response)
                if (wait := rate_limit_wait(status, response.headers, message, time.time())) is not None:
                    self._closed_until[searching] = time.monotonic() + wait
                    problem = self._limited(wait)
                    continue
                if status < 500:
                    raise self._refused(status, message)
                problem = f"GitHub failed ({status} {message}). Try again later."
            if attempt + 1 < _TRIES:
                await asyncio.sleep(0.25 * 2**attempt)
        raise ToolError(problem)

    async def _follow(self, url: str, accept: str) -> httpx2.Response:
        """A renamed repository redirects. Neither that nor a page's link may lead the token elsewhere."""
        for _ in range(5):
            if urlsplit(url)[:2] != urlsplit(str(httpx2.URL(self._url)))[:2]:
                raise ToolError(f"GitHub pointed away from {self._url}. Check toolbox.github_url.")
            response = await self._client.get(url, headers={"Accept": accept})
            if response.next_request is None:
                return response
            url = str(response.next_request.url)
        raise ToolError("GitHub redirects in a circle. Check toolbox.github_url.")

    async def _sit_out(self, seconds: float) -> None:
        if seconds > self._settings.toolbox.max_wait:
            raise ToolError(self._limited(seconds))
        if seconds > 0:
            self._notify(f"Waiting {math.ceil(seconds)} s for GitHub's rate limit.")
            await asyncio.sleep(seconds)

    def _limited(self, seconds: float) -> str:
        higher = "" if self.token else f", or set {self._token_env} for a higher limit"
        return f"GitHub's rate limit is used up. Try again in {max(math.ceil(seconds / 60), 1)} min{higher}."

    def _refused(self, status: int, message: str) -> ToolError:
        if status in (404, 410):
            return NotFound(f"GitHub has no such thing ({message}). Check toolbox.github_url.")
        if status == 406:
            return TooLarge(f"GitHub does not give a diff this large ({message}).")
        fixes = {401: f"Renew or unset {self._token_env}.", 422: "Use a few plain words."}
        return ToolError(f"GitHub refused the request ({status} {message}). {fixes.get(status, '')}".strip())


def _path(name: str) -> str:
    if not FULL_NAME.fullmatch(name):
        raise ToolError(f"{name!r} is not a repository's name. Write OWNER/NAME.")
    return f"/repos/{name}"


def _json(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise ToolError("That is not GitHub's API. Set toolbox.github_url to https://HOST/api/v3.") from None


def _message(response: httpx2.Response) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = response.json()
        details = [each.get("message", "") for each in body.get("errors", ()) if isinstance(each, dict)]
        return " ".join(" ".join([body["message"], *details]).split())[:300]
    return response.reason_phrase


def licence_of(repository: Json) -> str:
    name = (repository.get("license") or {}).get("spdx_id")
    return "unrecognised" if name == "NOASSERTION" else name or "none"


def facts(repository: Json) -> str:
    """Licence and upkeep, in a line."""
    parts = [
        f"licence {licence_of(repository)}",
        f"last push {(repository.get('pushed_at') or 'unknown')[:10]}",
        f"{repository.get('stargazers_count', 0)} stars",
        f"{repository.get('open_issues_count', 0)} open issues",
        f"{math.ceil(repository.get('size', 0) / 1024)} MB",
        repository.get("language"),
        repository.get("archived") and "ARCHIVED",
        repository.get("fork") and "a fork",
    ]
    return ", ".join(filter(None, parts))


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
