"""Which actions in the browser need a person's yes."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from milepost.events import Json
from milepost.tools.base import ToolContext

_COMMITTING = re.compile(
    r"\b(buy|pay|purchase|(place|confirm|cancel) (\w+ )?order|order now|check ?out|book now|donate|transfer"
    r"|delete|publish|post|send|submit|subscribe|unsubscribe|sign up|register)\b"
    r"|购买|支付|付款|下单|结算|转账|删除|发布|发送|提交|订阅|注册|注销",
    re.IGNORECASE,
)


def danger(element: Json, arguments: Json) -> str | None:
    """Why a click, or with `text` typing, may act in the user's name. None when it only looks around."""
    label, page = repr(element["label"]), element["page"][:200]
    if "text" in arguments:
        if element["secret"]:
            return f"it types a password or card detail into {page}"
        if arguments.get("submit") and not element["search"] and element["method"] != "get":
            return f"it sends what was typed in {label} to {page}"
        return None
    if arguments.get("confirm"):
        return f"it agrees to what {page} asks after a click on {label}"
    if element["submits"] and element["method"] == "post" and not element["search"]:
        return f"it sends a form with {label} on {page}"
    # A link's words are mostly a headline, so they count only when they are all that it says.
    matches = _COMMITTING.fullmatch if element["link"] else _COMMITTING.search
    if matches(element["label"]) and not (element["search"] or element["field"]):
        return f"it presses {label} on {page}"
    return None


class Consent:
    """Remembers what a person was asked, in files, because a run that waits for them loses its browser.

    The yes then holds once for the same action on the reopened page; otherwise the run would ask for ever.
    """

    def __init__(self, context: ToolContext) -> None:
        self._folder = context.folder / "browser-consent-v1"
        self._asked = self._folder / context.call

    def must_ask(self, reason: str) -> bool:
        if self._unused(reason).exists():
            return False
        self._folder.mkdir(parents=True, exist_ok=True)
        self._asked.write_text(reason, encoding="utf-8", errors="replace")
        return True

    def keep_for_later(self) -> None:
        """Only for a call that is running, and so was allowed."""
        if self._asked.exists():
            self._asked.replace(self._unused(self._asked.read_text(encoding="utf-8")))

    def use(self, reason: str) -> bool:
        """Whether a person allowed this very action."""
        for file in (self._asked, self._unused(reason)):
            if file.exists() and file.read_bytes() == reason.encode(errors="replace"):
                file.unlink()
                return True
        return False

    def _unused(self, reason: str) -> Path:
        return self._folder / hashlib.sha256(reason.encode(errors="replace")).hexdigest()
