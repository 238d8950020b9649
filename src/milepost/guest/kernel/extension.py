"""Makes the kernel suit a reader who sees only text."""

from __future__ import annotations

import difflib
import importlib
import re
import site
import sys
import time
import traceback
import warnings
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import engines
from ..record.recorder import recorder
from ..record.start import OnImport, follow_libraries

_CLOCK_TICK = 10_000_000
"""Nanoseconds by which the time of a file may lag."""
_PANDAS = {"width": 200, "max_columns": 50, "max_colwidth": 100, "max_rows": 100, "min_rows": 20}


def _widen(pandas: Any) -> None:
    for option, value in _PANDAS.items():
        pandas.set_option(f"display.{option}", value)


def _keep_plots_inline(matplotlib: Any) -> None:
    """Models ask for Agg out of habit, and then show() would show nothing. Inline plots use Agg too."""
    use = matplotlib.use

    def use_unless_agg(backend: str, **options: Any) -> None:
        if backend.lower() != "agg":
            use(backend, **options)

    matplotlib.use = use_unless_agg


def _path_files() -> set[Path]:
    return {path for folder in site.getsitepackages() for path in Path(folder).glob("*.pth")}


def short_traceback(error: BaseException, shell: Any) -> list[str]:
    """The frames of the model's own code, then the error. Library frames rarely help."""
    modules = (traceback.__file__, sys.modules["IPython"].__path__[0])
    libraries = tuple(f"{folder}/" for folder in (sys.prefix, *(Path(path).parent for path in modules)))
    frames = []
    for frame in traceback.extract_tb(error.__traceback__):
        cell = shell.compile.format_code_name(frame.filename)
        if cell or (frame.filename.startswith("/") and not frame.filename.startswith(libraries)):
            where = "Cell" if cell else frame.filename
            inside = "" if frame.name == "<module>" else f", in {frame.name}"
            frames.append(f"{where} line {frame.lineno}{inside}: {(frame.line or '')[:200]}")
    if len(frames) > 8:
        frames[3:-4] = [f"... {len(frames) - 7} more calls ..."]
    message = "".join(traceback.format_exception_only(error)).rstrip()
    return [*frames, message if len(message) < 2000 else f"{message[:1500]} ... {message[-400:]}"]


def column_hint(error: BaseException, variables: dict[str, Any]) -> list[str]:
    """After a wrong column name, the real ones of the tables that the failing line uses."""
    pandas = sys.modules.get("pandas")
    frames = traceback.extract_tb(error.__traceback__)
    if not pandas or not isinstance(error, KeyError) or not error.args:
        return []
    if not any("/pandas/" in frame.filename for frame in frames):
        return []
    lines = (frame.line or "" for frame in frames if "/site-packages/" not in frame.filename)
    hints = []
    for name in dict.fromkeys(re.findall(r"\w+", " ".join(lines))):
        if isinstance(table := variables.get(name), pandas.DataFrame):
            columns = {str(column).lower(): column for column in table.columns[:2000]}
            if str(error.args[0]) in map(str, columns.values()):
                continue
            shown = f"{list(table.columns[:40])}"[:1000] + " ..." * (len(columns) > 40)
            wrong = str(error.args[0]).lower()[:200]
            # "sales 2024" is close to "sales 2023", and is another column.
            alike = [column for column in columns if re.findall(r"\d+", column) == re.findall(r"\d+", wrong)]
            close = difflib.get_close_matches(wrong, alike, n=1)
            guess = f" Did you mean {columns[close[0]]!r}?" if close else ""
            hints.append(f"The columns of {name} are {shown}.{guess}")
    return hints[:2]


def attribute_hint(error: BaseException) -> list[str]:
    """After a function that a module lacks, the nearest that it has."""
    if not isinstance(error, AttributeError) or not isinstance(error.obj, ModuleType) or not error.name:
        return []
    public = [name for name in vars(error.obj) if not name.startswith("_")]
    close = difflib.get_close_matches(error.name, public, n=4, cutoff=0.5)
    return [f"Similar names in {error.obj.__name__}: {', '.join(close)}."] if close else []


def account_of(error: BaseException, shell: Any) -> list[str]:
    return short_traceback(error, shell) + column_hint(error, shell.user_ns) + attribute_hint(error)


def _keep_record(shell: Any) -> None:
    """Each cell's record goes back with its reply."""
    format_value = shell.display_formatter.format

    def format_and_note(*args: Any, **options: Any) -> Any:
        formats = format_value(*args, **options)
        recorder.printed(formats[0].get("text/plain", ""))
        return formats

    def finish(result: Any) -> None:
        try:
            record = recorder.finish(result.error_before_exec or result.error_in_exec)
        except Exception:
            record = {"unfollowed": ["failed"]}
        shell.payload_manager.write_payload({"source": "record", "record": record})
        if engines.wanted:
            wants = {"name": min(engines.wanted), "system": engines.system()}
            shell.payload_manager.write_payload({"source": "wants", "wants": wants})
            engines.wanted.clear()

    shell.display_formatter.format = format_and_note
    shell.events.register("pre_run_cell", lambda info: recorder.begin(info.transformed_cell or ""))
    shell.events.register("post_run_cell", finish)
    recorder.install(shell.user_ns, str(Path.cwd()))
    follow_libraries()


class _OwnModules:
    """The workspace's modules can be imported, after all libraries. One that has been edited is read again."""

    def __init__(self) -> None:
        self._root, self._since = Path.cwd(), 0
        sys.path += [str(self._root), str(self._root / "src")]

    def forget_edited(self, _: object) -> None:
        modules = ((name, module) for name, module in sys.modules.items() if type(module) is ModuleType)
        files = {name: str(vars(module).get("__file__")) for name, module in modules}
        own = {
            name: Path(file)
            for name, file in files.items()
            if file.startswith(f"{self._root}/") and "/site-packages/" not in file
        }
        if any(not file.exists() or file.stat().st_ctime_ns > self._since for file in own.values()):
            for name in own:  # All, since one may hold what it imported from another.
                del sys.modules[name]

    def note_time(self, _: object) -> None:
        self._since = time.time_ns() - _CLOCK_TICK


def install(shell: Any) -> None:
    known = _path_files()

    def notice_new_packages(_: object) -> None:
        for path in _path_files() - known:
            known.add(path)
            site.addpackage(str(path.parent), path.name, None)
        importlib.invalidate_caches()

    shell.InteractiveTB.set_mode("Minimal")
    shell.events.register("pre_run_cell", notice_new_packages)
    own = _OwnModules()
    shell.events.register("pre_run_cell", own.forget_edited)
    shell.events.register("post_run_cell", own.note_time)
    # IPython's own exit() would end the kernel, and a script pasted into a cell often calls it.
    shell.user_ns.update(exit=sys.exit, quit=sys.exit)
    warnings.filterwarnings("ignore", "To exit: use")
    warnings.filterwarnings("ignore", "The default engine for reading")
    shell._tee = lambda channel: nullcontext()  # IPython would keep a copy of everything printed.
    sys.meta_path.insert(0, OnImport({"pandas": _widen, "matplotlib": _keep_plots_inline}))
    _keep_record(shell)
