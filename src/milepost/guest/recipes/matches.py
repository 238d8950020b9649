"""Counts the rows of an input that a script's patterns find. They are the script's own, so they run only here."""

from __future__ import annotations

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from ..answers import Refusal
from ..tables import is_workbook, read_table, tables_in
from ..tables.delimited import rows_of
from ..text.encoding import encoding_of
from .columns import Json

_MOST_READ = 20_000
_WORD = re.compile(r"[^\W\d_]+")


def count_matches(
    path: str, kind: str, suffixes: dict[str, str], wanted: list[Json], most_words: int
) -> Json:
    """Each of `wanted` is a recipe's filter. The column "" is a file's lines, or JSON's texts.

    `suffixes` has the kind of each sort of file in a folder.
    """
    columns: defaultdict[str, Counter[str]] = defaultdict(Counter)
    inner = ((file, suffixes.get(file.suffix.lower())) for file in sorted(Path(path).rglob("[!.]*")))
    for file, its_kind in inner if kind == "folder" else [(Path(path), kind)]:
        with suppress(Refusal, ValueError):  # Its description has said that it cannot be read.
            for name, cells in _cells(file, its_kind, {each["column"] for each in wanted}):
                columns[name].update(cells)
    return {
        "counts": [_counted(columns.get(each["column"], Counter()), each) for each in wanted],
        "words": {name: dict(_words(cells).most_common(most_words)) for name, cells in columns.items()},
    }


def _cells(file: Path, kind: str | None, names: set[str]) -> Iterator[tuple[str, Sequence[str]]]:
    if "" in names and kind and not is_workbook(file):
        text = encoding_of(file).decode(file.read_bytes())
        yield "", list(_texts(json.loads(text))) if kind == "json" else text.splitlines()
    for table in tables_in(file)[0] if kind == "table" and names != {""} else ():
        header = [str(column.name) for column in table.columns]
        if names.isdisjoint(header):
            continue
        is_text = not is_workbook(file) and file.suffix.lower() in (".csv", ".tsv")
        rows = filter(None, rows_of(file).rows) if is_text else iter(())
        # As they stand, where that is how any reader has them.
        if [cell.strip() for cell in next(rows, ())] != header:
            frame = read_table(file, table.sheet, table.number)
            rows = iter(frame.convert_dtypes().astype("string").fillna("").to_numpy().tolist())
        for name, cells in zip(header, zip_longest(*rows, fillvalue=""), strict=False):
            if name in names:
                yield name, cells


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value


def _counted(cells: Counter[str], wanted: Json) -> Json:
    """`near` are the rows that it misses only by their case or spacing."""
    with suppress(re.error):
        exact, loose = (re.compile(wanted["pattern"], flags) for flags in (re.I * wanted["any_case"], re.I))
        rows = near = 0
        for text, count in cells.items():
            if exact.search(text):
                rows += count
            elif found := loose.search(tidy := " ".join(unicodedata.normalize("NFKC", text).split())):
                # "Fee" is not respelt in "coffee".
                near += count * (not tidy[: found.start()][-1:].encode().isalpha())
        rows, near = (rows + near, 0) if wanted["tidied"] else (rows, near)
        return {"rows": rows, "near": near, "of_rows": cells.total()}
    return {"rows": 0, "near": 0, "of_rows": 0}


def _words(cells: Counter[str]) -> Counter[str]:
    """The rows of each word, from evenly spaced values."""
    words, step = Counter[str](), len(cells) // _MOST_READ + 1
    for text, count in islice(cells.items(), 0, None, step):
        for word in dict.fromkeys(_WORD.findall(text.casefold())):
            words[word[:30]] += count * step
    return words
