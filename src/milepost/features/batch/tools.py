"""The tools that read, and search, many items."""

from __future__ import annotations

from typing import Any

from milepost.events import Json
from milepost.tools.base import Rating, ToolContext, ToolResult, tool
from milepost.tools.risk import write_risk


async def _risk(arguments: Json, context: ToolContext) -> Rating:
    return await write_risk({"path": arguments.get("save_as", "")}, context)


@tool(risk=_risk, resumable=True, private=False)
async def for_each(
    context: ToolContext,
    items: str,
    instruction: str,
    schema: dict[str, Any],
    save_as: str,
    columns: list[str] | None = None,
    key: str | None = None,
) -> ToolResult:
    """Have a model read each of many documents or rows into a table: extract fields from invoices or scans, check
    contracts for a clause, classify or label comments. Each cell is checked against its passage. items: a glob of
    files, or a table's path, with the columns to read and keep, and a key column. schema: JSON Schema for one
    item; one array of objects gives several rows. Use enum for labels, "format": "date", "judged": true on a
    field that is decided or composed and not copied, and at its top "rules": ["net + vat = total"]. save_as: .csv,
    .xlsx or .parquet. Repeating a call is free, and takes in the user's corrections.
    批量逐个阅读、提取、分类、标注发票、合同、评论。"""
    from milepost.features.batch.for_each import run
    from milepost.features.batch.job import Task

    return await run(context, items, Task(instruction, schema), save_as, columns, key)


@tool(risk="low", read_only=True, resumable=True, private=False)
async def search_documents(
    context: ToolContext, query: str, documents: str = "**/*", limit: int = 8
) -> ToolResult:
    """Search many PDFs, scans, Word files or texts by keywords, to answer a question. Gives the best passages, each
    with the file and page to cite. documents: a glob. 搜索、检索大量文档，引用页码。"""
    from milepost.features.batch.search import search

    return ToolResult(
        await search(context, query, documents, max(1, min(limit, 30))), data={"shows_inputs": True}
    )
