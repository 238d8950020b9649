"""Made-up months of several trades: a clean one raises nothing, and each kind of drift is named."""

import random
from calendar import monthrange
from datetime import date, datetime, timedelta

import pytest

from milepost.features.recipes.drift import compare
from milepost.features.recipes.expectations import expectation
from milepost.features.recipes.input_months import out_of_step
from milepost.features.recipes.relearning import not_learnt, widened
from milepost.features.recipes.shapes import Shape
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


def repairs(chance, month):
    jobs = []
    for n in range(round(400 * chance.uniform(0.8, 1.3))):
        depot, size = chance.choice((("East", 3), ("West", 4), ("Port", 3.5), ("Hill", 3)))
        called = datetime(
            2026, month, chance.choice(days_of(month)).day, chance.randrange(24), chance.randrange(60)
        )
        parts = round(chance.lognormvariate(size, 0.4), 2)
        jobs.append(
            {
                "job": f"J{month:02}{n:04}",
                "depot": depot,
                "called": called,
                "fixed": called + timedelta(minutes=round(chance.lognormvariate(5, 0.5))),
                "hours": (hours := chance.randint(2, 24) / 4),
                "parts": parts,
                "tax": round(parts * 0.2, 2),
                "rate": (rate := chance.randint(30, 90)),
                "labour": hours * rate,
            }
        )
    return jobs


def raised(folder, old, new):
    before, now = (
        Shape.model_validate(describe(str(put(folder, name, as_csv(rows)))))
        for name, rows in (("a.csv", old), ("b.csv", new))
    )
    fit = compare("b.csv", expectation(before, ""), now)
    return [each for each in (*fit.changes, *fit.notes) if each.doubt]


@pytest.mark.parametrize("trade", [invoices, claims, meters, payroll, repairs])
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
        (repairs, lambda rows: changed(rows, 1, fixed=lambda v: v + timedelta(hours=2)), "moved_hours"),
        (repairs, lambda rows: changed(rows, 1, parts=lambda v: round(v * 1.2, 2)), "moved_ratio"),
        (
            repairs,
            lambda rows: changed(rows, 1, hours=lambda v: v // 1 + round(v % 1 * 0.6, 2) + 0.01),
            "finer",
        ),
        (repairs, lambda rows: changed(rows, 1, labour=lambda v: round(v / 1.1)), "moved_product"),
        (repairs, lambda rows: changed(rows, 12, parts=lambda v: 25.0), "pile"),
        (repairs, lambda rows: [*rows, *changed(rows[:25], 1, job=lambda v: f"{v}9")], "twins"),
        (
            repairs,
            lambda rows: [
                r | {"parts": round(r["parts"] * 2, 2)} if r["depot"] == "Port" else r for r in rows
            ],
            "moved_amount_within",
        ),
    ],
)
def test_each_kind_of_drift_is_named(tmp_path, trade, drift, code):
    chance = random.Random(1)
    found = raised(tmp_path, trade(chance, 8), drift(trade(chance, 9)))
    assert f"recipe_{code}" in [each.code for each in found], found


def shape(folder, text):
    return Shape.model_validate(describe(str(put(folder, "a.csv", text))))


def test_an_accepted_spread_is_usual_from_then_on_and_so_is_the_first(tmp_path):
    chance = random.Random(2)
    first, taxed, again, plain = (
        shape(tmp_path, as_csv(changed(repairs(chance, 5), 1, tax=lambda v, by=by: round(v * by, 2))))
        for by in (1, 1.25, 1.25, 1)
    )
    usual = expectation(first, "")
    assert [each.code for each in compare("a", usual, taxed).notes] == ["recipe_moved_ratio"]
    wider = widened(usual, compare("a", usual, taxed))
    assert compare("a", wider, again).notes == compare("a", wider, plain).notes == []


def test_a_file_whose_title_gives_its_month_is_held_to_the_other_inputs_dates(tmp_path):
    def inputs(titled, dated):
        staff = as_csv([{"name": f"Post {n}", "team": "AB"[n % 2], "pay": 90 + n % 7} for n in range(12)])
        sales = as_csv(invoices(random.Random(dated), dated))
        return shape(tmp_path, staff).but(title=f"Staff on 2026-{titled:02}-01"), shape(tmp_path, sales)

    def said(titled, dated):
        pairs = enumerate(zip(inputs(3, 3), inputs(titled, dated), strict=True))
        return [
            each.code for each in out_of_step([compare(str(n), expectation(a, ""), b) for n, (a, b) in pairs])
        ]

    assert (said(6, 6), said(6, 3)) == ([], ["recipe_out_of_step"])


@pytest.mark.parametrize(
    ("title", "codes"),
    [
        ("Milk of Friday 3 April, in litres", []),
        ("Export", []),
        ("Milk of 3 April, in kg", ["recipe_title_changed"]),
    ],
)
def test_a_title_may_change_its_date_but_not_its_unit(tmp_path, title, codes):
    rows = shape(tmp_path, as_csv(meters(random.Random(1), 3)))
    usual = expectation(rows.but(title="Milk of Monday 2 March, in litres"), "")
    assert [each.code for each in compare("a", usual, rows.but(title=title)).notes] == codes


def on_days(month, wanted):
    return [row for row in repairs(random.Random(month), month) if wanted(row["called"])]


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        (lambda day: day.day <= 12, "period_short"),
        (lambda day: day.day > 18, "period_short"),
        (lambda day: not 5 < day.day < 25, "period_gap"),
    ],
)
def test_accepting_part_of_a_month_does_not_silence_the_next_incomplete_one(tmp_path, wanted, code):
    def part(month):
        rows = [
            row | {"depot": "Isle"} if n % 5 == 0 else row for n, row in enumerate(on_days(month, wanted))
        ]
        return shape(tmp_path, as_csv(rows))

    usual = expectation(shape(tmp_path, as_csv(repairs(random.Random(8), 8))), "")
    fit, lacking = compare("a", usual, part(9)), {f"recipe_{code}", "recipe_few_rows"}
    assert {each.code for each in fit.notes} == {*lacking, "recipe_new_values"}
    assert {each.code for each in not_learnt(fit)} == lacking
    assert {each.code for each in compare("a", widened(usual, fit), part(10)).notes} == lacking


def test_weekends_without_rows_are_learnt_and_an_early_end_is_still_a_doubt(tmp_path):
    def month(number, days):
        return shape(
            tmp_path, as_csv([row for row in meters(random.Random(1), number) if row["day"] in days])
        )

    usual = expectation(month(8, days_of(8)), "")
    fit = compare("a", usual, month(9, days_of(9, weekdays=True)))
    wider, weekdays = widened(usual, fit), days_of(10, weekdays=True)
    assert fit.notes and not not_learnt(fit) and not compare("a", wider, month(10, weekdays)).notes
    assert [each.code for each in compare("a", wider, month(10, weekdays[:17])).notes] == [
        "recipe_period_short"
    ]
