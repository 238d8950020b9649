"""The numbers in what a program printed."""

import math
import re

_NUMBER = re.compile(
    r"(?<![0-9A-Za-z_.])-?(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?"
)


def numbers_in(text: str, notes: bool = False) -> list[float]:
    """With `notes`, the text ends in our own advice, whose numbers the program did not print."""
    found = _NUMBER.findall(text.partition("[Flaw ")[0] if notes else text)
    return list(filter(math.isfinite, (float(each.replace(",", "")) for each in found)))
