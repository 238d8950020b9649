import shutil

import pytest

from milepost.features.recipes.shelf import Shelf
from tests.recipes.kitchen import ADD, CHECK, LOAD, WRITE, agent_for, first_run, python
from tests.support.runs import shell
from tests.support.scripted import ScriptedServer


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """The home in which a run with dead ends was saved, and the result of saving it."""
    root = tmp_path_factory.mktemp("saved")
    calls = [
        shell("head -2 august.csv"),
        python("open('report.md', 'w').write('a first try')"),
        python(f"{LOAD}rows[0]['amount']"),
        python(ADD),
        python("unused = max(row['region'] for row in rows)"),
        python(WRITE),
    ]
    with pytest.MonkeyPatch.context() as patch, ScriptedServer([]) as server:
        patch.setenv("MILEPOST_HOME", str(root / "home"))
        run = first_run(root, calls, [CHECK, "grep -q 1,245 report.md", "test $(wc -l < august.csv) = 5"])
        result = agent_for(server).save_recipe(run, "sales")
    assert result.status == "done" and not server.requests, result.reason
    return root / "home", result


@pytest.fixture
def shelf(saved, home):
    shutil.copytree(saved[0] / "recipes", home / "recipes")
    return Shelf()
