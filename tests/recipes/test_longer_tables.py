"""A table gains rows, and the auditor had answered by position."""

import pytest

from milepost.features.recipes.shelf import Shelf
from tests.recipes.kitchen import put, python, repeat
from tests.recipes.office_jobs import LOAD, as_csv, audited, doubts, orders, play, save
from tests.support.runs import done
from tests.support.scripted import call

WORK = (
    "orders['day'] = orders.date.str[8:] + '日'\n"
    "daily = orders.groupby('day').amount.agg(销售额='sum', 最大单='max').reset_index()"
)
REPORT = (
    "合计 {{= orders.amount.sum():.2f}} 元。\n\n{{= daily}}\n\n每单 {{= orders.amount.mean():.2f}} 元。\n"
)
SUMS = "d.groupby('date').amount.agg(['sum', 'max'])"
AUDITS = {
    "with no variable": (
        f"values = dict(zip(letters, [d.amount.sum(), *{SUMS}.to_numpy().ravel(), d.amount.mean()]))"
    ),
    "by index": (
        f"cells = {SUMS}.to_numpy()\n"
        "values = {letters[1 + n]: cells[n // 2][n % 2] for n in range(60)}\n"
        "values |= {'A': d.amount.sum(), letters[61]: d.amount.mean()}"
    ),
}
LETTERS = (
    "import pandas as pd, string\nd = pd.read_csv('august.csv')\n"
    "letters = [a + b for a in ('', 'A', 'B') for b in string.ascii_uppercase][:62]\n"
)


@pytest.mark.parametrize("audit", AUDITS)
def test_the_rows_that_a_table_gains_are_confirmed_and_a_wrong_one_is_not(tmp_path, audit):
    replies = [
        python(LOAD + WORK),
        call("write_file", path="report.md", content=REPORT),
        done("见 report.md。"),
        *audited(LETTERS + AUDITS[audit]),
    ]
    first = play(
        "按日汇总销售额，写入 report.md。", [put(tmp_path, "august.csv", as_csv(orders(9)))], replies
    )
    saved, requests = save(first.run)
    assert first.verified and saved.verified and not requests, (doubts(first), saved.reason, doubts(saved))
    october = put(tmp_path, "next.csv", as_csv(orders(10)))
    longer, _ = repeat(october)
    assert longer.verified and len(longer.proof.figures) == 64, doubts(longer)
    script = Shelf().folder_of("sales") / "script.py"
    script.write_text(script.read_text().replace("reset_index()", "reset_index(); daily.iloc[30, 1] += 9"))
    assert not repeat(october)[0].verified


def test_a_new_category_does_not_leave_the_figures_after_its_table_unconfirmed(tmp_path):
    text = (
        "Sales were {{= orders.amount.sum():.2f}}.\n\n{{= sums}}\n\n"
        "The mean is {{= orders.amount.mean():.2f}}, the largest {{= orders.amount.max():.2f}}.\n"
    )
    # The list has values that the report lacks, so its order alone is not the report's.
    audit = (
        "sums = d.groupby('region').amount.sum()\n"
        "values = dict(zip(letters, [d.amount.sum(), *sums, d.amount.mean(), d.amount.max(), *sums / 7]))"
    )
    replies = [
        python(f"{LOAD}sums = orders.groupby('region').amount.sum()"),
        call("write_file", path="report.md", content=text),
        done("See report.md."),
        *audited(LETTERS + audit),
    ]
    first = play("Write report.md on sales.", [put(tmp_path, "august.csv", as_csv(orders(8)))], replies)
    assert save(first.run)[0].verified
    rows = [row | {"region": "Isles"} if n % 9 == 0 else row for n, row in enumerate(orders(9))]
    september, script = put(tmp_path, "next.csv", as_csv(rows)), Shelf().folder_of("sales") / "script.py"
    assert {figure.status for figure in repeat(september)[0].proof.figures} == {"confirmed"}
    # It is a value of the auditor's too, but from another place in the list.
    script.write_text(script.read_text().replace("orders.amount.mean()", "sums.iloc[0] / 7"))
    wrong = repeat(september)[0]
    assert wrong.proof.figures[-2].status != "confirmed" and "by position" in doubts(wrong)
