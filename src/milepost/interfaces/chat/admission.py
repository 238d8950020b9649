"""Who may talk to Milepost, and as which account. Nothing is fetched, run or answered for a dropped message."""

from __future__ import annotations

import logging
import re
import time

from milepost.config.host import ChannelSettings
from milepost.errors import UsageError
from milepost.events import Json
from milepost.interfaces.chat.channels.base import DUPLICATE, Incoming
from milepost.messages import coded
from milepost.runs.accounts import PAIRED_PEOPLE, PAIRING_CODES, Accounts, has_account, pairing_key
from milepost.runs.records import Records

PEOPLE, CODES = PAIRED_PEOPLE, PAIRING_CODES
_CODE_SECONDS = 3600
SEEN = "chat-seen"
SEEN_SECONDS = 7 * 86_400
_NOT_FOR_US = "not mentioned"
_DROPS, _DROPS_KEPT = "chat-drops", 200
_PAIRING = re.compile(r"\s*[/!](?:pair|start)\s+(\S.{0,40})\s*", re.IGNORECASE)


def address(message: Incoming) -> str:
    return f"{message.channel}:{message.sender}"


def new_code(store: Records, account: str) -> str:
    return Accounts(store).pairing_code(account)


def redeem(store: Records, code: str, message: Incoming) -> bool:
    def use(old: Json | None) -> Json | None:
        if old and "used_by" not in old and time.time() < old["time"] + _CODE_SECONDS:
            return old | {"used_by": [address(message), message.id]}
        return old

    used = store.update_record(CODES, pairing_key(code), use)
    if not used or used.get("used_by") != [address(message), message.id]:
        return False
    record = {"v": 1, "owner": used["owner"], "name": message.name[:100]}
    store.update_record(PEOPLE, address(message), lambda old: record)
    return True


def paired(store: Records, who: str) -> Json | None:
    person = store.record(PEOPLE, who)
    return person if person and has_account(store, person["owner"]) else None


def unpair(store: Records, who: str) -> None:
    if store.record(PEOPLE, who) is None:
        raise UsageError(coded("chat.not_paired", who=repr(who)))
    store.update_record(PEOPLE, who, lambda old: None)


def code_in(message: Incoming) -> str:
    found = _PAIRING.fullmatch(message.text)
    return found[1] if found else ""


def refusal(store: Records, message: Incoming, settings: ChannelSettings) -> str:
    """Why the message must be dropped, or nothing. A right code pairs its sender here."""
    if message.group and not (message.mentioned or message.button):
        return _NOT_FOR_US
    if message.fault:
        return message.fault
    if not settings.answers_in(message.group):
        return "not a private chat"
    if 0 < message.time < time.time() - SEEN_SECONDS:
        return "over a week old"  # It can no longer be told from a duplicate.
    if store.record(SEEN, key_of(message)):
        return DUPLICATE
    if code := code_in(message):
        return "" if redeem(store, code, message) else "wrong, used or expired pairing code"
    return "" if paired(store, address(message)) else "sender not paired"


def key_of(message: Incoming) -> str:
    return f"{address(message)}:{message.id}"


def mark_handled(store: Records, message: Incoming) -> None:
    store.update_record(SEEN, key_of(message), lambda old: {"v": 1, "time": time.time()})


def log_drop(store: Records, message: Incoming, reason: str) -> None:
    """The text is not kept: it may be a stranger's, or hold a code."""
    if reason == _NOT_FOR_US:
        return
    who = address(message)[:120]
    logging.getLogger("milepost").warning("Dropped a message from %r: %s.", who, reason)
    drop = {"time": time.time(), "sender": who, "name": message.name[:100], "reason": reason}
    drop |= {"group": message.group[:200]} if message.group else {}
    store.update_record(
        _DROPS, "", lambda old: {"v": 1, "drops": [*(old["drops"] if old else ()), drop][-_DROPS_KEPT:]}
    )


def drops(store: Records) -> list[Json]:
    """The latest, oldest first."""
    return list((store.record(_DROPS, "") or {}).get("drops", ()))
