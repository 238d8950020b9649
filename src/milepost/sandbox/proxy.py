"""The policy proxy: the sandbox's only way out, on a Unix socket or the helper's pipe."""

from __future__ import annotations

import os
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from milepost import secrets
from milepost.guest.runtime.bridge import Request, deliver, read_head
from milepost.sandbox.gate import Gate
from milepost.sandbox.policy import Policy, Refused, address_kind, join_host, plain_address

if TYPE_CHECKING:
    from milepost.sandbox.inspection.reading import Inspection

_MAX_CONNECTIONS = 256
_CONNECT_SECONDS = 20


def resolve(policy: Policy, host: str, port: int) -> list[str]:
    """The addresses that may be dialled. Dial these, not the name, whose answer can change.

    Raises Refused, or socket.gaierror for an unknown name.
    """
    if refusal := policy.refuse_name(host, port):
        raise Refused(refusal)
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    refusals = {
        address: policy.refuse_address(host, port, address, _own_address(address)) for address in addresses
    }
    if allowed := [address for address in addresses if not refusals[address]]:
        return allowed
    raise Refused(refusals[addresses[0]])


def _own_address(towards: str) -> list[str]:
    """The source address of the route there, which for one of our own is that address. Nothing is sent."""
    if address_kind(towards):
        return []
    address = plain_address(towards)
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        # Binding finds secondary addresses too, except where the kernel lets any address be bound.
        with suppress(OSError):
            if Path(f"/proc/sys/net/ipv{address.version}/ip_nonlocal_bind").read_text().strip() == "0":
                probe.bind((str(address), 0))
        probe.connect((str(address), 9))
        return [probe.getsockname()[0]]
    return []


def _upstream(request: Request) -> SplitResult | None:
    """The host's own proxy for this request, if it has one."""
    from urllib import request as urllib

    proxies = urllib.getproxies_environment()
    url = proxies.get("https" if request.tunnel else "http") or proxies.get("all")
    if not url or urllib.proxy_bypass(join_host(request.host, request.port)):
        return None
    parts = urlsplit(url if "://" in url else f"http://{url}")
    secrets.protect(unquote(parts.password or ""))
    return parts


class Proxy:
    def __init__(
        self, path: Path | None, policy: Policy, gate: Gate | None = None, trusted: str = ""
    ) -> None:
        """With no `path`, it is reached through `connect` alone. `trusted` holds the host's authorities."""
        self._policy, self._gate, self._trusted = policy, gate or Gate(), trusted
        self._reading: Inspection | None = None
        self._starting_to_read = threading.Lock()
        self._sockets: set[socket.socket] = set()
        self._room = threading.Semaphore(_MAX_CONNECTIONS)
        if path:
            self._listen(path)

    def connect(self) -> socket.socket:
        if not self._room.acquire(blocking=False):
            raise OSError("too many connections")
        ours, theirs = socket.socketpair()
        self._start(ours)
        return theirs

    def close(self) -> None:
        for connection in self._sockets.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _listen(self, path: Path) -> None:
        listener = socket.socket(socket.AF_UNIX)
        folder = os.open(path.parent, os.O_PATH)
        try:
            # A socket's path holds only 108 bytes; this one is short however deep the folder is.
            listener.bind(f"/proc/self/fd/{folder}/{path.name}")
        finally:
            os.close(folder)
        listener.listen(_MAX_CONNECTIONS)
        self._sockets.add(listener)
        threading.Thread(target=self._accept, args=(listener,), name="proxy", daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError), listener:
            while self._room.acquire():
                self._start(listener.accept()[0])

    def _start(self, client: socket.socket) -> None:
        self._sockets.add(client)
        threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        free = self._policy.asks and not self._gate.private
        unwatch = self._gate.watch(lambda: client.shutdown(socket.SHUT_RDWR) if free else None)
        try:
            with suppress(OSError), client:
                client.settimeout(_CONNECT_SECONDS)
                self._carry(client)
        finally:
            unwatch()
            self._sockets.discard(client)
            self._room.release()

    def _carry(self, client: socket.socket) -> None:
        try:
            request = Request(read_head(client))
            if reading := self._reader_of(request):
                return reading.serve(request, client)
            server, opening = self._dial(request)
        except Refused as refusal:
            return _answer(client, 403, str(refusal))
        except ValueError as error:
            return _answer(client, 400, f"Milepost's proxy cannot read this request: {error}")
        except OSError as error:
            return _answer(client, 502, f"Milepost's proxy could not connect: {error}")
        with server:
            return deliver(request, client, server, opening)

    def _reader_of(self, request: Request) -> Inspection | None:
        """None for a connection that passes unread. The others' names are not looked up until they may pass."""
        host, port, policy = request.host, request.port, self._policy
        if not (policy.asks and self._gate.private):
            return None
        if refusal := policy.refuse_literal(host, port):
            raise Refused(refusal)
        from milepost.sandbox.inspection.authority import Authority
        from milepost.sandbox.inspection.reading import Inspection, is_web_tool

        with self._starting_to_read:
            reading = self._reading or Inspection(self._gate, policy, Authority(), self._trusted, self._dial)
            self._reading = reading
        # An open host is read only for its links and redirects, which is not worth breaking a client for.
        spared = policy.allows(host, port) or (self._gate.opens(host) and host in reading.unreadable)
        return None if spared and not is_web_tool(request) else reading

    def _dial(self, request: Request) -> tuple[socket.socket, bytes]:
        """A connection, and the first bytes to send on it."""
        dialled = self._connect(request)
        self._gate.reached(request.host)
        return dialled

    def _connect(self, request: Request) -> tuple[socket.socket, bytes]:
        upstream = _upstream(request)
        try:
            addresses = resolve(self._policy, request.host, request.port)
        except socket.gaierror:
            # Behind a company's proxy, often only that proxy can look up outside names.
            if upstream and ("." in request.host or self._policy.allows(request.host, request.port)):
                return _through(upstream, request)
            raise OSError(f"the name {request.host} is unknown") from None
        if upstream and not all(address_kind(address) == "a loopback address" for address in addresses):
            return _through(upstream, request)
        for address in addresses[:-1]:
            with suppress(OSError):
                return socket.create_connection((address, request.port), 5), request.forwarded()
        return socket.create_connection((addresses[-1], request.port), _CONNECT_SECONDS), request.forwarded()


def _through(upstream: SplitResult, request: Request) -> tuple[socket.socket, bytes]:
    import base64

    if upstream.scheme != "http":
        raise OSError(f"the host's proxy is {upstream.scheme}://; set HTTPS_PROXY to an http:// one")
    login = b""
    if upstream.username:
        pair = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
        login = b"Proxy-Authorization: Basic " + base64.b64encode(pair.encode()) + b"\r\n"
    target = join_host(request.host, request.port)
    server = socket.create_connection((upstream.hostname, upstream.port or 80), _CONNECT_SECONDS)
    if not request.tunnel:
        return server, request.forwarded(f"http://{target}", login)
    try:
        server.sendall(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n".encode() + login + b"\r\n")
        head = b""
        # Byte by byte: what follows the head belongs to the tunnel.
        while not head.endswith(b"\r\n\r\n") and len(head) < 2**14 and (byte := server.recv(1)):
            head += byte
        if head.split()[1:2] != [b"200"]:
            status = head.partition(b"\r\n")[0].decode(errors="replace")
            raise OSError(f"the host's proxy answered {status!r}")
    except OSError:
        server.close()
        raise
    return server, request.forwarded()


def _answer(client: socket.socket, status: int, text: str) -> None:
    """The reason goes in the status line too: that is all that clients show of a refused CONNECT."""
    line = " ".join(text.split()).encode("ascii", "replace")
    head = b"HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
    client.sendall(head % (status, line, len(line) + 1) + line + b"\n")
