"""The everyday commands under a Chinese locale, in this process, since each start of the command costs a second."""

import json
import re
import sys
from pathlib import Path

import pytest

from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.events import RunStarted, RunStopped, ToolCall
from milepost.features.memory.archive import archive_run
from milepost.features.schedules.book import Schedules
from milepost.features.schedules.firing import _troubled
from milepost.interfaces.cli import main
from milepost.interfaces.cli.options import open_runs
from milepost.messages import coded

RECIPE = Path(__file__).parents[1] / "fixtures/release-2/sales.recipe.zip"


@pytest.fixture
def engine():
    yield (engine := Engine(validate({}, "test")))
    engine.store.close()


@pytest.fixture
def ask(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main.gc, "set_threshold", lambda _: None)
    monkeypatch.setenv("PYDANTIC_DISABLE_PLUGINS", "1")

    def command(*arguments, locale="zh_CN.UTF-8"):
        monkeypatch.setenv("LC_ALL", locale)
        monkeypatch.setattr(sys, "argv", ["milepost", *map(str, arguments)])
        with pytest.raises(SystemExit):
            main.main()
        return "".join(capsys.readouterr())

    return command


def stopped_recipe_run(engine):
    action = ToolCall(id="recipe", name="run_recipe", arguments={"name": "sales", "urls": []})
    started = RunStarted(goal="Run the recipe sales on a.csv", files=("a.csv",), action=action)
    engine.store.create("r1", [started, RunStopped(status="failed", reason=coded("plan.empty"))])


def test_no_everyday_command_answers_in_english(ask, engine):
    def is_chinese(text):
        return re.search("[一-鿿]", text) and not re.search(r"\b[A-Z][a-z]+[ :]", text)

    for arguments in (["runs"], *([group, "list"] for group in ("recipe", "schedule", "memory", "source"))):
        assert is_chinese(ask(*arguments)), arguments
    stopped_recipe_run(engine)
    note = ask("memory", "add", "财年从四月开始").strip()
    schedule = json.loads(ask("schedule", "add", "汇总", "--every", "2h", "--model", "manual", "--json"))[
        "id"
    ]
    for arguments in (
        ["runs"],
        ["show", "r1"],
        ["replay", "r1"],
        ["stop", "r1"],
        ["show", "nothing"],
        ["delete", "r1"],
        ["gc"],
        ["memory", "list"],
        ["memory", "show", note],
        ["memory", "forget", note],
        ["schedule", "pause", schedule],
        ["schedule", "remove", schedule],
        ["source", "add", "shop", "postgresql://reader@127.0.0.1/shop"],
        ["source", "list"],
        ["source", "remove", "shop"],
        ["recipe", "import", RECIPE, "sales"],
        ["recipe", "export", "sales"],
    ):
        assert is_chinese(said := ask(*arguments)), said
    assert "\n目标：" in ask("recipe", "show", "sales")
    assert "只能给一个" in ask("resume", "r1", "--approve-pending", "--deny-pending")


def test_english_and_json_do_not_change_with_the_catalogue(ask, engine):
    stopped_recipe_run(engine)
    assert ask("runs", locale="C").endswith("  failed        $0.00  Run the recipe sales on a.csv\n")
    assert ask("runs").endswith("  失败          $0.00  对 a.csv 运行配方 sales\n")
    engine.store.create("r2", [RunStarted(goal="Go"), RunStopped(status="done")])
    archive_run(
        engine.settings,
        engine.store,
        engine.blobs,
        RunStarted(run="r2", goal="Go"),
        RunStopped(status="done"),
    )
    for arguments in (["runs"], ["show", "r1"], ["memory", "list", "--archive"], ["memory", "show", "r2"]):
        assert ask(*arguments, "--json") == ask(*arguments, "--json", locale="C")
    assert "layout" not in ask("memory", "show", "r2", "--json")


def test_a_schedule_says_in_chinese_why_it_could_not_start(ask, engine):
    name = json.loads(ask("schedule", "add", "汇总", "--every", "2h", "--model", "manual", "--json"))["id"]
    fields = _troubled(coded("schedule.no_file_in", folder="/in"))
    Schedules.of(open_runs(None)).change(name, lambda _: fields)
    assert "每 2 小时" in (listed := ask("schedule", "list")) and "无法启动：/in 中没有新文件。" in listed
    assert "Could not start: No new file has come to /in." in ask("schedule", "list", locale="C")
