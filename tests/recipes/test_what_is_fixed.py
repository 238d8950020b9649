"""What a save finds to be true of one month alone."""

import zipfile

from milepost.features.recipes import fixed
from milepost.features.recipes.format import Manifest, Recipe
from milepost.features.recipes.sandbox import Outcome
from milepost.features.recipes.shapes import Column, Table
from milepost.features.recipes.shelf import Shelf
from tests.recipes.kitchen import (
    ADD,
    AUGUST,
    LOAD,
    SEPTEMBER,
    WRITE,
    agent_for,
    first_run,
    put,
    python,
    repeat,
    report,
)
from tests.recipes.office_jobs import (
    AUDIT,
    REPORT,
    WORK,
    as_csv,
    doubts,
    orders,
    sales_run,
    save,
)
from tests.support.runs import done, milepost, model_options, text_of
from tests.support.scripted import ScriptedServer, call

GIVE_UP = [call("give_up", reason="No script can do it.")]


def followed_up(folder, first, second):
    with ScriptedServer([*first, *second]) as server:
        options = [*model_options(server), "--no-plan", "--audit", "never", "--json"]
        run = milepost(
            "run", "Total the sales.", "--file", put(folder, "august.csv", AUGUST), *options
        ).events[0]["run"]
        result = agent_for(server).resume(run, message="Change it.")
    assert result.status == "done", result.reason
    return result


def test_typed_working_days_are_computed_for_the_next_month(tmp_path):
    work = WORK.replace(
        "total = by_region.sum()", "WORKING_DAYS = 21\ntotal = by_region.sum() / WORKING_DAYS"
    )
    run = sales_run(tmp_path, work, audit=AUDIT.replace("d.amount.sum()", "d.amount.sum() / 21"))
    waiting, _ = save(run)
    assert (
        waiting.status == "waiting" and "WORKING_DAYS = 21" in waiting.pending[0].text and not Shelf().names()
    )
    assert "Monday to Friday" in waiting.pending[0].choices[0]
    assert save(run, ["1"])[0].verified
    result, _ = repeat(put(tmp_path, "next.csv", as_csv(rows := orders(9))))
    daily = sum(row["amount"] for row in rows if row["status"] != "Void") / 22
    assert result.verified and f"{daily:,.2f}" in report(result), doubts(result)


def test_a_typed_leader_and_a_fiscal_period_are_shown_and_other_words_go_to_a_model(tmp_path):
    run = sales_run(tmp_path, text=REPORT.replace("{{= by_region.index[0]}}", "North").replace("Q3", "H1"))
    result, requests = save(run, ["Yes, but work the leader out"], GIVE_UP)
    said = text_of(requests[0])
    assert "- North leads." in said and "- H1" in said and "work the leader out" in said
    assert result.status == "failed" and not Shelf().names()


def test_labels_typed_for_each_id_are_refused(tmp_path):
    comments = "id,comment\n" + "".join(f"{n},the parcel came on day {n} of waiting\n" for n in range(1, 41))
    labels = {n: "negative" if n % 3 else "positive" for n in range(1, 41)}
    code = f"import pandas as pd\nlabels = {labels}\nbad = (pd.read_csv('c.csv').id.map(labels) == 'negative').sum()"
    with ScriptedServer([python(code), done("{{= bad}} are negative.")]) as server:
        run = (
            agent_for(server)
            .run("Count the negative comments.", files=[put(tmp_path, "c.csv", comments)])
            .run
        )
    result, _ = save(run, replies=GIVE_UP)
    assert result.status == "failed" and 'typed in for each "id"' in result.reason


def test_a_column_that_is_picked_by_part_of_its_name_is_not_swapped_for_refunds(tmp_path):
    def table(name, amount):
        rows = "".join(f"店{n},{n % 4 + 2},{100 + 37 * n}\n" for n in range(9))
        return put(tmp_path, name, f"门店,本月,\n,数量,{amount}\n{rows}")

    code = "from milepost_guest import read_table\nd = read_table('a.csv')\n"
    code += "total = d[[c for c in d if '额' in c][0]].sum()"
    with ScriptedServer([python(code), done("合计 {{= total:,}} 元。")]) as server:
        run = agent_for(server).run("请算出销售总额", files=[table("a.csv", "销售额")]).run
    saved, _ = save(run)
    assert saved.answer.startswith("已保存配方") and "未通过验证" in doubts(saved), saved.reason
    refunds = table("b.csv", "退款额")
    asked, _ = repeat(refunds)
    assert (
        asked.status == "waiting"
        and "退款额" in asked.pending[0].text
        and asked.pending[0].choices == ("是", "否")
    )
    result, requests = repeat(refunds, GIVE_UP, ["好像有区别"])
    assert result.status == "failed" and "好像有区别" in text_of(requests[0])


def test_a_save_after_a_follow_up_keeps_the_cell_that_built_the_workbook(tmp_path):
    build = f"{LOAD}{ADD}import openpyxl\nbook = openpyxl.Workbook()\n"
    build += "book.active.append(['Total', total])\nbook.save('t.xlsx')"
    edit = "import openpyxl\nb = openpyxl.load_workbook('t.xlsx')\nb.active.title = 'Sums'\nb.save('t.xlsx')"
    run = followed_up(
        tmp_path, [python(build), done("It is in t.xlsx.")], [python(edit), done("Renamed.")]
    ).run
    saved, requests = save(run)
    assert saved.status == "done" and not requests, saved.reason
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER))
    with zipfile.ZipFile(result.workspace / "t.xlsx") as book:
        assert b"Sums" in book.read("xl/workbook.xml") and b">1123<" in book.read("xl/worksheets/sheet1.xml")


def test_the_recipe_of_an_unchecked_run_is_never_verified(tmp_path):
    save(first_run(tmp_path, [python(LOAD + ADD + WRITE)], []))
    result, _ = repeat(put(tmp_path, "next.csv", SEPTEMBER), checks=["grep -q 1,123 report.md"])
    assert result.verdict == "unchecked" and "was not verified" in doubts(result)


def test_a_follow_up_after_a_restart_changes_one_assumption_with_no_retyping(tmp_path):
    cells = [
        python(f"{LOAD}{ADD}rate = 0.1\nopen('log.txt', 'a').write('once')"),
        python("tax = total * rate"),
    ]
    told = done("The tax is {{= tax}}.")
    result = followed_up(tmp_path, [*cells, told], [python("%rerun tax\nrate = 0.2"), told])
    assert result.answer == "The tax is 249." and (result.workspace / "log.txt").read_text() == "once"


def test_a_sentence_that_a_branch_chooses_is_not_said_to_be_the_same_in_every_run():
    script = "print('Amounts are net.', 'Some rows repeat.' if repeats else 'No row repeats.')"
    outcome = Outcome(True, "Amounts are net. No row repeats.", "")
    assert fixed.unchanging([outcome, outcome], [script]) == ["Amounts are net."]


def remarks_of(script, text):
    recipe = Recipe(manifest=Manifest(v=2, goal=""), script=script)
    table = Table(columns=(Column(name="region", type="text", counts={"North": 2, "South": 2}),))
    real, *trials = (Outcome(True, text.format(figure), "") for figure in ("772", "15", "45"))
    return list(fixed.remarks(recipe, [table], "", real, trials))


def test_a_remark_is_never_quoted_with_a_trials_figures_or_with_markup():
    script, text = "best = 'North'\nprint(f'Best is **{best}** with {top}.')", "Best is **North** with {}."
    assert remarks_of(script, text) == ["Best is North with 772."]


def test_a_computed_leader_is_not_called_fixed_because_another_sentence_types_it():
    script = "print(f'Best is {best} with {top}. As ever **North** leads.')"
    assert remarks_of(script, "Best is North with {}. As ever **North** leads.") == ["As ever North leads."]
