"""Who may talk to Milepost, and as which account."""

from __future__ import annotations

import time

from milepost.errors import UsageError
from milepost.events import Json
from milepost.interfaces.chat.channels.base import Incoming
from milepost.runs.accounts import PAIRED_PEOPLE, PAIRING_CODES, Accounts, has_account, pairing_key
from milepost.runs.records import Records

PEOPLE, CODES = PAIRED_PEOPLE, PAIRING_CODES
_CODE_SECONDS = 3600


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
        raise UsageError(f"{who!r} is not paired. See who is with: milepost chat people")
    store.update_record(PEOPLE, who, lambda old: None)
