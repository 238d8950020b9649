"""What a recipe puts to a person. A question is known by its text, so a resumed run asks none twice."""

from __future__ import annotations

import hashlib
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from milepost.messages import LANGUAGES, say
from milepost.tools.base import NO_ANSWER, ToolContext

_LABELS = {
    "yes": "recipe.choice.yes",
    "no": "recipe.choice.no",
    "constant": "recipe.choice.constant",
    "compute": "recipe.choice.compute",
    "no_save": "recipe.choice.no_save",
    "weekdays": "recipe.choice.weekdays",
    "month_days": "recipe.choice.month_days",
    "ask_each": "recipe.choice.ask_each",
}


class Answer(NamedTuple):
    choice: str
    """Empty for any other words, which only a model can read."""
    words: str


async def ask(context: ToolContext, question: str, choices: Sequence[str] = ()) -> str:
    key = hashlib.sha256(question.encode(errors="replace")).hexdigest()[:8]
    return await context.ask(question, key=key, choices=choices)


async def choose(context: ToolContext, question: str, language: str, *choices: str) -> Answer:
    """`choices` are keys of `_LABELS`. No answer at all is the last of them."""
    words = await ask(context, question, [say(_LABELS[each], language) for each in choices])
    return Answer(chosen(words, choices), words)


def chosen(words: str, choices: Sequence[str]) -> str:
    """By its number, or by its whole label."""
    typed = unicodedata.normalize("NFKC", words).strip().rstrip(".。").casefold()
    for number, choice in enumerate(choices, 1):
        if typed in (str(number), *(say(_LABELS[choice], each).casefold() for each in LANGUAGES)):
            return choice
    return choices[-1] if words.strip() in ("", NO_ANSWER) else ""


async def allowed(context: ToolContext, call: str, reason: str, language: str) -> bool:
    if context.settings.approve == "never":
        return True
    question = say("recipe.allow_call", language, {"call": call[:500], "reason": reason})
    return (await choose(context, question, language, "yes", "no")).choice == "yes"
