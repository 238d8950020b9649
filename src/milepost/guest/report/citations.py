"""Links to fetched pages become footnotes: one for each page, with the passages that bear out what cites it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import unquote, urlsplit

from ..text.numbers import values
from ..text.prose import figures, sentences, words
from .content import Heading, Paragraph, Report, Span, Table, Text, plain

_MOST_PASSAGES = 3
_LONGEST_PASSAGE = 220
_SOURCES = re.compile(
    r"(?i)[\W\d]*(?:sources|references|bibliography|.{0,4}(?:来源|参考文献|参考资料|参考链接))"
)
_ONLY_A_MARK = re.compile(r"https?://\S+|\[?\d{1,3}\]?|source|link|ref|来源|链接|出处", re.I)


@dataclass
class FetchedPage:
    address: str
    date: str = ""
    text: str = ""
    """What the tool showed of the page."""
    passages: list[str] = field(default_factory=list)

    @cached_property
    def title(self) -> str:
        found = re.search(r"^Title: (.+)", self.text, re.M) or re.search(r"^#+ (.+)", self.text, re.M)
        return found[1].strip()[:150] if found else unquote(urlsplit(self.address).path).strip("/")[-80:]

    @cached_property
    def sentences(self) -> list[str]:
        text = re.sub(r"(?m)^(?:URL:|Title:|\[[^\]\n]*\]$).*|!?\[([^\]\n]*)\]\([^)\n]*\)", r"\1", self.text)
        lines = (re.sub(r"\*\*|`|\\(?=\W)", "", line).strip("#>|-* ") for line in text.split("\n"))
        return [line[start:end].strip() for line in lines if line for start, end in sentences(line)]

    def support(self, claim: str, quoted: str) -> bool:
        """Keep the passages that hold the claim's figures, or else the most of its words."""
        if quoted and _letters(quoted) in _letters(" ".join(self.sentences)):
            self._keep(quoted)
            return True
        about, found = words(claim), False
        wanted = {abs(stated.numeral.value) for stated in figures(claim)}
        facts = [({abs(value) for value, _ in values(each)}, words(each), each) for each in self.sentences]
        while facts:
            held, shared, best = max(facts, key=lambda f: (len(f[0] & wanted), len(f[1] & about), -len(f[2])))
            if not held & wanted and (found or len(shared & about) < max(2, len(about) / 5)):
                break
            self._keep(_excerpt(best, held & wanted))
            wanted, found = wanted - held, True
        return found

    def _keep(self, passage: str) -> None:
        if passage not in self.passages and len(self.passages) < _MOST_PASSAGES:
            self.passages.append(passage)

    def entry(self, report: Report) -> Text:
        site = (urlsplit(self.address).hostname or "").removeprefix("www.")
        facts = [site if self.title else "", report.word("fetched").format(self.date) if self.date else ""]
        entry = [Span(self.title or site, link=self.address), *(Span(f" · {fact}") for fact in facts if fact)]
        return entry + [Span(f" · “{' … '.join(self.passages)}”")] * bool(self.passages)


def cite(report: Report, sources: list[FetchedPage]) -> None:
    fetched = {_page(source.address): source for source in reversed(sources)}
    cited = [span.link for text in [*report.texts(), *report.notes] for span in text if "://" in span.link]
    if unseen := [address for address in dict.fromkeys(cited) if _page(address) not in fetched]:
        report.warnings.append(f"it cites addresses that this run never fetched: {', '.join(unseen[:5])}")
    notes = _Notes(report, fetched)
    rows = (row for block in report.blocks if isinstance(block, Table) for row in block.rows)
    beside = {id(cell): " | ".join(map(plain, row)) for row in rows for cell in row}
    listed = _own_list(report)
    for text in report.texts():
        if id(text) not in listed:
            text[:] = notes.marked(text, beside.get(id(text)))
    report.notes = [note.entry(report) if isinstance(note, FetchedPage) else note for note in notes.made]
    if bare := [
        note.address
        for note in notes.made
        if isinstance(note, FetchedPage) and note.text and not note.passages
    ]:
        report.warnings.append(
            f"no passage of {', '.join(bare[:5])} was found that bears out what cites it. "
            'Quote one, word for word: [text](address "passage").'
        )
    named = set(map(_page, cited))
    if rest := [source for page, source in reversed(fetched.items()) if page not in named]:
        heading = report.word("other sources" if named & fetched.keys() else "sources")
        report.blocks.append(Heading(1, [Span(heading)], "sources"))
        report.blocks += [Paragraph(source.entry(report), 1, bullet=True) for source in rest]


def _own_list(report: Report) -> set[int]:
    """The entries in the writer's own list of sources, which cite nothing. An emptied list loses its heading."""
    found, inside = set(), False
    for block in report.blocks:
        if isinstance(block, Heading):
            inside = bool(_SOURCES.fullmatch(plain(block.text)))
        elif inside and isinstance(block, Paragraph) and not any(span.note for span in block.text):
            found.add(id(block.text))
    if inside and isinstance(report.blocks[-1], Heading):
        report.blocks.pop()
    return found


@dataclass
class _Notes:
    report: Report
    fetched: dict[str, FetchedPage]
    made: list[FetchedPage | Text] = field(default_factory=list)

    def marked(self, text: Text, row: str | None) -> Text:
        result: Text = []
        for at, span in enumerate(text):
            source, remark = self._source_of(span)
            if remark:
                result.append(self._mark(remark))
            if not source:
                result += [] if span.note else [span]
                continue
            if span.text and not _ONLY_A_MARK.fullmatch(span.text):
                result.append(replace(span, link="", passage=""))
            elif span.text and row is not None and plain(text) == span.text:
                result.append(Span(urlsplit(source.address).hostname or ""))
            following = text[at + 1] if at + 1 < len(text) else Span()
            if span.link and following.link == span.link:
                continue
            before = plain(result).rstrip(" (（")
            start = sentences(before)[-1][0] if before else 0
            start = start if before[start:].strip() else max([0, *(s for s, _ in sentences(before)[:-1])])
            after = (
                ""
                if re.search(r"[.。!?！？]$", before)
                else re.split(r"[。；]|\.\s", plain(text[at + 1 :]))[0]
            )
            source.support(row or f"{before[start:]} {after}", span.passage)
            result.append(self._mark(source))
        return _tidied(result)

    def _source_of(self, span: Span) -> tuple[FetchedPage | None, Text | None]:
        """The page that a link or a footnote cites; or else the footnote, which is the writer's own remark."""
        if not span.note:
            return self.fetched.get(_page(span.link)) if span.link else None, None
        note = self.report.notes[span.note - 1]
        links = {_page(each.link): each for each in note if each.link}
        if len(links) != 1 or not (source := self.fetched.get(next(iter(links)))):
            return None, note
        if len(words(plain([each for each in note if not each.link])) - words(source.text[:300])) > 6:
            quoted = re.search(r'["“]([^"”]+)["”]', plain(note))
            if not (quoted and source.support("", quoted[1])):
                return source, [
                    replace(each, link="") for each in note if not _ONLY_A_MARK.fullmatch(each.text)
                ]
        return source, None

    def _mark(self, note: FetchedPage | Text) -> Span:
        if note not in self.made:
            self.made.append(note)
        return Span(note=self.made.index(note) + 1)


def _tidied(text: Text) -> Text:
    """Drop the brackets and the space that stood round an address."""
    for at, span in enumerate(text):
        if span.note and at and not text[at - 1].marks & {"code", "math"}:
            before, after = text[at - 1].text, text[at + 1].text if at + 1 < len(text) else ""
            if before[-1:] + after[:1] in ("()", "（）", "[]"):
                before, text[at + 1] = before[:-1], replace(text[at + 1], text=after[1:])
            text[at - 1] = replace(text[at - 1], text=before.rstrip(" "))
    kept = [span for span in text if span.text or span.note or span.image]
    return [span for span, last in zip(kept, [Span(), *kept], strict=False) if not span.note or span != last]


def _excerpt(sentence: str, wanted: set[float]) -> str:
    if len(sentence) <= _LONGEST_PASSAGE:
        return sentence
    at = next((at for value, at in values(sentence) if abs(value) in wanted), 0)
    pieces = list(re.finditer(r"[!-~]+|\S", sentence))
    start = max(0, min(at - _LONGEST_PASSAGE // 2, len(sentence) - _LONGEST_PASSAGE))
    kept = [piece for piece in pieces if start <= piece.start() < start + _LONGEST_PASSAGE] or pieces[:1]
    return (
        "…" * (kept[0] is not pieces[0])
        + sentence[kept[0].start() : kept[-1].end()]
        + "…" * (kept[-1] is not pieces[-1])
    )


def _page(address: str) -> str:
    return re.sub(r"^https?://(?:www\.)?|#.*", "", unquote(address)).rstrip("/")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
