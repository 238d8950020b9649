import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from milepost.features.small.agreement import agree, labelled
from milepost.features.small.dialogue import Attempt


def printed(text):
    return Attempt(code="print('Total sales', 'best')", output=text)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("1234.5678", "Total sales: 1,234.57", True),
        ("12", "12.4", False),
        ("-3.5", "3.5", False),
        ("best North", "North 71.5", True),
        ("North", "South", False),
        ("North 71.5", "South 71.5", False),
        ("True", "Yes", True),
        ("0", "   rep  sum\n0  Ann  311\n1  Bob  504", False),
        ("2025-03-01 00:00:00", "2025-03-02", False),
        ("Total sales in 2025: 7", "Total sales in 2025: 8", False),
        ("Total sales", "Total sales", False),
    ],
)
def test_results_are_compared_and_their_wording_is_not(one, other, same):
    assert agree(printed(one), printed(other), "What was sold in 2025?") == same


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("{'North': 1.5, 'South': 2}", ["north", "south"]),
        ("| North | 3 | 4 |", ["north", "north"]),
        ("71 were sold in the North", ["north"]),
        ("Northern 5", [""]),
        ("华东为12，华南为7", ["华东", "华南"]),
    ],
)
def test_a_number_goes_with_the_name_before_it(line, labels):
    assert ["".join(label) for _, _, label in labelled(line, {"north", "south", "华东", "华南"})] == labels


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(), st.text())
def test_agreement_goes_both_ways(one, other):
    assert agree(printed(one), printed(other), "") == agree(printed(other), printed(one), "")
