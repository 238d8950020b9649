"""Reads each request on a connection before it leaves, inside a tunnel too.

A tunnel shows a proxy only its host, and so cannot tell a download from an upload. The proxy therefore ends
TLS itself, and opens its own, verified, connection to the site.
"""

from __future__ import annotations

import re
import select
import socket
import ssl
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from urllib.parse import unquote

import h11

from milepost.guest.runtime.bridge import Request, relay
from milepost.sandbox.addresses import Address, linked_from, resolved
from milepost.sandbox.gate import Attempt, Gate, Passage
from milepost.sandbox.inspection.authority import Authority
from milepost.sandbox.inspection.indexes import is_package
from milepost.sandbox.policy import Policy, Refused

Headers = list[tuple[bytes, bytes]]
Dial = Callable[[Request], tuple[socket.socket, bytes]]

_SHOWN = 2000
_MOST_READ = 8 * 2**20
_IDLE_SECONDS = 3600
_HELLO_SECONDS = 3
_TEXT = re.compile(rb"text/(?!event-stream|csv)|application/([\w.+-]*\+)?(json|xml|html|javascript)\b")
_HOP = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"expect")
_EVERYDAY = re.compile(
    rb"accept(-encoding|-language)?|user-agent|content-length|sec-.*|upgrade-insecure-requests"
)
_FOR_AN_INDEX = (b"accept", b"range", b"authorization", b"if-none-match", b"if-modified-since", b"if-range")
_AGENT = b"Mozilla/5.0 (compatible; Milepost)"
_ANY_PAGE = b"text/html,application/xhtml+xml,*/*;q=0.8"


@dataclass
class Inspection:
    """What the connections of one sandbox share."""

    gate: Gate
    policy: Policy
    authority: Authority
    trusted: str
    """The authorities that the host trusts."""
    dial: Dial
    unreadable: set[str] = field(default_factory=set)
    """Hosts for which a client would not trust the proxy."""
    pages: set[str] = field(default_factory=set)
    """Hosts whose pages the browser has opened."""
    cookies: dict[str, set[bytes]] = field(default_factory=dict)
    """Those that each host has set, which alone may go back to it unasked."""

    @cached_property
    def outward(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.trusted or None)

    def opens(self, host: str, port: int) -> bool:
        return self.gate.opens(host) or self.policy.allows(host, port)

    def serve(self, request: Request, client: socket.socket) -> None:
        if not request.tunnel:
            return _Exchange(self, request, client).run()
        client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        # In some protocols the server speaks first.
        first = client.recv(_SHOWN, socket.MSG_PEEK) if _readable([client], _HELLO_SECONDS) else None
        if first == b"":
            return None
        if first is None or not first.startswith(b"\x16"):
            if self._allows_unread(request, first or b""):
                server, opening = self.dial(request)
                with server:
                    server.sendall(opening)
                    relay(client, server)
            return None
        try:
            inner = self.authority.posing_as(request.host).wrap_socket(client.dup(), server_side=True)
        except OSError:
            # A browser drops connections that it opened just in case.
            if not is_web_tool(request) and self._allows_unread(request, b""):
                self.unreadable.add(request.host)
            return None
        with inner:
            return _Exchange(self, request, inner).run()

    def _allows_unread(self, request: Request, first: bytes) -> bool:
        attempt = Attempt(request.host, f"CONNECT {request.host}:{request.port}", content=_text(first))
        return self.opens(request.host, request.port) or not self.gate.decide(attempt)


def is_web_tool(request: Request) -> bool:
    """`fetch` and the browser trust the proxy. A client that only claims to be one gains nothing."""
    return bool(re.search(rb"(?im)^user-agent:.*(Milepost|HeadlessChrome)", request.data))


class _Peer:
    def __init__(self, connection: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.socket, self.http = connection, h11.Connection(role, max_incomplete_event_size=2**18)
        connection.settimeout(_IDLE_SECONDS)

    def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.socket.recv(2**17))
        return event

    def body(self) -> Iterator[bytes]:
        """Trailers are dropped."""
        while isinstance(event := self.receive(), h11.Data):
            yield bytes(event.data)

    def send(self, head: h11.Event, body: Iterable[bytes] | None = None) -> None:
        self.socket.sendall(self.http.send(head) or b"")
        if body is not None:
            for piece in body:
                self.send(h11.Data(piece))
            self.send(h11.EndOfMessage())

    @property
    def reusable(self) -> bool:
        return self.http.our_state is h11.DONE and self.http.their_state is h11.DONE


class _Exchange:
    """The requests of one connection, which all go to the host that it was opened for."""

    def __init__(self, reading: Inspection, opening: Request, client: socket.socket) -> None:
        self._reading, self._gate, self._opening = reading, reading.gate, opening
        self._client = _Peer(client, h11.SERVER)
        self._server: _Peer | None = None
        if not opening.tunnel:
            self._client.http.receive_data(opening.forwarded())

    def run(self) -> None:
        try:
            while isinstance(request := self._client.receive(), h11.Request):
                self._pass_on(request)
                if not self._client.reusable:
                    break
                self._client.http.start_next_cycle()
        except Refused as refusal:
            self._complain(403, str(refusal))
        except (OSError, h11.ProtocolError) as error:
            self._complain(502, f"Milepost's proxy could not connect: {error}")
        finally:
            if self._server:
                self._server.socket.close()

    def _pass_on(self, request: h11.Request) -> None:
        opening = self._opening
        scheme = "https" if opening.tunnel else "http"
        address = Address(scheme, opening.host, opening.port, request.target.decode("latin-1"))
        if self._client.http.they_are_waiting_for_100_continue:
            self._client.send(h11.InformationalResponse(status_code=100, headers=[]))
        body = self._client.body()
        start = _first(body, _SHOWN)
        passage = self._judge(request, address, start)
        if passage == "link":
            address = self._gate.link(address) or address
        response = self._ask(
            request.method, address, self._headers(request, address, passage), chain([start], body)
        )
        assert self._server
        if response.status_code == 101:
            self._client.send(response)
            return _splice(self._client, self._server)
        headers, answer = dict(response.headers), self._server.body()
        readable = request.method == b"GET" and _TEXT.match(headers.get(b"content-type", b"").lower())
        # Before the client has them, since it may follow one at once.
        page = _first(answer, _MOST_READ) if readable else b""
        self._learn(address, response, page, passage)
        passed = [pair for pair in response.headers.raw_items() if pair[0].lower() not in _HOP]
        head = h11.Response(status_code=response.status_code, headers=passed, reason=response.reason)
        return self._client.send(head, chain([page], answer))

    def _judge(self, request: h11.Request, address: Address, start: bytes) -> Passage:
        reading, headers = self._reading, dict(request.headers)
        from_browser = b"HeadlessChrome" in headers.get(b"user-agent", b"")
        navigates = b"upgrade-insecure-requests" in headers and headers.get(b"sec-fetch-dest") != b"iframe"
        if from_browser and navigates:
            reading.pages.add(address.host)
        if reading.opens(address.host, address.port):
            return "open"
        if request.method in (b"GET", b"HEAD") and not start and b"upgrade" not in headers:
            if is_package(address, reading.policy.indexes):
                return "package"
            if self._gate.link(address) and b"authorization" not in headers:
                return "link"
        decoration = headers.get(b"accept", b"").startswith(b"image/")
        if from_browser and (decoration or address.host not in reading.pages):
            # A question for each of a page's trackers would teach the person to say yes unread.
            raise Refused(f"Milepost's network policy left out what the page wanted from {address.host}.")
        unusual = [
            b"%b: %b" % (name, value)
            for name, value in request.headers
            if name not in _HOP and not _EVERYDAY.fullmatch(name)
        ]
        attempt = Attempt(
            address.host,
            f"{request.method.decode()} {address}",
            _text(b"\n".join(unusual)),
            _text(start),
            int(headers[b"content-length"]) if b"content-length" in headers else None,
        )
        if refusal := self._gate.decide(attempt):
            raise Refused(refusal)
        # The model is told to try again, so a request whose client gave up must not go out as well.
        if self._client.http.their_state is h11.DONE and _readable([self._client.socket], 0):
            raise OSError("the client has gone")
        return "open"

    def _headers(self, request: h11.Request, address: Address, passage: Passage) -> Headers:
        """Unless the host is open, a header of the client's own making could carry data, so ours go."""
        given = dict(request.headers)
        headers = [(b"Host", address.authority.encode())]
        headers += [
            (b"Accept-Encoding", b"gzip" if b"gzip" in given.get(b"accept-encoding", b"") else b"identity")
        ]
        if passage == "open":
            dropped = (*_HOP, b"accept-encoding")
            headers += [pair for pair in request.headers.raw_items() if pair[0].lower() not in dropped]
            return headers + [(b"Connection", b"Upgrade")] * (b"upgrade" in given)
        headers.append((b"User-Agent", _AGENT))
        if passage == "package":
            return headers + [pair for pair in request.headers if pair[0] in _FOR_AN_INDEX]
        wants_json = given.get(b"accept", b"").startswith(b"application/json")
        headers.append((b"Accept", b"application/json, */*;q=0.8" if wants_json else _ANY_PAGE))
        sent = {pair.strip() for pair in given.get(b"cookie", b"").split(b";")}
        cookies = sorted(sent & self._reading.cookies.get(address.host, set()))
        return headers + [(b"Cookie", b"; ".join(cookies))] * bool(cookies)

    def _ask(
        self, method: bytes, address: Address, headers: Headers, body: Iterable[bytes]
    ) -> h11.Response | h11.InformationalResponse:
        target, server = address.target.encode("latin-1"), self._server
        # Anything to read on an idle connection is the site closing it.
        if server and server.reusable and not _readable([server.socket], 0):
            server.http.start_next_cycle()
        else:
            if server:
                server.socket.close()
            connection, opening = self._reading.dial(self._opening)
            server = self._server = _Peer(connection, h11.CLIENT)
            if self._opening.tunnel:
                server.socket = self._reading.outward.wrap_socket(connection, server_hostname=address.host)
            elif not opening.split(b" ")[1].startswith(b"/"):  # It goes through the host's own proxy.
                target = f"http://{address.authority}".encode() + target
                login = re.findall(rb"(?m)^Proxy-Authorization: (.*)\r$", opening.partition(b"\r\n\r\n")[0])
                headers = headers + [(b"Proxy-Authorization", value) for value in login]
        # A site may answer and close without reading all of an upload.
        with suppress(BrokenPipeError, ConnectionResetError):
            server.send(h11.Request(method=method, target=target, headers=headers), filter(None, body))
        while isinstance(response := server.receive(), h11.InformationalResponse):
            if response.status_code == 101:
                return response
        if not isinstance(response, h11.Response):
            raise OSError(f"{address.host} closed the connection")
        return response

    def _learn(
        self,
        address: Address,
        response: h11.Response | h11.InformationalResponse,
        page: bytes,
        passage: Passage,
    ) -> None:
        headers = dict(response.headers)
        cookies = {
            value.partition(b";")[0].strip() for name, value in response.headers if name == b"set-cookie"
        }
        self._reading.cookies.setdefault(address.host, set()).update(cookies)
        if headers.get(b"content-encoding") == b"gzip":
            with suppress(zlib.error):
                page = zlib.decompressobj(wbits=31).decompress(page, _MOST_READ)
        links = list(linked_from(address, page.decode(errors="replace")))
        if location := headers.get(b"location"):
            links += filter(None, [resolved(address, location.decode(errors="replace"))])
        # A site that repeats what it was asked, as a search or a redirector does, vouches for nothing.
        asked = "" if passage == "link" else unquote(unquote(address.target)).lower()
        self._gate.learn(link for link in links if link.host not in asked)

    def _complain(self, status: int, text: str) -> None:
        line = " ".join(text.split()).encode("ascii", "replace")
        headers = [
            ("Content-Type", "text/plain"),
            ("Content-Length", str(len(line) + 1)),
            ("Connection", "close"),
        ]
        with suppress(OSError, h11.ProtocolError):
            self._client.send(h11.Response(status_code=status, headers=headers, reason=line), [line + b"\n"])
            # A client that is still sending would see only a broken pipe.
            self._client.socket.settimeout(2)
            for _ in self._client.body() if self._client.http.their_state is h11.SEND_BODY else ():
                pass


def _first(pieces: Iterator[bytes], size: int) -> bytes:
    """At least `size` bytes, if there are as many."""
    taken = bytearray()
    while len(taken) < size and (piece := next(pieces, None)) is not None:
        taken += piece
    return bytes(taken)


def _text(data: bytes) -> str:
    text = data[:_SHOWN].decode(errors="replace").replace("\r\n", "\n")
    return "".join(
        character if character.isprintable() or character in "\n\t" else "\ufffd" for character in text
    )


def _readable(sockets: list[socket.socket], seconds: float) -> list[socket.socket]:
    if decrypted := [each for each in sockets if isinstance(each, ssl.SSLSocket) and each.pending()]:
        return list(decrypted)
    poll = select.poll()
    for each in sockets:
        poll.register(each, select.POLLIN)
    ready = dict(poll.poll(seconds * 1000))
    return [each for each in sockets if each.fileno() in ready]


def _splice(client: _Peer, server: _Peer) -> None:
    """After an upgrade, such as to a WebSocket."""
    other = {client.socket: server.socket, server.socket: client.socket}
    for peer in (client, server):
        other[peer.socket].sendall(peer.http.trailing_data[0])
    while ready := _readable(list(other), _IDLE_SECONDS):
        if not (data := ready[0].recv(2**16)):
            return
        other[ready[0]].sendall(data)
