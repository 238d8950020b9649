import io
import zipfile
from pathlib import Path

import pytest

from milepost.features.office.tools import edit_workbook
from milepost.guest.documents import inventory
from milepost.tools.files import read_file
from tests.support.guest_python import run_python
from tests.support.runs import done, milepost
from tests.support.scripted import call
from tests.support.staging import Stage, play, python

SALES = (Path(__file__).parents[2] / "examples/sales-report/8月销售.xlsx").read_bytes()
TAX = {"path": "a.xlsx", "sheet": "销售明细", "cells": {"I3": "税额", "I5:I128": "=H5*0.13"}}


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def book(context):
    (context.workspace / "a.xlsx").write_bytes(SALES)
    return context.workspace / "a.xlsx"


async def test_a_formula_column_leaves_every_other_part_as_it_was_and_pandas_reads_it(context, book):
    assert "I128 = 95779.06" in (await context.use(edit_workbook, **TAX)).output
    before, after = parts(SALES), parts(book.read_bytes())
    assert {name for name in before | after if before[name] != after[name]} <= {
        "xl/worksheets/sheet1.xml",
        "xl/styles.xml",
    }
    assert inventory.lost(SALES, book.read_bytes()) == {}
    code = "import pandas; print([pandas.read_excel('a.xlsx', header=None, engine='calamine').iat[4, 8]])"
    assert await run_python(context, code) == [pytest.approx(5194 * 0.13)]


async def test_an_inserted_row_counts_in_the_totals_and_what_lies_below_moves(context, book):
    row = [None, "080200", "2026-08-30", "001", "一组", 10, 100]
    assert (await context.use(edit_workbook, path="a.xlsx", sheet="销售明细", rows=[row], before_row=30)).ok
    cells, sheet = inventory.cells(book.read_bytes()), parts(book.read_bytes())["xl/worksheets/sheet1.xml"]
    assert cells["销售明细!B30"] == "'080200'" and cells["销售明细!C30"] == "46264"
    assert cells["销售明细!H31"] == "=SUM(H5:H30) → 145500"
    assert cells["销售明细!H129"] == "=H31+H63+H96+H128 → 737762"
    assert cells["看板!B2"].endswith("→ 145500")
    assert all(area in sheet for area in (b'"A5:A30"', b'"A31:E31"', b'"E5:E129"', b">H5:H127<"))


async def test_tables_shared_formulas_and_errors_survive_an_edit(context):
    await run_python(
        context,
        """
        import openpyxl, xlsxwriter, zipfile
        with xlsxwriter.Workbook("plain.xlsx") as book:
            sheet = book.add_worksheet("It's")
            sheet.add_table("A1:B3", {"data": [["a", 1], ["b", 2]], "columns": [{"header": "k"}, {"header": "n"}]})
            sheet.write_column("E2", ["=B2*2", "=B3*2"])
            sheet.write("G1", "=SUM(Table1[n])")
        with zipfile.ZipFile("plain.xlsx") as old, zipfile.ZipFile("t.xlsx", "w") as new:
            for name in old.namelist():
                xml = old.read(name).replace(b"<f>B2*2", b'<f t="shared" si="0" ref="E2:E3">B2*2')
                new.writestr(name, xml.replace(b"<f>B3*2</f>", b'<f t="shared" si="0"/>'))
        book = openpyxl.Workbook()
        book.active.append([6, "=A1*7", "=A1/0"])
        book.save("unsaved.xlsx")
        """,
    )
    cells = {
        "E2": "'=text",
        "B1": "count",
        "H1": "=1/0",
        "H2": "=H2",
        "J3": "=[@count]*10",
        "H3": '=textjoin("-",TRUE,A2:A4)',
    }
    result = await context.use(edit_workbook, path="t.xlsx", rows=[["c", 4]], cells=cells)
    assert "Error: It's!H1 gives #DIV/0!, It's!H2 is circular." in result.output
    data = (context.workspace / "t.xlsx").read_bytes()
    found = {cell.partition("!")[2]: shown for cell, shown in inventory.cells(data).items()}
    assert (found["E2"], found["E3"], found["E4"]) == ("'=text'", "=B3*2 → 4", "=B4*2 → 8")
    assert found["G1"] == "=SUM(Table1[count]) → 7" and found["H3"].startswith("=_xlfn.TEXTJOIN(")
    assert found["J3"] == "=Table1[[#This Row],[count]]*10 → 20"
    assert b'ref="A1:B4"' in parts(data)["xl/tables/table1.xml"]
    chart = {"data": "'It''s'!A1:B4", "title": "Counts"}
    assert (await context.use(edit_workbook, path="t.xlsx", sheet="Charts", new_sheet=True, chart=chart)).ok
    assert b"'It''s'!$B$2:$B$4" in parts((context.workspace / "t.xlsx").read_bytes())["xl/charts/chart1.xml"]
    text = (await context.use(read_file, path="unsaved.xlsx")).output
    assert "| | A | B | C |\n| 1 | 6 | 42 | #DIV/0! |" in text


async def test_a_bad_edit_or_file_gets_one_line_and_changes_nothing(context, book):
    (context.workspace / "cut.xlsx").write_bytes(SALES[:5000])
    (context.workspace / "locked.xlsx").write_bytes(
        b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    )
    for arguments, cause in [
        ({"sheet": "Sheet1"}, "must be one of '销售明细'"),
        ({"cells": {"I5": 1, "I0": 1}}, "'I0' is no cell"),
        ({"cells": {"I5": "=SUM(H5"}}, "not valid"),
        ({"cells": {"I5": "=IF(H5>1，2)"}}, "plain punctuation"),
        ({"cells": {"A6": 1}}, "merged into A5"),
        ({"cells": {"A1:XFD1048576": 1}}, "at most 500,000 cells"),
        ({"cells": {"J1:J3": [1, 2]}}, "has 3 cells"),
        ({"sheet": "a/b", "new_sheet": True}, "none of"),
        ({"path": "cut.xlsx"}, "damaged"),
        ({"path": "locked.xlsx"}, "password"),
    ]:
        result = await context.use(edit_workbook, **TAX | arguments)
        assert not result.ok and cause in result.output and "\n" not in result.output
    assert book.read_bytes() == SALES


async def test_references_move_but_text_names_and_other_sheets_do_not(context):
    formulas = {
        "SUM(A1:A9)+$B$5+LOG10(C4)": "SUM(A1:A11)+$B$7+LOG10(C4)",
        "\"A7\"&Other!A7&Data!A7&'Data'!A7:B8": "\"A7\"&Other!A7&Data!A9&'Data'!A9:B10",
        "T[A7]+Tax2020x+SUM(5:6,A:A)+1E5+[1]Data!A7": "T[A7]+Tax2020x+SUM(7:8,A:A)+1E5+[1]Data!A7",
    }
    code = f"""
        import json
        from milepost_guest.workbooks.references import Shift
        print(json.dumps([Shift("Data", [5, 5]).formula(formula, "Data") for formula in {list(formulas)!r}]))
        """
    assert await run_python(context, code) == list(formulas.values())


async def test_parts_that_another_library_lost_are_a_doubt_and_diff_lists_the_cells(tmp_path):
    code = "import openpyxl; b = openpyxl.load_workbook('a.xlsx'); b.active['I3'] = 'Tax'; b.save('a.xlsx')"
    played = await play(Stage("Add a column to a.xlsx.", [python(code), done()], {"a.xlsx": SALES}), tmp_path)
    (doubt,) = [doubt for doubt in played.doubts if "has lost" in doubt]
    assert all(kind in doubt for kind in ("sparklines", "data bars", "text boxes", "saved formula values"))
    listed = milepost("diff", played.stopped.run).out
    assert "  lost sparklines: 1\n" in listed and "  销售明细!I3: (empty) ⇒ 'Tax'\n" in listed


async def test_a_workbook_edited_in_place_is_not_disputed(tmp_path):
    actor = [call("call_tool", name="edit_workbook", arguments=TAX), done("The tax is 95,779.06.")]
    played = await play(Stage("Add 13% tax to a.xlsx.", actor, {"a.xlsx": SALES}), tmp_path)
    assert played.stopped.verdict != "disputed" and any(
        "a.xlsx keeps" in line for line in played.stopped.proof.established
    )
