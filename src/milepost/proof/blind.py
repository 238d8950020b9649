"""Keeps the run's own figures from passing for the user's, and out of an auditor's sight."""

from __future__ import annotations

import re

from milepost.guest.text.prose import numbers
from milepost.proof.case import Case
from milepost.text import Answer


def masked(text: str) -> str:
    """The text with its numbers hidden."""
    text = re.sub(r"(?<=[,;\t])\d+(?:\.\d+)?(?=[,;\t\r\n]|$)", "…", text)
    for stated in reversed(list(numbers(text))):
        text = f"{text[: stated.numeral.start]}…{text[stated.numeral.start + len(stated.numeral.digits) :]}"
    return text


def said_by_the_user(case: Case) -> list[str]:
    """A message may quote a doubt, as its button's does, and an answer comes with the actor's question."""
    doubts = {
        text
        for stop in case.ledger.answers
        for text in (
            *(doubt.text for doubt in stop.proof.doubts),
            *(text for wording in stop.proof.wordings.values() for text in wording.doubts),
        )
    }

    def own(message: str) -> str:
        if isinstance(message, Answer):
            return Answer.to(masked(message.question), message)
        for doubt in sorted(filter(message.__contains__, doubts), key=len, reverse=True):
            message = message.replace(doubt, masked(doubt))
        return message

    return list(map(own, case.said))
