"""replay, diff, export, import, delete and gc, through the command."""

import json
import subprocess
import zipfile

import pytest

from tests.support.runs import done, milepost, model_options, plan, shell, text_of
from tests.support.scripted import ScriptedServer, call, say

KEY = "dummy-key-0123456789"
LOOKALIKE = "ghp_" + "a1" * 18


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A finished run, worked in place, whose files and output hold secrets and markup."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "work").mkdir()
    (folder / ".env").write_text(f"A={KEY}\nB={LOOKALIKE}\n")
    (folder / "notes").write_text("one\ntwo")
    script = [
        plan("grep -q 三 notes"),
        shell("printf '\\n三\\n' >> notes; cp .env copy; cat .env; date"),
        call("task", prompt="Roll"),
        shell("head -c 9 /dev/urandom | base32 | tee dice"),
        say("Rolled"),
        done("<script>alert()</script>"),
    ]
    with ScriptedServer(script) as server:
        assert milepost("run", "Go", *model_options(server), "--workspace", folder).code == 0
    return folder


def test_replay_needs_no_model_and_execute_reports_only_real_differences(work):
    before = {file.name: file.read_bytes() for file in work.iterdir()}
    assert "check passed" in milepost("replay", "last").out
    executed = milepost("replay", "last", "--execute", "--json")
    verdicts = {item["subject"]: item["verdict"] for item in executed.events}
    assert verdicts == {"c2 shell": "same", "c4 shell": "differs", "file dice (changed)": "differs"}
    assert executed.code == 1
    assert {file.name: file.read_bytes() for file in work.iterdir()} == before


def test_the_diff_is_a_patch_that_applies(work):
    patch = milepost("diff", "last").out
    subprocess.run(["git", "apply", "--reverse"], input=patch, text=True, cwd=work, check=True)
    assert (work / "notes").read_text() == "one\ntwo" and not (work / "dice").exists()


def test_the_page_and_the_trajectory_hold_no_secret_and_no_live_markup(work, tmp_path):
    page = (tmp_path / milepost("export", "last", "--with-inputs").out.strip()).read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "+三" in page and 'src="http' not in page
    milepost("export", "last", "--with-inputs", "-o", "t.json")
    text = (tmp_path / "t.json").read_text()
    assert not [secret for secret in (KEY, LOOKALIKE) if secret in page + text]
    trajectory = json.loads(text)
    assert [step["step_id"] for step in trajectory["steps"]] == list(range(1, 8))
    (delegated,) = trajectory["steps"][-2]["observation"]["results"]
    (child,) = trajectory["subagent_trajectories"]
    assert delegated["subagent_trajectory_ref"] == [{"trajectory_id": child["trajectory_id"]}]
    assert child["steps"][-1]["message"] == "Rolled"


def test_a_bundle_carries_the_run_but_no_secret_and_no_address_to_another_machine(
    work, tmp_path, monkeypatch
):
    milepost("export", "last", "--with-inputs", "-o", "run.zip")
    with zipfile.ZipFile("run.zip") as bundle:
        everything = b"".join(map(bundle.read, bundle.namelist())).decode()
    assert KEY not in everything and LOOKALIKE not in everything
    monkeypatch.setenv("MILEPOST_HOME", str(tmp_path / "other"))
    run = milepost("import", "run.zip").out.strip()
    first = milepost("show", run, "--json").events[0]
    assert first["workspace"] is None and "base_url" not in first["settings"]["model"]
    assert "already" in milepost("import", "run.zip").err
    more = call("revise_plan", reason="More", changes=[{"action": "add", "title": "Read"}])
    with ScriptedServer([more, shell("cat notes"), done()]) as server:
        assert milepost("resume", run, "--message", "Read it", *model_options(server)).code == 0
    assert "two\n三" in text_of(server.requests[2])


@pytest.mark.parametrize(
    "members", [None, {}, {"milepost.json": '{"version": 1}', "events.jsonl": '{"type":"notice","text":""}'}]
)
def test_a_file_that_is_no_bundle_gets_one_line(tmp_path, members):
    (file := tmp_path / "x.zip").write_text("plain text")
    if members is not None:
        with zipfile.ZipFile(file, "w") as bundle:
            for name, text in members.items():
                bundle.writestr(name, text)
    refused = milepost("import", file)
    assert refused.code == 2 and "not a whole Milepost bundle" in refused.err


def test_delete_gives_the_space_back_and_spares_other_runs_and_the_users_folder(work, home):
    def size():
        return sum(
            path.stat().st_size
            for path in home.rglob("*")
            if path.is_file() and "milepost.db" not in path.name
        )

    kept, small = milepost("runs", "--json").events[0]["id"], size()
    with ScriptedServer([shell("head -c 3000000 /dev/urandom > big; mkdir -m 0 locked"), done()]) as server:
        milepost("run", "Big", "--no-plan", *model_options(server))
    assert size() > small + 6_000_000
    assert milepost("delete", "last").code == milepost("gc").code == 0
    assert size() < small + 100_000
    assert "restored  notes" in milepost("undo", kept).out
    milepost("delete", kept)
    assert sorted(file.name for file in work.iterdir()) == [".env", "notes"]
    assert not [path for path in (home / "blobs").rglob("*") if path.is_file()]
