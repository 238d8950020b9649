"""Sign-ins, the run page under strain, and previews, in real Chromium."""

import io
import json
import re
import zipfile
from datetime import date

from playwright.sync_api import expect

from milepost.config import Settings
from milepost.events import Notice
from milepost.features.memory.notes import Memory
from tests.support.runs import done, shell, wait_for
from tests.support.scripted import ScriptedServer, call, fail, hang
from tests.support.tls_proxy import tls_proxy
from tests.web.person import Person
from tests.web.test_browser import sign_in

PASSWORD = "correct horse"


def test_a_page_acts_only_as_the_account_that_it_shows(page, idle):
    idle.accounts.add("ann")
    sign_in(page, idle)
    first, second = Person(page), Person(page.context.new_page())
    first.type("Goal", "My secret plan")
    first.press("Account: {0}", "me", role="link")
    first.type("Set a password, to sign in without a link", PASSWORD)
    second.page.goto(idle.accounts.sign_in_link("ann", idle.url))
    second.press("Sign in as {0}", "ann")
    expect(second.page.locator(".whoami")).to_have_text("ann")
    second.page.close()

    first.press("Save")
    first.reads("now signed in as ann")
    assert not idle.accounts.has_password("ann") and not idle.accounts.has_password("me")
    first.press("Go on with the other account")
    expect(page.locator(".whoami")).to_have_text("ann")
    expect(first.field("Goal")).to_have_value("")

    idle.accounts.set_password("ann", PASSWORD)
    first.press("Account: {0}", "ann", role="link")
    first.type("Present password", "a wrong guess")
    first.type("New password", "another horse")
    first.press("Save")
    first.reads("The present password is wrong.")
    first.type("Present password", PASSWORD)
    first.press("Save")
    first.sees("Saved. Other browsers are signed out.")
    assert idle.accounts.password_matches("ann", "another horse")


def test_signing_in_works_behind_an_https_proxy_and_its_end_loses_nothing_typed(browser, idle, tmp_path):
    idle.accounts.set_password("me", PASSWORD)
    run = idle.run_with(
        tmp_path / "work", {"a.html": "<link rel=stylesheet href=a.css><p>A", "a.css": "p{order:7}"}
    )
    with (
        tls_proxy(idle.site.server.port, tmp_path) as url,
        browser.new_context(ignore_https_errors=True) as window,
    ):
        person = Person(window.new_page())
        person.page.goto(f"{url}/runs/{run}#files")
        person.type("Name", "me")
        person.type("Password", PASSWORD)
        person.audit()
        person.press("Sign in")
        expect(person.page.frame_locator("iframe").locator("p")).to_have_css("order", "7")
        assert [cookie["secure"] for cookie in window.cookies()] == [True]
        person.press("Share")
        person.press("Create a link")
        expect(person.page.locator("[readonly]")).to_have_value(re.compile(f"^{url}/s/"))
        person.dismiss()
        person.follow("Activity")
        person.type("Send guidance, or follow up", "Half a thought")
        for session in idle.accounts.credentials("me", "session"):
            idle.accounts.revoke(session)
        person.reads("Your sign-in has ended")
        person.type("Password", PASSWORD)
        person.press("Sign in")
        person.waits_for_page()
        idle.append(run, Notice(text="Live again"))
        person.reads("Live again")
        expect(person.field("Send guidance, or follow up")).to_have_value("Half a thought")


def test_a_429_and_a_stalled_stream_are_explained_and_the_run_still_finishes(page, serve):
    slow_down = fail(429, "Slow down", {"retry-after": "3"})
    with ScriptedServer([slow_down, slow_down, hang(), done("At last.")]) as model:
        chosen = {"name": "openai/scripted", "base_url": model.url, "retries": 1, "timeout": 8}
        with serve(model, settings={"model": chosen, "plan": {"enabled": False}}) as served:
            sign_in(page, served)
            person = Person(page)
            person.type("Goal", "Be patient")
            person.press("Start")
            expect(page.locator(".answer")).to_contain_text("is limiting requests (429)")
            person.press("Try again")
            expect(page.locator(".working")).to_have_text(re.compile(r"Waiting for the model.* 00:0[5-9]"))
            person.reads("At last.")


def test_approvals_say_who_gave_them_and_a_yes_in_advance_can_be_taken_back(page, serve):
    script = [shell("echo asked"), shell("until test -e go; do sleep 0.1; done"), shell("echo third"), done()]
    with ScriptedServer(script) as model, serve(model) as served:
        run = served.begin("Ask first", plan=False, approve="always")
        served.until(run, "waiting")
        later = served.engine.create("Started later")
        served.engine.store.claim(later).release()
        sign_in(page, served)
        person = Person(page)
        person.sees("Waiting for you: {0}", 1)
        expect(page.locator(".run-row .clip")).to_have_text(["Ask first", "Started later"])
        person.choose("Show", "waiting")
        expect(page.locator(".run-row")).to_have_count(1)
        page.locator(".run-row").click()
        person.press("Edit", within=page.locator(".request"))
        page.get_by_label("command").fill("echo edited")
        person.audit()
        person.press("Allow, and the next 5")
        expect(page.locator(".box", has_text="What was first asked")).to_contain_text("echo asked")
        person.sees("Allowed automatically")
        person.sees("Calls that will be allowed without asking: {0}", 4)
        person.press("Ask me again")
        person.reads("no longer allowed in advance")
        (served.site.runs.workspace(run) / "go").touch()
        expect(page.locator(".request")).to_contain_text("echo third")


def test_answers_controls_drafts_and_the_timeline_outlast_a_long_follow_up_and_a_reload(page, serve):
    with (
        ScriptedServer(
            [done("First answer."), call("ask_human", question="Go on?"), done("Second."), done()]
        ) as model,
        serve(model) as served,
    ):
        run = served.begin(plan=False)
        served.until(run, "done")
        served.append(run, *(Notice(text=f"Note {n}") for n in range(150)))
        served.api.post(f"/api/v1/runs/{run}/messages", json={"text": "More"})
        sign_in(page, served, f"runs/{run}")
        person = Person(page)
        person.type("Your answer", "Yes, but")
        page.reload()
        expect(person.field("Your answer")).to_have_value("Yes, but")
        person.reads("First answer.")
        page.mouse.wheel(0, 9999)
        wait_for(lambda: page.evaluate("scrollY") > 300)
        expect(page.get_by_role("button", name="Stop")).to_be_in_viewport()
        person.press("Answer")
        person.reads("Second.")
        page.get_by_role("slider").fill("20")
        expect(page).to_have_url(re.compile("at=20"))
        page.reload()
        expect(page.get_by_role("slider")).to_have_value("20")
        person.press("Fork from here")
        person.press("Fork")
        person.sees("Forked from {0}", run)
        person.follow("Runs")
        expect(page.locator(".run-row .title")).to_have_text(["A forkDo it", "Do it"])


def test_memory_pages_on_past_its_first_entries(page, idle):
    for number in range(205):
        Memory("", None, Settings()).add(f"Fact {number}")
    sign_in(page, idle, "memory")
    for _ in range(4):
        top = page.locator("article p").first.inner_text()
        Person(page).press("Older")
        expect(page.locator("article p").first).not_to_have_text(top)
    expect(page.locator("article")).to_have_count(5)


def test_a_site_a_notebook_and_a_report_work_as_their_authors_meant(page, idle, tmp_path):
    outputs = [
        {"text/html": ["<table><tr><td onclick=x>cell</table><script>x</script>"], "text/plain": "no"},
        {"text/markdown": "**bold**"},
        {"image/svg+xml": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'},
    ]
    cell = {"cell_type": "code", "source": "", "outputs": [{"data": data} for data in outputs]}
    filler = "Text.\n\n" * 80
    files = {
        "site/index.html": "<link rel=stylesheet href=../a.css><script type=module src=a.js></script><a href=二.html>",
        "a.css": "a { color: rgb(1, 2, 3) }",
        "site/a.js": 'document.querySelector("a").text = (await (await fetch("data.json")).json()).label',
        "site/data.json": '{"label": "Next"}',
        "site/二.html": "<h1>Page two</h1>",
        "n.ipynb": json.dumps({"cells": [cell]}),
        "report.md": f"[To the end](#主要-findings)\n\n{filler}## 主要 Findings\n\nSo.[^a]\n\n{filler}[^a]: A source.",
    }
    run = idle.run_with(tmp_path, files)
    sign_in(page, idle, f"runs/{run}")
    Person(page).follow("Files")
    page.get_by_role("link", name="To the end").click()
    expect(page.get_by_role("heading", name="主要 Findings")).to_be_in_viewport()
    page.get_by_role("link", name="[1]").click()
    expect(page.get_by_text("A source.")).to_be_in_viewport()
    page.get_by_role("link", name="n.ipynb").click()
    expect(page.locator(".preview :is(td, strong)")).to_have_text(["cell", "bold"])
    expect(page.locator(".preview img")).to_have_js_property("naturalWidth", 9)
    Person(page).audit()
    page.goto(f"{idle.url}/runs/{run}#files/site%2Findex.html")
    link = page.frame_locator("iframe").get_by_role("link", name="Next")
    expect(link).to_have_css("color", "rgb(1, 2, 3)")
    link.click()
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Page two")


def test_a_frames_pass_shows_only_what_its_link_does_and_ends_with_it(idle, tmp_path):
    run, visitor = idle.run_with(tmp_path, {"a.html": "A"}), idle.client()
    share = idle.api.post(f"/api/v1/runs/{run}/shares", json={"inputs": True}).json()
    framed = visitor.get(f"/shared/{share['url'].rpartition('/')[2]}/inline/a.html").headers["location"]
    assert visitor.get(framed).text == "A"
    assert visitor.get(framed, headers={"Sec-Fetch-Dest": "document"}).status_code == 404
    idle.api.delete(f"/api/v1/runs/{run}/shares/{share['id']}")
    assert visitor.get(framed).status_code == 404


def test_a_titled_csv_keeps_its_decimal_commas_a_zip_its_dates_and_an_export_its_report(serve):
    table = "Umsatz 2024\r\nName;Betrag\r\nMüller;1,5\r\nSchäfer;22,75\r\n".encode("cp1252")
    with ScriptedServer([shell("echo '## Findings' > report.md"), done()]) as model, serve(model) as served:
        form = {"data": {"goal": "Go", "plan": False}, "files": {"files": ("t.csv", table)}}
        run = served.api.post("/api/v1/runs", **form).json()["id"]
        served.until(run, "done")
        assert served.api.get(f"/ui/runs/{run}/preview/t.csv").json()["rows"][2] == ["Müller", "1,5"]
        archive = zipfile.ZipFile(io.BytesIO(served.api.get(f"/api/v1/runs/{run}/archive").content))
        assert all((date.today() - date(*each.date_time[:3])).days <= 1 for each in archive.infolist())
        report = served.api.get(f"/api/v1/runs/{run}/export").text
        assert "<h2>Findings</h2>" in report and "+## Findings" not in report
