"""The tools for tables, workbooks and databases."""

from collections.abc import Iterator

from benchmarks.proof.case import Call, read
from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench, by_libreoffice, tool
from benchmarks.speed.timing import Target, Timing, trial

_LOAD = "from milepost_guest import read_table\ndf = read_table({!r})"


@trial(50_000, "rows")
def xlsx(bench: Bench, rows: int) -> Iterator[Timing]:
    name = inputs.shipments(bench, "shipments.xlsx", rows)
    load = f"import pandas as pd\ndf = pd.read_excel({name!r}, engine='calamine')"
    inspected, shown = bench.calls([Call("inspect_table", {"path": name}), read(name)], name)
    yield Timing(
        "`read_table`, xlsx", bench.plain(_LOAD.format(name)), plain := bench.plain(load), Target(1.3)
    )
    yield Timing("`inspect_table`, xlsx", inspected, bench.plain(load, "df.describe(include='all')"))
    yield Timing("`read_file`, xlsx", shown, plain)


@trial(200_000, "rows")
def csv(bench: Bench, rows: int) -> Iterator[Timing]:
    name = inputs.shipments(bench, "shipments.csv", rows)
    load = f"import pandas as pd\ndf = pd.read_csv({name!r})"
    [inspected] = bench.calls([Call("inspect_table", {"path": name})], name)
    yield Timing("`read_table`, CSV", bench.plain(_LOAD.format(name)), bench.plain(load))
    yield Timing("`inspect_table`, CSV", inspected, bench.plain(load, "df.describe(include='all')"))


@trial(5_000, "rows")
def workbook(bench: Bench, rows: int) -> Iterator[Timing]:
    name = inputs.shipments(bench, "shipments.xlsx", rows)
    formulas = {"I1": "per kilo", f"I2:I{rows + 1}": "=H2/(G2+1)"}
    edits = [tool("edit_workbook", path=name, cells=cells) for cells in ({"H2": 9.5}, formulas)]
    one, column = bench.calls(edits, name)
    edit = f"import openpyxl\nbook = openpyxl.load_workbook({name!r})\nsheet = book.active"
    save = "book.save('edited.xlsx')"
    yield Timing("`edit_workbook`, one cell", one, bench.plain(edit, "sheet['H2'] = 9.5", save))
    fill = f"for n in range(2, {rows + 2}): sheet.cell(n, 9, f'=H{{n}}/(G{{n}}+1)')"
    calculate = by_libreoffice("edited.xlsx", "xlsx")
    yield Timing("`edit_workbook`, a column of formulas", column, bench.plain(edit, fill, save, calculate))


@trial(100_000, "rows")
def database(bench: Bench, rows: int) -> Iterator[Timing]:
    name, query = inputs.shipments(bench, "shop.db", rows), "SELECT * FROM shipments"
    bench.milepost("source", "add", "shop", f"sqlite:///{bench.files / name}")
    [saved] = bench.calls(
        [tool("sql", source="shop", query=query, save_as="all.parquet")], options=["--source=shop"]
    )
    plain = f"import pandas, sqlite3\npandas.read_sql({query!r}, sqlite3.connect({name!r})).to_parquet('all.parquet')"
    yield Timing("`sql`, SQLite to Parquet", saved, bench.plain(plain))
