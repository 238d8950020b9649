"""What a source means, and whether the user named it. The rules are pure."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from milepost.events import RunStarted
from milepost.tools.base import ToolError

ADD = "add_repository"
_NAME = r"(?!\.\.?(?:$|@))[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}"
FULL_NAME = re.compile(rf"[A-Za-z0-9][A-Za-z0-9_-]{{0,38}}/{_NAME}")
_REVISION = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./+-]*")


@dataclass(frozen=True)
class ToolSource:
    kind: Literal["path", "url", "github", "name"]
    where: str
    revision: str = ""
    """A commit, tag or branch."""


def web_host(api_url: str) -> str:
    """Where the repositories of an API live. Enterprise Server has both on one host."""
    return urlsplit(api_url).netloc.lower().removeprefix("api.")


def parse(text: str, api_url: str) -> ToolSource:
    text = text.strip()
    if text.startswith("/") and "\0" not in text:
        return ToolSource("path", text)
    host = web_host(api_url)
    address = re.sub(rf"(?i)^(?:git@{re.escape(host)}:|{re.escape(host)}/)", f"https://{host}/", text)
    match = re.fullmatch(r"(?i)(https?://[^/]*/)?([^@]*)(?:@(.*))?", address)
    if match is None or (match[3] is not None and not _REVISION.fullmatch(match[3])):
        raise _unreadable(text)
    site, path, revision = match[1] or "", match[2], match[3] or ""
    if "@" in site:
        raise ToolError("Leave the user and password out of the URL. For GitHub, set GITHUB_TOKEN.")
    if site and site.lower().split("/")[2].removeprefix("www.") != host:
        if not _is_address(site + path):
            raise _unreadable(text)
        return ToolSource("url", site + path, revision)
    if site:
        parts = re.split(r"[?#]", path)[0].strip("/").split("/")
        if len(parts) == 4 and parts[2] in ("tree", "commit") and _REVISION.fullmatch(parts[3]):
            revision = parts[3]
        path = "/".join(parts[:2])
    path = path.removesuffix(".git")
    if FULL_NAME.fullmatch(path):
        return ToolSource("github", path, revision)
    if not site and re.fullmatch(_NAME, path):
        return ToolSource("name", path, revision)
    raise _unreadable(text)


def given_directly(text: str, started: RunStarted) -> bool:
    """Whether the run was started to add just this source, with no model in between."""
    call = started.action.arguments if started.action else {}
    arguments = call.get("arguments")
    return call.get("name") == ADD and isinstance(arguments, dict) and arguments.get("source") == text


def named_in(goal: str, source: ToolSource, api_url: str) -> bool:
    """Whether the goal has this very repository. A bare name does not say whose, and a revision may be
    a stranger's pull request, so the revision has to be the user's too."""
    for word in re.findall(r"[A-Za-z0-9_./:@+~%-]+", goal):
        try:
            other = parse(word.rstrip(".:"), api_url)
        except ToolError:
            continue
        same = (other.kind, other.where.lower()) == (source.kind, source.where.lower())
        if same and source.kind in ("github", "url") and source.revision in ("", other.revision):
            return True
    return False


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(re.fullmatch(r"[!-~]+", url) and parts.hostname and parts.port != 0)
    except ValueError:
        return False


def _unreadable(text: str) -> ToolError:
    return ToolError(
        f"{text[:200]!r} is not a source. Give NAME, OWNER/NAME or an http(s) URL, each with an optional "
        "@REVISION, or a folder that exists."
    )
