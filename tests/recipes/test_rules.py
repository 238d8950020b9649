"""The rules that need no sandbox."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.errors import MilepostError
from milepost.features.recipes import fixed, months
from milepost.features.recipes.blanks import filled
from milepost.features.recipes.code import python_in
from milepost.features.recipes.drift import compare
from milepost.features.recipes.format import Input, Manifest, Parameter, Recipe
from milepost.features.recipes.inputs import File, assign
from milepost.features.recipes.questions import chosen
from milepost.features.recipes.sandbox import Outcome
from milepost.features.recipes.shapes import Column, Shape, Table
from milepost.features.recipes.shelf import Shelf


def table(rows=40, **columns):
    listed = tuple(Column(name=name, **{"type": "number", **facts}) for name, facts in columns.items())
    return Shape(kind="table", tables=(Table(rows=rows, columns=listed),))


def recipe(script, month="2026-08"):
    parameters = {"month": Parameter(kind="month", value=month)}
    return Recipe(manifest=Manifest(v=1, goal="g", parameters=parameters), script=script)


@pytest.mark.parametrize(
    ("august", "january"),
    [
        ("August 2026 against July 2026", "January 2027 against December 2026"),
        ("2026年8月，八月，18月", "2027年1月，一月，18月"),
        ("d >= '2026-08-01' and d < '2026-09-01'", "d >= '2027-01-01' and d < '2027-02-01'"),
        ("august = 1; save('august-report.md')", "august = 1; save('january-report.md')"),
        ("(d.dt.month == 8) & (d.dt.year == 2026)", "(d.dt.month == 1) & (d.dt.year == 2027)"),
        ("Jan Feb Mar Apr May Jun Jul Aug Sep", "Jan Feb Mar Apr May Jun Jul Aug Sep"),
        ("August 31, 2026; date(2026, 8, 1); 08/15/2026", "January 31, 2027; date(2027, 1, 1); 01/15/2027"),
        ("Q3 2026 against Q2, 第三季度, since 2026-01-01", "Q1 2027 against Q4, 第一季度, since 2027-01-01"),
        ("Augusta sold 202608", "Augusta sold 202608"),
    ],
)
def test_the_month_moves_on_and_nothing_else_does(august, january):
    assert filled(recipe(months.with_blanks(august, (2026, 8))), {"month": "2027-01"}).script == january


@given(
    st.lists(
        st.sampled_from(["2026", "-08", "年", "8月", "May", "Aug", "ust", " ", "'", "{", "}", "1", ".md"])
    ),
    st.integers(1, 12),
)
def test_blanks_filled_with_their_own_month_give_the_text_back(pieces, number):
    text = "".join(pieces)
    assert filled(recipe(months.with_blanks(text, (2026, number)), f"2026-{number:02}"), {}).script == text


@pytest.mark.parametrize(
    ("april", "may"),
    [
        ("d <= '2026-04-30'; date(2026, 4, 30)", "d <= '2026-05-31'; date(2026, 5, 31)"),
        ("1–30 April, April 1-30, 30/04/2026, 4月1日至30日", "1–31 May, May 1-31, 31/05/2026, 5月1日至31日"),
        ("April 30%, 130 April, 30 days", "May 30%, 130 May, 30 days"),
    ],
)
def test_the_last_day_of_a_longer_month_is_not_left_out(april, may):
    assert filled(recipe(months.with_blanks(april, (2026, 4))), {"month": "2026-05"}).script == may


@given(st.text(max_size=40))
def test_any_name_gives_only_real_months(text):
    assert all(1 <= number <= 12 for _, number in months.mentioned(text, (2026, 8)))
    assert python_in(f"python -c {text}") is None or text.strip()


@pytest.mark.parametrize(
    ("answer", "choice"),
    [
        *((yes, "yes") for yes in ("1", " Yes. ", "是", "１")),
        *((no, "no") for no in ("2", "no", "否。", "")),
        *(
            (words, "")
            for words in ("Yes, convert it to net of VAT", "好像有区别", "no, use net", "12", "yesterday's")
        ),
    ],
)
def test_only_a_choice_counts_as_yes_or_no(answer, choice):
    assert chosen(answer, ("yes", "no")) == choice


@pytest.mark.parametrize(
    ("code", "numbers"),
    [
        ("DAYS = 21\nx = total / DAYS", [21]),
        ("x = total / (22 * 8)", [22]),
        ("late = age > 30\nprint('-' * 30)", []),
    ],
)
def test_only_a_number_that_scales_a_figure_may_count_days(code, numbers):
    assert list(fixed.day_counts(code)) == numbers


@pytest.mark.parametrize(
    ("code", "bound"),
    [
        *(
            (code, True)
            for code in ("df.iloc[3:122]", "ws['A4:H122']", "ws.iter_rows(max_row=122)", "range(4, 123)")
        ),
        *(
            (code, False)
            for code in (
                "df.head(10)",
                "text[:120]",
                "pd.read_excel(f, skiprows=found)",
                "savefig(f, dpi=119)",
            )
        ),
    ],
)
def test_a_row_number_near_the_end_of_the_table_is_found(code, bound):
    assert bool(list(fixed.row_numbers(code, table(119, sales={}).tables))) == bound


def test_a_new_currency_in_a_header_is_a_rename_and_a_new_case_is_not():
    expected = table(**{"Sales ($)": {}})
    assert not compare("f", expected, table(**{"sales_($)": {}})).changes
    assert [r.new for r in compare("f", expected, table(**{"Sales (€)": {}})).renames] == ["Sales (€)"]


def test_files_of_one_shape_go_by_their_names_or_else_with_a_doubt(tmp_path):
    shape = table(amount={})
    inputs = {key: Input(name=f"{key}-08.csv", shapes=(shape,)) for key in ("budget", "actual")}

    def matched(*names):
        return assign([File(name, tmp_path, name, shape) for name in names], inputs)

    by_name = matched("Actual 09.csv", "budget_09.csv")
    assert by_name["budget"].file.name == "budget_09.csv" and not by_name["budget"].fit.notes
    assert matched("1.csv", "2.csv")["budget"].fit.notes[0].doubt


def test_an_edit_that_breaks_a_recipe_is_named_and_can_be_rolled_back():
    shelf = Shelf()
    for script in ("print(1)", "print(2)"):
        shelf.store("r", recipe(script))
    manifest = shelf.folder_of("r") / "recipe.yaml"
    manifest.write_text(f"{manifest.read_text()}outputs: [../../outside]\n")
    with pytest.raises(MilepostError, match=r"outputs\.0"):
        shelf.get("r")
    assert shelf.roll_back("r") == 1 and shelf.get("r").script == "print(1)"
    shelf.folder_of("r").rename(shelf.folder / ".replaced-r")
    assert shelf.get("r").script == "print(1)" and shelf.store("r", recipe("print(3)")) == 3


def test_a_figure_is_never_compared_with_another_that_has_only_its_words():
    printed = "27   Brook  2026-03-21  11.3\n\n         sum  count\nBrook  296.9     17\nSeen: 41\nSeen: 45\n7 8190.66"
    named = Outcome(True, printed, "").named
    assert named == {"Brook sum": "296.9", "Brook count": "17"}
