"""Workbooks as grids and documents as pages, in real Chromium."""

import threading
from pathlib import Path

from playwright.sync_api import expect

from milepost.events import Figure, Proof
from milepost.runs.previews import Previews
from tests.support.items import pdf_of
from tests.support.workbooks import workbook
from tests.web.person import Person
from tests.web.test_browser import press, sign_in
from tests.web.test_receipt import finished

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
