"""A recipe's month in real Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.recipes.kitchen import python
from tests.recipes.office_jobs import LOAD, as_csv, audited, orders, sales_run, save, total_of
from tests.support.runs import done
from tests.support.scripted import ScriptedServer
from tests.web.person import Person
from tests.web.test_browser import sign_in


def saved_after_a_question(folder):
    audit = "import pandas as pd\nvalues = {'A': len(pd.read_csv('august.csv'))}"
    later = [python(LOAD), done("There were {{= len(orders)}} orders."), *audited(audit)]
    run = sales_run(folder, follow_up="How many orders were there?", later=later)
    saved, _ = save(run)
    assert saved.status == "done", saved.reason


def test_a_recipe_gives_its_main_answer_and_a_change_is_accepted_on_a_phone(page, serve, tmp_path):
    # Playwright keeps this thread's event loop.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(saved_after_a_question, tmp_path).result()
    rows = [row | {"status": "Held"} if n % 9 == 0 else row for n, row in enumerate(orders(9))]
    page.set_viewport_size({"width": 390, "height": 800})
    with ScriptedServer([]) as model, serve(model) as served:
        sign_in(page, served, "recipes")
        person = Person(page)
        person.follow("Runs")
        page.get_by_role("link", name="as the recipe").click()
        person.sees("The recipe {0} is saved.", "sales")
        expect(page.locator("main")).not_to_contain_text("milepost recipe")
        person.press("Run it on new files")
        person.use(page.locator("dialog button[type=submit]"))
        person.reads("Files added: 0 of 1.")
        person.upload("Add files", "empty.csv", b"")
        person.use(page.locator("dialog button[type=submit]"))
        # A failed run offers no button that would be refused, and gives its files to the next try.
        person.press("Try again with more or other files")
        expect(page.locator(".run button", has_text=re.compile("Resume|Change model"))).to_have_count(0)
        person.press("Remove {0}", "empty.csv")
        person.upload("Add files", "september.csv", as_csv(rows).encode())
        person.use(page.locator("dialog button[type=submit]"))
        expect(page.locator(".answer")).to_contain_text(f"Sales in September were {total_of(rows)}")
        expect(page.locator(".doubts")).to_contain_text("Held")
        expect(page.locator("main")).not_to_contain_text('"repair"')
        page.reload()
        person.press("Accept these changes", within=page.locator(".doubts"))
        expect(page.locator("dialog")).to_contain_text("Held")
        assert served.api.get("/api/v1/recipes/sales").json()["version"] == 1
        person.press("Accept")
        expect(page.locator(".headline.good")).to_be_visible()
        exported = served.api.get(f"/api/v1/runs/{page.url.rpartition('/')[2]}/export").text
        assert not [
            each for each in ("run_recipe", "tokens", "$0.0", "Milestones", "Steps") if each in exported
        ]

        # Rows with no region dispute the result, and the new status alone could have been accepted.
        faulty = [
            row | {"region": "", "status": "Lost"} if n % 9 == 0 else row for n, row in enumerate(orders(10))
        ]
        person.press("Run it on new files")
        person.upload("Add files", "october.csv", content := as_csv(faulty).encode())
        person.use(page.locator("dialog button[type=submit]"))
        expect(page.locator(".headline.bad")).to_be_in_viewport()
        expect(page.locator(".doubts")).to_contain_text("Lost")
        expect(page.locator(".doubts button")).to_have_text(
            ["Run it on corrected files", "Open a task on these files"]
        )
        expect(page.locator(".doubts .bad .advice")).to_have_count(0)
        doubt = page.locator(".doubts .text").first.inner_text()
        person.press("Open a task on these files")
        person.press("Start")
        expect(page.locator("h1")).to_contain_text(re.compile(r"^october\.csv"))
        expect(page.locator("h1")).to_contain_text(["Write report.md on sales by region"])
        expect(page.locator("h1")).to_contain_text(doubt)
        assert served.api.get(f"/ui/runs/{page.url.rpartition('/')[2]}/files/october.csv").content == content
