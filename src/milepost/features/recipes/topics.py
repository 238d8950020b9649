"""What a figure is said of: its row, or its sentence, whatever the figures and the period in them."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from milepost.features.recipes.months import PERIOD
from milepost.guest.text.dates import DATES
from milepost.guest.text.prose import words
from milepost.proof.claims import Claim


@dataclass(frozen=True)
class Topic:
    name: str
    """A digest, since a recipe's method is exported without its data."""
    from_data: bool
    """The script does not type all of it, so another month may put another label there."""


def topics_of(claims: Iterable[Claim], script: str) -> dict[Claim, Topic]:
    """`script` has its blanks filled in."""
    typed, topics = words(script), dict[Claim, Topic]()
    for _, group in groupby(claims, lambda claim: (claim.file, claim.stated.offset, claim.stated.sentence)):
        own = list(group)
        text = "#".join(_between(own))
        # The one day that a sentence names may be the best day. A row's day only counts its rows.
        days = [found[0] for found in DATES.finditer(text)]
        day = days[0] if len(days) == 1 and days[0] not in script and not own[0].stated.header else ""
        text = PERIOD.sub("#", DATES.sub("#", text))
        if own[0].stated.header:
            from_data = any(each not in script for each in re.findall(r"\w+", text))
        else:
            from_data = bool(day or words(text) - typed)
        name = zlib.crc32(" ".join([*re.findall(r"\w+", text), day]).encode())
        topics |= dict.fromkeys(own, Topic(f"{name:08x}", from_data))
    return topics


def _between(claims: list[Claim]) -> Iterator[str]:
    """The parts of a sentence round its figures."""
    line, (start, end) = claims[0].stated.line, claims[0].stated.sentence
    for stated in (claim.stated for claim in claims):
        yield line[start : stated.numeral.start - stated.offset]
        start = stated.numeral.end - stated.offset
    yield line[start:end]
