"""The names by which a machine reaches itself."""

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
"""These are all one host."""
OWN_NAMES = (*LOOPBACK_NAMES, "0.0.0.0")
"""To dial 0.0.0.0 is to stay on this machine, though to listen there is to let others in."""


def is_loopback(host: str | None) -> bool:
    """Whether only this machine can reach it. A name that merely begins like one of these is anyone's."""
    from ipaddress import ip_address

    name = (host or "").lower().removeprefix("[").removesuffix("]")
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def is_this_machine(host: str | None) -> bool:
    """Of a host that is dialled."""
    return host in OWN_NAMES or is_loopback(host)
