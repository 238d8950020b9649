"""The conversation, in a pseudo-terminal."""

import re

from prompt_toolkit.history import FileHistory

from milepost.config import keys
from tests.support.runs import done, last_text, milepost, model_options, plan, shell, text_of, tool_names
from tests.support.screen import Screen
from tests.support.scripted import ScriptedServer, call, say


def test_a_mend_is_approved_by_its_diff_and_undone_turn_by_turn(tmp_path):
    (app := tmp_path / "应用.py").write_text("x = 1\n")
    script = [
        call("submit", status="replan", summary="This needs a plan."),
        plan("grep 'x = 2' 应用.py"),
        call("edit_file", path="应用.py", old="1", new="2"),
        done("**已修好**，见 `应用.py`。\x1bc"),
        shell("echo y = 3 >> 应用.py; echo live-$((6*7)); until [ -e .go ]; do sleep .1; done"),
        done("Added.", check="grep 'y = 3' 应用.py"),
    ]
    options = ["--approve", "always", "--audit", "never", "--no-learn"]
    with ScriptedServer(script) as model:
        with Screen("talk", *model_options(model), *options, cwd=tmp_path, columns=40) as screen:
            screen.trust()
            screen.type("修好\\\r@应", "应用.py")
            screen.type("\t\r")
            screen.enter("", "允许 edit_file 吗")
            screen.shows("+x = 2")
            assert (screen.colour_of("-x = 1"), screen.colour_of("+x = 2")) == ("red", "green")
            assert app.read_text() == "x = 1\n" and "修好\n@应用.py" in text_of(model.requests[0])
            assert "已修好，见 应用.py。" in screen.enter("y", "已通过它的检查验证")
            assert screen.text.count("+x = 2") == 1

            screen.enter("Add y", "允许 shell 吗")
            screen.enter("y", "live-42")
            (tmp_path / ".go").touch()
            screen.shows("已完成，", 1)
            screen.enter("/undo", "已恢复")
            assert app.read_text() == "x = 2\n"
            assert "y = 3" not in screen.enter("/diff", "+x = 2").rpartition("/diff")[2]
            screen.enter("/undo", "已恢复")
            assert app.read_text() == "x = 1\n"
            screen.enter("/nonsense", "没有 /nonsense")
            screen.type("\x04")
            assert screen.process.wait(60) == 0

        with Screen("talk", *model_options(model), cwd=tmp_path) as screen:
            assert "Trust" not in screen.shows("/help")
            screen.type("\x12Add", "Add y")
            screen.type("\r\x03")
            screen.enter("/resume", "/resume NUMBER")
            screen.enter("/resume 1", "Added.")


def test_a_run_becomes_a_recipe_and_is_repeated_with_no_model(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (tmp_path / "a.txt").write_text("one\n")
    (tmp_path / "b.txt").write_text("two\n")
    with ScriptedServer([shell("tr a-z A-Z < a.txt > loud.txt"), done("Wrote loud.txt.")]) as model:
        with Screen("talk", *model_options(model), "--no-plan", cwd=folder, columns=200) as screen:
            screen.trust()
            screen.enter(f"Shout @{tmp_path}/a.txt please", "Done")
            screen.enter("/recipe save shout", "Done")
            elsewhere = screen.enter("/recipe shout ../b.txt", "Files, in").rpartition("Files, in ")[2]
        assert "a.txt" in last_text(model.requests[0]) and model.count == 2
    assert (folder / elsewhere.partition(": ")[0] / "loud.txt").read_text() == "TWO\n"


def test_milepost_alone_asks_for_trust_and_takes_a_key_without_showing_it(tmp_path, home):
    with Screen(cwd=tmp_path) as screen:
        screen.shows("Trust this folder?")
        screen.enter("")
        assert screen.process.wait(60) == 1
    with Screen(cwd=tmp_path) as screen:
        screen.shows("Trust this folder?")
        screen.enter("y", "A number")
        screen.enter("openai", "Paste the key")
        assert "typed-key-123" not in screen.enter("typed-key-123", "openai/")
    assert keys.saved("OPENAI_API_KEY") == "typed-key-123"
    assert "needs a terminal" in milepost("talk").err


def test_what_was_typed_for_a_run_goes_when_it_is_deleted(tmp_path, home):
    with ScriptedServer([done("One."), done("Two.")]) as model:
        options = [*model_options(model), "--no-plan"]
        with Screen("talk", *options, cwd=tmp_path) as screen:
            screen.trust()
            screen.enter("Keep this", "not checked")
            screen.enter("/new")
            screen.enter("/attach osprey-missing")
            screen.enter("About osprey", "Two.")
            screen.shows("not checked", 1)
            screen.enter("/osprey", "There is no")
            screen.type("\x04")
            assert screen.process.wait(60) == 0
    (note,) = (home / "terminal").iterdir()
    assert note.read_text().count("osprey") == 3
    note.write_text(f"\n# 2026-01-01 10:00:00\n+About osprey\n{note.read_text()}")
    assert milepost("delete", "last").code == 0
    assert list(FileHistory(note).load_history_strings()) == ["Keep this"]


def test_a_question_is_answered_at_once_and_the_habits_of_other_terminals_hold(tmp_path):
    (tmp_path / "a.py").write_text("first = 'line'\n" + "filler = 0\n" * 400)
    script = [shell("cat a.py"), shell("wc -l a.py"), done("It sets a name."), say("Yes, it does.")]
    with ScriptedServer(script) as model:
        options = [*model_options(model), "--approve", "always", "--audit", "never"]
        with Screen("talk", *options, cwd=tmp_path, columns=200) as screen:
            screen.trust()
            screen.enter("What does @a.py do?", "Allow shell?")
            screen.enter("a", "No file was changed")
            assert "1\tfirst = 'line'" in text_of(model.requests[0]) and "plan" not in tool_names(
                model.requests[0]
            )
            screen.enter("/context", "of the model's")
            screen.enter("/compact", "of the model's")
            before, after = (
                int(n.replace(",", "")) for n in re.findall(r"about ([\d,]+) tokens, which", screen.text)
            )
            assert after < before - 500
        with Screen("talk", "-c", *options, cwd=tmp_path, columns=200) as screen:
            screen.shows("It sets a name.")
            screen.enter("![[ bash ]] && echo by-hand-$((6*7)) >&2; exit 3", "by-hand-42")
            screen.enter("Really?", "Yes, it does.")
            assert screen.enter("/status", "Run ").rpartition("Yes, it does.")[2].count("Done") == 0
    last = text_of(model.requests[-1])
    assert "It sets a name." in str(model.requests[-1]) and "Removed; read_file" in last
    assert "variables" not in last_text(model.requests[-1]) and "by-hand-42\n[Exit code 3.]" in last


def test_shift_tab_steps_through_the_approval_modes_and_the_screen_has_the_one_in_force(tmp_path):
    shift_tab, never = "\x1b[Z", "Approvals: NEVER ASKS, even before risky calls (Shift+Tab)"
    script = [shell("echo one"), shell("echo two"), done("First."), shell("echo three"), done("Second.")]
    with ScriptedServer(script) as model:
        options = [*model_options(model), "--audit", "never"]
        with Screen("talk", *options, cwd=tmp_path) as screen:
            screen.trust()
            screen.shows("Approvals: asks before risky calls")
            screen.type(f"Half a {shift_tab}", "Approvals: asks before every call")
            screen.enter("message", "Allow shell?")
            now = screen.type(shift_tab, "After this turn: NEVER ASKS")
            assert never not in now and "Half a message" in text_of(model.requests[0])
            screen.enter("/memory", "The project's instructions")
            screen.enter("y", "Allow shell?")
            screen.enter("y", never)
            assert screen.colour_of(never) == "red"
            assert screen.enter("Again", "Second.").count("Allow shell?") == 2
