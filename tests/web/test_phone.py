"""A phone's screen, and the pages in Chinese, in real Chromium."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from milepost.config.run import Limits
from milepost.engine.budget import Budget, zone_of
from milepost.events import (
    Figure,
    InputRequested,
    Milestone,
    MilestoneFinished,
    PlanChanged,
    Proof,
    RunResumed,
    RunStarted,
    RunStopped,
    ToolCall,
    ToolStarted,
)
from milepost.features.memory.archive import archive_run
from milepost.messages import coded, explain
from milepost.reports.export import export
from milepost.runs.rows import Rows, Table
from tests.support.items import pdf_of
from tests.web.person import Person
from tests.web.test_browser import sign_in
from tests.web.test_receipt import LOOKALIKE, MARKUP, finished

ZONE = "Pacific/Kiritimati"


@pytest.fixture(scope="module")
def window(browser):
    size = {"width": 390, "height": 844}
    with browser.new_context(
        locale="zh-CN", viewport=size, timezone_id=ZONE, reduced_motion="reduce"
    ) as phone:
        phone.set_default_timeout(60_000)
        yield phone


def test_a_tapped_file_comes_into_view_and_its_pages_can_be_enlarged(page, idle, tmp_path):
    files = {f"{n}.txt": "x" for n in range(20)} | {"z.pdf": pdf_of(["Small print"])}
    sign_in(page, idle, f"runs/{finished(idle, tmp_path, files, Proof())}")
    person, picture = Person(page, "zh"), page.get_by_role("img", name="Small print")
    expect(page.locator(".answer")).to_be_visible()
    assert page.locator("#bar").bounding_box()["height"] < 60
    page.locator(".answer").get_by_role("link", name="z.pdf").click()
    expect(picture).to_be_in_viewport(ratio=1)
    person.press("Enlarge")
    assert 500 < picture.bounding_box()["width"] < 600
    person.audit()
    person.press("Fit the width")
    assert picture.bounding_box()["width"] < 390


def test_a_figure_has_its_words_and_no_column_of_its_rows_is_beyond_the_edge(
    page, idle, tmp_path, monkeypatch
):
    columns = [f"第{n}列" for n in range(12)]
    table = Table(columns=columns, rows=[[f"值{n}0000" for n in range(12)]], total=1)
    monkeypatch.setattr(Rows, "table", lambda *_: table)
    figure = Figure(text="777", file="a.docx", before=f"{MARKUP} 华北 ", after=" 元", calculation=0)
    calculation = {"operation": "sum", "file": "a.csv", "used": [(0, 1)], "load": "pd.read_csv('a.csv')"}
    proof = Proof(figures=(figure,), calculations=(calculation,))
    sign_in(page, idle, f"runs/{finished(idle, tmp_path, {'a.docx': 'x'}, proof)}")
    expect(page.locator(".listed")).to_have_text(f"{MARKUP} 华北 777 元")
    page.locator(".listed .fig").click()
    Person(page, "zh").press("Show the rows")
    expect(page.get_by_text("值110000")).to_be_in_viewport(ratio=1)


def test_a_live_run_keeps_its_steps_folded_and_lands_on_its_verdict(page, idle, tmp_path):
    run = idle.run_with(tmp_path, {"a.docx": "x", "b.docx": "y"})
    calls = [ToolStarted(call=f"c{n}", name="python", arguments={"code": "print(1)"}) for n in range(15)]
    idle.append(run, *calls)
    sign_in(page, idle, f"runs/{run}")
    expect(page.locator(".call details:not([open])")).to_have_count(15)
    page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    doubted = [Figure(text=f"{n}.5", file="a.docx", before="华北 ") for n in range(50)]
    proof = Proof(
        headline="先别转发", figures=(*doubted, Figure(text="7", file="b.docx", status="confirmed"))
    )
    idle.append(run, RunResumed(), RunStopped(status="done", answer="好了", proof=proof))
    expect(page.locator(".listed .fig")).to_have_count(50)
    expect(page.locator(".figures[open] b")).to_have_text(["a.docx"])
    expect(page.locator(".headline")).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("好了")).to_be_in_viewport(ratio=1)


def test_only_the_persons_own_scrolling_stops_the_page_from_following_a_run(page, idle, tmp_path):
    run = idle.run_with(tmp_path, {"a.docx": "x"})
    idle.append(run, *(ToolStarted(call=f"c{n}", name="python", arguments={"code": "1"}) for n in range(15)))
    sign_in(page, idle, f"runs/{run}")
    expect(page.locator(".call")).to_have_count(15)
    page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    # The browser tells of its own scrolling a frame late, and by then the list has grown.
    then_the_gap = """async (change) => {
        const frame = () => new Promise(requestAnimationFrame).then(() => new Promise(setTimeout));
        await frame().then(frame);
        document.querySelector("h1").style.height = `${change.above}px`;
        await frame();
        if (change.up) scrollBy(0, -change.up);
        document.querySelector(".entries > :last-child").style.marginBottom = `${change.below}px`;
        await frame().then(frame);
        return document.documentElement.scrollHeight - scrollY - innerHeight;
    }"""
    assert page.evaluate(then_the_gap, {"above": 200, "below": 100}) < 2
    assert page.evaluate(then_the_gap, {"above": 100, "below": 600}) < 2
    assert page.evaluate(then_the_gap, {"above": 100, "below": 900, "up": 100}) > 300


def test_a_table_says_that_it_scrolls_only_when_it_does(page, idle, tmp_path):
    files = {"narrow.csv": "a,b\n1,2\n", "wide.csv": ",".join(["净收入（元）"] * 9) + "\n1\n"}
    sign_in(page, idle, f"runs/{idle.run_with(tmp_path, files)}")
    person = Person(page, "zh")
    person.follow("Files")
    expect(page.locator(".sheet")).to_be_visible()
    expect(page.locator(".preview .note")).to_be_hidden()
    page.locator(".tree").get_by_text("wide.csv").click()
    person.sees("Scroll sideways for more columns →")


def test_the_servers_own_sentences_are_chinese(page, idle, tmp_path):
    said = coded("plan.none_given"), coded("plan.empty"), coded("plan.untitled")
    run = idle.run_with(tmp_path, {}, "汇总")
    idle.append(
        run,
        PlanChanged(milestones=(Milestone(id="1", title="一", goal="一"),), reason=said[0]),
        MilestoneFinished(milestone="1", status="failed", summary=said[1]),
        InputRequested(request="q", kind="question", text=said[2]),
    )
    sign_in(page, idle, f"runs/{run}")
    person = Person(page, "zh")
    for each in said:
        person.reads(explain(each, "zh").text)
    stop = RunStopped(status="done", answer="好了", files=("a.md",))
    archive_run(idle.settings, idle.store, idle.engine.blobs, idle.engine.state(run).started, stop)
    person.follow("Memory")
    person.type("Search memory", "汇总")
    expect(page.locator("article .text")).to_have_text("目标：汇总 结果（未核验）：好了 文件：a.md")


def test_a_recipes_run_has_a_chinese_title_and_a_visitor_learns_no_more_from_it(page, idle):
    action = ToolCall(id="recipe", name="run_recipe", arguments={"name": "sales", "urls": []})
    stop = RunStopped(status="done", answer="好了")
    for run, files in (("r1", ("a.zip",)), ("r2", ("a.zip", "layoffs"))):
        started = RunStarted(goal="Run the recipe sales on a.zip", files=files, action=action)
        idle.store.create(run, [started, stop])
    sign_in(page, idle)
    page.get_by_role("link", name="对 a.zip 运行配方 sales").click()
    expect(page.locator("h1")).to_have_text("对 a.zip 运行配方 sales")
    for run, title in (("r1", "对 a.zip 运行配方 sales"), ("r2", "Run the recipe sales on a.zip")):
        page.goto(idle.api.post(f"/api/v1/runs/{run}/shares", json={}).json()["url"])
        expect(page.locator("h1")).to_have_text(title)


def test_export_and_import_name_a_masked_file(page, idle, tmp_path):
    run = idle.run_with(tmp_path / "work", {"old.env": LOOKALIKE})
    sign_in(page, idle, f"runs/{run}")
    person = Person(page, "zh")
    person.press("Export")
    person.tick("Include the inputs")
    person.reads(explain(coded("bundle.masked_secret", name="old.env"), "zh").text)
    export(idle.engine, run, "bundle", bundle := tmp_path / "run.zip", inputs=True)
    idle.store.delete(run)
    page.goto(idle.url)
    person.upload("Import a bundle", "run.zip", bundle.read_bytes())
    person.reads(explain(coded("bundle.came_altered", name="old.env"), "zh").text)


def test_a_day_of_spending_is_the_persons_and_no_guest_can_start_a_new_one(page, idle):
    def today(client):
        return client.get("/api/v1/spend").json()["today"]["day"]

    sign_in(page, idle, "spend")
    Person(page, "zh").sees("By day")
    assert str(zone_of(idle.store, "")) == ZONE
    idle.accounts.add("guest")
    guest = idle.client("guest")
    # The two zones are over 24 hours apart, so they never have the same date.
    for client in (idle.api, guest):
        for zone in (ZONE, "Pacific/Pago_Pago"):
            assert client.put("/ui/zone", json={"name": zone}).status_code == 204
    assert today(idle.api) < today(guest) == str(datetime.now(ZoneInfo(ZONE)).date())
    for name, client in (("", idle.api), ("guest", guest)):
        Budget(Limits(), idle.engine.state(idle.engine.create("Go", owner=name)), idle.store).book()
        assert idle.store.record("spend", f"{today(client)} {name}".strip())


def test_a_table_does_not_stand_its_names_on_end_or_stretch_a_sentence(page, idle, tmp_path):
    row = f"| 城南幼儿园 | 1,315,162.55 | 1,029,575.60 | 1,029,575.60 | {'很长的说明' * 20} |"
    run = finished(
        idle, tmp_path / "work", answer=f"| 学校 | 金额 | 退货 | 净额 | 说明 |\n{'|-' * 5}|\n{row}"
    )
    export(idle.engine, run, "html", exported := tmp_path / "export.html")
    lines = "cell => { const all = new Range(); all.selectNodeContents(cell); return all.getClientRects().length }"
    for show in (lambda: sign_in(page, idle, f"runs/{run}"), lambda: page.goto(exported.as_uri())):
        show()
        cells = page.locator(".answer td")
        assert cells.first.evaluate(lines) == 1 and cells.last.bounding_box()["width"] < 390
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
