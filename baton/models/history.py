"""Mends a run's history so that a strict server takes it."""

from itertools import groupby
from typing import Any, cast

from agents import TResponseInputItem
from pydantic_core import from_json

Item = dict[str, Any]


def sendable(history: list[TResponseInputItem]) -> list[TResponseInputItem]:
    items: list[Item] = []
    for by_model, run in groupby(cast(list[Item], history), _by_model):
        group = list(run)
        items += _mended(group) if by_model else group
    return cast(list[TResponseInputItem], items)


def _by_model(item: Item) -> bool:
    return item.get("type") in ("reasoning", "function_call") or item.get("role") == "assistant"


def _mended(answer: list[Item]) -> list[Item]:
    """Reasoning goes back whole and with the item that it led to, or not at all."""
    answer = [_with_valid_arguments(item) for item in answer]
    thoughts = [item for item in answer if item.get("type") == "reasoning"]
    if thoughts and answer[-1] is not thoughts[-1] and all(map(_self_contained, thoughts)):
        return answer
    return [_without_id(item) for item in answer if item.get("type") != "reasoning"]


def _self_contained(thought: Item) -> bool:
    # `provider_data` marks reasoning that came as plain text, through Chat Completions.
    return bool(thought.get("encrypted_content") or thought.get("provider_data"))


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
