"""A typed result from a small model. The model is scripted; the kernel is real."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from milepost.features.small import fields
from milepost.features.small.results import Printout, Shown
from tests.engine.small.playing import NO_AUDIT, script
from tests.support.runs import last_text
from tests.support.scripted import say

NUMBER, TEXT = {"type": "number"}, {"type": "string"}
GOAL = "Find the lowest and highest amounts."
NAMED = script("print('low:', df.amount.min())\nprint(f'High: {df.amount.max():.2f}')")
BARE = script("print(df.amount.min(), df.amount.max())")


def schema(**properties):
    return json.dumps({"type": "object", "properties": properties, "required": list(properties)})


RANGE = schema(low=NUMBER, high=NUMBER)


def printout(*pairs):
    return Printout(values=[Shown(kind="single", label=label, rows=[[cell]]) for label, cell in pairs])


@pytest.mark.parametrize(
    ("rules", "label", "cell", "value"),
    [
        (NUMBER, "", "The total is 1,204.5.", 1204.5),
        (NUMBER, "", "3 of 4", None),
        ({"type": "integer"}, "X (rows)", 4.0, 4),
        ({"type": "integer"}, "x", 4.5, None),
        ({"enum": ["rising", "not rising"]}, "", "Sales are not rising.", "not rising"),
        ({"enum": ["rising", "falling"]}, "", "rising, then falling", None),
        ({"enum": ["yes", "no"]}, "x", False, "no"),
        ({"type": "boolean"}, "x", "Yes", True),
        (TEXT, "x", "007", "007"),
        ({"type": ["number", "string"]}, "x", "2024-08-11", "2024-08-11"),
        ({"type": ["number", "string"]}, "", "x (2.6)", 2.6),
        (TEXT, "", "Room 12", "Room 12"),
        (TEXT, "x", None, None),
        (TEXT, "Anderson", 41.5, None),
    ],
)
def test_a_field_takes_only_a_printed_value_of_its_kind(rules, label, cell, value):
    assert fields.known(fields.fields_of(schema(x=rules)), printout((label, cell))) == [value]


@pytest.mark.parametrize(("reply", "value"), [('{"x": 2.5}', 2.5), ('{"x": 2.6}', None), ("2.5", None)])
def test_the_model_only_chooses_among_printed_values(reply, value):
    shown = printout(("rows", 10), ("", 2.5))
    assert fields.chosen(fields.fields_of(schema(x=NUMBER)), shown, reply) == [value]


def test_one_row_of_a_longer_series_is_not_taken_for_the_answer():
    shown = Printout(values=[Shown(kind="series", label="city", rows=[["Oslo"], ["Lund"]])])
    assert fields.known(fields.fields_of(schema(city=TEXT)), shown) == [None]


async def test_named_values_fill_the_fields_with_no_request_and_are_confirmed_one_by_one(play):
    as_a_dict = script("{'high': df.amount.max(), 'low': df.amount.min()}")
    stopped, _ = await play(GOAL, [NAMED, as_a_dict], output_schema=RANGE)
    assert (stopped.output, stopped.verified) == ({"low": 10.5, "high": 31}, True)


async def test_values_that_the_model_placed_are_not_confirmed_by_the_same_numbers(play):
    replies = [BARE, say('{"low": 31.0, "high": 10.5}'), BARE, BARE]
    stopped, requests = await play(GOAL, replies, output_schema=RANGE)
    assert "after its name" in last_text(requests[3]) and stopped.verdict == "unchecked"


async def test_a_script_that_prints_no_value_for_a_field_goes_back(play):
    replies = [script("print('low:', df.amount.min)"), NAMED]
    stopped, requests = await play(GOAL, replies, output_schema=RANGE, **NO_AUDIT)
    assert "not the answer" in last_text(requests[1]) and stopped.output["low"] == 10.5


async def test_the_model_writes_a_result_that_has_more_than_plain_fields(play):
    replies = [script("print(df.amount.tolist())"), say('{"all": [10.5, 20, 31]}')]
    stopped, requests = await play(
        "List the amounts.", replies, output_schema=schema(all={"type": "array"}), **NO_AUDIT
    )
    assert '"array"' in last_text(requests[1]) and stopped.output == {"all": [10.5, 20, 31]}


CELLS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=6)
    | st.sampled_from(["1e999", "-.5", "9" * 5000])
)
RULES = st.sampled_from(
    [NUMBER, TEXT, {"type": "integer"}, {"enum": ["a", ""]}, {"type": ["boolean", "number"]}]
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(RULES, st.lists(st.tuples(st.sampled_from(["", "x"]), CELLS), max_size=3), st.text())
def test_no_printout_or_reply_breaks_the_filling(rules, pairs, reply):
    wanted, shown = fields.fields_of(schema(x=rules)), printout(*pairs)
    json.loads(fields.written(wanted, fields.chosen(wanted, shown, reply)), parse_constant=pytest.fail)
    assert "\n" not in fields.grammar(wanted, shown)
