"""A recipe repeats for_each on the next files."""

import re

import pytest

from tests.recipes.kitchen import agent_for, python
from tests.support.items import comments, folder_of, for_each, items_in, reading
from tests.support.runs import done
from tests.support.scripted import ScriptedServer

BILLS = {f"{n}.txt": f"Total {n}01.50" for n in range(1, 4)}
ADD = (
    "import csv\ntotal = sum(float(row['total'] or 0) for row in csv.DictReader(open('out.csv')))\n"
    "open('report.md', 'w').write(f'The bills come to {total:,.2f}.')"
)


def total_in(text):
    return {"total": float(found[1]) if (found := re.search(r"Total ([\d.]+)", text)) else 9}


@pytest.mark.parametrize("kind", ["files", "rows", "table alone"])
def test_a_recipe_pays_only_for_new_items_and_names_the_doubtful_rows(tmp_path, kind):
    (later := tmp_path / "later").mkdir()
    more = BILLS | {"4.txt": "Total 1000.00", "5.txt": "Torn off"}
    items, first, second = "docs/*.txt", folder_of(tmp_path, BILLS), folder_of(later, more, "october")
    if kind == "rows":
        items, first = "comments.csv", comments(tmp_path, BILLS.values())
        second = comments(later, more.values()).rename(later / "october.csv")
    result = "out.csv" if kind == "table alone" else "report.md"
    steps = [for_each(items, {"total": {"type": "number"}}, key="id"), *[python(ADD)] * (result != "out.csv")]
    with ScriptedServer(reading(total_in, [*steps, done(f"See {result}.")])) as server:
        agent = agent_for(server)
        saved = agent.save_recipe(agent.run(f"Write {result}", files=[first]).run, "bills")
        assert saved.status == "done", saved.reason
        server.requests.clear()
        again = agent.run_recipe("bills", files=[second])
    assert again.status == "done", again.reason
    assert ("1000.0" if result == "out.csv" else "1,604.50") in (again.workspace / result).read_text()
    assert {text for request in server.requests for _, text in items_in(request)} == {
        "Total 1000.00",
        "Torn off",
    }
    assert "was left out. Rows (1): 5" in " ".join(doubt.text for doubt in again.proof.doubts)
