"""Using and tending a stored tool."""

import asyncio
import json
import os
import subprocess

import pytest

from milepost.config import Settings
from milepost.errors import MilepostError
from milepost.features.toolbox.export import dockerfile
from milepost.features.toolbox.mirror import mirror
from milepost.features.toolbox.stored_tools import Toolbox
from milepost.search import embeddings
from tests.support.runs import COMMAND, done, engine_for, milepost, shell, text_of
from tests.support.scripted import ScriptedServer, call
from tests.toolbox.samples import play, use


def test_run_keeps_streams_apart_and_whole_and_passes_the_exit_code(hello, tmp_path):
    data = os.urandom(3 * 2**20)
    code = (
        "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); "
        "open(sys.argv[1], 'w'); print('e', file=sys.stderr); sys.exit(7)"
    )
    command = [
        *COMMAND,
        "toolbox",
        "run",
        "hello",
        "--network",
        "none",
        "--",
        "python",
        "-c",
        code,
        "$a b;文",
    ]
    result = subprocess.run(command, input=data, capture_output=True, cwd=tmp_path, timeout=100)
    assert (result.returncode, result.stdout == data, result.stderr) == (7, True, b"e\n")
    assert (tmp_path / "$a b;文").exists()


def test_run_does_not_hang_on_a_slow_command_or_a_job_left_behind(hello, tmp_path):
    result = milepost(
        "toolbox", "run", "hello", "--timeout", "1", "--", "sleep 600 & sleep 600", cwd=tmp_path
    )
    assert result.code == 124 and "Timed out" in result.err


async def test_runs_at_once_share_a_tool_that_none_can_change(hello, tmp_path):
    async def run(name):
        command = f"python -m hello > {name}; ls; echo x >> /tool/repo/hello.py"
        return await Toolbox().run("hello", command, tmp_path / name, Settings(), 60)

    for name, result in zip("abc", await asyncio.gather(*map(run, "abc")), strict=True):
        assert result.output.startswith(f"{name}\n") and "Read-only" in result.output
        assert (tmp_path / name / name).read_text() == "hello\n"


async def test_tool_in_use_is_not_removed_from_under_its_run(hello, tmp_path):
    async with Toolbox().open("hello", tmp_path, Settings().sandbox):
        with pytest.raises(MilepostError, match="in use"):
            Toolbox().remove("hello")
    assert milepost("toolbox", "remove", "hello").code == 0
    assert not hello.exists() and json.loads(milepost("toolbox", "list", "--json").out) == []


async def test_long_log_can_be_searched_and_no_learn_changes_no_experience(hello):
    script = [
        use("hello", command="seq 200000", purpose="count"),
        shell("grep -x 123456 /tmp/c1.log"),
        use("note_experience", name="hello", note="New."),
        done(),
    ]
    played = await play(script, memory={"learn": False})
    assert "123456" not in played.results[0].output and "/tmp/c1.log" in played.results[0].output
    assert played.results[1].output.startswith("123456\n")
    assert Toolbox().get("hello").experience == ("It cannot say goodbye.",)


async def test_tool_is_found_by_meaning_with_no_word_in_common(hello):
    memory = {"embedding_model": "Xenova/all-MiniLM-L6-v2", "embedding_timeout": 120}
    embeddings.fetch(Settings.model_validate({"memory": memory}).memory)
    query = "welcome salutation"
    script = [call("find_tools", query=query), use("find_repository", task=query), done()]
    played = await play(script, memory=memory, sandbox={"network": "none"})
    assert "hello" in played.results[0].data["tools"]
    assert played.results[1].output.startswith("hello: Greets.")


async def test_stored_tool_that_keywords_miss_still_comes_before_github(hello, github):
    verdict = {"repository": "hello", "fits": True, "reason": "It greets."}
    script = [use("find_repository", task="打招呼"), call("judge", verdicts=[verdict]), done()]
    played = await play(script, memory={"embedding_model": ""})
    assert "- hello: Greets." in text_of(played.requests[1])
    assert "stored tool hello fits" in played.outputs("call_tool")[0] and not github.requests


def test_one_account_does_not_see_the_tools_of_another(hello):
    assert Toolbox("guest").list() == []
    with pytest.raises(MilepostError, match="no stored tool"):
        Toolbox("guest").get("../../../toolbox/hello")


def test_damaged_tool_hides_no_other_and_can_be_removed(hello):
    (broken := hello.with_name("broken")).mkdir()
    (broken / "tool.json").write_text('{"v": 2')
    listed = milepost("toolbox", "list", "--json")
    assert [tool["name"] for tool in json.loads(listed.out)] == ["hello"] and "broken" in listed.err
    Toolbox().remove("broken")
    assert Toolbox().names() == ["hello"]


def test_verify_notices_a_tool_that_has_stopped_working(hello):
    assert milepost("toolbox", "verify").out == "hello: passed\n"
    (hello / "layer/files/repo/hello.py").unlink()
    result = milepost("toolbox", "verify", "hello")
    assert result.code == 1 and "No module named hello" in result.out


def test_show_and_export_carry_the_commit_and_the_patches(hello, tmp_path):
    tool, shown = Toolbox().get("hello"), milepost("toolbox", "show", "hello").out
    assert tool.commit in shown and "+# patched" in shown and "cannot say goodbye" in shown
    assert milepost("toolbox", "export", "hello", cwd=tmp_path).code == 0
    folder = tmp_path / "hello-docker"
    assert tool.commit in (folder / "Dockerfile").read_text()
    assert "# patched" in (folder / "tool/repo/hello.py").read_text() and not (folder / "tool/venv").exists()
    assert milepost("toolbox", "export", "hello", folder).code == 2
    hostile = tool.model_copy(update={"smoke_test": "true\nFROM other", "source": "x\nFROM other"})
    assert "\nFROM other" not in dockerfile(hostile)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "helo", "--", "true"), "Did you mean hello?"),
        (("add", "./missing"), "is not a folder"),
        (("add", "a b"), "is not a source"),
        (("add", "a/b", "--sandbox", "none"), "needs a sandbox"),
    ],
)
def test_wrong_usage_is_one_line(hello, arguments, message):
    result = milepost("toolbox", *arguments)
    assert result.code == 2 and message in result.err and len(result.err.splitlines()) == 1


def test_copying_a_layer_follows_no_link_and_keeps_no_privilege(tmp_path):
    source, like, outside = (tmp_path / name for name in ("source", "like", "outside"))
    for folder in (source / "inner", like, outside):
        folder.mkdir(parents=True)
    for folder, text in ((source / "inner", "public"), (outside, "secret")):
        (folder / "file").write_text(text)
        os.utime(folder / "file", (1, 1))
    (like / "inner").symlink_to(outside)
    (source / "link").symlink_to(outside)
    (source / "program").touch()
    (source / "program").chmod(0o4755)
    os.mkfifo(source / "pipe")
    mirror(source, copy := tmp_path / "copy", like)
    assert (copy / "inner/file").read_text() == "public" and (copy / "link").is_symlink()
    assert (copy / "program").stat().st_mode & 0o7777 == 0o755 and not (copy / "pipe").exists()


async def test_a_stored_tool_is_named_and_runs_from_shell_and_from_checks(hello):
    command = "mkdir in; cd in; toolbox hello python -m hello >out.txt; echo piped | toolbox hello cat; toolbox no x"
    with ScriptedServer([shell(command), done("Greeted.")]) as server:
        engine = engine_for(server, plan={"enabled": False})
        check = 'test "$(toolbox hello python -m hello)" = "$(toolbox hello cat in/out.txt)"'
        stopped = await engine.advance(run := engine.create("Use hello to write in/out.txt", checks=[check]))
    assert "- hello: Greets." in text_of(server.requests[0])
    assert "piped\nThere is no stored tool named 'no'" in text_of(server.requests[1])
    assert (stopped.verified, stopped.proof.doubts) == (True, ())
    assert (engine.folders.of(run) / "workspace/in/out.txt").read_text() == "hello\n"
