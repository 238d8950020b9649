"""Honest mistakes are not verified, and right work raises no false alarm."""

import pytest

from tests.proof.examples import CALC, FIXED
from tests.support.runs import done, last_text, shell, text_of
from tests.support.scripted import call, say
from tests.support.staging import Stage, by_cue, play, python, write

REGIONS = ("North", "South", "South", "West", "West", "West")
SALES = "id,region,amount,paid\n" + "".join(
    f"{n + 1},{REGIONS[n % 6]},{100 + (n * 37) % 211 + 40 * (n % 6)}.25,{'no' if n % 4 else 'yes'}\n"
    for n in range(44)
)
LOAD = """import pandas as pd
df = pd.read_csv('sales.csv')
by, total = df.groupby('region').amount.sum(), df.amount.sum()
"""
CUES = {
    r"(North|South|West) \| #": r"by['\1']",
    "[Aa]verage order.*#": "df.amount.mean()",
    "Total.*#": "total",
}
AUDIT = by_cue(LOAD, CUES)
# Proof runs it many times, so it does without pandas.
CHECKS_THE_TOTAL = """python - <<'EOF'
import csv
rows = list(csv.DictReader(open('sales.csv')))
by = [sum(float(row['amount']) for row in rows if row['region'] == name) for name in ('North', 'South', 'West')]
total = sum(by)
assert f'{total:,.2f}' in open('report.md').read()
EOF"""
REPORT = "Write report.md on sales.csv."


def reporting(body, before=""):
    return python(f"{LOAD}{before}\nopen('report.md', 'w').write(f'Total: {{total:,.2f}}\\n\\n' + {body})")


def staged(*actor, goal=REPORT, files=None, **more):
    return Stage(goal, list(actor), files or {"sales.csv": SALES}, **{"audit": AUDIT} | more)


def sent_back(played):
    return [
        note.code for event in played.events if getattr(event, "kind", "") == "mend" for note in event.notes
    ]


@pytest.mark.parametrize(
    ("average", "verdict"),
    [("df.amount.mean()", "verified"), ("df.groupby('region').amount.mean().mean()", "disputed")],
)
async def test_a_checked_total_does_not_vouch_for_a_mean_of_means_beside_it(tmp_path, average, verdict):
    actor = reporting("f'Average order {mean:.2f}.'", f"mean = {average}")
    played = await play(staged(actor, done(), plan=[CHECKS_THE_TOTAL]), tmp_path)
    assert played.stopped.verdict == verdict
    assert played.stopped.usage.steps <= 6 or verdict == "disputed"


ROWS = "''.join(f'| {label} | {value:,.2f} |\\n' for label, value in zip(labels, by.sort_values(ascending=False)))"
SHOWN = {
    "table": reporting(f"'| Region | Sales |\\n|--|--|\\n' + {ROWS}"),
    "chart block": reporting(f"'```chart\\ntype: bar\\n| Region | Sales |\\n' + {ROWS} + '```\\n'"),
    "picture": reporting(
        "'![Sales](sales.png)'",
        "import matplotlib.pyplot as plt\nplt.bar(labels, by.sort_values(ascending=False))\nplt.savefig('sales.png')",
    ),
}


@pytest.mark.parametrize("form", SHOWN)
@pytest.mark.parametrize(
    ("labels", "verdict"), [("West South North", "verified"), ("North South West", "disputed")]
)
async def test_values_against_labels_in_another_order_are_disputed(tmp_path, form, labels, verdict):
    actor = python(f"labels = {labels.split()}"), SHOWN[form], done()
    played = await play(staged(*actor, plan=[CHECKS_THE_TOTAL]), tmp_path)
    assert played.stopped.verdict == verdict, played.doubts


async def test_a_check_that_only_looks_for_each_value_does_not_confirm_their_labels(tmp_path):
    check = CHECKS_THE_TOTAL.replace("assert f'{total", "for total in [*by, total]: assert f'{total")
    actor = python("labels = ['North', 'South', 'West']"), SHOWN["table"], done()
    played = await play(staged(*actor, plan=[check], audit=None), tmp_path)
    assert (played.stopped.verdict, "unconfirmed" in played.kinds) == ("unchecked", True)


@pytest.mark.parametrize(
    ("printed", "sentence", "true_value"),
    [
        ("-14.0", "Sales rose 14%.", -14.0),
        ("-41024.25", "That is a profit of 41,024.25.", -41024.25),
        ("412.6", "The budget is $412.6.", 412_600),
    ],
)
async def test_a_wrong_direction_sign_or_unit_is_disputed(tmp_path, printed, sentence, true_value):
    files = {"sales.csv": SALES, "value.txt": printed}
    actor = shell("cat value.txt"), reporting(repr(sentence)), done()
    audit = by_cue(LOAD, CUES | {"#": str(true_value)})
    played = await play(staged(*actor, files=files, plan=[CHECKS_THE_TOTAL], audit=audit), tmp_path)
    assert (played.stopped.verdict, played.kinds) == ("disputed", {"audit"})


async def test_rows_that_groupby_drops_are_counted_on_the_receipt_with_their_amount(tmp_path):
    files = {"sales.csv": SALES + "45,,700.00,no\n46,,801.50,no\n"}
    actor = reporting("f'West has {by.West / by.sum():.1%}.'"), done()
    audit = by_cue(LOAD, CUES | {"#%": "100 * by.West / by.sum()"})
    played = await play(staged(*actor, files=files, audit=audit), tmp_path)
    assert played.stopped.verdict == "disputed"
    assert "2 of 46 rows of sales.csv" in played.doubts[0] and "1,501.5 of amount" in played.doubts[0]


JOINED = LOAD + "total = df.merge(pd.read_csv('managers.csv'), on='region').amount.sum()\n"
MANAGERS = {"sales.csv": SALES, "managers.csv": "region,manager\nNorth,a\nSouth,b\nWest,c\nWest,d\n"}


async def test_a_join_that_multiplies_rows_is_doubted_though_the_auditor_makes_it_too(tmp_path):
    actor = python(JOINED + "print(total)"), done("Total: {{= total:,.2f}}")
    played = await play(
        staged(*actor, goal="Add it up.", files=MANAGERS, audit=by_cue(JOINED, CUES)), tmp_path
    )
    assert (played.stopped.verdict, played.kinds) == ("disputed", {"data"})
    assert [figure.status for figure in played.stopped.proof.figures] == ["disputed"]
    assert "repeats rows" in last_text(played.requests["actor"][1])


async def test_a_flaw_that_the_actor_chooses_on_purpose_is_an_assumption(tmp_path):
    actor = python(JOINED + "print(total)"), done("Total: {{= total:,.2f}}")
    first = await play(staged(*actor, goal="Add it up.", files=MANAGERS, audit=None), tmp_path / "first")
    flaw = last_text(first.requests["actor"][1]).partition("Flaw ")[2].partition(":")[0]
    chosen = done("Total: {{= total:,.2f}}", assumptions=[f"{flaw}: each manager is credited in full"])
    stage = staged(actor[0], chosen, goal="Add it up.", files=MANAGERS, audit=by_cue(JOINED, CUES))
    proof = (played := await play(stage, tmp_path / "second")).stopped.proof
    assert played.stopped.verified and len(proof.assumptions) == 1
    assert (
        proof.assumptions[0].endswith("on purpose: each manager is credited in full")
        and flaw not in proof.assumptions[0]
    )


async def test_a_flaw_that_reaches_no_claim_is_no_doubt(tmp_path):
    actor = python(JOINED + "print(total)"), python(LOAD + "print(total)"), done("Total: {{= total:,.2f}}")
    played = await play(staged(*actor, goal="Add it up.", files=MANAGERS), tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, [])


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("Rows: {{= len(df)}}, repeats: {{= df.duplicated().sum()}}.", "verified"),
        ("Rows: {{= len(df)}}.", "disputed"),
    ],
)
async def test_a_result_may_say_how_many_rows_were_repeats(tmp_path, answer, verdict):
    files = {"sales.csv": SALES + "".join(SALES.splitlines(keepends=True)[5:17])}
    audit = by_cue("", {"Rows: #": "56", "repeats: #": "12"})
    played = await play(staged(python(LOAD), done(answer), goal="Count.", files=files, audit=audit), tmp_path)
    assert played.stopped.verdict == verdict


TAXED = LOAD + "out = df[['id']].assign(tax=(df.amount * 0.2).round(2))\n"


@pytest.mark.parametrize("name", ["tax.csv", "tax.parquet"])
@pytest.mark.parametrize(
    ("slip", "verdict"), [("", "verified"), ("out.loc[:27, 'tax'] = out.tax[27::-1].values\n", "disputed")]
)
async def test_a_table_with_the_right_total_and_wrong_rows_is_disputed(tmp_path, name, slip, verdict):
    save = f"out.to_{name[4:]}('{name}', index=False)\n"
    audit = TAXED + "out = out.sample(frac=1, random_state=1)\n" + save + "values = {}"
    played = await play(
        staged(python(TAXED + slip + save), done(), goal=f"Write {name}.", audit=audit), tmp_path
    )
    assert played.stopped.verdict == verdict, played.doubts
    assert verdict == "verified" or f"In {name}, 28 of 44 rows differ" in played.doubts[0]


@pytest.mark.parametrize(("title", "verified"), [("Tax due", True), ("Tax due: 9876.54", False)])
async def test_comparing_a_table_confirms_its_rows_and_not_its_title(tmp_path, title, verified):
    actor = TAXED + f"open('tax.csv', 'w').write('{title},\\n' + out[:4].to_csv(index=False))"
    audit = TAXED + "out[:4].to_csv('tax.csv', index=False)\nvalues = {}"
    played = await play(staged(python(actor), done(), goal="Write tax.csv.", audit=audit), tmp_path)
    assert played.stopped.verified == verified, played.doubts
    assert verified or "9876.54" in played.doubts[0]


async def test_a_request_that_is_ignored_is_a_doubt_that_names_it(tmp_path):
    requests = ["Give the total.", "List the unpaid orders."]

    def faults(task):
        return ["The unpaid orders are not listed."] if f"- {requests[1]}" in task else []

    actor = python(LOAD), done("Total: {{= total:,.2f}}")
    stage = staged(*actor, goal=" ".join(requests), plan=[None], brief={"requests": requests}, faults=faults)
    played = await play(stage, tmp_path)
    assert (played.stopped.verdict, played.doubts) == ("disputed", ["The unpaid orders are not listed."])
    assert sent_back(played) == ["reader_fault"] and len(played.requests["reader"]) == 1


async def test_one_request_answered_by_one_confirmed_figure_needs_no_reader(tmp_path):
    actor = python(LOAD), done("Total: {{= total:,.2f}}")
    played = await play(
        staged(*actor, goal="Add it up.", plan=[None], brief={"requests": ["Add it up."]}), tmp_path
    )
    assert played.stopped.verified and not played.requests["reader"]


@pytest.mark.parametrize("audit", [AUDIT, None])
async def test_a_check_that_the_file_exists_does_not_verify_invented_figures(tmp_path, audit):
    actor = write("report.md", "Total: 51,234.50"), done()
    played = await play(staged(*actor, checks=["test -s report.md"], audit=audit), tmp_path)
    assert (played.stopped.status, played.stopped.verdict) == ("done", "disputed" if audit else "unchecked")


async def test_a_follow_up_is_audited_itself_and_shows_none_of_the_first_turns_ticks(tmp_path):
    september = "region,amount\nNorth,120.5\nSouth,240.25\nSubtotal,360.75\n"
    slip = "import csv\nsept = sum(float(row['amount']) for row in csv.DictReader(open('sept.csv')))"
    actor = reporting("''"), done(), python(slip), done("September: {{= sept:,.2f}}")
    stage = staged(*actor, plan=[CHECKS_THE_TOTAL], audit=by_cue(LOAD, CUES | {"September: #": "360.75"}))
    played = await play(stage, tmp_path, [("And September?", {"sept.csv": september})])
    first, second = (event for event in played.events if event.type == "run_stopped")
    assert (first.verdict, second.verdict) == ("verified", "disputed")
    assert [figure.text for figure in second.proof.figures] == ["721.50"]
    assert "13,058.00" in " ".join(first.proof.established) and "13,058" not in second.proof.model_dump_json()


async def test_a_page_whose_script_may_change_its_figures_is_not_verified(tmp_path):
    page = "f'<p>Total: <b id=t>{total:.2f}</b></p><script>t.innerText *= 1.1</script>'"
    actor = python(f"{LOAD}open('dashboard.html', 'w').write({page})"), done()
    played = await play(staged(*actor, goal="Make dashboard.html."), tmp_path)
    assert (played.stopped.verdict, played.kinds) == ("unchecked", {"unread"})


async def test_a_typed_figure_on_a_sheet_after_many_rows_of_long_text_is_doubted(tmp_path):
    book = (
        f"{LOAD}with pd.ExcelWriter('out.xlsx', engine='openpyxl') as book:\n"
        "    notes = pd.DataFrame({'note': [f'{n} ' + 'long text ' * 25 for n in range(21000)]})\n"
        "    notes.to_excel(book, sheet_name='Notes', index=False)\n"
        "    pd.DataFrame({'Item': ['Total'], 'Value': [51234.5]}).to_excel(book, sheet_name='Summary', index=False)\n"
    )
    played = await play(staged(python(book), done(), goal="Write out.xlsx."), tmp_path)
    assert played.stopped.verdict == "disputed" and "has 51234.5, but" in played.doubts[0]
    assert "out.xlsx (Notes) was not compared with a second calculation." in played.doubts


@pytest.mark.parametrize(
    ("goal", "file"),
    [
        ("Can you write report.md?", "report.md"),
        ("Save the orders that are not paid to unpaid.csv", "unpaid.csv"),
        ("可以帮我生成 report.md 吗", "report.md"),
    ],
)
async def test_a_file_that_the_goal_names_is_required_however_it_is_asked_for(tmp_path, goal, file):
    played = await play(staged(done(), goal=goal, audit=None), tmp_path)
    assert (played.stopped.verdict, played.stopped.proof.doubts[0].file) == ("disputed", file)


@pytest.mark.parametrize("sentence", ["Average order 5400.", "We sold 2050 units."])
@pytest.mark.parametrize(("value", "verdict"), [("311", "disputed"), ("None", "unchecked")])
async def test_a_number_that_looks_like_a_label_is_still_a_figure(tmp_path, sentence, value, verdict):
    audit = by_cue(LOAD, {"Total.*#": "total", "#": value})
    played = await play(
        staged(reporting(repr(sentence)), done(), plan=[CHECKS_THE_TOTAL], audit=audit), tmp_path
    )
    assert played.stopped.verdict == verdict


@pytest.mark.parametrize("auditor_knows", [True, False])
async def test_arithmetic_in_the_head_on_confirmed_figures_is_no_fault(tmp_path, auditor_knows):
    answer = "West | 7,214.25 and North | 1,587.00 are 5,627.25 apart."
    actor = python("print(28857 / 4, 3174 / 2)"), done(answer)
    cues = {r"West \| #": "7214.25", r"North \| #": "1587"} | (
        {"# apart": "5627.25"} if auditor_knows else {}
    )
    played = await play(staged(*actor, goal="Compare them.", audit=by_cue("", cues)), tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, [])


async def test_a_number_that_was_a_word_in_the_input_is_no_fault(tmp_path):
    files = {"note.txt": "We have twenty-three shops."}
    actor = call("read_file", path="note.txt"), write("zh.md", "我们有 23 家门店。"), done()
    stage = staged(
        *actor, goal="Translate note.txt into zh.md.", files=files, audit=by_cue("", {"# 家": "23"})
    )
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, [])


async def test_a_count_that_equals_an_id_that_was_typed_is_no_fault(tmp_path):
    files = {"sales.csv": "id\n" + "".join(f"{n}\n" for n in range(1000))}
    code = "import pandas as pd\nskip = 999\ndf = pd.read_csv('sales.csv')\nprint(len(df[df.id != skip]))"
    stage = staged(python(code), done("Orders: 999"), goal="Count.", files=files, audit="values = {'A': 999}")
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, [])


async def test_the_users_own_sum_recalculated_is_no_fault(tmp_path):
    rows = [["Item", "Cost"], ["Tea", 120.5], ["Jam", 80.25], ["Total", "=SUM(B2:B3)"]]
    make = f"import openpyxl\nb = openpyxl.Workbook()\nfor row in {rows}: b.active.append(row)\nb.save('costs.xlsx')"
    await play(staged(python(make), done(), goal="Go."), tmp_path)
    edit = call("call_tool", name="edit_workbook", arguments={"path": "costs.xlsx", "cells": {"B3": 91.75}})
    audit = "from milepost_guest import edit_workbook\nedit_workbook('costs.xlsx', cells={'B3': 91.75})\nvalues = {}"
    played = await play(staged(edit, done(), goal="Set Jam to 91.75 in costs.xlsx.", audit=audit), tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, []), played.doubts


@pytest.mark.parametrize("value", ["None", "'label'"])
async def test_formulas_products_and_row_numbers_in_an_answer_are_no_fault(tmp_path, value):
    answer = (
        "Total: {{= total:,.2f}}. Use AGGREGATE(15,6,A1:A9,1), as in Office 365, and look at rows 3, 10, 17."
    )
    audit = by_cue(LOAD, {"Total: #": "total", "answer is #": "None", "#": value})
    played = await play(staged(python(LOAD), done(answer), goal="Add it up.", audit=audit), tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, []), played.doubts


async def test_an_input_that_the_goal_calls_by_another_name_is_not_missing(tmp_path):
    goal, brief = "Add up my attached Datawork.csv", {"outputs": []}
    played = await play(
        staged(python(LOAD), done("Total: {{= total}}"), goal=goal, plan=[None], brief=brief), tmp_path
    )
    assert (played.stopped.verified, sent_back(played)) == (True, [])


@pytest.mark.parametrize(
    "planner", [{"plan": [None], "brief": {"outputs": ["report.md"], "may_change": ["sales.csv"]}}, {}]
)
async def test_an_input_that_the_goal_asks_to_fix_need_not_be_put_back(tmp_path, planner):
    fix = "sed -i s/,no$/,No/ sales.csv"
    audit = lambda task: f"import os; os.system({fix!r})\n" + AUDIT(task)  # noqa: E731
    actor = shell(fix), reporting("''"), done()
    stage = staged(
        *actor,
        goal="Write report.md. Also fix sales.csv",
        checks=["grep No$ sales.csv"],
        audit=audit,
        **planner,
    )
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, []), played.doubts


async def test_an_input_that_is_only_read_need_not_change(tmp_path):
    code = LOAD + "df.assign(value=df.amount * 2).to_csv('out.csv', index=False)\nvalues = {}"
    stage = staged(python(code), done(), goal="Add a value column to sales.csv and write out.csv", audit=code)
    played = await play(stage, tmp_path)
    assert (played.stopped.verified, sent_back(played)) == (True, [])


async def test_a_figure_that_a_follow_up_drops_takes_its_doubt_along(tmp_path):
    actor = reporting("'Up 14.6% on last year.'"), done(), done(), reporting("''"), done()
    played = await play(staged(*actor), tmp_path, ["Drop the growth figure."])
    first, second = (event for event in played.events if event.type == "run_stopped")
    assert ([doubt.kind for doubt in first.proof.doubts], second.verdict) == (["untraced_figure"], "verified")


async def test_a_test_is_not_said_to_notice_changes_to_the_docs(tmp_path):
    actor = write("calc.py", FIXED), write("docs/usage.md", "add(2, 3) gives 5."), done()
    played = await play(
        Stage("Fix add, and document it.", list(actor), CALC, ["python test_calc.py"]), tmp_path
    )
    assert played.stopped.verified and "usage.md" not in " ".join(played.stopped.proof.established)
    assert "+    return a + b" in last_text(played.requests["reader"][0])


SLIP = write("calc.py", FIXED.replace("+", "*"))


def reads_the_diff(task):
    return ["add multiplies."] * ("+    return a * b" in task)


async def test_a_mend_is_read_again_though_it_brings_a_test_that_fails_without_it(tmp_path):
    files = {"calc.py": CALC["calc.py"], "test_a.py": "import calc\n"}
    its_test = write("test_b.py", "import calc\nassert calc.add(2, 2) == 4\n")
    check = "for each in test_*.py; do python -B $each || exit 1; done"
    stage = Stage("Fix add.", [SLIP, done(), its_test, done()], files, checks=[check], faults=reads_the_diff)
    played = await play(stage, tmp_path)
    assert (played.stopped.verdict, len(played.requests["reader"])) == ("disputed", 2)


async def test_questions_that_run_commands_do_not_clear_a_readers_fault_in_code(tmp_path):
    actor = [SLIP, done(), done(), *[shell("cat calc.py"), say("It is short.")] * 2]
    stage = Stage("Fix add.", actor, CALC, checks=["python -Bc 'import calc'"], faults=reads_the_diff)
    played = await play(stage, tmp_path, ["Is it long?", "Look again."])
    assert [event.verdict for event in played.events if event.type == "run_stopped"] == ["disputed"] * 3


async def test_a_change_to_another_file_does_not_clear_a_readers_fault_in_code(tmp_path):
    actor = [SLIP, done(), done(), say("Yes."), write("other.py", "x = 1\n"), done()]
    stage = Stage("Fix add.", actor, CALC, checks=["python -Bc 'import calc'"], faults=reads_the_diff)
    played = await play(stage, tmp_path, ["Sure?", "Set x too."])
    assert played.stopped.verdict == "disputed"
    assert "earlier version\n- add multiplies." in last_text(played.requests["reader"][-1])


async def test_code_under_the_users_own_check_needs_no_reader(tmp_path):
    actor = [write("calc.py", FIXED), done("Fixed the sign on line 2. The 1 test passes.")]
    played = await play(Stage("Fix add.", actor, CALC, checks=["python test_calc.py"]), tmp_path)
    assert (played.stopped.verified, played.stopped.usage.steps) == (True, 2)


@pytest.mark.parametrize(
    ("check", "faults", "verdict"),
    [
        ("python -Bc 'import calc'", ["add multiplies."], "disputed"),
        ("python -Bc 'import calc'", None, "unchecked"),
        # It fails on any copy, as one that needs a server does.
        ("test ! -d /proof", ["add multiplies."], "disputed"),
    ],
)
async def test_a_broken_fix_is_not_verified_unread_by_a_check_that_passes_either_way(
    tmp_path, check, faults, verdict
):
    actor = [write("calc.py", FIXED.replace("+", "*")), done()]
    played = await play(Stage("Fix add.", actor, CALC, checks=[check], faults=faults), tmp_path)
    assert played.stopped.verdict == verdict
    assert "may pass without this change" in text_of(played.requests["reader"][0])


async def test_a_figure_says_which_rows_it_is_of(tmp_path):
    code = LOAD + "paid = df[df.paid == 'yes'].amount.sum()"
    stage = staged(
        python(code),
        done("Paid: {{= paid:,.2f}}"),
        goal="What is paid?",
        audit=by_cue(code, {"Paid: #": "paid"}),
    )
    proof = (await play(stage, tmp_path)).stopped.proof
    assert proof.figures[0].account["en"] == (
        "The sum of amount over 11 of 44 rows of sales.csv; 33 rows did not meet the condition "
        "df.paid == 'yes'; a second calculation agrees."
    )
    assert proof.calculations[proof.figures[0].calculation]["used"][:2] == [[0, 1], [4, 5]]
