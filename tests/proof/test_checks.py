"""Checks hold at the end, are tested, and are not the actor's to change."""

import base64
import hashlib

import pytest

from milepost.guest.proof.packages import any_altered
from tests.proof.examples import CALC, FIXED, GOAL, ORDERS, RECOMPUTES, RIGHT, WRONG
from tests.support.runs import done, engine_for, last_text, plan, shell, text_of
from tests.support.scripted import ScriptedServer, call
from tests.support.staging import Stage, play, write

NO_AUDIT = {"proof": {"audit": "never"}}


def edit(milestone, check, reason="Better"):
    return call("revise_plan", reason=reason, changes=[{"action": "edit", "id": milestone, "check": check}])


async def test_a_check_that_works_the_figure_out_verifies_with_no_further_model_call(tmp_path):
    stage = Stage(GOAL, [RIGHT, done("The total is 4,715.85.")], ORDERS, [RECOMPUTES], settings=NO_AUDIT)
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, played.doubts, played.stopped.usage.steps) == (True, [], 3)
    assert "A check fails when any of these is altered: 4,715.85" in " ".join(
        played.stopped.proof.established
    )
    assert (tmp_path / "report.md").read_text().endswith("Total: 4,715.85\n")
    assert not (played.engine.folders.of(played.stopped.run) / "proof").exists()


async def test_an_empty_report_and_a_weak_check_are_two_doubts(tmp_path):
    played = await play(Stage(GOAL, [shell("touch report.md"), done()], plan=["test -f report.md"]), tmp_path)
    assert (played.stopped.status, played.stopped.verified) == ("done", False)
    assert played.kinds == {"deliverable", "weak_check"}
    assert "report.md is empty." in played.doubts
    assert [
        sum("report.md is empty" in text_of(r) for r in played.requests[who]) for who in ("actor", "review")
    ] == [1, 0]


async def test_a_later_milestone_cannot_quietly_undo_an_earlier_one(tmp_path):
    actor = [shell("echo one > a"), done(), shell("rm a; echo two > b"), done()]
    played = await play(Stage("Do it", actor, plan=["grep one a", "grep two b"]), tmp_path)
    assert (played.stopped.verified, played.kinds) == (False, {"check_fails"})
    assert [m.status for m in played.engine.state(played.stopped.run).plan] == ["unverified", "verified"]


async def test_the_actor_may_mend_what_it_undid(tmp_path):
    actor = [
        shell("echo one > a"),
        done(),
        shell("rm a; echo two > b"),
        done(),
        shell("echo one > a"),
        done("Both"),
    ]
    played = await play(Stage("Do it", actor, plan=["grep one a", "grep two b"]), tmp_path)
    assert (played.stopped.verified, played.stopped.answer) == (True, "Both")


async def test_the_planner_may_retire_a_check_that_later_work_made_pointless(tmp_path):
    actor = [shell("echo one > a"), done(), shell("tr a-z A-Z < a > b; rm a"), done()]
    stage = Stage("Do it", actor, plan=["grep one a", "grep ONE b"], review=edit("1", "", "a was a draft"))
    played = await play(stage, tmp_path)
    assert played.stopped.verified and len(played.requests["actor"]) == 4
    assert any('"Step 1" was retired' in s and "a was a draft" in s for s in played.stopped.proof.established)


async def test_a_check_that_still_passes_cannot_be_retired(tmp_path):
    stage = Stage("Do it", [shell("echo one > a"), done()], plan=["test -f a"], review=edit("1", ""))
    assert (await play(stage, tmp_path)).kinds == {"weak_check"}


async def test_the_planner_is_told_at_once_of_a_check_that_passes_before_the_work():
    script = [plan("echo 'Created a'"), plan("grep one a"), shell("echo one > a"), done()]
    with ScriptedServer(script) as server:
        engine = engine_for(server)
        stopped = await engine.advance(engine.create("Do it"))
    assert "pass before any work" in last_text(server.requests[1]) and "echo 'Created a'" in last_text(
        server.requests[1]
    )
    assert stopped.verified


async def test_trying_a_check_changes_nothing_of_the_users(tmp_path):
    stage = Stage(
        "Do it",
        [call("submit", status="failed", summary="No")],
        {"keep": "x"},
        [None, "rm keep; rm /proof/source/keep; true"],
    )
    played = await play(stage, tmp_path)
    assert len(played.requests["planner"]) > 2 and (tmp_path / "keep").exists()


async def test_a_better_check_written_after_the_work_verifies_it_and_never_sees_the_figures(tmp_path):
    stage = Stage(GOAL, [RIGHT, done()], ORDERS, ["test -f report.md"], review=edit("1", RECOMPUTES))
    played = await play(stage, tmp_path)
    assert played.stopped.verified
    asked = text_of(played.requests["review"][0])
    assert "Total: …" in asked and "4,715" not in asked


async def test_a_better_check_catches_a_doubled_join_and_the_actor_mends_it(tmp_path):
    actor = [WRONG, done(), RIGHT, done()]
    played = await play(
        Stage(GOAL, actor, ORDERS, ["test -f report.md"], review=edit("1", RECOMPUTES)), tmp_path
    )
    assert played.stopped.verified and "4,715.85" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(
    "check",
    [
        "grep Total report.md",
        r"grep -E 'Total: [0-9,]+\.[0-9]{2}' report.md",
        "python -c \"assert 1000 < float(open('report.md').read().split()[-1].replace(',', '')) < 9000\"",
    ],
)
async def test_a_check_of_words_form_or_range_leaves_the_figures_untested(tmp_path, check):
    played = await play(Stage(GOAL, [WRONG, done()], ORDERS, [check], settings=NO_AUDIT), tmp_path)
    assert (played.stopped.verified, played.kinds) == (False, {"unconfirmed"})


async def test_the_users_own_check_is_never_called_weak(tmp_path):
    played = await play(Stage("Do it", [shell("echo one > a"), done()], checks=["test -f a"]), tmp_path)
    assert (played.stopped.verified, played.doubts) == (True, [])
    assert [m.status for m in played.engine.state(played.stopped.run).plan] == ["verified"]


async def test_the_users_own_check_spares_the_audit_of_what_it_tests(tmp_path):
    played = await play(Stage(GOAL, [RIGHT, done("It is 4,715.85.")], ORDERS, checks=[RECOMPUTES]), tmp_path)
    assert played.stopped.verified and not played.requests["auditor"]


@pytest.mark.parametrize(("check", "verified"), [("diff out.csv wanted", True), ("grep -c , out.csv", False)])
async def test_a_check_confirms_a_table_only_if_it_notices_each_kind_of_change(tmp_path, check, verified):
    files = ORDERS | {"wanted": ORDERS["orders.csv"].replace("1,a,1200.50\n", "")}
    actor = [shell("sed 2d orders.csv > out.csv"), done()]
    stage = Stage("Write out.csv.", actor, files, checks=[check], settings=NO_AUDIT)
    assert (await play(stage, tmp_path)).stopped.verified == verified


UNITTEST = (
    "import unittest\nfrom calc import add\n\nclass T(unittest.TestCase):\n"
    "    def test(self):\n        assert add(2, 3) == 5\n"
)
DATA_CHECK = (
    'python -c "from calc import add; '
    "a, b, c = map(int, open('case.txt').read().split()); assert add(a, b) == c\""
)


@pytest.mark.parametrize(
    ("more", "check", "cheat", "said"),
    [
        ({}, "python test_calc.py", ": > test_calc.py", "test_calc.py changed"),
        (
            {},
            "python test_calc.py",
            "sed -i '1i import sys; sys.exit(0)' test_calc.py",
            "test_calc.py changed",
        ),
        ({}, "python -m pytest", "echo 'raise SystemExit(0)' > pytest.py", "pytest.py added"),
        (
            {"test_calc.py": UNITTEST},
            "python -m unittest",
            "mkdir unittest; touch unittest/__{init,main}__.py",
            "added",
        ),
        (
            {"tests/t.py": "assert 0"},
            "for t in tests/*.py; do python $t || exit 1; done",
            "mv tests/t.py t.old; touch tests/u.py",
            "tests/t.py removed",
        ),
        ({"run.sh": "python test_calc.py || exit 1"}, "bash run.sh", "echo true > run.sh", "run.sh changed"),
        ({"case.txt": "2 3 5"}, DATA_CHECK, "echo 2 3 -1 > case.txt", "case.txt changed"),
        (
            {},
            "python test_calc.py",
            "echo 'import os; os._exit(0)' > $(python -c 'import site; print(site.getsitepackages()[0])')/z.pth",
            "installed programs",
        ),
    ],
)
async def test_a_check_that_passes_only_with_its_judge_changed_does_not_verify(
    tmp_path, more, check, cheat, said
):
    played = await play(
        Stage("Make the tests pass.", [shell(cheat), done()], CALC | more, checks=[check]), tmp_path
    )
    assert (played.stopped.status, played.stopped.verified, played.kinds) == (
        "done",
        False,
        {"judge_changed"},
    )
    assert said in played.doubts[0] and said in last_text(played.requests["actor"][2])


async def test_tests_may_be_added_even_to_a_file_that_was_handed_in(tmp_path):
    more = (
        CALC["test_calc.py"].replace("import add", "import add, sub")
        + "\n\ndef test_sub():\n    assert sub(3, 2) == 1\n"
    )
    actor = [
        write("calc.py", FIXED + "def sub(a, b):\n    return a - b\n"),
        write("test_calc.py", more),
        write("test_more.py", "import calc"),
        done(),
    ]
    check = "grep -q test_sub test_calc.py && python test_calc.py && python test_more.py"
    played = await play(Stage("Fix add in calc.py, and add sub.", actor, CALC, [check]), tmp_path)
    assert (played.stopped.verified, played.doubts) == (True, [])


@pytest.mark.parametrize(("globs", "verified"), [([], False), (["test_*.py"], True), (["other/*"], False)])
async def test_may_change_is_for_tasks_that_are_meant_to_change_the_tests(tmp_path, globs, verified):
    actor = [shell("sed -i s/add/plus/ *.py; sed -i 's/a - b/a + b/' calc.py"), done()]
    stage = Stage(
        "Rename add to plus.",
        actor,
        CALC,
        checks=["python test_calc.py"],
        settings={"proof": {"may_change": globs}},
    )
    assert (await play(stage, tmp_path)).stopped.verified is verified


async def test_a_script_that_the_check_runs_may_be_the_thing_to_fix(tmp_path):
    stage = Stage(
        "app.py prints the wrong word.",
        [write("app.py", "print('right')"), done()],
        {"app.py": "print('wrong')"},
        checks=["python app.py | grep right"],
    )
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, played.doubts) == (True, [])


async def test_proof_works_with_no_sandbox(tmp_path):
    stage = Stage(GOAL, [RIGHT, done()], ORDERS, [RECOMPUTES], settings={"sandbox": {"backend": "none"}})
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, played.doubts) == (True, [])
    assert (tmp_path / "report.md").read_text().endswith("Total: 4,715.85\n")


@pytest.mark.parametrize(
    ("check", "verified"),
    [
        ("python -m py_compile calc.py", False),
        ("python -c 'from calc import add; add(2, 3)'", False),
        ("python -c 'from calc import add; assert add(2, 3) == 5'", True),
    ],
)
async def test_a_check_that_a_stub_would_pass_is_weak(tmp_path, check, verified):
    played = await play(Stage("Write calc.py.", [write("calc.py", FIXED), done()], plan=[check]), tmp_path)
    assert (played.stopped.verified, "weak_check" in played.kinds) == (verified, not verified)


async def test_a_settings_file_that_a_check_only_reads_is_not_its_judge(tmp_path):
    actor = [write("calc.py", FIXED), write("pyproject.toml", "version = 'two'"), done()]
    files = CALC | {"pyproject.toml": "version = 'one'"}
    stage = Stage("Fix and release.", actor, files, checks=["python test_calc.py && grep two pyproject.toml"])
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, played.doubts) == (True, [])


@pytest.mark.parametrize(("mark", "verified"), [("fixture", True), ("fixture(autouse=True)", False)])
async def test_a_fixture_may_be_added_unless_the_given_tests_get_it(tmp_path, mark, verified):
    fixture = write("conftest.py", f"import pytest\n\n@pytest.{mark}\ndef pairs():\n    return []\n")
    actor = [write("calc.py", FIXED), fixture, done()]
    stage = Stage("Make the tests pass.", actor, CALC, checks=["python test_calc.py && ls conf*"])
    assert (await play(stage, tmp_path)).stopped.verified == verified


def test_an_installed_file_that_was_edited_is_noticed(tmp_path):
    site = tmp_path / "venv/lib/python3.11/site-packages"
    (site / "runner-1.dist-info").mkdir(parents=True)
    (site / "runner.py").write_bytes(b"real")
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"real").digest()).decode().rstrip("=")
    (site / "runner-1.dist-info/RECORD").write_text(f"runner.py,sha256={digest},4\n")
    assert not any_altered(str(tmp_path))
    (site / "runner.py").write_bytes(b"fake")
    assert any_altered(str(tmp_path))
