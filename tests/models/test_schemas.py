import json
from copy import deepcopy

import pytest

from baton.models.schemas import portable

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
BY_NAME = {"type": "object", "properties": {"name": TEXT, "key": TEXT}, "required": ["name", "key"]}
BY_NUMBER = {"properties": {"number": NUMBER, "key": NUMBER}, "required": ["number", "key"]}
ALL_FIELDS = {"name": TEXT, "key": {"anyOf": [TEXT, NUMBER]}, "number": NUMBER}


def test_the_limits_of_a_strict_schema_become_words_and_fields_named_like_them_stay():
    facts = {"type": "array", "items": {"$ref": "#/$defs/Line"}, "maxItems": 4, "description": "Facts."}
    schema = {"properties": {"title": facts, "pattern": TEXT}, "$defs": {"Line": TEXT | {"maxLength": 9}}}
    original = deepcopy(schema)
    line = TEXT | {"description": "(maxLength: 9)"}
    described = {"type": "array", "items": line, "description": "Facts. (maxItems: 4)"}
    assert portable(schema, strict=True) == {
        "type": "object",
        "properties": {"title": described, "pattern": TEXT},
    }
    assert schema == original


@pytest.mark.parametrize(
    ("keyword", "required"), [("anyOf", ["key"]), ("oneOf", ["key"]), ("allOf", ["name", "key", "number"])]
)
def test_alternatives_at_the_top_become_one_object(keyword, required):
    schema = {keyword: [{"$ref": "#/definitions/a"}, BY_NUMBER], "definitions": {"a": BY_NAME}}
    assert portable(schema, strict=False) == {
        "type": "object",
        "properties": ALL_FIELDS,
        "required": required,
    }


@pytest.mark.parametrize("schema", [{}, {"properties": None}, {"anyOf": [True]}, {"$ref": "#/nowhere"}])
def test_a_schema_that_says_nothing_is_an_object(schema):
    assert portable(schema, strict=False) == {"type": "object", "properties": {}}


def test_references_that_loop_or_multiply_are_cut_short():
    levels = {
        str(n): {"properties": {name: {"$ref": f"#/$defs/{(n + 1) % 40}"} for name in "ab"}}
        for n in range(40)
    }
    written = json.dumps(portable({"$ref": "#/$defs/0", "$defs": levels}, strict=False))
    assert "$ref" not in written
    assert len(written) < 20_000


def test_a_basic_schema_has_only_keywords_that_every_server_knows():
    fields = {"kind": {"const": "a"}, "tags": {"type": ["array", "null"], "default": []}}
    assert portable({"properties": fields, "additionalProperties": False}, strict=False, basic=True) == {
        "type": "object",
        "properties": {"kind": {"enum": ["a"]}, "tags": {"type": "array", "items": {}}},
    }
