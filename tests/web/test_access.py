import io
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config import Settings
from milepost.config.host import ServerSettings
from milepost.errors import UsageError
from milepost.features.memory.notes import Memory
from milepost.interfaces.web.addresses import host_allowed, origin_allowed
from milepost.interfaces.web.schemas import NewRun
from tests.support.runs import milepost


def operations(served):
    paths = served.client().get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def signed_in(served, name="me"):
    client = served.client()
    assert client.post("/sign-in", json={"link": served.accounts.issue("link", name)}).status_code == 204
    return client


def test_no_route_answers_without_credentials(idle):
    stranger, share = idle.client(), idle.accounts.issue("share", "me", idle.begin())
    for method, path in [*operations(idle), ("get", "/api/v1/nothing"), ("get", "/ui/memory")]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {share}"}):
            assert stranger.request(method, path, headers=headers).status_code == 401, path


def test_another_users_run_and_memory_are_refused(idle):
    run = idle.begin()
    Memory("", None, Settings()).add("Mine alone")
    idle.accounts.add("guest")
    guest = idle.client("guest")
    own = [(method, path) for method, path in operations(idle) if "{run}" in path]
    assert len(own) > 10
    for method, path in [*own, ("get", "/ui/runs/{run}/entries"), ("get", "/ui/runs/{run}/stream")]:
        address = re.sub(r"\{\w+\}", "1", path.replace("{run}", run))
        assert guest.request(method, address, json={}).status_code == 404, path
    assert guest.get("/api/v1/runs").json() == guest.get("/ui/memory").json() == []
    assert [entry["text"] for entry in idle.api.get("/ui/memory").json()] == ["Mine alone"]


def test_paths_and_links_never_lead_out_of_the_workspace(idle, tmp_path):
    (tmp_path / "x").write_text("private")
    (work := tmp_path / "work").mkdir()
    (work / "link").symlink_to(tmp_path / "x")
    (work / "up").symlink_to(tmp_path)
    run = idle.run_with(work, {"inside.txt": "fine"})
    for route in (f"/api/v1/runs/{run}/files", f"/ui/runs/{run}/preview", f"/ui/runs/{run}/inline"):
        assert idle.api.get(f"{route}/inside.txt").status_code == 200
        for path in ("..%2Fx", "%2E%2E/x", "link", "up/x", str(tmp_path / "x")):
            assert idle.api.get(f"{route}/{path}").status_code == 404
    archive = zipfile.ZipFile(io.BytesIO(idle.api.get(f"/api/v1/runs/{run}/archive").content))
    assert archive.namelist() == ["inside.txt", "LEFT-OUT.txt"]


def test_a_sign_in_link_works_once_and_expires(idle):
    link, stale = idle.accounts.issue("link", "me"), idle.accounts.issue("link", "me", seconds=-1)
    answers = [idle.client().post("/sign-in", json={"link": secret}) for secret in (link, link, stale)]
    assert [answer.status_code for answer in answers] == [204, 401, 401]
    assert "httponly" in answers[0].headers["set-cookie"].lower()


def test_guessing_is_cut_off_and_a_link_still_gets_in(idle):
    idle.accounts.set_password("me", "correct horse")

    def attempt(password):
        return idle.client().post("/sign-in", json={"name": "me", "password": password}).status_code

    assert attempt("correct horse") == 204
    assert [attempt("") for _ in range(10)] == [401] * 10
    assert attempt("correct horse") == 429
    assert signed_in(idle).get("/ui/me").json()["name"] == "me"


def test_no_secret_is_stored(idle):
    token = idle.accounts.issue("token", "me")
    idle.accounts.set_password("me", "correct horse")
    stored = str([idle.store.records("credential"), idle.store.records("account")])
    assert token not in stored and "correct horse" not in stored


def test_another_site_cannot_use_the_cookie(idle):
    client, body = signed_in(idle), {"goal": "x"}
    assert client.post("/api/v1/runs", json=body).status_code == 403
    elsewhere = {"X-Milepost": "1", "Origin": "http://example.test"}
    assert client.post("/api/v1/runs", json=body, headers=elsewhere).status_code == 403
    assert client.get("/api/v1/runs", headers={"Host": "example.test"}).status_code == 400
    assert client.post("/api/v1/runs", json=body, headers=elsewhere | {"Origin": idle.url}).status_code == 201


def test_a_token_cannot_make_itself_permanent(idle):
    assert idle.api.post("/ui/tokens", json={"label": "x"}).status_code == 403
    assert idle.api.put("/ui/password", json={"password": "correct horse"}).status_code == 403


def test_only_known_host_names_are_served():
    server = ServerSettings(public_url="https://agent.example.test/", allowed_hosts=("Box",))
    assert all(host_allowed(h, server) for h in ("localhost:1", "[::1]:1", "box:2", "agent.example.test"))
    assert not any(
        host_allowed(h, server) for h in ("", "[", "localhost.example.test", "127.0.0.1.example.test")
    )
    assert origin_allowed("https://agent.example.test", "localhost:1", server)
    assert not any(origin_allowed(o, "localhost:1", server) for o in ("null", "http://localhost:2"))


@given(st.text())
def test_no_host_header_breaks_the_check(host):
    assert host_allowed(host, ServerSettings()) in (True, False)


@pytest.mark.parametrize(
    "name", ["manual", "manual/x", "recorded/x", "local/x.gguf", "openai//x", "openai/../x"]
)
def test_a_remote_user_cannot_name_a_model_on_the_hosts_disk(name):
    with pytest.raises(UsageError, match="cannot be chosen"):
        NewRun(goal="x", model=name).changes(Settings())


def test_a_remote_user_cannot_set_what_belongs_to_the_host(idle):
    for field in ("workspace", "files", "base_url", "api_key_env", "sandbox", "network", "owner"):
        assert idle.api.post("/api/v1/runs", json={"goal": "x", field: "none"}).status_code == 422
        assert idle.api.post("/api/v1/runs", data={"goal": "x", field: "none"}).status_code in (400, 422)
    assert idle.store.runs() == []


def test_uploads_are_limited_and_keep_only_their_name(idle):
    def upload(name, content):
        return idle.api.post("/api/v1/runs", data={"goal": "x"}, files={"files": (name, content)})

    assert upload("big", bytes(2 << 20)).status_code == 413
    unannounced = iter([b'{"goal": "', b"x" * (3 << 20), b'"}'])
    assert idle.api.post("/api/v1/runs", content=unannounced).status_code == 413
    assert upload("..", b"x").status_code == 400
    run = upload("../../销售.csv", b"a,b").json()["id"]
    assert [file["path"] for file in idle.api.get(f"/api/v1/runs/{run}/files").json()] == ["销售.csv"]


def test_a_share_link_only_reads_hides_settings_and_ends_with_its_stream(idle, tmp_path):
    run = idle.run_with(tmp_path, {"a.txt": "hello"})
    share = idle.api.post(f"/api/v1/runs/{run}/shares", json={"history": True, "inputs": True}).json()
    base, visitor = f"/shared/{share['url'].rpartition('/')[2]}", idle.client()
    assert visitor.get(f"{base}/files/a.txt").text == "hello"
    assert str(tmp_path) not in visitor.get(f"{base}/entries").text + visitor.get(f"{base}/overview").text
    assert visitor.post(f"{base}/messages", json={"text": "x"}).status_code == 404
    assert visitor.get(f"{base}/events").status_code == visitor.get(f"{base}/export").status_code == 404
    with visitor.stream("GET", f"{base}/stream") as stream:
        assert idle.api.delete(f"/api/v1/runs/{run}/shares/{share['id']}").status_code == 204
        stream.read()
    assert visitor.get(base).status_code == 404


def test_removing_an_account_ends_its_tokens(idle):
    assert "/#sign-in=" in milepost("account", "add", "guest").out
    headers = {"Authorization": f"Bearer {milepost('account', 'token', 'guest').out.strip()}"}
    assert idle.client().get("/api/v1/runs", headers=headers).status_code == 200
    assert milepost("account", "remove", "guest").code == 0
    assert idle.client().get("/api/v1/runs", headers=headers).status_code == 401
