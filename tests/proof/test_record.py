"""The record that is kept while code runs, in a real sandbox. One kernel serves the whole file."""

import itertools
import json
import random
import shutil
from pathlib import Path

import pytest
import pytest_asyncio

from milepost.proof.trail import Trail
from milepost.record import Record
from milepost.tools.python import python
from milepost.tools.shell import shell
from tests.support.context import open_context

pytestmark = pytest.mark.asyncio(loop_scope="module")
WORKBOOK = Path(__file__).parents[2] / "examples/sales-report/8月销售.xlsx"
REGIONS = ("East", "West", "North")


def orders():
    draw = random.Random(1)
    return [
        {
            "id": f"A{1000 + at}",
            "day": f"2026-0{7 + at % 2}-{1 + at % 28:02}",
            "region": REGIONS[at % 3],
            "product": f"P{at % 4}",
            "qty": draw.randint(1, 9),
            "amount": draw.randint(100, 900),
        }
        for at in range(40)
    ]


TOTAL = sum(row["amount"] for row in orders())
FIRST = orders()[0]["amount"]


def changed(column, values):
    return [row | ({column: values[at]} if at in values else {}) for at, row in enumerate(orders())]


def with_subtotals():
    rows = []
    for region in REGIONS:
        part = [row for row in orders() if row["region"] == region]
        added = {name: sum(row[name] for row in part) for name in ("qty", "amount")}
        rows += [*part, dict.fromkeys(part[0], "") | {"region": f"{region} total"} | added]
    return rows


PRICES = [{"product": f"P{at}", "kind": "ab"[at % 2], "price": 10.5 + at} for at in range(6)]
FILES = {
    "clean": orders(),
    "no_region": changed("region", {0: "", 7: ""}),
    "commas": changed("amount", {0: '"1,200"', 5: '"2,300"', 9: ""}),
    "gaps": changed("amount", {0: "", 5: "-", 9: "n/a"}),
    "dates": changed("day", {3: "08/04/2026", 5: "2026年8月6日"}),
    "serial_days": changed("day", {at: 46200 + at for at in range(40)}),
    "packed_days": changed("day", {at: 20260801 + at % 28 for at in range(40)}),
    "twice": orders() + orders()[10:16],
    "no_ids_twice": [{"region": row["region"], "amount": row["amount"]} for row in orders() + orders()[3:12]],
    "narrow": [{"region": row["region"], "qty": row["qty"]} for row in orders()],
    "total": [*orders(), dict.fromkeys(orders()[0], "") | {"id": "Total", "amount": TOTAL}],
    "subtotals": with_subtotals(),
    "named_total": changed("region", {20: "Total Wine"}),
    "currencies": [row | {"currency": ("USD", "EUR")[at % 5 == 0]} for at, row in enumerate(orders())],
    "weights": [
        row | {"weight": f"{row['amount']} {('kg', 'g')[at % 4 == 0]}"} for at, row in enumerate(orders())
    ],
    "sizes": [row | {"size": "SML"[at % 3]} for at, row in enumerate(orders())],
    "sensor": changed("qty", {4: -999, 8: -999}),
    "dear": changed("amount", {4: 999}),
    "spelt": changed("region", {0: "east ", 6: "Ｅａｓｔ"}),
    "exported_again": [
        row | {"exported": day} for day, part in (("Mon", orders()), ("Tue", orders()[4:9])) for row in part
    ],
    "order_lines": [row | {"line": 1} for row in orders()]
    + [
        row | {"product": "P9", "qty": 11, "amount": 77 + at, "line": 2}
        for at, row in enumerate(orders()[:5])
    ],
    "cities": [
        row | {"region": ("苏州", "成都", "苏州市", "成都市")[at % 4]} for at, row in enumerate(orders())
    ],
    "firms": changed("region", {0: "Acme Ltd", 1: "Acme Ltd", 2: "ACME Ltd."}),
    "absent": changed("amount", {0: "pending", 5: "未填"}),
    "prices": PRICES,
    "prices_twice": [*PRICES, PRICES[1] | {"price": 99.5}],
    "prices_short": PRICES[1:],
    "targets": [{"region": region, "target": 5000 + 7 * at} for at, region in enumerate(REGIONS)],
    "july": orders()[:25],
    "august": orders()[20:],
}


class Bench:
    def __init__(self, context):
        self.context, self.calls = context, []

    async def use(self, tool, **arguments):
        label = self.context.call
        result = await self.context.use(tool, **arguments)
        assert result.ok, result.output
        self.calls.append(self.context.past_call(label)[1])
        self.output, self.record = result.output, Record.model_validate(result.data["record"])
        assert "failed" not in self.record.unfollowed, result.output
        return self.record

    async def run(self, code):
        return await self.use(python, code=code)

    async def evaluate(self, *expressions):
        arguments = {"expressions": expressions, "timeout": 20}
        return await self.context.sandbox.call("kernel.client", "evaluate", arguments, timeout=90)

    async def origin(self, expression):
        (answer,) = await self.evaluate(expression)
        assert not answer["error"]
        assert "failed" not in answer["record"]["unfollowed"]
        return self.trail.of_record(Record.model_validate(answer["record"]))

    @property
    def trail(self):
        return Trail(self.calls)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory):
    async with open_context(tmp_path_factory.mktemp("record")) as context:
        for name, rows in FILES.items():
            lines = [rows[0], *(map(str, row.values()) for row in rows)]
            (context.workspace / f"{name}.csv").write_text("".join(",".join(line) + "\n" for line in lines))
        shutil.copy(WORKBOOK, context.workspace)
        setup = "import duckdb, numpy as np, pandas as pd, matplotlib.pyplot as plt\n"
        await context.use(python, code=setup + "def load(name): return pd.read_csv(name + '.csv')")
        yield context


@pytest.fixture
def bench(shared, threads=itertools.count()):  # noqa: B008
    shared.thread = f"t{next(threads)}"
    return Bench(shared)


def kinds(found):
    return " ".join(sorted({flaw.kind for flaw in found.flaws}))


COERCE = "df['amount'] = pd.to_numeric(df['amount'], errors='coerce'); "
DAYS = "df['when'] = pd.to_datetime(df.day, errors='coerce'); "
PRICED = "m['cost'] = m.qty * m.price; x = m.cost.sum()"
LOSING = "m = df.merge(load('prices_short')); "  # It loses orders of July alone.
IN_PANDAS = [
    ("exported_again", "x = df.drop_duplicates().amount.sum()", "batch_twice"),
    ("exported_again", "x = df.drop_duplicates('id', keep='last').amount.sum()", ""),
    ("order_lines", "x = df.amount.sum()", ""),
    ("cities", "x = df.groupby('region').amount.sum()", "two_spellings"),
    ("firms", "x = df.groupby('region').amount.sum()", "two_spellings"),
    ("absent", COERCE + "x = df.amount.mean()", ""),
    ("no_region", "x = df.groupby('region').amount.sum()", "missing_key"),
    ("no_region", "x = df.groupby(['product', 'region']).agg(all=('amount', 'sum'))", "missing_key"),
    (
        "no_region",
        "x = df.pivot_table(index='region', columns='product', values='amount', aggfunc='sum')",
        "missing_key",
    ),
    ("no_region", "x = df.region.value_counts(normalize=True)", "missing_key"),
    ("no_region", "x = pd.crosstab(df.region, df['product'])", "missing_key"),
    ("no_region", "x = df.groupby('region', dropna=False).amount.sum()", ""),
    ("no_region", "x = df.fillna({'region': '?'}).groupby('region').amount.sum()", ""),
    ("no_region", "x = df.groupby('region').amount.mean()", ""),
    ("no_region", "df.groupby('region').amount.sum(); x = df.amount.sum()", ""),
    ("clean", "x = (df.amount * df.region.map({'East': 1, 'West': 2})).sum()", "missing_key"),
    (
        "clean",
        "df['zone'] = df.region.map({'East': 'E'}); x = df.groupby('zone').amount.mean()",
        "missing_key",
    ),
    ("clean", "x = df.region.map({'East': 1}).fillna(0).sum()", ""),
    ("commas", COERCE + "x = df.amount.sum()", "failed_conversion"),
    ("commas", COERCE + "x = df.amount.fillna(0).sum()", "failed_conversion"),
    ("commas", COERCE + "x = len(df.dropna(subset=['amount']))", "failed_conversion"),
    ("commas", COERCE + "df.dropna(inplace=True); x = df.amount.mean()", "failed_conversion"),
    ("commas", COERCE + "x = df[df.amount > 500].qty.sum()", "failed_conversion"),
    ("commas", COERCE + "x = (df.amount > 500).sum()", "failed_conversion"),
    (
        "commas",
        COERCE + "df['all'] = df.qty * df.amount; x = df.groupby('region')['all'].sum()",
        "failed_conversion",
    ),
    (
        "commas",
        "x = df[['qty', 'amount']].apply(pd.to_numeric, errors='coerce').amount.sum()",
        "failed_conversion",
    ),
    ("commas", COERCE + "x = df.qty.sum()", ""),
    ("commas", COERCE + "x = df[df.region == 'West'].amount.sum()", ""),
    (
        "commas",
        "x = pd.to_numeric(df.amount, errors='coerce').sum(); x = pd.to_numeric(df.amount.str.replace(',', '')).sum()",
        "",
    ),
    ("gaps", COERCE + "x = df.amount.sum()", ""),
    ("dates", DAYS + "x = df[df.when.dt.month == 8].amount.sum()", "failed_conversion"),
    (
        "dates",
        DAYS + "x = df[(df.when >= '2026-08-01') & (df.when < '2026-09-01')].amount.sum()",
        "failed_conversion",
    ),
    ("dates", DAYS + "x = df.groupby(df.when.dt.to_period('M')).amount.mean()", "failed_conversion"),
    ("dates", DAYS + "x = df.set_index('when').resample('MS').amount.sum()", "failed_conversion"),
    ("dates", DAYS + "x = df[(df.when.dt.month == 8) & (df.region == 'West')].amount.sum()", ""),
    ("dates", DAYS + "x = df.amount.sum()", ""),
    ("serial_days", DAYS + "x = df[df.when.dt.month == 7].amount.sum()", "numbers_as_dates"),
    ("serial_days", DAYS + "x = df[df.when < '2026-07-15'].amount.sum()", "numbers_as_dates"),
    ("packed_days", DAYS + "x = df.groupby(df.when.dt.dayofweek).amount.mean()", "numbers_as_dates"),
    ("packed_days", DAYS + "x = df.groupby('region').amount.sum()", ""),
    (
        "packed_days",
        DAYS
        + "df['when'] = pd.to_datetime(df.day, format='%Y%m%d'); x = df[df.when.dt.day < 9].amount.sum()",
        "",
    ),
    (
        "serial_days",
        "x = df[pd.to_datetime(df.day, unit='D', origin='1899-12-30').dt.month == 7].amount.sum()",
        "",
    ),
    ("twice", "x = df.amount.sum()", "batch_twice"),
    ("twice", "x = df.shape[0]", "batch_twice"),
    (
        "twice",
        "x = np.mean(df.sort_values('amount').reset_index(drop=True).set_index('region').amount)",
        "batch_twice",
    ),
    ("twice", "x = df.melt(id_vars='region', value_vars=['qty', 'amount']).value.sum()", "batch_twice"),
    ("twice", "x = pd.DataFrame({'a': df.amount, 'r': df.region}).groupby('r').a.sum()", "batch_twice"),
    ("twice", "x = df.drop_duplicates('id', keep='last').amount.sum()", ""),
    ("twice", "x = df.amount.max(), df.id.nunique()", ""),
    ("no_ids_twice", "x = df.amount.sum()", "batch_twice"),
    ("narrow", "x = df.qty.sum()", ""),
    (
        "july",
        "x = pd.concat((each for each in (df, load('august'))), ignore_index=True).amount.sum()",
        "batch_twice",
    ),
    ("july", "x = pd.concat([df, df]).amount.sum()", "batch_twice"),
    ("july", "x = pd.concat([df, load('august')]).drop_duplicates().amount.sum()", ""),
    ("total", "x = df.amount.sum()", "total_row"),
    ("total", "x = df.drop(index=40).amount.sum()", ""),
    ("total", "x = df.groupby('region').amount.sum()", ""),
    ("total", "x = df[df.id == 'Total'].amount.sum()", ""),
    ("subtotals", "x = df.groupby('region').amount.sum()", "total_row"),
    ("subtotals", "x = df[~df.region.str.contains('total')].amount.sum()", ""),
    ("named_total", "x = df.amount.sum()", ""),
    ("currencies", "x = df.groupby('region').amount.sum()", "mixed_units"),
    ("currencies", "x = (df.amount * df.qty).sum()", "mixed_units"),
    ("currencies", "x = df.groupby('currency').amount.sum(), df.qty.sum()", ""),
    ("currencies", "x = df.query('currency == \"USD\"').amount.sum()", ""),
    ("currencies", "df['usd'] = df.amount * df.currency.map({'USD': 1, 'EUR': 1.1}); x = df.usd.sum()", ""),
    ("currencies", "df.loc[df.currency == 'EUR', 'amount'] *= 2; x = df.amount.sum()", ""),
    ("weights", "df['w'] = df.weight.str.extract(r'(\\d+)').astype(float); x = df.w.sum()", "mixed_units"),
    (
        "weights",
        "df['w'] = [float(t.split()[0]) / (1 if 'k' in t else 1000) for t in df.weight]; x = df.w.sum()",
        "",
    ),
    ("currencies", "x = (df.amount / 1000).sum()", "mixed_units"),
    ("sizes", "x = df.amount.sum()", ""),
    ("sensor", "x = df.groupby('region').qty.mean()", "placeholder"),
    ("sensor", "df['f'] = df.qty * 1.8 + 32; x = df.f.mean()", "placeholder"),
    ("sensor", "x = df.qty.max(), df.amount.mean(), df.qty.count()", ""),
    ("sensor", "df.describe(); x = df.qty.replace(-999, np.nan).mean()", ""),
    ("sensor", "x = df[df.qty > 0].qty.mean()", ""),
    ("sensor", "x = (df.qty < 4).mean()", "placeholder"),
    ("sensor", "x = len(df[df.qty < 4])", "placeholder"),
    ("sensor", "low = df[df.qty <= 3]; x = low[low.amount > 0].amount.sum()", "placeholder"),
    ("sensor", "x = (df.qty < -100).sum(), (df.qty == -999).sum(), (df.qty >= 4).sum()", ""),
    ("sensor", "x = df.qty.between(0, 3).sum(), len(df[(df.qty < 4) & (df.qty != -999)])", ""),
    ("sensor", "low = df[df.qty < 4]; x = len(low[low.qty != -999])", ""),
    ("sensor", "x = df[df.qty < 4].qty.replace(-999, np.nan).mean()", ""),
    ("sensor", "x = (df.qty.replace(-999, np.nan) < 4).sum(), len(df[~(df.qty < 4)])", ""),
    ("dear", "x = df.amount.mean()", ""),
    ("spelt", "x = df.groupby('region').amount.sum()", "two_spellings"),
    ("spelt", "x = df.region.value_counts()", "two_spellings"),
    ("spelt", "x = df.region.nunique()", "two_spellings"),
    ("spelt", "x = df.loc[df.region == 'East', 'amount'].sum()", "two_spellings"),
    ("spelt", "x = df.amount[df.region.isin(['East', 'West'])].sum()", "two_spellings"),
    ("spelt", "x = df.query('region != \"East\"').amount.sum()", "two_spellings"),
    ("spelt", "x = df[df.region == 'West'].amount.sum()", ""),
    ("spelt", "x = df[(df.region == 'East') & (df['product'] == 'P1')].amount.sum()", ""),
    (
        "spelt",
        "x = df[(df.region == 'East') | (df.region == 'east ') | (df.region == 'Ｅａｓｔ')].amount.sum()",
        "",
    ),
    ("spelt", "x = df.groupby(df.region.str.normalize('NFKC').str.strip().str.title()).amount.sum()", ""),
    ("clean", "m = df.merge(load('prices_twice'), on='product'); x = m.amount.sum()", "join_multiplied"),
    ("clean", "m = df.merge(load('prices_twice'), on='product'); " + PRICED, "join_multiplied"),
    ("clean", "x = len(df.join(load('prices_twice').set_index('product'), on='product'))", "join_multiplied"),
    ("clean", "x = df.merge(load('targets')).groupby('region').target.sum()", "join_multiplied"),
    (
        "clean",
        "x = df.merge(load('targets')).groupby('region').agg({'amount': 'sum', 'target': 'first'})",
        "",
    ),
    ("clean", "m = load('prices').merge(df); y = m.groupby('kind').size(); " + PRICED + ", y", ""),
    ("clean", "m = df.merge(load('prices_twice').drop_duplicates('product')); " + PRICED, ""),
    ("clean", LOSING + "x = m[m.region == 'East'].amount.sum()", "join_lost"),
    ("clean", LOSING + "x = m[(m.day >= '2026-08') & (m.qty > 1)].amount.sum()", ""),
    ("clean", "x = len(df.merge(load('prices'), how='cross'))", ""),
    ("clean", "x = df.merge(load('prices_short')).amount.sum()", "join_lost"),
    ("clean", "m = df.merge(load('prices_short'), how='left'); " + PRICED, "join_lost"),
    ("clean", "x = df.merge(load('prices_short'), how='left').groupby('kind').amount.sum()", "join_lost"),
    ("clean", "x = df.merge(load('prices_short'), how='left').amount.sum()", ""),
    ("clean", "x = df.merge(load('prices').query('kind == \"a\"')).amount.sum()", ""),
    ("clean", "x = load('prices').merge(df, how='left').groupby('product').amount.sum()", ""),
]


@pytest.mark.parametrize(("file", "code", "expected"), IN_PANDAS)
async def test_a_flaw_counts_when_it_reaches_the_figure_and_only_then(bench, file, code, expected):
    await bench.run(f"df = load({file!r}); {code}")
    assert kinds(await bench.origin("str(x)")) == expected


JOIN = "FROM 'clean.csv' o {} JOIN '{}.csv' p ON o.product = p.product"
IN_SQL = [
    ("SELECT sum(TRY_CAST(amount AS DOUBLE)) FROM 'commas.csv'", "failed_conversion"),
    (
        "WITH t AS (SELECT *, TRY_CAST(trim(amount) AS INT) n FROM read_csv('commas.csv')) SELECT avg(n) FROM t",
        "failed_conversion",
    ),
    ("SELECT sum(amount) FROM 'dates.csv' WHERE TRY_CAST(day AS DATE) >= '2026-08-01'", "failed_conversion"),
    ("SELECT sum(TRY_CAST(replace(amount, ',', '') AS DOUBLE)) FROM 'commas.csv'", ""),
    ("SELECT sum(amount::INT) FROM 'commas.csv' WHERE amount NOT LIKE '%,%'", ""),
    ("SELECT region, sum(amount) FROM 'no_region.csv' GROUP BY region", ""),
    ("SELECT count(*) FROM 'twice.csv'", "batch_twice"),
    ("SELECT sum(amount) FROM (FROM 'july.csv' UNION ALL FROM 'august.csv')", "batch_twice"),
    ("SELECT sum(amount) FROM (SELECT DISTINCT * FROM 'twice.csv')", ""),
    ("SELECT sum(amount) FROM (SELECT DISTINCT * FROM 'total.csv')", "total_row"),
    ("SELECT count(DISTINCT id) FROM 'twice.csv'", ""),
    ("SELECT sum(amount) FROM 'total.csv'", "total_row"),
    ("SELECT sum(amount) FROM 'total.csv' WHERE id <> 'Total'", ""),
    ("SELECT sum(amount) FROM 'currencies.csv'", "mixed_units"),
    ("SELECT currency, sum(amount) FROM 'currencies.csv' GROUP BY ALL", ""),
    ("SELECT round(avg(qty), 2) FROM 'sensor.csv'", "placeholder"),
    ("SELECT count(*) FROM 'sensor.csv' WHERE qty < 4", "placeholder"),
    ("SELECT sum(amount) FROM 'sensor.csv' WHERE qty <= 3", "placeholder"),
    ("SELECT count(*) FROM 'sensor.csv' WHERE qty < 4 AND qty <> -999", ""),
    ("SELECT avg(nullif(qty, -999)), avg(qty) FILTER (qty > 0) FROM 'sensor.csv'", ""),
    ("SELECT region AS r, sum(amount) FROM 'spelt.csv' GROUP BY r ORDER BY 2 LIMIT 1", "two_spellings"),
    ("SELECT sum(amount) FROM 'spelt.csv' WHERE region = 'East' AND qty > 0", "two_spellings"),
    (
        "SELECT sum(amount) FROM 'spelt.csv' WHERE region = 'West' AND qty > (SELECT avg(qty) FROM 'spelt.csv')",
        "",
    ),
    ("SELECT sum(qty * price) " + JOIN.format("", "prices_twice"), "join_multiplied"),
    (
        "SELECT sum(amount) FROM 'clean.csv' o, 'prices_twice.csv' p WHERE o.product = p.product",
        "join_multiplied",
    ),
    ("SELECT sum(amount) " + JOIN.format("", "prices_short"), "join_lost"),
    ("SELECT sum(amount) " + JOIN.format("LEFT", "prices_short"), ""),
    (
        "SELECT kind, sum(qty * price) "
        + JOIN.format("", "prices")
        + " JOIN 'targets.csv' USING (region) GROUP BY 1",
        "",
    ),
    ("CREATE OR REPLACE TABLE t AS FROM 'twice.csv'; SELECT sum(amount) FROM t", "batch_twice"),
    ("CREATE OR REPLACE VIEW v AS FROM 'total.csv'; SELECT sum(amount) FROM v", "total_row"),
]


@pytest.mark.parametrize(("query", "expected"), IN_SQL)
async def test_the_same_flaws_are_found_in_duckdb(bench, query, expected):
    await bench.run(f"x = duckdb.sql({query!r}).fetchall()")
    origin = await bench.origin("x")
    assert (kinds(origin), origin.unfollowed) == (expected, ()), bench.output


async def test_rows_are_followed_from_pandas_into_duckdb_and_back(bench):
    await bench.run(
        "def west(con):\n"
        "    local = load('twice')\n"
        "    return con.execute('SELECT * FROM local WHERE region = ? ORDER BY amount', ['West']).df()\n"
        "x = west(duckdb.connect()).amount.sum()"
    )
    origin = await bench.origin("x")
    assert (kinds(origin), origin.files, origin.followed) == ("batch_twice", ("twice.csv",), True), (
        bench.output
    )
    await bench.run("duckdb.sql(\"COPY (FROM 'total.csv') TO 'copied.csv'\")")
    assert kinds(bench.trail.of_file("copied.csv")) == "total_row"


async def test_a_draft_that_is_renamed_into_place_is_no_source(bench):
    await bench.run(
        "import os\ndef keep(table): table.to_csv('draft'); os.replace('draft', 'kept.csv')\n"
        "keep(load('twice').groupby('region').amount.sum())\nos.rename('kept.csv', 'moved.csv')"
    )
    origin = bench.trail.of_file("moved.csv")
    assert (origin.files, kinds(origin)) == (("twice.csv", "kept.csv"), "batch_twice")


async def test_the_actor_hears_once_how_much_is_at_stake(bench):
    code = "load('no_region').groupby('region').amount.sum()"
    (flaw,) = (await bench.run(code)).flaws
    lost = FIRST + orders()[7]["amount"]
    assert (flaw.file, flaw.column, flaw.rows, flaw.of_rows) == ("no_region.csv", "region", 2, 40)
    assert (flaw.measure, flaw.amount, flaw.whole) == ("amount", lost, TOTAL)
    assert f"Flaw {flaw.id}: 2 of 40 rows" in bench.output
    assert f"{lost:,} of {TOTAL:,}" in bench.output
    assert (
        await bench.use(
            shell,
            command=f'python -c "import pandas as pd; {code}"'.replace(
                "load('no_region')", "pd.read_csv('no_region.csv')"
            ),
        )
    ).flaws == (flaw,)
    assert "Flaw" not in bench.output
    assert bench.trail.flaws() == (flaw,)
    (flaw,) = (await bench.run(f"df = load('commas'); {COERCE}df.amount.sum()")).flaws
    assert (flaw.rows, flaw.amount, flaw.examples) == (2, 3500, ("1,200", "2,300"))


async def test_the_actor_is_not_told_of_what_the_same_cell_has_dealt_with(bench):
    await bench.run("df = load('twice'); print(df.amount.sum(), df.drop_duplicates().amount.sum())")
    assert bench.record.flaws and "Flaw" not in bench.output


async def test_a_figure_says_which_rows_it_is_of(bench):
    await bench.run(
        "from milepost_guest import read_table\nt = read_table('8月销售.xlsx')\nprint(t.iloc[:, -1].count())"
    )
    record = await bench.run("name = next(c for c in t if '销售额' in c)\nprint(f'{t[name].sum():,}')")
    (total,) = bench.trail.of_value(736762, 0.5).calculations
    assert (total.operation, total.file, total.sheet) == ("sum", "8月销售.xlsx", "销售明细")
    assert (total.rows, total.of_rows, total.flaws) == (119, 124, ())
    assert [(each.why, each.rows) for each in total.left_out] == [("totals", 5)]
    assert record.variables_written == ("name",)
    record = await bench.run("df = load('twice').drop_duplicates(); x = df[df.qty > 4].amount.sum()")
    (total,) = record.calculations
    small = sum(row["qty"] <= 4 for row in orders())
    assert {each.why: each.rows for each in total.left_out} == {"duplicates": 6, "filter": small}
    again = f"sum({total.load}.amount[start:end].sum() for start, end in {total.used})"
    assert (await bench.evaluate(again))[0]["value"] == total.values[0]


async def test_a_look_at_the_data_or_a_first_wrong_try_does_not_taint_the_figure(bench):
    await bench.run(
        "df = load('sensor')\ndf.describe()\nmean = df.qty.mean()\ndf['z'] = df.qty - df.qty.mean()"
    )
    assert kinds(await bench.origin("mean * 2")) == "placeholder"
    await bench.run(
        "mean = df[df.qty > 0].qty.mean()\nshare = df[df.region == 'East'].amount.sum() / df.amount.sum()"
    )
    assert kinds(await bench.origin("mean")) == ""
    await bench.run("print(df.qty.mean())\nprint(f'{share:.4f}')")
    share = sum(row["amount"] for row in orders() if row["region"] == "East") / TOTAL
    origin = bench.trail.of_value(round(share * 100, 1), 0.05)
    assert (origin.flaws, origin.files, len(origin.calculations), len(origin.calls)) == (
        (),
        ("sensor.csv",),
        2,
        3,
    )
    assert bench.trail.of_value(123456.7, 0.05) is None


async def test_a_file_depends_on_what_was_put_into_it(bench):
    await bench.run(
        "import openpyxl\n"
        "wrong, right = load('total').amount.sum(), 0\n"
        "right = load('clean').amount.sum()\n"
        "book = openpyxl.Workbook(); sheet = book.active\n"
        "sheet.append([wrong]); book.save('wrong.xlsx')\n"
        "with open('right.md', 'w') as file:\n    file.write(f'{right}')\n"
        "late = open('late.md', 'w'); late.write(str(wrong)); late.close()\n"
        "with pd.ExcelWriter('rows.xlsx') as writer:\n    load('twice').to_excel(writer)\n"
        "load('twice').groupby('region').amount.sum().to_csv('sums.csv')"
    )
    await bench.run("x = load('sums').amount.max()")
    found = [kinds(bench.trail.of_file(name)) for name in ("wrong.xlsx", "right.md", "late.md", "rows.xlsx")]
    assert found == ["total_row", "", "total_row", "batch_twice"]
    assert kinds(await bench.origin("x")) == "batch_twice"


SCRIPT = """import pandas as pd
def main():
    df = pd.read_csv("sensor.csv")
    print(df.describe())
    total = df.amount.sum()
    print("half", total / 2 + 0.25)
    print("off", df.qty.mean() - 1000)
if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize("command", ["python script.py", f"cd /tmp; cd - && python3 - <<'END'\n{SCRIPT}END"])
async def test_a_script_is_followed_statement_by_statement(bench, command):
    (bench.context.workspace / "script.py").write_text(SCRIPT)
    assert (await bench.use(shell, command=command)).read == ("sensor.csv",)
    assert kinds(bench.trail.of_value(TOTAL / 2 + 0.25, 0.001)) == ""
    off = float(bench.output.partition("off ")[2].split()[0])
    assert kinds(bench.trail.of_value(off, 0.001)) == "placeholder"


async def test_what_cannot_be_followed_is_said(bench):
    for code, why in [
        (
            "import csv; x = sum(int(row['amount']) for row in csv.DictReader(open('twice.csv')))",
            "plain_read",
        ),
        ("x = sum(row.amount for row in load('twice').itertuples())", "row_loop"),
        ("df = load('twice'); x = sum(df[df.amount > at].qty.sum() for at in range(70))", "long_loop"),
        ("x = load('twice').amount.to_numpy().sum()", "other_library"),
        ("x = duckdb.read_csv('twice.csv').sum('amount').fetchall()", "sql"),
    ]:
        await bench.run(code)
        origin = await bench.origin("x")
        assert (origin.followed, origin.unfollowed) == (False, (why,))
    await bench.use(shell, command="awk -F, '{s += $6} END {print s + 0.5}' clean.csv")
    assert bench.trail.of_value(TOTAL + 0.5, 0.01).unfollowed == ("other_program",)
    plain = "python -c \"import sys; print([name for name in sys.modules if 'recorder' in name])\""
    await bench.use(shell, command=plain)
    assert bench.output.startswith("[]")


async def test_a_chart_is_read_as_it_was_drawn(bench):
    await bench.run(
        "sums = load('twice').groupby('region').amount.sum()\n"
        "figure, axes = plt.subplots()\n"
        "axes.bar(range(3), [3, 1, 2]); axes.set_xticks(range(3), ['c', 'a', 'b']); axes.set_title('Typed')\n"
        "axes.plot([0, 1, 2], [5, np.nan, 7], label='goal'); axes.axhline(2)\n"
        "figure.savefig('typed.png', dpi=20); plt.close()\n"
        "plt.pie([1, 3], labels=['x', 'y']); plt.savefig('pie', dpi=20); plt.close()\n"
        "plt.imshow([[1]]); plt.savefig('image.png', dpi=20); plt.close()\n"
        "sums.plot.barh()"
    )
    trail = bench.trail
    typed = trail.chart("typed.png")
    assert (typed.title, typed.complete) == ("Typed", True)
    drawn = [(each.name, each.labels, each.values) for each in typed.series]
    assert drawn == [("", ("c", "a", "b"), (3, 1, 2)), ("goal", ("c", "a", "b"), (5, None, 7))]
    assert trail.chart("pie.png").series[0].values == (0.25, 0.75)
    assert not trail.chart("image.png").complete
    (shown,) = trail.chart("figures/figure-1.png").series
    assert [list(row) for row in zip(shown.labels, shown.values, strict=True)] == (
        await bench.evaluate("sums")
    )[0]["value"]["rows"]
    assert (kinds(trail.of_file("figures/figure-1.png")), kinds(trail.of_file("typed.png"))) == (
        "batch_twice",
        "",
    )


UNCHANGED = """import gc, hashlib, pickle, traceback, weakref
import duckdb, pandas as pd
df = pd.read_csv("twice.csv")
m = df.merge(pd.read_csv("prices_short.csv"), how="left").dropna().set_index("id")
print(hashlib.md5(pickle.dumps(m)).hexdigest(), m.attrs, m.dtypes, vars(m).keys(), m.groupby("kind").qty.sum())
pd.to_datetime(pd.Series(["13/01/2026"]))
df["qty"][0] = 5
df["qty"].fillna(0, inplace=True)
for wrong in (lambda: df.region.mean(), lambda: df.take([99]), lambda: df.set_axis([1]), lambda: duckdb.sql("FROM no")):
    try:
        wrong()
    except Exception:
        traceback.print_exc()
con = duckdb.connect()
print(con.execute("BEGIN; CREATE TEMP TABLE t AS FROM df; SELECT sum(qty) FROM t").fetchall())
gone = weakref.ref(m); del m; print(gone())
"""


async def test_the_record_changes_no_value_warning_pickle_or_traceback(bench):
    (bench.context.workspace / "same.py").write_text(UNCHANGED)
    await bench.use(
        shell, command="python same.py >with 2>&1; env -u MILEPOST_RECORD python same.py >without 2>&1"
    )
    recorded, plain = ((bench.context.workspace / name).read_text() for name in ("with", "without"))
    assert bench.record.flaws
    assert "ChainedAssignmentError" in plain
    assert recorded == plain


async def test_the_record_of_a_large_table_is_small_and_finds_its_subtotals(bench):
    await bench.run(
        "draw = np.random.default_rng(0)\n"
        "with open('big.csv', 'w') as file:\n"
        "    print('shop,n', file=file)\n"
        "    for shop, sales in enumerate(draw.integers(1, 999, (20, 1000))):\n"
        "        print(*(f's{shop},{n}' for n in sales), f's{shop} total,{sales.sum()}', sep='\\n', file=file)"
    )
    record = await bench.run(
        "big = load('big'); print(big[big.n > 500].groupby('shop').n.sum(), big.n.to_string())"
    )
    assert [(flaw.kind, flaw.rows) for flaw in record.flaws] == [("total_row", 20)]
    assert len(json.dumps(bench.calls[-1].data)) < 4000


async def test_an_expression_gives_json_and_leaves_no_trace(bench):
    await bench.run("df = load('clean')")
    notebook = (bench.context.workspace / "notebook.ipynb").read_bytes()
    total, table, day, long, wrong = await bench.evaluate(
        "df.amount[0:40].sum():,.1f",
        "df.groupby('region').size().head(1)",
        "pd.Timestamp('2026-08-01')",
        "pd.Series(range(501))",
        "nothing",
    )
    assert (total["value"], total["text"]) == (TOTAL, f"{TOTAL:,.1f}")
    assert table["value"] == {"columns": ["region", "value"], "rows": [["East", 14]]}
    assert day["value"] == "2026-08-01"
    assert "501 rows" in long["error"]
    assert wrong["error"] == "NameError: name 'nothing' is not defined"
    assert (bench.context.workspace / "notebook.ipynb").read_bytes() == notebook


@pytest.mark.parametrize(
    ("code", "condition"),
    [
        ("df[df['qty'] > 4]", "qty > 4"),
        ("df.loc[df['qty'] > 4, :][df.region != 'East']", "qty > 4, df.region != 'East'"),
        ("df[df['qty'] > 4].head(3)", ""),
        ("df[df['qty'] > 4].query('amount > 500')", ""),
    ],
)
async def test_a_condition_is_named_only_if_it_left_out_all_those_rows(bench, code, condition):
    (total,) = (await bench.run(f"df = load('clean'); x = {code}.amount.sum()")).calculations
    assert [each.condition for each in total.left_out] == [condition]


LOOKED_UP = "m = df.merge(load('prices').query('price > 11'), how='left'); "


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            LOOKED_UP + "x = m.groupby('kind').amount.sum(), m.groupby('price').amount.sum()",
            ("join_lost", "clean.csv", "product", 10, 40),
        ),
        (
            LOOKED_UP + "m['band'] = m.kind.str.upper(); x = m.groupby('band').size()",
            ("join_lost", "clean.csv", "product", 10, 40),
        ),
        (
            "x = load('prices').query('price > 11').merge(df, how='right').groupby('kind').amount.sum()",
            ("join_lost", "clean.csv", "product", 10, 40),
        ),
        (
            "p = load('prices'); p.loc[0, 'kind'] = None; x = df.merge(p).groupby('kind').amount.sum()",
            ("missing_key", "prices.csv", "kind", 1, 6),
        ),
    ],
)
async def test_a_flaw_after_a_join_is_told_once_and_of_the_file_whose_rows_it_counts(bench, code, expected):
    await bench.run(f"df = load('clean'); {code}")
    (flaw,) = (await bench.origin("str(x)")).flaws
    assert (flaw.kind, flaw.file, flaw.column, flaw.rows, flaw.of_rows) == expected
