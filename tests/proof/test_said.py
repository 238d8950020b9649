"""What the user said reaches each role, and the run's own figures do not pass for theirs."""

from tests.proof.examples import AUDIT, GOAL, ORDERS, RIGHT, WRONG
from tests.support.runs import done, text_of
from tests.support.scripted import call
from tests.support.staging import Stage, play, write

TYPED = write("report.md", "# Orders\n\nTotal: 6,990.95\n")
TYPED_AGAIN = write("report.md", "# Orders, looked over\n\nTotal: 6,990.95\n")


async def test_a_disputed_figure_does_not_become_the_users_when_they_press_its_button(tmp_path):
    stage = Stage(GOAL, [TYPED, done(), done(), TYPED_AGAIN, done()], ORDERS, audit=AUDIT)
    (first := tmp_path / "first").mkdir()
    pressed = (await play(stage, first)).stopped.proof.wordings["en"].remedies[0].message
    assert "6,990.95" in pressed
    played = await play(stage, tmp_path, [pressed])
    assert played.stopped.verdict == "disputed"
    assert "6,990.95" not in text_of(played.requests["auditor"][-1])


async def test_what_code_gave_is_audited_even_if_the_goal_quotes_it(tmp_path):
    played = await play(Stage(f"{GOAL} Is 6,990.95 right?", [WRONG, done()], ORDERS, audit=AUDIT), tmp_path)
    assert played.stopped.verdict == "disputed"


async def test_an_answer_reaches_later_milestones_and_the_auditor_who_sees_no_figure_of_the_question(
    tmp_path,
):
    actor = [
        call("ask_human", question="It is 4,715.85 with the small orders. Keep them?"),
        done(),
        RIGHT,
        done(),
    ]
    played = await play(
        Stage(GOAL, actor, ORDERS, plan=[None, None], audit=AUDIT), tmp_path, ["Keep them all."]
    )
    for role in ("actor", "auditor", "reader"):
        assert "Keep them?\nThe user answered: Keep them all." in text_of(played.requests[role][-1]), role
    assert "4,715.85" not in text_of(played.requests["auditor"][0])
