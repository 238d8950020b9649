"""The items of a job: files, whose text is extracted once, or the rows of a table."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from milepost.events import Json
from milepost.features.batch.cabinet import Cabinet, key_of
from milepost.messages import coded
from milepost.sandbox.base import GuestError, call_with_engines
from milepost.tools.base import ToolContext, ToolError

MOST_ITEMS = 100_000
_LISTED_AT_A_TIME, _OPENED_AT_A_TIME = 5000, 200
_SECONDS = 1800
"""A long scan takes seconds a page."""


@dataclass(eq=False)
class Item:
    name: str
    """A path, a row's key, or its number."""
    pages: list[str]
    problem: str = ""
    unsure: list[str] = field(default_factory=list)
    """What OCR may have misread."""
    document: str = ""
    """The key of a file's text in the cabinet."""
    carried: Sequence[object] = ()
    """A row's own cells."""

    def __post_init__(self) -> None:
        self.text = "\n".join(self.pages)
        self.digest = key_of(self.text if self.text.strip() else (self.name, self.document))


@dataclass
class Files:
    keys: dict[str, str]
    """Of each file's text, by path."""
    unread: dict[str, Json]
    """By key, what is not kept, since it may be readable next time, as when an engine was missing."""


async def guest(context: ToolContext, function: str, **arguments: object) -> Json:
    module, _, name = function.partition(".")
    answer = await call_with_engines(context.sandbox, f"batch.{module}", name, arguments, _SECONDS)
    if not answer.get("ok", True):
        raise ToolError(answer["text"])
    return answer


async def guests_lock(context: ToolContext) -> asyncio.Lock:
    """Held over calls that hand a list to or from the guest in slices, since sub-agents share a sandbox."""
    return await context.resource("batch", lambda: nullcontext(asyncio.Lock()))


async def files_in(context: ToolContext, cabinet: Cabinet, pattern: str, leave_out: str = "") -> Files | None:
    """With their text extracted. None if the pattern names a table."""
    files = Files({}, {})
    async with await guests_lock(context):
        found = await guest(context, "items.find", pattern=pattern, most=MOST_ITEMS, leave_out=leave_out)
        if found.get("is_table"):
            return None
        _refuse_too_many(found["count"], "Call it once for each folder or month, with a narrower glob")
        for start in range(0, found["count"], _LISTED_AT_A_TIME):
            listed = await guest(context, "items.digests", start=start, end=start + _LISTED_AT_A_TIME)
            files.keys |= {path: f"text {digest}" for path, digest in listed["files"]}
    if len(files.keys) != found["count"]:
        raise ToolError("The list of files was lost. Call again.")
    lacking = cabinet.lacking(files.keys.values())
    paths, done = list({key: path for path, key in files.keys.items() if key in lacking}.values()), 0
    singly = 0
    while done < len(paths):
        context.progress(coded("batch.extracting"), done, len(paths))
        some = paths[done : done + (1 if done < singly else _OPENED_AT_A_TIME)]
        try:
            documents = (await guest(context, "items.texts", paths=some))["documents"]
        except GuestError:
            # A file has crashed or hung its parser, and only one at a time shows which.
            if len(some) > 1:
                singly = done + len(some)
            else:
                files.unread[files.keys[some[0]]] = {"pages": [], "unsure": [], "problem": "damaged"}
                done += 1
            continue
        read = {files.keys[path]: document for path, document in zip(some, documents, strict=False)}
        files.unread |= {key: document for key, document in read.items() if document["problem"] == "unread"}
        cabinet.put({key: document for key, document in read.items() if key not in files.unread})
        done += len(documents)
    return files


def items_of(files: Files, cabinet: Cabinet) -> list[Item]:
    documents = cabinet.get(files.keys.values()) | files.unread
    return [
        Item(path.encode(errors="replace").decode(), **documents[key], document=key)
        for path, key in files.keys.items()
    ]


async def rows_in(
    context: ToolContext, path: str, columns: list[str] | None, key: str | None
) -> tuple[list[Item], list[Json], list[str]]:
    """With the columns that they carry, and what the table's reader left out or doubts."""
    items: list[Item] = []
    while True:
        answer = await guest(context, "items.rows", path=path, columns=columns, key=key, start=len(items))
        _refuse_too_many(answer["count"], "Cut the table into files with python, and call it once for each")
        items += [
            Item(name if key else str(number), [text], "" if text else "empty", carried=own)
            for number, (name, text, own) in enumerate(answer["rows"], len(items) + 1)
        ]
        if not items:
            raise ToolError(f"{path} has no rows.")
        if len(items) >= answer["count"]:
            return items, answer["carried"], answer["remarks"]


def _refuse_too_many(count: int, how: str) -> None:
    if count > MOST_ITEMS:
        raise ToolError(
            f"There are over {MOST_ITEMS:,} items, which is the most for one call. Split the job. {how}."
        )
