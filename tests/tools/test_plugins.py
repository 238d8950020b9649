import subprocess
import sys

import pytest

from milepost.config.load import validate
from milepost.config.tools import anchor_paths
from milepost.engine.catalog import call_tool, find_tools
from milepost.errors import UsageError
from milepost.tools.plugins import check_sources, describe_sources
from tests.support.mcp_servers import bare, mcp_file, traces

PLUGIN = '''
def exchange_rate(currency: str) -> float:
    """Today's rate against the euro."""
    return 7.8
'''


def settings(**tools):
    return validate({"tools": tools}, "test")


async def test_an_entry_point_adds_a_tool_and_a_broken_one_hides_nothing(context, tmp_path, monkeypatch):
    (info := tmp_path / "rates-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: rates\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[milepost.tools]\nbad = absent:x\nrates = rates_plugin:exchange_rate\n"
    )
    (tmp_path / "rates_plugin.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    assert (await context.use(call_tool, name="exchange_rate", arguments={"currency": "CNY"})).output == "7.8"
    assert (await context.use(find_tools, query="euro rate")).data["tools"][0] == "exchange_rate"
    assert len([notice for notice in context.notices if "absent" in notice]) == 1


def test_sources_are_named_in_one_short_line_without_connecting(tmp_path):
    chosen = settings(mcp_config=mcp_file(tmp_path, **{f"server{n}": bare(tmp_path) for n in range(1000)}))
    check_sources(chosen)
    line = describe_sources(chosen)
    assert "server0" in line and "more" in line and len(line) < 250 and not traces(tmp_path, "pids")


def test_no_sources_load_no_libraries():
    code = (
        "import sys, milepost.engine.catalog; from milepost.config import Settings;"
        "from milepost.tools.plugins import *; check_sources(Settings()); assert not describe_sources(Settings());"
        "assert not {'mcp', 'yaml', 'milepost.tools.mcp', 'milepost.tools.openapi'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("kind", "text", "complaint"),
    [
        ("mcp", None, "Cannot read the MCP file"),
        ("mcp", "{", "not valid JSON"),
        ("mcp", "[]", "lists no servers"),
        ("mcp", '{"mcpServers": {"a": {}}}', 'either "command" or "url"'),
        ("mcp", '{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', "'a.args' is wrong"),
        ("mcp", '{"mcpServers": {"a": {"url": "${NOT_SET_HERE}"}}}', "needs the variable NOT_SET_HERE"),
        ("api", None, "Cannot read the OpenAPI document"),
        ("api", "a: [", "neither JSON nor YAML"),
        ("api", "swagger: '2.0'", "Swagger 2"),
        ("api", "openapi: 3.1.0", "no operations"),
        ("api", "openapi: 3.1.0\npaths: {/a: {get: {}}}", "Set tools.apis.a.base_url"),
    ],
)
def test_a_bad_file_is_refused_before_the_run(tmp_path, kind, text, complaint):
    file = tmp_path / "file"
    if text:
        file.write_text(text, encoding="utf-16")
    with pytest.raises(UsageError, match=complaint) as raised:
        check_sources(
            settings(mcp_config=str(file)) if kind == "mcp" else settings(apis={"a": {"spec": str(file)}})
        )
    assert "\n" not in str(raised.value)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(UsageError, match="'mcp' extra"):
        check_sources(settings(mcp_config=mcp_file(tmp_path, a=bare(tmp_path))))


@pytest.mark.parametrize(
    "wrong",
    [{"headers": {"X-API-Key": "k-1"}}, {"bearer_env": "k-1"}, {"base_url": "https://me:k-1@shop.example"}],
)
def test_a_key_cannot_be_put_in_the_logged_settings(wrong):
    with pytest.raises(UsageError) as raised:
        settings(apis={"a": {"spec": "a.yaml", **wrong}})
    assert "k-1" not in str(raised.value)


def test_paths_in_a_config_file_are_relative_to_it(tmp_path):
    table = {"mcp_config": "mcp.json", "apis": {"a": {"spec": "a.yaml"}, "b": {"spec": "http://b.example/s"}}}
    anchor_paths(table, tmp_path)
    assert table["mcp_config"] == str(tmp_path / "mcp.json")
    assert [api["spec"] for api in table["apis"].values()] == [str(tmp_path / "a.yaml"), "http://b.example/s"]
