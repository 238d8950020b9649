"""Text made to fit, and the files that a person points to with @."""

import re

# Chinese has no space before a mention; an e-mail address has a letter there.
MENTION = re.compile(r'(?<![A-Za-z0-9_.])@(?:"([^"\n]+)"|([^\s"，。；、]*))')


def brief(text: str, width: int = 110) -> str:
    """The start of the text, on one line of at most `width` characters."""
    flat = " ".join(text[: width * 20].split())
    return flat if len(flat) <= width else f"{flat[: width - 1]}…"


def mentions(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in MENTION.findall(text)))
