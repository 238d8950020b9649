"""`milepost acp`, driven by the protocol's own client."""

from types import SimpleNamespace

import pytest
from acp import RequestError, schema

from milepost.interfaces.acp import agent
from tests.support.editor import Editor
from tests.support.mcp_servers import bare, traces
from tests.support.runs import (
    done,
    engine_for,
    last_text,
    model_options,
    plan,
    service_of,
    shell,
    text_of,
    wait_for,
)
from tests.support.scripted import ScriptedServer, call, say


def test_an_editor_gets_the_plan_permissions_and_diffs_and_can_load_the_run_later(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (app := folder / "app.py").write_text("x = 1\n")
    script = [
        plan("grep 'x = 2' app.py"),
        shell("rm app.py"),
        call("edit_file", path="app.py", old="1", new="2"),
        call("call_tool", name="own.report_0", arguments={}),
        done("Mended."),
        done("Still mended."),
    ]
    server = schema.McpServerStdio(name="own", env=[], **bare(tmp_path))
    with ScriptedServer(script) as model:
        options = [*model_options(model), "--approve", "always", "--audit", "never", "--no-learn"]
        with Editor(*options) as editor:
            session = editor.call("new_session", cwd=str(folder), mcp_servers=[server]).session_id
            turn = editor.prompt(session, "Mend", app)
            editor.choose("reject")
            editor.choose("always")
            assert turn.result(120).stop_reason == "end_turn"
            wait_for(lambda: "Done, and verified" in editor.text)
        assert "Mend @app.py" in text_of(model.requests[0]) and "denied" in last_text(model.requests[2])
        assert traces(tmp_path, "effects") == ["report_0"] and len(editor.asked) == 2
        finished = [update for update in editor.of_kind("tool_call_update") if update.status == "completed"]
        for diff in (editor.asked[1].content[1], finished[0].content[0]):
            assert (diff.path, diff.old_text, diff.new_text) == (str(app), "x = 1\n", "x = 2\n")
        assert [update.entries[0].status for update in editor.of_kind("plan")][:3] == [
            "pending",
            "in_progress",
            "completed",
        ]

        with Editor(*options) as later:
            assert [row.session_id for row in later.call("list_sessions", cwd=str(folder)).sessions] == [
                session
            ]
            later.call("load_session", cwd=str(folder), session_id=session, mcp_servers=[])
            wait_for(lambda: "Mended." in later.text)
            assert later.of_kind("user_message_chunk")[0].content.text == "Mend @app.py"
            later.prompt(session, "Sure?").result(120)
            later.prompt(session, "/undo").result(120)
            assert "Still mended." in later.text and app.read_text() == "x = 1\n"

            with pytest.raises(RequestError, match="full path"):
                later.call("new_session", cwd="work", mcp_servers=[])
            with pytest.raises(RequestError, match="no run"):
                later.call("load_session", cwd=str(folder), session_id="../nothing", mcp_servers=[])
            with pytest.raises(RequestError, match="empty"):
                later.prompt(session, " ").result(60)


def test_a_session_that_was_never_prompted_loads_and_a_deleted_one_does_not(tmp_path):
    (folder := tmp_path / "work").mkdir()
    where = {"cwd": str(folder), "mcp_servers": []}
    with ScriptedServer([say("Hello.")]) as model:
        options = [*model_options(model), "--audit", "never", "--no-learn", "--no-plan"]
        with Editor(*options) as editor:
            session = editor.call("new_session", **where).session_id
        with Editor(*options) as later:
            later.call("load_session", session_id=session, **where)
            assert later.prompt(session, "Greet me").result(120).stop_reason == "end_turn"
            assert [row.session_id for row in later.call("list_sessions").sessions] == [session]
            engine_for(model).store.delete(session)
            with pytest.raises(RequestError, match="no run"):
                later.call("load_session", session_id=session, **where)


async def test_a_folders_sessions_are_listed_however_many_runs_came_since(tmp_path, monkeypatch):
    monkeypatch.setattr(agent, "_LISTED", 2)
    with ScriptedServer([]) as model:
        engine, made = engine_for(model), []
        for name in "aabbbab":
            (tmp_path / name).mkdir(exist_ok=True)
            made += [engine.create("Look", workspace=tmp_path / name)][: name == "a"]
    editor = SimpleNamespace(_runs=service_of(engine))
    found, cursor = [], "0"
    while cursor:
        page = await agent._Agent.list_sessions(editor, str(tmp_path / "a"), cursor)
        found, cursor = [*found, *(each.session_id for each in page.sessions)], page.next_cursor
    assert found == made[::-1]
