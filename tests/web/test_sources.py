import sqlite3

from tests.support.runs import wait_for
from tests.web.person import Person
from tests.web.test_access import signed_in

HEADERS = {"X-Milepost": "1"}


def test_only_the_owner_adds_a_source_and_no_answer_has_its_password(idle, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").executescript("CREATE TABLE orders (id)").close()
    idle.accounts.add("guest")
    owner, guest = signed_in(idle), signed_in(idle, "guest")
    wanted = {"name": "shop", "url": f"sqlite://{tmp_path}/shop.db", "password": "marker-password"}
    for other in (guest, idle.api):
        assert other.post("/ui/sources", json=wanted, headers=HEADERS).status_code == 403
    added = owner.post("/ui/sources", json=wanted, headers=HEADERS)
    listed = idle.api.get("/api/v1/sources")
    assert listed.json() == [added.json()] and "marker" not in listed.text
    assert owner.post("/ui/sources/shop/test", headers=HEADERS).json() == {"dialect": "SQLite", "tables": 1}
    assert guest.get("/api/v1/sources").json() == []
    assert guest.post("/ui/sources/shop/test", headers=HEADERS).status_code == 404
    assert (
        guest.post("/api/v1/runs", json={"goal": "Go", "sources": ["shop"]}, headers=HEADERS).status_code
        == 400
    )
    assert "orders" in idle.engine.state(idle.begin(sources=["shop"])).started.context

    schedule = idle.api.post(
        "/api/v1/schedules", json={"goal": "Go", "every": "7d", "sources": ["shop"]}
    ).json()
    assert schedule["sources"] == ["shop"]
    assert idle.api.patch(f"/api/v1/schedules/{schedule['id']}", json={"sources": []}).json()["sources"] == []


def test_a_database_is_added_tested_and_given_to_a_task_in_the_browser(idle, page, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").executescript("CREATE TABLE orders (id)").close()
    page.goto(idle.accounts.sign_in_link("me", idle.url))
    person = Person(page)
    person.follow("Databases")
    person.press("Add a database")
    person.type("Name", "shop")
    person.type("Database address", f"sqlite://{tmp_path}/shop.db")
    person.press("Add")
    person.press("Test")
    person.reads("It answers: SQLite. Tables that can be read: 1.")
    person.follow("Schedules")
    person.press("New schedule")
    person.type("Goal", "Count the orders")
    person.tick("shop")
    person.press("Add schedule")
    assert wait_for(lambda: idle.api.get("/api/v1/schedules").json())[0]["sources"] == ["shop"]
    person.follow("Runs")
    person.tick("shop")
    person.type("Goal", "Count the orders")
    person.press("Start")
    (run,) = wait_for(lambda: idle.executor.launched)
    assert idle.engine.state(run).settings["sources"] == ["shop"]
