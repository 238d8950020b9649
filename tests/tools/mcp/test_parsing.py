import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost import secrets
from milepost.errors import UsageError
from milepost.tools.mcp import forms
from milepost.tools.mcp.servers import Server, parse_servers

FORM = {
    "properties": {
        "name": {"type": "string"},
        "seats": {"type": "integer", "minimum": 1, "default": 1},
        "class": {"type": "string", "oneOf": [{"const": "First"}, {"const": "Second"}]},
        "meals": {"type": "array", "items": {"enum": ["lunch", "tea"]}},
    },
    "required": ["name"],
}


@pytest.mark.parametrize(
    ("answer", "values"),
    [
        ("name=Li; Wei; seats=2", {"name": "Li; Wei", "seats": 2}),
        ("name：李伟，class：first", {"name": "李伟", "seats": 1, "class": "First"}),
        ('{"name": "Li", "meals": ["tea", "lunch"]}', {"name": "Li", "seats": 1, "meals": ["tea", "lunch"]}),
        ("Decline", None),
        ("The user gave no answer.", None),
    ],
)
def test_an_answer_in_plain_words_fills_the_form(answer, values):
    assert forms.values(answer, FORM) == values


@pytest.mark.parametrize("answer", ["Li", "seats=2", "name=Li; seats=0", "name=Li; class=Third"])
def test_an_answer_that_does_not_fit_is_not_passed_on(answer):
    with pytest.raises(ValueError):
        forms.values(answer, FORM)


def test_no_is_never_taken_for_consent():
    assert forms.values("no", {}) is None and forms.values("yes", {}) == {}
    assert forms.values("no", {"properties": {"sure": {"type": "boolean"}}}) == {"sure": False}


@given(st.lists(st.sampled_from(["name=", "seats=", "meals=", ";", ",", "1", "{"]) | st.text(max_size=4)))
def test_any_answer_is_read_or_refused(pieces):
    with suppress(ValueError):
        values = forms.values("".join(pieces), FORM)
        assert values is None or isinstance(values["seats"], int)


ANY = st.recursive(
    st.none() | st.integers() | st.sampled_from(["${", "${A:-b}", "http://x"]) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(list(Server.model_fields)), ANY, max_size=3) | ANY)
def test_any_entry_is_read_or_refused_in_one_line(entry):
    with suppress(UsageError):
        for server in parse_servers(json.dumps({"mcpServers": {"a": entry}}), "mcp.json").values():
            assert server.command or server.url
            server.filled_in("a")


def test_credentials_written_into_the_file_are_masked_too():
    Server(command="x", args=["--api-key", "literal-one", "postgres://me:literal-two@db/x"]).filled_in("a")
    Server(url="http://x/?token=literal-three", headers={"Authorization": "Bearer literal-four"}).filled_in(
        "a"
    )
    assert "literal" not in secrets.redact("literal-one literal-two literal-three literal-four")
