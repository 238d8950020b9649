"""What a script gave, as data, and what that comes to however it is worded."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from milepost.events import Json, Value
from milepost.guest.text.dates import DATES
from milepost.guest.text.numbers import Printed, printed
from milepost.sandbox.base import GuestError, Sandbox
from milepost.tools.base import Tool, ToolContext, ToolResult

Cell = bool | int | float | str
TRUTHS = {"yes": "yes", "true": "yes", "是": "yes", "no": "no", "false": "no", "否": "no"}
_HAN = "\u4e00-\u9fff"
_WORD = re.compile(rf"[^\W\d_{_HAN}][^\W{_HAN}]*|[{_HAN}]+")
_SECONDS = 75


class Shown(Value):
    """One value that a script printed. A missing cell is None."""

    kind: Literal["single", "list", "series", "table"]
    label: str = ""
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[Cell | None, ...], ...] = ()


class Printout(Value):
    """`ToolFinished.data["printout"]` holds its JSON form. See `guest/kernel/printout.py`."""

    values: tuple[Shown, ...] = ()
    text: str = ""
    """The values with the script's own words, and nothing that a library would put round them."""
    infinite: bool = False
    returned: bool = False
    """The last value is that of its last expression, such as the count that `write` gives."""
    warnings: tuple[str, ...] = ()
    """The names of their classes."""
    error: str = ""

    @classmethod
    def of_text(cls, text: str) -> Printout:
        """Where nothing is known of the values."""
        return cls(text=text.strip(), values=(Shown(kind="single", rows=((text.strip(),),)),))

    @property
    def cells(self) -> list[Cell | None]:
        return [cell for value in self.values for row in value.rows for cell in row]

    @property
    def is_void(self) -> bool:
        """It gives an empty table, or only missing values."""
        empty = any(value.kind in ("series", "table") and not value.rows for value in self.values)
        return empty or set(self.cells) == {None}

    @property
    def is_zero(self) -> bool:
        """It gives an empty list, or one number which is 0."""
        numbers = [each.value for each in printed(self.text)]
        return numbers == [0] or (bool(self.values) and not self.cells)


class Written(Value):
    """A file that a script saved."""

    text: str
    """Its start, and a digest for each table that is too long to show."""
    rows: int | None = None


def with_printout(python: Tool) -> Tool:
    async def run(arguments: Json, context: ToolContext) -> ToolResult:
        await _in_kernel(context.sandbox, "watch")
        result = await python.run(arguments, context)
        with suppress(ValueError):
            printout = Printout.model_validate_json(await _in_kernel(context.sandbox, "take"))
            return replace(result, data=result.data | {"printout": printout.model_dump(mode="json")})
        return result

    return replace(python, run=run)


async def _in_kernel(sandbox: Sandbox, function: str) -> str:
    expression = f"__import__('importlib').import_module('milepost_guest.kernel.printout').{function}()"
    arguments = {"expressions": [expression], "timeout": _SECONDS}
    try:
        (answer,) = await sandbox.call("kernel.client", "evaluate", arguments, timeout=3 * _SECONDS)
    except GuestError:
        return ""  # The script's own call says what is wrong with the kernel.
    return str(answer["value"])


@dataclass(frozen=True)
class Gist:
    numbers: list[Printed]
    names: set[str]
    """Dates, a yes or no, and the words that came from the data."""

    @classmethod
    def of(cls, text: str, code: str, request: str) -> Gist:
        rest, own = text.lower(), set(_WORD.findall(code.lower()))
        # Chinese has no spaces between the script's own words and a name.
        for words in sorted(
            (each for each in own if each[0] >= "\u4e00" and each[1:]), key=len, reverse=True
        ):
            rest = rest.replace(words, " ")
        names = {TRUTHS.get(word, word) for word in _WORD.findall(rest) if word not in own or word in TRUTHS}
        given, found = {each.value for each in printed(request)}, _numbers(text)
        return cls(
            [number for number in found if number.value not in given] or found,
            names | {date[0] for date in DATES.finditer(text)},
        )

    def overlaps(self, other: Gist) -> bool:
        """One may say more than the other."""
        numbers = holds(self.numbers, other.numbers) or holds(other.numbers, self.numbers)
        names = self.names >= other.names or other.names >= self.names
        return numbers and names and bool((self.numbers and other.numbers) or (self.names and other.names))

    def equals(self, other: Gist) -> bool:
        numbers = holds(self.numbers, other.numbers) and holds(other.numbers, self.numbers)
        return numbers and self.names == other.names and bool(self.numbers or self.names)


def _numbers(text: str) -> list[Printed]:
    return list(printed(DATES.sub(lambda date: " " * len(date[0]), text)))


def holds(numbers: Sequence[Printed], wanted: Sequence[Printed]) -> bool:
    return all(
        any(abs(a.value - b.value) <= max(a.slack, b.slack) + abs(a.value) * 1e-9 for b in numbers)
        for a in wanted
    )


def labelled(line: str, names: Collection[str]) -> list[tuple[Printed, frozenset[str]]]:
    """Each number of a line, and the names that stand last before it, or else those after it."""
    places = sorted((at, name) for name in names for at in places_of(name, line))
    found, label, done = [], frozenset[str](), 0
    for number in _numbers(line):
        label = frozenset(name for at, name in places if done <= at < number.start) or label
        found.append((number, label or frozenset(name for _, name in places)))
        done = number.end
    return found


def places_of(name: str, text: str) -> list[int]:
    pattern = rf"(?<![a-z]){re.escape(name)}(?![a-z\d])" if name.isascii() else re.escape(name)
    return [match.start() for match in re.finditer(pattern, text.lower())]
