"""What a model gave, held to the item's text."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.events import Message, ToolCall
from milepost.features.batch import agreement, rules
from milepost.features.batch.asking import parts_of
from milepost.features.batch.cells import checked
from milepost.features.batch.forms import Form, Labels, Part
from milepost.features.batch.shape import Shape
from milepost.guest.text.days import days_in
from milepost.models.base import estimate_tokens
from milepost.tools.base import WrongArguments

NUMBER, TEXT, DATE = {"type": "number"}, {"type": "string"}, {"type": "string", "format": "date"}
CURRENCY = {"enum": ["EUR", "USD", "CAD", "CNY"]}
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "lines", "0"]), inner)
    ),
    max_leaves=8,
)


def cell(schema, value, text, quote=None):
    shape = Shape({"properties": {"x": schema}})
    return checked(shape, {"values": {"x": value}, "quotes": {"x": quote}}, text, 0).head["x"]


@pytest.mark.parametrize(
    ("schema", "value", "text", "quote"),
    [
        (NUMBER, 1234.5, "Summe: 1.234,50 €", "Summe 1.234,50"),
        (NUMBER, 150, "Lamp 2 150.00", None),
        (NUMBER, "1,200", "合计：１２００元", None),
        (NUMBER, 35000, "金额 3.5万元", "金额 3.5万元"),
        (NUMBER, -40, "Credit (40.00)", None),
        (NUMBER, 20, "10-20 days", None),
        (DATE, "2026-03-04", "Issued 4th of March, 2026", None),
        (DATE, "2026-03-04", "开票日期：2026年3月4日", "开票日期：2026年3月4日"),
        (DATE, "2026-10-04", "am 4. Oktober 2026", None),
        (TEXT, "Acme Trading Ltd", "ACME  TRADING\nLTD.", "Acme Trading Ltd"),
        (CURRENCY, "EUR", "Total 5.00\nAll prices in €", "Total 5.00"),
        (CURRENCY, "CNY", "价税合计 ￥5.00", None),
        (NUMBER, 7, "The fee is, after all of that, 7 a day", "The fee is ... 7 a day"),
    ],
)
def test_a_right_value_is_not_doubted_for_how_it_is_written(schema, value, text, quote):
    found = cell(schema, value, text, quote)
    assert (found.doubt, found.value is None, found.span is None) == ("", False, False)


@pytest.mark.parametrize(
    ("schema", "value", "text", "quote", "doubt"),
    [
        (NUMBER, 120, "Total 1,120.00", "120.00", "no_passage"),
        (NUMBER, 120, "Total 1,120.00", None, "not_in_passage"),
        (NUMBER, 100, "Total 100.40", None, "not_in_passage"),
        (NUMBER, 100, "Net 100\nTotal 120", "Total 120", "not_in_passage"),
        (NUMBER, 120, "Total 120", "Amount due 120", "no_passage"),
        (NUMBER, "many", "many", None, "misfit"),
        (DATE, "2026-04-04", "Issued 4 March 2026", None, "not_in_passage"),
        (DATE, "2026-02-30", "2026-02-30", None, "misfit"),
        (TEXT, "INV-10", "INV-101", None, "not_in_passage"),
        (CURRENCY, "USD", "Total €5", "Total €5", "not_in_passage"),
        (CURRENCY, "USD", "Total $5 CAD", None, "not_in_passage"),
        ({"enum": ["a", "b"]}, "c", "text", None, "misfit"),
    ],
)
def test_a_value_that_is_not_there_is_left_empty(schema, value, text, quote, doubt):
    found = cell(schema, value, text, quote)
    assert found.value is None and found.doubt in (
        doubt,
        "not_in_passage" if doubt == "no_passage" else doubt,
    )


@pytest.mark.parametrize(("value", "text"), [(40, "Total: -40.00"), (-40, "Total: 40.00")])
def test_a_flipped_sign_is_doubted(value, text):
    assert cell(NUMBER, value, text).doubt == "sign"


@given(JSON, JSON, st.text(max_size=40))
def test_no_reply_breaks_the_checks(values, quotes, text):
    lines = {"type": "array", "items": {"properties": {"a": {"type": "integer"}, "b": DATE}}}
    shape = Shape(
        {"properties": {"a": NUMBER, "b": {"type": "array"}, "0": {"type": "boolean"}, "lines": lines}}
    )
    for _, each in checked(shape, {"values": values, "quotes": quotes}, text, 0).cells():
        assert each.span is None or 0 <= each.span[0] <= each.span[1] <= len(text)


@given(
    st.dates(date(1950, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%d.%m.%y", "%m/%d/%Y", "%Y%m%d", "%b %d, %Y", "%d-%b-%y"]),
)
def test_a_day_is_found_in_prose(day, form):
    assert day in [found for found, *_ in days_in(f"Due on {day.strftime(form)}, net.")]


@given(st.text("ab 中\n", max_size=300), st.integers(4, 30))
def test_the_parts_of_an_item_lose_nothing_and_fit(text, most):
    parts = parts_of(text, most)
    assert "".join(part.text for part in parts) == text
    assert all(estimate_tokens(p.text) <= most and text.startswith(p.text, p.offset) for p in parts)


def test_a_schema_with_references_and_nulls_gives_plain_columns():
    line = {"properties": {"total": {"anyOf": [NUMBER, {"type": "null"}]}}}
    properties = {
        "seller": {"properties": {"name": TEXT}},
        "total": NUMBER,
        "lines": {"items": {"$ref": "#/$defs/L"}},
    }
    shape = Shape({"properties": properties, "$defs": {"L": line}})
    assert [(f.name, f.type) for f in shape.fields] == [
        ("seller.name", "string"),
        ("total", "number"),
        ("lines.total", "number"),
    ]


@pytest.mark.parametrize(
    "rule", ["net +", "net + tax = total", "net.real = 1", "print(net) = 1", "net ** 9 = 1", "net"]
)
def test_a_rule_that_is_no_plain_arithmetic_is_refused(rule):
    with pytest.raises(WrongArguments, match="cannot be read"):
        rules.parsed(rule, Shape({"properties": {"net": NUMBER, "total": NUMBER}}))


def test_a_reply_that_repeats_or_invents_ids_fills_no_row_wrongly():
    form, parts = Form("Read.", Shape({"properties": {"x": TEXT}}), None, parts=False), [*map(Part, "abc")]
    a, b, c = (line.split('"')[1] for line in form.request(parts, 99).messages[0].text.split("\n"))
    entries = [
        {"id": name, "values": {"x": x}} for name, x in ((c, "c"), (a, "a"), (a, "b"), ("1", "a"), (c, "c"))
    ]
    reply = Message(
        role="assistant", calls=(ToolCall(id="", name="give_items", arguments={"items": [*entries, b]}),)
    )
    assert form.answers(parts, reply) == {parts[2]: {"values": {"x": "c"}, "quotes": None}}


def test_the_embedded_model_only_chooses_labels_and_is_asked_in_another_way_the_second_time():
    shape = Shape({"properties": {"mood": {"enum": ["good", "bad"]}, "urgent": {"type": "boolean"}}})
    first, second, parts = (
        Labels("Judge.", shape, None),
        Labels("Judge.", shape, None, again=True),
        [Part("a")],
    )
    assert first.request(parts, 9).steering.grammar == 'root ::= ("good" | "bad") "; " ("yes" | "no")'
    assert "good or bad" in first.system and "bad or good" in second.system
    given = second.answers(parts, Message(role="assistant", text="good; no"))
    assert given[parts[0]]["values"] == {"mood": "good", "urgent": False}
    assert first.answers(parts, Message(role="assistant", text="go")) == {}


def test_the_interval_is_wilsons():
    assert agreement.interval(20, 20) == pytest.approx((0.839, 1), abs=1e-3)
    assert agreement.interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
