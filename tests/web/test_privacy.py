"""What is deleted is gone, and what is shared is only what was meant."""

import io
import random
import zipfile
from contextlib import ExitStack

import pytest

from milepost.config import Settings
from milepost.features.memory.notes import Memory
from milepost.runs import gc
from milepost.runs.accounts import has_account
from tests.reports.test_leaving import downloads_in
from tests.support.runs import done, last_text, shell, text_of
from tests.support.scripted import ScriptedServer, call
from tests.support.services import S3, Postgres

MARKER = "zebra4711quartz"
FACT = f"The vault's code word is {MARKER}"


def start(served, goal, **files):
    uploads = [("files", pair) for pair in files.items()]
    run = served.api.post(
        "/api/v1/runs", data={"goal": goal, "plan": False, "approve": "never"}, files=uploads
    )
    return finished(served, run.json()["id"])


def finished(served, run):
    served.until(run, "done")
    return run


def link(served, run, **shows):
    return (
        "/shared/"
        + served.api.post(f"/api/v1/runs/{run}/shares", json=shows).json()["url"].rpartition("/")[2]
    )


def all_that_leaves(served, run):
    base, visitor = link(served, run, history=True, inputs=True), served.client()
    pages = [visitor.get(f"{base}{part}").text for part in ("", "/entries", "/overview", "/turns")]
    pages += [visitor.get(f"{base}/events/{seq}/output").text for seq in range(1, 16)]
    exports = [
        served.api.get(f"/api/v1/runs/{run}/export?format={kind}") for kind in ("html", "atif", "bundle")
    ]
    bundle = zipfile.ZipFile(io.BytesIO(exports.pop().content))
    pages += map(str, downloads_in(exports[0].text))
    return " ".join(
        [*pages, *(each.text for each in exports), *(str(bundle.read(n)) for n in bundle.namelist())]
    )


def holding_marker(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if MARKER.encode() in path.read_bytes()]


@pytest.fixture(params=["sqlite", "postgres-s3"])
def elsewhere(request, monkeypatch):
    """The `[fleet]` table, and a function that gives all that is stored outside the home."""
    if request.param == "sqlite":
        yield {}, lambda: ""
        return
    with ExitStack() as stack:
        postgres, s3 = stack.enter_context(Postgres()), stack.enter_context(S3())
        for name, value in s3.environment.items():
            monkeypatch.setenv(name, value)
        url = postgres.new_database()

        def stored():
            rows = [
                postgres.query(f"SELECT * FROM {t}", url) for t in ("runs", "events", "letters", "records")
            ]
            postgres.query("CHECKPOINT")
            files = holding_marker(s3.folder / "data", postgres.folder / "data" / "base")
            return f"{rows} {[(MARKER, file) for file in files]}"

        yield {"database": url, "storage": s3.new_place(), "s3_endpoint": s3.endpoint}, stored


def test_a_deleted_runs_marker_is_nowhere_once_its_copies_go_too(serve, home, elsewhere, monkeypatch):
    # As if the delete came long after the runs, and after memory was last exchanged.
    monkeypatch.setattr(gc, "_LAG_SECONDS", 0)
    fleet, stored_elsewhere = elsewhere
    script = [
        *(shell("head -c 60 secret"), call("remember", text=FACT, evidence="c1"), done(f"It is {MARKER}.")),
        done("Noted."),
        *(call("recall", query="vault"), done("Found it.").but(reasoning=f"I read: {FACT}")),
        *(done("Four."), done("Forked."), done("Still here.")),
    ]
    with (
        ScriptedServer(script) as model,
        serve(model, settings={"fleet": fleet, "server": {"port": 0}}) as served,
    ):
        api = served.api
        source = start(served, f"Find the vault's word, {MARKER}", secret=MARKER.encode() * 200_000)
        api.post(f"/api/v1/runs/{source}/messages", files={"files": ("more", f"Also {MARKER}".encode())})
        served.until(source, "done")
        recaller = start(served, "What do you know?")
        assert MARKER in last_text(model.requests[-1])
        assert api.post(f"/ui/memory/{api.get('/ui/memory').json()[0]['id']}/approve").is_success
        bystander = start(served, "Add two and two", sums=b"2+2")
        assert MARKER in text_of(model.requests[-1])
        last = api.get(f"/api/v1/runs/{source}").json()["last_seq"]
        fork = finished(
            served,
            api.post(f"/api/v1/runs/{source}/forks", json={"at": last, "message": "Again"}).json()["id"],
        )

        assert MARKER not in all_that_leaves(served, recaller) + all_that_leaves(served, bystander)
        assert MARKER in all_that_leaves(served, source)
        assert holding_marker(home) and (not fleet or MARKER in stored_elsewhere())

        traces = api.get(f"/api/v1/runs/{source}/traces").json()
        copies = [f"{copy['kind']}:{copy['id']}" for copy in traces["copies"]]
        assert traces["notes"] == [FACT] and set(copies) == {f"fork:{fork}", f"run:{recaller}"}
        assert api.delete(f"/api/v1/runs/{source}", params={"copy": copies}).status_code == 204

        assert holding_marker(home) == [] and MARKER not in stored_elsewhere()
        assert api.get(f"/api/v1/runs/{bystander}/files/sums").text == "2+2"
        api.post(f"/api/v1/runs/{bystander}/messages", json={"text": "And now?"})
        assert served.until(bystander, "done")["answer"] == "Still here."
        assert MARKER not in text_of(model.requests[-1])


def test_a_delete_takes_its_files_and_spares_those_of_a_run_that_is_going(idle, home, tmp_path):
    common = random.Random(1).randbytes(3 << 20)
    going = idle.run_with(tmp_path / "a", {"big": common})
    doomed = idle.run_with(tmp_path / "b", {"big": common + MARKER.encode(), "small": MARKER})
    writer = idle.store.claim(going)
    unlogged = idle.engine.blobs.put(b"an output whose event is still to come")
    assert idle.api.delete(f"/api/v1/runs/{doomed}").status_code == 204
    writer.release()
    assert holding_marker(home) == [] and idle.engine.blobs.has(unlogged)
    assert idle.api.get(f"/api/v1/runs/{going}/files/big").content == common


def test_a_delete_takes_the_prompt_that_the_embedded_model_kept(idle, home, tmp_path):
    run = idle.run_with(tmp_path / "work", {})
    (kept := home / "first-prompts").mkdir()
    (kept / "state").write_text(MARKER)
    assert idle.api.delete(f"/api/v1/runs/{run}").status_code == 204
    assert holding_marker(home) == []


def test_any_account_makes_a_skill_of_its_own_run_and_imports_a_colleagues(serve):
    skill = call("save_skill", name="touch", trigger="To touch", steps="Touch.", validation="test 2 -gt 1")
    with ScriptedServer([shell("echo 1 > a"), done(), skill]) as model, serve(model) as served:
        served.accounts.add("ann")
        owner, served.api = served.api, served.client("ann")
        run = finished(served, served.begin(plan=False, checks=["test -s a"], approve="never"))
        assert owner.post("/ui/skills", json={"run": run}).status_code == 404
        finished(served, served.api.post("/ui/skills", json={"run": run}).json()["id"])
        assert [each["name"] for each in served.api.get("/ui/skills").json()] == ["touch"]
        bundle = served.api.get(f"/api/v1/runs/{run}/export?format=bundle").content
        copy = owner.post("/api/v1/imports", files={"files": ("run.zip", bundle)}).json()["id"]
        assert copy != run and owner.get(f"/api/v1/runs/{copy}/files/a").text == "1\n"
        assert served.api.get(f"/api/v1/runs/{copy}").status_code == 404


def test_a_link_shows_no_input_and_no_past_unless_it_was_made_to(serve):
    script = [shell("wc -c < pay > total; cp kept renamed; rm pay"), done("Summed.")]
    with ScriptedServer(script) as model, serve(model) as served:
        run, visitor = start(served, "Sum", pay=b"salary", kept=b"bonus"), served.client()

        def seen(**shows):
            base = link(served, run, **shows)
            paths = {file["path"] for at in ("", "?at=2") for file in visitor.get(f"{base}/files{at}").json()}
            assert (visitor.get(f"{base}/files/pay?at=2").status_code == 200) == ("pay" in paths)
            diffs = " ".join(visitor.get(f"{base}/changes/{seq}").text for seq in range(1, 14))
            archive = zipfile.ZipFile(io.BytesIO(visitor.get(f"{base}/archive?at=2").content))
            assert set(archive.namelist()) <= paths
            entries = visitor.get(f"{base}/entries").text
            assert "Summed." in entries
            return paths, "rm pay" in entries, "salary" in diffs

        assert seen() == ({"total"}, False, False)
        assert seen(inputs=True) == ({"total", "kept", "renamed"}, False, False)
        assert seen(history=True) == ({"total"}, True, False)
        assert seen(history=True, inputs=True) == ({"total", "kept", "renamed", "pay"}, True, True)
        assert visitor.get(link(served, run, name="Brief", days=1e-9)).json()["code"] == "share.gone"


@pytest.mark.parametrize(
    ("old", "answer", "new", "query"),
    [
        (
            "The fiscal year starts in April",
            "April opens it.",
            "The fiscal year starts in July",
            "fiscal year",
        ),
        ("财年从四月开始", "是四月。", "财年从七月开始", "财年"),
    ],
)
def test_a_corrected_fact_does_not_come_back_from_the_archive(serve, old, answer, new, query):
    script = [
        *(shell("echo 4"), call("remember", text=old, evidence="c1"), done(answer)),
        *(done(answer), done(f"{old}, I know."), done("Lunch is at noon.")),
        *(call("remember", text=old, evidence="c1"), done(answer)),
    ]
    with ScriptedServer(script) as model, serve(model) as served:
        source = start(served, f"{query}?")
        last = served.api.get(f"/api/v1/runs/{source}").json()["last_seq"]
        fork = served.api.post(f"/api/v1/runs/{source}/forks", json={"at": last, "message": "Sure?"})
        finished(served, fork.json()["id"])
        start(served, "Tell me again")
        start(served, "When is lunch?")
        memory = Memory("", None, Settings())
        assert served.api.put(f"/ui/memory/{memory.list()[0].id}", json={"text": new}).status_code == 204
        served.api.post(f"/api/v1/runs/{source}/messages", json={"text": "Go on"})
        served.until(source, "done")
    assert "removed this from memory" in last_text(model.requests[-1])
    assert [entry.text for entry in memory.search(query).entries] == [new]
    assert ["lunch" in entry.text for entry in memory.list(archive=True)] == [True]


def test_a_names_new_holder_gets_the_old_runs_only_if_the_owner_says_so(idle):
    idle.accounts.add("ann")
    idle.client("ann").post("/api/v1/runs", json={"goal": "Ann's"})
    idle.accounts.remove("ann")
    idle.accounts.add("ann", inherit=True)
    assert len(idle.client("ann").get("/api/v1/runs").json()) == 1
    idle.accounts.remove("ann")
    idle.accounts.add("ann")
    assert idle.client("ann").get("/api/v1/runs").json() == []
    assert not has_account(idle.store, "ann") and has_account(idle.store, idle.accounts.owner("ann"))


def test_guesses_at_one_account_do_not_lock_out_another(idle):
    idle.accounts.add("ann")
    idle.accounts.set_password("ann", "correct horse")
    client = idle.client()
    codes = [client.post("/sign-in", json={"name": "me", "password": "x"}).status_code for _ in range(11)]
    assert codes[-2:] == [401, 429]
    assert client.post("/sign-in", json={"name": "ann", "password": "correct horse"}).status_code == 204


def test_only_the_owner_in_person_reaches_the_settings(idle):
    idle.accounts.add("ann")
    ann = idle.client()
    ann.post("/sign-in", json={"link": idle.accounts.issue("link", "ann")})
    ann.headers["X-Milepost"] = "1"
    routes = [
        "GET model",
        "PUT model",
        "POST model/test",
        "POST runs/x/mend",
        "GET people",
        "POST people/me/link",
    ]
    for method, path in map(
        str.split, [*routes, "PUT people/ann/limits", "GET channels", "PUT channels/slack"]
    ):
        for client in (ann, idle.api):
            assert client.request(method, f"/ui/{path}", json={}).status_code == 403, path
    assert ann.get("/api/v1/spend?everyone=true").status_code == 403
