"""Other ways in which a run and its auditor may be written. Each is saved with no model, and verified next time."""

import random
from datetime import date, timedelta

from benchmarks.recipes.inputs import workbook
from tests.recipes.kitchen import agent_for, put, python, report
from tests.recipes.office_jobs import as_csv, audited, doubts, orders, play, save
from tests.support.runs import done
from tests.support.scripted import ScriptedServer, call


def again(first, files, **options):
    assert first.verified, (first.reason, doubts(first))
    saved, requests = save(first.run, **options)
    assert saved.verified and not requests, (saved.reason, doubts(saved))
    with ScriptedServer([]) as server:
        result = agent_for(server).run_recipe("sales", files=files, repair=False)
    assert result.verified, (result.reason, doubts(result))
    return result


def test_a_typed_answer_and_an_auditor_that_retyped_what_it_printed(tmp_path):
    total = sum(row["amount"] for row in orders(8))
    look = "import pandas as pd\nd = pd.read_csv('a.csv')\nprint(d.describe())\nd.amount.sum()"
    audit = "import csv\nprint(sum(float(row['amount']) for row in csv.DictReader(open('a.csv'))))"
    first = play(
        "What did the orders come to?",
        [put(tmp_path, "a.csv", as_csv(orders(8)))],
        [
            python(look),
            done(f"They came to {total:,.2f}."),
            python(audit),
            call("submit", values={"A": total}),
            call("report_faults", faults=[]),
        ],
    )
    result = again(first, [put(tmp_path, "b.csv", as_csv(orders(9)))])
    assert (
        f"{sum(row['amount'] for row in orders(9)):.0f}"[:4] in result.answer and "mean" not in result.answer
    )


def test_a_week_with_a_title_a_price_list_other_top_customers_and_a_chart(tmp_path):
    def week(monday):
        chance = random.Random(monday.day)
        rows = [
            [
                str(monday + timedelta(n % 7)),
                f"Firm {chance.choice('ABCDEFGHIJ')}{chance.choice('klmnop')}",
                chance.choice(("tea", "cocoa")),
                chance.randint(1, 90),
            ]
            for n in range(120)
        ]
        cells = [
            ["Deliveries"],
            [],
            ["day", "customer", "product", "units"],
            *rows,
            ["Total", "", "", sum(row[3] for row in rows)],
        ]
        return put(tmp_path, f"{monday}.xlsx", workbook(cells))

    work = """import pandas as pd, matplotlib.pyplot as plt
from milepost_guest import read_table
d = read_table('2026-08-24.xlsx').merge(pd.read_csv('prices.csv'), on='product')
d['value'] = d.units * d.price
top = d.groupby('customer').value.sum().nlargest(3)
d.groupby('product').value.sum().plot.bar().figure.savefig('chart.png')"""
    audit = """import pandas as pd
from milepost_guest import read_table
x = read_table('2026-08-24.xlsx')
x['v'] = x.units * x['product'].map(pd.read_csv('prices.csv').set_index('product').price)
by, kinds = x.groupby('customer').v.sum(), x.groupby('product').v.sum()
values = dict(zip('ABCDEF', [*kinds, x.v.sum(), *by.sort_values(ascending=False)[:3]]))"""
    text = (
        "# Week 35, from 24 August 2026\n\nIn all: {{= d.value.sum():,.2f}}\n\n{{= top}}\n\n![](chart.png)\n"
    )
    first = play(
        "Write report.md on week 35, with the top 3 customers and chart.png.",
        [week(date(2026, 8, 24)), put(tmp_path, "prices.csv", "product,price\ntea,3.17\ncocoa,4.61\n")],
        [
            python(work),
            call("write_file", path="report.md", content=text),
            done("It is in report.md."),
            *audited(audit),
        ],
    )
    result = again(first, [week(date(2026, 8, 31))], keep=["prices.csv"])
    assert report(result).startswith("# Week 36, from 31 August 2026")
