"""Reading text a page at a time, however long it or its lines are."""

from __future__ import annotations

from typing import TextIO

from .answers import Refusal

_PIECE = 2**16
_COUNT_LIMIT = 64 * 2**20


def read_line(stream: TextIO, width: int) -> tuple[str, int] | None:
    """The next line's first `width` characters and how many more it has, without holding them all."""
    piece = stream.readline(width + 1)
    if not piece:
        return None
    start, length = piece.removesuffix("\n")[:width], len(piece.removesuffix("\n"))
    while piece and not piece.endswith("\n"):
        piece = stream.readline(_PIECE)
        length += len(piece.removesuffix("\n"))
    return start, length - len(start)


def _count_lines(stream: TextIO, limit: float) -> int | None:
    """How many lines are left, or None when that takes reading more than `limit` characters."""
    lines, seen, last = 0, 0, "\n"
    while chunk := stream.read(2**20):
        lines, seen, last = lines + chunk.count("\n"), seen + len(chunk), chunk[-1]
        if seen > limit:
            return None
    return lines + (last != "\n")


def page(stream: TextIO, offset: int, limit: int | None, budget: int, *, numbered: bool = False) -> str:
    """Up to `limit` lines and about `budget` characters from line `offset`, and how to go on.

    Lines count from 1; a negative offset counts from the end.
    """
    if offset < 0:
        start = stream.tell()
        offset += (_count_lines(stream, float("inf")) or 0) + 1
        stream.seek(start)
    first = max(offset, 1)
    for skipped in range(first - 1):
        if read_line(stream, 0) is None:
            return f"[Nothing at line {first}: there are only {skipped} lines.]"
    lines: list[str] = []
    room = budget
    while (line := read_line(stream, budget)) is not None:
        text, more = line
        text = f"{first + len(lines)}\t{text}" if numbered else text
        if lines and (len(lines) == limit or len(text) >= room):
            break
        if more:
            text += f" [line cut: {more:,} more characters; slice it with python]"
        lines.append(text)
        room -= len(text) + 1
    if not lines:
        return "[Empty.]" if first == 1 else f"[Nothing at line {first}: there are only {first - 1} lines.]"
    body, last = "\n".join(lines), first + len(lines) - 1
    if line is None:
        return body if first == 1 else f"{body}\n[Lines {first}-{last} of {last}.]"
    rest = _count_lines(stream, _COUNT_LIMIT)
    total = "a very long file" if rest is None else last + 1 + rest
    return f"{body}\n[Lines {first}-{last} of {total}. Continue with offset={last + 1}.]"


def split_pages(text: str, size: int) -> list[str]:
    """Pieces of at most `size` characters that add up to the text, cut between lines where possible."""
    pages, start = [], 0
    while len(text) - start > size:
        end = text.rfind("\n", start + size // 2, start + size) + 1 or start + size
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]


def one_page(head: str, text: str, page: int, budget: int, how: str) -> str:
    """`head`, then that page of the text, then how to get the next."""
    head = head[: budget // 2]
    pages = split_pages(text, max(budget - len(head), 1))
    if page > len(pages):
        raise Refusal(f"There is no page {page}: the last is page {len(pages)}.")
    shown = f"{head}\n\n{pages[page - 1].rstrip()}".rstrip()
    if len(pages) == 1:
        return shown
    more = f" For more, call {how} with page={page + 1}." if page < len(pages) else ""
    return f"{shown}\n[Page {page} of {len(pages)}.{more}]"
