"""The names of files in a text. This reads syntax only, and says nothing of what is meant to happen to them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from milepost.proof import file_roles

_SUFFIXES = {
    *file_roles.REPORTS,
    *file_roles.DATA,
    *file_roles.SOURCES,
    *file_roles.PICTURES,
    *file_roles.spaced(".yaml .yml .toml .ini .cfg .zip .gz .ipynb .tex .bib .rst .patch"),
}
_CJK = "\u4e00-\u9fff"
_NAME = re.compile(
    r"(?<![\w./-])[\w./-]*?(?:\w\.(?a:[A-Za-z][A-Za-z0-9]{0,7}(?![\w/-]|\.\w))|(?:Make|Docker)file(?a:\b))"
)
_NO_NAMES = re.compile(r"(?s:```.*?```)|\b[a-z]+://[!-~]+|[\w.+-]+@[\w.-]+", re.A)
_LONGEST_TEXT, _LONGEST_NAME = 50_000, 120


def names_in(text: str, known: Collection[str]) -> list[str]:
    """A name of one of the `known` paths is given as that path, and any other as it is written."""
    by_name: dict[str, list[str]] = {}
    for path in known:
        by_name.setdefault(file_roles.name(path).lower(), []).append(path)
    lines = _NO_NAMES.sub(" ", text[:_LONGEST_TEXT]).split("\n")
    return list(dict.fromkeys(name for line in lines for name in _names(line, by_name)))


def _names(line: str, by_name: dict[str, list[str]]) -> Iterator[str]:
    position = 0
    while match := _NAME.search(line[position:]):
        start, position = position + match.start(), position + match.end()
        if path := _known(line, position, by_name):
            yield path
            continue
        # Chinese has no spaces, so only a name in Latin letters shows where it begins.
        latin = re.search(rf"(?<=[{_CJK}])[!-~]*[A-Za-z]{{2}}[!-~]*\.\w+$", match[0])
        start += latin.start() if latin else 0
        path = _relative(line[start:position])
        is_pattern = line[start - 1 : start] in ("*", ">", "}", "~", "$") and line[start - 2 : start] != "**"
        is_code = line[position : position + 1] == "(" or re.fullmatch(r"[A-Z]\w*\.js", path)
        usable = file_roles.suffix(path) in _SUFFIXES or path.endswith("file")
        if usable and not (is_pattern or is_code or path.startswith(("/", "..", "_"))):
            yield path


def _known(line: str, end: int, by_name: dict[str, list[str]]) -> str:
    """A known name may hold spaces, and may follow Chinese words directly."""
    for start in range(max(0, end - _LONGEST_NAME), end - 2):
        paths = by_name.get(line[start:end].lower())
        if paths and not re.fullmatch(r"[\w.-]", line[start - 1 : start], re.A):
            folder = re.search(r"[\w./-]*/$", line[:start], re.A)
            written = _relative(line[folder.start() if folder else start : end]).lower()
            fitting = [path for path in paths if f"/{path.lower()}".endswith(f"/{written}")]
            if fitting or re.search(f"[{_CJK}]/?$", line[:start]):
                return min(fitting or paths, key=len)
    return ""


def _relative(path: str) -> str:
    return path.removeprefix("/workspace/").removeprefix("./")
