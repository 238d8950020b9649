"""MCP servers under the real engine."""

import json
import subprocess

from tests.support.mcp_servers import bare, demo, living, mcp_file, traces
from tests.support.runs import COMMAND, done, engine_for, last_text, model_options, of_type, wait_for
from tests.support.scripted import ScriptedServer, call, hang

NO_PLAN = {"enabled": False}


async def test_a_question_with_nobody_there_waits_and_its_answer_is_not_lost(tmp_path):
    confirm = call("call_tool", name="bare.confirm")
    with ScriptedServer([confirm, confirm, done()]) as server:
        engine = engine_for(server, plan=NO_PLAN)
        tools = {"mcp_config": mcp_file(tmp_path, bare=bare(tmp_path))}
        run = engine.create("Confirm it.", changes={"tools": tools})
        stopped = await engine.advance(run)
        assert stopped.status == "waiting" and "Sure?" in stopped.reason and not living(tmp_path)
        engine.inbox.reply(run, answer="yes")
        assert (await engine.advance(run)).status == "done"
    first, second, _ = of_type(engine, run, "tool_finished")
    assert "may have taken effect" in first.output and "make the same call again" in first.output
    assert json.loads(second.output) == {"action": "accept", "content": {"sure": True}}
    assert len(of_type(engine, run, "input_requested")) == 1


async def test_a_tool_that_may_write_waits_for_approval(tmp_path):
    with ScriptedServer([call("call_tool", name="bare.report_0"), done()]) as server:
        tools = {"mcp_config": mcp_file(tmp_path, bare=bare(tmp_path))}
        engine = engine_for(server, plan=NO_PLAN, approve="risky")
        run = engine.create("Report.", changes={"tools": tools})
        assert (await engine.advance(run)).status == "waiting" and not traces(tmp_path, "effects")
        engine.inbox.reply(run, approved=True)
        assert (await engine.advance(run)).status == "done"
    assert traces(tmp_path, "effects") == ["report_0"]


async def test_a_thousand_tools_stay_out_of_the_first_request(tmp_path):
    file = mcp_file(tmp_path, bare=bare(tmp_path, 1000))
    with ScriptedServer([done(), call("find_tools", query="report 987"), done()]) as server:
        for tools in ({}, {"mcp_config": file}):
            engine = engine_for(server, plan=NO_PLAN)
            assert (await engine.advance(engine.create("Report.", changes={"tools": tools}))).status == "done"
    # No token is shorter than a byte.
    assert len(server.raw_requests[1]) - len(server.raw_requests[0]) < 200
    assert "bare.report_987" in last_text(server.requests[2]) and len(last_text(server.requests[2])) < 2000


def test_a_killed_run_takes_its_servers_with_it(tmp_path):
    file = mcp_file(tmp_path, demo=demo(tmp_path, "stubborn"))
    with ScriptedServer([call("call_tool", name="demo.double", arguments={"number": 2}), hang()]) as server:
        command = [
            *COMMAND,
            "run",
            "Double.",
            "--no-plan",
            "--json",
            "--mcp-config",
            file,
            *model_options(server),
        ]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as process:
            try:
                wait_for(lambda: server.count == 2, 120)
                assert len(living(tmp_path)) == 2
            finally:
                process.kill()
            out, err = process.communicate()
    assert all(json.loads(line)["run"] for line in out.splitlines())
    assert "noise" not in err and "Traceback" not in err
    wait_for(lambda: not living(tmp_path))
