"""Citations of a handed-in document by page: `[a.pdf, p. 3]`, `a.pdf 第 3 页`, or a link to `a.pdf#page=3`."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from milepost.proof import file_roles
from milepost.proof.case import Case
from milepost.proof.claims import Claim

_PAGE = re.compile(
    r"(?P<suffix>\.(?:pdf|docx?|pptx?|odt|odp|rtf|txt|md|html?|png|jpe?g|tiff?))[`》]?"
    r"(?:#page=|[,，]? ?\(?(?:pp?\.|pages?|slide|第)\s?)"
    r"(?P<first>\d{1,5})(?:[-\u2013](?P<last>\d{1,5}))?(?!\d)(?: ?页)?"
    r"""(?: "(?P<passage>[^"\n]+)"(?=\)))?""",
    re.I,
)
_LONGEST_NAME = 300
_MOST_PAGES = 20


@dataclass(frozen=True)
class Reference:
    path: str
    pages: range
    start: int
    end: int
    passage: str

    @property
    def addresses(self) -> list[str]:
        return [address(self.path, page) for page in self.pages]


def address(path: str, page: int | str) -> str:
    return f"{path}#page={page}"


def has_any(text: str) -> bool:
    return bool(_PAGE.search(text))


class Documents:
    def __init__(self, case: Case) -> None:
        self._case = case
        self.pages: dict[str, str] = {}
        """The text at each cited address that there is."""
        self.unread: set[str] = set()

    @cached_property
    def _paths(self) -> dict[str, str]:
        """By path, and by name where no other has it."""
        paths = list(self._case.handed_in)
        names = Counter(map(file_roles.name, paths))
        return {file_roles.name(p): p for p in paths if names[file_roles.name(p)] == 1} | {
            p: p for p in paths
        }

    def references(self, line: str) -> Iterator[Reference]:
        """A name may hold spaces, so it is the longest known one that ends there. Any other is given as written."""
        for match in _PAGE.finditer(line):
            end = match.end("suffix")
            starts = range(max(0, end - _LONGEST_NAME), match.start())
            starts_a_word = (at for at in starts if not re.fullmatch(r"[\w-]", line[at - 1 : at], re.A))
            start = next((at for at in starts_a_word if unquote(line[at:end]) in self._paths), None)
            if start is None:
                start = end - len(re.split(r"[\s(\[（【《`]", line[:end])[-1])
            word = line[:end].rpartition(" ")[2].rpartition("(")[2]
            path = self._paths.get(unquote(line[start:end]), line[start:end])
            if "://" not in word and path not in self._case.made:
                first = int(match["first"])
                last = min(max(first, int(match["last"] or 0)), first + _MOST_PAGES)
                yield Reference(path, range(first, last + 1), start, match.end(), match["passage"] or "")

    def without_page_numbers(self, claims: Iterable[Claim]) -> list[Claim]:
        """What stands in a citation is no figure."""

        def is_cited(claim: Claim) -> bool:
            at = claim.stated.numeral.start - claim.stated.offset
            return any(each.start <= at < each.end for each in self.references(claim.stated.line))

        return [claim for claim in claims if not is_cited(claim)]

    async def open(self, texts: Mapping[str, str]) -> None:
        """As they were handed in."""
        wanted, scratch = defaultdict[str, set[int]](set), self._case.scratch
        for line in (line for text in texts.values() for line in text.split("\n")):
            for reference in self.references(line):
                wanted[reference.path].update(reference.pages)
        for path in wanted.keys() & self._case.handed_in.keys():
            staged = await scratch.stage(self._case.handed_in[path], file_roles.suffix(path))
            found = await scratch.call("cited_pages.read", path=staged, numbers=sorted(wanted[path]))
            self.unread.update([path] if found is None else [])
            self.pages |= {address(path, number): text for number, text in (found or {}).items()}
