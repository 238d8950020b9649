"""What the pages show of a result: whether it still stands, what is missing from it, and its verdict."""

from playwright.sync_api import expect

from milepost.events import RunStarted, RunStopped, ToolCall
from tests.reports.test_replaced import CONVERSATION, FORWARD, turns
from tests.web.test_browser import sign_in


def shared(idle, run, **choices):
    return idle.api.post(f"/api/v1/runs/{run}/shares", json=choices).json()["url"]


def test_a_replaced_answer_does_not_say_to_forward_it_and_a_link_leads_with_the_current_one(
    page, idle, tmp_path
):
    first, question, change = turns(idle.engine.blobs, tmp_path / "work", CONVERSATION)
    idle.store.create("r", first + question)
    sign_in(page, idle, "runs/r")
    expect(page.get_by_text(FORWARD)).to_have_count(2)
    idle.append("r", *change)
    for address in (None, shared(idle, "r")):
        if address:
            page.goto(address)
        expect(page.locator(".answer.replaced")).to_have_count(2)
        expect(page.get_by_text(FORWARD)).to_have_count(1)
        expect(page.locator(".replaced a.tag")).to_have_count(0)
    expect(page.locator(".answer")).to_contain_text(["Net is", "beef", "Gross is"])
    expect(page.locator(".answer").first).to_contain_text("This answers a follow-up")
    expect(page.locator("main")).not_to_contain_text("returns")


def test_a_named_file_is_not_missing_from_a_link_or_an_export_without_a_word(page, idle, tmp_path):
    (turn,) = turns(
        idle.engine.blobs, tmp_path / "work", [("Go", {"a.csv": "1", "b.csv": "2"}, "See a.csv.")]
    )
    idle.store.create("r", turn)
    left = ["a.csv", "b.csv"]
    page.goto(shared(idle, "r", leave_out=left))
    expect(page.locator(".answer")).to_contain_text(told := "Not shared with you: a.csv. Ask")
    assert told in idle.api.get("/api/v1/runs/r/export", params={"leave_out": left}).text


def test_a_run_is_not_listed_under_a_verdict_that_it_does_not_have(page, idle):
    verdicts = ["disputed", "unchecked", "disputed", *["verified"] * 9]
    for number, verdict in enumerate(verdicts):
        idle.store.create(f"r{number}", [RunStarted(goal="Go"), RunStopped(status="done", verdict=verdict)])
    idle.store.create("failed", [RunStarted(goal="Go"), RunStopped(status="failed")])

    def listed(query):
        return [row["id"] for row in idle.api.get(f"/api/v1/runs?{query}").json()]

    assert listed("verdict=unchecked") == ["r1"] and listed("verdict=disputed&limit=1&offset=1") == ["r0"]
    sign_in(page, idle)
    page.get_by_label("Show").select_option("disputed")
    expect(page.locator(".run-row")).to_have_count(2)


def test_the_run_that_accepts_changes_does_not_look_like_the_one_before_it(idle):
    for run, more in (("first", {}), ("second", {"accept": True})):
        action = ToolCall(id="a", name="run_recipe", arguments={"name": "monthly", **more})
        idle.store.create(run, [RunStarted(goal="Run monthly", action=action)])
    listed = idle.api.get("/api/v1/runs").json()
    assert {run["id"]: run["accepts"] for run in listed} == {"first": False, "second": True}
