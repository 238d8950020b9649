from pathlib import Path

import pytest

from milepost.errors import MilepostError, UsageError
from milepost.features.memory.extension import extension
from milepost.features.memory.tools import find_skills, load_skill
from tests.support.context import open_context


def learn(skills, body, *, untrusted=False, **files):
    contents = {"SKILL.md": f"---\ndescription: Sums.\n---\n{body}".encode(), **files}
    skills.learn("sums", contents, run="r1", untrusted=untrusted)


def use(skills, name, *outcomes):
    for run, succeeded in outcomes:
        skills.record_use(name, skills.show(name).version, run=run, succeeded=succeeded)
    return skills.show(name).status


@pytest.mark.parametrize(
    "written", ["Use when: it rains", ">\n  Use when:\n  it rains", '"Use when: it rains"']
)
def test_descriptions_as_people_write_them_are_read(skills, write_skill, written):
    write_skill("rain", written)
    assert skills.show("rain").description == "Use when: it rains"


def test_the_projects_skill_hides_the_home_folders(skills, write_skill, user_home):
    write_skill("report", root=user_home)
    write_skill("report")
    assert [skill.source for skill in skills.list()] == ["project"]


def test_only_three_failed_runs_in_a_row_retire_a_skill(skills, write_skill):
    write_skill("report")
    assert (
        use(skills, "report", ("a", False), ("b", True), ("c", False), ("c", False), ("d", False)) == "active"
    )
    assert use(skills, "report", ("e", False)) == "retired"
    skills.rollback("report")
    assert use(skills, "report", ("f", False)) == "active"
    skills.retire("report")
    write_skill("report", body="Mended.")
    assert skills.show("report").status == "active"


def test_every_change_can_be_rolled_back(skills):
    learn(skills, "First", script=b"one")
    learn(skills, "Second")
    skills.rollback("sums")
    first = skills.show("sums")
    assert (first.body, skills.contents(first)["script"]) == ("First", b"one")
    Path(first.path, "SKILL.md").write_text("By hand")
    skills.rollback("sums", to=1)
    assert skills.list() == []
    skills.rollback("sums")
    assert skills.show("sums").body == "By hand"
    with pytest.raises(UsageError, match="no earlier state"):
        skills.rollback("sums", to=99)


def test_an_edit_is_not_a_review(skills):
    learn(skills, "From the web", untrusted=True)
    Path(skills.show("sums").path, "SKILL.md").write_text("Edited")
    assert skills.show("sums").status == "unreviewed"
    skills.approve("sums")
    assert skills.show("sums").status == "active"


def test_a_torn_history_line_does_not_swallow_the_next(skills):
    learn(skills, "First")
    with (skills.learned / ".history" / "sums.jsonl").open("a") as file:
        file.write('{"action": "us')
    skills.retire("sums")
    assert skills.show("sums").status == "retired"


@pytest.mark.parametrize("name", ["..", "../x", "", "missing"])
def test_a_wrong_name_is_one_clear_line(skills, name):
    with pytest.raises(UsageError, match="There is no skill"):
        skills.rollback(name)


async def test_a_loaded_skills_script_runs_and_stays_out_of_the_workspace(skills, tmp_path):
    learn(skills, "Run it.", **{"scripts/hello": b"#!/bin/sh\necho hello"})
    async with open_context(tmp_path, memory={"embedding_model": ""}) as context:
        offered = [tool.name for tool in extension.tools(context.settings, context.started)]
        assert offered == ["remember", "recall", "find_skills", "load_skill"]
        assert (await context.use(find_skills, query="sum")).output == "sums: Sums."
        output = (await context.use(load_skill, name="sums")).output
        folder = output.split("are in ")[1].split(":")[0]
        assert (await context.sandbox.run(f"{folder}/scripts/hello", timeout=60)).output.strip() == "hello"
        assert "Run it." in output and list(context.workspace.iterdir()) == []
        skills.retire("sums")
        with pytest.raises(MilepostError, match="no active skill"):
            await context.use(load_skill, name="sums")
