"""The command line behaves with a fleet as it does without one."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.ports import free_port
from tests.support.receipts import GOAL, WRONG_MEAN, handed_in, model_for, staged
from tests.support.runs import COMMAND, done, last_text, milepost, model_options, shell, text_of, wait_for
from tests.support.scripted import ScriptedServer, call, hang
from tests.support.services import PASSWORD

pytestmark = pytest.mark.xdist_group("fleet")


def options(fleet, server):
    return ["--no-plan", "--approve", "never", "--config", fleet.config, *model_options(server)]


def test_files_answers_and_edits_travel_both_ways(fleet, tmp_path, home):
    (tmp_path / "in.txt").write_text("one\n")
    script = [
        shell("cp in.txt out.txt"),
        call("ask_human", question="More?"),
        shell("cat note >> out.txt"),
        done(),
    ]
    with ScriptedServer([*script, done("Forked.")]) as server:
        first = milepost("run", "Copy", "--file", tmp_path / "in.txt", "--json", *options(fleet, server))
        stop = first.events[-1]
        folder = Path(stop["workspace"])
        assert (first.code, stop["status"], folder.is_relative_to(home)) == (3, "waiting", True)
        assert fleet.workers[0].metric("milepost_active_runs") == 0
        (folder / "note").write_text("two\n")
        second = milepost("resume", stop["run"], "--answer", "Yes", "--json", "--config", fleet.config)
        assert (second.code, second.events[-1]["type"]) == (0, "run_stopped")
        assert (folder / "out.txt").read_text() == "one\ntwo\n"
        seqs = [event["seq"] for event in first.events + second.events]
        assert seqs[0] == 1 and seqs == sorted(set(seqs))
        at = second.events[-1]["seq"]
        fork = milepost("fork", stop["run"], "--at", at, "--message", "Again", "--config", fleet.config)
        assert (fork.code, "Forked." in fork.out, str(fleet.folder) in fork.out) == (0, True, False)
    assert PASSWORD not in first.out + first.err + fleet.workers[0].log.read_text()
    assert not list(fleet.workers[0].home.glob("workers/*/*"))


def test_a_question_is_answered_at_the_terminal(fleet):
    ours, theirs = pty.openpty()
    with ScriptedServer([call("ask_human", question="Colour?"), done()]) as server:
        command = [*COMMAND, "run", "Paint", "--json", *options(fleet, server)]
        with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
            os.close(theirs)
            seen = b""
            while b"> " not in seen:
                seen += os.read(ours, 4096)
            os.write(ours, b"teal\n")
            last = json.loads(process.communicate(timeout=120)[0].splitlines()[-1])
        os.close(ours)
        assert (process.returncode, last["status"]) == (0, "done")
        assert "teal" in text_of(server.requests[-1])


@pytest.mark.parametrize("working", [True, False])
def test_ctrl_c_stops_the_run_and_not_only_the_watching(fleet, new_fleet, working):
    fleet = fleet if working else new_fleet()
    with ScriptedServer([shell("echo x > kept"), hang()]) as server:
        command = [*COMMAND, "run", "Wait", "--json", *options(fleet, server)]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            if working:
                wait_for(lambda: server.count == 2)
            else:
                assert b"Waiting for a free worker" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            last = json.loads(process.communicate(timeout=120)[0].splitlines()[-1])
    assert (process.returncode, last["type"], last["status"]) == (130, "run_stopped", "interrupted")
    assert Path(last["workspace"], "kept").exists() == working


def test_a_folder_worked_on_in_place_stays_on_this_machine(new_fleet, tmp_path):
    with ScriptedServer([shell("echo x > made"), done()]) as server:
        result = milepost("run", "Make", "--workspace", tmp_path / "w", *options(new_fleet(), server))
    assert (result.code, "not on a worker" in result.err, (tmp_path / "w" / "made").exists()) == (
        0,
        True,
        True,
    )


def test_a_key_missing_on_the_worker_is_told_and_not_retried_for_ever(fleet):
    with ScriptedServer([]) as server:
        arguments = [
            "run",
            "Go",
            "--config",
            fleet.config,
            "--api-key-env",
            "ONLY_HERE",
            *model_options(server),
        ]
        result = milepost(*arguments, env=os.environ | {"ONLY_HERE": "dummy-key-value"})
    assert (
        result.code == 1
        and "On the worker" in result.out + result.err
        and "ONLY_HERE" in result.out + result.err
    )


def test_what_one_machine_remembers_reaches_a_worker_and_back(fleet, home):
    (note := home / "memory" / "user" / "facts" / "2026-01" / "a.md").parent.mkdir(parents=True)
    note.write_text("The fiscal year starts in April.")
    learn = call("remember", text="Tea is at four.", evidence="c2")
    with ScriptedServer([call("recall", query="fiscal year"), shell("echo four"), learn, done()]) as server:
        assert milepost("run", "Look", *options(fleet, server)).code == 0
        assert "April" in last_text(server.requests[1])
    assert any("Tea is at four." in path.read_text() for path in home.glob("memory/**/facts/**/*.md"))


def test_a_run_is_kept_when_temporal_is_down(new_fleet):
    with ScriptedServer([]) as server:
        result = milepost("run", "Go", *options(new_fleet(temporal=f"127.0.0.1:{free_port()}"), server))
    assert result.code == 1 and "Cannot connect to Temporal" in result.err and "milepost resume" in result.err


def test_the_embedded_mode_imports_none_of_the_fleet():
    with ScriptedServer([done()]) as server:
        command = [sys.executable, "-X", "importtime", "-m", "milepost", "run", "Go", "--no-plan"]
        result = subprocess.run(
            [*command, *model_options(server)], capture_output=True, text=True, check=True
        )
    assert "milepost.store.sqlite" in result.stderr
    for name in (
        "temporalio",
        "psycopg",
        "boto",
        "prometheus",
        "milepost.features.fleet",
        "store.postgres",
        "store.s3",
    ):
        assert name not in result.stderr


def test_a_worker_verifies_work_that_was_made_elsewhere(fleet, tmp_path):
    report, sales = handed_in(tmp_path, WRONG_MEAN)
    with model_for(staged("verified")) as server:
        ran = milepost("verify", report, "--goal", GOAL, "--file", sales, "--json", *options(fleet, server))
    assert (ran.code, ran.events[-1]["verdict"]) == (5, "disputed")
    listed = milepost("runs", "--json", "--limit", 1, "--config", fleet.config).events
    assert (listed[0]["verdict"], listed[0]["verified"]) == ("disputed", False)
