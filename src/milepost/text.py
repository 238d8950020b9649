"""Text made to fit, a person's answers, and the files that a person points to with @."""

import re
from collections.abc import Sequence
from typing import Self

# Chinese has no space before a mention; an e-mail address has a letter there.
MENTION = re.compile(r'(?<![A-Za-z0-9_.])@(?:"([^"\n]+)"|([^\s"，。；、]*))')


class Answer(str):
    """A person's answer to a model's question, without which its words may mean nothing."""

    question: str

    @classmethod
    def to(cls, question: str, text: str) -> Self:
        answer = cls(text)
        answer.question = question
        return answer


def brief(text: str, width: int = 110) -> str:
    """The start of the text, on one line of at most `width` characters."""
    flat = " ".join(text[: width * 20].split())
    return flat if len(flat) <= width else f"{flat[: width - 1]}…"


def in_short(said: Sequence[str], width: int) -> str:
    """A request, and the last word on it, which may have changed it altogether."""
    if len(said) < 2:
        return brief("".join(said), width)
    return f"{brief(said[0], width * 2 // 5)} / {brief(said[-1], width * 3 // 5 - 3)}"


def clip(text: str, limit: int) -> str:
    """Head and tail, since errors come last."""
    if len(text) <= limit:
        return text
    half = max(1, limit // 2)
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"


def mentions(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in MENTION.findall(text)))
