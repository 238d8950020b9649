"""Reads the files that people write, and says in one line what is wrong with one."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from milepost.errors import UsageError

M = TypeVar("M", bound=BaseModel)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def lines_of(path: Path) -> list[tuple[str, str]]:
    """Each line that is not blank, with its place. Only a newline ends one: JSON can hold other breaks."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    return [(line, f"{path}, line {number}") for number, line in numbered if line.strip()]


def parsed(kind: type[M], value: object, place: str) -> M:
    """Validate JSON text, or values that have been read already."""
    try:
        return kind.model_validate_json(value) if isinstance(value, str) else kind.model_validate(value)
    except ValidationError as error:
        faults = error.errors()
        fault = next((one for one in faults if one["type"] == "extra_forbidden"), faults[0])
        key = ".".join(map(str, fault["loc"]))
        problem = "there is no such key" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise UsageError(
            f"{place}: {key and f'{key}: '}{problem}. See docs/eval.md for the format."
        ) from None
