"""Work that was made elsewhere is verified from the command line and from Python."""

import zipfile

import pytest

from milepost import Agent, MilepostError
from tests.support.receipts import GOAL, WRONG_MEAN, answer, handed_in, model_for, staged
from tests.support.runs import milepost, model_options


def test_wrong_work_exits_with_5_and_is_left_as_it_is(tmp_path):
    report, sales = handed_in(tmp_path, WRONG_MEAN)
    with model_for(staged("verified")) as model:
        ran = milepost("verify", report, "--goal", GOAL, "--file", sales, *model_options(model))
    assert ran.code == 5 and f"✗ report.md has {WRONG_MEAN}, but a second calculation gives 290.4" in ran.out
    assert report.read_text() == answer(WRONG_MEAN)


def test_right_work_is_verified_and_bad_input_starts_no_run(tmp_path):
    report, sales = handed_in(tmp_path)
    (tmp_path / "empty" / "inner").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "hollow.zip", "w") as archive:
        archive.mkdir("inner")
    with model_for(staged("verified")) as model:
        agent = Agent("openai/scripted", base_url=model.url)
        for results, goal, said in (
            ([], GOAL, "nothing to verify"),
            (tmp_path / "empty", GOAL, "holds no file"),
            (tmp_path / "hollow.zip", GOAL, "holds no file"),
            (tmp_path / "absent.md", GOAL, "absent.md"),
            (sales, GOAL, "as the work and as its input"),
            (report, " ", "is empty"),
        ):
            with pytest.raises(MilepostError, match=said):
                agent.verify(results, goal=goal, files=sales)
        assert "No runs yet" in milepost("runs").out
        result = agent.verify(report, goal=GOAL, files=sales)
    assert (result.verdict, result.verified, result.turns[0].verdict) == ("verified", True, "verified")
