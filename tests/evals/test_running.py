import json
import re
import signal
import subprocess

import pytest

from milepost.evals.results import Results
from milepost.evals.runner import Evaluation
from milepost.evals.suites import load_suite
from milepost.evals.tasks import Suite, Task
from tests.support.runs import (
    COMMAND,
    done,
    engine_for,
    last_text,
    milepost,
    model_options,
    plan,
    service_of,
    shell,
    text_of,
    tool_names,
    wait_for,
)
from tests.support.scripted import ScriptedServer, call, fail, hang

NO_PLAN = {"plan": {"enabled": False}}


def asking(name, **fields):
    return Task(**{"id": name, "goal": f"Say {name}.", "checks": [{"equals": name}]} | fields)


async def evaluate(engine, output, *tasks, changes=NO_PLAN):
    with Evaluation.open(service_of(engine, here=True), Suite("s", tasks), changes, output) as evaluation:
        await evaluation.run()
        return evaluation.outcomes()


def test_dabench_is_scored_and_compared_with_another_harness(dabench_folder, tmp_path):
    with ScriptedServer(
        lambda request: done('{"mean": 3.496, "kind": "cat", "age": 2}').with_usage(100, 10)
    ) as server:
        options = [*model_options(server), "--no-plan", "--jobs", 2, "--json"]
        finished = milepost("eval", dabench_folder, *options, cwd=tmp_path)
    summary = json.loads(finished.out)
    # Each task has one reply of the actor's, and one of the reader's.
    wanted = {"passed": 1, "scored": 2, "false_done": 1, "tokens": 224, "cost": None, "left_out": ["9"]}
    assert (finished.code, {key: summary[key] for key in wanted}) == (0, wanted)
    assert "boats.csv" in finished.err
    (tmp_path / "peer").write_text(
        '{"format": "milepost-eval", "version": 1, "suite": "dabench", "harness": "peer"}\n'
        '{"task": "0", "passed": false}\n{"task": "4", "passed": false}'
    )
    compared = milepost("eval", "compare", summary["file"], "peer", cwd=tmp_path).out
    assert "Only A right: 1. Only B right: 0." in compared and re.search(r"Tokens +224 +unknown", compared)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stop_repeats_no_task_and_keeps_the_pages_address(tmp_path, stop):
    (tmp_path / "s.toml").write_text(
        '[[tasks]]\nid = "a"\ngoal = "Say 1."\nchecks = [{ number = 1 }]\n'
        '[[tasks]]\nid = "b"\ngoal = "Read {site}"\npages."index.html" = "页面"\n'
        'checks = [{ shell = "grep 页面 page && test -f first" }]'
    )
    replies = iter([done("1"), shell("touch first"), hang(), None, done()])

    def script(request):
        if reply := next(replies):
            return reply
        site = re.search(r"Read (http://[\d.:]+)", text_of(request))[1]
        return shell(f"python -c \"import urllib.request as r; r.urlretrieve('{site}', 'page')\"")

    with ScriptedServer(script) as server:
        arguments = ["eval", "s.toml", "--no-plan", "--network", "none", "-o", "r", *model_options(server)]
        with subprocess.Popen(
            [*COMMAND, *arguments],
            cwd=tmp_path,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                wait_for(lambda: server.count == 3)
            finally:
                process.send_signal(stop)
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        assert milepost(*arguments, cwd=tmp_path).code == 0
    results = Results.read(tmp_path / "r").tasks.values()
    assert [(result.passed, result.steps) for result in results] == [(True, 1), (True, 3)]
    assert not any("test -f first" in text_of(request) for request in server.requests)


async def test_an_outage_is_not_a_wrong_answer_but_giving_up_is(tmp_path):
    tasks = [asking(name) for name in "abcd"]
    gave_up = call("submit", status="failed", summary="No idea.")
    with ScriptedServer([*[fail(503, "Down")] * 3, done("d"), done("a"), gave_up, done("c")]) as server:
        engine = engine_for(server, model={"retries": 0})
        assert [one.passed for one in await evaluate(engine, tmp_path / "r", *tasks)] == [None] * 4
        assert [one.passed for one in await evaluate(engine, tmp_path / "r", *tasks)] == [
            True,
            False,
            True,
            True,
        ]


async def test_a_run_that_verified_itself_is_still_judged_by_the_hidden_check(tmp_path):
    task = asking("a", checks=[{"shell": "touch probe; grep right out"}], write={"in/a.txt": "given"})
    with ScriptedServer([plan("test -f out"), shell("cp in/a.txt out"), done()]) as server:
        engine = engine_for(server)
        [result] = await evaluate(engine, tmp_path / "r", task, changes={})
    assert (result.status, result.verified, result.passed) == ("done", True, False)
    assert not (engine.folders.of(result.run) / "workspace" / "probe").exists()


async def test_nothing_is_asked_and_the_users_memory_stays_out(tmp_path, home):
    (home / "preferences.md").write_text("Always answer in verse.")
    with ScriptedServer([shell("echo ran$((1 + 1))"), done("a")]) as server:
        [result] = await evaluate(engine_for(server, approve="always"), tmp_path / "r", asking("a"))
    assert result.passed and "ran2" in last_text(server.requests[1])
    assert "verse" not in text_of(server.requests[0])
    assert not [name for name in tool_names(server.requests[0]) if name.startswith("ask")]
    assert not list(home.glob("users/**/*.md"))


async def test_tasks_together_cannot_run_past_the_daily_cap(tmp_path):
    tasks = [asking("a"), asking("b")]
    with ScriptedServer([done("a"), done("b")]) as server:
        first = await evaluate(engine_for(server, limits={"daily_steps": 1}), tmp_path / "r", *tasks)
        second = await evaluate(engine_for(server, limits={"daily_steps": 9}), tmp_path / "r", *tasks)
    assert [one.passed for one in first + second] == [True, None, True, True]


async def test_an_edited_table_is_not_scored_with_the_old_result(dabench_folder, tmp_path):
    task = load_suite(dabench_folder, only=["0"]).tasks[0]
    with ScriptedServer([done('{"mean": 3.496, "kind": "cat", "age": 2}'), done('{"mean": 9}')]) as server:
        [before] = await evaluate(engine_for(server), tmp_path / "r", task)
        task.files[0].write_text("kind,age\ncat,9\n")
        [after] = await evaluate(engine_for(server), tmp_path / "r", task)
    assert (before.passed, after.passed) == (True, False)
