"""`milepost mcp`, driven by the official client."""

import base64
import json
import os

from mcp import Client, StdioServerParameters

from milepost.config import Settings
from milepost.features.toolbox.stored_tools import StoredTool, Toolbox
from milepost.sandbox.layers import Layer, Needs
from milepost.store.opening import open_store
from tests.support.receipts import GOAL, WRONG_MEAN, handed_in, model_for, staged
from tests.support.runs import COMMAND, done, last_text, model_options, shell
from tests.support.scripted import ScriptedServer, call, hang


def connect(server, *options, mode="auto"):
    arguments = [*COMMAND[1:], "mcp", *model_options(server), "--network", "none", *options]
    return Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ)), mode=mode)


async def use(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def refusal(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error
    return result.content[0].text


async def test_a_client_starts_follows_answers_and_fetches(tmp_path):
    (given := tmp_path / "销售.txt").write_text("销" * 30_000)
    (private := tmp_path / "private.txt").write_text("not the run's")
    work = f"printf '\\0\\377' > out.bin; ln -s {private} link; cp 销售.txt report.txt"
    script = [call("ask_human", question="Which month?"), shell(work), done("Written.")]
    with ScriptedServer(script) as server:
        async with connect(server, "--approve", "always") as client:
            task = {"task": "Report.", "files": [str(given)], "checks": ["test -s report.txt"], "plan": False}
            run = (await use(client, "start_run", **task))["run"]
            (question,) = (await use(client, "follow_run", run=run, wait=120))["requests"]
            assert question["text"] == "Which month?"
            await use(client, "answer_run", run=run, request=question["request"], text="八月")

            asked = await use(client, "follow_run", run=run, wait=120)
            (approval,) = asked["requests"]
            assert approval["arguments"] == {"command": work} and "八月" in last_text(server.requests[1])
            assert "needs a decision" in await refusal(
                client, "answer_run", run=run, request=approval["request"]
            )
            await use(client, "answer_run", run=run, request=approval["request"], approved=True)

            end = await use(client, "follow_run", run=run, after=asked["seq"], wait=120)
            assert (end["status"], end["verified"], end["answer"]) == ("done", True, "Written.")
            assert "report.txt" in end["files"] and "ask_human" not in str(end["steps"])

            assert "销售.txt" in (await client.call_tool("list_files", {"run": run})).content[0].text
            first = await client.call_tool("fetch_file", {"run": run, "path": "report.txt"})
            rest = await client.call_tool("fetch_file", {"run": run, "path": "report.txt", "offset": 60_000})
            assert first.content[0].text.endswith("offset=60000.]") and rest.content[0].text == "销" * 10_000
            binary = await client.call_tool("fetch_file", {"run": run, "path": "out.bin"})
            assert base64.b64decode(binary.content[1].resource.blob) == b"\0\xff"
            for path in ("link", str(private), "../x"):
                assert "not the run's" not in await refusal(client, "fetch_file", run=run, path=path)
            assert "is empty" in await refusal(client, "start_run", task=" ")
            assert "Wrong arguments" in await refusal(client, "start_run", task="x", approve="never")
            assert "nothing" in await refusal(client, "follow_run", run="nothing")


async def test_a_run_can_be_stopped_continued_and_outlives_an_older_client():
    with ScriptedServer([hang(), hang()]) as server:
        async with connect(server, mode="legacy") as client:
            run = (await use(client, "start_run", task="Wait.", plan=False))["run"]
            while server.count < 1:
                assert (await use(client, "follow_run", run=run, wait=0.2))["status"] == "running"
            await use(client, "stop_run", run=run)
            assert (await use(client, "follow_run", run=run, wait=120))["status"] == "interrupted"
            await use(client, "continue_run", run=run)
            while server.count < 2:
                assert (await use(client, "follow_run", run=run, wait=0.2))["status"] == "running"
    assert open_store(Settings()).summary(run).status == "interrupted"


def store_shout():
    toolbox = Toolbox()
    texts = {"description": "Shouts.", "usage": "shout FILE", "smoke_test": "", "source": "x", "commit": "0"}
    with toolbox.staging() as staging:
        layer = Layer(staging / "built" / "layer")
        (layer.files / "bin").mkdir(parents=True)
        (layer.files / "bin" / "shout").write_text('#!/bin/sh\ntr a-z A-Z < "$1"\n')
        (layer.files / "bin" / "shout").chmod(0o755)
        layer.set_needs(Needs("bwrap"))
        toolbox.publish(StoredTool(name="shout", **texts), staging / "built")


async def test_a_stored_tool_is_offered_and_sees_only_the_folder_given(tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "a.txt").write_text("quiet")
    with ScriptedServer([]) as server:
        async with connect(server) as client:
            store_shout()
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert "shout FILE" in tools["toolbox_shout"].description
            assert tools["follow_run"].annotations.read_only_hint
            result = await client.call_tool(
                "toolbox_shout", {"command": "shout a.txt", "workspace": str(work)}
            )
            assert result.content[0].text == "QUIET\n[Exit code 0]"
            assert "QUIET" not in await refusal(client, "toolbox_shout", command=f"shout {work}/a.txt")


async def test_a_client_has_its_own_work_verified_and_is_told_what_to_do(tmp_path):
    report, sales = handed_in(tmp_path, WRONG_MEAN)
    with model_for(staged("verified")) as server:
        async with connect(server) as client:
            assert "nothing to verify" in await refusal(client, "verify_work", results=[], goal=GOAL)
            started = await use(client, "verify_work", results=[str(report)], goal=GOAL, files=[str(sales)])
            end = await use(client, "follow_run", run=started["run"], wait=120)
    assert (end["verdict"], end["verified"]) == ("disputed", False)
    (doubt,), (figure,) = end["proof"]["doubts"], end["proof"]["figures_in_doubt"]
    assert end["proof"]["headline"].startswith("Do not forward") and doubt["advice"]
    assert doubt["text"] in doubt["continue_run"]["message"]
    assert (figure["text"], float(figure["other"])) == (WRONG_MEAN, 290.4)
