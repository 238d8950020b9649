"""What the inside of a sandbox looks like, on bubblewrap and in a container alike."""

from pathlib import Path

from milepost.sandbox.base import SandboxError

OWN = "/opt/milepost"
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
PATH = (f"{OWN}/packages/bin", f"{OWN}/bin", *SYSTEM_PATH)


def etc_files(user: int, group: int) -> dict[str, str]:
    """Stand-ins for the host's, by name."""
    name = "user" if user else "root"
    return {
        "passwd": f"{name}:x:{user}:{group}::/state/home:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
        "group": f"{name}:x:{group}:\nnogroup:x:65534:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
    }


def refuse_link(target: Path, *, inside: Path, outside: Path) -> None:
    """The host's folder `outside` is mounted at `inside`. No link in it may lie on the way to `target`."""
    if inside in target.parents and (point := outside / target.relative_to(inside)) != point.resolve():
        raise SandboxError(f"Cannot mount {target}: {point} leads through a link. Remove the link.")
