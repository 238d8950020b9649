"""The review of cells in real Chromium, by keyboard, in both languages."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.items import folder_of, for_each, pdf_of, reading
from tests.support.runs import done
from tests.support.scripted import ScriptedServer, call
from tests.web.person import Person
from tests.web.test_browser import sign_in

MARKUP = "<img src=x onerror=alert(1)>"
BILLS = {f"{n}.pdf": pdf_of([f"Bill {n}"], [MARKUP, f"Total {n}01.50", "Thank you"]) for n in range(1, 4)}


def misreading(text):
    total = re.search(r"Total ([\d.]+)", text)
    return {"total": 999 if "Bill 3" in text else float(total[1])}, {"total": total[0]}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_cell_is_corrected_by_keyboard_and_the_sum_is_worked_out_again(serve, page, tmp_path, language):
    add = call("shell", command="awk -F, '{s += $2} END {print s}' out.csv")
    steps = [for_each("docs/*.pdf", {"total": {"type": "number"}}), add, done("See out.csv.")]
    settings = {"plan": {"enabled": False}, "proof": {"audit": "never"}}
    with ScriptedServer(reading(misreading, steps * 2)) as model, serve(model, settings=settings) as served:
        run = served.site.runs.engine.create("Total the bills", files=[folder_of(tmp_path, BILLS)])
        served.api.post(f"/api/v1/runs/{run}/resume", json={})
        served.until(run, "done")
        page.add_init_script(f"localStorage.language = '{'zh-CN' if language == 'zh' else 'en'}'")
        sign_in(page, served, f"runs/{run}")
        person = Person(page, language, keyboard=True)
        person.follow("Review the cells")
        person.sees("Row {0}: {1}", 3, "docs/3.pdf")
        person.sees("Page {0} of {1}", 2, 2)
        person.reads("不在其原文中" if language == "zh" else "is not in its passage")
        expect(page.locator("mark")).to_have_text("Total 301.50")
        expect(page.locator(".review pre")).to_contain_text(MARKUP)
        person.audit()
        page.keyboard.type("lots\n")
        person.reads("不符合" if language == "zh" else "does not fit")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type("301.50\n")
        person.sees("Row {0}: {1}", 1, "docs/1.pdf")
        page.keyboard.press("Enter")
        person.sees("Row {0}: {1}", 2, "docs/2.pdf")
        page.reload()
        expect(page.get_by_label("total")).to_have_value("301.5")
        person.sees("Corrected")
        person.sees("Accepted")
        paid = model.count
        person.press("Work it out again with my changes")
        person.reads("604.5")
        served.until(run, "done")
        assert model.count == paid + len(steps)
        assert "accepted or corrected: 2" in " ".join(served.site.runs.results(run)[-1].proof.established)
        served.accounts.add("ann")
        assert served.client("ann").get(f"/ui/runs/{run}/tables").status_code == 404
