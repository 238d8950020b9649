"""The receipt: whether to forward a result, what was assumed, what is in doubt, and what was established."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from milepost.events import Doubt, Note, Proof, Verdict, Wording
from milepost.messages import LANGUAGES
from milepost.proof.wording import disputes, kind_of, remedy, sentence, severity, term

Language = Literal["en", "zh"]


def verdict_of(notes: Sequence[Note], *, proved: bool) -> Verdict:
    against = [each for each in notes if each.doubt]
    return (
        "disputed" if any(map(disputes, against)) else "verified" if proved and not against else "unchecked"
    )


def write(
    notes: Sequence[Note],
    language: Language,
    verdict: Verdict | None = None,
    assumptions: Sequence[Note] = (),
    headline: str = "",
) -> Proof:
    """With no verdict there is no result to forward, and so no headline."""
    distinct = list({each.text: each for each in notes}.values())
    doubts = sorted((each for each in distinct if each.doubt), key=severity)
    headline = headline or ("verified_if" if verdict == "verified" and assumptions else verdict or "")
    wordings = {
        each: Wording(
            headline=term(headline, each) if headline else "",
            assumptions=tuple(sentence(assumed, each) for assumed in assumptions),
            established=tuple(sentence(found, each) for found in distinct if not found.doubt),
            doubts=tuple(sentence(doubt, each) for doubt in doubts),
            remedies=tuple(remedy(doubt, each) for doubt in doubts),
        )
        for each in LANGUAGES
    }
    own = wordings[language]
    return Proof(
        headline=own.headline,
        assumptions=own.assumptions,
        established=own.established,
        doubts=tuple(
            Doubt(kind=kind_of(doubt), text=text, disputes=disputes(doubt), file=doubt.values.get("file", ""))
            for doubt, text in zip(doubts, own.doubts, strict=True)
        ),
        language=language,
        wordings=wordings,
    )


def with_established(proof: Proof, notes: Sequence[Note], verdict: Verdict) -> Proof:
    """A finished receipt, with more findings in its favour."""
    wordings = {
        language: old.model_copy(
            update={
                "established": (*old.established, *(sentence(each, language) for each in notes)),
                "headline": term(verdict, language),
            }
        )
        for language, old in proof.wordings.items()
    }
    own = wordings.get(proof.language, Wording())
    return proof.model_copy(
        update={"wordings": wordings, "established": own.established, "headline": own.headline}
    )


def language_of(goal: str) -> Language:
    """A Chinese sentence may name files in English, and an English one columns in Chinese."""
    characters = sum("\u4e00" <= character <= "\u9fff" for character in goal)
    return "zh" if characters > 1.5 * len(re.findall(r"(?<![\w./-])[A-Za-z]+(?= )", goal, re.A)) else "en"
