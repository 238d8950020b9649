"""Having the kernel tell us of each system call that may change a file, before it runs (seccomp_unotify(2)).

It needs no privileges, and sees every program, whatever its language and however it is linked.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
from collections.abc import Callable
from typing import NamedTuple


class SystemCall(NamedTuple):
    x86_64: int
    aarch64: int | None
    paths: tuple[tuple[int | None, int | None], ...]
    """For each path, the positions among the arguments of its folder's descriptor and of its name."""
    follows: bool = False
    """It acts on what a link leads to."""
    moves: bool = False
    flags: int | None = None
    """The position of the flags that say whether it opens for writing."""


_PLAIN, _AT = ((None, 0),), ((0, 1),)
_CALLS = {
    "open": SystemCall(2, None, _PLAIN, follows=True, flags=1),
    "openat": SystemCall(257, 56, _AT, follows=True, flags=2),
    "openat2": SystemCall(437, 437, _AT, follows=True),
    "creat": SystemCall(85, None, _PLAIN, follows=True),
    "truncate": SystemCall(76, 45, _PLAIN, follows=True),
    "chmod": SystemCall(90, None, _PLAIN, follows=True),
    "fchmod": SystemCall(91, 52, ((0, None),)),
    "fchmodat": SystemCall(268, 53, _AT, follows=True),
    "fchmodat2": SystemCall(452, 452, _AT, follows=True),
    "mkdir": SystemCall(83, None, _PLAIN),
    "mkdirat": SystemCall(258, 34, _AT),
    "mknod": SystemCall(133, None, _PLAIN),
    "mknodat": SystemCall(259, 33, _AT),
    "rmdir": SystemCall(84, None, _PLAIN),
    "unlink": SystemCall(87, None, _PLAIN),
    "unlinkat": SystemCall(263, 35, _AT),
    "symlink": SystemCall(88, None, ((None, 1),)),
    "symlinkat": SystemCall(266, 36, ((1, 2),)),
    "link": SystemCall(86, None, ((None, 1),)),
    "linkat": SystemCall(265, 37, ((2, 3),)),
    "rename": SystemCall(82, None, ((None, 0), (None, 1)), moves=True),
    "renameat": SystemCall(264, 38, ((0, 1), (2, 3)), moves=True),
    "renameat2": SystemCall(316, 276, ((0, 1), (2, 3)), moves=True),
}
_MACHINES = {"x86_64": (0xC000003E, 317), "aarch64": (0xC00000B7, 277)}
"""AUDIT_ARCH, and the number of seccomp itself."""
_IO_URING_SETUP = 425
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_LOAD, _IF_EQUAL, _IF_ANY, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE, _NO_NEW_PRIVILEGES = 1, 8, 32, 38
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_AT_FDCWD = -100


class Attempt(NamedTuple):
    thread: int
    number: int
    paths: list[str] | None
    """Absolute, and through no link. None if the process may not be read."""
    moves: bool


class Traps:
    """Set on the calling thread, and on every thread and process that it starts from now on."""

    def __init__(self) -> None:
        """Raises OSError where the system does not allow it."""
        system = os.uname()
        version = tuple(int(part) for part in system.release.split(".")[:2] if part.isdecimal())
        # Before Linux 5.5 a call that was held could not be let through.
        if system.machine not in _MACHINES or version < (5, 5):
            raise OSError(errno.ENOSYS, "Calls cannot be trapped here")
        numbers = {name: getattr(call, system.machine) for name, call in _CALLS.items()}
        self._names = {number: name for name, number in numbers.items() if number is not None}
        architecture, seccomp = _MACHINES[system.machine]
        code = self._filter(architecture)
        instructions = ctypes.create_string_buffer(code)
        program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
        libc = ctypes.CDLL(None, use_errno=True)
        libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):  # The first needs Linux 5.19.
            self.fd: int = libc.syscall(*map(ctypes.c_long, (seccomp, _SET_FILTER, flags)), program)
            if self.fd >= 0:
                return
        raise OSError(ctypes.get_errno(), "Calls cannot be trapped here")

    def let_through(self, look: Callable[[Attempt], None]) -> None:
        """Take the next call that is held, show it to `look`, and let it run."""
        notice = bytearray(80)
        try:
            fcntl.ioctl(self.fd, _RECEIVE, notice)
        except OSError:  # Its process was killed or signalled meanwhile.
            return
        key, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
        name = self._names[number]
        try:
            look(Attempt(thread, number, _paths(thread, name, arguments), _CALLS[name].moves))
        finally:
            try:  # noqa: SIM105
                fcntl.ioctl(self.fd, _SEND, struct.pack("QqiI", key, 0, 0, _CONTINUE))
            except OSError:
                pass

    def _filter(self, architecture: int) -> bytes:
        allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
        code = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), allow, (_LOAD, 0, 0, 0)]
        # A ring opens files with no system call. Its users fall back on those, as they do under Docker.
        code += [(_IF_EQUAL, 0, 1, _IO_URING_SETUP), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
        for number, name in self._names.items():
            body = [notify]
            if (flags := _CALLS[name].flags) is not None:
                body = [(_LOAD, 0, 0, 16 + 8 * flags), (_IF_ANY, 0, 1, _WRITING), notify, allow]
            code += [(_IF_EQUAL, 0, len(body), number), *body]
        return b"".join(struct.pack("HBBI", *line) for line in [*code, allow])


def _paths(thread: int, name: str, arguments: list[int]) -> list[str] | None:
    call, found = _CALLS[name], []
    try:
        memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        try:
            if name == "openat2" and not struct.unpack("Q", os.pread(memory, 8, arguments[2]))[0] & _WRITING:
                return []
            for folder, text in call.paths:
                fd = _AT_FDCWD if folder is None else ctypes.c_int(arguments[folder]).value
                given = b"" if text is None else os.pread(memory, 4096, arguments[text]).partition(b"\0")[0]
                found.append(_resolved(thread, fd, os.fsdecode(given), call.follows))
        finally:
            os.close(memory)
    except PermissionError:
        return None
    except (OSError, OverflowError, struct.error):  # The call itself is about to fail in the same way.
        return []
    return found


def _resolved(thread: int, fd: int, given: str, follows: bool) -> str:
    process = f"/proc/{thread}"
    for own, theirs in (("/proc/self/", f"{process}/"), ("/dev/fd/", f"{process}/fd/")):
        if given.startswith(own):
            given = theirs + given.removeprefix(own)
    if not given.startswith("/"):
        start = os.readlink(f"{process}/cwd" if fd == _AT_FDCWD else f"{process}/fd/{fd}")  # noqa: PTH115
        given = f"{start}/{given}"
    folder, _, last = given.rstrip("/").rpartition("/")
    if follows or last in (".", ".."):
        return os.path.realpath(given)
    return f"{os.path.realpath(folder or '/').rstrip('/')}/{last}"
