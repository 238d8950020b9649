"""The pages of a handed-in document that a result cites."""

from pathlib import Path

from ..files import pages


def read(path: str, numbers: list[int]) -> dict[str, str] | None:
    """Those that it has, by number. None if it cannot be read."""
    found = pages.read(Path(path))
    if found["problem"] in ("damaged", "encrypted", "unread"):
        return None
    return {
        str(number): found["pages"][number - 1] for number in numbers if 0 < number <= len(found["pages"])
    }
