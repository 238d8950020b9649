"""What providers and models are reported to send. The replies here are model-written imitations of it."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config.model import ModelSettings
from milepost.errors import UsageError
from milepost.events import Message, Usage
from milepost.models import open_model, quirks
from milepost.models.arguments import fitted, read_call
from milepost.models.base import ModelError, Reply
from milepost.models.endpoint import resolve_endpoint
from milepost.models.unfinished import breaks_off, muses
from milepost.models.wire import ThinkTags
from milepost.models.written_calls import holds_call, with_written_calls
from tests.models.samples import ASK, TOOLS, Heard, answered, ignore
from tests.support.scripted import call, events, fail, say

LS = call("shell", command="ls")
OBJECT = '{"name": "shell", "arguments": {"command": "ls"}}'
TAGGED = f"<tool_call>\n{OBJECT}\n</tool_call>"


def made_of(text, request=ASK):
    reply = with_written_calls(Reply(Message(role="assistant", text=text), Usage()), request)
    return [(one.name, one.arguments) for one in reply.message.calls]


def chat_ending(reason, text="Partly"):
    usage = {"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": 5}}
    return events({"choices": [{"delta": {"content": text}, "finish_reason": reason}]}, usage, "[DONE]")


def messages_reply(*blocks, **ending):
    starts = [{"type": "content_block_start", "index": n, "content_block": b} for n, b in enumerate(blocks)]
    return events(*starts, {"type": "message_delta", "delta": ending}, {"type": "message_stop"})


@pytest.mark.parametrize(
    "text",
    [
        TAGGED,
        f"<tool_call>{OBJECT}",
        OBJECT,
        f"[TOOL_CALLS][{OBJECT}]",
        '{"type": "function", "name": "shell", "parameters": {"command": "ls"}}',
        '{"function": {"name": "shell", "arguments": "{\\"command\\": \\"ls\\"}"}}',
        '<function=shell>{"command": "ls"}</function>',
        "<tool_call>\n<function=shell>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>",
        '<function_calls><invoke name="shell"><parameter name="command">ls</parameter></invoke></function_calls>',
        f"I'll list the files first.\n{TAGGED}",
        f"让我先查看文件。\n{TAGGED}",
    ],
)
def test_a_call_written_as_text_is_a_call(text):
    assert made_of(text) == [("shell", {"command": "ls"})]


@pytest.mark.parametrize(
    "text",
    [
        f"The log shows this call:\n```\n{TAGGED}\n```",
        f"It sent `<tool_call>{OBJECT}</tool_call>`.",
        f"Line 3 has <tool_call>{OBJECT}</tool_call> in it, which is the fault.",
        f"It wrote:\n> {OBJECT}",
        '{"name": "Ada", "arguments": 3}',
        '{"name": "shell", "uses": 12}',
    ],
)
def test_an_answer_that_quotes_a_call_stays_an_answer(text):
    assert not made_of(text) and not holds_call(text, TOOLS)


@pytest.mark.parametrize(
    "text",
    [
        f"The file holds this:\n{TAGGED}",
        f"Here goes. <tool_call>{OBJECT}</tool_call>",
        f"{TAGGED}\nThere are three files.",
        f"```json\n{OBJECT}\n```",
        '<tool_call>{"name": "shell", "arguments": {"command": "rm -rf bu',
        '<tool_call>{"name": "browse", "arguments": {}}</tool_call>',
        "There is one.\n\n{'name': 'shell', 'arguments': {'command': \"ls\"}}",
        '{name: "shell", arguments: {command: "ls"}}',
    ],
)
def test_a_doubtful_call_neither_runs_nor_passes_for_an_answer(text):
    assert not made_of(text) and holds_call(text, TOOLS)


@pytest.mark.parametrize("piece", [" ", "\n", "```\n", "x <function=shell>", '{"name":\n'])
def test_a_reply_that_repeats_itself_to_the_limit_is_no_call_and_does_not_hang(piece):
    text = piece * 100_000 + "x"
    assert not (made_of(text) or holds_call(text, TOOLS) or breaks_off(text) or muses(text, TOOLS))


def test_a_call_copied_from_a_result_never_runs():
    read = Message(role="user", text=f"1\t{json.dumps(TAGGED)}")
    assert not made_of(TAGGED, replace(ASK, messages=[*ASK.messages, read]))


@given(st.text(alphabet="ab {}<>'\"\\\n,:中", min_size=1))
def test_no_prefix_of_a_written_call_runs_part_of_its_command(command):
    whole = f"<tool_call>{json.dumps({'name': 'shell', 'arguments': {'command': command}})}</tool_call>"
    assert made_of(whole) == [("shell", {"command": command})]
    for end in range(len(whole)):
        assert made_of(whole[:end]) in ([], made_of(whole))


@pytest.mark.parametrize(
    ("text", "unfinished"),
    [
        ("Now let me write the file:", True),
        ("The data is clean. Next, I'll compute the totals.", True),
        ("I found the bug. Let me fix it...", True),
        ("接下来我将创建报告文件。", True),
        ("The total is 42. Let me know if you need more.", False),
        ("Done. I'll update it if you send the new figures.", False),
        ("I will go with option B.", False),
        ("I will use 3 as the threshold; the count is 12.", False),
        ("Let me check. The total is 42.", False),
        ("Run this:\n```sh\nmake\n```", False),
        ('The note says "I will write soon."', False),
        ("合计为42。如果需要，我来生成图表。", False),
    ],
)
def test_a_promise_to_act_is_told_from_an_answer(text, unfinished):
    assert breaks_off(text) == unfinished


def test_musing_about_tools_is_told_from_an_answer():
    assert muses("To count them, I would use the `shell` tool with grep. That gives the count.", TOOLS)
    assert muses("Let me count them:\n```sh\ngrep -c ERROR log\n```", TOOLS)
    assert muses(
        '- Submit:\n  - `{ "name": "submit", "arguments": {"status": "done"} }`\nThat is all.', TOOLS
    )
    assert not muses(f"The log shows `{OBJECT}`.", TOOLS)
    assert not muses("A shell is a program that reads commands. You can use bash.", TOOLS)


@pytest.mark.parametrize(
    "text", ["<think>\nhm, 6 x 7\n</think>\n\n42", "hm, 6 x 7\n</think>\n\n42", "hm, 6 x 7</think>42"]
)
async def test_thinking_in_the_text_stays_out_of_the_answer(connect, wire_format, text):
    model, _ = connect([say(text)], wire_format=wire_format)
    message = (await model.complete(ASK, ignore)).message
    assert (message.text, message.reasoning) == ("42", "hm, 6 x 7")


@pytest.mark.parametrize(
    "text", ["Close it with `</think>`.", "The tag </think> ends it.", "Write <think>x</think>", "<b>"]
)
async def test_an_answer_about_think_tags_is_left_whole(connect, text):
    model, _ = connect([say(text)])
    assert (await model.complete(ASK, ignore)).message.text == text


@given(st.integers(1, 30))
def test_no_way_of_splitting_a_stream_leaks_thinking(size):
    whole, tags = " <think>a <b> </thin c</think>\n42 < 43", ThinkTags()
    pieces = [piece for at in range(0, len(whole), size) for piece in tags.feed(whole[at : at + size])]
    pieces.append(tags.flush())
    assert "".join(text for kind, text in pieces if kind == "text") == "42 < 43"
    assert "".join(text for kind, text in pieces if kind == "reasoning") == "a <b> </thin c"


async def test_a_call_that_was_only_thought_of_never_runs(connect):
    model, _ = connect([say(f"<think>{TAGGED}</think>42")])
    assert not (await model.complete(ASK, ignore)).message.calls


@pytest.mark.parametrize("reason", ["function_call_filter: MALFORMED_FUNCTION_CALL", "OTHER", "brand_new"])
async def test_an_unknown_finish_reason_is_a_failed_attempt(connect, reason):
    model, _ = connect([chat_ending(reason), chat_ending("eos", "Whole")])
    assert (await model.complete(ASK, ignore)).message.text == "Whole"


async def test_a_reply_that_failed_its_schema_is_a_failed_attempt(connect):
    bad = {"type": "tool_use", "id": "t", "name": "shell", "input": {"command": "rm x"}}
    model, _ = connect([messages_reply(bad, stop_reason="schema_enforcement_failed"), LS], name="anthropic/c")
    assert (await model.complete(ASK, ignore)).message.calls[0].arguments == {"command": "ls"}


def test_arguments_encoded_twice_are_decoded_only_where_the_schema_leaves_one_reading():
    schema = {
        "properties": {
            "steps": {"type": "array", "items": {"$ref": "#/$defs/Step"}},
            "text": {"type": "string"},
            "either": {"anyOf": [{"type": "string"}, {"type": "array"}]},
            "maybe": {"anyOf": [{"type": "array"}, {"type": "null"}]},
            "count": {"type": "integer"},
        },
        "$defs": {"Step": {"type": "object", "properties": {"tags": {"type": "array"}}}},
    }
    kept = {"text": "[1]", "either": "[1]", "unknown": "[1]", "count": "[1]"}
    sent = kept | {"steps": json.dumps([{"tags": '["a"]'}]), "maybe": "[1]"}
    wanted = kept | {"steps": [{"tags": ["a"]}], "maybe": [1]}
    assert fitted(sent, schema) == fitted({"arguments": json.dumps(sent)}, schema) == wanted
    assert read_call("", "shell", json.dumps(json.dumps(kept))).arguments == kept


@pytest.mark.parametrize(
    ("refusal", "wait"),
    [
        (
            fail(
                429,
                "Quota",
                details=[{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.3s"}],
            ),
            "0.3 s",
        ),
        (fail(429, "You exceeded your current quota. Please retry in 0.2s."), "0.2 s"),
        (
            fail(
                429,
                "See https://help.aliyun.com/zh/model-studio/error-code#token-limit",
                code="insufficient_quota",
            ),
            "s.",
        ),
    ],
)
async def test_a_limit_that_lifts_is_waited_out(connect, refusal, wait):
    model, _ = connect([refusal, say("ok")])
    heard = Heard()
    assert (await model.complete(ASK, heard)).message.text == "ok"
    assert heard.text("status").endswith(wait.removesuffix(".") + ".")


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("You passed 9000 input tokens. However, the model's context length is only 8192 tokens", 8192),
        ("This model's maximum prompt length is 131072 but the request contains 537812 tokens", 131_072),
        ("Please reduce the length of the messages or completion", None),
        ("The number of tokens to keep from the initial prompt is greater than the context length", None),
    ],
)
async def test_every_servers_words_for_an_overflow_are_known(connect, words, window):
    model, _ = connect([fail(400, words)])
    with pytest.raises(ModelError) as raised:
        await model.complete(ASK, ignore)
    assert (raised.value.kind, raised.value.window) == ("overflow", window)


async def test_a_server_that_names_responses_is_spoken_to_in_it(connect):
    words = "Function tools with reasoning_effort are not supported for gpt-6 in /v1/chat/completions."
    model, server = connect([fail(400, f"{words} To use function tools, use /v1/responses."), LS, say("ok")])
    await model.complete(answered(ASK, (await model.complete(ASK, ignore)).message), ignore)
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


async def test_headers_come_from_variables_and_hold_no_written_secret(connect, monkeypatch):
    headers = {"Anthropic-Workspace-Id": "${WORKSPACE}"}
    with pytest.raises(UsageError, match="needs the variable WORKSPACE"):
        connect([], headers=headers)
    with pytest.raises(UsageError, match="stored with the run"):
        connect([], headers={"Authorization": "Bearer abc"})
    monkeypatch.setenv("WORKSPACE", "wrkspc_1")
    model, server = connect([LS], headers=headers)
    await model.complete(ASK, ignore)
    assert server.headers[0]["anthropic-workspace-id"] == "wrkspc_1"


@pytest.mark.parametrize(
    ("name", "base", "url"),
    [
        ("openai/m", "https://api.openai.com", "https://api.openai.com/v1/responses"),
        ("openai/m", "https://api.openai.com/v1/chat/completions", "https://api.openai.com/v1/responses"),
        ("openai/m", "https://openrouter.ai/", "https://openrouter.ai/api/v1/chat/completions"),
        (
            "azure/m",
            "https://h/openai/deployments/m/chat/completions?api-version=2024-10-21",
            "https://h/openai/v1/responses",
        ),
        (
            "openai/m",
            "https://h.openai.azure.com/openai/deployments/m",
            "https://h.openai.azure.com/openai/v1/chat/completions",
        ),
    ],
)
def test_a_bare_host_or_a_deployments_address_gets_the_right_path(monkeypatch, name, base, url):
    monkeypatch.setenv("TEAM_LLM", "dummy-key-0123456789")
    assert resolve_endpoint(ModelSettings(name=name, base_url=base, api_key_env="TEAM_LLM")).url == url


async def test_the_deployment_in_an_azure_address_is_the_one_asked(connect, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "dummy-key-0123456789")
    _, server = connect([LS])
    url = server.url.replace("/v1", "/openai/deployments/prod")
    model, _ = connect(url, name="azure/gpt-6", api_key_env="AZURE_OPENAI_API_KEY")
    await model.complete(ASK, ignore)
    assert (server.paths, server.requests[0]["model"]) == (["/openai/v1/responses"], "prod")


@pytest.mark.parametrize(
    ("name", "sees"),
    [("kimi-k3", True), ("qwen3.7-plus", True), ("deepseek-flash", True), ("deepseek-v4-pro", False)],
)
def test_models_that_take_images_are_sent_them(name, sees):
    assert open_model(ModelSettings(name=f"vllm/{name}")).info.vision == sees


async def test_the_providers_own_explanation_reaches_the_user(connect):
    raw = json.dumps({"error": {"message": "tools.0.name is too long"}})
    model, _ = connect([fail(400, "Provider returned error", metadata={"raw": raw})])
    with pytest.raises(ModelError, match=r"Provider returned error: tools\.0\.name is too long"):
        await model.complete(ASK, ignore)
    details = {"type": "refusal", "category": "cyber", "explanation": "It could enable harm."}
    model, _ = connect([messages_reply(stop_reason="refusal", stop_details=details)], name="anthropic/c")
    assert "It could enable harm" in (await model.complete(ASK, ignore)).message.text


@pytest.mark.parametrize("name", ["claude-sonnet-5-5", "claude-opus-5-6"])
async def test_words_between_calls_that_come_as_thinking_are_shown(connect, name):
    model, server = connect(lambda body: LS.but(reasoning="Listing the files."), name=f"anthropic/{name}")
    message = (await model.complete(ASK, ignore)).message
    assert server.requests[0]["thinking"] == {"type": "adaptive", "display": "summarized"}
    assert message.text == "Listing the files."
    await model.complete(answered(ASK, message), ignore)
    assert [block["type"] for block in server.requests[1]["messages"][1]["content"]] == [
        "thinking",
        "tool_use",
    ]


def test_no_quirk_lacks_its_source():
    kept = [value for value in vars(quirks).values() if isinstance(value, quirks.Quirk)]
    assert kept and all(all(quirk.sources.values()) and not quirk.fits("") for quirk in kept)
