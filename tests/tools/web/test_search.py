import json

import pytest
from pydantic import ValidationError

from milepost.config.features import WebSettings
from milepost.engine.catalog import find_tools
from milepost.features.web.tools import web_search
from milepost.tools.base import ToolError

pytestmark = pytest.mark.asyncio(loop_scope="module")

KEY = "a-key-for-this-test"
HIT = {"title": "Tea &amp; kettles", "url": "https://tea.example/a"}
LISTING = "1. Tea & kettles\nhttps://tea.example/a\nAll about 茶"


@pytest.fixture(autouse=True)
def keys(monkeypatch, home):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    monkeypatch.setenv("TAVILY_API_KEY", KEY)


async def search(web, site, service, body, **answer):
    web.configure(search=service, search_url=site.serve(f"/{service}", body, **answer))
    result = await web.use(web_search, query="茶 & kettles", count=3, recent="week")
    assert (result.untrusted, result.sources) == (True, ())
    return result.output, site.asked[-1]


async def test_keyless_search_asks_only_its_endpoint(web, site):
    link = "//duckduckgo.com/l/?uddg=https%3A%2F%2Ftea.example%2Fa&amp;rut=1"
    page = f'<div class="result__body"><h2>Tea &amp; kettles</h2><a href="{link}">All about 茶</a></div>'
    output, asked = await search(web, site, "keyless", f"<body>{page}</body>")
    assert output == LISTING
    assert asked.fields == {"q": "茶 & kettles", "l": "cn-zh", "df": "w"}


async def test_a_keyless_engine_that_turns_us_away_is_not_read_as_no_hits(web, site):
    assert "limiting requests" in (await search(web, site, "keyless", "", status=202))[0]


async def test_searxng_is_asked_for_json_and_repeats_are_dropped(web, site):
    hits = [{**HIT, "content": "All about 茶"}, HIT, {"url": "javascript:x"}, None]
    output, asked = await search(web, site, "searxng", json.dumps({"results": hits}))
    assert output == LISTING
    assert asked.fields == {"q": "茶 & kettles", "format": "json", "time_range": "week"}


async def test_brave_gets_its_key_in_a_header(web, site):
    reply = {"web": {"results": [{**HIT, "description": "All about <strong>茶</strong>"}]}}
    output, asked = await search(web, site, "brave", json.dumps(reply))
    assert output == LISTING
    assert asked.fields == {"q": "茶 & kettles", "count": "3", "freshness": "pw"}
    assert asked.headers["x-subscription-token"] == KEY
    assert (await search(web, site, "brave", '{"type": "search"}'))[0].startswith("No results")


async def test_tavily_is_checked_by_name_though_dialled_by_address(web, secure, monkeypatch):
    reply = json.dumps({"results": [{**HIT, "content": "All about 茶"}]})
    with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
        await search(web, secure, "tavily", reply)
    monkeypatch.setenv("SSL_CERT_FILE", secure.certificate)
    output, asked = await search(web, secure, "tavily", reply)
    assert output == LISTING
    assert json.loads(asked.body) == {"query": "茶 & kettles", "max_results": 3, "time_range": "week"}
    assert (asked.headers["authorization"], asked.headers["host"]) == (f"Bearer {KEY}", secure.host)


@pytest.mark.parametrize("service", ["keyless", "searxng", "brave", "tavily"])
async def test_no_service_gets_round_the_policy(web, barred, service):
    web.configure(search=service, search_url=barred.url)
    try:
        said = (await web.use(web_search, query="tea")).output
    except ToolError as error:
        said = str(error)
    assert f"--allow-host {barred.host}" in said


@pytest.mark.parametrize(
    ("service", "status", "fix"),
    [
        ("brave", 302, "not followed"),
        ("brave", 429, "rate limit"),
        ("tavily", 401, "TAVILY_API_KEY"),
        ("searxng", 403, "search.formats"),
        ("searxng", 200, "web.search_url"),
    ],
)
async def test_a_failure_gives_the_fix_and_never_the_key(web, site, barred, service, status, fix):
    with pytest.raises(ToolError, match=fix) as failure:
        await search(web, site, service, f"Bad key {KEY}", status=status, Location=barred.url)
    assert KEY not in str(failure.value)


async def test_a_missing_key_names_its_variable(web, site):
    web.configure(search="brave", search_url=site.url, search_key_env="UNSET_SEARCH_KEY")
    with pytest.raises(ToolError, match="UNSET_SEARCH_KEY"):
        await web.use(web_search, query="tea")


@pytest.mark.parametrize("url", [None, "localhost:8888", "http://a:b@localhost/", "http://localhost:x"])
async def test_a_bad_endpoint_is_refused_with_the_settings(url):
    with pytest.raises(ValidationError):
        WebSettings(search="searxng", search_url=url)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("search the internet", "web_search"),
        ("上网搜索竞品资料", "web_search"),
        ("read a URL", "fetch"),
        ("抓取网页内容", "fetch"),
        ("page that needs JavaScript", "browser_open"),
        ("用浏览器打开网站", "browser_open"),
        ("fill in a form", "browser_type"),
        ("点击按钮", "browser_click"),
        ("截图", "browser_screenshot"),
    ],
)
async def test_the_tools_are_found_in_both_languages(web, query, name):
    assert name in (await web.use(find_tools, query=query)).data["tools"][:2]
