"""A scripted reply as the events of each wire format. A `None` marks where `cut` may end the stream."""


def _halves(text, event):
    middle = len(text) // 2
    return [event(text[:middle]), None, event(text[middle:])] if text else []


def chat(reply, number, usage):
    head = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}

    def chunk(finish=None, **delta):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant")
    yield from _halves(reply.reasoning, lambda part: chunk(reasoning_content=part))
    yield from _halves(reply.text, lambda part: chunk(content=part))
    for index, (name, arguments) in enumerate(reply.calls):
        start = {"index": index, "id": f"call_{number}_{index}", "type": "function"}
        yield chunk(tool_calls=[{**start, "function": {"name": name, "arguments": ""}}])
        yield from _halves(
            arguments, lambda part, i=index: chunk(tool_calls=[{"index": i, "function": {"arguments": part}}])
        )
    yield chunk("length" if reply.length else "tool_calls" if reply.calls else "stop")
    if usage:
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage[:2])}
        details = {"prompt_tokens_details": {"cached_tokens": usage[2]}}
        yield {**head, "choices": [], "usage": counts | details}
    yield "[DONE]"


def responses(reply, number, usage):
    items = []
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        item = {"type": "reasoning", "id": f"rs_{number}", "summary": summary, "encrypted_content": "signed"}
        items.append((item, "reasoning_summary_text", reply.reasoning))
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
        items.append((item | {"status": "completed", "phase": "commentary"}, "output_text", reply.text))
    for index, (name, arguments) in enumerate(reply.calls):
        item = {"type": "function_call", "call_id": f"call_{number}_{index}", "name": name}
        items.append((item | {"arguments": arguments}, "function_call_arguments", arguments))
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    for index, (item, kind, text) in enumerate(items):
        yield from _halves(text, lambda part, k=kind: {"type": f"response.{k}.delta", "delta": part})
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    response = {"output": [item for item, _, _ in items]}
    if usage:
        details = {"input_tokens_details": {"cached_tokens": usage[2]}}
        response["usage"] = {"input_tokens": usage[0], "output_tokens": usage[1], **details}
    if reply.length:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    yield {"type": "response.incomplete" if reply.length else "response.completed", "response": response}


def messages(reply, number, usage):
    blocks = []
    if reply.reasoning:
        blocks.append(({"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.reasoning))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, "text_delta", "text", reply.text))
    for index, (name, arguments) in enumerate(reply.calls):
        block = {"type": "tool_use", "id": f"call_{number}_{index}", "name": name, "input": {}}
        blocks.append((block, "input_json_delta", "partial_json", arguments))
    read = {"input_tokens": usage[0] - usage[2], "cache_read_input_tokens": usage[2]} if usage else {}
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": read}}
    for index, (block, kind, key, text) in enumerate(blocks):
        head = {"type": "content_block_delta", "index": index}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from _halves(text, lambda part, h=head, t=kind, k=key: h | {"delta": {"type": t, k: part}})
        if key == "thinking":
            yield head | {"delta": {"type": "signature_delta", "signature": "signed"}}
        yield {"type": "content_block_stop", "index": index}
    stop = "max_tokens" if reply.length else "tool_use" if reply.calls else "end_turn"
    written = {"output_tokens": usage[1]} if usage else {}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": written}
    yield {"type": "message_stop"}


FORMATS = {"completions": chat, "responses": responses, "messages": messages}
