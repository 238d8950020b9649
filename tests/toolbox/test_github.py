"""The client and cloning, against a loopback GitHub."""

import os
import time

import pytest

from milepost.config import Settings
from milepost.features.toolbox.clone import clone
from milepost.features.toolbox.github import GitHub, rate_limit_wait
from milepost.features.toolbox.sources import parse
from milepost.tools.base import ToolError
from tests.support.runs import milepost, model_options
from tests.support.scripted import ScriptedServer
from tests.toolbox.github_server import commit, git
from tests.toolbox.samples import HELLO


@pytest.fixture
def settings(github):
    return Settings.model_validate({"toolbox": {"github_url": github.url, "max_repository_mb": 1}})


@pytest.fixture
async def client(settings):
    async with GitHub(settings) as opened:
        yield opened


@pytest.fixture
def fetch(client, settings, tmp_path):
    def run(text, into="clone"):
        return clone(parse(str(text), settings.toolbox.github_url), tmp_path / into, client, settings)

    return run


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "130"}, "", 30),
        (429, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "50"}, "", 1),
        (403, {"retry-after": "7", "x-ratelimit-remaining": "0", "x-ratelimit-reset": "130"}, "", 7),
        (403, {"retry-after": "soon"}, "You have exceeded a secondary rate limit", 60),
        (403, {"x-ratelimit-remaining": "9"}, "Resource not accessible", None),
        (404, {"x-ratelimit-remaining": "0"}, "Not Found", None),
    ],
)
def test_rate_limits_are_told_from_other_refusals(status, headers, message, wait):
    assert rate_limit_wait(status, headers, message, 100) == wait


async def test_answer_on_a_later_page_is_not_missed_and_no_token_is_needed(github, client):
    github.add_issue("a/b", 1, "Title", None, [f"comment {n}" for n in range(205)])
    assert [each["body"] for each in await client.comments("a/b", 1)] == [f"comment {n}" for n in range(205)]
    assert len(github.requests) == 3 and not any(headers["Authorization"] for _, headers in github.requests)


async def test_short_limit_and_outage_are_waited_out(github, client):
    github.add("a/b", HELLO)
    github.refusals = [(403, {"retry-after": 0}, "secondary rate limit"), (502, {}, "Bad Gateway")]
    assert (await client.repository("a/b"))["name"] == "b"


async def test_no_request_is_sent_while_a_long_limit_lasts(github, client):
    reset = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 1790}
    github.refusals = [(403, reset, "API rate limit exceeded")]
    for _ in range(2):
        with pytest.raises(ToolError, match=r"Try again in \d\d min, or set GITHUB_TOKEN"):
            await client.repository("a/b")
    assert len(github.requests) == 1
    assert await client.search_repositories("b", 5) == []


async def test_bad_token_is_named_and_not_retried(github, client):
    github.refusals = [(401, {}, "Bad credentials")]
    with pytest.raises(ToolError, match=r"Bad credentials.*GITHUB_TOKEN"):
        await client.repository("a/b")


async def test_renamed_repository_is_followed_but_never_to_another_host(github, client):
    github.add("a/new", HELLO)
    github.renamed = {"a/old": f"{github.url}/repos/a/new"}
    github.renamed["a/away"] = github.renamed["a/old"].replace("127.0.0.1", "localhost")
    assert (await client.repository("a/old"))["full_name"] == "a/new"
    with pytest.raises(ToolError, match="pointed away"):
        await client.repository("a/away")


async def test_network_none_also_stops_the_host_from_asking_github(github):
    settings = Settings.model_validate(
        {"toolbox": {"github_url": github.url}, "sandbox": {"network": "none"}}
    )
    async with GitHub(settings) as client:
        with pytest.raises(ToolError, match="--allow-host"):
            await client.repository("a/b")
    assert not github.requests


def test_missing_repository_fails_clearly_with_no_model_call():
    with ScriptedServer([]) as server:
        result = milepost("toolbox", "add", "acme/nothing", *model_options(server))
    assert result.code == 1 and "acme/nothing does not exist, or is private" in result.out + result.err
    assert not server.requests


async def test_bare_name_means_the_best_known_exact_match_and_a_revision_is_kept(github, fetch, tmp_path):
    github.add("squatter/hello", HELLO)
    github.add("big/hello-list", HELLO, stargazers_count=900)
    old = github.add("acme/hello", HELLO, stargazers_count=50)
    new = commit(github.root / "acme/hello", {"later": ""})
    assert (await fetch("Hello", "latest")).commit == new
    assert (await fetch(f"{github.site}/acme/hello.git@{old}")).commit == old
    assert not (tmp_path / "clone/later").exists()
    with pytest.raises(ToolError, match="Did you mean big/hello-list"):
        await fetch("list", "none")


@pytest.mark.parametrize("kind", ["declared", "download", "unpacked", "folder"])
async def test_oversized_repository_is_refused_before_it_is_written_out(github, fetch, tmp_path, kind):
    content = os.urandom(2**21) if kind == "download" else bytes(0 if kind == "declared" else 2**21)
    github.add("a/big", {"data/big": content}, size=10**6 if kind == "declared" else 1)
    with pytest.raises(ToolError, match=r"larger than 1 MB.*max_repository_mb"):
        await fetch(github.root / "a/big/data" if kind == "folder" else "a/big")
    assert not list((tmp_path / "clone").rglob("big"))


async def test_hooks_and_filters_of_a_local_repository_do_not_run(repository, fetch, github, tmp_path):
    commit(repository, {".gitattributes": "* filter=mark\n"})
    (hook := repository / ".git/hooks/post-checkout").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)
    for key in ("filter.mark.smudge", "filter.mark.clean", "core.fsmonitor", "uploadpack.packObjectsHook"):
        git(repository, "config", key, str(hook))
    git(repository, "config", "remote.origin.url", f"{github.site}/acme/hello.git")
    assert (await fetch(repository)).repository == "acme/hello"
    assert (tmp_path / "clone/hello.py").exists() and not (tmp_path / "ran").exists()


async def test_plain_folder_comes_without_its_secrets_or_what_its_links_point_to(fetch, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    (tmp_path / "private").write_text("private")
    (folder / "link").symlink_to(tmp_path / "private")
    (folder / ".env").write_text("KEY=1")
    os.mkfifo(folder / "pipe")
    assert len((await fetch(folder)).commit) == 40
    assert sorted(path.name for path in (tmp_path / "clone").iterdir()) == [".git", "link"]
    assert (tmp_path / "clone/link").is_symlink() and not (folder / ".git").exists()
