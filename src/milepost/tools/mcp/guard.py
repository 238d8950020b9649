"""Runs a stdio server, and ends its whole process group when the server or Milepost has gone.

A script for POSIX, started as the leader of a new group: guard.py PARENT_PID COMMAND [ARGUMENT]...
Many servers ignore the end of their input, and a killed Milepost cannot clean up after itself.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def main(parent: int, command: list[str]) -> None:
    # A handler, since the server would inherit SIG_IGN.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}. Install it, or give its full path.")
    # Only the server may hold the pipes, so that its death closes them.
    os.close(0)
    os.close(1)
    while server.poll() is None and os.getppid() == parent:
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.5)
    os.killpg(os.getpid(), signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        server.wait(2)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
