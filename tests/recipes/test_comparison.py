"""The comparison with the last run, which a person forwards."""

import pytest

from milepost.features.recipes.key_figures import Filled, labelled, moves, referred
from tests.recipes.kitchen import AUGUST, LOAD, SEPTEMBER, agent_for, put, python, receipt, repeat
from tests.recipes.office_jobs import save
from tests.support.runs import done
from tests.support.scripted import ScriptedServer, call

WORK = "month = int(rows[0]['date'][5:7])\ntotal_amt = sum(int(row['sales']) for row in rows)\nn = len(rows)"
REPORT = (
    "# {{= month}}月销售\n\n月份：{{= month}}\n\n销售额为 **{{= total_amt:d}}** 元，共 {{= n}} 笔订单。\n"
)


def test_figures_go_by_the_results_words_and_the_month_is_not_among_them(tmp_path):
    replies = [
        python(LOAD + WORK),
        call("write_file", path="report.md", content=REPORT),
        *[done("见 report.md。")] * 2,
    ]
    with ScriptedServer(replies) as server:
        first = agent_for(server).run("写8月的销售报告。", files=[put(tmp_path, "august.csv", AUGUST)])
    assert save(first.run)[0].status == "done"
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER))
    assert [line for line in result.proof.established if "→" in line] == [
        "与上次运行（2026-08-04）相比：销售额为 1,245 → 1,123 元 (-9.8%)。",
        "与上次运行（2026-08-04）相比：销售额为 … 元，共 4 → 3 笔订单 (-25.0%)。",
    ]
    assert "total_amt" not in receipt(result) + result.answer


@pytest.mark.parametrize(
    ("text", "old", "told"),
    [
        (
            "- Net loss: -12000.50 euros (after tax).",
            "-9,000",
            "Net loss: -9,000 → -12,000.50 euros (-33.3%)",
        ),
        ("Costs fell. The margin is now 12.5%, a record.", "10%", "The margin is now 10% → 12.5%"),
        ("| Shop | Sales |\n|---|---|\n| Hull | 2400 |", "1200", "Hull Sales: 1,200 → 2,400 (+100.0%)"),
        ("Umsatz: 1.234,50 €", "1.000,00", "Umsatz: 1.000,00 → 1.234,50 € (+23.4%)"),
    ],
)
def test_a_move_is_told_in_its_own_clause_with_its_thousands_grouped(text, old, told):
    (figure,) = labelled({"": text})
    assert moves({"x": old}, {"x": figure.text}, {}, {}, {"x": figure.around}) == [told]


@pytest.mark.parametrize(
    ("then", "now", "told"),
    [
        (
            "正畸最高，为 200 元，占 50%。",
            "正畸最高，为 300 元，占 60%。",
            ["正畸最高，为 … 元，占 50% → 60%"],
        ),
        ("正畸最高，为 200 元，占 50%。", "种植最高，为 300 元，占 60%。", []),
        (
            "九月净收入 90 元（实收 200 元）。",
            "十月净收入 80 元（实收 300 元）。",
            ["十月净收入 … 元，实收 200 → 300 元 (+50.0%)"],
        ),
        (
            "In May, Hull led, with 200.",
            "In June, Hull led, with 300.",
            ["In June, Hull led, with 200 → 300 (+50.0%)"],
        ),
        ("In May, Hull led, with 200.", "In June, York led, with 300.", []),
    ],
)
def test_a_move_names_its_subject_and_two_subjects_are_not_compared(then, now, told):
    old, new = (labelled({"": text})[-1] for text in (then, now))
    assert (
        moves({"x": old.text}, {"x": new.text}, {"x": new.subject}, {"x": old.subject}, {"x": new.around})
        == told
    )


@pytest.mark.parametrize(
    ("template", "then", "now", "compared"),
    [
        ("The best was NAME, with 200.", "Store 12", "Store 14", False),
        ("Of all, 200 came in, most of it from NAME.", "Hull", "York", False),
        ("Sales in NAME were 200.", "August 2026", "September 2026", True),
        ("Sales NAME to 200.", "rose", "fell", True),
        ("NAME leads. Sales were 200.", "Hull", "York", True),
    ],
)
def test_a_references_subject_is_what_its_sentence_takes_from_the_data(template, then, now, compared):
    def subject(name):
        text = template.replace("NAME", name)
        spans = (range(text.index(each), text.index(each) + len(each)) for each in (name, "200"))
        references = map(Filled, ("top or ('rose' if up else 'fell')", "total"), (name, 200), spans)
        return referred(text, list(references))["total"].subject

    assert (subject(then) == subject(now)) == compared
