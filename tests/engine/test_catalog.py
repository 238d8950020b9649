from dataclasses import replace

import pytest

from milepost.engine.catalog import call_tool, find_tools
from milepost.tools.base import ToolError, tool
from tests.support.context import open_context


@tool(risk="high")
def wipe_shelf(shelf: int) -> str:
    """Remove every jar from a shelf."""
    return f"wiped {shelf}"


@pytest.fixture
async def context(tmp_path):
    async with open_context(tmp_path) as context:
        yield context


def offer(monkeypatch, module, tools):
    """Returns a list that grows each time the source is asked."""
    loads = []

    def offered(asker):
        loads.append(1)
        return list(tools() if callable(tools) else tools)

    async def loaded(context):
        return offered(context)

    monkeypatch.setattr(module, loaded if module == PLUGINS else offered)
    return loads


PLUGINS, TOOLBOX = "milepost.tools.plugins.from_entry_points", "milepost.features.toolbox.tools.offered"


async def test_a_call_needs_no_search_and_takes_the_inner_risk(context, monkeypatch):
    loads = offer(monkeypatch, PLUGINS, [wipe_shelf])
    assert (await call_tool.rate({"name": "wipe_shelf", "arguments": '{"shelf": 1}'}, context)).risk == "high"
    assert (await context.use(call_tool, name="wipe_shelf", arguments='{"shelf": 1}')).output == "wiped 1"
    assert (await context.use(find_tools, query="jar")).data["tools"] == ["wipe_shelf"]
    assert len(loads) == 1


async def test_mistakes_get_near_names_or_the_schema(context, monkeypatch):
    offer(monkeypatch, PLUGINS, [wipe_shelf])
    with pytest.raises(ToolError, match="Did you mean wipe_shelf"):
        await context.use(call_tool, name="wipe_shelves")
    context.tools = [find_tools]
    with pytest.raises(ToolError, match="Call it directly"):
        await context.use(call_tool, name="find_tools")
    for arguments in (None, {"shelf": "top"}, {"shelf": 1, "jar": 2}):
        result = await context.use(call_tool, name="wipe_shelf", arguments=arguments)
        assert not result.ok and '"shelf":{"type":"integer"}' in result.output


async def test_a_tool_that_appears_after_the_rating_does_not_escape_approval(context, monkeypatch):
    offer(monkeypatch, TOOLBOX, stored := [])
    arguments = {"name": "wipe_shelf", "arguments": {"shelf": 1}}
    assert (await call_tool.rate(arguments, context)).risk == "low"
    stored.append(wipe_shelf)
    with pytest.raises(ToolError, match="was not run"):
        await call_tool.run(arguments, context)
    assert (await call_tool.rate(arguments, context)).risk == "high"


async def test_a_source_that_fails_warns_once_and_hides_no_other(context, monkeypatch):
    offer(monkeypatch, TOOLBOX, lambda: 1 / 0)
    offer(monkeypatch, PLUGINS, [wipe_shelf])
    for _ in range(2):
        found = await context.use(find_tools, query="jar")
        assert found.data["tools"] == ["wipe_shelf"] and "ZeroDivisionError" in found.output
    assert len(context.notices) == 1


async def test_huge_tools_give_a_bounded_answer_that_still_names_the_arguments(context, monkeypatch):
    schema = {
        "properties": {"lid": {"properties": {f"p{n}": {"enum": ["x" * 99]} for n in range(999)}}, "size": {}}
    }
    huge = [
        replace(wipe_shelf, name=f"jar{n}", description="jar " * 9999, schema=lambda: schema)
        for n in range(20)
    ]
    offer(monkeypatch, PLUGINS, huge)
    found = await context.use(find_tools, query="jar")
    assert found.output.count('"size"') == 5 and len(found.output) <= context.settings.context.max_result
