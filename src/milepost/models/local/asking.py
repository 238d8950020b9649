"""One request to the embedded server, through the Chat Completions adapter.

The server lays out the prompt, and is then asked to continue it. Its chat route guesses at reasoning tags: it puts
them where the model never saw them before a reply's start, and can file a whole reply under reasoning.
"""

import re
from dataclasses import replace

import httpx2

from milepost.config.model import ModelSettings
from milepost.events import Delta, Json
from milepost.messages import coded
from milepost.models.base import ModelError, OnDelta, Reply, Request
from milepost.models.endpoint import resolve_endpoint
from milepost.models.local.server import Server
from milepost.models.remote import RemoteModel
from milepost.models.wire import to_json

# Calls queue for the one slot, and a processor reads a long prompt in silence. A crash shows at once.
_PATIENCE = 3600
# Otherwise a model that has lost count of its braces writes blank lines up to its limit.
_FIXED_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
_CONTROL_SPELLING = re.compile(r"[<\[].*\w.*[>\]]")


async def ask(server: Server, settings: ModelSettings, request: Request, on_delta: OnDelta) -> Reply:
    headers = {"authorization": f"Bearer {server.key}"}
    async with httpx2.AsyncClient(
        base_url=server.url,
        headers=headers,
        trust_env=False,
        verify=False,
        timeout=_PATIENCE,
        # The server drops an idle connection during a long reply.
        limits=httpx2.Limits(max_keepalive_connections=0),
    ) as client:
        prompt = await _prompt(client, request)
        is_first = await server.first_prompt.restore(client)
        reply = await _continue(server, settings, request, prompt, on_delta)
        if is_first:
            await server.first_prompt.keep(client, reply.usage)
        return reply


async def _continue(
    server: Server, settings: ModelSettings, request: Request, prompt: str, on_delta: OnDelta
) -> Reply:
    """The reply's start is read as part of the prompt, which is quicker than writing it under a grammar."""
    start = request.steering.start if request.steering else ""
    fields: Json = {"prompt": prompt + start}
    if request.response_schema and not (request.steering and request.steering.grammar):
        fields["json_schema"] = request.response_schema | {"x-guidance": _FIXED_SPACING}
    served = ModelSettings(
        name="llamacpp/embedded",
        base_url=server.url,
        temperature=settings.temperature,
        timeout=max(settings.timeout, _PATIENCE),
        retries=0,
    )
    endpoint = replace(
        resolve_endpoint(served),
        settings=served.model_copy(
            update={"name": settings.name, "extra_body": (settings.extra_body or {}) | fields}
        ),
        url=f"{server.url}/v1/completions",
        key=server.key,
    )
    steering = request.steering and replace(request.steering, start="")
    request = replace(request, system="", messages=(), response_schema=None, steering=steering)
    if start:
        on_delta(Delta(kind="text", text=start))
    # The server closes a connection after streaming on it, so none is kept.
    model = RemoteModel(endpoint)
    try:
        reply = await model.complete(request, on_delta)
    finally:
        await model.close()
    changes = {"text": start + reply.message.text, "raw": None}
    return replace(reply, message=reply.message.model_copy(update=changes))


async def _prompt(client: httpx2.AsyncClient, request: Request) -> str:
    turns = [("system", request.system)] if request.system else []
    turns += [(message.role, message.text) for message in request.messages]
    controls = await _control_spellings(client, "\n".join(text for _, text in turns))
    messages = [{"role": role, "content": _inert(text, controls)} for role, text in turns]
    return str((await _post(client, "/apply-template", messages=messages))["prompt"])


async def _post(client: httpx2.AsyncClient, path: str, **body: object) -> Json:
    response = await client.post(path, content=to_json(body).encode(errors="replace"))
    if not response.is_success:
        said = " ".join(response.text.split())[:300]
        raise ModelError("request", coded("local.prompt_refused", said=said))
    answer: Json = response.json()
    return answer


async def _control_spellings(client: httpx2.AsyncClient, text: str) -> list[str]:
    async def pieces(special: bool) -> set[str]:
        split = await _post(client, "/tokenize", content=text, parse_special=special, with_pieces=True)
        return {token["piece"] for token in split["tokens"] if isinstance(token["piece"], str)}

    return list(filter(_CONTROL_SPELLING.fullmatch, await pieces(True) - await pieces(False)))


def _inert(text: str, controls: list[str]) -> str:
    """Text that spells a control token, such as the end of a turn, must not become one."""
    for spelling in controls:
        text = text.replace(spelling, f"{spelling[0]}\u200b{spelling[1:]}")
    return text
