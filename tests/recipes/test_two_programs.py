"""A run with references and an auditor, saved with no model and held to its earlier months."""

import shutil

import pytest

from milepost.features.recipes.shelf import Shelf
from tests.recipes.kitchen import agent_for, put, receipt, repeat, report
from tests.recipes.office_jobs import as_csv, doubts, orders, sales_run, save, total_of
from tests.support.scripted import ScriptedServer


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    root = tmp_path_factory.mktemp("audited")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MILEPOST_HOME", str(root / "home"))
        result, requests = save(sales_run(root))
    assert result.status == "done" and not requests, result.reason
    return root / "home", result


@pytest.fixture
def again(audited, home, tmp_path):
    shutil.copytree(audited[0] / "recipes", home / "recipes")
    return lambda rows: repeat(put(tmp_path, "next.csv", as_csv(rows)), repair=False)[0]


def test_a_report_with_references_is_saved_with_no_model_and_the_save_is_verified(audited, again):
    recipe = Shelf().get("sales")
    assert audited[1].verified, doubts(audited[1])
    assert "dead_end" not in recipe.script and "all_of_it" in recipe.audit["1.py"]


def test_a_clean_month_is_verified_by_the_auditors_program_and_its_title_has_the_new_quarter(again):
    result = again(rows := orders(10, 330))
    assert result.verified and not result.usage.tokens, result.reason or doubts(result)
    assert report(result).startswith(f"# Sales in October 2026, Q4\n\nSales came to {total_of(rows)}.")
    assert result.answer == f"Sales in October were {total_of(rows)}."
    assert {figure.status for figure in result.proof.figures} == {"confirmed"} and "large" not in receipt(
        result
    )


def test_a_script_that_differs_from_the_auditors_program_is_disputed(again):
    script = Shelf().folder_of("sales") / "script.py"
    script.write_text(script.read_text().replace("total = by_region.sum()", "total = orders.amount.sum()"))
    result = again(rows := orders(9))
    assert result.verdict == "disputed" and total_of(rows) in doubts(result)


def test_a_batch_twice_and_a_new_status_past_row_50000_are_doubts_with_their_weight(again):
    rows = orders(9, 51_000)
    rows[-5:] = [row | {"status": "Refunded"} for row in rows[-5:]]
    result = again([*rows, *rows[-400:-100]])
    assert "new values: Refunded (rows: 5)" in doubts(result) and "repeat others exactly (300)" in doubts(
        result
    )
    assert "with Refunded move the figures so" in receipt(result) and not result.verified


def test_a_month_that_ends_on_the_24th_lacks_a_region_and_has_a_currency_says_each(again):
    rows = [
        row | {"currency": "EUR"}
        for row in orders(9)
        if row["date"] < "2026-09-25" and row["region"] != "East"
    ]
    said = doubts(again(rows))
    assert "to 2026-09-24" in said and "no rows for: East" in said and "currency (EUR)" in said


def test_what_a_person_accepts_is_usual_from_then_on(again):
    def with_a_new_region(month):
        return [row | {"region": "Isles"} if n % 9 == 0 else row for n, row in enumerate(orders(month))]

    first = again(with_a_new_region(9))
    assert "new values: Isles" in doubts(first)
    with ScriptedServer([]) as server:
        accepted = agent_for(server).accept_recipe_run(first.run)
    assert accepted.verified and "You accepted this" in receipt(accepted), accepted.reason or doubts(accepted)
    assert again(with_a_new_region(10)).verified


def test_the_receipt_does_not_call_an_accepted_half_month_usual(again):
    with ScriptedServer([]) as server:
        accepted = agent_for(server).accept_recipe_run(again(orders(9)[:110]).run)
    assert accepted.verified and "for this run only" in receipt(accepted), doubts(accepted)
    assert "now usual" not in receipt(accepted) and "runs only from" in doubts(again(orders(10)[:110]))


def test_last_months_rows_under_this_months_name_are_a_doubt(again, tmp_path):
    result, _ = repeat(put(tmp_path, "september.csv", as_csv(orders(8))))
    assert "is named for 2026-09, but its rows are of 2026-08" in doubts(result)
