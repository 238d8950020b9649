"""The criteria of a shell script: those of grep, and of the programs that it hands to other languages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath

from milepost.features.recipes.criteria.criterion import Criterion, expression, piece
from milepost.features.recipes.criteria.in_python import UNKNOWN, PythonReader
from milepost.features.recipes.criteria.in_queries import in_query
from milepost.tools.risk.syntax import Script, Substitution, Word, parse

_GREPS = {"grep", "egrep", "fgrep", "zgrep", "rg"}
_QUERYING = {"awk", "gawk", "mawk", "jq", "sqlite3", "duckdb"}


def in_shell(text: str) -> Iterator[Criterion]:
    return _in_script(parse(text))


def _in_script(script: Script) -> Iterator[Criterion]:
    for command in (command for pipeline in script for command in pipeline):
        inner = (part for word in (*command.words, command.fed) for part in word)
        for each in (command.subshell or [], *(p.script for p in inner if isinstance(p, Substitution))):
            yield from _in_script(each)
        words = list(map(_text, command.words))
        yield from (Criterion(word, is_a_number=word.isdecimal()) for word in words)
        # Keywords and wrappers, such as `if` and `xargs`, may stand before the program.
        for at, program in enumerate(PurePosixPath(word).name for word in words):
            texts = [*words[at + 1 :], _text(command.fed)]
            if program in _GREPS:
                yield from _in_grep(program, words[at + 1 :])
            elif program in _QUERYING:
                for text in texts:
                    yield from in_query(text, like_in_any_case=program == "sqlite3")
            elif program in ("python", "python3"):
                for text in texts:
                    yield from PythonReader(text, in_shell).criteria()


def _text(word: Word) -> str:
    return "".join(part if isinstance(part, str) else UNKNOWN for part in word)


def _in_grep(program: str, words: list[str]) -> Iterator[Criterion]:
    options = "".join(word for word in words if word.startswith("-") and not word.startswith("--"))
    any_case = "i" in options or "--ignore-case" in words
    named = [word for before, word in pairwise(words) if before == "-e"]
    for text in named or [word for word in words if not word.startswith("-")][:1]:
        if program == "fgrep" or "F" in options:
            yield piece(text, frozenset(), any_case)
            continue
        if program in ("grep", "zgrep") and not set("EP") & set(options):
            # In a basic expression these marks are special only after a backslash.
            text = re.sub(r"(\\?)([|(){}+?])", lambda found: "\\" * (not found[1]) + found[2], text)
        yield from expression(text, frozenset(), any_case)
