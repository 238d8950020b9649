import pytest

from milepost import Agent, MilepostError, tool
from tests.support.runs import done, last_text, shell
from tests.support.scripted import ScriptedServer, call


@tool
def exchange_rate(currency: str) -> float:
    """Today's rate against the euro."""
    return {"CNY": 7.8}[currency]


def agent(server, **options):
    return Agent(model="openai/scripted", base_url=server.url, plan=False, tools=[exchange_rate], **options)


def test_a_users_tool_and_files_reach_the_run(tmp_path):
    (tmp_path / "销售.txt").write_text("12")
    with ScriptedServer(
        [call("exchange_rate", currency="CNY"), shell("cp 销售.txt out.txt"), done("7.8")]
    ) as server:
        result = agent(server).run("Convert", files=[tmp_path / "销售.txt"], checks="test -f out.txt")
    assert "7.8" in last_text(server.requests[1])
    assert (result.status, result.verdict, result.answer) == ("done", "unchecked", "7.8")
    assert [file.read_text() for file in result.files] == ["12"]


async def test_sync_and_async_forms_work_inside_a_running_loop():
    with ScriptedServer(lambda body: done("Hi")) as server:
        assert agent(server).run("Greet").answer == (await agent(server).arun("Greet")).answer == "Hi"
        plain = [event.type for event in agent(server).events("Greet")]
        assert plain == [event.type async for event in agent(server).aevents("Greet")]
    assert (plain[0], plain[-1]) == ("run_started", "run_stopped")


def test_leaving_the_iterator_interrupts_a_run_that_can_then_resume():
    with ScriptedServer([shell("sleep 100"), done("Resumed")]) as server:
        events = agent(server).events("Wait")
        run = next(event.run for event in events if event.type == "tool_started")
        events.close()
        assert agent(server).resume(run).answer == "Resumed"


def test_a_misspelt_option_names_the_nearest():
    with pytest.raises(MilepostError, match="max_cost"):
        Agent(model="manual", max_costs=1)
