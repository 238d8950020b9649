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
from contextlib import redirect_stdout, suppress
from functools import wraps
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, NoReturn

from .. import recipes, scripting
from ..bulk import USUAL_THRESHOLDS
from ..record.recorder import recorder
from ..record.start import follow_libraries
from ..text.encoding import decode
from ..text.numbers import numbers_in
from .shapes import for_a_script
from .values import values_in

_SHARED = {
    "pandas": r"\b(?:import|from) +(?:\w+, *)*pandas\b|\bread_table\(",
    "openpyxl": r"read_excel|openpyxl",
}
_LONGEST_OUTPUT, _MOST_PRINTED = 200_000, 2000
Orders = dict[str, list[list[str]]]


class _Job:
    def __init__(self, name: str, source: str, orders: Orders, role: str, folder: str) -> None:
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.line, theirs = Pipe()
        self.failure: dict[str, Any] = {}
        gc.freeze()
        if (pid := os.fork()) == 0:
            gc.set_threshold(*USUAL_THRESHOLDS)
            os.setsid()
            os.dup2(self.output.fileno(), 1)
            os.dup2(self.errors.fileno(), 2)
            _become(name, source, theirs, orders, role, folder)
        self.pid = pid
        theirs.close()

    def next(self) -> dict[str, Any]:
        try:
            # A process that the script has left behind may hold the line open.
            while not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                if wait([self.line], 0.2):
                    try:
                        request = json.loads(self.line.recv_bytes())
                    except (EOFError, ConnectionError):
                        ended = os.waitpid(self.pid, 0)
                        break
                    if "failure" not in request:
                        return {"request": request}
                    self.failure = request["failure"]
                    self.line.send_bytes(b"{}")
        except KeyboardInterrupt:
            self.failure = {"kind": "time"}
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
            output = decode(self.output.read(_LONGEST_OUTPUT))
            return {"ok": ok, "output": output, "errors": errors, "failure": self.failure}


_jobs: list[_Job] = []


def import_shared(source: str) -> None:
    """Once, here, and not in each fork."""
    for library, use in _SHARED.items():
        if re.search(use, source):
            importlib.import_module(library)


def start(name: str, source: str, orders: Orders, role: str = "check", folder: str = ".") -> dict[str, Any]:
    """Returns the job's first `request`, or its result. `orders` has each input's columns as expected.

    A `script` ends by sending its record, and an `audit` its values. A `trial` and a `check` send nothing.
    """
    import_shared(source if name.endswith(".py") else "")
    _jobs[:] = [_Job(name, source, orders, role, folder)]
    return _jobs[0].next()


def reply(answer: dict[str, Any]) -> dict[str, Any]:
    _jobs[0].line.send_bytes(json.dumps(answer).encode())
    return _jobs[0].next()


def _become(name: str, source: str, line: Connection, orders: Orders, role: str, folder: str) -> NoReturn:
    def ask(request: dict[str, Any]) -> dict[str, Any]:
        line.send_bytes(json.dumps(request, default=str).encode())
        return dict(json.loads(line.recv_bytes()))

    code, main = 1, types.ModuleType("__main__")
    try:
        os.chdir(folder)
        if name.endswith(".sh"):
            os.execvp("bash", ["bash", "-c", source])
        recipes._ask = ask
        guest: Any = importlib.import_module("..", recipes.__name__)
        if "read_table" in source:
            guest.read_table = for_a_script(guest.read_table, orders)
        for tool in guest.__all__ if role in ("script", "trial") else ():
            if tool in vars(scripting):
                setattr(guest, tool, _aside(getattr(guest, tool)))
        atexit._clear()
        worker, sys.modules["__main__"], sys.argv = sys.modules["__main__"], main, [name]  # noqa: F841
        sys.path.insert(0, str(Path.cwd()))
        main.__file__ = str(Path(name).absolute())
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        if role == "audit":
            ask({"kind": "values", **_audit(name, source, vars(main))})
        else:
            if role == "script":
                _begin_record(source, vars(main))
            try:
                exec(compile(source, name, "exec", dont_inherit=True), vars(main))
            finally:
                if role == "script":
                    ask({"kind": "record", "record": recorder.finish()})
        code = 0
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
            ask({"failure": _failure(stop, name)})
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
        lines = [f"{name}, line {frame.lineno}: {(frame.line or '')[:200]}\n" for frame in frames[-3:]]
        print("".join([*dict.fromkeys(lines), *traceback.format_exception_only(error)]), file=sys.stderr)
        ask({"failure": _failure(error, name)})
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


def _aside(tool: Callable[..., None]) -> Callable[..., None]:
    """What a tool prints is for a model, while what a script prints is the person's answer."""

    @wraps(tool)
    def call(*arguments: Any, **options: Any) -> None:
        with redirect_stdout(sys.stderr):
            tool(*arguments, **options)

    return call


def _failure(error: BaseException, program: str) -> dict[str, Any]:
    """What went wrong as facts, which the host puts into words."""
    name: object = None
    match error:
        case (
            KeyError(args=(name,))
            | FileNotFoundError(filename=name)
            | AttributeError(name=name)
            | ImportError(name=name)
        ):
            kind = "lookup" if name else ""
        case AssertionError(args=(str(name),)) | SystemExit(code=name):
            kind = "stated"
        case IndexError() | StopIteration():
            kind = "no_rows"
        case ZeroDivisionError():
            kind = "zero"
        case _:
            kind = "value" if isinstance(error, ValueError | TypeError) else ""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == program]
    return {"kind": kind, "name": str(name)[:200], "line": lines[-1] if lines else 0}


def _begin_record(source: str, variables: dict[str, Any]) -> None:
    recorder.install(variables, str(Path.cwd()))
    if "pandas" in sys.modules:
        importlib.import_module("..record.frames", __package__).install()
    follow_libraries()
    write = sys.stdout.write

    def write_and_note(text: str) -> int:
        recorder.printed(text)
        return write(text)

    sys.stdout.write = write_and_note  # type: ignore[method-assign]
    recorder.begin(source)


def _audit(name: str, source: str, variables: dict[str, Any]) -> dict[str, Any]:
    """A statement that fails, as on a name that this month lacks, costs only the values that depend on it."""
    printed: list[tuple[str, str, Any]] = []
    errors, zipped = [], dict[str, Any]()

    def zip_and_keep(*lists: Any, strict: bool = False) -> Any:
        """Paired with the letters of the saved run's blanks, a longer list would lose its end."""
        zipped.update({f"zip.{place}.{at}": each for at, each in enumerate(lists)})
        return zip(*lists, strict=strict)

    variables["zip"] = zip_and_keep
    for place, statement in enumerate(ast.parse(source).body):
        start = os.lseek(1, 0, os.SEEK_END)
        try:
            exec(compile(ast.Module([statement], []), name, "exec", dont_inherit=True), variables)
        except Exception as error:
            errors.append(_failure(error, name))
            # What it was about to change must not pass for its result.
            for target in getattr(statement, "targets", ()):
                variables.pop(getattr(target, "id", ""), None)
        sys.stdout.flush()
        numbers = numbers_in(decode(os.pread(1, 20_000, start)))
        printed += [(f"print {place}", f"#{at}", number) for at, number in enumerate(numbers)]
    return {
        "values": [*values_in(variables), *values_in(zipped), *printed[-_MOST_PRINTED:]],
        "errors": errors,
    }
