"""A recipe that is saved after follow-ups answers for the whole job."""

import pytest

from milepost.features.recipes.shelf import Shelf
from tests.recipes.kitchen import ADD, AUGUST, LOAD, SEPTEMBER, agent_for, put, python, receipt, repeat
from tests.recipes.office_jobs import save
from tests.support.runs import done
from tests.support.scripted import ScriptedServer

REPORT = "open('report.md', 'w').write(f'Total: {total:,}\\n')\n"
FIRST = [python(LOAD + ADD + REPORT), done("The total is {{= total:,}}.")]
# It gives the first answer's variable another meaning.
ADDS = [
    python(
        "best = max(rows, key=lambda row: int(row['sales'])); total = int(best['sales'])\n"
        "open('report.md', 'a').write(f'\\nLargest: {total}\\n')"
    ),
    done("{{= best['region']}} had the largest sale, of {{= total}}."),
]
TYPES = [
    python(
        "line = f\"Largest: {max(int(row['sales']) for row in rows)}\"\n"
        "open('report.md', 'a').write(f'\\n{line}\\n'); print(line)"
    ),
    done("The largest is 410."),
]
CORRECTS = [
    python(ADD.replace("in rows", "in rows if row['region'] == 'South'") + REPORT),
    done("That leaves {{= total:,}}."),
]


@pytest.mark.parametrize(
    ("later", "answer", "compared"),
    [
        (ADDS, "The total is 1,123.\n\nSouth had the largest sale, of 640.", "1,245 → 1,123"),
        (CORRECTS, "That leaves 973.", "473 → 973"),
        (TYPES, "- The total is 1,123\n- Largest: 640", "1,245 → 1,123"),
    ],
    ids=["adds", "corrects", "typed"],
)
def test_the_goals_answer_comes_first_unless_it_was_corrected(tmp_path, later, answer, compared):
    with ScriptedServer([*FIRST, *later]) as server:
        agent = agent_for(server)
        files = [put(tmp_path, "august.csv", AUGUST)]
        run = agent.run("Write report.md on the sales.", files=files, checks=["grep -q Total report.md"]).run
        changed = agent.resume(run, message="Change it.")
    assert changed.status == "done", changed.reason
    saved, requests = save(run)
    assert saved.status == "done" and not requests, saved.reason or saved.pending
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER))
    assert result.answer == answer
    # The North had it last time.
    assert compared in receipt(result) and "had the largest" not in receipt(result)


def test_a_recipe_assumes_what_its_files_do_and_nothing_that_was_overruled_or_only_asked_about(tmp_path):
    replies = [
        FIRST[0],
        done("The total is {{= total:,}}.", assumptions=["Every region counts."]),
        CORRECTS[0],
        done("That leaves {{= total:,}}.", assumptions=["Only the South counts."]),
        done("They are in euros.", assumptions=["The office is in Europe."]),
    ]
    with ScriptedServer(replies) as server:
        agent = agent_for(server)
        files = [put(tmp_path, "august.csv", AUGUST)]
        run = agent.run("Write report.md on the sales.", files=files, checks=["grep -q Total report.md"]).run
        agent.resume(run, message="Only the South.")
        agent.resume(run, message="Which currency is that?")
    assert save(run)[0].status == "done"
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER))
    assert result.proof.assumptions == ("Only the South counts.",)
    assert Shelf().get("sales").manifest.goal == "Write report.md on the sales.\n\nOnly the South."
