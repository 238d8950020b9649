"""The tools that write, edit and show documents."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from milepost.events import ToolFinished
from milepost.tools.base import ToolContext, ToolResult, tool
from milepost.tools.files import in_sandbox
from milepost.tools.risk import write_risk

_MOST_OF_A_PAGE = 300_000


@tool(risk=write_risk, resumable=True, private=False)
async def write_report(
    context: ToolContext,
    path: str,
    markdown: str | None = None,
    source: str | None = None,
    template: str | None = None,
    also: list[Literal["docx", "pdf", "pptx", "html", "xlsx", "md"]] | None = None,
) -> ToolResult:
    """Write a report from markdown (or the file source) as Word .docx, .pdf, PowerPoint .pptx slides, .html, Excel
    .xlsx or .md, by path's suffix. also: more formats beside it. template: the user's docx or pptx. "# Title" comes
    first; each "##" starts a slide. It takes tables (captioned by a line "Table: ..." above), ![caption](a.png),
    [^1] footnotes, $LaTeX$, [links](#heading), a ```notes block for the speaker, and an editable ```chart block:
    lines "type: bar|barh|stacked|line|pie|combo|waterfall|variance", "title: ...", "right: COLUMN" (second axis), then
    a table of labels and numbers. ```kpi tiles: lines "Sales | 120 | +4%". A heading that ends in [+] or [-] (lower
    is better) colours its column. ```dashboard (.html): lines "filter: Region", "kpi: Title = Sales vs Plan",
    "bar: Title = Sales by Region", then a table of data. A link to a
    fetched page becomes a footnote that quotes it. 生成报告、文档、幻灯片、演示文稿。"""
    arguments = {"path": path, "markdown": markdown, "source": source, "template": template, "also": also}
    return await in_sandbox(context, "report", "write", arguments | {"sources": _sources(context)}, 180)


def _sources(context: ToolContext) -> list[dict[str, str]]:
    """Each fetched page, with the day and the text that the log holds of it."""
    pages = {address: {"address": address, "date": "", "text": ""} for address in context.sources}
    zone = ZoneInfo(context.settings.timezone) if context.settings.timezone else None
    for event in context.store.events(context.started.run) if pages else ():
        for address in event.sources if isinstance(event, ToolFinished) else ():
            if (page := pages.get(address)) and isinstance(event, ToolFinished):
                page["date"] = datetime.fromisoformat(event.time).astimezone(zone).date().isoformat()
                page["text"] = f"{page['text']}\n{event.output}"[:_MOST_OF_A_PAGE]
    return list(pages.values())


class SheetChart(BaseModel, extra="forbid"):
    data: str
    type: Literal["bar", "barh", "stacked", "line", "pie"] = "bar"
    title: str = ""
    at: str | None = None


@tool(risk=write_risk, private=False)
async def edit_workbook(
    context: ToolContext,
    path: str,
    sheet: str | None = None,
    cells: dict[str, Any] | None = None,
    formats: dict[str, str] | None = None,
    styles: dict[str, Any] | None = None,
    conditional_formats: dict[str, Any] | None = None,
    rows: list[list[Any]] | None = None,
    before_row: int | None = None,
    delete_rows: str | None = None,
    delete_columns: str | None = None,
    insert_rows: str | None = None,
    insert_columns: str | None = None,
    sort: dict[str, Any] | None = None,
    chart: SheetChart | None = None,
    new_sheet: bool = False,
    rename: str | None = None,
    delete_sheet: bool = False,
    save_as: str | None = None,
) -> ToolResult:
    """Edit an Excel xlsx and calculate it, keeping all else (openpyxl and pandas lose parts). First delete_rows
    "5:7,9", delete_columns "C", insert_ (before those); references follow. rows: appended, or put at before_row.
    cells: {"C1": "Tax", "C2:C9": "=B2*0.1", "E1": [[1, 2], [3, 4]]}; a range is filled as if copied from its first
    cell; arrays spill; null clears. formats: {"C:C": "0.0%"}. styles: {"A1:C1": {"bold": true, "fill": "FFFF00"}},
    or color, font, size, border, align, wrap, width, hidden, merge, choices, freeze, filter.
    conditional_formats: {"A2:C9": {"if":
    "=$B2>5", "fill": "red"}}. Last, sort: {"range": "A2:C9", "by": ["C desc"]}. chart.data: header and labels too.
    In Python: from milepost_guest import edit_workbook, read_cells; a cell also takes a DataFrame, and
    read_cells(path, sheet) gives one by row number and column letter. 编辑、修改表格，工作簿，公式。"""
    arguments = {name: value for name, value in locals().items() if name != "context"}
    return await in_sandbox(
        context, "workbooks.edits", "edit", arguments | {"chart": chart and chart.model_dump()}, 400
    )


@tool(risk="low", read_only=True, resumable=True, private=False)
async def view_file(context: ToolContext, path: str, page: int | None = None) -> ToolResult:
    """See how a docx, pptx, xlsx, pdf or html file looks: a picture of its pages, or of one, and any overflow,
    overlap, empty page or missing glyph in words. 查看、预览、渲染文档页面。"""
    arguments = {"path": path, "page": page, "chromium": context.settings.web.chromium}
    return await in_sandbox(context, "viewing", "view", arguments, 180)
