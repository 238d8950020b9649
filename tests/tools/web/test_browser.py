import re

import pytest

from milepost.features.web.browser import (
    browser_click,
    browser_open,
    browser_read,
    browser_screenshot,
    browser_type,
)
from milepost.tools.base import ToolError
from tests.support.sandboxes import sh

pytestmark = pytest.mark.asyncio(loop_scope="module")

FORMS = """<form action=/found><input name=q aria-label=Words>
<select name=size aria-label=Size><option>Small<option value=l>Large</select><button>Find</button></form>
<form action=/found method=post><input name=note aria-label=Note><input type=password aria-label=Password>
<button>Go on</button></form><button>立即购买</button><a href=/found>How to buy a kettle</a>"""


def ref(result, label):
    return re.search(rf'"{label}".*?\[ref=(\w+)\]', result.output)[1]


async def end_processes(web, argument):
    """Kill the sandbox's own processes that were started with this argument."""
    find = f"grep -laE -- '{argument}' /proc/[0-9]*/cmdline 2>/dev/null | cut -d/ -f3"
    assert await sh(web.sandbox, f"for pid in $({find}); do kill -9 $pid && echo $pid; done; true")


async def test_what_a_script_loads_is_read_and_photographed(web, site):
    site.serve("/price", "每月 42 元", "text/plain; charset=utf-8")
    script = "fetch('/price').then(r => r.text()).then(t => document.body.innerHTML = `<h1>${t}</h1>`)"
    page = site.serve("/app", f"<title>App</title><body><script>{script}</script>")
    opened = await web.use(browser_open, url=site.serve("/old", status=301, Location="/app"))
    assert 'heading "每月 42 元"' in opened.output
    assert (opened.untrusted, opened.sources) == (True, (page,))
    assert "# 每月 42 元" in (await web.use(browser_read, markdown=True)).output
    (image,) = (await web.use(browser_screenshot, full_page=True)).images
    assert web.blobs.get(image.blob).startswith(b"\x89PNG")


async def test_a_form_gets_what_was_typed_and_old_references_click_nothing(web, site):
    site.serve("/found", "<h1>Found</h1>" + "<button>Other</button>" * 9)
    form = await web.use(browser_open, url=site.serve("/forms", FORMS))
    assert "Small, Large" in (await web.use(browser_type, ref=ref(form, "Size"), text="Huge")).output
    await web.use(browser_type, ref=ref(form, "Size"), text="Large")
    assert "Found" in (await web.use(browser_type, ref=ref(form, "Words"), text="茶", submit=True)).output
    assert site.asked_for("/found")[-1].fields == {"q": "茶", "size": "l"}
    assert "no longer on the page" in (await web.use(browser_click, ref=ref(form, "Words"))).output
    assert "not a reference" in (await web.use(browser_click, ref="e1 >> button")).output


async def test_downloads_and_new_windows_are_not_lost(web, site):
    file = site.serve("/report", "a,b", "text/csv", Content_Disposition='attachment; filename="report.csv"')
    other = site.serve("/other", "<h1>Other window</h1>")
    links = "<a href=/report>Export</a> <a href=/report target=_blank>Aside</a> <a href=/other target=_blank>More</a>"
    page = await web.use(browser_open, url=site.serve("/links", links))
    for label in ("Export", "Aside"):
        result = await web.use(browser_click, ref=ref(page, label))
        assert "Saved as downloads/report.csv" in result.output and file in result.sources
    assert (await web.use(browser_click, ref=ref(page, "More"))).sources == (other,)
    assert (await web.use(browser_open, url=file)).sources == (file,)
    assert (web.workspace / "downloads/report.csv").read_text() == "a,b"
    inline = await web.use(browser_open, url=site.serve("/paper.pdf", b"%PDF-1.4", "application/pdf"))
    assert "Saved as downloads/paper.pdf" in inline.output


async def test_an_endless_download_is_stopped(web, site):
    web.configure(max_download_mb=1)

    def endless(request):
        while not site.closing.wait(0.01):
            yield bytes(2**16)

    result = await web.use(browser_open, url=site.serve("/endless.zip", endless, "application/zip"))
    assert "larger than 1.0 MB" in result.output and not (web.workspace / "downloads/endless.zip").exists()


async def test_no_redirect_or_script_gets_round_the_policy(web, site, barred):
    for url in (
        site.serve("/plain", status=302, Location=barred.url),
        site.serve("/tunnel", status=302, Location=f"https://{barred.host}/"),
        site.serve("/script", f"<script>location = '{barred.url}'</script>"),
    ):
        result = await web.use(browser_open, url=url)
        assert f"--allow-host {barred.host}" in result.output
        assert (result.ok, result.sources) == (False, ())
    framed = await web.use(browser_open, url=site.serve("/image", f"<img src={barred.url}/a.png>"))
    assert framed.ok and f"--allow-host {barred.host}" in framed.output


async def test_an_error_page_is_no_source(web, site, secure):
    for url, cause in (
        (f"{site.url}/missing", "404"),
        (secure.url, "ERR_CERT"),
        ("file:///workspace", "not an"),
    ):
        result = await web.use(browser_open, url=url)
        assert cause in result.output
        assert (result.ok, result.sources) == (False, ())


async def test_a_dialog_is_declined_unless_confirmed(web, site):
    button = "<button onclick=\"if (confirm('Sure?')) this.innerText = 'Gone'\">Clear</button>"
    target = ref(await web.use(browser_open, url=site.serve("/dialog", button)), "Clear")
    declined = (await web.use(browser_click, ref=target)).output
    assert "Sure?" in declined and "Gone" not in declined
    assert "Gone" in (await web.use(browser_click, ref=target, confirm=True)).output


async def test_conversations_do_not_share_a_tab_and_long_trees_are_paged(web, site, monkeypatch):
    await web.use(
        browser_open, url=site.serve("/long", "".join(f"<p>Line {n} of many</p>" for n in range(600)))
    )
    with monkeypatch.context() as patch:
        patch.setattr(web, "thread", "other")
        assert "No page is open" in (await web.use(browser_read)).output
        await web.use(browser_open, url=site.serve("/short", "Short"))
    assert "Line 599 " in (await web.use(browser_read, page=2)).output


async def test_only_acting_in_the_users_name_is_rated_high(web, site):
    form = await web.use(browser_open, url=site.serve("/forms", FORMS))
    for tool, label, more, risk in (
        (browser_type, "Words", {"text": "a", "submit": True}, "medium"),
        (browser_type, "Note", {"text": "a"}, "medium"),
        (browser_type, "Note", {"text": "a", "submit": True}, "high"),
        (browser_type, "Password", {"text": "a"}, "high"),
        (browser_click, "Find", {}, "medium"),
        (browser_click, "Find", {"confirm": True}, "high"),
        (browser_click, "Go on", {}, "high"),
        (browser_click, "立即购买", {}, "high"),
        (browser_click, "How to buy a kettle", {}, "medium"),
    ):
        assert (await tool.rate({"ref": ref(form, label), **more}, web)).risk == risk, (label, more)


async def test_a_form_is_not_sent_unasked_and_a_yes_outlives_the_browser_once(web, site, monkeypatch):
    web.configure(approve="risky")
    url = site.serve("/order", "<form method=post action=/order><button>Go on</button></form>")
    click = {"ref": ref(await web.use(browser_open, url=url), "Go on")}
    with pytest.raises(ToolError, match="approval"):
        await web.use(browser_click, **click)
    assert (await browser_click.rate(click, web)).risk == "high"
    monkeypatch.setattr(web, "thread", "resumed")
    assert "No page is open" in (await web.use(browser_click, **click)).output
    click = {"ref": ref(await web.use(browser_open, url=url), "Go on")}
    assert (await browser_click.rate(click, web)).risk == "medium"
    after = await web.use(browser_click, **click)
    assert [request.method for request in site.asked_for("/order")].count("POST") == 1
    assert (await browser_click.rate({"ref": ref(after, "Go on")}, web)).risk == "high"


async def test_a_frozen_or_crashed_page_does_not_end_browsing(web, site):
    good = site.serve("/good", "<h1>Alive</h1><button onclick='for (;;);'>Freeze</button>")
    page = await web.use(browser_open, url=good)
    web.configure(timeout=1)
    assert "stopped responding" in (await web.use(browser_click, ref=ref(page, "Freeze"))).output
    web.configure()
    await web.use(browser_open, url=good)
    await end_processes(web, "--type=rendere[r]")
    assert "crashed" in (await web.use(browser_read)).output
    assert "Alive" in (await web.use(browser_open, url=good)).output


async def test_a_dead_browser_restarts_and_a_missing_one_gives_the_fix(web, site):
    good = site.serve("/good", "<h1>Alive</h1>")
    await web.use(browser_open, url=good)
    await end_processes(web, "--remote-debugging-pip[e]")
    web.configure(chromium="no-such-browser")
    assert "apt install chromium" in (await web.use(browser_open, url=good)).output
    web.configure()
    assert "Alive" in (await web.use(browser_open, url=good)).output
