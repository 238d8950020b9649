"""An account's sources. Each is a JSON file, and its password is a saved key."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from pydantic import BaseModel, ValidationError

from milepost import secrets
from milepost.config import keys, paths
from milepost.disk import disk_errors, private_folder, with_home, write_whole
from milepost.errors import UsageError
from milepost.features.sources import drivers
from milepost.locks import file_lock
from milepost.messages import coded

TIMEOUT, MAX_ROWS = 600, 10_000_000
_NAME = re.compile(r"[^\W_][\w-]{0,49}")


class Source(BaseModel):
    v: Literal[1] = 1
    name: str
    url: str
    """Without the password."""
    key: str = ""
    """The saved key that holds the password, percent-encoded so that spaces at its ends survive."""
    writable: bool = False
    timeout: float = TIMEOUT
    max_rows: int = MAX_ROWS

    def password(self) -> str:
        secrets.protect(password := unquote(keys.saved(self.key)))
        return password

    def shown(self) -> dict[str, object]:
        return self.model_dump(exclude={"v", "key"})


class Sources:
    def __init__(self, owner: str = "") -> None:
        self._folder = paths.owner_home(owner) / "sources"

    def names(self) -> list[str]:
        return sorted(file.stem for file in self._folder.glob("*.json"))

    def all(self) -> list[Source]:
        return [self.get(name) for name in self.names()]

    def get(self, name: str) -> Source:
        with disk_errors("read a source"):
            try:
                return Source.model_validate_json(self._file(name).read_bytes())
            except FileNotFoundError:
                raise UsageError(coded("source.unknown", name=name)) from None
            except ValidationError:
                raise Damaged(coded("source.damaged", name=name)) from None

    def add(
        self,
        name: str,
        url: str,
        *,
        password: str = "",
        writable: bool = False,
        timeout: float = TIMEOUT,
        max_rows: int = MAX_ROWS,
    ) -> Source:
        file, (url, in_url) = self._file(name), split_password(url)
        password = password or in_url
        key = f"SOURCE_{os.urandom(8).hex().upper()}_PASSWORD" if password else ""
        source = Source(name=name, url=url, key=key, writable=writable, timeout=timeout, max_rows=max_rows)
        private_folder(paths.home() / "locks")
        with disk_errors("save a source"), file_lock(paths.home() / "locks" / "sources"):
            if file.exists():
                raise UsageError(coded("source.name_taken", name=name))
            if key:
                keys.save(key, quote(password, safe=""))
            write_whole(file, source.model_dump_json(indent=2).encode(), mode=0o600)
        return source

    def remove(self, name: str) -> None:
        try:
            key = self.get(name).key
        except Damaged:
            key = ""
        if key:
            keys.forget(key)
        with disk_errors("remove a source"):
            self._file(name).unlink(missing_ok=True)

    def _file(self, name: str) -> Path:
        # The name is not repeated, since it may be an address that was typed in the wrong place.
        if not _NAME.fullmatch(name):
            raise UsageError(coded("source.bad_name"))
        return self._folder / f"{name}.json"


class Damaged(UsageError):
    pass


def split_password(url: str) -> tuple[str, str]:
    """The address as it is kept, and its password. No error repeats any of it."""
    scheme, found, rest = url.strip().partition("://")
    # SQLAlchemy's addresses name a driver too.
    scheme = scheme.lower().partition("+")[0]
    if not (found and rest.isprintable()) or scheme not in drivers.schemes():
        raise _bad_url()
    if scheme in drivers.FILES:
        return f"{scheme}://{_file_at(rest)}", ""
    # People paste passwords with @, / and # as they are.
    login, _, place = rest.rpartition("@")
    user, _, password = login.partition(":")
    try:
        parts = urlsplit(f"//{place}")
        if parts.port == 0 or parts.fragment or re.search("[/?]", user):
            raise _bad_url()
    except ValueError:
        raise _bad_url() from None
    options = dict(parse_qsl(parts.query.replace("+", "%2B")))
    password = options.pop("password", "") or unquote(password)
    if "sslpassword" in options:
        raise _bad_url()
    query = f"?{urlencode(options, safe='/', quote_via=quote)}" if options else ""
    return f"{scheme}://{user and f'{user}@'}{parts.netloc}{parts.path}{query}", password


def _file_at(written: str) -> Path:
    """`sqlite:///data/a.db` is a full path to some programs and a relative one to others, so the file decides."""
    readings = (with_home(each).resolve() for each in (written, written.removeprefix("/")))
    files = {path for path in readings if path.is_file()}
    if len(files) != 1:
        raise UsageError(coded("source.two_files" if files else "source.no_file", path=written))
    return files.pop()


def _bad_url() -> UsageError:
    return UsageError(coded("source.bad_url", kinds=", ".join(drivers.schemes())))
