"""Notices, from its own count of tokens, that a server has dropped part of a prompt without saying so."""

import re
from collections.abc import Sequence

from milepost.events import Message
from milepost.models.base import Request, estimate_tokens

_SMALLEST_WINDOW = 2048
_NEAR = 8
_CLEAR_GROWTH = 200
_WORD = re.compile(r"[A-Za-z]+|[0-9]+")


class CutWatch:
    def __init__(self) -> None:
        self._most = 0
        self._last: tuple[Sequence[Message], int] = ((), 0)

    def window_if_cut(self, request: Request, conversation: str, tools: str, counted: int) -> int | None:
        """The server's likely window, if `counted` is too few for what it was sent."""
        earlier, counted_then = self._last
        self._last, self._most = (request.messages, counted), max(self._most, counted)
        # Servers keep at least half of a window.
        typical = estimate_tokens(conversation + tools)
        if not _SMALLEST_WINDOW // 2 <= counted < typical:
            return None
        window = max(_SMALLEST_WINDOW, 1 << (self._most - _NEAR).bit_length())
        added = request.messages[len(earlier) :]
        # A template may drop earlier reasoning, which shrinks the count too.
        goes_on = bool(earlier) and tuple(request.messages[: len(earlier)]) == tuple(earlier)
        comparable = goes_on and not any(message.reasoning for message in earlier)
        growth = _fewest("\n".join(message.text for message in added)) if comparable else 0
        stalled = growth >= _CLEAR_GROWTH and counted < counted_then + growth // 2
        brim_full = window > _SMALLEST_WINDOW and 0 <= window - counted <= 1 and counted < 0.9 * typical
        if stalled or brim_full or counted < _fewest(conversation):
            self._last = ((), 0)
            return window
        return None


def _fewest(text: str) -> int:
    """No tokenizer does with fewer: most of a token for each word, and one for three other letters."""
    return len(_WORD.findall(text)) * 9 // 10 + (len(text) - len(text.encode("ascii", "ignore"))) // 3
