"""A small model's claims, one by one against its auditor's."""

import pytest

from milepost.features.small.job import blanks_in
from tests.engine.small.playing import NO_AUDIT, script
from tests.support.runs import last_text
from tests.support.scripted import say

TOTALS = "totals = df.groupby('rep').amount.sum()\n"
SHOWN = script(f"{TOTALS}print(totals)")
SWAPPED = f"{TOTALS}totals = pd.Series(totals.values[::-1], totals.index, name='amount')\n"
SAVING = {
    "out.csv": "totals.to_csv('out.csv')",
    "out.xlsx": "totals.to_excel('out.xlsx')",
    "out.json": "totals.to_json('out.json')",
    "out.md": "open('out.md', 'w').write(''.join(f'- {k}: {v}\\n' for k, v in totals.items()))",
    "out.png": "plt.figure()\nplt.bar(totals.index, totals.values)\nplt.savefig('out.png')",
}


async def test_files_of_every_kind_with_the_same_data_are_verified(play):
    same = script(TOTALS + "\n".join(SAVING.values()))
    stopped, _ = await play(f"Save the totals by rep as {', '.join(SAVING)}.", [same, same])
    assert stopped.verified, stopped.proof.doubts


@pytest.mark.parametrize("file", ["out.csv", "out.md", "out.png"])
async def test_the_same_numbers_under_other_names_are_not_verified(play, file):
    wrong, right = script(SWAPPED + SAVING[file]), script(TOTALS + SAVING[file])
    stopped, _ = await play(f"Save the totals by rep as {file}.", [wrong, right, right])
    assert not stopped.verified and "disagreed" in stopped.proof.doubts[0].text


async def test_a_table_that_lost_its_labels_is_not_verified(play):
    bare, right = script(f"{TOTALS}totals.to_csv('out.csv', index=False)"), script(TOTALS + SAVING["out.csv"])
    stopped, _ = await play("Save the totals by rep as out.csv.", [bare, right, right])
    assert not stopped.verified and "disagreed" in stopped.proof.doubts[0].text


async def test_rows_that_are_sorted_the_other_way_are_not_verified(play):
    one, other = (
        script(f"{TOTALS}totals.sort_values(ascending={up}).to_csv('out.csv')") for up in (True, False)
    )
    stopped, _ = await play("Save the totals by rep as out.csv, from the top.", [one, other])
    assert stopped.verdict == "unchecked" and "another order" in stopped.proof.doubts[0].text


async def test_a_sentence_that_gives_a_figure_to_the_wrong_name_is_not_verified(play):
    replies = [SHOWN, say("Anderson sold 20 and Baker 41.5."), SHOWN, SHOWN, say("Anderson 41.5, Baker 20.")]
    stopped, _ = await play("What did each rep sell?", replies)
    assert not stopped.verified


async def test_a_row_picked_from_a_list_that_both_printed_is_not_verified(play):
    stopped, _ = await play("Who sold most?", [SHOWN, say("Baker sold most, with 20."), SHOWN])
    assert stopped.verdict == "unchecked"


@pytest.mark.parametrize(("answer", "verdict"), [("total=61.50", "verified"), ("It is 61.50.", "unchecked")])
async def test_an_answer_that_is_not_in_the_form_is_not_verified(play, answer, verdict):
    total = script("print(df.amount.sum())")
    stopped, requests = await play("Sum the amounts. Answer as total=<number>.", [total, say(answer), total])
    assert "in the form" in last_text(requests[1]) and (stopped.answer, stopped.verdict) == (answer, verdict)


@pytest.mark.parametrize(("theirs", "verdict"), [("sum", "verified"), ("max", "unchecked")])
async def test_a_figure_printed_beside_a_file_is_given_and_audited_though_no_question_asks(
    play, theirs, verdict
):
    replies = [
        script(f"{TOTALS}{SAVING['out.csv']}\nprint('Sum:', totals.{method}())") for method in ("sum", theirs)
    ]
    stopped, requests = await play("Save the totals by rep as out.csv, and report their sum.", replies)
    assert "prints the answer" in last_text(requests[1])
    assert (stopped.answer, stopped.verdict) == ("I wrote out.csv.\nSum: 61.5", verdict)


@pytest.mark.parametrize(
    "task",
    [
        "Format the column [price]",
        "Plot df[col]: see <https://example.com>",
        "a < 3 and b > 4",
        "统计[销量]列",
    ],
)
def test_brackets_in_an_ordinary_task_are_not_a_template(task):
    assert not blanks_in(task)


async def test_the_script_settles_where_a_chinese_name_begins(play, tmp_path):
    saving = script(TOTALS + SAVING["out.md"].replace("out.md", "月报.md"))
    stopped, requests = await play("按销售员汇总金额，请生成月报.md", [saving, saving])
    assert last_text(requests[0]).count("请生成月报.md") == 1 and (tmp_path / "月报.md").exists()
    assert (stopped.answer, stopped.verified) == ("已写入 月报.md。", True)


async def test_a_text_whose_line_ends_are_garbled_is_written_again(play):
    good, garbled = (script(TOTALS + SAVING["out.md"].replace("\\n", end)) for end in ("\\n", "\\\\n"))
    stopped, requests = await play("Save the totals by rep as out.md.", [garbled, good, good])
    assert "backslash" in last_text(requests[1]) and stopped.verified


async def test_an_infinite_value_is_no_result(play):
    endless = script(f"{TOTALS}(totals / 0).to_csv('out.csv')")
    right = script(TOTALS + SAVING["out.csv"])
    _, requests = await play("Save the totals by rep as out.csv.", [endless, right], **NO_AUDIT)
    assert "divided by zero" in last_text(requests[1])


@pytest.mark.parametrize(("goal", "answer"), [("一共多少？", "61.5"), ("一共多少千米？", "一共 61.5 公里。")])
async def test_a_unit_from_nowhere_does_not_reach_the_answer(play, goal, answer):
    stopped, _ = await play(goal, [script("print(df.amount.sum())"), say("一共 61.5 公里。")], **NO_AUDIT)
    assert stopped.answer == answer
