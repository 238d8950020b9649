"""Models and providers that misbehave."""

from milepost import tool
from milepost.events import Delta, Image
from milepost.tools.base import ToolContext, ToolResult
from tests.support.runs import done, engine_for, last_text, of_type, shell, text_of
from tests.support.scripted import ScriptedServer, call, cut, fail, hang, raw_call

NO_PLAN = {"enabled": False}


async def test_a_stream_cut_inside_a_command_runs_nothing_and_is_retried():
    with ScriptedServer([cut(shell("touch a; touch b")), done()]) as server:
        engine = engine_for(server, plan=NO_PLAN)
        stopped = await engine.advance(engine.create("Go"))
    assert (stopped.status, stopped.files) == ("done", ())
    assert server.requests[0] == server.requests[1]


async def test_a_reply_cut_by_the_output_limit_runs_nothing():
    with ScriptedServer([shell("touch a").but(length=True), done()]) as server:
        engine = engine_for(server, plan=NO_PLAN)
        stopped = await engine.advance(engine.create("Go"))
    assert stopped.files == ()
    assert "cut off" in last_text(server.requests[1])


async def test_bad_calls_are_explained_and_their_repeats_bounded():
    first = [raw_call("shell", "ls, please"), call("browse", url="x"), call("shell", cmd="ls")]
    with ScriptedServer(first + [call(f"missing{n}") for n in range(30)]) as server:
        engine = engine_for(server, plan=NO_PLAN)
        stopped = await engine.advance(engine.create("Go"))
    told = [last_text(request) for request in server.requests[1:4]]
    assert "JSON" in told[0] and "command" in told[0]
    assert "no tool named 'browse'" in told[1] and "shell, python" in told[1]
    assert "cmd" in told[2] and "command" in told[2]
    assert stopped.status == "stuck" and server.count < 12


async def test_an_endpoint_that_never_answers_times_out_and_the_run_resumes():
    seen = []
    with ScriptedServer([hang(), hang(), done("Late")]) as server:
        engine = engine_for(server, plan=NO_PLAN, model={"timeout": 0.3})
        run = engine.create("Go")
        first = await engine.advance(run, listener=seen.append)
        second = await engine.advance(run)
    assert any(isinstance(event, Delta) and event.kind == "status" for event in seen)
    assert first.status == "failed" and first.reason
    assert (second.status, second.answer) == ("done", "Late")


async def test_a_rejected_image_is_replaced_by_a_note():
    @tool
    def look(context: ToolContext) -> ToolResult:
        return ToolResult(
            "A picture", images=(Image(blob=context.blobs.put(b"junk"), media_type="image/png"),)
        )

    with ScriptedServer(
        [call("look"), fail(400, "Invalid image: could not process image"), done()]
    ) as server:
        engine = engine_for(server, [look], plan=NO_PLAN, model={"vision": True})
        stopped = await engine.advance(engine.create("Go"))
    assert "image_url" in text_of(server.requests[1])
    assert "image_url" not in text_of(server.requests[2]) and "refused it" in text_of(server.requests[2])
    assert stopped.status == "done"


async def test_a_tool_that_raises_or_floods_does_not_end_the_run():
    @tool
    def moody(flood: bool) -> str:
        if flood:
            return "".join(f"line {n}\n" for n in range(1, 30_000))
        raise SystemExit("gone")

    script = [
        call("moody", flood=False),
        call("moody", flood=True),
        call("read_file", path="result:c2", offset=15_000),
        done(),
    ]
    with ScriptedServer(script) as server:
        engine = engine_for(server, [moody], plan=NO_PLAN)
        stopped = await engine.advance(engine.create("Go"))
    assert "SystemExit: gone" in last_text(server.requests[1])
    assert len(last_text(server.requests[2])) < 17_000
    assert "line 15000" in last_text(server.requests[3])
    assert [event.outcome for event in of_type(engine, stopped.run, "tool_finished")] == [
        "error",
        "ok",
        "ok",
        "ok",
    ]
