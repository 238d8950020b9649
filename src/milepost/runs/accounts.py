"""Accounts and their credentials, as store records. Only hashes of secrets are kept."""

from __future__ import annotations

import hashlib
import hmac
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from secrets import choice, token_urlsafe
from typing import Literal

from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded
from milepost.runs.records import Records

FIRST = "me"
"""The account of the machine's own user, which shares its runs and memory with the command line."""
Kind = Literal["session", "token", "link", "share"]
PAIRING_CODES, PAIRED_PEOPLE = "chat-code", "chat-person"
_CODE_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_LINK_SECONDS = 24 * 3600
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,39}")
_SCRYPT = {"n": 2**14, "r": 8, "p": 5}
_SHORTEST_PASSWORD = 10


@dataclass(frozen=True)
class Credential:
    id: str
    kind: Kind
    account: str
    label: str
    """What a token is for, or the run that a share link shows."""
    created: float
    owner: str
    """Whose runs and memory it reaches."""
    expires: float | None = None
    name: str = ""
    history: bool = True
    inputs: bool = True
    """A share link's name, and what it shows beside the result. Links of the first release show all."""
    leave_out: Sequence[str] = ()
    let_in: Sequence[str] = ()


class Accounts:
    def __init__(self, store: Records) -> None:
        self._store = store
        store.update_record("account", FIRST, lambda old: old or {"v": 1})

    def names(self) -> list[str]:
        return list(self._store.records("account"))

    def add(self, name: str, *, inherit: bool = False) -> None:
        """With `inherit`, it gets the runs, memory and schedules of the name's last holder."""
        if not _NAME.fullmatch(name):
            raise UsageError(coded("account.bad_name"))

        def create(old: Json | None) -> Json:
            if old:
                raise UsageError(coded("account.exists", name=name))
            return {"v": 1, "owner": owner}

        former = self.former_owner(name)
        owner = name if former is None else former if inherit else f"{name}~{os.urandom(4).hex()}"
        self._store.update_record("account", name, create)

    def former_owner(self, name: str) -> str | None:
        """Whose data an earlier holder of the name has left."""
        record = self._store.record("former-account", name)
        return str(record["owner"]) if record else None

    def owner(self, name: str) -> str:
        return str(self._account(name).get("owner", owner_of(name)))

    def remove(self, name: str) -> None:
        """End the account's access. Its runs and memory stay."""
        if name == FIRST:
            raise UsageError(coded("account.is_owner", first=FIRST))
        former = {"v": 1, "owner": self.owner(name)}
        self._store.update_record("former-account", name, lambda old: former)
        self._store.update_record("account", name, lambda old: None)
        for credential in self.credentials(name):
            self.revoke(credential)

    def has_password(self, name: str) -> bool:
        return "password" in self._account(name)

    def set_password(self, name: str, password: str) -> None:
        if len(password) < _SHORTEST_PASSWORD:
            raise UsageError(coded("account.short_password", least=_SHORTEST_PASSWORD))
        salt = os.urandom(16).hex()
        stored = {"salt": salt, "scrypt": _SCRYPT, "hash": _stretch(password, salt, _SCRYPT)}
        self._store.update_record("account", name, lambda old: old and old | {"password": stored})

    def clear_password(self, name: str) -> None:
        """For one that is forgotten. Browsers are signed out, or any of them could set the next."""
        self._account(name)
        for session in self.credentials(name, "session"):
            self.revoke(session)
        self._store.update_record(
            "account", name, lambda old: old and {k: v for k, v in old.items() if k != "password"}
        )

    def password_matches(self, name: str, password: str) -> bool:
        # An unknown name costs the same work, so that timing does not reveal which accounts exist.
        nobody = {"salt": "", "scrypt": _SCRYPT, "hash": ""}
        stored = (self._store.record("account", name) or {}).get("password", nobody)
        return hmac.compare_digest(_stretch(password, stored["salt"], stored["scrypt"]), stored["hash"])

    def issue(
        self, kind: Kind, name: str, /, label: str = "", seconds: float | None = None, **share: object
    ) -> str:
        """Make a credential and return its secret, which cannot be had again."""
        secret, now = f"mp_{token_urlsafe(32)}", time.time()
        record: Json = {"v": 1, "kind": kind, "account": name, "label": label, "created": now}
        record |= {"hash": _hash(secret), "expires": seconds and now + seconds, "owner": self.owner(name)}
        record |= share
        self._store.update_record("credential", credential_id(secret), lambda old: record)
        return secret

    def sign_in_link(self, name: str, address: str) -> str:
        """The secret is in the fragment, which reaches no log and no link preview."""
        return f"{address}/#sign-in={self.issue('link', name, seconds=_LINK_SECONDS)}"

    def pairing_code(self, name: str) -> str:
        """For a chat channel: 60 random bits, which nobody can guess within its hour. Only the hash is stored."""
        code = "-".join("".join(choice(_CODE_ALPHABET) for _ in range(4)) for _ in range(3))
        record = {"v": 1, "owner": self.owner(name), "time": time.time()}
        self._store.update_record(PAIRING_CODES, pairing_key(code), lambda old: record)
        return code

    def find(self, kind: Kind, secret: str) -> Credential | None:
        key = credential_id(secret)
        record = self._store.record("credential", key)
        if not record or record["kind"] != kind or _expired(record):
            return None
        return _credential(key, record) if hmac.compare_digest(record["hash"], _hash(secret)) else None

    def credentials(self, name: str | None = None, kind: Kind | None = None) -> list[Credential]:
        found = [
            _credential(key, record)
            for key, record in self._store.records("credential").items()
            if name in (None, record["account"]) and kind in (None, record["kind"]) and not _expired(record)
        ]
        return sorted(found, key=lambda credential: credential.created)

    def shares(self, run: str) -> list[Credential]:
        return [share for share in self.credentials(kind="share") if share.label == run]

    def is_live(self, credential: Credential) -> bool:
        record = self._store.record("credential", credential.id)
        return record is not None and not _expired(record)

    def revoke(self, credential: Credential) -> bool:
        """True for just one caller, which is what makes a link work once."""
        taken: list[Json | None] = []
        self._store.update_record("credential", credential.id, taken.append)
        return taken[-1] is not None

    def drop_expired(self) -> None:
        for key, record in self._store.records("credential").items():
            if _expired(record):
                self.revoke(_credential(key, record))

    def _account(self, name: str) -> Json:
        if (account := self._store.record("account", name)) is None:
            raise UsageError(coded("account.unknown", name=repr(name)))
        return account


def owner_of(account: str) -> str:
    return "" if account == FIRST else account


def has_account(store: Records, owner: str) -> bool:
    account = store.record("account", account_of(owner))
    return not owner or (account is not None and account.get("owner", account_of(owner)) == owner)


def account_of(owner: str) -> str:
    """A name's later holders have owners of their own, such as `ann~3f9c01ab`."""
    return owner.partition("~")[0] or FIRST


def credential_id(secret: str) -> str:
    return _hash(secret)[:16]


def pairing_key(code: str) -> str:
    return _hash(re.sub(r"[^A-Z0-9]", "", code.upper()))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _stretch(password: str, salt: str, cost: dict[str, int]) -> str:
    return hashlib.scrypt(password.encode(errors="replace"), salt=salt.encode(), **cost).hex()


def _expired(record: Json) -> bool:
    return record["expires"] is not None and bool(record["expires"] < time.time())


def _credential(key: str, record: Json) -> Credential:
    known = {name: value for name, value in record.items() if name in Credential.__dataclass_fields__}
    known.setdefault("owner", owner_of(record["account"]))
    return Credential(key, **known)
