"""Listens and serves until told to stop."""

from __future__ import annotations

import gc
import mimetypes
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from milepost.errors import UsageError
from milepost.guest.text.loopback import is_loopback
from milepost.interfaces.web.addresses import LAST_SERVED, address
from milepost.interfaces.web.app import create_app
from milepost.interfaces.web.site import Site
from milepost.messages import coded
from milepost.runs.accounts import FIRST


class Server(uvicorn.Server):
    def __init__(self, site: Site) -> None:
        # Some Windows registries call scripts text/plain, which browsers refuse to run.
        mimetypes.add_type("text/javascript", ".js")
        # No access log: the address of a share link is its secret.
        config = uvicorn.Config(
            create_app(site), log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5
        )
        super().__init__(config)
        self._site = site

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._site.closing = True
        await super().shutdown(sockets)


def listen(site: Site) -> socket.socket:
    host, port = site.server.host, site.server.port
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(
            coded("server.cannot_listen", host=host, port=port, strerror=error.strerror)
        ) from None
    # Without this a small response can wait 40 ms for the acknowledgement of its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    site.server = site.server.model_copy(update={"port": listener.getsockname()[1]})
    return listener


def serve(site: Site, say: Callable[[str], None]) -> None:
    with listen(site) as listener, suppress(KeyboardInterrupt):
        server, where = Server(site), address(site.server)
        served = {"v": 1, "server": site.server.model_dump(include={"host", "port"})}
        site.runs.records.update_record(*LAST_SERVED, lambda old: served)
        say(f"Milepost is at {where}")
        if not site.accounts.has_password(FIRST):
            say(f"Sign in with this link, which works once: {site.accounts.sign_in_link(FIRST, where)}")
        if not is_loopback(site.server.host) and not where.startswith("https:"):
            say("Other machines can connect, and nothing is encrypted. Put an HTTPS proxy in front.")
        # Reading a long log sets off collections, which need not walk the whole program each time.
        gc.freeze()
        server.run([listener])
