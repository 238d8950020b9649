"""Runs a script or a check in a fork of this process, and passes its requests to the host."""

from __future__ import annotations

import ast
import atexit
import gc
import importlib
import json
import linecache
import os
import re
import signal
import sys
import tempfile
import traceback
import types
from collections.abc import Callable
from contextlib import suppress
from itertools import count, islice
from multiprocessing.connection import Connection, Pipe, wait
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

from .. import recipes
from ..text.encoding import decode
from .shapes import for_a_script

_SHARED = {
    "pandas": r"\b(?:import|from) +(?:\w+, *)*pandas\b|\bread_table\(",
    "openpyxl": r"read_excel|openpyxl",
}
_LONGEST_OUTPUT, _MOST_PRINTS = 200_000, 100


class _Job:
    def __init__(self, name: str, source: str, orders: dict[str, list[list[str]]]) -> None:
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.line, theirs = Pipe()
        gc.freeze()
        if (pid := os.fork()) == 0:
            os.setsid()
            os.dup2(self.output.fileno(), 1)
            os.dup2(self.errors.fileno(), 2)
            _become(name, source, theirs, orders)
        self.pid = pid
        theirs.close()

    def next(self) -> dict[str, Any]:
        try:
            # A process that the script has left behind may hold the line open.
            while not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                if wait([self.line], 0.2):
                    try:
                        return {"request": json.loads(self.line.recv_bytes())}
                    except (EOFError, ConnectionError):
                        ended = os.waitpid(self.pid, 0)
                        break
        except KeyboardInterrupt:
            return self._result(False, "It ran out of time.")
        code = os.waitstatus_to_exitcode(ended[1])
        return self._result(code == 0, f"Exit code {code}." if code not in (0, 1) else "")

    def _result(self, ok: bool, ending: str) -> dict[str, Any]:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        with self.output, self.errors, self.line:
            self.output.seek(0)
            self.errors.seek(max(0, os.fstat(self.errors.fileno()).st_size - 3000))
            errors = f"{decode(self.errors.read()).strip()}\n{ending}".strip()
            return {"ok": ok, "output": decode(self.output.read(_LONGEST_OUTPUT)), "errors": errors}


_jobs: list[_Job] = []


def start(name: str, source: str, orders: dict[str, list[list[str]]]) -> dict[str, Any]:
    """Returns the job's first `request`, or its result. `orders` has each input's columns as expected."""
    for library, use in _SHARED.items():
        if name.endswith(".py") and re.search(use, source):
            importlib.import_module(library)
    _jobs[:] = [_Job(name, source, orders)]
    return _jobs[0].next()


def reply(answer: dict[str, Any]) -> dict[str, Any]:
    _jobs[0].line.send_bytes(json.dumps(answer).encode())
    return _jobs[0].next()


def _become(name: str, source: str, line: Connection, orders: dict[str, list[list[str]]]) -> NoReturn:
    def ask(request: dict[str, Any]) -> dict[str, Any]:
        line.send_bytes(json.dumps(request, default=str).encode())
        return dict(json.loads(line.recv_bytes()))

    code, main = 1, types.ModuleType("__main__")
    try:
        if name.endswith(".sh"):
            os.execvp("bash", ["bash", "-c", source])
        recipes._ask = ask
        if "read_table" in source:
            guest: Any = importlib.import_module("..", recipes.__name__)
            guest.read_table = for_a_script(guest.read_table, orders)
        atexit._clear()
        worker, sys.modules["__main__"], sys.argv = sys.modules["__main__"], main, [name]  # noqa: F841
        sys.path.insert(0, str(Path.cwd()))
        main.__file__ = str(Path(name).absolute())
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        vars(main)["print"] = _reporting_print(source, ask)
        exec(compile(source, name, "exec", dont_inherit=True), vars(main))
        code = 0
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
        lines = [f"{name}, line {frame.lineno}: {(frame.line or '')[:200]}\n" for frame in frames[-3:]]
        print("".join([*dict.fromkeys(lines), *traceback.format_exception_only(error)]), file=sys.stderr)
    finally:
        try:
            # Files that the script left open are written only when their objects go.
            atexit._run_exitfuncs()
            vars(main).clear()
            gc.collect()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)


def _reporting_print(source: str, report: Callable[[dict[str, Any]], object]) -> Callable[..., None]:
    """A `print` that also reports each bare number under the expression that gave it, as nothing else names it."""
    calls = {
        (node.end_lineno, node.end_col_offset): node.args
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and not any(isinstance(each, ast.Starred) for each in node.args)
    }
    made = count()

    def print_(*values: Any, **options: Any) -> None:
        print(*values, **options)
        if next(made) < _MOST_PRINTS and "file" not in options:
            caller = sys._getframe(1)
            _, line, _, column = next(islice(caller.f_code.co_positions(), caller.f_lasti // 2, None))
            for node, value in zip(calls.get((line, column), ()), values, strict=False):
                if isinstance(value, Real) and not isinstance(value, bool):
                    rounded = isinstance(node, ast.Call) and ast.unparse(node.func) == "round" and node.args
                    label = ast.unparse(node.args[0] if rounded and isinstance(node, ast.Call) else node)
                    report({"kind": "printed", "label": label[:60], "text": str(value)})

    return print_
