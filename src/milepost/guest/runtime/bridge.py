"""Carries connections from a loopback port inside to the host's policy proxy.

The proxy shares this module's reading of requests, and its relay.
"""

from __future__ import annotations

import _thread
import os
import select
import socket
import time

from ..text.loopback import OWN_NAMES

TYPE_CHECKING = False  # Importing `typing` would slow the helper's start.
if TYPE_CHECKING:
    from collections.abc import Callable

    Dial = Callable[[], socket.socket]

_LONGEST_HEAD = 2**16
_HOP_HEADERS = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"host")


def split_host(authority: str) -> tuple[str, int | None]:
    """`host`, `host:port`, `[v6]:port` or a bare IPv6 address. Raises ValueError."""
    host, colon, port = authority.rpartition(":")
    if not colon or authority.endswith("]") or (":" in host and not host.endswith("]")):
        host, port = authority, ""
    host = host.removeprefix("[").removesuffix("]").removesuffix(".").lower()
    if not host or not all(character.isalnum() or character in ".-_:" for character in host):
        raise ValueError(f"{authority!r} is not a host name")
    if port and not (port.isascii() and port.isdigit() and 0 < int(port) < 2**16):
        raise ValueError(f"{port!r} is not a port")
    return host, int(port) if port else None


class Request:
    """The start of a conversation with an HTTP proxy. Raises ValueError."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        head, end, self._rest = data.partition(b"\r\n\r\n")
        first, *self._headers = head.split(b"\r\n")
        self._method, target, self._version = first.decode("latin-1").split(" ")
        self.tunnel = self._method == "CONNECT"
        if not end or not (self.tunnel or target.lower().startswith("http://")):
            raise ValueError("expected CONNECT or an http:// address")
        target = target if self.tunnel else target[len("http://") :]
        cut = min((target.index(mark) for mark in "/?#" if mark in target), default=len(target))
        self._authority = target[:cut].rpartition("@")[2]
        self._path = "/" + target[cut:].removeprefix("/")
        self.host, port = split_host(self._authority)
        self.port = port or (443 if self.tunnel else 80)

    def forwarded(self, origin: str = "", extra: bytes = b"") -> bytes:
        """What to send on; with an `origin`, in the form for another proxy."""
        if self.tunnel:
            return self._rest
        kept = [line for line in self._headers if line.partition(b":")[0].lower() not in _HOP_HEADERS]
        # One request a connection, so that each is judged by its own address.
        ending = "Upgrade" if any(line.lower().startswith(b"upgrade:") for line in kept) else "close"
        start = f"{self._method} {origin}{self._path} {self._version}\r\n"
        start += f"Host: {self._authority}\r\nConnection: {ending}"
        return b"\r\n".join([start.encode("latin-1"), *kept, extra]) + b"\r\n" + self._rest


def read_head(connection: socket.socket) -> bytes:
    data = b""
    while b"\r\n\r\n" not in data and len(data) < _LONGEST_HEAD and (more := connection.recv(2**14)):
        data += more
    return data


def deliver(request: Request, client: socket.socket, server: socket.socket, opening: bytes) -> None:
    server.sendall(opening)
    if request.tunnel:
        client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
    relay(client, server)


def relay(client: socket.socket, server: socket.socket) -> None:
    """Copy both ways on one thread, until the server has finished or the client has gone."""
    peer = {client: server, server: client}
    unsent = {client: b"", server: b""}
    reading = {client, server}
    for end in peer:
        end.setblocking(False)
    while server in reading or unsent[client]:
        poll = select.poll()
        for end in peer:
            events = select.POLLIN if end in reading and not unsent[peer[end]] else 0
            events |= select.POLLOUT if unsent[end] else 0
            if events or end not in reading:
                poll.register(end, events)
        ready = dict(poll.poll())
        for end in peer:
            if not (events := ready.get(end.fileno(), 0)):
                continue
            if unsent[end] and events & ~select.POLLIN:
                try:
                    unsent[end] = unsent[end][end.send(unsent[end]) :]
                except (BrokenPipeError, ConnectionResetError):
                    if end is client:
                        return
                    unsent[end] = b""  # A server may answer and close without reading all of an upload.
                    reading.discard(client)
            elif end in reading and not unsent[peer[end]]:
                unsent[peer[end]] = end.recv(2**16)
                if not unsent[peer[end]]:
                    if end is server:
                        return
                    reading.discard(end)
                    server.shutdown(socket.SHUT_WR)
            elif end not in reading:
                return


def socket_dialler(proxy: str) -> Dial:
    # A descriptor outlives the socket's name, and its path is never too long.
    address = f"/proc/self/fd/{os.open(proxy, os.O_PATH)}"

    def dial() -> socket.socket:
        host = socket.socket(socket.AF_UNIX)
        host.connect(address)
        return host

    return dial


def start_bridge(dial: Dial, host_loopback: bool) -> dict[str, str]:
    """Listen, and return the variables that point clients here."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    _thread.start_new_thread(_accept, (listener, dial))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    # When the host's loopback is allowed, requests for localhost must come here to be told apart.
    direct = "" if host_loopback else ",".join(OWN_NAMES)
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    return variables | {name.upper(): value for name, value in variables.items()}


def _accept(listener: socket.socket, dial: Dial) -> None:
    while True:
        try:
            _thread.start_new_thread(_carry, (listener.accept()[0], dial))
        except (OSError, RuntimeError):
            time.sleep(0.1)  # Out of descriptors or threads; the client sees its connection closed.


def _carry(client: socket.socket, dial: Dial) -> None:
    with client:
        try:
            request = Request(read_head(client))
            if local := _local_server(request):
                with local:
                    deliver(request, client, local, request.forwarded())
                return
            with dial() as host:
                host.sendall(request.data)
                relay(client, host)
        except ValueError:
            client.send(b"HTTP/1.1 400 Not a proxy request\r\nConnection: close\r\n\r\n")
        except OSError:
            return


def _local_server(request: Request) -> socket.socket | None:
    """A server inside the sandbox comes before the host's on the same port."""
    try:
        return socket.create_connection((request.host, request.port)) if request.host in OWN_NAMES else None
    except OSError:
        return None
