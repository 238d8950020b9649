"""The command as a user runs it."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.support.runs import done, milepost, model_options, plan, shell, text_of
from tests.support.scripted import ScriptedServer, fail, say


def test_json_holds_only_numbered_events_and_show_repeats_them(tmp_path):
    with ScriptedServer([plan("grep -q made a"), shell("echo made > a"), done("好")]) as server:
        ran = milepost("run", "Go", *model_options(server), "--workspace", tmp_path / "w", "--json")
    events = ran.events
    assert ran.code == 0 and (tmp_path / "w" / "a").exists()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert all({"run", "time", "type"} <= event.keys() for event in events)
    last = events[-1]
    assert (last["type"], last["status"], last["verified"], last["answer"]) == (
        "run_stopped",
        "done",
        True,
        "好",
    )
    assert last["usage"]["cost"] is None and last["usage"]["steps"] == 3
    assert milepost("show", last["run"][:6], "--json").events == events
    assert "verified" in milepost("runs").out


def test_the_report_gives_answer_proof_files_and_bill_without_terminal_codes():
    with ScriptedServer(
        [plan("grep -q made a", None), shell("echo made > a"), done(), say("Forty\x1b]l;x\x07-two")]
    ) as server:
        ran = milepost("run", "Go", *model_options(server), "--price", "1,2", "--audit", "never")
    for part in (
        "Forty",
        "1. Step 1 (checked)",
        "2. Step 2 (done)",
        "Done, but unchecked.",
        '? Nothing tested "Step 2".',
        "\n  a\n",
        "Bill: $0.0",
    ):
        assert part in ran.out
    assert "\x1b" not in ran.out + ran.err


def test_a_zip_and_a_chinese_name_arrive_with_the_same_bytes(tmp_path):
    (tmp_path / "数据.csv").write_bytes("甲,1".encode("gbk"))
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("表.txt", "inside")
    with ScriptedServer([shell("od -An -tx1 数据.csv; cat in/表.txt"), done()]) as server:
        files = ["--file", tmp_path / "数据.csv", "--file", tmp_path / "in.zip"]
        assert milepost("run", "Go", "--no-plan", *model_options(server), *files).code == 0
    assert "bc d7 2c 31\ninside" in text_of(server.requests[1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["  ", "--model", "manual"], "task is empty"),
        (["Go", "--model", "manual", "--file", "nowhere.csv"], "nowhere.csv"),
        (["Go", "--model", "deepsek/x"], "deepseek"),
        (["Go", "--model", "deepseek/x"], "DEEPSEEK_API_KEY"),
        (["Go", "--config", "nowhere.toml"], "nowhere.toml"),
        (
            ["Go", "--model", "openai/odd", "--base-url", "http://127.0.0.1:1/v1", "--max-cost", "1"],
            "--price",
        ),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_run(home, arguments, cause):
    ran = milepost("run", *arguments, "--json")
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert cause in ran.err
    assert not list(home.glob("runs/*"))


def test_the_key_is_in_no_log_error_or_sandbox(home):
    key = "dummy-key-0123456789"
    look = shell("env; cat /proc/*/environ /proc/*/cmdline")
    with ScriptedServer([look, fail(401, f"Incorrect API key provided: {key}")]) as server:
        environment = os.environ | {"OPENAI_API_KEY": key}
        options = [*model_options(server), "--api-key-env", "OPENAI_API_KEY"]
        ran = milepost("run", f"Use {key}", "--no-plan", *options, "--json", env=environment)
    assert key in server.headers[0]["authorization"]
    assert ran.code == 1 and "OPENAI_API_KEY" in ran.events[-1]["reason"]
    assert "[secret removed]" not in server.requests[1]["messages"][-1]["content"]
    assert key not in ran.out + ran.err + str(server.requests)
    assert not [path for path in home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


def test_help_loads_nothing_heavy():
    heavy = {"pydantic", "httpx2", "rich", "jinja2"}
    code = f"import sys, milepost.interfaces.cli.commands.running; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_doctor_names_what_is_wrong(home):
    (home / "config.toml").write_text("model = 'deepseek/deepseek-chat'")
    ran = milepost("doctor")
    assert ran.code == 1 and "✗ model" in ran.out and "DEEPSEEK_API_KEY" in ran.out and "✓ store" in ran.out
    chinese = milepost("doctor", env=os.environ | {"LC_ALL": "zh_CN.UTF-8"}).out.splitlines()
    assert [line for line in chinese if not re.match(r". [一-鿿]+: ", line)] == [] and len(chinese) > 4


def test_a_file_whose_name_begins_with_a_tilde_is_no_users_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$sales.csv").write_text("a\n1\n")
    with ScriptedServer([done()]) as server:
        ran = milepost("run", "Look", "--file", "~$sales.csv", "--no-plan", *model_options(server), "--json")
    assert ran.events[0]["files"] == ["~$sales.csv"] and ran.code == 0
