"""Figures that follow in one step from others: a sum, difference, product, share or change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

from milepost.proof.claims import Claim

_STEPS = 6
_MOST_TRIED = 200
_MOST_OPERANDS = 30


def derived(claims: Sequence[Claim], known: Sequence[Claim]) -> Iterator[Claim]:
    for claim in claims[:_MOST_TRIED]:
        same_text = [other for other in known if other.file == claim.file]
        same_line = [other for other in same_text if other.stated.offset == claim.stated.offset]
        if any(
            _follows(claim, {each.stated.value for each in pool}) for pool in (same_line, same_text, known)
        ):
            yield claim


def _follows(claim: Claim, operands: set[float]) -> bool:
    digits = "".join(filter(str.isdigit, claim.stated.numeral.digits)).lstrip("0")
    # Among many operands, some pair gives any short figure by chance.
    if len(operands) > _MOST_OPERANDS or 4 * _STEPS * len(operands) ** 2 > 10 ** len(digits):
        return False
    value, slack = claim.readings[0]
    results = (result for a, b in permutations(operands, 2) for result in _results(a, b, claim))
    return any(abs(abs(result) - value) <= slack * (1 + 1e-9) for result in results)


def _results(a: float, b: float, claim: Claim) -> tuple[float, ...]:
    if not b:
        return ()
    if claim.stated.numeral.percent:
        return a + b, a - b, 100 * a / b, 100 * (a - b) / b
    return a + b, a - b, a * b, a / b
