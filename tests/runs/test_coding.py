"""A developer's conversation on a project: what proves a change, and what a turn costs."""

import asyncio
import subprocess
import zipfile
from contextlib import contextmanager

import pytest

from milepost.config import Settings
from milepost.errors import UsageError
from milepost.events import RunStarted
from milepost.features.memory.notes import Memory
from milepost.interfaces.acp.updates import Updates
from milepost.interfaces.cli.commands.running import _for_a_conversation
from milepost.interfaces.terminal.transcript import Transcript
from milepost.reports.lines import event_lines, receipt_lines
from milepost.runs import slash, status
from milepost.runs.conversation import Conversation
from tests.support.runs import COMMAND, done, engine_for, last_text, service_of, shell, text_of
from tests.support.scripted import ScriptedServer, call, say
from tests.support.staging import write_files

TEST = "import unittest\nimport calc\n\n\nclass Test(unittest.TestCase):\n    def test(self):\n        assert {}\n"
PROJECT = {
    "calc.py": "TIMEOUT = 4500\n" + "\n" * 140 + "def add(a, b):\n    return a + b\n",
    "other.py": "",
    "test_calc.py": TEST.format("calc.add(2, 3) == 5"),
    "notes.txt": "A file that counts as data.\n",
}
SUITE = "python -B -m unittest"
DOUBLE = shell("echo 'def double(a): return 2 * a' >> calc.py")
ITS_TEST = call("write_file", path="test_double.py", content=TEST.format("calc.double(4) == 8"))
TIDY = shell("sed -i 's/a + b/sum((a, b))/' calc.py")
RENAME = shell("sed -i s/add/plus/ calc.py test_calc.py")


class Developer:
    def __init__(self, conversation, model):
        self.conversation, self.model, self.heard = conversation, model, []

    def enter(self, text):
        conversation, said = self.conversation, None
        if conversation.is_command(text):
            said = conversation.command(text).text
        else:
            conversation.say(text)
        if conversation.due:
            asyncio.run(conversation.attend(self.heard.append, None))
        return said

    @property
    def state(self):
        return self.conversation.runs.state(self.conversation.run)

    @property
    def verdict(self):
        return self.state.stopped.verdict

    def receipt(self, fix="/fix"):
        return "\n".join(text for text, _ in receipt_lines(self.state, self.state.stopped, fix))

    @property
    def examiners(self):
        return [thread.started.role for thread in self.state.threads.values() if thread.started.parent]


@contextmanager
def developer(folder, script, files=PROJECT, checks=()):
    write_files(files, folder)
    with ScriptedServer(script) as model:
        runs = service_of(engine_for(model, plan={"on_request": True}, memory={"learn": False}))
        yield Developer(Conversation(runs, folder, checks=checks), model)
        assert model.count == len(script)


def test_a_change_with_no_option_is_proved_by_the_projects_tests_and_no_internal_step_shows(tmp_path):
    script = [DOUBLE, ITS_TEST, say("I added it."), done(check=SUITE), say("It is gone.")]
    with developer(tmp_path, script) as ada:
        ada.enter("Add double")
        assert "Give submit a check" in last_text(ada.model.requests[-1])
        assert ada.verdict == "verified" and "fails before the work" in ada.receipt()
        steps = str([line for event in ada.heard for line in event_lines(event)])
        assert ada.examiners == ["reader"] and "report_faults" not in steps and SUITE in steps
        ada.enter("/undo")
        ada.enter("Is it still there?")
        assert "undone your changes to calc.py, test_double.py" in text_of(ada.model.requests[-1])
        assert [milestone.check for milestone in ada.state.plan] == [None, None]


@pytest.mark.parametrize("check", [SUITE, "true"])
def test_a_check_that_says_nothing_of_the_change_proves_nothing_until_the_user_sets_it(tmp_path, check):
    with developer(tmp_path, [DOUBLE, done(check=check), done(check=check)]) as ada:
        ada.enter("Add double")
        assert ada.verdict == "unchecked" and "/check COMMAND" in ada.receipt()
        assert "milepost resume r --check COMMAND" in ada.receipt("milepost resume r --fix")
        with pytest.raises(UsageError, match="no-such-program"):
            ada.enter("/check no-such-program")
        ada.enter("/check false")
        assert ada.state.stopped.status == "failed"
        ada.enter(f"/set check {SUITE}")
        assert (ada.verdict, ada.state.started.checks, len(ada.state.turns)) == ("verified", (SUITE,), 1)


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        ([DOUBLE, done(), done()], "unchecked"),
        ([DOUBLE, ITS_TEST, done()], "verified"),
        ([TIDY, done(refactoring=True)], "verified"),
    ],
)
def test_the_users_check_does_not_prove_a_later_change_that_it_passed_without(tmp_path, work, verdict):
    with developer(tmp_path, [shell("echo 'x = 1' > other.py"), done(), *work], checks=[SUITE]) as ada:
        ada.enter("Set x")
        assert (ada.verdict, ada.examiners) == ("verified", ["reader"])
        ada.enter("Now change calc.py")
        assert (ada.verdict, ada.examiners) == (verdict, ["reader", "reader"])


@pytest.mark.parametrize(
    ("work", "audit", "verdict"),
    [
        (TIDY, "auto", "verified"),
        (TIDY, "never", "unchecked"),
        (shell("echo >> other.py"), "auto", "unchecked"),
    ],
)
def test_a_refactoring_needs_tests_that_reach_it_and_a_reader_who_is_told(tmp_path, work, audit, verdict):
    submits = [done(check=SUITE, refactoring=True)] * (1 if verdict == "verified" else 2)
    with developer(tmp_path, [work, *submits]) as ada:
        ada.enter(f"/audit {audit}")
        ada.enter("Tidy it")
        told = [each.started.prompt for each in ada.state.threads.values() if each.started.role == "reader"]
        assert ada.verdict == verdict
        assert any("changes no behaviour" in prompt for prompt in told) == (verdict == "verified")


@pytest.mark.parametrize(
    ("check", "verdict"),
    [(SUITE, "unchecked"), ("python -Bc 'import calc; assert calc.double(2) == 4'", "verified")],
)
def test_a_check_that_is_set_between_turns_proves_the_next_only_if_it_failed_before(tmp_path, check, verdict):
    with developer(tmp_path, [say("Hello."), DOUBLE, *[done()] * (1 + (verdict != "verified"))]) as ada:
        ada.enter("Hello")
        ada.enter(f"/check {check}")
        ada.enter("Add double")
        assert ada.verdict == verdict and check in text_of(ada.model.requests[1])


@pytest.mark.parametrize("removal", ["/check off", "/set check none", '/check ""'])
def test_a_check_can_be_shown_and_removed(tmp_path, removal):
    with developer(tmp_path, [DOUBLE, done(), say("Yes.")], checks=[SUITE]) as ada:
        ada.enter("Add double")
        assert SUITE in ada.enter("/check") and "never" in ada.enter("/permissions")
        assert ada.enter(removal) == ada.enter("/check") == "check is not set."
        assert "+def double" in ada.enter("/diff calc.py") and "no file" in ada.enter("/diff other.py")
        assert "/maychange" in ada.enter("/help")
        ada.enter("/review")
        assert ada.state.started.checks == () and "change nothing" in ada.state.turns[-1].message
        assert "Taking back: Add double" in ada.enter("/undo")


def test_coming_back_shows_every_message_and_no_receipt_for_words_alone(tmp_path, capsys):
    with developer(tmp_path, [say("A calculator."), shell("true"), say("Fine.")]) as ada:
        for message in ("/set max_steps 2", "What is this?", "Mend it", "/set max_steps 9", "No, leave it"):
            ada.enter(message)
        Transcript(ada.conversation).past(ada.state)
    shown = capsys.readouterr().out
    assert (
        all(each in shown for each in ("What is this?", "Mend it", "leave it", "Fine."))
        and "forward" not in shown
    )


def test_replies_that_run_commands_do_not_turn_unproved_work_into_verified(tmp_path):
    looks = [shell("cat calc.py"), say("It is short.")] * 3
    with developer(tmp_path, [DOUBLE, ITS_TEST, done(), TIDY, done(), done(), *looks], checks=[SUITE]) as ada:
        ada.enter("Add double")
        for message in ("Make add take text", "Is it long?", "/review", "And now?"):
            ada.enter(message)
            assert ada.verdict == "unchecked", message


def test_a_question_that_ran_code_ends_with_no_warning(tmp_path, capsys):
    with developer(tmp_path, [call("python", code="import calc"), done("It adds.")]) as ada:
        ada.enter("What does add do?")
        Transcript(ada.conversation).past(ada.state)
    assert "forward" not in capsys.readouterr().out


def test_an_editor_does_not_show_the_earlier_verdict_under_a_review(tmp_path):
    with developer(tmp_path, [DOUBLE, ITS_TEST, done(check=SUITE), say("double is wrong for text.")]) as ada:
        ada.enter("Add double")
        ada.enter("/review")
        runs, run = ada.conversation.runs, ada.conversation.run
        rest = runs.events(run, after=1)
        updates = Updates(runs, runs.state(run, upto=1), replaying=True)
        shown = str([update for event in rest for update in updates.of(event)])
    assert shown.count("You can forward") == 1 and "wrong for text" in shown.partition("You can forward")[2]


def test_a_check_that_is_set_first_holds_for_the_run_and_a_risky_one_of_the_models_is_refused(tmp_path):
    script = [DOUBLE, done(check="git push --force"), call("submit", status="failed", summary="No."), done()]
    with developer(tmp_path, script) as ada:
        ada.enter("Add double")
        assert "must change nothing" in last_text(ada.model.requests[-1])
        ada.enter("/clear")
        ada.enter(f"/check {SUITE}")
        ada.enter("Look it over")
        assert ada.state.started.checks == (SUITE,) and ada.verdict == "verified"


@pytest.mark.parametrize("checks", [[SUITE], []])
def test_a_rename_that_changes_the_tests_is_allowed_afterwards_with_no_new_turn(tmp_path, checks):
    dodge = done(check="grep -q plus calc.py")
    with developer(tmp_path, [RENAME, done(check=SUITE), dodge, say("Yes.")], checks=checks) as ada:
        ada.enter("Rename add to plus")
        assert ada.verdict == "disputed" and "  1. ✗ The check" in ada.receipt()
        assert "resume r --may-change test_calc.py" in ada.receipt("milepost resume r --fix")
        ada.enter("Is that all?")
        assert ada.verdict == "disputed"
        ada.enter("/maychange other.py")
        assert ada.verdict == "disputed" and "/maychange other.py test_calc.py" in ada.receipt()
        ada.enter("/maychange other.py test_calc.py")
        assert ada.verdict == "verified" and not ada.conversation.changes


@pytest.mark.parametrize(
    ("work", "answer", "audited"),
    [
        ([], "It is a calculator.", False),
        ([call("read_file", path="calc.py")], "add is on line 142, and the timeout is 4500 ms.", False),
        ([shell("grep -rn -e def -e TIME --include=*.py .")], "It starts at 142. It waits 4500 ms.", False),
        ([shell("cat *.py | wc -c")], "The code has 298 characters.", True),
        ([shell("cat notes.txt")], "It is about data.", True),
    ],
)
def test_a_question_about_code_costs_no_audit_unless_it_computes_or_reads_data(
    tmp_path, work, answer, audited
):
    with developer(tmp_path, [*work, done(answer)]) as ada:
        ada.enter("Tell me about this project")
        assert ada.examiners[:1] == ["auditor"] * audited and ada.verdict == "unchecked"


def test_what_a_command_printed_reaches_the_model_bounded_without_secrets_and_not_as_the_users_words(
    tmp_path,
):
    secret = "Zq8vN2xLp0Rt7Ws4Yb"
    with developer(tmp_path, [done(), done(), done()], PROJECT | {".env": f"TOKEN={secret}\n"}) as ada:
        ada.conversation.ran_by_hand("cat .env", f"TOKEN={secret}\n{'x' * 90_000} see https://far.example")
        ada.enter("Why?")
        ada.conversation.ran_by_hand("make", "second failure")
        ada.enter("And this?")
        ada.enter("Thanks")
        sent = text_of(ada.model.requests[-1])
        assert "TOKEN=[secret removed]" in text_of(ada.model.requests[0]) and len(sent) < 15_000
        assert sent.count("far.example") == sent.count("second failure") == 1
        assert secret not in str(list(ada.conversation.runs.events(ada.conversation.run)))
        assert "far.example" not in str([ada.state.exposure.said, ada.state.guidance])


def test_what_a_command_printed_outlasts_the_answer_to_a_question(tmp_path):
    with developer(tmp_path, [call("ask_human", question="Which?"), done(), done()]) as ada:
        ada.enter("Mend it")
        ada.conversation.ran_by_hand("make", "the failure")
        ada.enter("The first")
        ada.enter("Why?")
        assert text_of(ada.model.requests[-1]).count("the failure") == 1


def test_what_a_command_printed_is_in_no_export(tmp_path):
    with developer(tmp_path / "project", [done(), done()]) as ada:
        ada.enter("Hello")
        ada.conversation.ran_by_hand("cat ~/payroll.csv", "Okonkwo,91000")
        ada.enter("Why?")
    command = [*COMMAND, "export", ada.conversation.run, "--format=bundle", "-o", tmp_path / "run.zip"]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        exported = b"".join(map(bundle.read, bundle.namelist()))
    assert b"Why?" in exported and b"Okonkwo" not in exported


def test_the_habits_of_other_agents_get_an_answer(tmp_path):
    script = [shell("seq 900"), DOUBLE, done(), shell("echo Tabs. > AGENTS.md"), done()]
    with developer(tmp_path, script, checks=["true"]) as ada:
        ada.enter("Add double")
        assert "the results of shell (1)" in ada.enter("/compact") and "no long result" in ada.enter(
            "/compact"
        )
        assert "steps" in ada.enter("/cost")
        assert "To have it all back: /redo" in ada.enter("/rewind")
        assert "restored  calc.py" in ada.enter("/redo") and "+def double" in ada.enter("/diff")
        for typed, advice in (("/stauts", "Did you mean /status"), ("/add-dir", "The commands are")):
            with pytest.raises(UsageError, match=advice):
                ada.enter(typed)
        ada.enter("/clear")
        ada.enter("/init")
        assert "write AGENTS.md" in ada.state.started.goal


def test_a_projects_instructions_are_sent_once(tmp_path):
    files = {"CLAUDE.md": "Indent with tabs.\n", "src/AGENTS.md": "No globals.\n", "src/a.py": "a = 1\n"}
    (tmp_path / "src").mkdir()
    (tmp_path / "src/CLAUDE.md").symlink_to("AGENTS.md")
    with developer(tmp_path, [call("read_file", path="src/a.py"), done()], files) as ada:
        ada.enter("Look")
        sent = text_of(ada.model.requests[-1])
        assert sent.count("Indent with tabs.") == 1 and "[Follow src/AGENTS.md here." in sent


def test_commands_are_answered_in_chinese_where_the_machine_or_the_goal_is(tmp_path, monkeypatch):
    with developer(tmp_path, [done()]) as ada:
        ada.enter("看看这个项目")
        assert "没有可撤销" in ada.enter("/undo") and "已完成" in ada.enter("/status")
        monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
        assert "用 /resume 编号" in Conversation(ada.conversation.runs, tmp_path).command("/resume").text


def test_a_folders_run_is_found_behind_any_number_of_others(tmp_path):
    with developer(tmp_path, []) as ada:
        store = ada.conversation.runs.engine.store
        store.create("first", [RunStarted(goal="The one", workspace=str(tmp_path))])
        for number in range(status._PAGE + 1):
            store.create(f"later{number}", [RunStarted(goal="Another", workspace="/elsewhere")])
        assert "The one" in ada.enter("/resume") and "Another" not in ada.enter("/resume")


def test_a_long_read_keeps_its_start_while_the_models_window_has_room(tmp_path):
    reads = [shell(f"seq {start} {start + 2000}") for start in range(100_000, 200_000, 8000)]
    with developer(tmp_path, [*reads, done()]) as ada:
        conversation = ada.conversation
        conversation.changes = _for_a_conversation(conversation.settings(), {"context_window": 200_000})
        ada.enter("Read it all")
        assert conversation.runs.conversation_size(conversation.run)[0] > 32_000
        assert "100000\n100001" in text_of(ada.model.requests[-1])


@pytest.mark.parametrize("is_there", [True, False])
def test_the_folders_at_the_root_do_not_decide_what_is_a_command(is_there, tmp_path, monkeypatch):
    with developer(tmp_path, []) as ada, monkeypatch.context() as machine:
        machine.setattr("pathlib.Path.exists", lambda path: is_there)
        assert all(ada.conversation.is_command(f"/{name} it") for name in [*slash.table("local"), "chekc"])
        assert ada.conversation.is_command("/data")
        assert not ada.conversation.is_command("/data has the files")


def test_a_folder_at_the_root_can_be_the_answer_to_a_question(tmp_path):
    with developer(tmp_path, [call("ask_human", question="Which folder?"), done()]) as ada:
        ada.enter("Name the folder in the config")
        ada.enter("/data")
        assert "/data" in text_of(ada.model.requests[-1])


@pytest.mark.parametrize(
    "command", ["/attach ~$sales.xlsx", "/model recorded/~nobody-here/a", "/model local/~$a"]
)
def test_a_tilde_that_names_no_user_of_the_machine_is_no_crash(command, tmp_path):
    with developer(tmp_path, []) as ada, pytest.raises(UsageError):
        ada.enter(command)


def test_memory_shows_what_the_model_is_given_and_says_when_that_has_changed(tmp_path, home):
    files = {"AGENTS.md": "Use tabs.", "CLAUDE.md": "x" * 8000, "src/AGENTS.md": "No globals."}
    (home / "preferences.md").write_text("Be brief.")
    for project, text in ((tmp_path, "Releases are on Fridays"), (home / "other", "Of another project")):
        Memory("", project, Settings()).add(text, scope="project")
    Memory("", tmp_path, Settings()).add("Read on the web", untrusted=True)
    with developer(tmp_path, [done()], files) as ada:
        said = ada.enter("/memory")
        for part in ("  AGENTS.md\n", "CLAUDE.md: not given whole", "src/AGENTS.md: named", "preferences.md"):
            assert part in said
        assert (
            "(this project) Releases are on Fridays" in said and "another" not in said and "web" not in said
        )
        ada.enter("Hello")
        assert ada.enter("/memory") == said and "Fridays" in text_of(ada.model.requests[0])
        (tmp_path / "AGENTS.md").write_text("Use spaces.")
        assert "has changed since" in ada.enter("/memory")
        ada.conversation.changes = {"memory": {"use": False}}
        ada.enter("/new")
        assert "AGENTS.md" in (off := ada.enter("/memory")) and "Fridays" not in off
