"""What a conversation's receipt may say once the user has changed files, or their mind."""

from milepost.events import CheckRan
from tests.runs.test_coding import DOUBLE, ITS_TEST, RENAME, SUITE, developer
from tests.support.runs import done, shell, text_of
from tests.support.scripted import call, say

PROVED = [DOUBLE, ITS_TEST, done(check=SUITE)]


def test_a_verdict_is_not_carried_over_the_users_own_edit(tmp_path):
    with developer(tmp_path, [*PROVED, say("It doubles."), shell("true"), say("Done."), say("No.")]) as ada:
        ada.enter("Add double")
        ada.enter("What does it do?")
        assert ada.verdict == "verified" and "forward" not in ada.receipt()
        (tmp_path / "calc.py").write_text("def add(a, b):\n    return 0\n")
        ada.enter("Commit my edit")
        assert ada.verdict == "unchecked" and "no longer holds: calc.py" in ada.receipt()
        assert "still holds" not in ada.receipt()
        ada.enter("Anything else?")
        assert ada.verdict == "unchecked"


def test_a_verdict_is_not_carried_over_an_undo(tmp_path):
    with developer(tmp_path, [*PROVED, say("Nothing.")]) as ada:
        for message in ("Add double", "/undo", "What is left of it?"):
            ada.enter(message)
        assert ada.verdict == "unchecked"


def test_the_users_check_speaks_for_their_edit_too(tmp_path):
    with developer(tmp_path, [DOUBLE, ITS_TEST, done(), say("Fine.")], checks=[SUITE]) as ada:
        ada.enter("Add double")
        (tmp_path / "other.py").write_text("LIMIT = None\n")
        ada.enter("Is my edit fine?")
        assert ada.verdict == "verified" and "still holds" not in ada.receipt()


def test_work_that_was_asked_for_in_an_answer_is_known_to_the_reader_and_names_the_receipt(tmp_path):
    with developer(tmp_path, [call("ask_human", question="Which name?"), *PROVED]) as ada:
        ada.enter("Add one function. Nothing else.")
        ada.enter("Call it double, and test it")
        [reader] = [each.started for each in ada.state.threads.values() if each.started.role == "reader"]
        assert "asked: Which name?\nThe user answered: Call it double, and test it" in reader.prompt
        assert "Nothing else. / Call it double" in ada.receipt()


def test_a_check_is_not_said_to_pass_before_the_work_when_it_is_tried_after_it(tmp_path):
    with developer(tmp_path, [RENAME, done(check=SUITE), done()]) as ada:
        ada.enter("Rename add to plus")
        assert {event.phase for event in ada.heard if isinstance(event, CheckRan)} == {"after"}


def test_a_test_that_the_request_calls_for_changing_is_no_dispute_until_it_is_changed_again(tmp_path):
    weakened = shell("sed -i 's/== 5/> 0/' test_calc.py; sed -i 's/a + b/a * b/' calc.py")
    script = [RENAME, done(check=SUITE), say("Yes."), weakened, *[done(check=SUITE)] * 3]
    with developer(tmp_path, script) as ada:
        ada.model.meant_tests = ["test_calc.py", "calc.py"]
        ada.enter("Rename add to plus")
        assert (
            ada.verdict == "verified"
            and "existing tests, as a fresh reader found: test_calc.py." in ada.receipt()
        )
        ada.enter("Is that all?")
        assert ada.verdict == "verified"
        ada.model.meant_tests = []
        ada.enter("Make it quicker")
        assert ada.verdict == "disputed"


def test_the_users_check_does_not_prove_a_later_change_to_the_docs(tmp_path):
    script = [DOUBLE, ITS_TEST, done(), shell("echo Install it. > README.md"), done()]
    with developer(tmp_path, script, checks=[SUITE]) as ada:
        ada.enter("Add double")
        ada.enter("Say how to install it")
        assert ada.verdict == "unchecked"


def test_the_model_hears_of_the_users_edits_and_undo_names_what_the_turn_became(tmp_path):
    with developer(tmp_path, [say("Hello."), call("ask_human", question="What?"), *PROVED]) as ada:
        ada.enter("Hello")
        (tmp_path / "other.py").write_text("LIMIT = None\n")
        ada.enter("Add something")
        assert "changed these files meanwhile: other.py" in text_of(ada.model.requests[-1])
        ada.enter("A double")
        assert "Taking back: Add something / A double" in ada.enter("/undo")
