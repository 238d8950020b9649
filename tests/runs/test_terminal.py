"""What the terminal says of proof, and that it never contradicts itself."""

import asyncio
import re

import pytest

from milepost.errors import UsageError
from milepost.runs.conversation import Conversation
from tests.proof.examples import AUDIT, GOAL, ORDERS, RIGHT
from tests.support.receipts import WRONG_MEAN, answer, mend, model_for, staged
from tests.support.runs import done, engine_for, milepost, model_options, plan, service_of, shell
from tests.support.scripted import ScriptedServer
from tests.support.staging import Cast, Stage, write_files


def printed(stage, folder, *options):
    write_files(stage.files, folder)
    with ScriptedServer(Cast(stage, ""), plays_examiners=True) as model:
        ran = milepost("run", stage.goal, "--workspace", folder, *options, *model_options(model))
    assert ran.code == 0
    return ran.err + ran.out


def test_work_that_the_users_check_verifies_is_never_called_unverified():
    work = [shell("echo hello > a.txt"), done()]
    for flags, script in ((["--no-plan"], work), ([], [plan(None, None), done(), *work])):
        with ScriptedServer(script) as model:
            ran = milepost("run", "Greet", *flags, "--check", "grep -q hello a.txt", *model_options(model))
        assert "verified by your checks" in ran.out
        assert "unverified" not in ran.out + ran.err + milepost("show", "last").out


def test_a_figure_with_no_source_is_sent_back_and_looks_unchecked_if_it_remains(tmp_path):
    actor = [shell("echo hello > a.txt"), done("It comes to 9,731.")]
    text = printed(Stage("Greet", actor, plan=["grep -q hello a.txt"]), tmp_path, "--audit", "never")
    raised, _, receipt = text.partition("Done, but unchecked.\n")
    assert "? Sent back to mend: 9,731" in raised and "It comes to 9,731 [unchecked]." in raised
    assert receipt.startswith("Check this before you forward it") and "? 9,731" in receipt


def test_an_audit_and_a_reading_are_not_passed_off_as_the_actors_work_or_as_checks(tmp_path):
    text = printed(Stage(GOAL, [RIGHT, done()], ORDERS, ["grep Total report.md"], audit=AUDIT), tmp_path)
    lines = text.splitlines()
    audit = lines.index("  An auditor works the results out again, without seeing them.")
    assert lines[audit + 1].startswith("    c") and "Done, and verified." in lines
    assert "unverified" not in text


def test_disputed_work_exits_with_5_is_not_piped_on_and_the_receipts_command_mends_it(tmp_path):
    write_files((stage := staged("disputed")).files, tmp_path)
    with model_for(stage) as model:
        options = ["--file", tmp_path / "sales.csv", "--no-plan", "--answer-only", *model_options(model)]
        ran = milepost("run", stage.goal, *options)
        assert (ran.code, ran.out) == (5, "")
        assert f"{WRONG_MEAN} [disputed: a second calculation gives 290.4" in ran.err
        order = [
            "Done, but disputed.",
            "Do not forward",
            "✗ The answer has",
            "Find out which",
            "--fix 1",
            "✓ ",
        ]
        assert re.search(".*".join(map(re.escape, order)), ran.err, re.DOTALL)
        assert " disputed " in milepost("runs").out
        assert "no doubt 2" in milepost("resume", "last", "--fix", 2).err
        assert "is disputed" in milepost("recipe", "save", "last", "sales").err
        mend(stage)
        command = re.search(r"milepost (resume \w+ --fix 1)", ran.err)[1].split()
        mended = milepost(*command, "--answer-only")
    assert (mended.code, mended.out) == (0, f"{answer()}\n")
    earlier, _, last = milepost("show", "last").out.partition("Done, and verified.")
    assert "Answer (disputed)" in earlier and "--fix" not in earlier + last and "✗" not in last


def test_a_conversation_takes_up_an_unfinished_check(tmp_path):
    async def talk():
        conversation.say(stage.goal)
        await conversation.attend(lambda _: None, None)
        assert "unchecked" in conversation.command("/status").text
        stage.audit = staged("verified").audit
        conversation.command("/fix 1")
        await conversation.attend(lambda _: None, None)
        await conversation.runs.close()

    write_files((stage := staged("unchecked")).files, tmp_path)
    with model_for(stage) as model:
        conversation = Conversation(service_of(engine_for(model, plan={"enabled": False})), tmp_path)
        asyncio.run(talk())
    assert [turn.verdict for turn in conversation.runs.detail(conversation.run).turns] == ["verified"]
    for bad in ("/fix", "/fix one", "/fix 1"):
        with pytest.raises(UsageError, match="doubt"):
            conversation.command(bad)
