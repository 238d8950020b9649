"""From an empty home with no key to every page, with no command line."""

import re

import pytest
from playwright.sync_api import expect

from milepost.config import keys
from milepost.config.load import load_settings
from tests.chat.servers import TOKEN, BotApi
from tests.support.runs import done, shell
from tests.support.scripted import ScriptedServer, call, fail, say
from tests.web.person import Person

KEY, NEXT_KEY = "first-key-0123456789", "second-key-0123456789"
SKILL = {"name": "total", "trigger": "To total sales", "steps": "Add them up.", "validation": "test 2 -gt 1"}
PEOPLE = {
    "english-desktop-keyboard": ("en", True, {"locale": "en-GB"}),
    "chinese-phone": (
        "zh",
        False,
        {"locale": "zh-CN", "viewport": {"width": 375, "height": 700}, "is_mobile": True},
    ),
}


class Provider(ScriptedServer):
    """It takes one key, and gives the replies that are `next`."""

    def __init__(self):
        super().__init__(self._reply)
        self.key, self.next = KEY, []

    def _reply(self, _request):
        if self.headers[-1].get("authorization") != f"Bearer {self.key}":
            return fail(401, "Incorrect key")
        return self.next.pop(0) if self.next else say("OK")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("who", PEOPLE)
def test_everything_is_set_up_changed_and_mended_in_the_browser(who, browser, serve):
    language, keyboard, options = PEOPLE[who]
    with (
        Provider() as provider,
        serve(live=True) as served,
        browser.new_context(**options, timezone_id="Europe/Berlin", reduced_motion="reduce") as window,
    ):
        window.set_default_timeout(60_000)
        page, errors = window.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(served.accounts.sign_in_link("me", served.url))
        person = Person(page, language, keyboard)
        choose_a_model(person, provider)
        mend_a_run(person, provider)
        bundle = share_and_export(person)
        make_a_skill_and_correct_memory(person, provider)
        schedule(person, provider)
        read_spend(person)
        manage_people(person, served)
        connect_chat(person)
        search_delete_and_import(person, bundle)
    assert not errors


def choose_a_model(person, provider):
    person.sees("First, choose a model")
    person.choose("Provider", "openai")
    person.type("Model name", "scripted")
    person.type("Address (optional)", provider.url)
    person.type("Key", "wrong-key-0123456789")
    person.press("Test")
    person.reads(re.compile("401.*Incorrect key"))
    person.type("Key", KEY)
    person.type("Price of input", "10")
    person.type("Price of output", "20")
    person.press("Test")
    person.sees("The model answers.")
    person.audit()
    person.press("Save")
    expect(person.page.locator(".new-task .model")).to_have_text("openai/scripted")
    assert keys.read(load_settings().model.api_key_env) == KEY
    assert KEY not in person.page.evaluate("fetch('/ui/model').then(reply => reply.text())")


def mend_a_run(person, provider):
    provider.key = NEXT_KEY
    person.type("Goal", "Total the sales")
    person.upload("Add files", "q1.csv", b"a\n1\n")
    person.press("Options")
    person.choose("Planning", "none")
    person.type("Checks", "grep -q 1 sum.txt")
    person.press("Start")
    person.reads(
        person.error("openai/scripted answered 401: Incorrect key. Set K to a key that may use this model.")
    )
    person.audit()
    remember = call("remember", text="Sales are in euros", evidence="c1")
    provider.next = [shell("tail -1 q1.csv > sum.txt"), remember, done("Lyon leads.")]
    person.press("Mend it and go on")
    person.sees("Mend the model's settings")
    person.type("Key", NEXT_KEY)
    person.press("Save and go on")
    person.reads("Lyon leads.")
    expect(person.page.locator(".state")).to_have_text(person.word("Verified"))
    expect(person.page.locator(".remedies")).to_be_hidden()
    person.audit()


def share_and_export(person):
    person.press("Share")
    preview = person.page.locator("dialog .well")
    expect(preview.locator("label:has(:checked) .clip")).to_have_text(["sum.txt"])
    person.tick("Include the inputs")
    expect(preview.locator("label:has(:checked) .clip")).to_have_text(["sum.txt", "q1.csv"])
    person.type("Name of the link (optional)", "For Ann")
    person.choose("Expires", "7")
    person.press("Create a link")
    person.reads("For Ann")
    person.audit()
    visitor = Person(person.page.context.new_page(), person.language)
    for address in (
        person.top.locator("[readonly]").input_value(),
        preview.get_by_role("link").evaluate("a => a.href"),
    ):
        visitor.page.goto(address)
        visitor.reads("Lyon leads.")
        expect(visitor.page.locator(".call, .timeline, .composer")).to_have_count(0)
    visitor.page.close()
    person.dismiss()
    person.press("Export")
    with person.page.expect_download() as download:
        person.use(person.page.locator("a[href$=bundle]"))
    person.dismiss()
    return download.value.path().read_bytes()


def make_a_skill_and_correct_memory(person, provider):
    provider.next = [call("save_skill", **SKILL)]
    person.press("Make a skill")
    person.reads(person.error("The skill total passed its validation in a fresh sandbox. It is active."))
    person.follow("Skills")
    person.reads("To total sales")
    person.follow("Memory")
    person.press("Edit")
    person.type("Something to remember", "Sales are in yuan")
    person.press("Save")
    expect(person.page.locator("article")).to_contain_text("Sales are in yuan")
    person.audit()


def schedule(person, provider):
    chinese, card = person.language == "zh", person.page.locator("article")
    person.follow("Schedules")
    person.press("New schedule")
    person.type("Goal", "Weekly report")
    person.type("Time zone", "Atlantis")
    person.choose("Ask me", "never")
    person.upload("Add files", "old.csv", b"1")
    person.press("Add schedule")
    person.reads(person.error("There is no time zone 'Atlantis'. Use another."))
    person.audit()
    person.type("Time zone", "北京" if chinese else "shanghai")
    person.press("Add schedule")
    person.sees("Every {0} at {1}", "星期一" if chinese else "Monday", "09:00")
    for fact in ("Asia/Shanghai", "openai/scripted", person.word("Never"), "old.csv"):
        expect(card).to_contain_text(fact)
    person.press("New schedule")
    expect(person.field("Ask me")).to_have_value("risky")
    person.dismiss()

    person.press("Edit")
    person.choose("Repeat", "every")
    person.type("Interval", "30分钟" if chinese else "30 minutes")
    person.upload("Replace the files", "new.csv", b"2")
    person.press("Save")
    person.sees("Every {0}", "30分钟" if chinese else "30 minutes")
    expect(card).to_contain_text("new.csv")
    provider.next = [shell("true"), fail(404, "No such model")]
    person.press("Run now")
    person.sees("Mend it and go on")
    person.follow("Schedules")
    expect(card.get_by_role("link")).to_contain_text(person.word("Failed"))
    person.audit()


def read_spend(person):
    person.follow("Spend")
    expect(person.page.locator(".today")).to_have_text(re.compile(r"\$0\.0*[1-9]"))
    for title, row in (
        ("By account", "me"),
        ("By model", "openai/scripted"),
        ("By schedule", "Weekly report"),
    ):
        expect(person.page.locator("section", has_text=person.word(title))).to_contain_text(row)
    assert person.page.locator(".bar").last.bounding_box()["height"] > 100
    person.audit()


def manage_people(person, served):
    person.follow("Settings")
    person.follow("People")
    person.type("Name of a new account", "Ann")
    person.press("Add")
    expect(person.page.locator("dialog input")).to_have_value(re.compile(f"^{served.url}/#sign-in="))
    person.dismiss()
    card = person.page.locator("article", has=person.page.get_by_role("heading", name="ann"))
    person.press("Daily limits", within=card)
    person.type("Cost (US$)", "0")
    person.press("Save")
    expect(card).to_contain_text(person.word("Today: {0} of {1}", "$0.00", "$0.00"))
    person.audit()
    ann = served.client("ann")
    run = ann.post("/api/v1/runs", json={"goal": "Spend"}).json()["id"]
    assert "daily limit of $0" in ann.get(f"/api/v1/runs/{run}/events").text
    person.press("Remove", within=card)
    person.press("Remove")
    expect(card).to_have_count(0)
    person.type("Name of a new account", "ann")
    person.press("Add")
    person.sees("Give it the old runs, memory and schedules")
    person.press("Add")
    person.sees("Sign-in link for {0}", "ann")
    person.dismiss()
    assert served.client("ann").get("/api/v1/runs").json() == []


def connect_chat(person):
    person.follow("Chat")
    card = person.page.locator("article", has_text="Telegram")
    person.press("Connect", within=card)
    with BotApi() as bot:
        person.type("Address (optional)", bot.url)
        person.type("Token", "4242:not-the-token")
        person.press("Test and save")
        expect(person.page.locator("dialog .toast")).to_be_visible()
        assert not load_settings().chat.telegram
        person.audit()
        person.type("Token", TOKEN)
        person.press("Test and save")
        expect(person.page.locator("dialog [readonly]")).to_have_value(re.compile(r"pair \w{4}-"))
    person.dismiss()
    expect(card).to_contain_text(person.word("Restart the server to apply"))
    assert keys.read(load_settings().chat.telegram.token_env) == TOKEN


def search_delete_and_import(person, bundle):
    rows = person.page.locator(".run-row")
    person.follow("Runs")
    person.type("Search runs", "q1.csv lyon TOTAL")
    expect(rows).to_have_count(1)
    person.audit()
    person.use(rows)
    person.reads("Lyon leads.")
    person.page.go_back()
    expect(person.field("Search runs")).to_have_value("q1.csv lyon TOTAL")
    person.use(rows)
    person.press("Delete")
    person.sees("A skill made from it")
    person.audit()
    person.tick("Delete all of these")
    person.press("Delete")
    expect(rows).to_contain_text(["Weekly report"])
    expect(rows).to_have_count(1)
    person.upload("Import a bundle", "junk.zip", b"junk")
    person.reads(person.error("junk.zip is not a whole Milepost bundle."))
    person.upload("Import a bundle", "run.zip", bundle)
    person.reads("Lyon leads.")
