"""What a developer expects of an agent in their own folder."""

import pytest

from milepost.events import InputAnswered
from milepost.runs.conversation import Conversation
from tests.support.runs import done, engine_for, of_type, plan, service_of, shell, text_of, tool_names
from tests.support.scripted import ScriptedServer, call, calls

ALONE = {"plan": {"enabled": False}, "proof": {"audit": "never"}}


async def outputs(folder, *script, **settings):
    with ScriptedServer([*script, done()]) as server:
        engine = engine_for(server, **(ALONE | settings))
        await engine.advance(run := engine.create("Work", workspace=folder))
    return [event.output for event in of_type(engine, run, "tool_finished")], server


async def test_reads_have_line_numbers_and_name_the_instructions_of_their_folder(tmp_path):
    (tmp_path / "pkg").mkdir()
    files = {"pkg/a.py": "x = 1\ny = 2\n", "pkg/AGENTS.md": "Use tabs.", "CLAUDE.md": "Never use globals."}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (read, _), server = await outputs(tmp_path, call("read_file", path="pkg/a.py", offset=2))
    assert read.startswith("2\ty = 2") and "pkg/AGENTS.md" in read
    assert "Never use globals." in server.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_an_edit_of_every_match_leaves_all_other_bytes(tmp_path, encoding):
    (file := tmp_path / "a.txt").write_bytes("旧 a\r\n旧 b\n末 旧".encode(encoding))
    await outputs(tmp_path, call("edit_file", path="a.txt", old="旧", new="新的", every=True))
    assert file.read_bytes() == "新的 a\r\n新的 b\n末 新的".encode(encoding)


async def test_python_imports_the_workspaces_module_as_it_is_now_and_no_library_is_shadowed(tmp_path):
    (tmp_path / "rates.py").write_text("VAT = 19\n")
    (tmp_path / "fractions.py").write_text("raise SystemExit('shadowed')\n")
    show = call("python", code="import fractions, rates\nprint(rates.VAT)")
    (before, _, after, _), _ = await outputs(
        tmp_path, show, call("edit_file", path="rates.py", old="19", new="21"), show
    )
    assert (before.strip(), after.strip()) == ("19", "21")


async def test_the_planner_can_search_and_sees_inside_a_large_projects_folders(tmp_path):
    for path in (*(f"docs/page{n}.md" for n in range(300)), "src/app/billing/tax.py"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    _, server = await outputs(tmp_path, plan(None), plan={"enabled": True})
    assert "search_files" in tool_names(server.requests[0]) and "src/app/billing/" in text_of(
        server.requests[0]
    )


async def test_always_covers_a_risky_call_only_when_it_is_the_same_call(tmp_path):
    asked = []

    async def person(request):
        asked.append(request.arguments["command"])
        return InputAnswered(request=request.request, keep=True)

    commands = ["git push origin main", "git push origin main", "git push origin other"]
    with ScriptedServer([*map(shell, commands), done()]) as server:
        engine = engine_for(server, **ALONE, approve="risky", sandbox={"network": "public"})
        await engine.advance(engine.create("Work"), person=person)
    assert asked == commands[1:]


async def test_work_is_not_submitted_in_the_reply_in_which_it_failed(tmp_path):
    (_, refusal, *_), _ = await outputs(tmp_path, calls(call("python", code="1 / 0"), done("It is saved.")))
    assert refusal.startswith("Not submitted")


async def test_an_undo_is_told_to_the_model_after_leaving_and_coming_back(tmp_path):
    (tmp_path / "a.py").write_text("x = 1\n")
    with ScriptedServer([shell("echo y = 2 >> a.py"), done(), done()]) as server:
        engine = engine_for(server, **ALONE)
        await engine.advance(run := engine.create("Add y", workspace=tmp_path))
        (runs := service_of(engine)).upkeep.undo(run)
        (later := Conversation(runs, tmp_path)).open(run)
        later.say("Where were we?")
        await later.attend(lambda event: None, None)
    assert "I have undone your changes to a.py" in text_of(server.requests[-1])
