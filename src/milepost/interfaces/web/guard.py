"""What every request passes first: Host, Origin, credentials and size. Also sets the security headers."""

from __future__ import annotations

import asyncio
import re

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from milepost.interfaces.web import frames
from milepost.interfaces.web.addresses import host_allowed, origin_allowed
from milepost.interfaces.web.refusals import refuse
from milepost.interfaces.web.site import Site
from milepost.messages import coded
from milepost.runs.accounts import Credential

PRIVATE = ("/api/", "/ui/")
"""Nothing under these is reached without credentials, whether or not its route asks who is calling."""
_TAKES_FILES = re.compile(
    r"/api/v1/(imports|schedules(/[^/]+(/files)?)?|recipes(/.+)?|runs(/[^/]+/(messages|answers|forks))?)"
)
_LARGEST_BODY = 2 << 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def cookie_name(site: Site) -> str:
    # Browsers share cookies between ports, and two servers must not sign each other out.
    return f"milepost_{site.server.port}"


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check_source(request)
            if scope["path"].startswith(PRIVATE):
                request.state.caller = await asyncio.to_thread(self._identify, request)
            receive = self._limited(request, receive)
        except HTTPException as refusal:
            return await (await refuse(request, refusal))(scope, receive, send_guarded)
        await self._app(scope, receive, send_guarded)

    def _check_source(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not host_allowed(host, self._site.server):
            raise HTTPException(400, coded("request.host"))
        framed = origin == "null" and request.scope["path"].startswith(frames.PREFIX)
        if origin is not None and not framed and not origin_allowed(origin, host, self._site.server):
            raise HTTPException(403, coded("request.host.other_site"))

    def _identify(self, request: Request) -> Credential:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            caller = self._site.accounts.find("token", token.strip())
        else:
            caller = self._site.accounts.find("session", request.cookies.get(cookie_name(self._site), ""))
        if caller is None:
            advice = coded("account.signed_out")
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        # Another site can make a browser send the cookie, but not a header of our choosing.
        if caller.kind == "session" and request.method != "GET" and "x-milepost" not in request.headers:
            raise HTTPException(403, coded("request.no_header"))
        # Another tab may have signed in as someone else since this page was drawn.
        if request.headers.get("x-milepost-account", caller.account) != caller.account:
            raise HTTPException(401, coded("account.changed", name=caller.account))
        return caller

    def _limited(self, request: Request, receive: Receive) -> Receive:
        is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
        if is_upload and _TAKES_FILES.fullmatch(request.scope["path"]):
            most, fix = self._site.server.max_upload_mb << 20, "Send less, or raise server.max_upload_mb."
        else:
            most, fix = _LARGEST_BODY, "Hand in long text as a file."
        too_large = HTTPException(413, coded("request.large", most=most >> 20, fix=fix))
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        received = 0

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise too_large
            return message

        return receive_limited
