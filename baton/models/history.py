"""Mends a run's history so that a strict server takes it."""

import re
from hashlib import sha256
from itertools import groupby
from string import ascii_letters, digits
from typing import Any, cast
from uuid import uuid4

from agents import TResponseInputItem
from pydantic_core import from_json

from baton.models.sdk import KEPT_FIELD

Item = dict[str, Any]

# Mistral takes no other form of id, and every other server takes this one.
_ID_LENGTH, _ID_ALPHABET = 9, ascii_letters + digits
_ID = re.compile(f"[{_ID_ALPHABET}]{{{_ID_LENGTH}}}")


def new_call_id() -> str:
    return _call_id(uuid4().hex)


def _call_id(given: str) -> str:
    if _ID.fullmatch(given):
        return given
    digest = sha256(given.encode()).digest()[:_ID_LENGTH]
    return "".join(_ID_ALPHABET[byte % len(_ID_ALPHABET)] for byte in digest)


def sendable(history: list[TResponseInputItem]) -> list[TResponseInputItem]:
    """With arguments that are JSON, and call ids of the one form, whatever an earlier release stored."""
    items = [
        _with_valid_arguments(item) | ({"call_id": _call_id(item["call_id"])} if "call_id" in item else {})
        for item in cast(list[Item], history)
    ]
    return cast(list[TResponseInputItem], items)


def by_model(item: Item) -> bool:
    return item.get("type") in ("reasoning", "function_call") or item.get("role") == "assistant"


def given_by(source: str, item: Item) -> Item:
    """What was kept with the item for the model that gave it, if that is the one `source` stands for."""
    kept = item.get(KEPT_FIELD) or {}
    return kept if kept.get("source") == source else {}


def for_responses(history: list[Item], source: str) -> list[Item]:
    items: list[Item] = []
    for answered, run in groupby(history, by_model):
        group = list(run)
        items += _mended(group, source) if answered else group
    return [{k: v for k, v in item.items() if k != KEPT_FIELD and v is not None} for item in items]


def _mended(answer: list[Item], source: str) -> list[Item]:
    """Reasoning goes back to its own model, whole and with the item that it led to, or not at all."""
    thoughts = [item for item in answer if item.get("type") == "reasoning"]
    usable = all(thought.get("encrypted_content") and given_by(source, thought) for thought in thoughts)
    if thoughts and answer[-1] is not thoughts[-1] and usable:
        return answer
    return [_without_id(item) for item in answer if item.get("type") != "reasoning"]


def _without_id(item: Item) -> Item:
    """An item's id makes the server look for the reasoning that came with it."""
    if item.get("type") == "function_call":
        return {field: value for field, value in item.items() if field != "id"}
    if isinstance(content := item.get("content"), list):
        return {"role": "assistant", "content": "".join(part.get("text", "") for part in content)}
    return item


def _with_valid_arguments(item: Item) -> Item:
    if item.get("type") != "function_call" or _is_json_object(item["arguments"]):
        return item
    return item | {"arguments": "{}"}


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(from_json(text, allow_inf_nan=False), dict)
    except ValueError:
        return False
