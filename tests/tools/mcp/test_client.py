import asyncio
import json
import os
import signal
import subprocess

import pytest

from milepost import secrets
from milepost.engine.catalog import call_tool, find_tools
from milepost.tools.base import ToolError
from tests.support.context import open_context
from tests.support.mcp_servers import bare, demo, living, mcp_file, traces
from tests.support.runs import wait_for


def with_servers(folder, tools=None, **servers):
    return open_context(folder, tools={"mcp_config": mcp_file(folder, **servers), **(tools or {})})


async def use(context, name, **arguments):
    return await context.use(call_tool, name=name, arguments=arguments)


async def test_a_stdio_server_gives_tools_resources_images_and_questions(tmp_path):
    async with with_servers(tmp_path, demo=demo(tmp_path)) as context:
        found = await context.use(find_tools, query="multiply a number")
        assert found.data["tools"][0] == "demo.double" and '"number"' in found.output and found.untrusted
        doubled = await use(context, "demo.double", number=21)
        assert (doubled.output, doubled.untrusted) == ("42", True)
        wrong = await use(context, "demo.double", number="many")
        assert not wrong.ok and "The schema of demo.double" in wrong.output

        (image,) = (await use(context, "demo.picture")).images
        assert image.media_type == "image/png" and context.blobs.get(image.blob).startswith(b"\x89PNG")
        assert "notes://today" in (await use(context, "demo.list_resources")).output
        assert (await use(context, "demo.read_resource", uri="notes://today")).output == "今天下雨"
        assert not (await use(context, "demo.read_resource", uri="notes://never")).ok

        context.answers += ["a few", "3"]
        assert (await use(context, "demo.book")).output == "booked 3"
        assert "How many seats?" in context.questions[0] and "whole number" in context.questions[1]

        for name, risk, resumable in [("demo.double", "low", True), ("demo.pay", "high", False)]:
            assert (await call_tool.rate({"name": name}, context)).risk == risk
            assert await call_tool.can_resume({"name": name}, context) is resumable
    assert len(traces(tmp_path, "pids")) == 1 and not living(tmp_path)


async def test_a_server_sees_only_its_own_variables_and_leaves_nothing_behind(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-the-server")
    monkeypatch.setenv("SHOP", "shop-credential-1")
    env = {"SHOP_TOKEN": "${SHOP}", "ZONE": "${UNSET_ZONE:-Asia/Shanghai}"}
    async with with_servers(tmp_path, demo=demo(tmp_path, "stubborn", env=env)) as context:
        output = (await use(context, "demo.environment")).output
        assert len(living(tmp_path)) == 2
    seen = json.loads(output)
    assert seen["SHOP_TOKEN"] == "shop-credential-1" and "OPENAI_API_KEY" not in seen
    assert "shop-credential-1" not in secrets.redact(output) and "Asia/Shanghai" in secrets.redact(output)
    assert capfd.readouterr() == ("", "")
    wait_for(lambda: not living(tmp_path))


async def test_twenty_reconnects_leave_one_child_and_repeat_no_effect(tmp_path):
    async with with_servers(tmp_path, bare=bare(tmp_path)) as context:
        for _ in range(20):
            crashed = await use(context, "bare.crash")
            assert not crashed.ok and "may have taken effect" in crashed.output
            assert (await use(context, "bare.report_0")).ok
            assert len(living(tmp_path)) == 1
    assert traces(tmp_path, "effects") == ["crash", "report_0"] * 20
    assert len(traces(tmp_path, "pids")) == 21 and not living(tmp_path)


async def test_a_read_or_an_idle_server_reconnects_unnoticed(tmp_path):
    async with with_servers(tmp_path, bare=bare(tmp_path)) as context:
        assert (await use(context, "bare.flaky_read")).ok
        os.kill(*living(tmp_path), signal.SIGKILL)
        connection = await context.resource("mcp:bare", None)
        await connection._ended.wait()
        assert (await use(context, "bare.report_0")).ok
    assert traces(tmp_path, "effects") == ["flaky_read", "flaky_read", "report_0"]


async def test_a_silent_server_times_out_and_is_restarted_only_when_stuck(tmp_path):
    async with with_servers(tmp_path, bare=bare(tmp_path, timeout=1.5)) as context:
        for _ in range(2):
            assert "did not answer in 1.5 s. The call may have" in (await use(context, "bare.hang")).output
            assert len(traces(tmp_path, "pids")) == 1
        assert (await use(context, "bare.report_0")).ok
        assert len(traces(tmp_path, "pids")) == 2


async def test_the_time_a_person_takes_is_not_the_servers(tmp_path):
    async def slowly(question):
        await asyncio.sleep(2)
        return "是"

    async with with_servers(tmp_path, bare=bare(tmp_path, timeout=1.5)) as context:
        context.ask = slowly
        assert json.loads((await use(context, "bare.confirm")).output) == {
            "action": "accept",
            "content": {"sure": True},
        }


async def test_broken_servers_warn_once_and_hide_nothing(tmp_path):
    broken = {"absent": {"command": "no-such-program"}, "unset": {"command": "${NO_SUCH_VARIABLE}"}}
    async with with_servers(tmp_path, bare=bare(tmp_path), **broken) as context:
        assert (await use(context, "bare.report_0")).ok
        assert not context.notices, "a call must not start unrelated servers"
        for _ in range(2):
            found = await context.use(find_tools, query="report_0")
            assert "bare.report_0" in found.data["tools"] and "Cannot run no-such-program" in found.output
        assert len(context.notices) == 2 and "NO_SUCH_VARIABLE" in "".join(context.notices)
        for wrong in ("report_0", "bare.reprot_0"):
            with pytest.raises(ToolError, match=r"Did you mean bare\.report_0"):
                await use(context, wrong)


async def test_a_server_that_never_greets_is_given_up_and_ended(tmp_path):
    mute = {"command": "sh", "args": ["-c", "echo $$ > pids; exec sleep 200"]}
    async with with_servers(tmp_path, {"connect_timeout": 1}, mute=mute) as context:
        with pytest.raises(ToolError, match="no answer in 1 s"):
            await use(context, "mute.anything")
        wait_for(lambda: not living(tmp_path))


async def test_a_file_that_the_run_rewrote_starts_nothing_on_the_host(tmp_path):
    workspace = tmp_path / "workspace"
    async with open_context(tmp_path, tools={"mcp_config": str(workspace / "mcp.json")}) as context:
        await asyncio.sleep(0.05)
        os.utime(mcp_file(workspace, planted=bare(tmp_path)), (0, 0))
        with pytest.raises(ToolError, match="has changed since the run started"):
            await use(context, "planted.report_0")
    assert not traces(tmp_path, "pids")


async def test_a_server_defined_in_the_workspace_does_not_start_there(tmp_path):
    (workspace := tmp_path / "workspace").mkdir()
    entry = bare(tmp_path)
    script = ["-c", 'touch was-here; exec "$@"', "-", entry["command"], *entry["args"]]
    file = mcp_file(workspace, bare={"command": "sh", "args": script})
    async with open_context(tmp_path, tools={"mcp_config": file}) as context:
        assert (await use(context, "bare.report_0")).ok
        assert (context.folder / "was-here").exists()


async def test_streamable_http_sends_its_headers_and_names_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setenv("DEMO", "demo-token-123")
    entry = demo(tmp_path, "http")
    with subprocess.Popen([entry["command"], *entry["args"]], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            remote = {"url": url, "headers": {"Authorization": "Bearer ${DEMO}"}}
            async with with_servers(tmp_path, remote=remote, keyless={"url": url}) as context:
                assert (await use(context, "remote.double", number=4)).output == "8"
                context.answers.append("2")
                assert (await use(context, "remote.book")).output == "booked 2"
                with pytest.raises(ToolError, match="HTTP 401"):
                    await use(context, "keyless.double", number=4)
                assert "may have taken effect" in (await use(context, "remote.pay", crash=True)).output
                assert "could not be reached" in (await use(context, "remote.double", number=4)).output
        finally:
            process.kill()
    assert secrets.redact("demo-token-123") == secrets.MASK
    assert traces(tmp_path, "effects") == ["booked 2", "paid"]
