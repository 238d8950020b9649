"""A bank reconciliation, whose open items go from month to month."""

import csv
import random

from tests.recipes.kitchen import agent_for, put, python, receipt
from tests.recipes.office_jobs import as_csv, audited, doubts, play, save
from tests.support.runs import done
from tests.support.scripted import ScriptedServer

WORK = """import pandas as pd
books = pd.concat([pd.read_csv('forward.csv'), pd.read_csv('ledger.csv')])
still = books[~books.ref.isin(pd.read_csv('bank.csv').reference)]
still.to_csv('open.csv', index=False)
owed = still.amount.sum()"""
AUDIT = """import csv
paid = {row['reference'] for row in csv.DictReader(open('bank.csv'))}
rows = [row for name in ('forward.csv', 'ledger.csv') for row in csv.DictReader(open(name)) if row['ref'] not in paid]
with open('open.csv', 'w') as file:
    csv.writer(file).writerows([['date', 'ref', 'amount'], *(row.values() for row in rows)])
values = {'A': sum(float(row['amount']) for row in rows)}"""


def ledger(month):
    chance = random.Random(month)
    return [
        {
            "date": f"2026-{month:02}-{1 + n // 2:02}",
            "ref": f"P{month:02}{n:03}",
            "amount": chance.randrange(5000, 90000) / 100,
        }
        for n in range(60)
    ]


def files(folder, month):
    """A payment clears in its own month, or the last five in the next. One never does."""
    cleared = [*(ledger(month - 1)[55:] if month > 8 else ()), *ledger(month)[1:55]]
    bank = [
        {
            "posted": f"2026-{month:02}-{1 + n * 30 // len(cleared):02}",
            "reference": row["ref"],
            "paid": row["amount"],
        }
        for n, row in enumerate(cleared)
    ]
    return [put(folder, "ledger.csv", as_csv(ledger(month))), put(folder, "bank.csv", as_csv(bank))]


def test_open_items_are_carried_through_three_months_once_each_and_a_skipped_month_is_noticed(tmp_path):
    first = play(
        "Reconcile the ledger with the bank, and write what is still open to open.csv.",
        [*files(tmp_path, 8), put(tmp_path, "forward.csv", "date,ref,amount\n")],
        [python(WORK), done("Still open: {{= owed:,.2f}}."), *audited(AUDIT)],
    )
    saved, requests = save(first.run, name="bank", carry=["open.csv=forward.csv"])
    assert first.verified and saved.verified and not requests, (doubts(first), saved.reason, doubts(saved))

    def reconcile(month):
        with ScriptedServer([]) as server:
            return agent_for(server).run_recipe("bank", files=files(tmp_path, month))

    assert "No run has been made for 2026-09" in doubts(reconcile(10))
    for month in (9, 9, 10, 11):
        result = reconcile(month)
        assert result.verified and not result.usage.tokens, result.reason or doubts(result)
        expected = [*(ledger(each)[0] for each in range(8, month + 1)), *ledger(month)[55:]]
        with (result.workspace / "open.csv").open() as file:
            assert [row["ref"] for row in csv.DictReader(file)] == [row["ref"] for row in expected]
        assert result.answer == f"Still open: {sum(row['amount'] for row in expected):,.2f}."
    assert "carried forward from 2026-10" in receipt(result)
