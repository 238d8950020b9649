import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config.run import PlanSettings
from milepost.engine import plan as plans


def make(*drafts):
    return plans.replace_open((), plans.read_drafts(list(drafts)), ())


def change(plan, **fields):
    return plans.reopen(plan, plans.revise(plan, [plans.Change(**fields)], [m.id for m in plan]))


def test_a_parents_check_is_not_lost():
    plan = make(
        {"title": "A", "check": "whole", "milestones": [{"title": "x"}, {"title": "y", "check": "part"}]}
    )
    assert [m.check for m in plan] == [None, None, "(\npart\n) && (\nwhole\n)"]


def test_deleting_a_failed_milestone_does_not_hide_its_check():
    plan = plans.update(
        make({"title": "A", "check": "hard"}, {"title": "B", "check": "easy"}), "1", status="failed"
    )
    dropped, rest = change(plan, action="delete", id="1")
    assert (dropped.status, dropped.failed_check, rest.failed_check) == ("unverified", "hard", None)


def test_sending_the_whole_plan_again_does_not_repeat_finished_work():
    drafts = [{"title": "A", "check": "a"}, {"title": "B", "check": "b"}]
    plan = plans.update(plans.update(make(*drafts), "1", status="verified"), "2", status="failed")
    again = plans.reopen(plan, plans.replace_open(plan, plans.read_drafts(drafts), ["1", "2"]))
    assert [(m.title, m.status, m.failed_check) for m in again] == [
        ("A", "verified", None),
        ("B", "pending", None),
    ]


def test_a_finished_milestone_cannot_be_changed():
    plan = plans.update(make({"title": "A"}, {"title": "B"}), "1", status="verified")
    with pytest.raises(plans.PlanError, match="finished"):
        change(plan, action="edit", id="1", title="Other")


def test_an_added_milestone_goes_before_the_one_named():
    plan = change(make({"title": "A"}, {"title": "B"}), action="add", id="2", title="New")
    assert [(m.id, m.title) for m in plan] == [("1", "A"), ("3", "New"), ("2", "B")]


def test_depth_is_bounded():
    plan = make({"title": "A", "milestones": [{"title": "B"}]})
    with pytest.raises(plans.PlanError, match="1 deep"):
        plans.validate(plan, PlanSettings(max_depth=1), ["general"])


@given(st.lists(st.tuples(st.sampled_from(["split", "add", "edit", "delete", "finish"]), st.integers(0, 30))))
def test_any_revisions_leave_a_tree_that_keeps_finished_work(moves):
    plan, finished = make({"title": "A"}, {"title": "B"}), set()
    for action, pick in moves:
        remaining = plans.open_leaves(plan)
        if not remaining:
            break
        if action == "finish":
            finished.add(remaining[0].id)
            plan = plans.update(plan, remaining[0].id, status="verified")
            continue
        parts = [{"title": "p"}, {"title": "q"}]
        try:
            plan = change(plan, action=action, id=plan[pick % len(plan)].id, title="t", milestones=parts)
        except plans.PlanError:
            continue
        ids = [m.id for m in plan]
        assert len(set(ids)) == len(ids)
        assert all(m.parent is None or m.parent in ids[:at] for at, m in enumerate(plan))
        assert finished == {m.id for m in plans.leaves(plan) if m.status == "verified"}
