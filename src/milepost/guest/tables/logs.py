"""A log as a table: a row for each entry, with its time, level, source, named values and message."""

from __future__ import annotations

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any

from ..text.dates import moment
from ..text.encoding import Encoding
from ..text.numbers import PRINTED_DIGITS, plain_digits
from .profile import MAX_DISTINCT, in_brief
from .table import Column, DataTable, Effort, doubt, quoted, span

_SAMPLE = 2**15
_LONGEST_TITLE = 5
_MOST_COLUMNS = 30
_REQUEST = re.compile(
    r'(?P<ip>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "(?P<method>[A-Z]+) (?P<path>[^ "]+)[^"]*" (?P<status>\d{3}) '
    r'(?P<bytes>\d+|-)(?: "(?P<referrer>[^"]*)" "(?P<agent>[^"]*)")?(?P<rest>.*)'
)
_TIME = re.compile(
    r"(?P<before>\[?[A-Za-z]{4,8}\]?:? +|time=|ts=)?[\[\"]?"
    r"(?P<time>\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{3,9})?)?|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d)"
    r"(?:Z| UTC| ?[+-]\d\d:?\d\d)?[\]\"]?"
)
_LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|ERR|SEVERE|CRIT|CRITICAL|FATAL|调试|信息|警告|错误|严重"
_GAP = re.compile(r"(?:\s|\||-(?=\s))*")
_LEVEL = re.compile(rf"[\[【]((?i:{_LEVELS})) *[\]】]:?|({_LEVELS})(?:[:：]|(?=[\s|]|$))")
_SOURCE = re.compile(r"[\[【]([^\]】]{1,60})[\]】]:?|([\w./-]{1,60})(?:\[\d+\])?(?:: |：| +[-|] )")
_PAIR = re.compile(r'(?<![^\s,;，(\[])([^\W\d][\w.-]{0,30})=("[^"]*"|(?:[^\s,;，)\]]|(?<=\d),(?=\d))+)')
_ALIKE = ("ms|s|sec|seconds|min|毫秒|秒|分钟", "bytes|kB|KB|KiB|MB|MiB|GB|GiB")
_UNITS = "|".join([*_ALIKE, "%", "元"])
_AMOUNT = re.compile(
    rf"(?=[-\d.])(?<![A-Za-z\d.:_-])(?<!\d,)(-?(?!0\d|\d{{16}})(?:{PRINTED_DIGITS})) ?({_UNITS})?(?![A-Za-z\d])"
)
_ADDRESS = re.compile(r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
Entry = dict[str, str]


def is_log(path: Path, encoding: Encoding) -> bool:
    """Its lines begin with a time. So may a CSV file's, whatever it is called."""
    if path.suffix.lower() not in (".log", ".txt"):
        return False
    with encoding.open(path) as stream:
        lines = [line for line in stream.read(_SAMPLE).splitlines() if line.strip()]
    starts = [number for number, line in enumerate(lines) if _begins_entry(line)]
    if not starts or starts[0] > _LONGEST_TITLE or 5 * len(starts) < len(lines):
        return False
    first = _as_seen(lines[starts[0]])
    if not (stamp := _TIME.match(first)):
        return True
    if first[stamp.end() :].startswith((",", ";")):
        return False
    if starts[0] or path.suffix.lower() == ".txt":
        return not _fields(first).keys() <= {"time", "message"} and "\t" not in first
    return True


def inspect_log(path: Path, encoding: Encoding, effort: Effort) -> DataTable:
    deadline, size = time.monotonic() + effort.seconds, path.stat().st_size
    seen: dict[str, _Values] = defaultdict(_Values)
    first: list[Entry] = []
    rows = examined = read = joined = 0
    estimated = False
    for text in _entries(path, encoding):
        if rows == examined and rows * len(seen) < effort.cells and time.monotonic() < deadline:
            entry = _fields(text)
            examined, read, joined = examined + 1, read + len(text.encode()) + 1, joined + text.count("\n")
            first += [entry][: 5 - len(first)]
            for name, value in entry.items():
                if name in seen or len(seen) < MAX_DISTINCT:
                    seen[name].add(value, name == "time")
        elif size > effort.size:
            rows, estimated = int(float(f"{size * examined / read:.2g}")), True
            break
        rows += 1
    commonest = sorted(seen, key=lambda name: -seen[name].count)[:_MOST_COLUMNS]
    kept = {name: values for name, values in seen.items() if name in commonest}
    columns = [values.column(name, examined) for name, values in kept.items()]
    columns.append(Column("line", "str", 0, "the whole entry, as written"))
    first_rows = [[entry.get(name, "") for name in kept] for entry in first]
    notes = [f"{joined} lines without a time belong to the entry above them."] * bool(joined)
    if title := list(takewhile(lambda line: not _begins_entry(line), _lines(path, encoding))):
        notes.append(f"Left out, above the first entry: {', '.join(map(quoted, title))}.")
    warnings = [
        doubt(
            "table.several_units",
            f"Amounts come in several units, each in its own column: {', '.join(used)}.",
            units=", ".join(used),
        )
        for units in _ALIKE
        if len(used := [unit for unit in units.split("|") if unit in kept]) > 1
    ]
    table = DataTable("", rows, columns, first_rows, examined, estimated, notes=notes, warnings=warnings)
    table.read = partial(_frame, path, encoding, kept)
    return table


def _lines(path: Path, encoding: Encoding) -> Iterator[str]:
    with encoding.open(path) as stream:
        yield from (line.rstrip("\r\n") for line in stream if line.strip())


def _begins_entry(line: str) -> bool:
    line = _as_seen(line)
    return bool(_TIME.match(line) or _REQUEST.match(line))


def _as_seen(line: str) -> str:
    """Without a terminal's colours, or spaces that nobody can tell from others."""
    return _COLOUR.sub("", line).replace("\xa0", " ").rstrip()


def _entries(path: Path, encoding: Encoding) -> Iterator[str]:
    """A line with no time, as in a traceback, goes on from the line above."""
    lines: list[str] = []
    for line in dropwhile(lambda line: not _begins_entry(line), _lines(path, encoding)):
        if lines and (_begins_entry(line) or _REQUEST.match(lines[0])):
            yield "\n".join(lines)
            lines = []
        lines.append(line)
    yield "\n".join(lines)


def _fields(text: str) -> Entry:
    line = _as_seen(text.partition("\n")[0])
    if request := _REQUEST.match(line):
        entry = {name: value for name, value in request.groupdict().items() if value and value != "-"}
        return _in_message(entry.pop("rest", "").strip(), entry)
    if not (stamp := _TIME.match(line)):
        return {"message": line}
    entry, rest = {"time": stamp["time"]}, line[stamp.end() :]
    if stamp["time"][0].isalpha():
        entry["host"], _, rest = rest.strip().partition(" ")
    elif stamp["before"] and "=" not in stamp["before"]:
        rest = stamp["before"] + rest
    while rest := rest[_GAP.match(rest).end() :]:  # type: ignore[union-attr]
        level = None if "level" in entry else _LEVEL.match(rest)
        if not (found := level or (None if "source" in entry else _SOURCE.match(rest))):
            break
        entry["level" if level else "source"] = (found[1] or found[2]).strip()
        rest = rest[found.end() :]
    return _in_message(rest, entry)


def _in_message(message: str, entry: Entry) -> Entry:
    named: Entry = {}
    for name, value in _PAIR.findall(message):
        named.setdefault(name, value.strip('"'))
    prose = _PAIR.sub("", message)
    if address := _ADDRESS.search(prose):
        named.setdefault("ip", address[0])
    for number, unit in _AMOUNT.findall(prose):
        if unit:
            named.setdefault(unit, number)
    named |= {"message": message} if prose.strip(" ,;，") else {}
    return entry | {name: value for name, value in named.items() if name not in (*entry, "line") and value}


class _Values:
    def __init__(self) -> None:
        self.count = 0
        self.texts: Counter[str] = Counter()
        self.units: set[str | None] = set()
        """What follows each number. None stands for a value that is no number."""
        self.whole = True
        self.ends: list[Any] = []

    def add(self, text: str, is_time: bool) -> None:
        self.count += 1
        if len(self.texts) <= MAX_DISTINCT:
            self.texts[text] += 1
        amount = _AMOUNT.fullmatch(text)
        value = moment(text) if is_time else amount and float(plain_digits(amount[1]))
        if len(self.units) < 2:
            self.units.add(None if value is None else "" if is_time or not amount else amount[2] or "")
        self.whole &= "." not in text
        if value is not None:
            self.ends = [min([value, *self.ends]), max([value, *self.ends])]

    @property
    def is_typed(self) -> bool:
        return len(self.units) == 1 and None not in self.units

    def column(self, name: str, rows: int) -> Column:
        gaps = rows - self.count
        if not self.is_typed:
            return Column(name, "str", gaps, in_brief(self.texts))
        if name == "time":
            return Column(name, "datetime", gaps, " to ".join(f"{end:%Y-%m-%d %H:%M}" for end in self.ends))
        kind = "int" if self.whole and not gaps else "float"
        return Column(name, kind, gaps, " ".join([span(*self.ends), *filter(None, self.units)]))


def _frame(path: Path, encoding: Encoding, kept: dict[str, _Values]) -> Any:
    import pandas

    cells: dict[str, list[str | None]] = {name: [] for name in (*kept, "line")}
    for text in _entries(path, encoding):
        entry = _fields(text) | {"line": text}
        for name, column in cells.items():
            column.append(entry.get(name))
    frame = pandas.DataFrame(cells)
    for name, values in kept.items():
        if values.is_typed and name == "time":
            frame[name] = pandas.to_datetime([text and moment(text) for text in cells[name]])
        elif values.is_typed:
            digits = frame[name].str.replace(r"[^\d.,-]", "", regex=True)
            frame[name] = pandas.to_numeric(digits.map(plain_digits, na_action="ignore"))
    return frame
