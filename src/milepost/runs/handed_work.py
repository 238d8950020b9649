"""What is asked of work that is handed in to be verified."""

from __future__ import annotations

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from milepost.disk import shown, with_home
from milepost.errors import UsageError
from milepost.messages import coded


def require_work(results: Sequence[str | Path], inputs: Sequence[str | Path]) -> None:
    """Without a file to examine, the run would be an ordinary one, and would do the work itself."""
    if not results:
        raise UsageError(coded("verify.nothing"))
    sources = {with_home(each).resolve() for each in inputs}
    for result in results:
        path = with_home(result)
        if path.resolve() in sources:
            raise UsageError(coded("verify.given_twice", result=shown(result)))
        if _is_hollow(path):
            raise UsageError(coded("verify.nothing.holds_file", result=shown(result)))


def _is_hollow(path: Path) -> bool:
    if path.is_dir():
        return not any(each.is_file() for each in path.rglob("*"))
    # A zip that cannot be read is refused when it is unpacked.
    with suppress(zipfile.BadZipFile, OSError):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                return all(member.is_dir() for member in archive.infolist())
    return False
