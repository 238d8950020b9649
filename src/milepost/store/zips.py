"""Unpacking a zip that may be broken, hostile, or named in a Windows code page."""

from __future__ import annotations

import errno
import os
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from milepost.disk import chunks, numbered, shown
from milepost.errors import UsageError
from milepost.guest.text.encoding import Encoding, detect
from milepost.messages import coded

MAX_ENTRIES = 50_000
MAX_BYTES = 4 << 30
MAX_RATIO = 200
ANY_RATIO_BYTES = 100 << 20
MAX_DEPTH = 64

_ENCRYPTED, _UTF8 = 0x1, 0x800
_UNICODE_PATH = 0x7075


def unpack(archive: Path, folder: Path, label: str) -> Path:
    """Unpack into a new folder and return it or, if the zip holds just one folder, that one."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            limit = min(MAX_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * archive.stat().st_size))
            return _extract(zipped, folder, limit)
    except _Refused as refusal:
        raise UsageError(coded("zip.refused", name=shown(label), cause=refusal)) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        RuntimeError,
        OverflowError,
        OSError,
    ) as error:
        problem = coded("zip.damaged", name=shown(label))
        if isinstance(error, OSError):
            if error.errno in (errno.EEXIST, errno.ENOTDIR, errno.ENAMETOOLONG):
                problem = coded("zip.refused", name=shown(label), cause=coded("zip.bad_names"))
            elif error.errno != errno.EINVAL:  # A bad offset in the zip shows as EINVAL.
                raise
        raise UsageError(problem) from error


class _Refused(Exception):
    pass


def _extract(zipped: zipfile.ZipFile, folder: Path, limit: int) -> Path:
    members = list(_members(zipped))
    folder.mkdir()
    links: dict[Path, str] = {}
    written = 0
    for member, parts, is_folder in members:
        path = folder.joinpath(*parts)
        (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
        if is_folder:
            continue
        mode = member.external_attr >> 16
        with zipped.open(member) as source:
            if stat.S_ISLNK(mode):
                links[path] = os.fsdecode(source.read(4096)) or "."
                continue
            if path.exists():  # The same name twice, or names that differ only by case.
                path = next(p for name in numbered(path.name) if not (p := path.with_name(name)).exists())
            with path.open("xb") as file:
                for chunk in chunks(source):
                    written += len(chunk)
                    if written > limit:
                        raise _Refused(coded("zip.too_large", most=f"{limit >> 20:,}"))
                    file.write(chunk)
        if mode & stat.S_IXUSR:
            path.chmod(path.stat().st_mode | stat.S_IXUSR)
    top = list(folder.iterdir())
    alone = len(top) == 1 and top[0].is_dir() and not any(link.parent == folder for link in links)
    root = top[0] if alone else folder
    _make_links(links, root)
    return root


def _make_links(links: dict[Path, str], root: Path) -> None:
    """Links come last, so that nothing is written through one."""
    for link, target in links.items():
        link.symlink_to(target)
    for link in links:
        if not Path(os.path.realpath(link)).is_relative_to(root.resolve()):
            raise _escapes(link.relative_to(root).as_posix())


def _members(zipped: zipfile.ZipFile) -> Iterator[tuple[zipfile.ZipInfo, list[str], bool]]:
    members = zipped.infolist()
    encoding = _legacy_encoding(members)
    paths: set[str] = set()
    for count, member in enumerate(members, 1):
        name = _name(member, encoding).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts or re.match("[A-Za-z]:/", name):
            raise _escapes(name)
        if not parts or "__MACOSX" in parts or parts[-1] == ".DS_Store":
            continue
        if member.flag_bits & _ENCRYPTED:
            raise _Refused(coded("zip.encrypted"))
        # Python inflates bzip2 and LZMA with no bound on memory, so their size cannot be judged safely.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _Refused(coded("zip.other_method"))
        if len(parts) > MAX_DEPTH:
            raise _Refused(coded("zip.too_deep", most=MAX_DEPTH))
        paths.update("/".join(parts[: depth + 1]) for depth in range(len(parts)))
        if max(count, len(paths)) > MAX_ENTRIES:
            raise _Refused(coded("zip.too_many", most=f"{MAX_ENTRIES:,}"))
        yield member, parts, name.endswith("/")


def _escapes(name: str) -> _Refused:
    return _Refused(coded("zip.escapes", path=shown(name[:200])))


def _name(member: zipfile.ZipInfo, encoding: str) -> str:
    if member.flag_bits & _UTF8:
        return member.orig_filename
    raw, extra = member.orig_filename.encode("cp437"), member.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        body, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH and body[:5] == struct.pack("<BI", 1, zlib.crc32(raw)):
            return body[5:].decode()
    return raw.decode(encoding, "surrogateescape")


def _legacy_encoding(members: list[zipfile.ZipInfo]) -> str:
    """Of names with no UTF-8 flag, which zipfile takes for code page 437."""
    names = (member.orig_filename.encode("cp437") for member in members if not member.flag_bits & _UTF8)
    return (detect(b"\n".join(names), western="cp437") or Encoding()).name
