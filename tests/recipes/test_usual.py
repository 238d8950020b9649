"""Made-up months of several trades: a clean one raises nothing, and each kind of drift is named."""

import random
from calendar import monthrange
from datetime import date

import pytest

from milepost.features.recipes.drift import compare
from milepost.features.recipes.expectations import expectation
from milepost.features.recipes.format import Shape
from milepost.guest.recipes.shapes import describe
from tests.recipes.kitchen import put
from tests.recipes.office_jobs import as_csv


def days_of(month, weekdays=False):
    days = [date(2026, month, n + 1) for n in range(monthrange(2026, month)[1])]
    return [day for day in days if day.weekday() < 5 or not weekdays]


def invoices(chance, month, count=300):
    return [
        {
            "invoice": f"INV-{month:02}{n:04}",
            "date": f"{chance.choice(days_of(month, weekdays=True)):%d/%m/%Y}",
            "customer": f"Firm {chr(65 + chance.randrange(26))}{chr(97 + chance.randrange(9))}",
            "state": chance.choices(("Paid", "Open", "Void"), (14, 5, 1))[0] if n else "Void",
            "units": chance.randint(1, 9),
            "net": round(chance.lognormvariate(5, 0.9), 2),
        }
        for n in range(round(count * chance.uniform(0.8, 1.3)))
    ]


def meters(chance, month):
    return [
        {"day": day, "site": site, "kwh": round(chance.gauss(size, size / 8), 1)}
        for day in days_of(month)
        for site, size in (("Mill", 900), ("Shop", 120), ("Yard", 300))
    ]


def payroll(chance, month):
    return [
        {
            "staff id": 100 + n,
            "month": f"2026-{month:02}",
            "team": "ABCD"[n % 4] + " shift",
            "hours": chance.randint(120, 190),
            "bonus": chance.choice((0, 0, 250, 400)),
        }
        for n in range(45)
    ]


def claims(chance, month):
    return invoices(chance, month, 35)


def raised(folder, old, new):
    before, now = (
        Shape.model_validate(describe(str(put(folder, name, as_csv(rows)))))
        for name, rows in (("a.csv", old), ("b.csv", new))
    )
    fit = compare("b.csv", expectation(before, ""), now)
    return [each for each in (*fit.changes, *fit.notes) if each.doubt]


@pytest.mark.parametrize("trade", [invoices, claims, meters, payroll])
def test_a_clean_month_raises_nothing(tmp_path, trade):
    found = []
    for seed in range(20):
        chance = random.Random(seed)
        found += [
            each.text for each in raised(tmp_path, trade(chance, seed % 11 + 1), trade(chance, seed % 11 + 2))
        ]
    assert found == []


def changed(rows, every, **changes):
    return [
        row | {name: change(row[name]) for name, change in changes.items()} if n % every == 0 else row
        for n, row in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("trade", "drift", "code"),
    [
        (invoices, lambda rows: changed(rows, 1, net=lambda v: v * 2.2), "other_size"),
        (invoices, lambda rows: changed(rows, 10, net=lambda v: v * 100), "outlier"),
        (invoices, lambda rows: changed(rows, 8, net=lambda v: v / 1000), "small_values"),
        (invoices, lambda rows: changed(rows, 50, net=lambda v: -v), "negatives"),
        (invoices, lambda rows: changed(rows, 9, net=lambda v: 0), "zeros"),
        (invoices, lambda rows: [*rows, *changed(rows[:4], 1, net=lambda v: v + 1)], "key_repeats"),
        (invoices, lambda rows: [row for row in rows if not "13" < row["date"] < "22"], "period_gap"),
        (invoices, lambda rows: [row for row in rows if row["date"] > "08"], "period_short"),
        (invoices, lambda rows: changed(rows, 2, state=lambda v: "Void"), "label_share"),
        (meters, lambda rows: rows[:-3], "period_short"),
        (meters, lambda rows: [row for row in rows if row["site"] != "Shop"], "labels_missing"),
        (meters, lambda rows: [*rows, *rows[:3]], "repeats"),
        (meters, lambda rows: [*rows, *changed(rows[:3], 1, kwh=lambda v: v + 1)], "key_repeats"),
        (meters, lambda rows: rows[:39] + rows[42:], "period_gap"),
        (meters, lambda rows: rows[:40] + rows[41:], "thin_day"),
        (payroll, lambda rows: rows[:-4], "labels_missing"),
    ],
)
def test_each_kind_of_drift_is_named(tmp_path, trade, drift, code):
    chance = random.Random(1)
    found = raised(tmp_path, trade(chance, 8), drift(trade(chance, 9)))
    assert f"recipe_{code}" in [each.code for each in found], found
