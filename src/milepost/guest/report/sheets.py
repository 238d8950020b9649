"""A report as a workbook: the prose and images on the first sheet, then a sheet for each table."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from datetime import date
from typing import Any
from unicodedata import east_asian_width

from openpyxl import Workbook
from openpyxl.drawing.image import Image as SheetImage
from openpyxl.styles import Alignment, Font, PatternFill

from ..answers import Refusal
from ..documents import charts, office_charts
from ..documents.design import NAVY, TINT, TONES, ems
from ..text.numbers import plain_digits
from . import sheet_charts
from .content import FIGURE, Figure, Heading, Image, Paragraph, Report, Span, Table, Text, Verbatim, plain

_LONGEST_CELL = 32_767
_PROSE_WIDTH = 100
_ROW_PIXELS = 20
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")
_CODE_NAME = re.compile(
    r"(?i)(\b|_)(id|code|zip|phone|sku|version)$|编号|编码|代码|单号|电话|手机|邮编|账号|版本"
)


def render(report: Report) -> bytes:
    book = Workbook()
    prose = book.active
    prose.title = "报告" if report.chinese else "Report"
    prose.column_dimensions["A"].width = _PROSE_WIDTH
    prose.sheet_view.showGridLines = False
    notes = [Paragraph([Span(f"[{number}] "), *note]) for number, note in enumerate(report.notes, 1)]
    blocks = [
        Heading(0, report.title),
        *[Paragraph(report.subtitle)] * bool(report.subtitle),
        *report.blocks,
        *notes,
    ]
    row, heading, reserved = 1, "", []
    for block in blocks:
        text = ""
        if isinstance(block, Table):
            sheet = book.create_sheet(_sheet_name(plain(block.caption) or heading, book.sheetnames))
            _table(sheet, block)
            text = f"→ {sheet.title}"
        elif isinstance(block, Figure) and isinstance(chart := block.content, charts.Chart):
            sheet = book.create_sheet(_sheet_name(chart.title or heading, book.sheetnames))
            _chart_data(sheet, chart)
            reserved.append((chart, sheet.title))
            row += sheet_charts.reserve(prose, f"A{row}") // _ROW_PIXELS + 2
        elif isinstance(block, Figure) and isinstance(image := block.content, Image):
            picture, scale = SheetImage(io.BytesIO(image.data)), min(1, 700 / image.width)
            picture.width, picture.height = image.width * scale, image.height * scale
            prose.add_image(picture, f"A{row}")
            row += int(picture.height / _ROW_PIXELS) + 2
            text = f"{report.label(block)}  {_words(block.caption)}" if block.number else ""
        elif isinstance(block, Verbatim):
            text = block.source if block.kind in ("code", "math") else ""
        elif isinstance(block, Heading):
            text = heading = _words(block.text)
        elif isinstance(block, Paragraph):
            text = (
                "• " * block.bullet
                + (f"{block.number}. " if block.number is not None else "")
                + _words(block.text)
            )
        if text:
            cell = _put_text(prose.cell(row, 1), text)
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            # Not every reader fits a row to its wrapped text.
            lines = sum(ems(line) // (_PROSE_WIDTH / 2.2) + 1 for line in text.split("\n"))
            prose.row_dimensions[row].height = min(
                lines * (26 if isinstance(block, Heading) else 16) + 4, 409
            )
            if isinstance(block, Heading):
                cell.font = Font(name="Calibri", bold=True, size=13 if block.level else 18, color=NAVY)
            row += 1
    if len(book.sheetnames) > 1 and all(isinstance(block, Heading | Table) for block in blocks):
        book.remove(prose)
    for sheet in book:
        sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
        sheet.oddFooter.right.text = report.word("page").format("&P")
    book.save(buffer := io.BytesIO())
    return sheet_charts.drawn(buffer.getvalue(), reserved) if reserved else buffer.getvalue()


def _chart_data(sheet: Any, chart: charts.Chart) -> None:
    for row, cells in enumerate(office_charts.sheet_rows(chart), 1):
        for column, value in enumerate(cells, 1):
            cell = sheet.cell(row, column)
            sheet.column_dimensions[cell.column_letter].width = 16
            if not isinstance(value, str):
                cell.value = value[0] if isinstance(value, tuple) else value
                cell.number_format = (chart.right_unit if column - 2 in chart.right else chart.unit).code()
            elif value:
                _put_text(cell, value)


def _words(text: Text) -> str:
    def shown(span: Span) -> str:
        linked = "://" in span.link and "://" not in span.text
        return f"[{span.note}]" if span.note else span.text + f" ({span.link})" * linked

    return "".join(shown(span) for span in text if not span.image)


def _sheet_name(heading: str, taken: list[str]) -> str:
    stem = re.sub(r"[\[\]:*?/\\'\s]+", " ", heading)[:26].strip() or "Table"
    used = {"history", *map(str.lower, taken)}  # Excel reserves the name History.
    names = [stem, *(f"{stem} {number}" for number in range(2, len(used) + 2))]
    return next(name for name in names if name.lower() not in used)


def _table(sheet: Any, table: Table) -> None:
    for column, cells in enumerate(zip(*table.rows, strict=True), 1):
        texts = list(map(_words, cells))
        codes = _CODE_NAME.search(plain(cells[0])) or any(map(_CODE.fullmatch, texts[1:]))
        for row, (spans, text) in enumerate(zip(cells, texts, strict=True), 1):
            cell = sheet.cell(row, column)
            marks = {mark for span in spans for mark in span.marks}
            typed = None if row == 1 or codes or "code" in marks else _typed(text)
            if typed:
                cell.value, cell.number_format = typed
            elif text:
                _put_text(cell, text).alignment = Alignment(wrap_text=True)
            colour = NAVY if row == 1 else next((TONES[mark] for mark in marks if mark in TONES), None)
            if (bold := row == 1 or bool(marks & {"strong", "big"})) or colour:
                cell.font = Font(name="Calibri", size=11, bold=bold, color=colour)
        sheet.cell(1, column).fill = PatternFill("solid", fgColor=TINT)
        sheet.cell(1, column).alignment = Alignment(horizontal=table.sides[column - 1], wrap_text=True)
        widest = max(sum(1 + (east_asian_width(c) in "WF") for c in text[:60]) for text in texts)
        sheet.column_dimensions[sheet.cell(1, column).column_letter].width = min(max(widest + 3, 9), 60)
    sheet.freeze_panes, sheet.print_title_rows = "A2", "1:1"


def _put_text(cell: Any, text: str) -> Any:
    if len(text) > _LONGEST_CELL:
        raise Refusal(f"A cell holds at most {_LONGEST_CELL:,} characters. Split the text, or write docx.")
    # openpyxl takes "=..." for a formula and "#N/A" for an error. The prefix keeps it text when edited.
    cell.value = text
    cell.data_type, cell.quotePrefix = "s", text[0] in "=+-@#0123456789"
    return cell


def _typed(text: str) -> tuple[object, str] | None:
    """The value and the number format that shows it as it was written."""
    if re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", text):
        with suppress(ValueError):
            return date.fromisoformat(text), "yyyy-mm-dd"
    if not (match := FIGURE.fullmatch(text)):
        return None
    sign, currency, digits, percent = match.groups()
    whole, _, decimals = plain_digits(digits).partition(".")
    if len(whole) > 15 or (sign == "+" and len(digits) > 7 and digits.isdigit()):  # A telephone number.
        return None
    form = ("#,##0" if "," in digits else "0") + ("." + "0" * len(decimals) if decimals else "") + percent
    form = f'"{currency}"{form}' if currency else form
    value = float(sign + plain_digits(digits) + ("e-2" if percent else ""))
    return value, f"+{form};-{form}" if sign == "+" else form
