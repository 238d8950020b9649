"""An old file has the right shape and the usual values. Only its period gives it away."""

import random

import pytest

from milepost.features.recipes.drift import compare
from milepost.features.recipes.expectations import expectation
from milepost.features.recipes.history import Period, staleness, with_period
from milepost.features.recipes.input_months import behind, misnamed, period_of
from tests.recipes.kitchen import AUGUST, SEPTEMBER, agent_for, put, receipt, repeat
from tests.recipes.office_jobs import as_csv, doubts
from tests.recipes.test_usual import invoices, shape
from tests.support.runs import done
from tests.support.scripted import ScriptedServer, call


def test_an_earlier_months_file_is_a_doubt_until_it_is_set_or_accepted(shelf, tmp_path):
    assert repeat(put(tmp_path, "export.csv", SEPTEMBER))[0].verified
    old = put(tmp_path, "export.csv", AUGUST)
    for _ in range(2):
        result, _ = repeat(old)
        assert "are of 2026-08, though the recipe has already reached 2026-09" in doubts(result)
    with ScriptedServer([]) as server:
        assert agent_for(server).accept_recipe_run(result.run).verified
    july = put(tmp_path, "export.csv", AUGUST.replace("-08-", "-07-"))
    assert not repeat(july)[0].verified and repeat(july, parameters={"month": "2026-07"})[0].verified


def test_last_months_file_under_a_goal_that_names_this_month_is_a_doubt_of_the_calling_run(shelf, tmp_path):
    run = call("call_tool", name="run_recipe", arguments={"name": "sales", "files": ["export.csv"]})
    file = put(tmp_path, "export.csv", SEPTEMBER)
    for month, is_stale in (("10月", True), ("9月", False)):
        with ScriptedServer([run, done("见 report.md。"), done("见 report.md。")]) as server:
            result = agent_for(server).run(f"用配方 sales 写{month}的销售报告。", files=[file])
        assert ("请求中说的是 2026-10" in doubts(result), result.verified) == (is_stale, not is_stale), (
            receipt(result)
        )


@pytest.mark.parametrize(
    ("runs", "code"),
    [
        (["09 b", "10 c"], None),
        (["09 b", "09 c"], None),
        (["10 c", "09 b", "09 b"], None),
        (["09 b", "10 c", "09 b"], "recipe_earlier_period"),
        (["07 b"], "recipe_earlier_period"),
        (["09 a"], "recipe_same_inputs"),
        (["09 b", "10 b"], "recipe_same_inputs"),
    ],
)
def test_a_skipped_or_corrected_month_is_usual_and_one_that_was_done_is_not(runs, code):
    *before, now = (Period(*f"2026-{each}".split()) for each in runs)
    last = {}
    for period in before:
        last = with_period(last, period)
    found = staleness(now, Period("2026-08", "a"), last, on_purpose=False)
    assert [each.code for each in found] == ([code] if code else [])


def test_rows_with_no_dates_are_known_again_in_a_file_that_was_saved_anew(tmp_path):
    rows = "name,pay\n" + "".join(f"Post {n},{90 + n}\n" for n in range(12))
    first, again, raised = (
        shape(tmp_path, text).digest for text in (rows, rows.replace(",", ";"), rows.replace("95", "96"))
    )
    assert first == again != raised != ""


def test_rows_are_held_to_a_month_that_is_asked_for_or_named_and_give_one_where_none_is(tmp_path):
    august, september = (shape(tmp_path, as_csv(invoices(random.Random(n), n))) for n in (8, 9))
    fit = compare("october.csv", expectation(august, ""), september)
    assert period_of([fit]) == ("2026-08", "2026-09")
    assert not behind("2026-10", "2026-09", [fit]) and behind("2026-11", "2026-09", [fit])
    assert not misnamed("export.csv", fit, done=[]) and misnamed("export.csv", fit, done=["2026-09"])
