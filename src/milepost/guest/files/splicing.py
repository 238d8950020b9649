"""Putting new text into a file's bytes, in the file's own encoding or not at all."""

from __future__ import annotations

from contextlib import suppress

from ..answers import Refusal
from ..encoding import Encoding, close_calls

# Reading takes the largest set of a family. The program that owns the file may know only a smaller one.
_SMALLER = {"gb18030": ("gbk",), "big5hkscs": ("cp950",), "euc_jis_2004": ("euc_jp",)}


def spliced(data: bytes, start: int, end: int, text: str, encoding: Encoding, path: str) -> bytes:
    name = next((each for each in _SMALLER.get(encoding.name, ()) if _holds(data, each)), encoding.name)
    try:
        edited = data[:start] + text.encode(name) + data[end:]
    except UnicodeEncodeError as error:
        raise Refusal(
            f"{path} is in {encoding.label if encoding.bom else name}, which cannot hold {text[error.start]!r}. "
            "Use another character, or convert the file to UTF-8 first."
        ) from None
    if text.isascii() or encoding.name.startswith("utf"):
        return edited
    # The encoding is a guess. In any other that is as likely, the text must be the same bytes.
    if any(_differs(text, encoding.name, rival) for rival in close_calls(data)):
        raise Refusal(
            f"{path} has too little text to be sure that it is in {name}, so nothing changed. "
            "Change it with python, naming its encoding."
        )
    return edited


def _holds(data: bytes, name: str) -> bool:
    try:
        data.decode(name)
    except UnicodeDecodeError:
        return False
    return True


def _differs(text: str, name: str, rival: str) -> bool:
    with suppress(UnicodeEncodeError):
        return text.encode(rival) != text.encode(name)
    return False
