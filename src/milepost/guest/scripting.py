"""Tools as Python functions, so that what code has worked out is not retyped. Each prints what the tool would say."""

from __future__ import annotations

import os
from typing import Any

from .answers import Answer


def edit_workbook(path: str | os.PathLike[str], sheet: str | None = None, **changes: Any) -> None:
    """It takes the tool's arguments. A value in `cells`, and `rows`, may also be a DataFrame, a Series or a date."""
    from .workbooks.edits import edit

    if changes.get("save_as"):
        changes["save_as"] = os.fspath(changes["save_as"])
    _tell(edit(path=os.fspath(path), sheet=sheet, **changes))


def write_report(
    path: str | os.PathLike[str], markdown: str | None = None, source: str | None = None, **options: Any
) -> None:
    """It takes the tool's arguments. Only the tool knows the pages that were fetched, and can quote them."""
    from .report import write

    _tell(write(path=os.fspath(path), markdown=markdown, source=source, sources=[], **options))


def _tell(answer: Answer) -> None:
    if not answer.get("ok", True):
        raise ValueError(answer["text"])
    print(answer["text"])
