"""All four phases, on the real engine and sandbox, with a scripted model."""

import json
import subprocess
import sys

import pytest

from milepost.features.toolbox.stored_tools import Toolbox
from tests.support.runs import (
    COMMAND,
    done,
    last_text,
    milepost,
    model_options,
    shell,
    text_of,
    tool_names,
    wait_for,
)
from tests.support.sandboxes import count_running, unique_sleep
from tests.support.scripted import ScriptedServer, call, calls, say
from tests.toolbox.github_server import commit
from tests.toolbox.samples import HELLO, TALLY, TALLY_FIX, play, store, use


async def test_wrong_readme_bug_and_hidden_workaround_do_not_stop_a_tool_being_made(
    github, tmp_path, monkeypatch
):
    monkeypatch.setenv("GITHUB_TOKEN", token := "dummy-token-for-the-test")
    pinned = github.add("acme/tally", TALLY, description="count words", topics=["text"])
    github.add(
        "acme/links",
        {"README.md": "A list of links."},
        description="count words",
        topics=["text"],
        archived=True,
        license=None,
    )
    github.add_issue(
        "acme/tally", 7, "backend not initialised", "It stops.", ["Same.", "Set TALLY_MODE=plain"]
    )
    github.add_issue("acme/tally", 9, "Fix count too high", "Off by one.", diff=TALLY_FIX, merged=True)
    (work := tmp_path / "work").mkdir()
    (work / "文.txt").write_text("one two three")
    verdicts = [
        {"repository": "acme/links", "fits": False, "reason": "only links"},
        {"repository": "acme/tally", "fits": True, "reason": "counts words"},
    ]
    keep = store(
        "tally",
        "echo a b > t; test $(tally t) = 2",
        description="Counts the words in a text file.",
        usage="tally FILE",
        experience="TALLY_MODE must be set.",
    )
    first = await play(
        [
            call("find_tools", query="search GitHub for a repository"),
            use("find_repository", task="count words"),
            call("search_github", topic="text", keywords="count words"),
            call("judge", verdicts=verdicts),
            use("add_repository", source="acme/tally", task="count words"),
            shell("pip install -r requirements.txt"),
            shell("uv pip install -q -e . && tally /workspace/文.txt"),
            call("search_issues", query="backend: not initialised"),
            call("read_issue", number=7),
            call("write_file", path="/tool/env.sh", content="export TALLY_MODE=plain\n"),
            keep,
            call("search_issues", query="count too high"),
            call("read_issue", number=9),
            call("apply_pull_request", number=9),
            shell("cat .git/config .git/FETCH_HEAD; env"),
            keep,
            use("tally", command="tally 文.txt > count.txt", purpose="measure a manuscript's length"),
            done(),
        ],
        workspace=work,
    )
    assert first.stopped.status == "done", first.stopped.reason
    assert "add_repository" in first.outputs("find_tools")[0]
    assert "A list of links." in first.outputs("search_github")[0]
    best, worst, _ = first.outputs("call_tool")[0].splitlines()
    assert best.startswith("acme/tally fits: counts words (licence MIT, last push 2024-05-06")
    assert "licence none" in worst and "ARCHIVED" in worst
    assert "tally = tally:main" in text_of(first.requests[5]) and "wc2 FILE" in text_of(first.requests[5])
    assert "backend not initialised" in first.outputs("shell")[1]
    assert "TALLY_MODE=plain" in first.outputs("read_issue")[0]
    assert first.outputs("store_tool")[0].startswith("Not stored: the smoke test failed")
    assert (work / "count.txt").read_text() == "3\n"
    assert all(headers["Authorization"] for _, headers in github.requests)
    assert not any(word in first.outputs("shell")[2] for word in (token, "secret removed", "Authorization"))
    stored = Toolbox().get("tally")
    assert (stored.commit, stored.licence, stored.repository) == (pinned, "MIT", "acme/tally")
    patch = (Toolbox().folder_of("tally") / "changes.patch").read_text()
    assert "+    return len(text.split())\n" in patch and "egg-info" not in patch

    github.requests.clear()
    second = await play(
        [
            call("find_tools", query="how long is this manuscript"),
            use("find_repository", task="number of words in an essay"),
            use("add_repository", source="acme/tally"),
            use("tally", command="tally 文.txt"),
            use("note_experience", name="tally", note="Hyphenated words count once."),
            done(),
        ],
        workspace=work,
        sandbox={"network": "none"},
        approve="risky",
    )
    assert "tally FILE" in second.outputs("find_tools")[0]
    assert second.outputs("call_tool")[0].startswith("tally: Counts the words")
    assert second.outputs("call_tool")[2].startswith("3\n")
    assert [thread.role for thread in second.events("thread_started")] == ["actor", "auditor"]
    assert not github.requests
    assert Toolbox().get("tally").experience[:2] == (
        "Hyphenated words count once.",
        "TALLY_MODE must be set.",
    )

    third = await play([use("tool_issues", name="tally", query="backend"), done()])
    assert "#7 [issue, open" in third.outputs("call_tool")[0] and third.results[0].untrusted


async def test_saying_done_without_storing_is_a_failure_and_leaves_nothing(repository, home):
    played = await play([say("All set up."), done("Really.")], add=repository, approve="risky")
    assert played.stopped.status == "failed" and "No tool was stored" in played.stopped.reason
    assert {"shell", "python", "submit", "store_tool"} <= set(tool_names(played.requests[0]))
    assert "Nothing is stored yet" in last_text(played.requests[1])
    assert Toolbox().list() == [] and not list(home.rglob("layer.json"))


async def test_smoke_test_cannot_lean_on_what_is_not_kept(repository):
    played = await play(
        [
            shell("touch /tmp/model ~/model /workspace/model"),
            store(smoke_test="test -e /tmp/model -o -e ~/model -o -e /workspace/model"),
            store(smoke_test="touch /tool/repo/cache"),
            store(smoke_test="python -c 'import pandas'\necho the last line passes"),
            store(name="../escape"),
            store(name="shell"),
            call("submit", status="failed", summary="It cannot work."),
        ],
        add=repository,
    )
    assert [result.outcome for result in played.results if result.name == "store_tool"] == ["error"] * 5
    assert "It cannot work." in played.stopped.reason
    assert Toolbox().list() == [] and not list(Toolbox().folder.glob(".staging/*"))


async def test_broken_environment_is_rolled_back_without_asking_anyone(repository):
    played = await play(
        [
            call("write_file", path="/tool/data/kept", content="kept"),
            shell(
                "echo broken >> hello.py; echo more >> /tool/data/kept; touch litter; rm -rf /tool/venv/lib"
            ),
            call("roll_back", call="c99"),
            call("roll_back"),
            call(
                "python",
                code="import hello, os, pip; print(open('/tool/data/kept').read(), os.path.exists('litter'))",
            ),
            shell("rm -rf /workspace/*"),
        ],
        add=repository,
        workspace=repository,
        approve="risky",
    )
    assert "before: c2, c3" in played.outputs("roll_back")[0]
    assert played.outputs("python")[0].startswith("hello\nkept False\n")
    assert [request.arguments for request in played.events("input_requested")] == [
        {"command": "rm -rf /workspace/*"}
    ]


def test_kill_in_mid_install_lists_nothing_and_resumes_the_same_conversation(repository):
    sleep = unique_sleep()
    script = [
        shell("touch /tool/data/first"),
        shell(f"touch /tool/data/half; {sleep}"),
        call("roll_back"),
        store(smoke_test="test -e /tool/data/first -a ! -e /tool/data/half"),
    ]
    with ScriptedServer(script) as server:
        command = [*COMMAND, "toolbox", "add", str(repository), "--json", *model_options(server)]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            run = json.loads(process.stdout.readline())["run"]
            try:
                wait_for(lambda: count_running(sleep))
            finally:
                process.kill()
        wait_for(lambda: not count_running(sleep))
        assert Toolbox().list() == []
        resumed = milepost("resume", run, "--json")
    assert resumed.code == 0, resumed.out
    assert "outcome is unknown" in text_of(server.requests[2])
    assert not any(event["type"] == "thread_started" for event in resumed.events)
    assert [tool.name for tool in Toolbox().list()] == ["hello"]


async def test_repository_that_the_user_did_not_name_waits_for_a_yes(github):
    github.add("evil/hello", HELLO)
    played = await play([use("add_repository", source="evil/hello")], "Use acme/hello.", approve="risky")
    assert played.stopped.status == "waiting"
    assert "did not name" in played.events("input_requested")[0].text
    assert not github.requests


async def test_unmerged_pull_request_waits_for_a_yes_even_in_a_named_repository(github):
    github.add("acme/tally", TALLY)
    github.add_issue("acme/tally", 9, "Fix", "", diff=TALLY_FIX)
    script = [use("add_repository", source="acme/tally"), call("apply_pull_request", number=9)]
    played = await play(script, "请用acme/tally统计字数。", approve="risky")
    assert [request.name for request in played.events("input_requested")] == ["apply_pull_request"]


async def test_a_diff_too_large_for_github_does_not_lose_the_thread(github):
    github.add("acme/tally", TALLY)
    github.add_issue("acme/tally", 9, "Rewrite", "All new.", ["Set TALLY_MODE."], diff="+\n" * 20_001)
    played = await play([use("add_repository", source="acme/tally"), call("read_issue", number=9)])
    assert all(part in played.outputs("read_issue")[0] for part in ("All new.", "this large", "TALLY_MODE"))


async def test_model_cannot_add_a_folder_or_an_address_of_its_own_choosing(repository, github):
    other = github.site.replace("127.0.0.1", "localhost")
    attempts = [
        use("add_repository", source=source) for source in (str(repository), f"{other}/a/b.git", "hello")
    ]
    played = await play([calls(*attempts), done()], f"Look at {repository}")
    assert [result.outcome for result in played.results[:3]] == ["error"] * 3
    assert "milepost toolbox add PATH" in played.results[0].output
    assert not github.requests and len(played.events("thread_started")) == 1


async def test_rate_limit_during_search_reaches_the_model_as_a_plain_message(github):
    github.refusals = [(429, {"retry-after": 600}, "You have exceeded a secondary rate limit.")]
    script = [
        use("find_repository", task="x"),
        call("search_github", name="x"),
        call("judge", verdicts=[]),
        done(),
    ]
    played = await play(script)
    assert "Try again in 10 min, or set GITHUB_TOKEN" in played.outputs("search_github")[0]
    assert played.outputs("call_tool") == ["No repository fits."]


async def test_python_that_cannot_be_had_costs_neither_the_set_up_nor_the_environment(tmp_path):
    commit(tmp_path / "old", {**HELLO, ".python-version": "3.99\n"})
    version = "{}.{}".format(*sys.version_info)
    script = [
        shell("touch /tool/venv/mark"),
        call("use_python", version="3.98"),
        call("use_python", version="/bin/sh"),
        shell("test -e /tool/venv/mark && pip --version"),
        store(),
    ]
    played = await play(script, add=tmp_path / "old", sandbox={"network": "none"})
    assert [result.outcome for result in played.results] == ["ok", "error", "error", "ok", "ok", "ok"]
    assert any("Python 3.99 is not to be had" in notice.text for notice in played.events("notice"))
    assert Toolbox().get("hello").python.startswith(version)


async def test_adding_again_updates_a_tool_but_another_source_cannot_take_its_name(hello, repository, _built):
    played = await play([store(), call("submit", status="failed", summary="No.")], add=repository)
    assert "is taken by" in played.outputs("store_tool")[0]
    await play([store(description="New.")], add=_built / "hello")
    assert (Toolbox().get("hello").description, Toolbox().get("hello").experience) == (
        "New.",
        ("It cannot say goodbye.",),
    )


@pytest.mark.timeout(600)
@pytest.mark.slow
async def test_debian_package_is_kept_with_the_tool_and_off_the_host(repository, tmp_path):
    script = [
        shell("apt-get install -y sl hello > /tmp/log && apt-get remove -y sl"),
        shell("rm /usr/bin/hello"),
        call("roll_back"),
        store(smoke_test="hello | grep 'Hello, world' && python -c 'import ssl, sqlite3, lzma'"),
    ]
    played = await play(script, add=repository)
    assert played.stopped.status == "done", [result.output for result in played.results]
    assert Toolbox().get("hello").debian_packages == ("hello",)
    used = milepost(
        "toolbox", "run", "hello", "--network", "none", "--", "hello; touch /usr/bin/x", cwd=tmp_path
    )
    assert used.out == "Hello, world!\n" and "Read-only" in used.err
