import zipfile

import pytest

from milepost.features.office.tools import edit_workbook
from milepost.guest.documents import inventory
from milepost.tools.files import read_file
from tests.support.guest_python import run_python

TREES = """
import datetime, json, openpyxl, pandas, xlsxwriter
from milepost_guest import edit_workbook, read_cells, read_table
ROWS = [["Tree", "Count"], ["Ash", 11], ["Birch", 23], ["Ash", 35], ["Birch", 47], ["Ash", 59]]
book = xlsxwriter.Workbook("t.xlsx")
sheet = book.add_worksheet("S")
for number, row in enumerate(ROWS):
    sheet.write_row(number, 0, row)
"""
RIGHT = {
    '=SUMPRODUCT((LEFT(A2:A6,1)="A")*B2:B6)': "105",
    '=SUM(SUMIFS(B2:B6,A2:A6,{"Ash","Birch"}))': "175",
    '=LOOKUP(2,1/(A2:A6="Birch"),B2:B6)': "47",
    "=ROWS($F$4:F4)": "1",
    "=SUMPRODUCT(1/COUNTIF(A2:A6,A2:A6))": "2",
    "=SUBTOTAL(9,B2:B6)": "105",
    '=SUM(IF(A2:A6="Ash",B2:B6))': "105",
    '=LET(n,XLOOKUP("Birch",A2:A6,B2:B6),n*2)': "46",
}


async def made(context, code=""):
    await run_python(context, f"{TREES}{code}\nbook.close()")
    return context.workspace / "t.xlsx"


def part(path, name):
    with zipfile.ZipFile(path) as archive:
        return archive.read(name).decode()


def values(path):
    return {
        at.partition("!")[2]: text.rpartition(" → ")[2]
        for at, text in inventory.cells(path.read_bytes()).items()
    }


async def test_no_value_is_saved_or_shown_wrong_in_silence_and_arrays_are_flagged(context):
    hide = "sheet.set_row(2, None, None, {'hidden': 1}); sheet.set_row(4, None, None, {'hidden': 1})"
    path = await made(context, f"sheet.autofilter('A1:B6'); sheet.filter_column_list(0, ['Ash']); {hide}")
    cells = {f"F{row}": formula for row, formula in enumerate(RIGHT, 1)}
    others = {
        "H8": "=UNIQUE(A2:A6)",
        "I8": "=ROWS(H8#)",
        "J8": "=IFERROR(GROUPBY(A2:A6,B2:B6,1),0)",
        "K8": "=J8+1",
    }
    result = await context.use(edit_workbook, path="t.xlsx", cells=cells | others)
    found, xml = values(path), part(path, "xl/worksheets/sheet1.xml")
    assert [found[cell] for cell in cells] == list(RIGHT.values())
    assert (found["H9"], found["I8"], found["J8"], found["K8"]) == (
        "'Birch'",
        "2",
        "(no value)",
        "(no value)",
    )
    assert "S!J8 is not calculated" in result.output and "S!K8 is not calculated" in result.output
    assert all(
        text in xml for text in ('t="array" ref="F7"', 'ref="H8:H9"', "_xlpm.n", "_xlfn.ANCHORARRAY(H8)")
    )
    assert 'fDynamic="1"' in part(path, "xl/metadata.xml")
    text = (await context.use(read_file, path="t.xlsx")).output
    assert "Hidden rows, with a filter on: 3:3; 5:5" in text and "(not calculated)" in text


async def test_a_formula_that_excel_would_refuse_is_refused(context):
    before = (await made(context)).read_bytes()
    for formula, cause in {
        "=B2!=3": "<>",
        f'="{"x" * 256}"': "at most 255",
        "=LEFT(A2,1,2)": "takes 1 to 2",
        "=SUMIFS(B2:B6,A2:A6,1,B2:B6)": "takes 3, 5",
        "=COUNTIF(LEFT(A2:A6),1)": "must be a range",
        "=SUMM(B2)": "no function SUMM",
        "=Other!A1": "no sheet",
        "=B2:B6*2": "A2 is in the way",
    }.items():
        result = await context.use(
            edit_workbook, path="t.xlsx", cells={"A1" if ":B6*" in formula else "D1": formula}
        )
        assert not result.ok and cause in result.output, result.output
    assert (context.workspace / "t.xlsx").read_bytes() == before


async def test_no_edit_leaves_a_table_that_excel_would_repair(context):
    columns = "[{'header': 'Tree', 'total_string': 'All'}, {'header': 'Count', 'total_function': 'sum'}]"
    tables = "sheet.add_table('E1:E2'); sheet.add_table('E4:E5')"
    path = await made(
        context, f"sheet.add_table('A1:B7', {{'columns': {columns}, 'total_row': True}}); {tables}"
    )
    assert "no other has" in (await context.use(edit_workbook, path="t.xlsx", cells={"B1": "TREE"})).output
    cells = {"B1": 2026, "C2": "=@B2:B6", "E3": 1, "E4": "Head"}
    assert (await context.use(edit_workbook, path="t.xlsx", rows=[["Oak", 25]], before_row=8, cells=cells)).ok
    found = values(path)
    assert (found["B1"], found["A7"], found["B8"], found["C2"]) == ("'2026'", "'Oak'", "200", "11")
    assert 'ref="A1:B8"' in part(path, "xl/tables/table1.xml") and 'ref="E1:E3"' in part(
        path, "xl/tables/table2.xml"
    )
    assert "@" not in part(path, "xl/worksheets/sheet1.xml")


async def test_references_follow_deleting_inserting_and_sorting_and_a_frame_is_not_retyped(context):
    path = await made(context, "sheet.write('B8', '=SUM(B2:B6)'); sheet.write_comment('A6', 'Tall')")
    changes = {
        "delete_rows": "3",
        "insert_columns": "B",
        "cells": {"B2:B5": "=C2*2"},
        "sort": {"range": "A2:C5", "by": ["B desc"]},
        "styles": {"A1:C1": {"bold": True, "fill": "yellow", "border": True, "width": 20}},
        "conditional_formats": {"C2:C5": {"if": "=C2>40", "fill": "FFC7CE"}},
    }
    result = await context.use(edit_workbook, path="t.xlsx", save_as="u.xlsx", **changes)
    assert result.ok, result.output
    cells = inventory.cells((context.workspace / "u.xlsx").read_bytes())
    assert (cells["S!B2"], cells["S!C7"], values(path)["B3"]) == ("=C2*2 → 118", "=SUM(C2:C5) → 152", "23")
    code = """
        import contextlib, io, json, openpyxl, pandas
        from milepost_guest import edit_workbook, read_cells, write_report
        frame = pandas.DataFrame({"k": ["=1+1", None], "d": pandas.to_datetime(["2026-01-02", None])})
        with contextlib.redirect_stdout(io.StringIO()):
            edit_workbook("u.xlsx", "New", new_sheet=True, cells={"B2": frame, "A1": "=S!C7"})
            edit_workbook("u.xlsx", "S", rename="Old trees")
            write_report("r.md", "# Trees")
        book, cells = openpyxl.load_workbook("u.xlsx"), read_cells("u.xlsx", "New")
        sheet = book["Old trees"]
        print(json.dumps([
            cells.B[3], str(cells.C[3]), book["New"]["A1"].value, sheet["A2"].comment.text,
            sheet["A1"].font.b, sheet["B1"].fill.fgColor.rgb, len(sheet.conditional_formatting),
        ]))
        """
    wanted = ["=1+1", "2026-01-02 00:00:00", "='Old trees'!C7", "Tall", True, "FFFFFF00", 1]
    assert await run_python(context, code) == wanted


async def test_a_pivot_whose_source_gains_a_row_is_not_left_stale(context):
    path = await made(context)
    cache = "xl/pivotCache/pivotCacheDefinition1.xml"
    with zipfile.ZipFile(path, "a") as archive:
        source = '<cacheSource type="worksheet"><worksheetSource ref="A1:B6" sheet="S"/></cacheSource>'
        main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
        archive.writestr(cache, f'<pivotCacheDefinition xmlns="{main}">{source}</pivotCacheDefinition>')
    assert "pivot table" in (await context.use(edit_workbook, path="t.xlsx", rows=[["Oak", 1]])).output
    assert 'refreshOnLoad="1"' in part(path, cache) and 'ref="A1:B7"' in part(path, cache)


async def test_reading_hides_no_address_or_format_and_a_stray_cell_costs_no_memory(context):
    extra = "sheet.write('C5', 0.045, book.add_format({'num_format': '0.0%'})); sheet.write('Z1048576', 'x')"
    await made(context, extra)
    text = (await context.use(read_file, path="t.xlsx")).output
    assert (
        "| | A | B | C | Z |" in text
        and "| 5 | Birch | 47 | 0.045 (4.5%) |" in text
        and "| 1048576 |" in text
    )
    code = """
        import json, resource, warnings
        from milepost_guest import read_table
        warnings.simplefilter("ignore")
        frame = read_table("t.xlsx")
        print(json.dumps([int(frame.Count.sum()), resource.getrusage(0).ru_maxrss < 500_000]))
        """
    assert await run_python(context, code) == [pytest.approx(175), True]


async def test_a_formula_is_written_as_it_was_read_and_a_broken_one_is_refused(context):
    code = """
import random
from milepost_guest.answers import Refusal
from milepost_guest.workbooks.formulas import parse
chance = random.Random(27)
ATOMS = ["A1", "$B$2:C9", "'a b'!C:C", "表!1:3", "1.5E3", '"x""y,)"', "TRUE", "#N/A", "{1,2;3,4}"]
ATOMS += ["T[[#This Row],[a]]", "rate"]

def formula(depth):
    if not depth or chance.random() < 0.2:
        return chance.choice(ATOMS)
    a, b = formula(depth - 1), formula(depth - 1)
    joined = a + chance.choice(["+", "-", "*", "/", "^", "&", "<>", ">="]) + b
    return chance.choice([joined, f"({joined})", f"-({a})", f"({a})%", f"SUM({a},{b})", f"IF({a},,{b})"])

for tried in range(500):
    text = formula(4)
    assert str(parse(text)) == text, text
    at = chance.randrange(len(text))
    broken = text[:at] + chance.choice(["", *"()\\"',:![]{}#@ "]) + text[at + 1 :]
    try:
        once = str(parse(broken))
    except Refusal:
        continue
    assert str(parse(once)) == once, broken
"""
    assert await run_python(context, f"{code}print([tried])") == [499]
