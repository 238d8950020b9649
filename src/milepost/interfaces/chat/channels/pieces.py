"""Cutting text into messages that a platform takes."""

from collections.abc import Callable, Iterator


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def cuts(text: str, longest: int, size: Callable[[int, int], int]) -> Iterator[tuple[int, int]]:
    """Ranges whose `size` is at most `longest`, cut after a line where possible. Blank ones are left out."""
    start = 0
    while start < len(text):
        end = min(start + longest, len(text))
        while end - start > 1 and (taken := size(start, end)) > longest:
            end = start + max(1, (end - start) * longest // taken)
        if end < len(text) and (line := text.rfind("\n", start, end)) > (start + end) // 2:
            end = line + 1 if size(start, line + 1) <= longest else end
        if text[start:end].strip():
            yield start, end
        start = end
