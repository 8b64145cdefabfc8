"""The options that Baton asks for, less those that a model's server has refused."""

import re
from typing import Any
from weakref import WeakKeyDictionary

from agents import Model, ModelSettings, OpenAIResponsesModel
from openai import BadRequestError, UnprocessableEntityError

from baton.models.servers import Served

_WANTED: dict[str, Any] = {
    "tool_choice": "required",
    "parallel_tool_calls": False,
    "include_usage": True,
    "store": False,
    # With nothing stored on the server, reasoning can only come back to it in this form.
    "response_include": ["reasoning.encrypted_content"],
}
_NAMED_IN_A_REFUSAL = {
    "tool_choice": re.compile(r"tool[_ ]?choice", re.IGNORECASE),
    "parallel_tool_calls": re.compile(r"parallel[_ ]tool[_ ]calls", re.IGNORECASE),
    "include_usage": re.compile(r"stream_options|include_usage"),
    "store": re.compile(r"\bstore\b"),
    "response_include": re.compile(r"encrypted[_ ]content|['\"]include['\"]", re.IGNORECASE),
}

_refused: WeakKeyDictionary[Model, set[str]] = WeakKeyDictionary()


def options_for(model: Model, *, has_tools: bool) -> ModelSettings:
    left_out = _refused.get(model, set()) | (set() if has_tools else {"tool_choice"})
    wanted = {option: value for option, value in _WANTED.items() if option not in left_out}
    body = dict(model.endpoint.body) if isinstance(model, Served) else None
    return ModelSettings(**wanted, extra_body=body or None)


def drop_refused_option(model: Model, error: Exception, sent: ModelSettings) -> bool:
    """Stop asking this model for what the error complains of. True if the call is worth making again."""
    if not isinstance(error, BadRequestError | UnprocessableEntityError):
        return False
    named = {
        option
        for option, words in _NAMED_IN_A_REFUSAL.items()
        if getattr(sent, option) is not None and words.search(error.message)
    }
    if isinstance(model, OpenAIResponsesModel):
        named.discard("store")  # Responses keeps the conversation unless it is told not to.
    _refused.setdefault(model, set()).update(named)
    return bool(named)
