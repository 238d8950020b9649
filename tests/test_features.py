"""A feature is one folder: adding it adds the feature, and removing it removes nothing else."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import milepost
from milepost import Agent
from milepost.models.presets import PRESETS
from tests.support import contributing
from tests.support.runs import done, last_text, plan
from tests.support.scripted import ScriptedServer, call, say

PACKAGE = Path(milepost.__file__).parent
FEATURES = sorted(file.parent.name for file in PACKAGE.glob("features/*/__init__.py"))
EVERY_WAY_IN = """
import json, sys
from milepost import Agent, plugins
from milepost.config.load import load_settings
from milepost.interfaces.cli.main import cli
from milepost.interfaces.web.app import create_app
from milepost.interfaces.web.site import Site

result = Agent(plan=False, audit="never").run("Say hello")
site = Site(load_settings)
routes = list(create_app(site).openapi()["paths"])
served = [tool.name for feature in plugins.modules("mcp") for tool in feature.tools(site.runs)]
plugins.modules("background")
site.runs.delete(result.run)
print(json.dumps([result.answer, [*cli.list_commands(None), *routes, *served]]))
"""


def linked_package(folder, without=""):
    (features := folder / "milepost" / "features").mkdir(parents=True)
    for target, source in ((features.parent, PACKAGE), (features, PACKAGE / "features")):
        for each in source.iterdir():
            if each.name != "__pycache__" and each not in (
                PACKAGE / "features",
                PACKAGE / "features" / without,
            ):
                (target / each.name).symlink_to(each)
    return features


def python(folder, *arguments):
    path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )


def use(server, home):
    (home / "config.toml").write_text(f'[model]\nname = "openai/scripted"\nbase_url = "{server.url}"\n')


@pytest.mark.parametrize("feature", FEATURES)
def test_all_else_works_when_a_features_folder_is_removed(feature, tmp_path, home):
    linked_package(tmp_path, without=feature)
    with ScriptedServer([call("find_tools", query="anything"), done("Hello.")]) as server:
        use(server, home)
        ran = python(tmp_path, "-c", EVERY_WAY_IN)
        assert ran.returncode == 0, ran.stderr
        assert "not available" not in last_text(server.requests[-1])
    answer, offered = json.loads(ran.stdout)
    assert answer == "Hello."
    assert [name for name in offered if feature.removesuffix("s") in name] == []


@pytest.mark.parametrize("where", ["among ours", "in a package"])
def test_the_example_feature_adds_a_tool_a_line_of_context_and_a_step_after_the_run(where, tmp_path, home):
    if where == "among ours":
        contributing.write_files(linked_package(tmp_path), "glossary")
    else:
        contributing.install(tmp_path, "glossary")
    with ScriptedServer([call("call_tool", name="define", arguments={"term": "arr"}), done()]) as server:
        use(server, home)
        ran = python(tmp_path, "-m", "milepost", "run", "What is ARR?", "--no-plan", "--audit", "never")
    assert "The company has a glossary" in json.dumps(server.requests[0]), ran.stderr
    assert "annual recurring revenue" in last_text(server.requests[1])
    assert (home / "finished.txt").read_text().split()[1] == "done"


def test_a_plug_in_that_cannot_be_loaded_is_named(tmp_path, home):
    contributing.install(tmp_path, "glossary")
    (tmp_path / "glossary" / "extension.py").write_text("import nothing_of_this_name")
    ran = python(tmp_path, "-m", "milepost", "run", "Say hello", "--model", "manual")
    assert ran.returncode == 2 and "The plug-in glossary cannot be loaded" in ran.stderr


def test_the_example_tool_is_called(home):
    script = [plan(None), call("working_days", month="2026-09"), done("It had 22.")]
    with ScriptedServer(script) as server:
        use(server, home)
        with (home / "config.toml").open("a") as config:
            config.write('[proof]\naudit = "never"')
        exec(contributing.example("working_days"), names := {})
    assert (last_text(server.requests[2]), names["result"].answer) == ("[c2] 22", "It had 22.")


def test_the_example_provider_is_asked_with_its_own_key(home, monkeypatch):
    monkeypatch.setitem(PRESETS, "acme", None)
    exec(contributing.example("PRESETS"), {})
    with ScriptedServer([say("Hello.")]) as server:
        monkeypatch.setenv("ACME_BASE_URL", server.url)
        monkeypatch.setenv("ACME_API_KEY", "dummy-key-0123456789")
        assert Agent("acme/small-talk", plan=False).run("Say hello").answer == "Hello."
    assert server.headers[0]["authorization"] == "Bearer dummy-key-0123456789"


def test_the_example_tool_with_a_context_reads_the_runs_files(home, tmp_path):
    exec(contributing.example("count_lines"), names := {})
    (tmp_path / "notes.txt").write_text("one\ntwo\n")
    with ScriptedServer([call("count_lines", path="notes.txt"), done()]) as server:
        use(server, home)
        Agent(tools=[names["count_lines"]], plan=False, audit="never").run(
            "Count", files=[tmp_path / "notes.txt"]
        )
    assert last_text(server.requests[1]) == "[c1] 2"
