"""An answer about a program. What it quotes from the code is no figure, so no auditor is paid to work it out."""

from __future__ import annotations

import re

from milepost.guest.text.numbers import index_of, values
from milepost.proof import file_roles
from milepost.proof.case import Case
from milepost.proof.claims import Claim
from milepost.proof.file_names import names_in

_MOST_FILES = 200


def is_one(case: Case) -> bool:
    """The turn changed nothing, no data bears on it, and it names a source file or is in a folder of them."""
    if any(stop.proof.calculations for stop in case.earlier_answers):
        return False
    calls = [call for call in case.calls if call.finished and call.finished.seq > case.begins]
    if not all(map(file_roles.is_by_product, case.turn_changes)) or any(
        call.query or call.is_from_outside for call in calls
    ):
        return False
    named = _named(case, [*case.said_in_turn, case.answer, *(call.text for call in calls)])
    records = [call.finished.data.get("record", {}) for call in calls if call.finished]
    named += [path for record in records for path in record.get("read", ())]
    if any(map(file_roles.is_data, named)):
        return False
    sources, data = (sum(map(is_kind, case.files)) for is_kind in (file_roles.is_source, file_roles.is_data))
    return sources > data or any(map(file_roles.is_source, named))


def label_what_is_quoted(case: Case, claims: list[Claim]) -> None:
    """A count or a result that a command printed stays a figure."""
    named = _named(case, [*case.said_in_turn, case.answer, *(claim.excerpt for claim in claims)])
    named += _named(case, [call.text for call in reversed(case.calls)])
    paths = [path for path in dict.fromkeys(named) if not file_roles.is_data(path)][:_MOST_FILES]
    texts = [case.text_of(case.files[path]) for path in paths]
    lines = {line.strip() for text in texts for line in text.splitlines()} - {""}
    written = index_of(value for text in texts for value, _ in values(text.replace(",", ", ")))
    line_numbers = range(1, max((text.count("\n") + 2 for text in texts), default=0))
    for claim in claims:
        if claim.origin == "code":
            # grep and cat may put a file's name and a line's number first.
            starts = [0, *(gap.end() for gap in re.finditer(r"[\s:-]+", claim.excerpt))]
            is_quoted = any(claim.excerpt[start:] in lines for start in starts)
        else:
            is_shown = claim.origin == "input" and not file_roles.is_data(claim.where)
            is_a_place = claim.text.isdecimal() and int(claim.text) in line_numbers
            is_quoted = is_shown or is_a_place or claim.may_be_a_label or written.holds(claim.readings)
        if is_quoted:
            claim.status = "label"


def _named(case: Case, texts: list[str]) -> list[str]:
    # The @ of a mention would make it pass for part of an address.
    return [path for path in names_in("\n".join(texts).replace("@", " "), case.files) if path in case.files]
