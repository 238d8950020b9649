"""Each load line is run by real pandas in the sandbox, and must give the values that the file holds."""

import ast
import csv
import io
import random

from hypothesis import given
from hypothesis import strategies as st

from milepost.guest import tables
from milepost.guest.tables.table import literal
from milepost.tools.files import inspect_table, workspace_overview
from tests.support.guest_python import run_python
from tests.support.tables import load_all, write_workbooks

CLEAN = "city,units,price\n北京,3,1200.5\nKöln,14,7.25\nLyon,5,30.0\n"
EXPECTED = {"city": ["北京", "Köln", "Lyon"], "units": [3, 14, 5], "price": [1200.5, 7.25, 30.0]}
HEADER, BODY = CLEAN.split("\n", 1)


async def test_a_csv_saved_in_other_ways_gives_the_clean_files_values(context):
    files = {
        "clean.csv": CLEAN,
        "bom.csv": CLEAN.encode("utf-8-sig"),
        "utf16.txt": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "gbk.csv": CLEAN.encode("gb18030"),
        "mac.csv": ("Report\n\n" + CLEAN).replace("\n", "\r"),
        "german.csv": "city;units;price\n北京;3;1.200,50\nKöln;14;7,25\nLyon;5;30\n",
        "hint.csv": "sep=|\n" + CLEAN.replace(",", "|"),
        "title.csv": "Sales in May,,\nExported:,2026-06-01,\n,,\n" + CLEAN,
        "comments.csv": "# made by a tool, version 2\n# see the manual\n" + CLEAN,
        "fenced.csv": f"```csv\n{CLEAN}```\n",
        "units.csv": f"{HEADER}\n,pcs,€\n{BODY}",
        "totals.csv": CLEAN + "合计,22,1237.75\n\n制表人：财务部,,\n",
        "bare-totals.csv": CLEAN + ",22,1237.75\n",
        "subtotals.csv": CLEAN.replace("Lyon", "Subtotal,17,1207.75\nLyon")
        + "Subtotal,5,30\nTotal,22,1237.75\n",
        "empty-rows.csv": CLEAN.replace("Lyon", ",,\n\n \nLyon") + ",,\n" * 50_000,
        "many-empty-rows.csv": CLEAN.replace("Lyon", ",,\n" * 60 + "Lyon") + "Total,22,1237.75",
        "joined.csv": CLEAN.replace("Lyon", f"{HEADER}\nLyon"),
        "trailing.csv": HEADER + "\n" + BODY.replace("\n", ",\n"),
        "spaces.csv": CLEAN.replace(",", ", "),
        "padded.csv": CLEAN.replace("city,units", "city ,units ").replace("Köln", " Ko\u0308ln "),
        "money.csv": 'city,units,price\n北京,３,"$1,200.50"\nKöln,14,$7.25\nLyon,5,$30\n',
        "aligned.dat": CLEAN.replace(",", "   "),
        "really-text.xls": CLEAN.replace(",", "\t"),
        '~it\'s "q" \\ {x}\n.csv': CLEAN,
        "file:a.csv": CLEAN,
    }
    texts, frames = await load_all(context, files)
    assert {name: frame for name, frame in frames.items() if frame != EXPECTED} == {}
    assert '\ndf = pd.read_csv("clean.csv")\n' in texts["clean.csv"]
    assert '"price": float (7.25 to 1200.5)' in texts["german.csv"]
    assert "合计 | 22 | 1237.75" in texts["totals.csv"]
    assert [name for name, text in texts.items() if "Warning" in text] == []


async def test_values_are_not_silently_changed(context):
    cases = {
        "zip,n\n00501,1\n10001,2\n": {"zip": ["00501", "10001"], "n": [1, 2]},
        "card\n110101199003071234\n110101199003071235\n": {"card": ["110101199003071234", "110101199003071235"]},
        "country,n\nNA,1\nDE,NA\n,3\n": {"country": ["NA", "DE", None], "n": [1, None, 3]},
        "k,n\na,-\n-,(5)\nc,2\n": {"k": ["a", "-", "c"], "n": [None, -5, 2]},
        "firm,n\nShell,4\nBP,5\nTotal,7\n": {"firm": ["Shell", "BP", "Total"], "n": [4, 5, 7]},
        "id,k,n,x\n7,a,1,5\n8,b,1,6\n9,Total Care,2,4\n": {
            "id": [7, 8, 9], "k": ["a", "b", "Total Care"], "n": [1, 1, 2], "x": [5, 6, 4]
        },
        "phone\n+8613800138000\n": {"phone": ["+8613800138000"]},
        "k;n\na;1,5E-03\n": {"k": ["a"], "n": [0.0015]},
        "k,n\nb,4\nc,\n": {"k": ["b", "c"], "n": [4, None]},
        "k,2024,2025\na,1,2\nb,3,4\n": {"k": ["a", "b"], "2024": [1, 3], "2025": [2, 4]},
        ",v\n0,a\n1,b\n": {"Unnamed: 0": [0, 1], "v": ["a", "b"]},
        "5.1,a\n4.9,b\n": {"column_1": [5.1, 4.9], "column_2": ["a", "b"]},
        "a,a,a.1\n1,02,3\n": {"a": [1], "a.2": ["02"], "a.1": [3]},
        "k,Q1,,Q2,\n,n,sum,n,sum\na,1,2,3,4\nb,5,6,7,9\n": {
            "k": ["a", "b"], "Q1 n": [1, 5], "Q1 sum": [2, 6], "Q2 n": [3, 7], "Q2 sum": [4, 9]
        },
        "d;n\n31.01.2026;1.000,5\n01.02.2026;2\n": {"d": ["date 2026-01-31", "date 2026-02-01"], "n": [1000.5, 2]},
        "d\n1/2/2026\n1/13/2026\n": {"d": ["date 2026-01-02", "date 2026-01-13"]},
        "d\n2026年8月1日\n": {"d": ["date 2026-08-01"]},
        "price\n1,5\n2,25\n": {"price": [1.5, 2.25]},
        "a,b\n": {"a": [], "b": []},
    }  # fmt: skip
    _, frames = await load_all(context, {f"{n}.csv": text for n, text in enumerate(cases)})
    assert dict(zip(cases, frames.values(), strict=True)) == cases


async def test_what_is_ambiguous_or_damaged_is_said(context):
    cases = {
        "d,n\n01/02/2026,1\n03/04/2026,2\n": "day or month may come first",
        "k;n\na;1,234\nb;2,500\n": '"1,234" in "n" is ambiguous|"2,500" in "n" is ambiguous',
        "k,n\na,1\nb,2\nc,3\nd,4\ne,about 5\n": 'not numbers: "about 5"',
        "k,n\na,$1\nb,€2\n": "mixes units",
        "k,n\nTea,1\ntea,2\n": "spelt two ways",
        "k,n\na,1\nb, Inc,2\nc,3\n": "Row 3 has more fields",
        'k,n\na,1\n"b,2\nc,3\n': "never closed",
        "date,n\n46000,1\n46001,2\n": "serial dates",
        "k,n\n价格表,1\n".encode() + b"\xa0,2\n": "not valid utf-8",
        "k,n\na,1.2万\nb,8000\n": "mixes units: 万, none",
    }
    texts, frames = await load_all(context, {f"{n}.csv": text for n, text in enumerate(cases)})
    for text, expected in zip(texts.values(), cases.values(), strict=True):
        assert any(option in text for option in expected.split("|")), text
    assert frames["0.csv"]["d"] == ["01/02/2026", "03/04/2026"]


async def test_random_layouts_load_every_row_and_no_other(context):
    chance, files, expected = random.Random(1), {}, {}
    sheets = {}
    words = ["a", "b c", "北京", "x, y", "two\nlines", 'say "hi"', "p;q"]
    for number in range(50):
        count = chance.choice([2, 3, 9, 200])
        rows = [
            [chance.choice(words), f"{chance.randrange(999):04}", chance.randrange(1, 10**4)]
            for _ in range(count)
        ]
        expected[f"{number}.csv"] = dict(
            zip(["name", "code", "n"], map(list, zip(*rows, strict=True)), strict=True)
        )
        total = [["Total", "", sum(row[2] for row in rows)]] * chance.randrange(2)
        for _ in range(chance.randrange(3)):
            rows.insert(chance.randrange(len(rows)), chance.choice([[], ["", "", ""]]))
        title = chance.choice([[], [["Report"]], [["Two\nlines", "", ""], []], [[], ["", "", ""]]])
        text = io.StringIO()
        writer = csv.writer(
            text, delimiter=chance.choice(",;\t|"), lineterminator=chance.choice(["\n", "\r\n"])
        )
        writer.writerows([*title, ["name", "code", "n"], *rows, *total])
        if count < 200:
            sheets[f"{number}.xlsx"] = [*title, ["name", "code", "n"], *rows, *total]
            files[f"{number}.xlsx"], expected[f"{number}.xlsx"] = None, expected[f"{number}.csv"]
        files[f"{number}.csv"] = text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
    await write_workbooks(context, {name: {"Sheet": rows} for name, rows in sheets.items()})
    texts, frames = await load_all(context, files)
    assert [texts[name] for name in files if frames[name] != expected[name]] == []


async def test_workbooks_parquet_and_json_lines_load_by_their_lines(context):
    await run_python(
        context,
        f"""
        import datetime, openpyxl, pandas as pd
        frame = pd.DataFrame({EXPECTED!r})
        frame.to_excel("a.ods", index=False, startrow=2, startcol=1)
        frame.set_index("city").to_parquet("a.parquet")
        frame.to_json("a.jsonl", orient="records", lines=True)
        book = openpyxl.Workbook()
        book.active.append(["封面"])
        sheet = book.create_sheet("明细")
        day = datetime.date(2026, 8, 1)
        for row in [["销售表"], [], ["地区", "编号", "日期", 2026], ["华东", "007", day, 1.5],
                    [None, "008", day, "2,5"],
                    [], ["华南", "009", "2026-08-02", 4], ["合计", None, None, 8]]:
            sheet.append(row)
        sheet.merge_cells("A4:A5")
        book.save("a.xlsx")
        """,
    )
    files = dict.fromkeys(["a.ods", "a.parquet", "a.jsonl", "a.xlsx"]) | {
        "b.jsonl": '{"id":"007"}\n\n{"seen_at":5}'
    }
    texts, frames = await load_all(context, files)
    assert frames["a.ods"] == frames["a.parquet"] == frames["a.jsonl"] == EXPECTED
    assert frames["b.jsonl"] == {"id": ["007", None], "seen_at": [None, 5]}
    assert frames["a.xlsx"] == {
        "地区": ["华东", "华东", "华南"],
        "编号": ["007", "008", "009"],
        "日期": ["date 2026-08-01", "date 2026-08-01", "date 2026-08-02"],
        "2026": [1.5, 2.5, 4],
    }
    assert all("(7.25 to 1200.5)" in texts[name] for name in ("a.ods", "a.parquet", "a.jsonl"))
    assert 'sheet_name="Sheet"' in (await context.use(inspect_table, path="a.xlsx", sheet="sheet")).output
    wrong = await context.use(inspect_table, path="a.xlsx", sheet="x")
    assert not wrong.ok and '"明细" (8x4 cells)' in wrong.output


async def test_what_is_no_table_gets_its_cause(context):
    for content, cause in [
        (b"", "it is empty"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1\x15 cut short", "damaged"),
        (b"<html><table>", "read_html"),
        (b'{"a": 1}\n{"a"\n', "line 2"),
        (bytes(range(256)) * 9, "not CSV"),
    ]:
        (context.workspace / "a.xlsx").write_bytes(content)
        result = await context.use(inspect_table, path="a.xlsx")
        assert not result.ok and cause in result.output
        assert "a.xlsx" in await workspace_overview(context.sandbox)


async def test_the_end_of_a_long_file_counts_too(context):
    rows = "".join(f"{n},{n % 7}.5,k\n" for n in range(1, 60_001))
    (context.workspace / "a.csv").write_text(f"id,x,k\n{rows}007,99.5,\nTotal,210096.5,\n")
    result = await context.use(inspect_table, path="a.csv")
    assert result.data["load"] == 'from milepost_guest import read_table; df = read_table("a.csv")'
    assert result.data["rows"] == 60_001 and '"id" holds codes' in result.output
    assert "(0.5 to 99.5)" in result.output and '"k": str, 1 missing' in result.output


async def test_the_overview_of_wide_and_large_tables_stays_short_and_says_what_it_left_out(context):
    (context.workspace / "a.csv").write_text(CLEAN)
    (context.workspace / "large.csv").write_text(HEADER + "\n" + BODY * 200_000)
    names = ",".join(f"measure_{n}" for n in range(200))
    (context.workspace / "wide.csv").write_text(names + ("\n" + ",".join(["1.5"] * 200)) * 3)
    overview = await workspace_overview(context.sandbox)
    assert len(overview) <= 2500
    assert (
        'a.csv: 3 rows, 3 columns\ndf = pd.read_csv("a.csv")\n' in overview
        and "北京 | 3 | 1200.5" in overview
    )
    assert "large.csv: about 600,000 rows" in overview and "are from the first" in overview
    assert '"measure_0" float' in overview and "more columns" in overview


@given(st.text(st.characters()))
def test_any_name_becomes_one_line_of_valid_python(name):
    assert ast.literal_eval(literal(name)) == name and literal(name).isprintable()


@given(
    st.lists(
        st.sampled_from([*',,;\t\n\n"1.-a ', "Total", "NA", "1/2/2026", "inf", "1e999", "\r"]), max_size=40
    )
)
def test_any_text_gets_a_load_line_or_a_cause(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces))
    answer = tables.inspect(path=str(path), sheet=None, budget=4000, seconds=60)
    assert ast.parse(answer["data"]["load"]) if "data" in answer else "Cannot inspect" in answer["text"]
