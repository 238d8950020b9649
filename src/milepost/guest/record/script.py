"""The record of a script that the shell tool started. It is added to a file, as one line, when the script ends."""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FrameType

from .recorder import recorder

_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"\\]?(\w+)[^\n]*\n(.*?)\n\s*\1\b", re.DOTALL)


@cache
def begin(path: str, workspace: str, command: str) -> None:
    recorder.install(vars(sys.modules["__main__"]), workspace)
    recorder.begin(_source(command))
    write, process = sys.stdout.write, os.getpid()

    def write_and_note(text: str) -> int:
        written = write(text)
        recorder.printed(text)
        return written

    def finish() -> None:
        if os.getpid() == process:
            with suppress(Exception), Path(path).open("a") as file:
                file.write(json.dumps(recorder.finish(scope=f"{process}:")) + "\n")

    atexit.register(finish)
    sys.stdout.write = write_and_note  # type: ignore[method-assign]


def _source(command: str) -> str:
    """Empty if it cannot be had. The whole script is then one statement."""
    if sys.argv[0] == "-c":
        return sys.orig_argv[-len(sys.argv)]
    if (file := Path(recorder.variables.get("__file__", ""))).is_file():
        return file.read_text("utf-8-sig", errors="replace")
    frame: FrameType = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
    for _, text in _HERE_DOCUMENT.findall(command):
        with suppress(SyntaxError):
            if compile(text, "<stdin>", "exec", dont_inherit=True).co_code == frame.f_code.co_code:
                return str(text)
    return ""
