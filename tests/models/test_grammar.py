from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from baton.models.grammar import LONGEST_BODY, LONGEST_STRING, MOST_ITEMS, arguments_of, grammar
from baton.models.in_process import Offer


class Fact(BaseModel):
    text: str
    passage: int = Field(ge=1, le=9)


class Note(BaseModel):
    title: str = Field(max_length=10)
    body: str
    risk: Literal["low", "high"]
    facts: list[Fact]
    to: str | None


VALIDATOR = Draft202012Validator(
    grammar([Offer("note", "", Note.model_json_schema()), Offer("stop", "", {})])
)
FACT = {"text": "Ships freight.", "passage": 2}
NOTE = {"title": "Hi", "body": "x" * LONGEST_BODY, "risk": "low", "facts": [FACT], "to": None}


def test_each_offer_can_be_called_with_its_own_arguments_only():
    assert VALIDATOR.is_valid({"tool": "note", "arguments": NOTE})
    assert VALIDATOR.is_valid({"tool": "stop", "arguments": {}})
    assert not VALIDATOR.is_valid({"tool": "stop", "arguments": NOTE})
    assert not VALIDATOR.is_valid({"tool": "send", "arguments": {}})


@pytest.mark.parametrize(
    "change",
    [
        {"title": "x" * 11},
        {"risk": "none"},
        {"facts": [FACT | {"passage": 0}]},
        {"facts": [FACT | {"passage": 10}]},
        {"body": "x" * (LONGEST_BODY + 1)},
        {"body": "Shall we talk? Or write? Shall"},
        {"to": "x" * (LONGEST_STRING + 1)},
        {"facts": [FACT | {"text": "x" * (LONGEST_STRING + 1)}]},
        {"facts": [FACT] * (MOST_ITEMS + 1)},
    ],
)
def test_the_schemas_bounds_are_kept_and_missing_ones_added(change):
    assert not VALIDATOR.is_valid({"tool": "note", "arguments": NOTE | change})


def test_a_schema_of_any_shape_is_bounded():
    fields = {
        "since": {"type": "integer", "minimum": 1_600_000_000},
        "tree": {"$ref": "#/definitions/node"},
        "anything": True,
        "maybe": {"type": ["string", "null"]},
    }
    node = {"type": "array", "items": {"$ref": "#/definitions/node"}}
    bounded = arguments_of(Offer("search", "", {"properties": fields, "definitions": {"node": node}}))
    Draft202012Validator(bounded).validate(
        {"since": 1_800_000_000, "tree": [[]], "anything": "a", "maybe": None}
    )
    assert bounded["properties"]["anything"] == {"type": "string", "maxLength": 300}
