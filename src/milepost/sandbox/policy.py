"""Which hosts may be reached. The rules are pure; tools on the host use them through `proxy.resolve`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from milepost.config.sandbox import SandboxSettings, parse_host_rule
from milepost.errors import MilepostError
from milepost.guest.text.loopback import LOOPBACK_NAMES

# A list, not `is_global`: package caches and fake-IP proxies resolve to other reserved ranges.
_RANGES = {
    "a loopback address": ("127.0.0.0/8", "0.0.0.0/8", "::/96"),
    "a private address": ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10"),
    "a link-local address": ("169.254.0.0/16", "fe80::/10"),
    "a carrier-grade NAT address": ("100.64.0.0/10", "64:ff9b:1::/48"),
    "a cloud platform's own address": ("168.63.129.16/32", "192.0.0.192/32"),
    "a multicast address": ("224.0.0.0/4", "255.255.255.255/32", "ff00::/8"),
}
_REFUSED = [(ip_network(text), kind) for kind, ranges in _RANGES.items() for text in ranges]
_NAT64 = ip_network("64:ff9b::/96")


class Refused(MilepostError):
    """The network policy does not allow this host."""


def plain_address(text: str) -> IPv4Address | IPv6Address:
    """The address, or the IPv4 address that an IPv6 one wraps."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


def address_kind(text: str, own: Collection[str] = ()) -> str | None:
    """Why an address is not public, or None when it is. `own` holds this machine's addresses."""
    address = plain_address(text)
    for network, kind in _REFUSED:
        if address in network:
            return kind
    return "this machine's own address" if address in map(plain_address, own) else None


def join_host(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True)
class Policy:
    public: bool
    rules: tuple[tuple[str, int | None], ...] = ()
    asks: bool = False
    """Public hosts are open only as far as the run's gate says."""
    indexes: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: SandboxSettings) -> Policy:
        rules = tuple(map(parse_host_rule, settings.allow_hosts))
        return cls(settings.network != "none", rules, settings.network == "ask", settings.indexes)

    @property
    def opens_loopback(self) -> bool:
        return any(host in LOOPBACK_NAMES for host, _ in self.rules)

    def allows(self, host: str, port: int) -> bool:
        """Whether the user named this host, which may then be private."""
        host = host.lower().removesuffix(".")
        return any(
            allowed_port in (None, port)
            and (
                pattern == host
                or (pattern.startswith("*.") and host.endswith(pattern[1:]))
                or (pattern in LOOPBACK_NAMES and host in LOOPBACK_NAMES)
            )
            for pattern, allowed_port in self.rules
        )

    def refuse_name(self, host: str, port: int) -> str | None:
        """Ask before looking a name up, since the look-up alone would carry data out."""
        if self.public or self.allows(host, port):
            return None
        return _refusal(host, port, "the network is off")

    def refuse_literal(self, host: str, port: int) -> str | None:
        """For a host whose address is plain without a look-up. No yes could open it, so nobody is asked."""
        try:
            return self.refuse_address(host, port, "127.0.0.1" if host == "localhost" else host)
        except ValueError:
            return None

    def refuse_address(self, host: str, port: int, address: str, own: Collection[str] = ()) -> str | None:
        """Why `host`, resolved to `address`, may not be dialled; None when it may."""
        if self.allows(host, port):
            return None
        if not self.public:
            return self.refuse_name(host, port)
        if (kind := address_kind(address, own)) and not self.allows(address, port):
            return _refusal(host, port, f"it is {kind}")
        return None


def _refusal(host: str, port: int, reason: str) -> str:
    target = join_host(host, port)
    return f"Milepost's network policy refused {target}: {reason}. The user can pass --allow-host {target}"
