"""Workbooks as grids and documents as pages, in real Chromium."""

import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import expect

from milepost.config.sandbox import SandboxSettings
from milepost.events import Figure, Proof, RunStopped, SnapshotTaken
from milepost.reports.previews import Previews
from milepost.store.snapshots import Snapshots
from tests.support.items import pdf_of
from tests.support.workbooks import workbook
from tests.web.person import Person
from tests.web.test_browser import press, sign_in
from tests.web.test_receipt import LOOKALIKE, finished, open_export

SALES = Path(__file__).parents[2] / "examples/sales-report/8月销售.xlsx"


def test_a_workbook_is_a_grid_with_its_formats_formulas_and_every_sheet(page, idle, tmp_path):
    run = idle.run_with(tmp_path, {"a.xlsx": SALES.read_bytes(), "bad.docx": "x"})
    sign_in(page, idle, f"runs/{run}")
    page.get_by_role("link", name="Files").click()
    grid = page.locator(".grid-sheet")
    expect(grid).to_contain_text("2026-08-05")
    grid.get_by_role("cell", name="736,762.00").click()
    expect(page.locator(".formula")).to_contain_text("=")
    press(page, "目标与产品")
    expect(grid).not_to_contain_text("2026-08-05")
    Person(page).audit()
    page.get_by_role("link", name="bad.docx").click()
    expect(page.locator(".preview")).to_contain_text("damaged")


def test_a_long_sheet_scrolls_on_and_a_figure_is_marked_in_its_own_cell(page, idle, tmp_path):
    files = {
        "long.xlsx": workbook([(f"<b>row {n}",) for n in range(1, 451)]),
        "short.xlsx": workbook([(), (None, "Region", "Sales"), (None, "North", 9100), (None, "South", 9100)]),
    }
    figure = Figure(text="9100", file="short.xlsx", occurrence=1, status="disputed", other="8700")
    sign_in(page, idle, f"runs/{finished(idle, tmp_path, files, Proof(figures=(figure,)))}")
    page.get_by_role("link", name="Files").click()
    for last in (200, 400, 450):
        page.get_by_text(f"<b>row {last}", exact=True).scroll_into_view_if_needed()
    page.locator(".tree").get_by_role("link", name="short.xlsx").click()
    expect(page.locator(".grid-sheet .fig.disputed")).to_have_count(1)
    page.locator(".grid-sheet tbody tr").nth(3).locator("td").nth(2).get_by_role("button").click()
    expect(page.locator("dialog")).to_contain_text("8700")


def test_a_document_is_pictures_and_the_last_file_is_gone_while_they_are_drawn(
    page, idle, tmp_path, monkeypatch
):
    may_draw, draw = threading.Event(), Previews.pages
    monkeypatch.setattr(Previews, "pages", lambda *given: may_draw.wait(60) and draw(*given))
    run = idle.run_with(tmp_path, {"a.pdf": pdf_of(["First page"], ["Second page"]), "z.md": "Old text"})
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page, idle, f"runs/{run}")
    page.get_by_role("link", name="Files").click()
    expect(page.locator(".preview")).to_contain_text("Old text")
    page.locator(".tree").get_by_role("link", name="a.pdf").click()
    expect(page.locator(".preview")).to_contain_text("Drawing the preview")
    assert "a.pdf" in page.locator(".preview a[download]").get_attribute("href")
    may_draw.set()
    page.get_by_role("img", name="Second page").scroll_into_view_if_needed()
    expect(page.get_by_role("img", name="Second page")).to_have_js_property("naturalHeight", 1600)
    Person(page).audit()


def test_a_long_note_does_not_push_the_numbers_off_a_phones_screen(page, idle, tmp_path):
    note = "口径：已赔付和审核中，排除已驳回。" * 5
    plain = zipfile.ZipFile(io.BytesIO(workbook([(note,), (note, 1234567890), ("Total", 7)])))
    widths = b'<cols><col min="1" max="1" width="18"/><col min="2" max="2" width="4"/></cols><sheetData>'
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in plain.namelist():
            archive.writestr(name, plain.read(name).replace(b"<sheetData>", widths))
    page.set_viewport_size({"width": 390, "height": 844})
    sign_in(page, idle, f"runs/{idle.run_with(tmp_path, {'a.xlsx': data.getvalue()})}")
    page.get_by_role("link", name="Files").click()
    number = page.get_by_role("cell", name="1234567890")
    box, notes = number.bounding_box(), page.get_by_role("cell", name=note)
    assert box["width"] > 60 and box["x"] + box["width"] < 390
    assert notes.last.bounding_box()["width"] < 180 < 600 < notes.first.bounding_box()["width"]
    notes.last.click()
    expect(page.locator(".formula")).to_contain_text(note)


def test_a_page_is_not_blank_without_a_word_while_its_picture_is_fetched(page, idle, tmp_path):
    held = []
    page.route(lambda address: "page=1" in address, lambda route: held.append(route))
    sign_in(page, idle, f"runs/{idle.run_with(tmp_path, {'a.pdf': pdf_of(['First page'])})}")
    with page.expect_request(lambda request: "page=1" in request.url):
        page.get_by_role("link", name="Files").click()
    expect(sign := page.locator(".pages").get_by_text("Drawing the preview")).to_be_visible()
    held[0].continue_()
    expect(sign).to_have_count(0)


def test_a_drawn_documents_pages_do_not_wait_for_another_file(monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()

    async def opened(previews, file, *how):
        if file == "slow":
            has_begun.set()
            may_end.wait(30)
        return {"of": file}, b""

    monkeypatch.setattr(Previews, "_open", opened)
    previews = Previews(None, SandboxSettings())
    with ThreadPoolExecutor() as pool:
        pool.submit(previews.pages, "drawn", ".docx").result()
        pool.submit(previews.sheets, "slow", ".xlsx")
        has_begun.wait(30)
        try:
            assert pool.submit(previews.pages, "drawn", ".docx").result(5) == {"of": "drawn"}
        finally:
            may_end.set()


def test_charts_formulas_and_key_figures_in_markdown_are_drawn_and_text_stays_text(page, idle, tmp_path):
    text = (
        "It costs $5 or $6, and $x^2$ is $\\nosuch{y}$ or $\\text{<img src=x>}$.\n\n$$\n\\frac{a}{b}\n$$\n\n"
        "```chart line\ntitle: By region\nRegion,Sales\n<b>North,9100\nSouth,8200\n```\n\n```chart\nno table\n```\n\n"
        "```kpi\n<i>Costs [-] | 1,200 | +4%\n```\n\n[a](data:image/png;base64,AAAA)\n"
    )
    figure = Figure(text="1,200", file="a.md", status="disputed")
    sign_in(page, idle, f"runs/{finished(idle, tmp_path, {'a.md': text}, Proof(figures=(figure,)))}")
    page.get_by_role("link", name="Files").click()
    shown = page.locator(".preview .prose")
    expect(shown.locator("img")).to_have_js_property("naturalWidth", 1386)
    expect(shown.locator("math msup, math[display=block] mfrac")).to_have_count(2)
    for kept in ("$5 or $6", "$\\nosuch{y}$", "src=x", "no table", "<b>North", "<i>Costs"):
        expect(shown).to_contain_text(kept)
    expect(shown.locator("figcaption")).to_have_text("By region")
    expect(shown.locator("td .disputed")).to_have_text("1,200")
    expect(shown.locator("b, i, [href]")).to_have_count(0)
    Person(page).audit()


def test_the_export_draws_charts_and_formulas_from_what_may_leave(page, idle, tmp_path, monkeypatch):
    asked, drawings = [], Previews.drawings

    def off_the_browsers_loop(previews, wanted):
        asked.append(wanted)
        with ThreadPoolExecutor() as pool:
            return pool.submit(drawings, previews, wanted).result()

    monkeypatch.setattr(Previews, "drawings", off_the_browsers_loop)
    files = {
        "a.md": f"```chart\ntitle: By region\nRegion,Sales\n{LOOKALIKE},9100\n<b>South,8200\n```\n",
        "b.md": "$5 or $6, $\\text{<img src=x>}$, $\\href{http://x}{y}$\n\n```chart\nA,B\nx,1200\n```\n",
        "c.md": "$$\n\\frac{a}{b}\n$$\n\n```chart\nno table\n```\n",
        "d.html": "<p>$x^2$</p>",
    }
    proof = Proof(headline="No", figures=(Figure(text="1200", file="b.md", status="disputed"),))
    run = idle.run_with(tmp_path / "work", {"in.txt": "x"})
    for name, text in files.items():
        (tmp_path / "work" / name).write_text(text)
    made = SnapshotTaken(tree=Snapshots(idle.engine.blobs, tmp_path / "work").take())
    idle.append(run, made, RunStopped(status="done", answer="It is $y_1$.", proof=proof))
    assert LOOKALIKE not in open_export(page, idle, run, tmp_path) + str(asked) and len(asked) == 1
    chart = page.locator("figure", has_text="By region")
    expect(chart.locator("img")).to_have_js_property("naturalWidth", 1386)
    expect(chart.locator("pre")).to_be_hidden()
    expect(page.locator("figure .disputed")).to_be_visible()
    expect(page.locator(".answer msub, math[display=block] mfrac")).to_have_count(2)
    for kept in ("$5 or $6", "no table", "$x^2$"):
        expect(page.locator(".document", has_text=kept).first).to_be_visible()
    expect(page.locator("script, .document :is(b, [href], [src=x])")).to_have_count(0)


def test_an_exported_table_does_not_hide_columns_without_a_word(page, idle, tmp_path):
    tables = (f"{'| 1,234,567.89 ' * n}|\n{'|-' * n}|\n{'| 7 ' * n}|\n\n" for n in (9, 2))
    run = idle.run_with(tmp_path / "work", {"in.txt": "x"})
    idle.append(run, RunStopped(status="done", answer="".join(tables), proof=Proof(headline="Fine")))
    page.set_viewport_size({"width": 390, "height": 844})
    open_export(page, idle, run, tmp_path)
    hints = (
        "[...document.querySelectorAll('.answer table')].map((t) => getComputedStyle(t, '::after').display)"
    )
    page.screenshot()  # A timeline starts with the first frame.
    assert page.evaluate(hints) == ["block", "none"]


def test_a_sheet_is_cut_at_its_last_shown_row_and_says_so(idle, tmp_path):
    run = idle.run_with(tmp_path, {"a.xlsx": workbook([(f"row {n}",) for n in range(1, 5004)])})
    (sheet,) = idle.api.get(f"/ui/runs/{run}/preview/a.xlsx").json()["sheets"]
    assert sheet["cut"] and sheet["cells"][-1]["text"] == "row 5000"
