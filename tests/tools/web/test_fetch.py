import gzip
import re

import pytest

from milepost.features.web.tools import fetch
from tests.support.sandboxes import sh

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_only_the_final_address_is_a_source(web, site, secure):
    page = secure.serve(
        "/docs/plans", "<title>Plans</title><h1>Team</h1><p>12 euros. <a href=terms>Terms</a>"
    )
    site.serve("/moved", '<meta http-equiv="Refresh" content="0; URL=/again">')
    site.serve("/again", status=302, Location=page)
    result = await web.use(fetch, url=f"{site.host}/moved#top")
    assert (
        result.output == f"URL: {page}\nTitle: Plans\n\n# Team\n\n12 euros. [Terms]({secure.url}/docs/terms)"
    )
    assert (result.ok, result.untrusted, result.sources) == (True, True, (page,))


async def test_a_cookie_set_by_a_redirect_is_not_lost(web, site):
    site.serve("/inside", lambda request: [request.headers.get("cookie", "none")], "text/plain")
    url = site.serve("/gate", status=302, Location="/inside", Set_Cookie="seen=1")
    assert (await web.use(fetch, url=url)).output.endswith("seen=1")


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_neither_an_address_nor_a_redirect_gets_round_the_policy(web, site, barred, scheme):
    target = f"{scheme}://{barred.host}/"
    for url in (target, site.serve("/leave", status=307, Location=target)):
        result = await web.use(fetch, url=url)
        assert f"--allow-host {barred.host}" in result.output
        assert (result.ok, result.sources) == (False, ())


async def test_a_failure_names_its_cause_and_is_no_source(web, site):
    for url, cause in {
        f"{site.url}/missing": "answered 404",
        site.serve("/loop", status=302, Location="/loop"): "redirects more than",
        site.serve("/disk", status=302, Location="file:///workspace/a.txt"): "not an http",
        site.serve("/short", "abc", Content_Length="999"): "Cannot fetch",
        site.serve("/garbled", "abc", Content_Encoding="gzip"): "Cannot fetch",
        "http://[": "not an http",
        "": "not an http",
    }.items():
        result = await web.use(fetch, url=url)
        assert cause in result.output
        assert (result.ok, result.sources) == (False, ())


async def test_later_pages_are_not_fetched_again_and_lose_nothing(web, site):
    paragraphs = "".join(
        f"<p>Finding {n} says that tide {n} rose, as the survey expected.</p>" for n in range(500)
    )
    url = site.serve(
        "/long", f"<nav><a href=/home>Home</a></nav><article><h1>Tides</h1>{paragraphs}</article>"
    )
    pages = [(await web.use(fetch, url=url)).output]
    while more := re.search(r"with page=(\d+)\.\]$", pages[-1]):
        pages.append((await web.use(fetch, url=url, page=int(more[1]))).output)
    assert len(pages) > 1 and max(map(len, pages)) <= web.settings.context.max_result
    assert re.findall(r"Finding (\d+)", "".join(pages)) == [str(n) for n in range(500)]
    assert f"[Home]({site.url}/home)" in pages[-1]
    assert f"the last is page {len(pages)}" in (await web.use(fetch, url=url, page=99)).output
    assert len(site.asked_for("/long")) == 1


async def test_text_is_never_left_out_in_silence(web, site):
    article = (
        "<article>" + "".join(f"<p>Step {n} of making tea is to wait.</p>" for n in range(150)) + "</article>"
    )
    prices = "<section class=pricing><div><h3>Team</h3><span>$19</span></div></section>"
    assert "$19" in (await web.use(fetch, url=site.serve("/plans", f"<body>{prices}{article}"))).output
    url = site.serve("/cluttered", f"<body>{article}<footer>{'<p>Small print.</p>' * 200}</footer>")
    trimmed = (await web.use(fetch, url=url)).output
    assert "full=true" in trimmed and "Step 149" in trimmed and "Small print" not in trimmed
    assert "Small print" in (await web.use(fetch, url=url, full=True)).output


async def test_a_compressed_gbk_page_at_a_chinese_address_is_readable(web, site):
    body = gzip.compress("<meta charset=gb2312><p>朱镕基：每月九十九元".encode("gbk"))
    site.serve("/%E4%BB%B7%E6%A0%BC", body, "text/html", Content_Encoding="gzip")
    assert "朱镕基：每月九十九元" in (await web.use(fetch, url=f"{site.url}/价格")).output
    page = site.serve("/%BC%DB", "Prices")
    raw = site.serve("/raw", status=302, Location="/价".encode("gbk").decode("latin-1"))
    assert (await web.use(fetch, url=raw)).sources == (page,)


async def test_an_empty_shell_points_to_the_browser(web, site):
    url = site.serve("/app", "<div id=root></div><script src=app.js></script>")
    assert "browser_open" in (await web.use(fetch, url=url)).output


async def test_a_download_neither_leaves_its_folder_nor_replaces_a_file(web, site):
    header = {"Content_Disposition": "attachment; filename*=UTF-8''..%2F%E9%94%80%E5%94%AE.csv"}
    for body, name in (("a,b\n1,2", "销售.csv"), ("a,b\n3,4", "销售-2.csv"), ("a,b\n1,2", "销售.csv")):
        result = await web.use(fetch, url=site.serve("/export", body, "text/csv", **header))
        assert f"Saved as downloads/{name}" in result.output
        assert (web.workspace / "downloads" / name).read_text() == body


async def test_a_pdf_under_a_wrong_type_is_saved_and_read(web, site):
    draw = "import matplotlib.figure as m; f = m.Figure(); f.text(0, 0.5, 'Revenue 4711'); f.savefig('a.pdf')"
    await sh(web.sandbox, f'python -c "{draw}"')
    url = site.serve("/paper/2401.123", (web.workspace / "a.pdf").read_bytes(), "text/html")
    result = await web.use(fetch, url=url)
    assert "Saved as downloads/2401.123.pdf" in result.output and "Revenue 4711" in result.output
    broken = await web.use(fetch, url=site.serve("/broken.pdf", b"%PDF-1.4 and no more", "application/pdf"))
    assert "Saved as downloads/broken.pdf" in broken.output


async def test_an_endless_or_inflating_answer_is_stopped(web, site):
    web.configure(max_download_mb=1)
    endless = site.serve("/endless.bin", lambda _: iter(lambda: b"x" * 2**16, None), "application/zip")
    for url in (endless, site.serve("/packed.bin", gzip.compress(bytes(10**7)), Content_Encoding="gzip")):
        assert "larger than 1.0 MB" in (await web.use(fetch, url=url)).output
    assert not list(web.workspace.glob("downloads/*.bin"))


async def test_a_trickling_answer_does_not_outlast_the_timeout(web, site):
    def trickle(request):
        while not site.closing.wait(0.05):
            yield "."

    web.configure(timeout=0.5)
    assert "within 0.5 s" in (await web.use(fetch, url=site.serve("/slow", trickle))).output
