"""Finds passages in many documents. Each is extracted and indexed once."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from milepost.features.batch.asking import parts_of
from milepost.features.batch.cabinet import Cabinet
from milepost.features.batch.items import files_in
from milepost.messages import coded
from milepost.proof.wording import listed
from milepost.tools.base import ToolContext

_PASSAGE_TOKENS = 200
_INDEXED_AT_A_TIME = 200
_HOW_TO_CITE = 'Cite a passage by its label, after the claim or the "exact words" that it bears out.'


async def search(context: ToolContext, query: str, documents: str, limit: int) -> str:
    with Cabinet(context.started.owner, context.started.run) as cabinet:
        files = await files_in(context, cabinet, documents)
        assert files
        paths = {key: path for path, key in reversed(files.keys.items())}
        unindexed = sorted(cabinet.unindexed(paths.keys() - files.unread.keys()))
        for start in range(0, len(unindexed), _INDEXED_AT_A_TIME):
            context.progress(coded("batch.indexing"), start, len(unindexed))
            some = cabinet.get(unindexed[start : start + _INDEXED_AT_A_TIME])
            cabinet.index({key: _passages(document["pages"]) for key, document in some.items()})
            await asyncio.sleep(0)
        hits = cabinet.search(query, paths, limit)
        texts = cabinet.get(key for key, *_ in hits)
        blank = cabinet.without_text(paths) | files.unread.keys()
    found = [
        f"[{paths[key]}, p. {page}]\n{texts[key]['pages'][page - 1][a:b].strip()}" for key, page, a, b in hits
    ]
    unread = [path for path, key in files.keys.items() if key in blank]
    ending = f"Searched {len(files.keys) - len(unread):,} files by keywords. "
    ending += f"Not searched, being empty, damaged or locked: {listed(unread)}. " if unread else ""
    return "\n\n".join([*found, ending + (_HOW_TO_CITE if found else "Nothing matches. Try other words.")])


def _passages(pages: Sequence[str]) -> list[tuple[int, int, int, str]]:
    return [
        (number, part.offset, part.offset + len(part.text), part.text)
        for number, page in enumerate(pages, 1)
        for part in parts_of(page, _PASSAGE_TOKENS)
        if part.text.strip()
    ]
