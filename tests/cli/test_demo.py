"""The demo's replies are recorded, so these prove the harness and not a model's skill."""

import re
import subprocess

from tests.support.runs import COMMAND, milepost

UNHELPFUL_CONFIG = """
model = "manual"
approve = "always"
[roles]
planner = "manual"
actor = "manual"
[plan]
review = true
max_revisions = 0
[limits]
max_steps = 1
[memory]
learn = true
"""


def test_the_demo_ends_verified_after_a_real_failure_whatever_the_config(home, tmp_path):
    (home / "config.toml").write_text(UNHELPFUL_CONFIG)
    ran = milepost("demo", "--workspace", tmp_path, "--json")
    events = ran.events
    assert (ran.code, events[-1]["status"], events[-1]["verdict"]) == (0, "done", "verified")
    assert events[0]["settings"]["memory"]["learn"] is False

    endings = [(e["milestone"], e["status"]) for e in events if e["type"] == "milestone_finished"]
    # The charts have no check, so only the audit at the end vouches for them.
    assert endings == [("1", "failed"), ("1", "verified"), ("2", "unverified"), ("3", "verified")]
    first, revised = (e for e in events if e["type"] == "plan_changed")
    old, new = first["milestones"][0], revised["milestones"][0]
    assert new["failed_check"] == old["check"] != new["check"]

    # The actor ran the first check on its cleaned table, and nothing else went wrong.
    (failure,) = (e for e in events if e["type"] == "tool_finished" and e["outcome"] != "ok")
    (tried,) = (e for e in events if e["type"] == "tool_started" and e["call"] == failure["call"])
    assert tried["arguments"]["command"] == old["check"] and failure["seq"] < revised["seq"]
    assert "'virginica': 49, 'versicolor': 48" in failure["output"]

    report = (tmp_path / "report.md").read_text()
    (mended,) = (e for e in events if e["type"] == "proof_ran" and e["kind"] == "mend")
    doubts = {(note["code"], note["values"]["ours"], note["values"]["theirs"]) for note in mended["notes"]}
    assert doubts == {("audit_differs", "96.0%", "98.0")}
    assert all("98.0%" in text and "96.0%" not in text for text in (report, events[-1]["answer"]))
    assert events[-1]["proof"]["doubts"] == [] and len(events[-1]["proof"]["assumptions"]) == 2
    charts = re.findall(r"!\[.*?\]\((.+?)\)", report)
    assert len(charts) == 2
    assert all((tmp_path / chart).read_bytes().startswith(b"\x89PNG") for chart in charts)
    assert "| virginica | 6.46 | 3.02 | 5.54 | 2.01 |" in report and "{{=" not in report


def test_the_demo_says_what_is_recorded_before_anything_else():
    # `milepost` would take the failed check's traceback, printed in the sandbox, for a crash.
    ran = subprocess.run(
        [*COMMAND, "demo"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=200
    )
    notice = ran.stderr.splitlines()[0]
    assert all(word in notice for word in ("recorded", "model-written", "simulated", "real"))
    assert ran.returncode == 0 and "report.md" in ran.stdout and ran.stdout.count("(checked)") == 3


def test_the_demo_does_not_overwrite_a_users_report(tmp_path):
    (tmp_path / "report.md").write_text("mine")
    ran = milepost("demo", "--workspace", tmp_path)
    assert ran.code == 2 and "is not empty" in ran.err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.md", "mine")]
