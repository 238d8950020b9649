"""Codes that change under a script which spells them out, or counts them."""

import random

import pytest

from milepost.features.recipes import expectations, relearning
from milepost.features.recipes.drift import compare
from milepost.features.recipes.format import Manifest, Recipe
from tests.recipes.office_jobs import as_csv
from tests.recipes.test_usual import shape

LONG = "客户申请退货并已全额退款"


def postings(seed, count=600):
    chance = random.Random(seed)
    return [
        {
            "kind": chance.choices(("Sale", "Swap", "Void"), (60, 39, 1))[0],
            "payee": "Own account" if n % 3 == 0 else f"Firm {chance.randrange(900)}",
            "account": 6000 + chance.randrange(15) * 7,
            "state": chance.randrange(1, 10),
            "tier": f"T{chance.randrange(3)}",
            "reason": chance.choice((LONG, "客户已经签收并且完成付款")),
            "net": round(chance.lognormvariate(5, 0.9), 2),
        }
        for n in range(count)
    ]


def expected_of(folder, rows, script):
    recipe = Recipe(manifest=Manifest(v=2, goal=""), script=script)
    return expectations.of_inputs(recipe, {"input": shape(folder, as_csv(rows))}, script, ())["input"]


def codes(folder, expected, rows):
    return [each.code for each in compare("b.csv", expected, shape(folder, as_csv(rows))).notes if each.doubt]


@pytest.mark.parametrize(
    ("script", "column", "recoding", "every"),
    [
        ("d[d.kind != 'Void']", "kind", {"Void": "Swap"}, 1),
        ("d[d.payee.str.lower() != 'own account']", "payee", {"Own account": "Internal"}, 1),
        ("d[d.payee != 'Own account']", "payee", {"Own account": "Internal"}, 2),
        ("COSTS = [6007, 6014]", "account", {6007: 6008}, 1),
        ("d[d['state'].isin([3, 4])]", "state", {3: 13}, 1),
        ("sql('select * from d where state <> 3')", "state", {3: 2}, 1),
        ("d[d.tier == 'T1']", "tier", {"T0": "L0", "T1": "L1", "T2": "L2"}, 1),
        (f"d[d.reason != '{LONG}']", "reason", {LONG: "客户已经签收并且完成付款"}, 1),
    ],
)
def test_a_value_that_the_script_names_is_missed_when_it_is_recoded(
    tmp_path, script, column, recoding, every
):
    expected = expected_of(tmp_path, postings(1, 900), script)
    clean = postings(2, 900)
    rows = [
        row | {column: recoding.get(row[column], row[column])} if n % every == 0 else row
        for n, row in enumerate(clean)
    ]
    assert codes(tmp_path, expected, clean) == [] and "recipe_recoded" in codes(tmp_path, expected, rows)
    accepted = relearning.widened(expected, compare("b.csv", expected, shape(tmp_path, as_csv(rows))))
    assert codes(tmp_path, accepted, rows) == []


def test_clean_months_keep_the_values_that_the_script_names(tmp_path):
    script = (
        "d[(d.kind != 'Void') & (d.payee != 'Own account') & (d.state != 3) & (d.account == 6007)].head(5)"
    )
    expected = expected_of(tmp_path, postings(0), script)
    assert [codes(tmp_path, expected, postings(seed, 500 + 20 * seed)) for seed in range(1, 16)] == [[]] * 15


def test_the_periods_own_label_is_not_missed_in_the_next(tmp_path):
    def rows(month):
        return [row | {"period": month} for row in postings(1)]

    expected = expected_of(tmp_path, rows("August"), "d.period.map({'July': 7, 'August': 8, 'September': 9})")
    assert codes(tmp_path, expected, rows("September")) == []


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        (lambda n: f"{n:06}", "recipe_zeros_restored"),
        (lambda n: f"{n:06}" if n % 50 else "none", "recipe_zeros_lost"),
        (lambda n: f"0{n}", "recipe_spellings"),
    ],
    ids=["one width", "among words", "any width"],
)
def test_codes_that_lose_their_zeros_in_some_rows_are_a_doubt(tmp_path, code, doubt):
    def rows(seed):
        chance = random.Random(seed)
        return [{"customer": code(chance.randrange(10, 400) if n else 1), "net": n} for n in range(900)]

    expected, later = expected_of(tmp_path, rows(1), ""), rows(2)
    later[800:] = [row | {"customer": row["customer"].lstrip("0")} for row in later[800:]]
    assert codes(tmp_path, expected, rows(2)) == [] and codes(tmp_path, expected, later) == [doubt]
