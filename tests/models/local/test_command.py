import pytest

from tests.support.runs import milepost


@pytest.mark.live
def test_the_process_does_not_crash_as_it_exits():
    ran = milepost(
        "run", "Print 6*7", "--model", "local/HuggingFaceTB/SmolLM2-135M-Instruct", "--max-steps", 1
    )
    assert ran.code == 4, ran.err
