"""Reading numbers, and the names of files, as people write them in English and Chinese."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.guest.text.numbers import index_of, numerals, rescaled, values
from milepost.guest.text.prose import figures
from milepost.messages import entries
from milepost.proof import literals
from milepost.proof.file_names import names_in


def traces(written, output):
    (stated,) = figures(written)
    return index_of(value for value, _ in values(output)).holds(stated.numeral.readings)


@pytest.mark.parametrize(
    "written",
    [
        *("1,234,567.89", "1.234.567,89", "1 234 567,89", "1'234'567.89", "12,34,567.89", "$1,234,568"),
        *(
            "1.2 million",
            "1.23M",
            "1,235k",
            "123.5万",
            "123.46 万元",
            "0.012亿",
            "１２３４５６８",
        ),
    ],
)
def test_a_figure_may_be_rounded_scaled_and_grouped_in_any_locale(written):
    assert traces(written, "total 1234567.891")
    assert not traces(written, "total 2469135.78")


@pytest.mark.parametrize(
    ("written", "output"), [("12.5%", "0.12473"), ("12 per cent", "12.3"), ("fell 4%", "-0.04")]
)
def test_a_percentage_may_come_from_a_share(written, output):
    assert traces(written, output)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "On 2026-03-31",
            "on 31 March 2026",
            "March 3rd, 2026",
            "in Q3 2025",
            "2026年3月31日",
            "at 14:30",
            "FY2024",
        ),
        *(
            "1. First",
            "## 2.1 Results",
            "Table 3 shows",
            "第 3 章",
            "（1）概述",
            "order #10482",
        ),
        *(
            "SKU-1042",
            "CVE-2025-10432",
            "v1.2.3",
            "=AGGREGATE(15,6,A1:A9/(B1:B9>0),1)",
            "sales_2024.csv",
            "https://x.test/a/4711",
            "as shown [12]",
            "`head(20)`",
        ),
    ],
)
def test_dates_list_numbers_identifiers_and_section_numbers_are_not_figures(text):
    assert [stated.numeral.text for stated in figures(text)] == []


@given(st.floats(0.01, 1e12), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_number_traces_to_itself_and_not_once_altered(number, decimals, marks):
    written = f"{number:,.{decimals}f}".translate(str.maketrans(",.", marks))
    (numeral,) = numerals(written)
    assert index_of([number]).holds(numeral.readings)
    assert next(numerals(rescaled(numeral, 1.07))).value != numeral.value


@given(st.text("0123456789.,%万亿kM-|`[]()/:# \n年月abc.md写到\"'<>=", max_size=80))
def test_no_text_breaks_a_reader(text):
    for stated in figures(text):
        assert text[stated.numeral.start : stated.numeral.end] == stated.numeral.text
    for suffix in (".py", ".sh", ".js", ""):
        assert all(value >= 0 for value in literals.stated(text, suffix))
    assert all(names_in(text, ["a.md"]))


@pytest.mark.parametrize(
    ("code", "suffix", "typed"),
    [
        ("print(42)", ".py", {42}),
        ("print(round(df.x.head(10).sum() * 100, 2))", ".py", set()),
        ("print(f'Top 5 in Q1: {x:.2f}'); open('a', encoding='utf-8')", ".py", set()),
        ("assert total == 1234.5", ".py", set()),
        ("print('Growth: 12%')", ".py", {12, 0.12}),
        ("cut -d, -f2 a.csv | head -n 5 | awk '{s+=$3} END {print s}'", ".sh", set()),
        ("cat > r.md <<EOF\nWe have 7 shops\nEOF", ".sh", {7}),
        ("python - <<'EOF'\nprint(len(rows[:3]))\nEOF", ".sh", set()),
    ],
)
def test_numbers_that_only_steer_code_are_not_typed_results(code, suffix, typed):
    assert literals.stated(code, suffix) == typed


HANDED_IN = ["sales.csv", "src/calc.py", "test_calc.py", "8月 销售.xlsx", "README.md"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Read sales.csv, write report.md and charts/top.png.", ["sales.csv", "report.md", "charts/top.png"]),
        ("Fix the bug in calc.py so that `test_calc.py` passes", ["src/calc.py", "test_calc.py"]),
        ("Build a page with Chart.js, like https://x.test/a.html", []),
        ("Write one file for each region, named <region>.csv", []),
        ("根据8月 销售.xlsx生成 月度报告.docx", ["8月 销售.xlsx", "月度报告.docx"]),
        ("把结果保存为result.json", ["result.json"]),
        ("分析sales.csv，写一份报告report.md", ["sales.csv", "report.md"]),
    ],
)
def test_the_files_that_a_text_names(text, names):
    assert names_in(text, HANDED_IN) == names


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a loss of -$1,204.50", -1204.5),
        ("| North | \u22124.2% |", -4.2),
        ("- 120 units", 120),
        ("pages 3-17", 17),
    ],
)
def test_a_figure_has_its_sign(text, value):
    assert list(figures(text))[-1].value == value


def test_every_doubt_is_of_a_kind_that_has_advice_and_a_button():
    kinds = {entry["doubt"] for entry in entries("note").values() if "doubt" in entry}
    assert (
        kinds
        and {f"{subject}.{kind}" for kind in kinds for subject in ("doubt", "button")} <= entries().keys()
    )


@pytest.mark.parametrize("header", ["An agent a month", "Month", "Customer ID"])
def test_no_name_of_a_column_hides_its_figures(header):
    assert [s.numeral.text for s in figures(f"| Year | {header} |\n|--|--|\n| 2024 | 16 |")] == ["16"]
