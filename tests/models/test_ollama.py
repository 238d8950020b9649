"""A stand-in that does as Ollama's source does: it drops the oldest messages unless it is told not to."""

import json
import re

import pytest

from tests.support.runs import engine_for, of_type
from tests.support.sites import _Handler, running_site

TASK = "Count the kettles in Utrecht."
ALONE = {"plan": {"enabled": False}, "proof": {"audit": "never"}, "memory": {"learn": False}}
CHAT_FIELDS = {
    "model",
    "messages",
    "stream",
    "format",
    "keep_alive",
    "tools",
    "options",
    "think",
    "truncate",
    "shift",
}
MESSAGE_FIELDS = {"role", "content", "thinking", "images", "tool_calls", "tool_name", "tool_call_id"}


def count(body, messages):
    return len(re.findall(r"\w+", json.dumps([body.get("tools"), messages]))) * 5 // 4


class Ollama(_Handler):
    def answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        found = self.path == "/api/version" and self.server.native
        self.answer(200 if found else 404, "application/json", '{"version": "0.32.0"}' if found else "{}")

    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        native, messages = self.path == "/api/chat", list(body["messages"])
        if native:
            assert body.keys() <= CHAT_FIELDS and all(m.keys() <= MESSAGE_FIELDS for m in messages)
            assert all(isinstance(m["content"], str) for m in messages)
            assert all(
                isinstance(c["function"]["arguments"], dict)
                for m in messages
                for c in m.get("tool_calls", ())
            )
        window = min(body["options"]["num_ctx"] if native else 4096, server.trained)
        if native and body.get("truncate") is False and count(body, messages) > window:
            said = "request exceeds the available context size, try increasing it"
            inner = json.dumps(
                {"error": {"code": 400, "message": said, "n_ctx": window}}, separators=(",", ":")
            )
            return self.answer(400, "application/json", json.dumps({"error": inner}))
        while count(body, messages) > window and len(messages) > 2:
            del messages[1]
        call = None
        if body.get("tools"):
            knows = TASK in json.dumps(messages) and count(body, messages) <= window
            server.steps += knows
            call = {"name": "shell", "arguments": {"command": f"seq {server.steps}000 {server.steps}450"}}
            if server.steps > 8 or not knows:
                call = {
                    "name": "submit",
                    "arguments": {"status": "done", "summary": "Known" if knows else "Lost"},
                }
        return (self.as_ollama if native else self.as_openai)(call, min(count(body, messages), window))

    def as_ollama(self, call, tokens):
        message = {"tool_calls": [{"function": call}]} if call else {"content": "So far\u2028so good."}
        lines = [{"message": {"thinking": "Hm."}}, {"message": message}]
        lines.append(
            {"message": {}, "done": True, "done_reason": "stop", "prompt_eval_count": tokens, "eval_count": 9}
        )
        self.answer(
            200, "application/x-ndjson", "".join(json.dumps(x, ensure_ascii=False) + "\n" for x in lines)
        )

    def as_openai(self, call, tokens):
        function = call and call | {"arguments": json.dumps(call["arguments"])}
        message = (
            {"tool_calls": [{"id": "a", "function": function}]} if call else {"content": "So far so good."}
        )
        usage = {"prompt_tokens": tokens, "completion_tokens": 9}
        reply = {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
        self.answer(200, "application/json", json.dumps(reply))


async def work(goal=TASK, *, native, trained):
    with running_site() as server:
        server.RequestHandlerClass, server.native, server.trained, server.steps = Ollama, native, trained, 0
        engine = engine_for(server, model={"name": "ollama/big:70b", "base_url": server.url}, **ALONE)
        stopped = await engine.advance(run := engine.create(goal))
    return stopped, [e.window for e in of_type(engine, run, "compacted")], of_type(engine, run, "notice")


async def test_ollama_is_given_a_window_that_holds_the_task():
    stopped, windows, _ = await work(native=True, trained=131_072)
    assert (stopped.answer, windows) == ("Known", [])


@pytest.mark.parametrize("native", [True, False])
async def test_a_short_window_costs_history_and_never_the_task(native):
    stopped, windows, notices = await work(native=native, trained=4096)
    assert stopped.answer == "Known" and windows[0] == 4096
    assert any("read only part of the prompt" in notice.text for notice in notices) is not native


@pytest.mark.parametrize("native", [True, False])
async def test_a_task_that_cannot_fit_is_not_answered_from_a_part_of_it(native):
    goal = f"{TASK} {' '.join(map(str, range(4000)))}"
    stopped, _, _ = await work(goal, native=native, trained=4096)
    assert stopped.status != "done" and stopped.answer != "Lost"
