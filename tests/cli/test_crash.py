"""The real process, killed and resumed."""

import json
import os
import pty
import signal
import subprocess
import zipfile

import pytest

from milepost.prompts.restart_notes import RESTARTED
from tests.drills.crash import drill, processes_naming
from tests.support.runs import COMMAND, done, last_text, milepost, model_options, shell, text_of, wait_for
from tests.support.scripted import ScriptedServer, call, say


def start(server, workspace):
    arguments = ["run", "Go", "--no-plan", *model_options(server), "--workspace", workspace, "--json"]
    return subprocess.Popen(
        [*COMMAND, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )


def test_a_kill_during_an_append_gives_one_line_an_honest_result_and_no_orphan(tmp_path):
    marker = f"orphan-{os.getpid()}"
    append = shell(f"echo line >> log; exec -a {marker} sleep 1000")
    with ScriptedServer([append, say("One"), say("Two"), say("Three")]) as server:
        process = start(server, tmp_path)
        wait_for(lambda: (tmp_path / "log").exists() and processes_naming(marker))
        assert milepost("resume", "last").code == 2
        process.kill()
        process.communicate()
        wait_for(lambda: not processes_naming(marker))
        assert "interrupted" in milepost("runs").out
        resumed = milepost("resume", "last")
        later = [milepost("resume", "last", "--message", text, "--json").events[-1] for text in ("A", "B")]
    assert (tmp_path / "log").read_text() == "line\n"
    assert resumed.code == 0 and "is unknown" in resumed.err
    assert "outcome is unknown" in text_of(server.requests[1]) and "background jobs" in last_text(
        server.requests[1]
    )
    assert [stop["answer"] for stop in later] == ["Two", "Three"]
    # The run has had no variables and no background job, so a follow-up has lost none.
    assert text_of(server.requests[3]).endswith(f"{RESTARTED}\nOne\nA\nTwo\nB")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_exits_130_and_installed_packages_survive_it(tmp_path, number):
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "VALUE = 6 * 7")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    install = shell("pip install -q --no-index *.whl && touch installed && sleep 1000")
    with ScriptedServer([install, shell("python -c 'import tiny; print(tiny.VALUE)'"), done()]) as server:
        process = start(server, tmp_path)
        wait_for((tmp_path / "installed").exists)
        process.send_signal(number)
        last = json.loads(process.communicate()[0].splitlines()[-1])
        assert (process.returncode, last["status"]) == (130, "interrupted")
        assert milepost("resume", last["run"]).code == 0
    assert "42" in last_text(server.requests[2])


def test_with_no_terminal_a_run_waits_with_exit_3_and_takes_answers_on_resume():
    script = [call("ask_human", question="Which?"), shell("touch no"), shell("touch yes"), done()]
    with ScriptedServer(script) as server:
        asked = milepost("run", "Go", "--no-plan", *model_options(server), "--approve", "always")
        assert asked.code == 3 and "Which?" in asked.out and "--answer" in asked.out
        assert milepost("resume", "last", "--approve-pending").code == 2
        assert milepost("resume", "last", "--answer", "That").code == 3
        assert milepost("resume", "last", "--deny-pending").code == 3
        assert milepost("resume", "last", "--approve-pending", "--json").events[-1]["files"] == ["yes"]


def test_a_person_at_a_terminal_can_say_yes_no_edit_and_guide(tmp_path):
    editor = tmp_path / "editor"
    editor.write_text('#!/bin/sh\nsed -i s/typo/edited/ "$1"\n')
    editor.chmod(0o755)
    script = [*(shell(f"touch {name}") for name in ("a", "b", "refused", "typo", "guided")), done()]
    ours, theirs = pty.openpty()
    with ScriptedServer(script) as server:
        options = [*model_options(server), "--approve", "always", "--workspace", tmp_path / "work"]
        environment = os.environ | {"VISUAL": str(editor), "TERM": "xterm"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = subprocess.Popen([*COMMAND, "run", "Go", "--no-plan", *options], env=environment, **streams)
        os.close(theirs)
        for typed in ("y 1", "n", "e", "Stop it"):
            seen = b""
            while b"guidance" not in seen:
                seen += os.read(ours, 4096)
            os.write(ours, f"{typed}\n".encode())
        while b"Bill:" not in seen:
            seen += os.read(ours, 4096)
        assert process.wait() == 0
    os.close(ours)
    assert sorted(file.name for file in (tmp_path / "work").iterdir()) == ["a", "b", "edited"]
    assert "Stop it" in last_text(server.requests[-1])


def test_short_crash_drill():
    totals = drill(kills=18, seed=3)
    assert totals["kills"] == 18 and totals["effects"] > 0


def test_undo_after_a_crash_loses_neither_the_users_edit_nor_a_deleted_file(tmp_path):
    (tmp_path / "thesis").write_text("original")
    with ScriptedServer([shell("rm thesis; touch go; sleep 1000")]) as server:
        process = start(server, tmp_path)
        wait_for((tmp_path / "go").exists)
        process.kill()
        process.communicate()
    (tmp_path / "mine").touch()
    assert "thesis (the change may be yours" in milepost("undo", "last").out
    assert (tmp_path / "mine").exists()
    milepost("undo", "last", "--force")
    assert (tmp_path / "thesis").read_text() == "original"
