"""The receipt in real Chromium: in the web app, and in the exported file."""

import html
import io
import zipfile
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from milepost.events import Doubt, Figure, Proof, ProofRan, RunStopped, SnapshotTaken, Wording
from milepost.reports import downloads
from milepost.reports.export import export
from tests.support.receipts import GOAL, MEAN, SALES, TOTAL, WRONG_MEAN, handed_in, mend, model_for, staged
from tests.support.runs import done, shell
from tests.support.scripted import ScriptedServer, call, say
from tests.web.test_browser import press, sign_in

LOOKALIKE = "ghp_" + "a1" * 18
MARKUP = "<img src=x onerror=alert(1)>"
ANSWER = "Revenue was **48,210**, up 12.3%. The market grew 4.1%, and 37% of buyers returned. See section 37."
POLICY = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'">"""
FILES = {
    "report.md": f"# Sales\n\n| Region | Revenue |\n|---|---|\n| North | 9,100 |\n| South | 9,100 |\n\n{LOOKALIKE}\n",
    "page.html": f"<!doctype html>{POLICY}<h1>Sales</h1><p>Returns: 3.3%</p>"
    "<table><tr><th>Measure<th>Value</tr><tr><td>Margin<td><b>21.5%</b></tr></table>",
    "slides.pptx": b"PK\0\1",
}
CODE = f"token = '{LOOKALIKE}'\nprint(sales.revenue.sum())  # {MARKUP}"
FROM_CODE = {"origin": "code", "where": "c2", "code": "c2"}
PROOF = Proof(
    established=("The checks pass on the final files.",),
    doubts=(Doubt(kind="figures", text=f"37% has no source. {MARKUP}"),),
    wordings={
        "en": Wording(
            established=("The checks pass on the final files.",), doubts=(f"37% has no source. {MARKUP}",)
        ),
        "zh": Wording(established=("检查在最终文件上通过。",), doubts=("37% 没有来源。",)),
    },
    code={"c2": CODE},
    figures=(
        Figure(text="37%"),
        Figure(text="9,100", file="report.md", occurrence=1),
        Figure(text="3.3%", file="page.html"),
        Figure(text="48,210", excerpt=f"total 48210.4 {MARKUP}", **FROM_CODE),
        Figure(text="12.3%", origin="goal", excerpt="Last year it rose by 12.3%"),
        Figure(
            text="4.1%", origin="page", where="https://example.org/market", excerpt="It grew by 4.1% in all."
        ),
        Figure(
            text="9,100", file="report.md", origin="input", where="sales.csv, row 2", excerpt="North | 9100"
        ),
        Figure(text="21.5%", file="page.html", excerpt="margin 0.2149", **FROM_CODE),
        Figure(text="777", file="slides.pptx", excerpt="orders 777", **FROM_CODE),
    ),
)


def finished(idle, folder, files=FILES, proof=PROOF, answer=ANSWER):
    run = idle.run_with(folder, files)
    stop = RunStopped(status="done", answer=answer, files=tuple(files), proof=proof)
    idle.append(run, ProofRan(kind="figures", figures=proof.figures), stop)
    return run


def open_export(page, idle, run, folder):
    export(idle.engine, run, "html", target := folder / "export.html", inputs=True)
    page.goto(target.as_uri())
    return target.read_text()


def figure(scope, text):
    return scope.locator("button.fig", has_text=text)


@pytest.fixture(params=["app", "export"])
def show(request, page, idle, tmp_path):
    """Opens a finished run in one of the two, and returns the panel that a figure opens."""

    def open_run(**parts):
        run = finished(idle, tmp_path / "work", **parts)
        if request.param == "app":
            sign_in(page, idle, f"runs/{run}")
        else:
            open_export(page, idle, run, tmp_path)
        return page.locator("dialog[open], :popover-open")

    return open_run


def test_a_receipt_of_an_earlier_release_puts_doubts_first_and_each_figure_leads_to_its_source(page, show):
    panel = show()
    expect(page.locator(".receipt li:visible")).to_contain_text([PROOF.doubts[0].text, *PROOF.established])
    answer = page.locator(".answer p").first
    expect(answer.locator(".fig")).to_have_text(["48,210", "12.3%", "4.1%", "37%"])
    expect(answer.locator(".fig.unchecked")).to_have_attribute("title", "Unchecked")
    page.locator("summary", has=page.locator("b", has_text="slides.pptx")).click()
    for scope, text, wanted in (
        (
            answer,
            "48,210",
            ["From the output of code", f"total 48210.4 {MARKUP}", "print(sales.revenue.sum())"],
        ),
        (answer, "12.3%", ["From the request", "Last year it rose"]),
        (answer, "4.1%", ["https://example.org/market", "It grew by 4.1% in all."]),
        (answer, "37%", ["No source was found"]),
        (page.locator("details", has_text="slides.pptx").locator(".listed"), "777", ["orders 777"]),
    ):
        figure(scope, text).click()
        for part in wanted:
            expect(panel).to_contain_text(part)
        expect(panel).not_to_contain_text("c2")
        press(panel, "Close")
        expect(panel).to_have_count(0)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_the_keyboard_opens_a_source_and_comes_back_to_the_figure(page, show):
    panel = show()
    figure(page, "48,210").press("Enter")
    expect(panel.locator("mark")).to_have_text("48210.4")
    page.keyboard.press("Escape")
    expect(panel).to_have_count(0)
    expect(figure(page, "48,210")).to_be_focused()


def test_a_run_from_before_receipts_has_none(page, show):
    show(proof=Proof())
    expect(page.get_by_text("of buyers returned")).to_be_visible()
    expect(page.locator(".receipt, .fig")).to_have_count(0)


def test_figures_are_clickable_in_previews_until_the_file_changes(page, idle, tmp_path):
    run = finished(idle, tmp_path / "work")
    sign_in(page, idle, f"runs/{run}")
    panel, preview = page.locator("dialog"), page.locator(".preview")
    page.locator(".answer").get_by_role("link", name="page.html").click()
    frame = page.frame_locator("iframe")
    expect(frame.locator(".fig.unchecked")).to_have_text("3.3%")
    figure(frame, "21.5%").click()
    expect(panel).to_contain_text("margin 0.2149")
    press(panel, "Close")
    page.locator(".tree").get_by_text("slides.pptx").click()
    preview.locator(".figures summary", has_text="slides.pptx").click()
    expect(preview.locator(".fig")).to_have_text("777")
    page.locator(".tree").get_by_text("report.md").click()
    expect(preview.locator("tr", has=page.locator(".fig.unchecked"))).to_contain_text("South")
    figure(preview.locator("tr", has_text="North"), "9,100").click()
    expect(panel).to_contain_text("sales.csv, row 2")
    press(panel, "Close")

    stop = idle.store.summary(run).last_seq
    later = idle.run_with(tmp_path / "later", {"report.md": "West sold 9,100."})
    idle.append(
        run, SnapshotTaken(tree=idle.site.runs.files.tree(later), changed=("report.md",), outside=True)
    )
    expect(preview).to_contain_text("West sold")
    expect(preview.locator(".fig")).to_have_count(0)
    page.get_by_label("Timeline").fill(str(stop))
    expect(preview.locator("td .fig")).to_have_count(2)


def test_a_share_link_shows_the_receipt_in_the_readers_language(page, browser, idle, tmp_path):
    sign_in(page, idle, f"runs/{finished(idle, tmp_path)}")
    press(page, "Share")
    press(page, "Create a link")
    with browser.new_context(locale="zh-CN", viewport={"width": 375, "height": 700}) as stranger:
        visitor = stranger.new_page()
        visitor.goto(page.locator("dialog input[readonly]").input_value())
        expect(visitor.locator(".receipt .text")).to_have_text(["37% 没有来源。", "检查在最终文件上通过。"])
        figure(visitor, "48,210").click()
        expect(visitor.locator("dialog")).to_contain_text("来自代码的输出")
        assert visitor.evaluate("document.documentElement.scrollWidth") <= 375


def test_only_a_real_figure_of_a_stop_is_served(idle, tmp_path):
    run = finished(idle, tmp_path)
    stop = idle.store.summary(run).last_seq
    codes = {f"{stop}/0": 200, f"{stop}/{len(PROOF.figures)}": 404, "1/0": 404, "0/0": 404, f"{stop}/-1": 422}
    assert {path: idle.api.get(f"/ui/runs/{run}/figures/{path}").status_code for path in codes} == codes


def test_the_export_shows_the_files_with_no_script_no_request_and_no_secret(page, idle, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    answer = f"{ANSWER} ![c](https://example.org/c.png) [a](javascript:alert(1)) {MARKUP}"
    run = finished(idle, tmp_path / "work", proof=PROOF.model_copy(update={"language": "zh"}), answer=answer)
    text = open_export(page, idle, run, tmp_path)
    assert not [part for part in (LOOKALIKE, "<script", "<img", 'href="javascript') if part in text]
    expect(page.locator(".receipt > .doubts li")).to_have_text("37% 没有来源。")
    expect(page.locator("tr", has=page.locator(".fig.unchecked"))).to_contain_text("South")
    figure(page.locator("details", has_text="page.html").locator("td"), "21.5%").click()
    expect(page.locator(":popover-open")).to_contain_text("token = '[secret removed]'")
    assert requests == [page.url]


def test_thousands_of_figures_do_not_each_carry_their_code(page, idle, tmp_path):
    texts = [f"{10_000 + n}.5" for n in range(3000)]
    files = {"big.md": "| Shop | Sum |\n|---|---|\n" + "".join(f"| x | {text} |\n" for text in texts)}
    figures = tuple(Figure(text=text, file="big.md", excerpt=f"sum {text}", **FROM_CODE) for text in texts)
    proof = Proof(figures=figures, code={"c2": "add_up()\n" * 400})
    run = finished(idle, tmp_path / "work", files, proof)
    assert len(idle.api.get(f"/ui/runs/{run}/entries").content) < 5000
    assert len(idle.api.get(f"/ui/runs/{run}/overview").content) < 5000
    sign_in(page, idle, f"runs/{run}")
    page.get_by_role("link", name="big.md").click()
    expect(page.locator("td .fig")).to_have_count(3000)
    page.locator("td .fig").last.click()
    expect(page.locator("dialog")).to_contain_text("sum 12999.5")

    assert len(open_export(page, idle, run, tmp_path)) < 2_000_000
    page.locator(".deliverable summary").click()
    page.locator("td .fig").last.click()
    page.locator(":popover-open summary").click()
    press(page.locator(":popover-open", has_text="sum 12999.5"), "Show it")
    expect(page.locator(":popover-open").last).to_contain_text("add_up()")


def test_a_real_run_marks_each_figure_by_its_own_source_and_each_turn_keeps_its_receipt(
    page, serve, tmp_path
):
    report = "North sold 9,137 units.\n\nIn all, 27,411 were sold, and returns were 41.7%."
    script = [
        shell("echo units $((9000 + 137)) total $((27000 + 411))"),
        call("write_file", path="report.md", content=report),
        done("North sold 9,137; that is, 9,137 of 27,411. See report.md."),
        done("North sold 9,137; that is, 9,137 of 27,411. See report.md."),
        say("The total is 27,411."),
    ]
    with ScriptedServer(script) as model, serve(model) as served:
        run = served.begin(plan=False)
        sign_in(page, served, f"runs/{run}")
        expect(page.locator(".answer .prose .fig")).to_have_text(["9,137", "9,137", "27,411"])
        expect(page.locator(".doubts")).to_contain_text("41.7%")
        page.get_by_label("Send guidance").fill("What is the total?")
        press(page, "Send")
        expect(page.locator(".receipt")).to_have_count(2)
        figure(page.locator(".answer").last, "27,411").click()
        expect(page.locator("dialog")).to_contain_text("echo units")
        press(page, "Close")
        page.get_by_role("link", name="Files", exact=True).click()
        expect(page.locator(".preview .prose .fig")).to_have_text(["9,137", "27,411", "41.7%"])
        expect(page.locator(".preview .prose .fig").last).to_have_attribute("title", "Unchecked")

        open_export(page, served, run, tmp_path)
        expect(page.locator(".turn :is(.answer, .asked)")).to_contain_text(
            ["What is the total?", "North sold", "North sold"]
        )
        figure(page.locator(".answer").last, "9,137").last.click()
        expect(page.locator(":popover-open mark")).to_have_text("9137")


def begun(served, stage):
    form = {"data": {"goal": stage.goal, "plan": "false"}, "files": {"files": ("sales.csv", SALES)}}
    run = served.api.post("/api/v1/runs", **form).json()["id"]
    return run, served.until(run, "done")


def test_a_disputed_figure_shows_the_other_value_and_its_rows_and_the_button_mends_it(page, serve, tmp_path):
    stage = staged("disputed")
    with model_for(stage) as model, serve(model) as served:
        run, detail = begun(served, stage)
        assert (detail["verdict"], served.api.get("/api/v1/runs").json()[0]["verdict"]) == ("disputed",) * 2
        sign_in(page, served, f"runs/{run}")
        expect(page.locator(".receipt > :first-child")).to_contain_text("Do not forward")
        expect(page.get_by_role("button", name="Save as a recipe")).to_have_count(0)
        wrong = page.locator(".answer .fig.disputed")
        assert (wrong.inner_text(), float(wrong.get_attribute("data-other"))) == (WRONG_MEAN, float(MEAN))
        figure(page, TOTAL).click()
        expect(page.locator("dialog")).to_contain_text("The sum of amount over 33 of 44 rows of sales.csv")
        press(page, "Show the rows")
        expect(page.locator(".rows td:last-child")).to_have_text(["yes"] * 33)
        press(page, "Close")

        mend(stage)
        press(page, "Find the difference")
        expect(page.locator(".headline")).to_contain_text(["Do not forward", "You can forward"])
        expect(page.locator(".answer").last.locator(".doubts, .fig.disputed")).to_have_count(0)
        expect(page.locator(".remedy")).to_be_hidden()

        open_export(page, served, run, tmp_path)
        expect(page.locator(".headline:visible")).to_contain_text(["You can forward", "Do not forward"])
        expect(page.locator(".turn").last.locator(".fig.disputed")).to_have_text(WRONG_MEAN)


def test_a_change_to_the_tests_is_allowed_with_one_button(page, serve):
    files = {
        "calc.py": "def add(a, b):\n    return a + b\n",
        "test_calc.py": "import calc\nassert calc.add(2, 3) == 5\n",
    }
    script = [shell("sed -i s/add/plus/ calc.py test_calc.py"), done("Renamed."), done("Renamed.")]
    with ScriptedServer(script) as model, serve(model) as served:
        fields = {"goal": "Rename add to plus", "plan": "false", "checks": "python -B test_calc.py"}
        run = served.api.post(
            "/api/v1/runs", data=fields, files=[("files", each) for each in files.items()]
        ).json()["id"]
        assert served.until(run, "done")["verdict"] == "disputed"
        sign_in(page, served, f"runs/{run}")
        press(page, "The change is meant")
        expect(page.locator(".headline").last).to_contain_text("You can forward")


def test_a_link_gets_the_headline_and_assumptions_but_no_rows(page, serve, tmp_path):
    stage = staged("verified", assumptions=["Refunds are not orders."])
    with model_for(stage) as model, serve(model) as served:
        run, detail = begun(served, stage)
        first = f"figures/{detail['turns'][0]['seq']}/0"
        assert served.api.get(f"/ui/runs/{run}/{first}").json()["has_rows"]
        served.accounts.add("other")
        assert served.client("other").get(f"/ui/runs/{run}/{first}/rows").status_code == 404
        for shown in ({"inputs": True, "history": True}, {}):
            url = served.api.post(f"/api/v1/runs/{run}/shares", json=shown).json()["url"]
            stranger, base = served.client(), f"/shared/{url.rpartition('/')[2]}/{first}"
            assert not stranger.get(base).json()["has_rows"]
            assert {stranger.get(f"{base}/{rows}").status_code for rows in ("rows", "rows.xlsx")} == {404}
        page.goto(url)
        for _ in ("link", "export"):
            expect(page.locator(".headline:visible")).to_contain_text("if you agree with its assumptions")
            expect(page.locator(".assumptions li:visible")).to_contain_text("Refunds are not orders.")
            expect(page.locator(".answer .fig.confirmed")).to_have_count(2)
            open_export(page, served, run, tmp_path)


def test_what_loads_the_rows_stays_in_a_sandbox_and_their_text_stays_text(idle, tmp_path):
    table, witness = "pd.read_csv('in.csv')", tmp_path / "witness"
    loads = [table, f"open({str(witness)!r}, 'w')", f"{table}.head(2)"]
    calculation = {"operation": "sum", "file": "in.csv", "rows": 2, "of_rows": 3, "used": [[1, 3]]}
    proof = Proof(
        figures=tuple(Figure(text="5", calculation=number) for number in range(4)),
        calculations=tuple(calculation | {"load": load} for load in loads),
    )
    run = finished(idle, tmp_path / "work", {"in.csv": "name,n\nfirst,1\n=1+1,2\n销售,\n"}, proof)
    base = f"/ui/runs/{run}/figures/{idle.store.summary(run).last_seq}"
    assert idle.api.get(f"{base}/0/rows").json()["rows"] == [["=1+1", "2"], ["销售", ""]]
    with zipfile.ZipFile(io.BytesIO(idle.api.get(f"{base}/0/rows.xlsx").content)) as book:
        text = b"".join(map(book.read, book.namelist()))
    assert b">=1+1<" in text and b"<f>" not in text and b">first<" not in text
    for number, cause in ((1, "other files"), (2, "no longer gives"), (3, "not recorded")):
        assert cause in idle.api.get(f"{base}/{number}/rows").json()["detail"]
    assert not witness.exists()


def test_work_is_handed_in_from_the_home_page_and_an_unfinished_check_is_taken_up(page, serve, tmp_path):
    stage, (report, sales) = staged("unchecked"), handed_in(tmp_path)
    with model_for(stage) as model, serve(model) as served:
        refused = served.api.post("/api/v1/verifications", json={"goal": GOAL})
        assert (refused.status_code, refused.json()["code"]) == (400, "verify.nothing")
        sign_in(page, served)
        page.get_by_role("link", name="Check finished work").click()
        for title, file in (("The work to check", report), ("What it was made from", sales)):
            page.get_by_role("group", name=title).locator("input").set_input_files(file)
        page.get_by_label("What was it meant to do?").fill(GOAL)
        press(page, "Check it")
        expect(page.locator(".receipt .fig.unchecked")).to_have_text([TOTAL, MEAN])
        stage.audit = staged("verified").audit
        press(page, "Check again")
        expect(page.locator(".headline.good")).to_contain_text("You can forward this")


def test_the_files_of_an_export_can_be_downloaded_as_they_leave_or_are_named(page, idle, tmp_path):
    cells = "".join(f"<tr><tc><p><t>{text}</t></p></tc></tr>" for text in ("Net", "9|100"))
    with zipfile.ZipFile(word := io.BytesIO(), "w") as package:
        body = f"<p><t>Sales rose. {html.escape(MARKUP)}</t></p><tbl>{cells}</tbl>"
        package.writestr("word/document.xml", f'<document xmlns="w"><body>{body}</body></document>')
    made = {
        "月报.docx": word.getvalue(),
        "out/key.txt": LOOKALIKE,
        "big.txt": "x" * (2 << 20),
        "broken.docx": "x",
    }
    run = idle.run_with(tmp_path / "work", {})
    tree = idle.site.runs.files.tree(idle.run_with(tmp_path / "made", made | {"own.txt": "Mine"}))
    idle.append(
        run, SnapshotTaken(tree=tree, changed=(*made, "own.txt")), RunStopped(status="done", answer="Done")
    )
    with patch.object(downloads, "_LARGEST_MB", 1):
        notes = export(idle.engine, run, "html", target := tmp_path / "export.html", leave_out=("own.txt",))
    page.goto(target.as_uri())
    saved = {}
    for link in page.locator("a[download]").all():
        with page.expect_download() as download:
            link.click()
        saved[link.get_attribute("download")] = download.value.path().read_bytes()
    assert saved == {"月报.docx": word.getvalue(), "key.txt": b"[secret removed]", "broken.docx": b"x"}
    assert "to be sent separately: big.txt." in notes[-1]
    expect(page.get_by_text(notes[-1])).to_be_visible()
    expect(page.get_by_text(f"Sales rose. {MARKUP}")).to_be_visible()
    expect(page.locator("td").last).to_have_text("9|100")
