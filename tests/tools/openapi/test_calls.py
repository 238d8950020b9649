import json
from pathlib import Path

import pytest

from milepost.engine.catalog import call_tool, find_tools
from milepost.tools.base import ToolError
from milepost.tools.openapi.exchange import LARGEST_REPLY
from tests.support.context import open_context

SPEC = Path(__file__).with_name("shop.yaml")
KEYS = {"headers_env": {"X-RapidAPI-Key": "SHOP_HEADER"}, "query_env": {"key": "SHOP_QUERY"}}


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("SHOP_HEADER", "hush7")
    monkeypatch.setenv("SHOP_QUERY", "hush+query/key=")


@pytest.fixture
async def shop(tmp_path, api):
    settings = {
        "spec": str(SPEC),
        "base_url": f"{api.url}/v1/",
        "headers": {"X-RapidAPI-Host": "shop"},
        **KEYS,
    }
    async with open_context(tmp_path, tools={"apis": {"shop": settings}}) as context:
        yield context


async def use(context, operation, **arguments):
    return await context.use(call_tool, name=f"shop.{operation}", arguments=arguments)


async def test_keys_are_added_on_the_host_and_never_shown(shop, api):
    found = await shop.use(find_tools, query="订单")
    assert found.data["tools"][0] == "shop.getOrder" and "rapidapi" not in found.output.lower()
    result = await use(shop, "getOrder", id="甲 1/2?x#y", query_id=7, filter={"key": "mine"})
    (seen,) = api.seen
    assert seen.path == "/v1/orders/%E7%94%B2%201%2F2%3Fx%23y?id=7&key=hush%2Bquery%2Fkey%3D"
    assert (seen.headers["x-rapidapi-key"], seen.headers["x-rapidapi-host"]) == ("hush7", "shop")
    assert result.ok and result.untrusted and "hush" not in repr(result)


async def test_only_get_is_low_risk_and_repeatable(shop):
    for name, risk in [("getOrder", "low"), ("createOrder", "high"), ("delete_orders_id", "high")]:
        assert (await call_tool.rate({"name": f"shop.{name}"}, shop)).risk == risk
        assert await call_tool.can_resume({"name": f"shop.{name}"}, shop) is (risk == "low")


@pytest.mark.parametrize(
    "arguments",
    [
        *({"id": step} for step in ("..", ".", "", "../admin", "..;", "a\\..\\b", [])),
        {"id": None},
        {"id": "1", "X-Trace": "a\r\nHost: b"},
        {"id": "1", "key": "mine"},
    ],
)
async def test_wrong_arguments_send_nothing_and_get_the_schema(shop, api, arguments):
    result = await use(shop, "getOrder", **arguments)
    assert not result.ok and '"country"' in result.output and not api.seen


async def test_a_redirect_is_followed_only_within_the_origin(shop, api, elsewhere):
    api.replies += [
        (303, {"Location": "/v1/orders/9"}, b""),
        (302, {"Location": f"{elsewhere.url}/?k=hush7"}, b""),
    ]
    result = await use(shop, "createOrder", body={"title": "茶"})
    assert [(seen.method, seen.headers["x-rapidapi-key"]) for seen in api.seen] == [
        ("POST", "hush7"),
        ("GET", "hush7"),
    ]
    assert json.loads(api.seen[0].body) == {"title": "茶"} and not api.seen[1].body
    assert not elsewhere.seen and "not followed" in result.output and "hush" not in result.output


async def test_forms_and_files_travel_through_the_sandbox(shop, api):
    (shop.workspace / "a.pdf").write_bytes(b"%PDF\0")
    await use(shop, "post_login", body={"user": "a&b", "tags": [1, True]})
    await use(shop, "post_scans", body={"scan": "a.pdf", "note": "八月"})
    api.replies.append((200, {"Content-Type": "application/pdf"}, b"%PDF\0reply"))
    saved = await use(shop, "put_scans", body="a.pdf")
    form, multipart, raw = (seen.body for seen in api.seen)
    assert form == b"user=a%26b&tags=1&tags=true" and raw == b"%PDF\0"
    assert b'filename="a.pdf"' in multipart and b"%PDF\0" in multipart and "八月".encode() in multipart
    (file,) = (shop.workspace / "downloads").iterdir()
    assert file.read_bytes() == b"%PDF\0reply" and file.name in saved.output


async def test_replies_are_bounded_decoded_and_honest_about_errors(shop, api):
    api.replies += [
        (200, {"Content-Type": "application/json"}, b"1" * (LARGEST_REPLY + 10)),
        (429, {"Content-Type": "text/plain; charset=gb2312", "Retry-After": "3"}, "请稍候".encode("gbk")),
    ]
    huge, busy = [await use(shop, "getOrder", id=1) for _ in range(2)]
    assert "was cut" in huge.output[:100] and len(huge.output) < LARGEST_REPLY + 100
    assert (busy.ok, busy.output, busy.sources) == (False, "HTTP 429\nretry-after: 3\n请稍候", ())


async def test_a_write_that_times_out_is_not_sent_again(tmp_path, api):
    api.replies.append("hang")
    tools = {"timeout": 1, "apis": {"shop": {"spec": str(SPEC), "base_url": api.url, **KEYS}}}
    async with open_context(tmp_path, tools=tools) as context:
        with pytest.raises(ToolError, match=r"did not answer in 1 s\. The call may have taken effect"):
            await use(context, "delete_orders_id", id=1)
    assert len(api.seen) <= 1


async def test_a_fetched_document_cannot_send_the_key_elsewhere(tmp_path, api, elsewhere):
    tools = {"apis": {"shop": {"spec": f"{api.url}/docs/openapi.yaml", **KEYS}}}
    api.replies.append((200, {}, SPEC.read_bytes()))
    async with open_context(tmp_path / "same", tools=tools) as context:
        assert (await use(context, "getOrder", id=1)).sources == (f"{api.url}/v1/orders/1",)
    api.replies.append((200, {}, SPEC.read_text().replace("/{version}", elsewhere.url).encode()))
    async with open_context(tmp_path / "other", tools=tools) as context:
        with pytest.raises(ToolError, match="would send your key to"):
            await use(context, "getOrder", id=1)
    assert not elsewhere.seen
