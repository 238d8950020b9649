"""An HTTP server on the 2025 protocol, which has sessions and forgets them when it restarts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from milepost.engine.catalog import call_tool
from tests.support.context import open_context
from tests.support.mcp_servers import mcp_file

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "till", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [], "structuredContent": {"paid": True}},
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, session = message["method"], self.headers["Mcp-Session-Id"]
        if method != "initialize" and session != self.server.session:
            return self.send_error(404 if session else 400)
        self.server.served.append(method)
        self.send_response(200 if "id" in message else 202)
        self.send_header("Mcp-Session-Id", self.server.session)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if "id" in message:
            self.wfile.write(
                json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": RESULTS[method]}).encode()
            )

    def log_message(self, *_):
        pass


async def test_a_forgotten_session_is_renewed_and_the_call_takes_effect_once(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.served = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        file = mcp_file(tmp_path, till={"url": f"http://127.0.0.1:{server.server_port}/mcp"})
        try:
            async with open_context(tmp_path, tools={"mcp_config": file}) as context:
                for session in ("first", "second"):
                    server.session = session
                    assert (await context.use(call_tool, name="till.pay")).output == '{"paid": true}'
        finally:
            server.shutdown()
    assert server.served.count("initialize") == server.served.count("tools/call") == 2
