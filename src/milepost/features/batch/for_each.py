"""A call of for_each, from its arguments to the saved table and what the model is told of it."""

from __future__ import annotations

import asyncio
import json
import posixpath
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from milepost.events import Json, Note
from milepost.features.batch import FOR_EACH, findings, review
from milepost.features.batch.cabinet import Cabinet
from milepost.features.batch.items import files_in, guest, guests_lock, items_of, rows_in
from milepost.features.batch.job import Job, Task
from milepost.features.batch.table import TableRow, rows_of, saved_rows
from milepost.proof import receipt
from milepost.text import brief
from milepost.tools.base import ToolContext, ToolResult, WrongArguments

_FORMATS = (".csv", ".xlsx", ".parquet")
_SLICE_BYTES = 2**21
_ROWS_SHOWN = 3


async def run(
    context: ToolContext, items: str, task: Task, save_as: str, columns: list[str] | None, key: str | None
) -> ToolResult:
    path = posixpath.normpath(save_as.removeprefix(f"{context.workspace}/").removeprefix("/workspace/"))
    if not path.lower().endswith(_FORMATS) or path.startswith(("/", "../")):
        raise WrongArguments("save_as must be a .csv, .xlsx or .parquet path in the workspace.")
    if not task.instruction.strip():
        raise WrongArguments("The instruction is empty.")
    started, language = context.started, receipt.language_of(context.started.goal)
    with Cabinet(started.owner, started.run) as cabinet:
        files = await files_in(context, cabinet, items, leave_out=path)
        found, carried, remarks = (
            (items_of(files, cabinet), [], []) if files else await rows_in(context, items, columns, key)
        )
        outcome = await Job(context, cabinet, task, found).run()
        rows = rows_of(task, found, outcome, cabinet)
        first = {"name": "file" if files else key or "row", "type": "string" if files or key else "integer"}
        header = _header([first, *carried], task)
        async with await guests_lock(context):
            await _save(
                context, path, header, saved_rows(rows, language, numbered=first["type"] == "integer")
            )
        table = review.keep(cabinet, started.run, path, task, rows)
    notes = await asyncio.to_thread(findings.of_table, path, task, outcome, rows)
    data: Json = {
        "snapshot": {
            "path": path,
            "time": datetime.now(UTC).isoformat(),
            "rows": len(rows),
            "columns": header,
            "reads": items,
        },
        "table": table,
        "notes": [each.model_dump() for each in notes],
    }
    if started.action and started.action.name == FOR_EACH:
        verdict = receipt.verdict_of(notes, proved=True)
        assumed = [each for each in notes if each.code == "items_judgement"]
        proof = receipt.write([each for each in notes if each not in assumed], language, verdict, assumed)
        data |= {"proof": proof.model_dump(), "verified": verdict == "verified"}
        return ToolResult(
            next(each.text for each in notes if each.code in ("items_read", "items_judged")), data=data
        )
    return ToolResult(_told(path, header, len(carried), rows, outcome.recalled, notes, remarks), data=data)


def _header(own: list[Json], task: Task) -> list[Json]:
    """The fields keep their names, and a column of the items gives way."""
    fields = [{"name": each.name, "type": each.type.replace("array", "string")} for each in task.shape.fields]
    taken = {each["name"] for each in fields}

    def apart(column: Json) -> Json:
        if column["name"] in taken:
            return apart(column | {"name": f"item_{column['name']}"})
        taken.add(column["name"])
        return column

    doubt = apart({"name": "doubt", "type": "string"})
    return [*map(apart, own), *fields, doubt]


async def _save(context: ToolContext, path: str, header: list[Json], rows: Sequence[object]) -> None:
    start, size = 0, 0
    for end, row in enumerate(rows, 1):
        if (size := size + len(json.dumps(row))) > _SLICE_BYTES or end == len(rows):
            await context.sandbox.call(
                "batch.saving", "add", {"rows": rows[start:end], "start": start}, timeout=120
            )
            start, size = end, 0
    await guest(context, "saving.save", path=path, columns=header)


def _told(
    path: str,
    header: list[Json],
    carried: int,
    rows: Sequence[TableRow],
    recalled: int,
    notes: list[Note],
    remarks: list[str],
) -> str:
    names = [column["name"] for column in header]
    shown = (
        " | ".join(
            brief(str(v), 60) if v is not None else ""
            for v in (row.item.name, *(c.value for c in row.cells.values()))
        )
        for row in rows[:_ROWS_SHOWN]
    )
    advice = (
        "Compute from the file. Do not edit it or retype its cells: the user gets these doubts on the receipt, and "
        "can correct each cell beside its passage. Say in your answer if doubtful or empty cells bear on a figure."
    )
    emptied = Counter(
        name for row in rows for name, cell in row.cells.items() if cell.doubt == "not_in_passage"
    )
    if derived := [name for name, count in emptied.items() if count > len(rows) / 2]:
        advice += (
            f" Most values of {', '.join(derived)} are not written in the items. Compute such a column in code, or "
            'if it is a judgement, give it "judged": true and call again.'
        )
    return "\n".join(
        [
            f"Saved {path}, rows: {len(rows):,}. Items that were known already and cost nothing: {recalled:,}.",
            " | ".join([names[0], *names[1 + carried :]]),
            *shown,
            *(
                [f"It also has the rows' own columns: {', '.join(names[1 : 1 + carried])}."]
                if carried
                else []
            ),
            *remarks,
            *(f"{'Doubt: ' * each.doubt}{each.text}" for each in notes),
            advice,
        ]
    )
