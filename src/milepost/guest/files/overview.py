"""Short listings of folders. Runs at the start of every run, so it imports nothing heavy."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, count
from pathlib import Path

from ..listing import INSTRUCTIONS, MAX_ENTRIES, entry_line, printable, walk
from ..paths import version_of
from ..text.encoding import detect_file

_BY_SEARCHING = "Find values with re.findall(pattern, text) or with `in`, never with split() or startswith()."
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".jsonl", ".ndjson")
_FEW = 8
_QUICK_WORKBOOK = 2 * 2**20
_TEXTS = (".md", ".txt", ".rst", ".json", ".data", ".dat", ".log", ".xml", ".sql", "")
_PRIVATE = re.compile(r"secret|credential|password|token|^id_|(?<![a-z])(api|access)?_?keys?(?![a-z])")


def overview(budget: int, tables: bool = True) -> dict[str, str]:
    """The working directory's files with their sizes, then a look into a few tables and texts.

    `plain` is for a small model, which does best when the lines that load the tables come first.
    """
    root = Path()
    paths = walk(root)
    if not paths:
        return dict.fromkeys(("full", "plain"), "The workspace is empty.")
    files = [path for path in paths if os.path.isfile(path) and not path.is_symlink()]  # noqa: PTH113
    chosen = sorted(filter(_worth_a_look, files), key=_interest)[:4]
    room = budget - min(len(_listing(paths, root, budget)) + 150, budget // 4)
    waiting = sum(map(_is_table, chosen))
    loaded: dict[Path, str] = {}
    texts: list[str] = []
    previews: list[str] = []
    sheets: list[str] = []
    for path in chosen:
        text, plain = _table(path, room // min(waiting, 3)) if tables and _is_table(path) else ("", "")
        waiting -= _is_table(path)
        text = text or preview(path, root)
        # A larger model is better served by the lines themselves.
        plain = plain or (_table(path, room)[1] if tables and _is_log(path) else "")
        if text and len(text) + 2 <= room:
            cells = _cells(path, budget // len(chosen)) if tables else ""
            sheets += [cells] * bool(cells)
            previews.append(text)
            room -= len(text) + 2
            loaded |= {path: plain} if plain else {}
            texts += [] if plain else [text]
    room = budget - sum(len(text) + 2 for text in previews)
    listing = _listing(paths, root, room)
    full = "\n\n".join([listing, *previews, *sheets])
    others = [f"All files:\n{listing}", *texts] if len(paths) > len(loaded) else []
    if not loaded and len(paths) == len(texts) == 1 and chosen[0].suffix.lower() in (".log", ".txt"):
        return {"full": full, "plain": f"{_as_lines(chosen[0], root)}\n{texts[0]}\n{_BY_SEARCHING}"}
    return {"full": full, "plain": "\n\n".join([_together(loaded), *others]) if loaded else full}


def _as_lines(path: Path, root: Path) -> str:
    from ..tables.table import literal

    encoding = detect_file(path, scan=2**20)
    how = f", encoding={literal(encoding.label)}" if encoding and encoding.label != "utf-8" else ""
    name = literal(str(path.relative_to(root)))
    return f"```python\ntext = open({name}{how}).read()\nlines = text.splitlines()\n```"


def _together(tables: dict[Path, str]) -> str:
    """One block that loads them all, and then each one's columns. Several are named after their files."""
    code: list[str] = []
    accounts: list[str] = []
    columns: dict[str, set[str]] = {}
    for number, (path, plain) in enumerate(tables.items(), 1):
        name = f"df_{path.stem.lower()}" if len(tables) > 1 else "df"
        name = name if name.isidentifier() and name not in columns else f"df{number}"
        block, _, account = plain.removeprefix("```python\n").partition("\n```\n")
        code += re.sub(r"(?<![^\s(])df(?= = |\[)", name, block, flags=re.M).split("\n")
        accounts.append(re.sub(r"^df(?= has )", name, account, flags=re.M))
        columns[name] = set(re.findall(r'^("[^"\n]*"): ', account, flags=re.M))
    joins = [
        f"To use columns of both, first join them: {one}.merge({other}, on={min(shared)})"
        for one, other in combinations(columns, 2)
        if len(shared := columns[one] & columns[other]) == 1
    ]
    return "\n".join(["```python", *dict.fromkeys(code), "```", *accounts, *joins])


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLES


def _is_log(path: Path) -> bool:
    if path.suffix.lower() not in (".log", ".txt"):
        return False
    from ..tables.logs import is_log

    try:
        encoding = detect_file(path, scan=2**20)
        return encoding is not None and is_log(path, encoding)
    except OSError:
        return False


def _table(path: Path, room: int) -> tuple[str, str]:
    try:
        return _glance(path, room - 2, version_of(path)) if room > 400 else ("", "")
    except Exception:  # A damaged file must not cost the whole overview; inspect_table names the cause.
        return "", ""


@lru_cache(maxsize=8)
def _glance(path: Path, room: int, version: object) -> tuple[str, str]:
    """The planner and then the actor are shown the same files."""
    from ..tables import glance

    return glance(path, room)


def _cells(path: Path, room: int) -> str:
    """A workbook's cells under their addresses, which editing needs. They have a budget of their own."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or path.stat().st_size > _QUICK_WORKBOOK:
        return ""
    from ..workbooks import view

    try:
        text, is_whole = (
            view.outline(data, room) if (data := view.in_full(path, _QUICK_WORKBOOK)) else ("", False)
        )
    except Exception:  # As for a table.
        return ""
    heading = f"{'All' if is_whole else 'Some'} cells of {printable(path)}{'' if is_whole else ' (read_file has all)'}:"
    return text and f"{heading}\n{text}"[: room + 200]


def _listing(paths: list[Path], root: Path, room: int) -> str:
    lines: list[str] = []
    room -= 150
    if sum(len(str(path)) + 10 for path in paths) > room:
        # Where not all fits, each folder shows a few entries before any shows more.
        places: dict[Path, Iterator[int]] = defaultdict(count)
        paths = sorted(paths, key=lambda path: path.parent != root and next(places[path.parent]) // _FEW)
    for path in paths:
        line = entry_line(path, root)
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    rest = paths[len(lines) :]
    lines.sort()
    if rest:
        kinds = Counter(printable(path.suffix)[:12] for path in rest if path.suffix).most_common(4)
        among = ", ".join(f"{number} {suffix}" for suffix, number in kinds)
        at_least = "at least " if len(paths) >= MAX_ENTRIES else ""
        lines.append(f"... and {at_least}{len(rest)} more" + (f" ({among})" if among else ""))
    return "\n".join(lines)


def _worth_a_look(path: Path) -> bool:
    # Hidden files and the like often hold credentials, which nobody asked to send to a model.
    private = path.name.startswith((".", "~$")) or _PRIVATE.search(path.name.lower())
    suffix = path.suffix.lower()
    known = suffix in _TABLES + _TEXTS if suffix else path.name.lower() == "readme"
    return known and not private and path.name not in INSTRUCTIONS


def _interest(path: Path) -> int:
    return 0 if _is_table(path) else 1 if path.stem.lower() == "readme" else 2


def preview(path: Path, root: Path) -> str:
    """A text file's first lines under a heading; empty for any other file."""
    try:
        encoding = detect_file(path, scan=2**20)
        if encoding is None:
            return ""
        with encoding.open(path) as stream:
            lines = [line for line in stream.read(8192).split("\n") if line.strip()][:4]
    except OSError:
        return ""
    note = "" if encoding.label == "utf-8" else f" (encoding {encoding.label})"
    shown = [line if len(line) <= 160 else line[:160] + "..." for line in lines]
    return "\n".join([f"{printable(path.relative_to(root))}{note} begins:", *shown]) if lines else ""
