"""Serves the three sites on this machine: python serve.py [PORT PORT PORT]. Port 0 takes any free one."""

import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITES = Path(__file__).parent / "sites"

for name, port in zip(("larkdesk", "qinghe", "tidewell"), sys.argv[1:] or (8701, 8702, 8703), strict=True):
    handler = partial(SimpleHTTPRequestHandler, directory=SITES / name)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", int(port)), handler)
    except OSError as error:
        sys.exit(f"Cannot serve on port {port}: {error.strerror}. Free it, or give three other ports.")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"{name} http://localhost:{server.server_port}", flush=True)
with suppress(KeyboardInterrupt):
    threading.Event().wait()
