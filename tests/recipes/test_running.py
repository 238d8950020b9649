import os

import pytest

from milepost import MilepostError
from tests.recipes.kitchen import AUGUST, SEPTEMBER, WRITE, offer, put, receipt, repeat, report
from tests.support.runs import last_text, milepost, text_of
from tests.support.scripted import call

RIGHT = "# September 2026\n\nTotal: 1,123\n\nFrom next.csv\n"
SPLIT = "date,region,price,units\n2026-09-01,North,50,3\n2026-09-02,South,160,4\n2026-09-03,South,111,3\n"


def test_a_repeat_needs_no_model_and_carries_nothing_of_last_month(shelf, tmp_path):
    result = milepost(
        "recipe",
        "run",
        "sales",
        "--file",
        put(tmp_path, "next.csv", SEPTEMBER),
        "--json",
        "--model",
        "openai/none",
    )
    stop = result.events[-1]
    assert result.code == 0 and stop["verified"] and stop["files"] == ["report.md"], result.err
    assert "model_replied" not in {event["type"] for event in result.events}
    assert (tmp_path / stop["workspace"] / "report.md").read_text() == RIGHT
    assert any("1,245 → 1,123 (-9.8%)" in line for line in stop["proof"]["established"])


@pytest.mark.parametrize(
    "data",
    [
        "Sales ;REGION;Date\r\n150;North;2026-09-01\r\n640;South;2026-09-02\r\n333;South;2026-09-03\r\n".encode(
            "utf-16"
        ),
        f"Sales in September\n\n{SEPTEMBER}Total,,1123\n",
        SEPTEMBER.replace(",", ", "),
    ],
    ids=["another dialect and order", "a title and a total", "spaces after commas"],
)
def test_a_file_as_people_save_it_gives_the_same_result(shelf, tmp_path, data):
    result, _ = repeat(put(tmp_path, "next.csv", data), repair=False)
    assert result.verified and report(result) == RIGHT, result.reason or receipt(result)


def test_a_hostile_name_stays_a_name_and_the_move_is_given(shelf, tmp_path):
    result, _ = repeat(put(tmp_path, "a'); print('$(x).csv", SEPTEMBER.replace("640", "1640")))
    assert "Total: 2,123" in report(result) and "+70.5%" in receipt(result)


def test_a_renamed_column_is_put_to_the_person_once_and_can_be_rolled_back(shelf, tmp_path):
    file = put(tmp_path, "next.csv", SEPTEMBER.replace("sales", "sales with tax"))
    stopped, _ = repeat(file, repair=False)
    assert stopped.status == "failed" and '"sales with tax"' in stopped.reason and not stopped.files
    assert repeat(file, answers=["No."])[0].status == "failed" and shelf.get("sales").manifest.version == 1
    confirmed, requests = repeat(file, answers=["1"])
    assert report(confirmed) == RIGHT and not requests
    assert "as was confirmed before" in receipt(repeat(file)[0])
    assert shelf.roll_back("sales") == 1 and repeat(file)[0].status == "waiting"
    assert shelf.roll_back("sales", 2) == 2


def test_a_repair_must_pass_on_the_earlier_inputs_and_waits_for_the_persons_yes(shelf, tmp_path):
    load = "import csv\nrows = list(csv.DictReader(open('next.csv')))\n"
    only_new = f"{load}total = sum(int(r['price']) * int(r['units']) for r in rows)\n"
    both = f"{load}total = sum(int(r.get('sales') or int(r['price']) * int(r['units'])) for r in rows)\n"
    write = WRITE.replace("August", "September").replace("august", "next")
    checks = [f"python - <<'P'\n{both}assert f'{{total:,}}' in open('report.md').read()\nP"]
    offers = [
        offer(script + write, checks=checks, meaning="Sales are price times units.")
        for script in (only_new, both)
    ]
    file = put(tmp_path, "next.csv", SPLIT)
    result, requests = repeat(file, offers, ["no, multiply price by units"])
    assert result.verified and report(result) == RIGHT, result.reason or receipt(result)
    assert "multiply price by units" in text_of(requests[0]) and "On earlier/1" in last_text(requests[1])
    assert "A model repaired the recipe" in receipt(result)
    for data, month in ((SPLIT, "2026-09"), (AUGUST, "2026-08")):
        again, requests = repeat(put(tmp_path, "other.csv", data), parameters={"month": month})
        assert again.verified and not requests


def test_damage_stops_the_run_and_leaves_last_months_report_alone(shelf, tmp_path):
    (work := tmp_path / "work").mkdir()
    os.utime(put(work, "august.csv", AUGUST), (1, 1))
    put(work, "report.md", "last month's")
    bad = put(tmp_path, "next.csv", SEPTEMBER.replace("640", "pending"))
    result, requests = repeat(bad, [call("give_up", reason="One sale is not in yet.")], workspace=work)
    assert result.status == "failed" and '"pending"' in result.reason and "not in yet" in result.reason
    for data in ("", "name,age\nAda,36\n"):
        result, requests = repeat(put(tmp_path, "other.csv", data), workspace=work)
        assert result.status == "failed" and "other" in result.reason and not requests
    assert (work / "report.md").read_text() == "last month's" and shelf.get("sales").manifest.version == 1


def test_a_failing_check_delivers_nothing(shelf, tmp_path):
    script = shelf.folder_of("sales") / "script.py"
    script.write_text(script.read_text().replace("in rows)", "in rows[1:])"))
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER), repair=False)
    assert result.status == "failed" and result.proof.doubts[0].kind == "check_fails" and not result.files


def test_a_wrong_name_or_parameter_is_refused_before_a_run_is_made(shelf, tmp_path):
    for parameters, complaint in (({"month": "soon"}, "not a month"), ({"colour": "red"}, "It has: month")):
        with pytest.raises(MilepostError, match=complaint):
            repeat(put(tmp_path, "next.csv", SEPTEMBER), parameters=parameters)
    assert "Did you mean sales?" in milepost("recipe", "run", "sale").err


def test_a_small_model_is_not_left_to_flounder_on_a_repair(shelf, tmp_path, home):
    put(home, "config.toml", '[model]\nname = "manual"\nsmall = true\n')
    result = milepost(
        "recipe", "run", "sales", "--file", put(tmp_path, "next.csv", "date,region\n2026-09-01,North\n")
    )
    assert result.code == 1 and "too small" in result.out and 'no longer has "sales"' in result.out


def test_rows_of_last_month_in_this_months_file_are_a_doubt(shelf, tmp_path):
    result, _ = repeat(put(tmp_path, "september.csv", f"{SEPTEMBER}2026-08-30,North,210\n"), repair=False)
    assert not result.verified and "dates of other months (1)" in receipt(result)
