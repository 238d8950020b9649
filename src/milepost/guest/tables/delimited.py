"""CSV and its relatives."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from ..answers import Refusal
from ..text.encoding import Encoding, encoding_of
from .kinds import filled
from .load_line import LoadLine
from .scan import MARGIN, Block, Scan, scan, scan_grid
from .table import DataTable, Effort, Row, doubt
from .totals import total_label

if TYPE_CHECKING:
    from _csv import Reader

_SAMPLE = 2**18
_LONGEST = 2**24
_BLOCK = 2**22
_BLOCKS_FROM = 2**22
"""A smaller file is read in less time than Arrow takes to import."""
_END = "\ue000end"
_SPACES = r"\s+"


def inspect_delimited(path: Path, encoding: Encoding, effort: Effort) -> list[DataTable]:
    with encoding.open(path) as stream:
        sample = stream.read(_SAMPLE)
        if len(sample) == _SAMPLE:
            sample += stream.readline(_LONGEST)
    if len(sample) >= _LONGEST:
        raise Refusal("it has a line of more than 16 MB. Read it with python.")
    options = _dialect(sample, path.suffix.lower())
    if encoding.name != "utf-8":
        options["encoding"] = encoding.label
    size, warnings = path.stat().st_size, []
    csv.field_size_limit(_LONGEST)
    while True:
        try:
            with _open(path, encoding, options) as stream:
                if size <= _SAMPLE:
                    scans = scan_grid(list(_rows(stream, options)), effort, {})
                else:
                    whole = size <= effort.size
                    source = _rows_and_blocks if whole and size > _BLOCKS_FROM else _rows
                    scans = list(scan(source(stream, options), effort, {}, to_the_end=whole))
            break
        except UnicodeDecodeError:
            options["encoding_errors"] = "replace"
            warnings.append(
                doubt(
                    "table.bad_bytes",
                    f"Some bytes are not valid {encoding.name}; each loads as \ufffd.",
                    encoding=encoding.name,
                )
            )
        except csv.Error:
            if "quoting" in options:
                raise Refusal("it has a field of more than 16 MB. Read it with python.") from None
            options["quoting"] = csv.QUOTE_NONE
            warnings.append(
                doubt(
                    "table.open_quote",
                    "A quote is never closed, so quotes are read as text. The file may be cut short.",
                )
            )
    tables = []
    for found in scans:
        line = LoadLine(found)
        plain = len(scans) == 1 and (found.complete or _ends_plainly(path, encoding, options, found))
        table = line.table("read_csv", str(path), options, plain)
        beside = any(other.left for other in scans)
        table.read = None if table.load else partial(_frame, path, encoding, options, line, beside)
        table.warnings[:0] = warnings
        if not found.complete:
            estimate = size * (sample.count("\n") + 1) / len(sample.encode(encoding.name, "replace"))
            table.rows, table.estimated = int(float(f"{estimate:.2g}")), True
        tables.append(table)
    return tables


def _open(path: Path, encoding: Encoding, options: dict[str, Any]) -> TextIO:
    return path.open(encoding=encoding.label, errors=options.get("encoding_errors"), newline="")


def _ends_plainly(path: Path, encoding: Encoding, options: dict[str, Any], found: Scan) -> bool:
    """Whether the last rows of a file that was not read through look like data, and like nothing else."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 2**14, 0) // 4 * 4)
        lines = encoding.decode(stream.read()).splitlines()[1:]
    rows = list(filter(None, _reader(iter(lines[-10:]), options)))
    fewest = min((len(filled(row)) for row in found.first_rows), default=0)
    return all(
        len(row) == len(found.profiles) and len(filled(row)) >= fewest and not total_label(row)
        for row in rows
    )


def _frame(path: Path, encoding: Encoding, options: dict[str, Any], line: LoadLine, beside: bool) -> Any:
    """pandas is handed the table's own rows and columns, so that it counts no lines."""
    import pandas

    width, text = len(line.scan.profiles), io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    with _open(path, encoding, options) as stream:
        rows = (row for _, row in line.scan.places(_rows(stream, options), cut=beside))
        whole = len(line.used) == width
        writer = csv.writer(text)
        writer.writerow(range(len(line.used)))
        writer.writerows(
            row if whole and len(row) == width else [row[at] if at < len(row) else "" for at in line.used]
            for row in rows
        )
    text.seek(0)
    return line.finish(
        pandas.read_csv(text, header=0, names=line.keys, skip_blank_lines=False, **line.options)
    )


class Delimited(NamedTuple):
    separator: str
    hint: str
    """Excel's first line, such as `sep=;`, if the file has one. It is no row."""
    encoding: str
    rows: Iterable[Row]

    def write(self, path: Path, errors: str = "strict") -> None:
        with path.open("w", encoding=self.encoding, errors=errors, newline="") as stream:
            stream.write(self.hint)
            csv.writer(stream, delimiter=self.separator, lineterminator="\n").writerows(self.rows)


def rows_of(path: Path, encoding: Encoding | None = None) -> Delimited:
    """Every row as it stands."""
    encoding = encoding or encoding_of(path)

    def rows() -> Iterator[Row]:
        with encoding.open(path) as stream:
            stream.read(len(hint))
            yield from _reader(iter(stream), options)

    with encoding.open(path) as stream:
        sample = stream.read(_SAMPLE)
    options, hint = _dialect(sample, path.suffix.lower()), _hint(sample)
    return Delimited(options.get("sep", ",").replace(_SPACES, " "), hint, encoding.label, rows())


def rows_in(text: str, suffix: str) -> Iterator[Row]:
    """Likewise for the host's previews, which have the text and no file."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _reader(io.StringIO(text.removeprefix(_hint(text))), _dialect(text[:_SAMPLE], suffix))


def _hint(text: str) -> str:
    return found[0] if (found := re.match(r'"?sep=."?\n', text)) else ""


def _reader(lines: Iterator[str], options: dict[str, Any]) -> Reader:
    separator = options.get("sep", ",")
    if separator == _SPACES:
        lines, separator = (re.sub(r"[ \t]+", " ", line.strip()) for line in lines), " "
    return csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=options.get("skipinitialspace", False),
        quoting=options.get("quoting", csv.QUOTE_MINIMAL),
    )


def _rows(stream: TextIO, options: dict[str, Any]) -> Iterator[Row]:
    # The csv module lets an open quote run to the end of the file. If so, it swallows this last line.
    reader = _reader(chain(iter(partial(stream.readline, _LONGEST), ""), [_END]), options)
    held = next(reader)
    for row in reader:
        yield _unless_blank(held)
        held = row
    if held != [_END]:
        raise csv.Error


def _rows_and_blocks(stream: TextIO, options: dict[str, Any]) -> Iterator[Row | Block]:
    """As `_rows`, but a stretch of regular rows comes as one block, between some of its rows."""
    from .blocks import parse

    separator = options.get("sep", ",")
    if separator == _SPACES or options.keys() & {"skipinitialspace", "quoting"}:
        yield from _rows(stream, options)
        return
    width, size = 0, _SAMPLE
    while text := stream.read(size) + stream.readline(_LONGEST):
        block = parse(text, separator, width) if width else None
        if block and len(block) > 4 * MARGIN:
            yield from block[: 2 * MARGIN].rows()
            yield block[2 * MARGIN : -MARGIN]
            yield from block[-MARGIN:].rows()
            continue
        # A quoted field may go on past the text, and then the reader takes more lines from the stream.
        lines = io.StringIO(text, newline="").readlines()
        reader = _reader(chain(lines, iter(partial(stream.readline, _LONGEST), ""), [_END]), options)
        for row in reader:
            if row and row[-1].endswith(_END):
                raise csv.Error
            yield _unless_blank(row)
            width = len(row) or width
            if reader.line_num >= len(lines):
                break
        size = _BLOCK


def _unless_blank(row: Row) -> Row:
    return [] if len(row) == 1 and row[0] and not row[0].strip(" \t") else row


def _dialect(sample: str, suffix: str) -> dict[str, Any]:
    def split(separator: str, spaces: bool = True) -> list[Row]:
        rows = _reader(io.StringIO(sample), {"sep": separator, "skipinitialspace": spaces})
        return list(islice(filter(None, rows), 100))

    def fit(separator: str) -> tuple[float, bool]:
        """The share of rows that have the usual number of fields, then a tie-break."""
        rows = split(separator)
        # With the wrong separator, the quotes round other fields end up inside these.
        others = re.escape("\t;|,".replace(separator, ""))
        torn = sum(any(re.search(f'[{others}]"|"[{others}]', cell) for cell in row) for row in rows)
        widths = [len(row) for row in rows]
        count = max((n for width, n in Counter(widths).items() if width > 1), default=0)
        # Each of several tables has a width of its own.
        count = max(count, sum(a == b > 1 for a, b in pairwise(widths)))
        share = count / max(len(rows), 1) * (0.6 if torn * 2 >= len(rows) else 1)
        # Commas inside the numbers of a file with another separator can be just as regular.
        return (share if share >= 0.3 else 0, separator != ",")

    csv.field_size_limit(_LONGEST * 2)
    fits = {separator: fit(separator) for separator in ("\t", ";", "|", ",")}
    separator = max(fits, key=lambda separator: fits[separator])
    if separator != "," and _is_comma_header(split(","), split(separator)):
        separator, fits[","] = ",", (1, False)
    if hint := _hint(sample):
        separator = hint.partition("=")[2][0]
    elif not fits[separator][0]:
        numbers = re.search(r"[ \t]-?[\d.]+\s", sample)
        separator = _SPACES if suffix not in (".csv", ".tsv") and numbers and fit(_SPACES)[0] > 0.8 else ","
    elif separator == "," and re.fullmatch(r"[^,\n]*[^\W\d][^,\n]*(\n-?\d+(,\d+)?)+\n*", sample):
        separator = ";"  # One column of numbers with decimal commas.
    options: dict[str, Any] = {} if separator == "," else {"sep": separator}
    later = [cell for row in split(separator, spaces=False) for cell in row[1:] if cell]
    if later and sum(cell.startswith(" ") for cell in later) > 0.6 * len(later):
        options["skipinitialspace"] = True
    return options


def _is_comma_header(by_comma: list[Row], by_other: list[Row]) -> bool:
    """Whether the first line names the columns with commas alone, and every row fits under it."""
    if len(by_comma) < 2 or len(by_other[0]) > 1:
        return False
    return all(1 < len(row) <= len(by_comma[0]) for row in by_comma) and not any(
        name.startswith(" ") for name in by_comma[0]
    )
