"""What a person reads when a recipe stops or is doubted: no traceback, and in either language."""

import re

import pytest

from milepost.events import RunStopped
from milepost.messages import in_each_language, say
from tests.recipes.kitchen import SEPTEMBER, put, repeat
from tests.recipes.office_jobs import doubts
from tests.support.runs import milepost, text_of
from tests.support.scripted import call


def stop_on(file):
    events = milepost(
        "recipe", "run", "sales", "--no-repair", "--file", file, "--json", "--model", "openai/none"
    ).events
    return RunStopped.model_validate(events[-1]), events


def english_in(text):
    return re.findall(r"[A-Za-z]+ [a-z]+|Error", text)


@pytest.mark.parametrize(
    ("line", "chinese"),
    [("{'North': 1}['华东']", "找不到“华东”"), ("assert not rows, '行数不对'", "行数不对")],
)
def test_a_script_that_fails_is_explained_and_its_traceback_is_kept_apart(shelf, tmp_path, line, chinese):
    script = shelf.folder_of("sales") / "script.py"
    script.write_text(f"{script.read_text()}{line}\n")
    stop, events = stop_on(put(tmp_path, "next.csv", SEPTEMBER))
    words = in_each_language(stop.said)
    assert chinese in words["zh"] and not english_in(words["zh"]) and "Error" not in words["en"]
    assert stop.proof.wordings["zh"].doubts == (words["zh"],)
    assert any("Error" in each["output"] for each in events if each["type"] == "check_ran")


def test_the_model_that_repairs_a_script_reads_its_traceback(shelf, tmp_path):
    script = shelf.folder_of("sales") / "script.py"
    script.write_text(f"{script.read_text()}int('many')\n")
    result, requests = repeat(put(tmp_path, "next.csv", SEPTEMBER), [call("give_up", reason="No.")])
    assert "invalid literal" in text_of(requests[0]) and "invalid literal" not in doubts(result)


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.csv", "date,region,sales\n"), ("a.xlsx", b"PK\x03\x04\x00"), ("a.txt", "Dear Ada\n")],
)
def test_why_a_file_does_not_fit_is_said_in_chinese(shelf, tmp_path, name, data):
    words = in_each_language(stop_on(put(tmp_path, name, data))[0].said)
    assert words["code"] and name in words["zh"] and not english_in(words["zh"])


def test_a_dropped_check_is_explained_in_chinese(saved):
    dropped = [each for each in saved[1].proof.wordings["zh"].doubts if "已被去掉" in each]
    assert dropped and not any(english_in(each.rpartition("`")[2]) for each in dropped)


def test_a_chinese_save_sends_a_page_to_no_terminal():
    answer = say("recipe.saved", "zh", {"name": "月报", "version": 1, "files": " --file FILE"})
    assert in_each_language(answer)["zh"] == "已保存配方 月报（第 1 版）。可在“配方”页面运行。"
