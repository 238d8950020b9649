"""What the ways in must agree on, beyond the one conversation."""

import asyncio
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from milepost import Agent, MilepostError
from milepost.events import Doubt, Proof, ProofRan, RunStopped
from milepost.features.schedules.book import Schedules
from milepost.features.schedules.firing import fire_due
from milepost.features.schedules.timing import read_timing
from milepost.interfaces.chat import wording
from milepost.reports.lines import event_lines, report_lines
from tests.runs.test_conformance import zone_with_another_date
from tests.support.runs import (
    done,
    engine_for,
    milepost,
    model_options,
    service_of,
    shell,
    text_of,
    wait_for,
)
from tests.support.scripted import ScriptedServer, call, calls, hang
from tests.support.served import Served

PROOF = Proof(
    established=("The totals agree.",), doubts=(Doubt(kind="figure", text="9,731 has\nno source."),)
)


def agent_for(server, **options):
    return Agent("openai/scripted", base_url=server.url, plan=False, **options)


def test_a_run_is_not_listed_as_running_while_its_second_call_waits():
    with (
        ScriptedServer([calls(shell("echo 1"), shell("echo 2"))]) as model,
        Served(*model_options(model)) as served,
    ):
        run = served.begin(plan=False, approve="always")
        wait_for(lambda: len(served.until(run, "waiting")["pending"]) == 2)
        served.api.post(f"/api/v1/runs/{run}/answers", json={"request": "c1"})
        assert [asked["request"] for asked in served.until(run, "waiting")["pending"]] == ["c2"]
        assert [row["id"] for row in served.api.get("/api/v1/runs?status=waiting").json()] == [run]
        assert served.api.get("/api/v1/runs?status=running").json() == []
        assert served.api.get("/api/v1/runs?status=asleep").status_code == 422
        assert [row["id"] for row in milepost("runs", "--status", "waiting", "--json").events] == [run]


def test_a_resume_that_could_only_stop_again_is_refused_and_logs_nothing():
    with ScriptedServer([shell("echo 1"), done()]) as model, Served(*model_options(model)) as served:
        run = served.begin(plan=False, max_steps=1)
        seq = served.until(run, "limit")["last_seq"]
        refused = served.api.post(f"/api/v1/runs/{run}/resume")
        assert refused.status_code == 400 and "cannot go on" in refused.json()["detail"]
        assert ((again := milepost("resume", run)).code, "--max-steps" in again.err) == (2, True)
        with pytest.raises(MilepostError, match="cannot go on"):
            agent_for(model).resume(run)
        assert served.until(run, "limit")["last_seq"] == seq
        assert milepost("resume", run, "--max-steps", 5).code == 0


def test_an_answer_can_bring_a_file_larger_than_a_json_body_and_a_bad_one_answers_nothing():
    script = [call("ask_human", question="Which file?"), shell("wc -c big.txt"), done()]
    with ScriptedServer(script) as model, Served(*model_options(model)) as served:
        base = f"/api/v1/runs/{(run := served.begin(plan=False))}"
        answer = {"request": served.until(run, "waiting")["pending"][0]["request"], "text": "This one"}
        refused = served.api.post(f"{base}/answers", data=answer, files={"files": ("bad.zip", b"PK\3\4")})
        assert refused.status_code == 400 and "milepost-upload" not in refused.text
        assert served.api.post(f"{base}/messages", json={}).status_code == 422
        assert served.api.post(f"{base}/messages", json={"text": "Hi", "model": "local"}).status_code == 409
        served.api.post(f"{base}/answers", data=answer, files={"files": ("big.txt", b"x" * 3_000_000)})
        served.until(run, "done")
    assert "3000000 big.txt" in text_of(model.requests[-1])


def test_the_proofs_options_arrive_from_python_and_the_api():
    wanted = {"audit": "never", "may_change": ["tests/*", "data.csv"]}
    with ScriptedServer(lambda body: done()) as model, Served(*model_options(model)) as served:
        form = served.api.post("/api/v1/runs", data={"goal": "Go", **wanted}).json()["id"]
        for run in (agent_for(model, **wanted).run("Go").run, served.begin(**wanted), form):
            assert next(iter(served.store.events(run))).settings["proof"] == wanted


def test_a_receipt_gives_each_doubt_on_one_line_and_then_what_is_established():
    with ScriptedServer([]) as model:
        engine = engine_for(model)
    writer = engine.store.claim(run := engine.create("Go"))
    assert list(event_lines(writer.append(ProofRan(kind="figures")))) == []
    stop = writer.append(RunStopped(status="done", answer="42", proof=PROOF))
    writer.release()
    terminal = "\n".join(text.strip() for text, _ in report_lines(engine.state(run), stop))
    for text, number in ((terminal, "1. "), (wording.result(stop, []).text, "")):
        assert re.search(rf"\n{number}\? 9,731 has\\nno source.\n+Established:\n✓ The totals agree.", text)
    detail = service_of(engine).detail(run)
    assert detail.proof == detail.turns[0].proof == PROOF


def test_a_follow_up_that_is_stopped_leaves_the_earlier_answer():
    with ScriptedServer([done("First"), hang()]) as model, Served(*model_options(model)) as served:
        base = f"/api/v1/runs/{(run := served.begin(plan=False))}"
        served.until(run, "done")
        served.api.post(f"{base}/messages", json={"text": "More"})
        wait_for(lambda: model.count == 2)
        served.api.post(f"{base}/stop")
        turns = served.until(run, "interrupted")["turns"]
    assert [(turn["status"], turn["answer"]) for turn in turns] == [("done", "First"), ("interrupted", "")]


def test_resume_can_move_a_run_to_another_address():
    with ScriptedServer([done("First")]) as old, ScriptedServer([done("Second"), done("Third")]) as new:
        run = agent_for(old).run("Go").run
        moved = milepost("resume", run, "--message", "More", "--base-url", new.url, "--json")
        assert moved.events[-1]["answer"] == "Second"
        assert agent_for(old).resume(run, message="Again").answer == "Third"


async def test_a_schedules_run_is_given_the_date_of_the_schedules_zone():
    zone = zone_with_another_date()
    with ScriptedServer([done()]) as model:
        runs, now = service_of(engine_for(model, plan={"enabled": False})), datetime.now(ZoneInfo(zone))
        Schedules.of(runs).add("Report", read_timing(now.timestamp(), every="1h", zone=zone))
        async with runs.serving(0):
            await asyncio.to_thread(fire_due, runs.engine, runs.go_on, now.timestamp() + 3601)
            await asyncio.to_thread(wait_for, lambda: model.requests)
    dates = {now.date(), datetime.now(ZoneInfo(zone)).date()}
    assert any(date.isoformat() in text_of(model.requests[0]) for date in dates)
