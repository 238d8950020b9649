"""Every citation holds: the page was fetched or handed in, and the figure or quotation beside it is on that page."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from milepost.events import Note, ProofRan
from milepost.guest.text.numbers import Index, index_of, numerals, values
from milepost.guest.text.prose import URL, figures, lines, sentences, words
from milepost.proof.calls import Call
from milepost.proof.case import Case
from milepost.proof.cited_documents import Documents, Reference
from milepost.proof.claims import Claim
from milepost.proof.wording import note
from milepost.text import brief

_MOST_DOUBTS = 20
_OUR_OWN = ("code", "input")
_ENTRY = re.compile(r"[\s*-]*(?:\[\^?([\w-]{1,20})\]:?|(\d{1,3})[.)、])\s*")
_MARK = re.compile(r"[\[【]\^?([\w-]{1,20}(?: ?, ?\d{1,3})*)[\]】](?![(:])")
_QUOTE = re.compile(r"(?<![\w=\"])\"(?![\s),;])([^\"\n]+)\"|\u201c([^\u201d\n]+)\u201d|「([^」\n]+)」", re.A)


@dataclass
class _Page:
    texts: list[str] = field(default_factory=list)
    is_data: bool = False
    """Code fetched it or it was saved, so figures may be computed from it without being on it."""

    @cached_property
    def numbers(self) -> Index[None]:
        return index_of(value for text in self.texts for value, _ in values(URL.sub(" ", text)))

    @cached_property
    def letters(self) -> str:
        return _letters(re.sub(r"\]\([^)]*\)", "]", " ".join(self.texts)))


@dataclass
class _Citation:
    addresses: list[str]
    start: int
    end: int


def prove(case: Case, texts: Mapping[str, str], claims: Sequence[Claim], documents: Documents) -> ProofRan:
    pages = _pages(case.calls) | {_key(address): _Page([text]) for address, text in documents.pages.items()}
    on_line: dict[tuple[str, int], list[Claim]] = {}
    for claim in claims:
        if claim.origin != "goal" and not claim.may_be_a_label:
            on_line.setdefault((claim.file, claim.stated.offset), []).append(claim)
    doubts: list[Note] = []
    cited: set[str] = set()
    for file, text in texts.items():
        for addresses, offset, line, start, end in _cited_passages(text, documents):
            beside = [
                c
                for c in on_line.get((file, offset), ())
                if start <= c.stated.numeral.start - offset < end
                and not (c.origin in _OUR_OWN and _is_in_an_uncited_cell(c))
            ]
            says_something = bool(beside or any(quotations(line[start:end])))
            doubts += [
                note("not_fetched", address=address, file=file)
                for address in addresses
                if "://" in address
                and _key(address) not in pages
                and _is_a_citation(case, address, file, says_something)
            ]
            if fetched := [address for address in addresses if _key(address) in pages]:
                cited.update(map(_key, fetched))
                for code, what in _absent(case, beside, line[start:end], [pages[_key(a)] for a in fetched]):
                    doubts.append(note(code, what=what, address=fetched[0], file=file))
        for _, line in lines(text):
            doubts += [d for each in documents.references(line) for d in _against(each, file, documents)]
    unique = list({doubt.text: doubt for doubt in doubts}.values())[:_MOST_DOUBTS]
    web = cited - set(map(_key, documents.pages))
    held = [note("citations_hold" if len(web) > 1 else "citation_holds", count=len(web))] if web else []
    held += [note("documents_hold", count=len(cited - web))] if cited - web else []
    return ProofRan(notes=tuple(unique or held))


def _against(reference: Reference, file: str, documents: Documents) -> Iterator[Note]:
    """What is wrong with the citation of a document itself, whatever it is cited for."""
    about = {"address": reference.addresses[0], "file": file}
    text = " ".join(documents.pages.get(address, "") for address in reference.addresses)
    if reference.path in documents.unread:
        yield note("document_unread", **about)
    elif not documents.pages.keys() >= set(reference.addresses):
        yield note("no_such_page", **about)
    elif not all(_letters(part) in _letters(text) for part in parts_of(reference.passage)):
        yield note("quote_not_on_page", what=brief(reference.passage, 80), **about)


def _is_in_an_uncited_cell(claim: Claim) -> bool:
    """In a table, a citation speaks for its own cell, unless it has a cell to itself: then for the row."""
    line, at = claim.stated.line, claim.stated.numeral.start - claim.stated.offset
    cited = [cell for cell in line.split("|") if URL.search(cell) or _MARK.search(cell)]
    if not claim.stated.header or any(map(_is_bare, cited)):
        return False
    return line[:at].rpartition("|")[2] + line[at:].partition("|")[0] not in cited


def _is_bare(cell: str) -> bool:
    return not any(map(str.isalnum, URL.sub("", _MARK.sub("", cell))))


def _absent(case: Case, beside: list[Claim], passage: str, pages: list[_Page]) -> Iterator[tuple[str, str]]:
    absent = [claim for claim in beside if not any(page.numbers.holds(claim.readings) for page in pages)]
    # "Ours grew by 6%, the market by 4% [1]" cites the page for one figure only.
    supported = len(absent) < len(beside) or any(page.is_data for page in pages)
    for claim in absent:
        if not (claim.origin in _OUR_OWN and (supported or _is_worked_out_from(case, claim, pages))):
            yield "figure_not_on_page", claim.text
    for quote in quotations(passage):
        parts = [_letters(part) for part in parts_of(quote)]
        if not any(all(part in page.letters for part in parts) for page in pages):
            yield "quote_not_on_page", brief(quote, 80)


def _is_worked_out_from(case: Case, claim: Claim, pages: list[_Page]) -> bool:
    """The code that gave it was given a number from one of the pages."""
    labels = {claim.code, *(claim.trail.calls if claim.trail else ())}
    code = (call.text for call in case.calls if call.label in labels)
    given = [number.readings for text in code for number in numerals(text) if number.precision > 1]
    return any(page.numbers.holds(readings) for readings in given for page in pages)


def quotations(text: str) -> Iterator[str]:
    """Those that are longer than a name."""
    for match in _QUOTE.finditer(re.sub(r"\[[^\]]*\]\([^)]*\)", "", text)):
        quote = match[match.lastindex or 0]
        if len(quote.split()) > 3 or len(re.findall("[\u4e00-\u9fff]", quote)) > 7:
            yield quote


def parts_of(quote: str) -> list[str]:
    """Between what was left out or put in."""
    return re.split(r"\.\.\.|…|\[[^\]]*\]", quote)


def _cited_passages(text: str, documents: Documents) -> Iterator[tuple[list[str], int, str, int, int]]:
    """Addresses, and the line, by its offset and text, with the bounds of what they are cited for."""
    entries = {
        entry[1] or entry[2]: sources[0].addresses
        for _, line in lines(text)
        if (entry := _ENTRY.match(line)) and (sources := _sources(line, documents))
    }
    above = (0, "")
    for offset, line in lines(text):
        found = _citations(line, entries, documents)
        if found and above[1] and _is_only_a_credit(line, found[0]):
            yield [address for citation in found for address in citation.addresses], *above, 0, len(above[1])
        bounds = sentences(_with_names_closed(line, documents)) if found else []
        for number, (start, end) in enumerate(bounds):
            inside = [citation for citation in found if start <= citation.start < end]
            if (
                inside
                and number
                and len(words(line[start : inside[0].start])) < 2
                and not any(figures(line[start : inside[0].start]))
                and len(line[inside[-1].end : end]) < 4
            ):
                start = bounds[number - 1][0]
            yield from (
                (addresses, offset, line, *span) for addresses, span in _shared_out(inside, line, start, end)
            )
        above = (offset, "" if found else line) if line.strip() else above


def _is_only_a_credit(line: str, first: _Citation) -> bool:
    """It stands under what it is the source of, as in "Source: ..." or after a dash."""
    return bool(re.match(r"[\W_]*\w+[*_]*[:\uff1a][^.。\d]*$|[\s>]*[\u2014(]", line[: first.start]))


def _shared_out(
    citations: list[_Citation], line: str, start: int, end: int
) -> Iterator[tuple[list[str], tuple[int, int]]]:
    """In one sentence, citations either all follow what they are cited for or all lead it."""
    if not citations:
        return
    lead = not re.search(
        r"\d|[\"\u201c「]", re.sub(r"\b(?:19|20)\d\d\b", "", line[start : citations[0].start])
    )
    cuts = (
        [citation.start for citation in citations[1:]]
        if lead
        else [citation.end for citation in citations[:-1]]
    )
    spans = zip([start, *cuts], [*cuts, end], strict=True)
    yield from ((citation.addresses, span) for citation, span in zip(citations, spans, strict=True))


def _with_names_closed(line: str, documents: Documents) -> str:
    """The stop in "p. 3" ends no sentence."""
    for each in documents.references(line):
        line = line[: each.start] + "x" * (each.end - each.start) + line[each.end :]
    return line


def _sources(line: str, documents: Documents) -> list[_Citation]:
    found = [_Citation([_trimmed(match[0])], *match.span()) for match in URL.finditer(line)]
    return found + [_Citation(each.addresses, each.start, each.end) for each in documents.references(line)]


def _citations(line: str, entries: Mapping[str, list[str]], documents: Documents) -> list[_Citation]:
    """Those that stand together count as one."""
    # A file's name may be set as code.
    line = re.sub(
        r"`[^`]*`",
        lambda code: code[0] if re.fullmatch(r"`[^:]*\.\w+`", code[0]) else " " * len(code[0]),
        line,
    )
    found = _sources(line, documents)
    for mark in _MARK.finditer(line, entry.end() if (entry := _ENTRY.match(line)) and found else 0):
        if addresses := [each for name in re.split(r" ?, ?", mark[1]) for each in entries.get(name, ())]:
            found.append(_Citation(addresses, *mark.span()))
    grouped: list[_Citation] = []
    for citation in sorted(found, key=lambda citation: citation.start):
        if grouped and not re.search(r"\d|[\"\u201c「]", line[grouped[-1].end : citation.start]):
            grouped[-1].addresses += citation.addresses
            grouped[-1].end = citation.end
        else:
            grouped.append(citation)
    return grouped


def _is_a_citation(case: Case, address: str, file: str, says_something: bool) -> bool:
    """Not an address that came with the inputs, nor a bare one in a program's work or that the actor has declared."""
    if not says_something and (case.is_about_code or case.assumption_about(address)):
        return False
    first = next((call for call in case.calls if address in call.text or address in call.output), None)
    if first is None:
        return not file
    return address in first.text or first.kind not in ("code", "shown")


def _pages(calls: list[Call]) -> dict[str, _Page]:
    pages: dict[str, _Page] = {}
    for call in calls:
        by_code = call.kind == "code" and re.search(
            r"curl|wget|requests\.|urlopen|httpx|read_\w+\(|git clone", call.text
        )
        if call.ok and (by_code or (call.kind == "page" and "search" not in call.name)):
            code = "\n".join(
                line for line in call.text.split("\n") if not re.search(r"\]\(http|\[\d+\]:? ", line)
            )
            for key in {_key(_trimmed(address)) for address in (*call.sources, *URL.findall(code))}:
                page = pages.setdefault(key, _Page())
                page.texts.append(call.output)
                page.is_data |= bool(by_code or call.wrote)
    return pages


def _trimmed(address: str) -> str:
    return (
        re.sub(r"(?<=[a-zA-Z0-9/])[\u4e00-\u9fff]*[.,;:!?*_]*$", "", address)
        if "/wiki/" not in address
        else address.rstrip(".,;:")
    )


def _key(address: str) -> str:
    if "://" not in address:
        return address
    host, _, path = re.sub(r"^https?://(?:www\.)?|#.*|[?&]utm_[^&#]*", "", address, flags=re.I).partition("/")
    return f"{host.lower()}/{unquote(path)}".rstrip("/")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
