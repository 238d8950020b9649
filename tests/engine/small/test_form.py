import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from milepost.features.small import filling
from milepost.features.small.form import find_form

TWO_PRECISIONS = (
    'Answer format: @slope[s] @fit[f] where "s" is a number rounded to one decimal place, '
    'and "f" is a number rounded to 3 decimal places. Example: @slope[1.0]'
)
VERDICT = 'Answer format: @trend[t] where "t" is either "rising" or "not rising".'


def answer(task, output, reply=""):
    form = find_form(task)
    values = filling.from_reply(form, output, reply)
    return None if None in values else form.filled(values)


@pytest.mark.parametrize(
    ("task", "output", "filled"),
    [
        ("Answer in the form total=<number>.", "The total is 1,204.5.", "total=1204.5"),
        ("Give @a[x], @b[y]", "b: 2\na: np.float64(1.5)", "@a[1.5], @b[2]"),
        ('Reply as: {"city": "<name>", "n": <count>}', "city: Oslo\nn: 4", '{"city": "Oslo", "n": 4}'),
        ("Use this format:\nTop: <name>\nSum: <x> USD\n\nThanks", "top: Li\nsum: 3", "Top: Li\nSum: 3 USD"),
        ('Answer in the format "It weighs [number] kg" please', "12", "It weighs 12 kg"),
        (
            "按以下格式回答：地区：<名称>，总额：<数字>元。保留两位小数",
            "地区: 华东\n总额: 1.005",
            "地区：华东，总额：1.01元",
        ),
        (TWO_PRECISIONS, "slope: -0.04\nfit: 1.5e-30", "@slope[0.0] @fit[0.000]"),
        (VERDICT, "Sales are not rising.", "@trend[not rising]"),
        ("Output format: @ids[id1, id2, ...]", "ids: ['a', 'b']", "@ids[a, b]"),
        ("Output format: @ids[id1, id2, ...]", "ids: []", "@ids[]"),
        ("Output format: @code[text]", "code: 007", "@code[007]"),
        ("Give @low[a] @high[b] @top[c]", "low: 1.5 , high: 2 top: Li", "@low[1.5] @high[2] @top[Li]"),
        ("Give @low[a] @high[b]", "low (a): 1.5\nhigh (b): 2", "@low[1.5] @high[2]"),
        ("Give @mean[a] @log_mean[b]", "log_mean: 1, mean: 2", "@mean[2] @log_mean[1]"),
        ("Give @city[name]", "city: 29    San Jose\nName: city, dtype: str", "@city[San Jose]"),
        ("Give @total[number]", "7    12.5\ndtype: float64", "@total[12.5]"),
        ("Give @day[date]", "day: 9   2024-08-11\nName: d, dtype: datetime64[us]", "@day[2024-08-11]"),
        ("Give @p[number]", "/tmp/a.py:12: RuntimeWarning: 3 are few\n  p = f(x, 2)\n0.5", "@p[0.5]"),
        ('Give @even[e] where "e" is a boolean.', "even: False", "@even[False]"),
        ('Give @even[e] where "e" is a boolean, yes or no.', "Even? No.", "@even[no]"),
        ("Give @day[date]", "day: 2024-08-11 00:00:00", "@day[2024-08-11]"),
        ("Give @day[date]", "day: 2024-08-11T00:00:00.000", "@day[2024-08-11]"),
        ("Give @day[date]", "day: 2024-08-11 00:00:30", "@day[2024-08-11 00:00:30]"),
    ],
)
def test_the_template_is_kept_and_the_values_are_the_printed_ones(task, output, filled):
    assert answer(task, output) == filled


@pytest.mark.parametrize(
    "task",
    [
        "Format the column [price] as currency",
        "Plot df[col] and output it as png: see <https://example.com>",
        "Date format: YYYY-MM-DD. Then use data[x].",
        "Count the rows where a < 3 and b > 4. Output format: one sentence.",
        "日期格式：年月日。统计[销量]列",
    ],
)
def test_brackets_in_an_ordinary_task_are_not_a_template(task):
    assert find_form(task) is None


@pytest.mark.parametrize(
    ("reply", "filled"),
    [
        ("@mean[2.35]", "@mean[2.35]"),
        ("@2.35[2.35]", "@mean[2.35]"),
        ("The mean is 2.3.", "@mean[2.35]"),
        ("@mean[2.36]", None),
    ],
)
def test_the_model_only_chooses_among_printed_numbers(reply, filled):
    assert answer("Give @mean[number], to two decimal places", "10 rows\n2.3456", reply) == filled


def test_a_name_that_was_not_printed_is_refused():
    assert answer("Give @top[name]", "North 3\nSouth 2", "@top[North]") == "@top[North]"
    assert answer("Give @top[name]", "North 3\nSouth 2", "@top[West]") is None


def test_one_row_of_a_longer_series_is_not_taken_for_the_answer():
    assert answer("Give @city[name]", "city: 3    Oslo\n9    Lund\nName: city, dtype: str") is None


@pytest.mark.parametrize(
    "value",
    ["Result(statistic=0.5, pvalue=0.1)", "<bound method Series.max of 3>", "(3, 4", "top: Li", "Li    3"],
)
def test_how_python_shows_an_object_is_no_value(value):
    form = find_form("Give @top[name] @n[count]")
    assert filling.read_back(form, f"@top[{value}] @n[2]") is None
    assert filling.read_back(form, "@top[Li (Oslo)] @n[2]") == ["Li (Oslo)", "2"]


PIECES = st.lists(
    st.sampled_from(
        [*"[]<>{}\"'\n:.,\\ ", "@a[", "Answer format: ", "number", "where ", "1e999", "-0.5", "两位小数"]
    )
    | st.text(max_size=3)
).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(PIECES, PIECES, PIECES)
def test_no_task_output_or_reply_breaks_the_filling(task, output, reply):
    if form := find_form(f"Answer format: {task}"):
        assert len(filling.from_reply(form, output, reply)) == len(form.blanks)
        assert len(filling.read_back(form, reply) or form.blanks) == len(form.blanks)
        assert "\n" not in filling.grammar(form, output)
