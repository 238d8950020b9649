"""Forms keep what was entered, and say nothing that is not so."""

from playwright.sync_api import expect

from milepost.events import RunStopped
from tests.support.runs import done
from tests.support.scripted import ScriptedServer, call
from tests.web.person import Person
from tests.web.test_browser import sign_in


def test_a_new_task_keeps_its_files_and_options_or_names_what_it_has_dropped(page, idle):
    sign_in(page, idle)
    person = Person(page)
    person.type("Goal", "Add it up")
    person.upload("Add files", "a.csv", b"1")
    person.press("Options")
    person.type("Cost (US$)", "0.5")
    person.choose("Ask me", "always")
    person.follow("Spend")
    expect(page.locator(".new-task")).to_have_count(0)
    page.go_back()
    expect(page.locator(".attachments .tag")).to_contain_text("a.csv")
    page.reload()
    person.sees("Add these files again: {0}", "a.csv")
    expect(person.field("Cost (US$)")).to_have_value("0.5")
    expect(person.field("Ask me")).to_have_value("always")


def test_settings_follow_the_model_and_address_and_keep_what_was_typed(page, serve):
    with serve(live=True) as served:
        sign_in(page, served, "settings")
        person = Person(page)
        person.choose("Provider", "openai")
        way = {"Model name": "one", "Address": "http://127.0.0.1:9/v1", "Key": "k" * 20}
        for label, text in (way | {"Price of input": "1", "Price of output": "2"}).items():
            person.type(label, text)
        person.press("Save")
        person.sees("Saved. New runs use this model.")
        expect(person.field("Price of input")).to_have_value("1")
        expect(person.field("Key")).to_have_attribute("placeholder", "Saved. Paste another to replace it.")
        person.type("Model name", "two")
        expect(person.field("Price of input")).to_have_value("")
        person.type("Address", "http://127.0.0.1:9/other")
        expect(person.field("Key")).to_have_attribute("placeholder", "")
        person.type("Key", "typed")
        person.choose("Provider", "deepseek")
        expect(person.field("Key")).to_have_value("typed")
        expect(person.field("Model name")).to_have_value("two")


def test_spaces_are_no_answer_and_a_conversation_reads_in_order_after_a_reload(page, serve):
    script = [call("ask_human", question="Which year?"), done("First answer."), done("Second answer.")]
    settings = {"plan": {"enabled": False}, "proof": {"audit": "never"}, "memory": {"learn": False}}
    with ScriptedServer(script) as model, serve(model, settings=settings) as served:
        sign_in(page, served)
        person = Person(page)
        person.type("Goal", "Tell me")
        person.press("Start")
        for text in ("   ", "2026"):
            person.type("Your answer", text)
            person.press("Answer")
        person.reads("First answer.")
        person.type("Send guidance", "And then?")
        person.press("Send")
        expect(page.locator(".answer")).to_have_count(2)
        page.reload()
        expect(page.locator(".answer")).to_have_count(2)
        first, second = (each.bounding_box()["y"] for each in page.locator(".answer").all())
        assert first < page.get_by_text("And then?").first.bounding_box()["y"] < second
        assert "2026" in str(model.requests[1])


def test_settings_do_not_show_a_provider_that_runs_do_not_use(page, idle):
    sign_in(page, idle, "settings")
    person = Person(page)
    person.sees("In use now: {0}", "manual")
    person.reads("The server was started with this model.")
    expect(person.field("Provider")).to_have_value("")


def test_a_look_up_file_can_be_kept_with_a_recipe(page, idle, tmp_path):
    run = idle.run_with(tmp_path, {"orders.csv": "1", "prices.csv": "2", "report.md": "3"})
    idle.append(run, RunStopped(status="done", files=("report.md",)))
    sign_in(page, idle, f"runs/{run}")
    (person := Person(page)).press("Save as a recipe")
    expect(page.locator("dialog .leaving label")).to_have_text(["orders.csv", "prices.csv"])
    person.type("Recipe name", "sales")
    page.get_by_role("checkbox", name="prices.csv").click()
    with page.expect_request("**/api/v1/recipes") as sent:
        person.press("Save")
    assert sent.value.post_data_json["keep"] == ["prices.csv"]
