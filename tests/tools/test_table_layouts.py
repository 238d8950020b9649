"""Totals, footnotes and several tables are found by content, and no real row is lost on the way."""

import csv
import io
import math
import random
import zipfile

import pytest

from milepost.guest.tables import examine, tables_in
from milepost.guest.tables.table import Effort
from milepost.tools.files import inspect_table, workspace_overview
from tests.support.guest_python import run_python
from tests.support.tables import load_all, write_workbooks

SPENDING = "date,payee,memo,amount\n2026-01-03,Shell,fuel,42.10\n2026-01-09,Aldi,food,42.10\n"
TARGETS = [["区域目标（万元）"], ["区域", "目标"], ["华东", 16], ["华南", 15]]
COSTS = [
    ["产品成本"],
    ["编码", "产品", "成本"],
    ["001", "龙井", 110],
    ["002", "普洱", 70],
    ["003", "红茶", 60],
]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture
def look(tmp_path):
    def examined(text):
        (tmp_path / "a.csv").write_text(text)
        return examine(tmp_path / "a.csv", None, Effort(math.inf, math.inf, math.inf))

    return examined


@pytest.mark.parametrize(
    "text",
    [
        SPENDING + "2026-01-20,Total Wine & More,,84.20\n",
        "test,value,unit\nAlbumin,4.1,g/dL\nALT,22,U/L\nTotal protein,7.1,g/dL\nTotal bilirubin,0.8,\n",
        "test,value\nUrea,3\nCalcium,4\nTotal protein,7\n",
        "test,value\nTotal protein,7\nUrea,3\nCalcium,5\n",
        "product,stock\nCrest,4\nOral-B,9\nColgate Total,6\n",
        "name,score\n" + "Lee,3\nKim,4\n" * 30_000 + "Sum,5\n",
    ],
    ids=["shop", "tests", "chance", "first", "product", "surname"],
)
def test_a_row_that_is_only_named_like_a_total_is_not_dropped(look, text):
    assert look(text).rows == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        "code,item,qty,price\n101,Pen,3,1.5\n102,Ink,4,2.5\n103,Pad,1,3\nA105,Clip,,\n",
        "code,item,qty,price\n101,Pen,3,1.5\n102,Ink,4,2.5\n\nA105,Clip,,\n",
        "code,item,qty,price\n101,Pen,3,1.5\n102,Ink,4,2.5\nA105,,,\n",
        "name,age,income\n,refused,refused\nAl,31,5200\nBo,44,6100\nCy,28,4300\n",
        "item,kind,size,price\nPen,a,b,1.5\nInk,c,d,2.5\n*Special,,,4\n",
        "name,mark\nAl,31\nBo,44\n\nCy,absent\nDi,28\nEd,50\n",
        "name,city,age\nAl,Rome,31\nBo,Oslo,44\n\nZed,,\n",
    ],
)
def test_an_incomplete_row_is_not_dropped_as_a_footnote_units_or_a_header(look, text):
    table = look(text)
    assert table.rows == len(text.split()) - 1 and not table.others


@pytest.mark.parametrize("rows", ['"1","a;b;"\n"2","c;d;"\n"3","e;f;"\n', "1,a;b;\n2,c;d;\n3,e;f;\n"])
def test_semicolons_in_a_field_do_not_split_a_file_of_commas(look, rows):
    table = look('"id","tags","note"\n' + rows)
    assert [column.name for column in table.columns] == ["id", "tags", "note"]
    assert table.first_rows[0] == ["1", "a;b;"]


@pytest.mark.parametrize("label", ["State Total", "{} total"])
def test_totals_are_not_dropped_for_some_groups_and_kept_for_others(look, label):
    groups = {"Ohio": (120, 35, 155), "Utah": (70, 11, 95), "Iowa": (64, 30, 94), "Maine": (8, 50, 77)}
    rows = (f"{s},city,{a}\n{s},rural,{b}\n{s},{label.format(s)},{c}\n" for s, (a, b, c) in groups.items())
    table = look("state,area,n\n" + "".join(rows))
    assert table.rows == 12 and "All 4 rows that may be totals" in table.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "k,n,rate\na,1200,0.5\nb,340,0.7\nc,55,0.3\nTotal,1595,0.5\n",
        "k,n,rate\nTotal,1595,0.5\na,1200,0.5\nb,340,0.7\nc,55,0.3\n",
        "k,n,m\na,1200,5310\nb,340,771\nc,55,42\nAustralia,1595,6123\n",
        "k;n\na;1.200,50\nb;340,25\nc;55\nSumme;1.595,75\n",
        "k,n\na,1200\nb,340\nc,55\nTotal revenue,1596\n",
        "k,n\na,1200\nb,340\nc,56\nTotal,1596\nAverage,532\n",
        "k,j,n\na,x,12\nSubtotal,,12\nb,y,5\nc,z,-5\nSubtotal,,0\nGrand total,,12\nSource: ledger\n",
        "k,j,l,m,n\na,p,q,r,12\nb,p,q,r,30\nc,p,q,r,1\n,,,Total:,43\n",
    ],
)
def test_a_total_that_adds_up_is_left_out_and_the_check_is_reported(look, text):
    table = look(text)
    assert (table.rows, table.warnings) == (3, [])
    assert any(note.startswith("The rows add up to the sheet's own total") for note in table.notes)


def test_a_total_that_does_not_add_up_is_not_passed_over_in_silence(look):
    stale = look("k,j,n\na,x,1200\nb,y,340\nc,z,55\nTotal,,1540\n")
    assert stale.rows == 4 and "it has 1540, and the rows add up to 1595" in stale.warnings[0]
    partly = look("k,q,n\na,10,1200\nb,20,340\nc,31,55\nTotal,61,1540\n")
    assert partly.rows == 3 and "it has 1540, and the rows add up to 1595" in partly.warnings[0]
    assert not any("own total" in note for note in stale.notes + partly.notes)


def test_doubtful_totals_are_neither_miscounted_nor_left_unmentioned(look):
    many = look("place,sex,n\n" + "a,M,7\na,F,9\na,Total,40\n" * 150)
    assert many.rows == 450 and many.warnings[0].startswith("Over 100 rows")
    short = look("k,n\na,1\nb,2\nc,3\n,6\n")
    assert short.rows == 4 and "may be a total" in short.warnings[0]


def test_a_glance_at_a_long_file_does_not_give_a_line_that_loads_its_total(tmp_path):
    for end, reader in ("", "pd.read_csv"), ("Total,600000\n", "read_table"):
        (tmp_path / "a.csv").write_text("k,n\n" + "abcdefgh,12\n" * 50_000 + end)
        table = examine(tmp_path / "a.csv", None, Effort(1000, 60, 1000))
        assert table.estimated and f"df = {reader}(" in table.load


def test_a_printed_reports_pages_are_not_taken_for_several_tables(look):
    page = "Stock list,\nPage {},\nitem,n\npen,1\nink,2\n\n"
    table = look("Account:,77\nPeriod:,May\n\n" + page.format(1) + page.format(2))
    assert (table.rows, table.others) == (4, [])


def test_rows_that_describe_a_series_are_not_loaded_as_its_first_dates(look):
    dated = "".join(f"2026-0{month}-01,3.{month},4.{month}\n" for month in range(1, 8))
    table = look(
        ",Sydney,Perth\nUnit,Index,Index\nFrequency,Month,Month\nObservations,7,7\nID,A1K,A2C\n" + dated
    )
    assert table.rows == 7 and [column.name for column in table.columns][1:] == ["Sydney", "Perth"]
    assert look("date,in,out\nOpening balance,5,0\nCarried over,2,1\n" + dated).rows == 9


def test_tables_with_one_header_and_different_titles_are_not_run_together(look):
    part = "Period,North,,South,\n,all,new,all,new\n\nMay,13,8,40,4\nJune,12,7,41,6\n\n"
    table = look(f"Adjusted\n{part}Not adjusted\n{part}")
    assert [(each.title, each.rows) for each in (table, *table.others)] == [
        ("Adjusted", 2),
        ("Not adjusted", 2),
    ]
    assert table.columns[2].name == "North new"


def test_a_row_that_numbers_the_columns_is_not_loaded_as_data(look):
    assert look("year,quarter,a,b\n1,2,3,4\n2025,Q1,70,8\n2025,Q2,71,9\n2025,Q3,75,9\n").rows == 3
    assert look("w,x,y,z\n1,2,3,4\n5,6,7,9\n2,2,7,9\n").rows == 3


@pytest.mark.parametrize(
    ("lower", "rows"),
    [
        ("Costs\ncode,product,cost\n", 0),
        ("Costs\n# Exported: today\ncode,product,cost\nA,Tea,3\nB,Milk,4\n", 2),
    ],
)
def test_an_empty_or_annotated_lower_table_does_not_spoil_the_upper(tmp_path, lower, rows):
    (tmp_path / "a.csv").write_text("Targets\nregion,target\nNorth,16\nSouth,15\n\n" + lower)
    assert [(each.title, each.rows) for each in tables_in(tmp_path / "a.csv")[0]] == [
        ("Targets", 2),
        ("Costs", rows),
    ]


def test_stacked_tables_of_any_length_keep_their_own_rows(tmp_path):
    chance = random.Random(1)
    for _ in range(40):
        rows, counts = [], [chance.choice([2, 3, 30, 79, 320, 700]) for _ in range(chance.randint(1, 4))]
        for number, count in enumerate(counts):
            width = chance.randint(1, 4)
            data = [[f"item {n}", *(chance.randint(5, 999) for _ in range(width))] for n in range(count)]
            rows += [[f"Part {'ABCD'[number]}"]] * chance.randrange(2)
            rows += [["name", *(f"{'wxyz'[number]}{n}" for n in range(width))], *data]
            rows += [["Total", *map(sum, list(zip(*data, strict=True))[1:])]] * chance.randrange(2)
            rows += [["Source: the books"]] * chance.randrange(2) + [[]] * chance.randint(1, 3)
        (tmp_path / "a.csv").write_text(as_csv(rows))
        assert [table.rows for table in tables_in(tmp_path / "a.csv")[0]] == counts


async def test_the_upper_or_left_of_two_tables_is_not_lost(context):
    stacked = [*TARGETS, [], [], *COSTS]
    beside = [[*(a + [""] * 3)[:3], *b] for a, b in zip([*TARGETS, []], COSTS, strict=True)]
    await write_workbooks(context, {"a.xlsx": {"s": stacked}, "b.xlsx": {"s": beside}})
    files = {"a.xlsx": None, "b.xlsx": None, "a.csv": as_csv(stacked), "b.csv": as_csv(beside)}
    texts, frames = await load_all(context, files, table="区域目标")
    assert all(frame == {"区域": ["华东", "华南"], "目标": [16, 15]} for frame in frames.values())
    assert all(
        'table 2 "产品成本": 3 rows' in text and 'table="产品成本")' in text for text in texts.values()
    )
    _, frames = await load_all(context, files, table=2)
    assert all(frame["编码"] == ["001", "002", "003"] and len(frame) == 3 for frame in frames.values())
    wrong = await context.use(inspect_table, path="a.csv", table="利润")
    assert not wrong.ok and '1 "区域目标（万元）"; 2 "产品成本"' in wrong.output


async def test_a_list_of_contents_is_not_loaded_and_the_overview_misses_no_sheet(context):
    contents = [["Survey"], *([f"Table {n}", f"Answers by group {n}"] for n in range(1, 30))]
    sheets = {"Table 1": [["state", "yes"], ["NSW", 57], ["Vic", 64]], "Table 2": [*TARGETS, [], *COSTS]}
    await write_workbooks(context, {"a.xlsx": {"Start": contents, **sheets}})
    overview = await workspace_overview(context.sandbox)
    assert "a.xlsx: 2 rows" in overview and 'sheet_name="Table 1"' in overview
    assert all(f'sheet="Table 2", table="{title}"' in overview for title in ("区域目标（万元）", "产品成本"))
    assert 'sheet "Start"' in overview


async def test_formulas_without_saved_values_are_not_an_empty_column(context):
    rows = [
        ["k", "n", "cost"],
        ["a", 2, "=B2*Rates!B1"],
        ["b", 3, "=B3*Rates!B1"],
        ["Total", None, "=SUM(C2:C3)"],
    ]
    odd = [["k", "n"], ["a", "=1+1"], ["b", "=NOSUCH(1)"]]
    await write_workbooks(context, {"a.xlsx": {"s": rows, "Rates": [["rate", 1.5]]}, "odd.xlsx": {"s": odd}})
    with (
        zipfile.ZipFile(context.workspace / "a.xlsx") as old,
        zipfile.ZipFile(context.workspace / "0.xlsx", "w") as new,
    ):
        for name in old.namelist():  # As XlsxWriter saves them.
            new.writestr(name, old.read(name).replace(b"<v></v>", b"<v>0</v>").replace(b"<v />", b"<v>0</v>"))
    texts, frames = await load_all(context, dict.fromkeys(["a.xlsx", "0.xlsx", "odd.xlsx"]))
    assert frames["a.xlsx"] == frames["0.xlsx"] == {"k": ["a", "b"], "n": [2, 3], "cost": [3, 4.5]}
    assert (
        frames["odd.xlsx"]["n"] == [2, None]
        and "B3 (is not calculated, since NOSUCH cannot be calculated here)" in texts["odd.xlsx"]
    )


async def test_a_workbook_whose_archive_disagrees_with_itself_is_not_refused(context):
    await write_workbooks(context, {"a.xlsx": {"s": TARGETS[1:]}})
    path = context.workspace / "a.xlsx"
    data = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            data[entry.header_offset + 10] ^= 1  # The time in the entry's own header.
    _, frames = await load_all(context, {"a.xlsx": bytes(data)})
    assert frames["a.xlsx"]["目标"] == [16, 15]


async def test_this_months_line_does_not_misread_next_months_file(context):
    def month(amounts, total=None):
        rows = [["Sales"], [], ["region", "order", "amount"]]
        for region, own in amounts.items():
            rows += [[region, f"0{n}", amount] for n, amount in enumerate(own)]
            rows.append([f"{region} subtotal", None, sum(own)])
        return {
            "s": [*rows, ["Total", None, total or sum(map(sum, amounts.values()))], [], ["Note: net of tax"]]
        }

    later = {"East": [5, 70, 31, 9], "North": [12], "West": [100, 45]}
    books = {
        "a.xlsx": month({"East": [10, 20], "West": [7, 8]}),
        "b.xlsx": month(later),
        "c.xlsx": month(later, 260),
    }
    await write_workbooks(context, books)
    line = (await context.use(inspect_table, path="a.xlsx")).data["load"]
    found = await run_python(
        context,
        f"""
        import json, os, warnings
        found = []
        for name in "b.xlsx", "c.xlsx":
            os.replace(name, "a.xlsx")
            with warnings.catch_warnings(record=True) as caught:
                exec({line!r})
            found.append([int(df.amount.sum()), df.attrs["notes"], [str(each.message) for each in caught]])
        print(json.dumps(found))
        """,
    )
    (total, notes, doubts), (_, _, stale) = found
    assert (total, doubts) == (
        272,
        [],
    ) and 'The rows add up to the sheet\'s own total: "amount" 272.' in notes
    assert "it has 260, and the rows add up to 272" in stale[0]
