"""A large CSV or sheet is examined in blocks, which must find all that reading it row by row does."""

from tests.support.guest_python import run_python

COMPARISON = r"""
import csv, json, math, random, re
from pathlib import Path
from milepost_guest import read_table
from milepost_guest.tables import blocks, delimited, examine
from milepost_guest.tables.table import Effort

chance, differences, passed = random.Random(1), [], []
delimited._SAMPLE, delimited._BLOCK = 2**14, 2**16
examine_block = blocks.ArrowBlock.examine
blocks.ArrowBlock.examine = lambda block, profiles: passed.append(len(block)) or examine_block(block, profiles)
styles = [
    lambda n: f"{n / 100:.2f}",
    lambda n: f"${n / 100:,.2f}" if n >= 0 else f"(${-n / 100:,.2f})",
    lambda n: f"{n / 100:,.2f}".translate(str.maketrans(",.", ".,")),
]
surprises = [
    [], [[]], [["", "", "", ""]], [["id", "name", "at", "amount"]], [["007", "two\nlines", "", "NA"]],
    [["1", 'a 5" disk ', "soon", ""]], [["2", "Total Wine", "2026-01-05 10:00", ""]],
    [["3", "short"]], [["4", " - ", "", "-"]],
]
def facts(table):
    columns = [(c.name, c.type, c.gaps, re.sub("such as.*", "", c.detail)) for c in table.columns]
    return table.load, table.rows, columns, table.notes, table.warnings

for number, surprise in enumerate(surprises):
    style, cents = styles[number % 3], [chance.randint(-10**4, 10**7) for _ in range(6000)]
    rows = [
        [n, "".join(chance.choices("abc ,é", k=8)).strip() + "x", f"2026-01-{n % 28 + 1:02} 10:{n % 59:02}", style(c)]
        for n, c in enumerate(cents)
    ]
    rows[4000:4000] = surprise
    with open("a.csv", "w", newline="") as file:
        writer = csv.writer(file, delimiter=",;"[number % 3 == 2], lineterminator=["\n", "\r\n"][number % 2])
        writer.writerows([["id", "name", "at", "amount"], *rows, ["Total", "", "", style(sum(cents))]])
    found = []
    for delimited._BLOCKS_FROM in math.inf, 0:
        found.append(facts(examine(Path("a.csv"), None, Effort(math.inf, math.inf, math.inf))))
    if found[0] != found[1] or "own total" not in str(found[1]):
        differences.append(found)
loaded = round(read_table("a.csv").amount.sum() * 100) == sum(cents)
print(json.dumps([differences, sum(passed), loaded]))
"""


async def test_blocks_hide_no_odd_row_and_change_no_figure(context):
    differences, rows_in_blocks, loaded = await run_python(context, COMPARISON)
    assert differences == []
    assert rows_in_blocks > 20_000 and loaded


SHEETS = r"""
import json, math, random, re
from datetime import date
from pathlib import Path
import pandas, xlsxwriter
from milepost_guest.tables import examine, sheet_columns, workbook
from milepost_guest.tables.table import Effort

chance, differences, passed = random.Random(1), [], []
examine_block = sheet_columns.SheetBlock.examine
sheet_columns.SheetBlock.examine = lambda block, profiles: passed.append(1) or examine_block(block, profiles)
head = ["id", "name", "day", "amount"]
surprises = [
    [], [[]], [head], [["007", " padded ", "soon", "NA"]], [[True, 1, None, 1.125]], [["Spring"]],
    [[2, "Total Wine", date(2026, 1, 5), None]], [[None, None, None, "sum"]], [["Subtotal", None, None, "sum"]],
    [[], ["Returns"], ["code", "reason", "clerk", "count"]], [[3, "x", date(2026, 1, 5), "1.234,50"]],
]
for number, surprise in enumerate(surprises):
    rows = [[n, f"n{n % 5}", date(2026, 1, n % 28 + 1), chance.randint(-99, 9999) / 100] for n in range(900)]
    total, so_far = sum(row[3] for row in rows), sum(row[3] for row in rows[:450])
    rows[450:450] = [[so_far if cell == "sum" else cell for cell in row] for row in surprise]
    with xlsxwriter.Workbook("a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([head, *rows, *[["Total", None, None, total]] * bool(number)]):
            sheet.write_row(at, 0, row)
    found, frames = [], []
    for workbook._EDGE in 1000, 200:
        table = examine(Path("a.xlsx"), None, Effort(math.inf, math.inf, math.inf))
        found.append([table.load, table.rows, table.columns, table.notes, table.warnings])
        frames.append(table.read())
    frames += [] if number else [pandas.read_excel("a.xlsx", engine="calamine")]
    if found[0] != found[1] or not all(map(frames[0].equals, frames)):
        differences.append([number, *map(str, found)])
print(json.dumps([differences, len(passed)]))
"""


async def test_a_long_sheet_reads_the_same_by_columns_as_by_rows(context):
    differences, read_by_columns = await run_python(context, SHEETS)
    assert differences == []
    assert read_by_columns >= 3
