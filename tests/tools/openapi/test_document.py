import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml
from fastapi import FastAPI, UploadFile
from hypothesis import given
from hypothesis import strategies as st

from milepost.errors import UsageError
from milepost.tools.base import ToolError
from milepost.tools.openapi.document import Parameter, operations
from milepost.tools.openapi.request import fill_path, query_pairs

SHOP = Path(__file__).with_name("shop.yaml").read_text()
LIST, OBJECT = ["a", "b,c"], {"R": 1, "G": 2}


def schemas(text):
    return {each.name: each.schema() for each in operations(text, "spec")}


def test_yaml_keeps_norway_and_dates_as_text():
    assert schemas(SHOP)["getOrder"]["properties"]["country"] == {
        "enum": ["NO", "SE"],
        "default": "2024-01-31",
    }


def test_a_cycle_is_cut_and_read_only_fields_are_not_asked_for():
    body = schemas(SHOP)["createOrder"]["properties"]["body"]
    assert body["required"] == ["title"] and list(body["properties"]) == ["title", "parts"]
    assert "Order" in body["properties"]["parts"]["items"]["description"]


def test_schemas_that_all_refer_to_each_other_stay_small():
    fields = {f"f{n}": {"$ref": f"#/components/schemas/S{n}"} for n in range(40)}
    body = {"content": {"application/json": {"schema": fields["f0"]}}}
    document = {
        "openapi": "3.1.0",
        "paths": {"/a": {"post": {"requestBody": body}}},
        "components": {"schemas": {f"S{n}": {"properties": fields} for n in range(40)}},
    }
    schema = schemas(json.dumps(document))["post_a"]
    assert len(json.dumps(schema)) < 200_000 and len(schema["properties"]["body"]["properties"]) == 40


def test_a_document_written_by_fastapi_is_read():
    app = FastAPI()

    @app.post("/scans/{shelf}", operation_id="upload")
    def upload(shelf: int, pages: list[UploadFile], note: str | None = None): ...

    (operation,) = operations(json.dumps(app.openapi()), "spec")
    assert operation.required() == ["shelf", "body"] and operation.body.file_fields == ("pages",)


@pytest.mark.parametrize(
    ("place", "style", "explode", "value", "text"),
    [
        ("query", "form", True, LIST, "c=a&c=b%2Cc"),
        ("query", "form", False, LIST, "c=a,b%2Cc"),
        ("query", "form", True, OBJECT, "R=1&G=2"),
        ("query", "form", False, OBJECT, "c=R,1,G,2"),
        ("query", "form", True, False, "c=false"),
        ("query", "spaceDelimited", False, LIST, "c=a%20b%2Cc"),
        ("query", "pipeDelimited", False, LIST, "c=a%7Cb%2Cc"),
        ("query", "deepObject", True, OBJECT, "c%5BR%5D=1&c%5BG%5D=2"),
        ("query", "json", False, [1], "c=%5B1%5D"),
        ("path", "simple", True, OBJECT, "R=1,G=2"),
        ("path", "simple", False, LIST, "a,b%2Cc"),
        ("path", "label", True, LIST, ".a.b%2Cc"),
        ("path", "matrix", True, LIST, ";c=a;c=b%2Cc"),
        ("path", "matrix", False, OBJECT, ";c=R,1,G,2"),
    ],
)
def test_each_style_is_written_as_the_server_expects(place, style, explode, value, text):
    parameter = Parameter("c", "c", place, True, style, explode)
    assert (
        fill_path("{c}", [(parameter, value)]) if place == "path" else "&".join(query_pairs(parameter, value))
    ) == text


@given(st.text("./\\%2eF?#{}c; 甲", max_size=8))
def test_a_path_argument_never_leaves_its_segment(value):
    with suppress(ToolError):
        _, first, middle, last = fill_path(
            "/a/{c}/z", [(Parameter("c", "c", "path", True, "simple", False), value)]
        ).split("/")
        assert (first, unquote(middle), last) == ("a", value, "z") and not {"?", "#"} & set(middle)
        assert value not in ("", ".", "..")


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@pytest.mark.parametrize(
    "junk", [None, 3, "x", [[]], {"$ref": "#/paths"}, {"$ref": "#/nowhere"}, {"$ref": 1}]
)
def test_any_damaged_part_is_read_or_refused_in_one_line(junk):
    document = json.loads(json.dumps(yaml.safe_load(SHOP), default=str))
    for holder, key in list(places(document)):
        kept, holder[key] = holder[key], junk
        try:
            assert json.dumps(schemas(json.dumps(document)))
        except UsageError as error:
            assert "\n" not in str(error)
        holder[key] = kept
