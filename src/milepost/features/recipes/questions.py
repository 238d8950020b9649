"""What a recipe puts to a person. A question is known by its text, so a resumed run asks none twice."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from typing import Literal

from milepost.tools.base import NO_ANSWER, ToolContext

_YES = (
    r"(?:y|yes|yep|yeah|ok|okay|sure|correct|right|confirm(?:ed)?|agreed?|go ahead|(?:it(?: i|')s )?(?:the )?same)\b"
    r"|是(?!不|否)|对(?!不)|好|可以|确认|同意|没错|一样|相同|继续"
)
_NO = r"(?:n|no|nope|stop|cancel)\b|不|否|别|停|取消"
_BUT = (
    r"[\d?？]|"
    r"\b(?:but|except|however|only|not|unless|after|first|divide|subtract|remove|exclud\w+)\b|n't|[但不除扣减先吗]"
)


async def ask(context: ToolContext, question: str) -> str:
    return await context.ask(question, key=hashlib.sha256(question.encode(errors="replace")).hexdigest()[:8])


def meaning_of(answer: str, names: Iterable[str] = ()) -> Literal["yes", "no", "more"]:
    """A yes with a condition is no yes. `names` may be quoted in it, whatever they hold."""
    for name in sorted(names, key=len, reverse=True):
        answer = answer.replace(name, " ") if len(name) > 2 else answer
    answer = answer.strip().lower()
    if re.match(_YES, answer) and not re.search(_BUT, answer):
        return "yes"
    bare = re.fullmatch(rf"(?:{_NO})[是对行同要止]?[\W]*", answer)
    return "no" if bare or answer in ("", NO_ANSWER.lower()) else "more"


async def allowed(context: ToolContext, call: str, reason: str) -> bool:
    if context.settings.approve == "never":
        return True
    question = f"Allow the recipe to call {call[:500]}? Risk high: {reason}. Answer yes or no."
    return meaning_of(await ask(context, question)) == "yes"
