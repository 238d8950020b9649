"""A value that moves between two groups which both remain."""

import json
import random
from calendar import monthrange

import pytest

from milepost.features.recipes import expectations, relearning
from milepost.features.recipes.drift import compare
from milepost.features.recipes.format import Manifest, Recipe
from milepost.features.recipes.shapes import Shape
from milepost.features.recipes.shelf import Shelf
from milepost.features.recipes.transfer import _method
from milepost.guest.recipes.shapes import describe
from tests.recipes.kitchen import agent_for, put, python, receipt, repeat
from tests.recipes.office_jobs import as_csv, doubts, save
from tests.recipes.test_recoded import codes, expected_of
from tests.recipes.test_usual import shape
from tests.support.runs import done
from tests.support.scripted import ScriptedServer

GROUPS = ("Tools", "Paint", "Garden")


def sales(seed, count=400, moved=lambda n, product: False):
    chance = random.Random(seed)
    products = [chance.randrange(30) for _ in range(count)]
    return [
        {
            "date": f"2026-{seed % 12 + 1:02}-{1 + n * monthrange(2026, seed % 12 + 1)[1] // count:02}",
            "product": f"Item {chr(65 + product % 26)}{'x' * (product // 26)}",
            "account": 4000 + 10 * product,
            "category": GROUPS[(product + moved(n, product)) % 3],
            "paid by": chance.choice(("card", "cash")),
            "net": round(chance.lognormvariate(4, 0.5), 2),
        }
        for n, product in enumerate(products)
    ]


def said(folder, expected, rows):
    fit = compare("b.csv", expected, shape(folder, as_csv(rows)))
    return [each.text for each in fit.notes if each.doubt], fit


@pytest.mark.parametrize("dropped", ["product", "account"])
@pytest.mark.parametrize("since", [0, 200], ids=["all month", "from its middle"])
def test_a_value_in_another_group_is_named_with_both_groups_until_it_is_accepted(tmp_path, dropped, since):
    def rows(*arguments, **options):
        return [{k: v for k, v in row.items() if k != dropped} for row in sales(*arguments, **options)]

    expected = expected_of(tmp_path, rows(1), "")
    later = rows(2, moved=lambda n, product: product == 3 and n >= since)
    (doubt,), fit = said(tmp_path, expected, later)
    assert ('"Item D"' in doubt or '"4030"' in doubt) and '"Tools" to "Paint"' in doubt
    accepted = relearning.widened(expected, fit)
    assert codes(tmp_path, accepted, later) == []
    assert "recipe_regrouped" in codes(
        tmp_path, accepted, rows(3, moved=lambda n, product: product in (3, 4))
    )


def test_clean_months_and_other_spellings_move_nothing(tmp_path):
    expected = expected_of(tmp_path, sales(0), "")
    assert [codes(tmp_path, expected, sales(seed, 300 + 20 * seed)) for seed in range(1, 11)] == [[]] * 10
    assert codes(tmp_path, expected, [row | {"category": row["category"].upper()} for row in sales(1)]) == []


def test_a_grouping_that_the_script_does_not_use_is_not_held(tmp_path):
    recipe, found = Recipe(manifest=Manifest(v=2, goal=""), script=""), shape(tmp_path, as_csv(sales(1)))
    expected = expectations.of_inputs(recipe, {"input": found}, "", {"category"})["input"]
    assert codes(tmp_path, expected, sales(2, moved=lambda n, product: product == 3)) == []


def staff(seed, moved=()):
    chance = random.Random(seed)
    return [
        {
            "staff id": 100 + n,
            "team": GROUPS[(n + (n in moved)) % 3],
            "rating": chance.choices(("good", "fair", "poor"), (16, 3, 1))[0],
            "pay": round(chance.gauss(3000, 200), 2),
        }
        for n in range(120)
    ]


def test_in_a_list_a_transfer_is_a_doubt_and_what_is_drawn_afresh_is_not(tmp_path):
    expected = expected_of(tmp_path, staff(0), "")
    assert [codes(tmp_path, expected, staff(seed)) for seed in range(1, 11)] == [[]] * 10
    assert codes(tmp_path, expected, staff(1, [7])) == ["recipe_regrouped"]


def test_numbers_that_start_again_each_month_move_nothing(tmp_path):
    def lines(seed):
        chance = random.Random(seed)
        shops = [chance.choice(GROUPS) for _ in range(150)]
        return [{"order no": n // 3 + 1, "shop": shops[n // 3], "net": chance.random()} for n in range(450)]

    assert codes(tmp_path, expected_of(tmp_path, lines(1), ""), lines(2)) == []


@pytest.mark.parametrize("kind", ["json", "folder"])
def test_a_move_is_seen_in_json_and_across_a_folders_files(tmp_path, kind):
    def described(name, rows):
        if kind == "json":
            return Shape.model_validate(describe(str(put(tmp_path, f"{name}.json", json.dumps(rows)))))
        (folder := tmp_path / name).mkdir()
        for part in range(4):
            put(folder, f"{part}.csv", as_csv(rows[part::4]))
        return Shape.model_validate(describe(str(folder)))

    recipe = Recipe(manifest=Manifest(v=2, goal=""), script="")
    expected = expectations.of_inputs(recipe, {"a": described("a", sales(1))}, "*.csv category", ())["a"]
    later = described("b", sales(2, moved=lambda n, product: product == 3))
    assert [each.code for each in compare("b", expected, later).notes] == ["recipe_regrouped"]


def test_what_is_stored_of_a_long_list_is_bounded(tmp_path):
    rows = [{"sku": f"K{n % 3000}", "category": GROUPS[n % 3], "net": n} for n in range(9000)]
    (grouping,) = expected_of(tmp_path, rows, "").tables[0].groupings
    assert sum(map(len, grouping.members.values())) == 2000


SCRIPT = """import csv
totals = {}
for row in csv.DictReader(open('a.csv')):
    if row['category'] != 'Garden' and not row['product'].endswith(' Z'):
        totals[row['category']] = totals.get(row['category'], 0) + float(row['net'])
open('report.md', 'w').write(''.join(f'{name}: {total:,.2f}\\n' for name, total in sorted(totals.items())))
"""


def test_a_run_says_how_far_a_move_and_a_new_wording_go_and_an_export_has_none_of_the_values(tmp_path):
    with ScriptedServer([python(SCRIPT), done("Written.")]) as server:
        first = agent_for(server).run("Write report.md.", files=[put(tmp_path, "a.csv", as_csv(sales(1)))])
    assert save(first.run)[0].status == "done"
    rows = sales(2, moved=lambda n, product: product == 3)
    text = as_csv(rows).replace("Item Z", "Zinc")
    result, _ = repeat(put(tmp_path, "b.csv", text))
    paint = sum(row["net"] for row in rows if row["category"] == "Paint")
    before = paint - sum(row["net"] for row in rows if row["product"] == "Item D")
    assert '"Tools" to "Paint"' in doubts(result) and 'looks for " Z"' in doubts(result)
    assert f"Paint: {before:,.2f} → {paint:,.2f}" in receipt(result)
    with ScriptedServer([]) as server:
        assert "b.csv" not in doubts(agent_for(server).accept_recipe_run(result.run))
    assert "b.csv" not in doubts(repeat(put(tmp_path, "b.csv", text))[0])
    manifest = Shelf().get("sales").manifest
    for value in ("Item D", "4030", '"item"'):
        assert value in manifest.model_dump_json() and value not in _method(manifest).model_dump_json()
