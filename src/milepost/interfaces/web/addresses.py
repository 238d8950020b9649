"""Which names the server answers to, and the address to print."""

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from milepost.config.host import ServerSettings

if TYPE_CHECKING:
    from fastapi import Request

LAST_SERVED = ("server", "last")
"""The record of the host and port in use, for commands that print a link."""


def address(server: ServerSettings) -> str:
    if server.public_url:
        return server.public_url.rstrip("/")
    host = "127.0.0.1" if server.host in ("0.0.0.0", "::") else server.host
    return f"http://{f'[{host}]' if ':' in host else host}:{server.port}"


def as_reached(request: "Request", server: ServerSettings) -> str:
    """The address for a link that this caller will pass on. Only `Origin` tells that a proxy speaks HTTPS."""
    return (server.public_url or request.headers.get("origin") or str(request.base_url)).rstrip("/")


def host_allowed(host: str, server: ServerSettings) -> bool:
    """An unknown name may have been pointed at this machine by another site. An IP address cannot be."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        known = ("localhost", server.host, urlsplit(address(server)).hostname or "", *server.allowed_hosts)
        return name in map(str.lower, known) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def origin_allowed(origin: str, host: str, server: ServerSettings) -> bool:
    return origin in (f"http://{host}", f"https://{host}", address(server))
