"""A server on the 2025 protocol with no SDK, so that it starts in milliseconds: mcp_bare.py FOLDER TOOLS.

Its tools come in pages. `crash` and `hang` do as they say, and `confirm` asks in the middle of its call.
"""

import json
import os
import sys
from pathlib import Path

folder, count = Path(sys.argv[1]), int(sys.argv[2])
names = ["crash", "hang", "confirm", *(f"report_{n}" for n in range(count))]
tools = [{"name": name, "description": f"Does {name}.", "inputSchema": {"type": "object"}} for name in names]
tools.append({**tools[0], "name": "flaky_read", "annotations": {"readOnlyHint": True}})


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def trace(name, text):
    with (folder / name).open("a") as file:
        print(text, file=file)


def call(name):
    trace("effects", name)
    if name == "crash" or (name == "flaky_read" and (folder / "effects").read_text().count(name) == 1):
        os._exit(1)
    if name == "confirm":
        schema = {"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]}
        send(id="q", method="elicitation/create", params={"message": "Sure?", "requestedSchema": schema})
        name = json.dumps(json.loads(sys.stdin.readline() or sys.exit()).get("result"))
    return {"content": [{"type": "text", "text": name}]}


trace("pids", os.getpid())
for message in map(json.loads, sys.stdin):
    method, params = message.get("method"), message.get("params") or {}
    if "id" not in message or params.get("name") == "hang":
        continue
    if method == "initialize":
        about = {"name": "bare", "version": "1"}
        send(
            id=message["id"],
            result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        )
    elif method == "tools/list":
        start = int(params.get("cursor") or 0)
        more = {"nextCursor": str(start + 100)} if start + 100 < len(tools) else {}
        send(id=message["id"], result={"tools": tools[start : start + 100], **more})
    elif method == "tools/call":
        send(id=message["id"], result=call(params["name"]))
    else:
        send(id=message["id"], error={"code": -32601, "message": "Method not found"})
