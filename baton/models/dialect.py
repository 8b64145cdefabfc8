"""How servers differ: what each wants changed in a request, and how each counts tokens.

A request starts with as little as will do. What cannot suit every server is learnt from a refusal,
by the words listed here. No rule looks at a model's name, which behind a gateway says nothing.

The SDK's any-llm and LiteLLM models import more slowly and would still need most of these rules. After the
SDK, Baton's code imports in 0.09 s of CPU, any-llm 1.40 in 1.05 s and LiteLLM 1.115 in 2.43 s (medians of
three). Each, with default settings, was asked for a tool call and a second call on six imitated servers:
DeepSeek, Kimi, OpenRouter, DashScope, and Gemini and Azure as plain compatible servers. Baton passed all,
LiteLLM DeepSeek, and any-llm DeepSeek and Gemini, with its thinking uncounted. Their clients for providers'
native APIs were not tried.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

Body = dict[str, Any]


class Quirk(Enum):
    RESPONSES_ONLY = auto()
    STREAMS_ONLY = auto()
    NEVER_STREAMS = auto()
    NO_TOOL_CHOICE = auto()
    NO_PARALLEL_OPTION = auto()
    NO_STREAM_OPTIONS = auto()
    NO_INCLUDE = auto()
    NO_STRICT = auto()
    BASIC_SCHEMAS = auto()
    NEEDS_MAX_TOKENS = auto()
    NEEDS_SIGNATURE = auto()
    NEEDS_REASONING = auto()
    NO_REASONING_BACK = auto()
    NEEDS_CONTENT = auto()
    NEEDS_RESULT_NAME = auto()
    NO_SYSTEM_ROLE = auto()
    ROLES_ALTERNATE = auto()


Dialect = frozenset[Quirk]


@dataclass(frozen=True)
class _Rule:
    """`words` show the quirk in the refusal of a request that had the field `sent`, and not `unsent`."""

    quirk: Quirk
    words: str
    sent: str = "model"
    unsent: str = ""

    def fits(self, reason: str, body: Body) -> bool:
        return (
            self.sent in body
            and self.unsent not in body
            and bool(re.search(self.words, reason, re.IGNORECASE))
        )


_MISSING = r"(missing|required|must be (passed|provided|set|included|preserved))"
_UNWANTED = (
    r"(unsupported|not (supported|permitted|allowed)|unknown|unrecognized|unexpected|extra|remove|invalid)"
)
_REASONING = (
    r"(reasoning_(content|details)|\.reasoning\b|['\"`]reasoning['\"`]|thinking_blocks|extra_content)"
)


def _both(one: str, other: str) -> str:
    return rf"^(?=.*{one}).*{other}"


# The first group with a rule that fits is taken. A refusal may name several fields of one group.
_RULES = [
    [
        # Recent GPT models, on Azure or a gateway.
        _Rule(
            Quirk.RESPONSES_ONLY,
            r"/responses\b|responses['\"`]? (api|endpoint)|chatCompletion operation does not work",
            "messages",
        )
    ],
    [
        # DashScope's open Qwen3 models, and QwQ.
        _Rule(
            Quirk.STREAMS_ONLY,
            r"non-?stream|only supports? stream|stream\W* must be (set to )?\W?true|must have \W?stream"
            r"|enable the stream|streaming is required",
            unsent="stream",
        ),
        _Rule(Quirk.NO_STREAM_OPTIONS, r"stream_options|include_usage", "stream_options"),
        _Rule(Quirk.NO_TOOL_CHOICE, r"tool[_ ]?choice|function calling mode", "tool_choice"),
        # OpenRouter does not say which parameter no provider takes.
        _Rule(
            Quirk.NO_PARALLEL_OPTION,
            r"parallel[_ ]tool[_ ](calls|use)|can handle the requested parameters",
            "parallel_tool_calls",
        ),
        _Rule(Quirk.NO_INCLUDE, r"encrypted[_ ]content|['\"`.]include\b", "include"),
        _Rule(Quirk.NO_STRICT, r"\bstrict\b|grammar is too large|schema is too complex", "tools"),
        _Rule(Quirk.NEEDS_MAX_TOKENS, _both("max_tokens", _MISSING), "messages", "max_tokens"),
        # Gemini 3 and Kimi want reasoning even with a call that another model made.
        _Rule(Quirk.NEEDS_SIGNATURE, _both(r"thought[_ ]?signature", _MISSING), "messages"),
        _Rule(Quirk.NEEDS_REASONING, _both("reasoning_content", _MISSING), "messages"),
        # Gemini behind some gateways, and gpt-oss on Groq.
        _Rule(Quirk.NEEDS_RESULT_NAME, r"function_response\.name|tools should have a name", "messages"),
        # Mistral, and the chat templates of many open models.
        _Rule(
            Quirk.ROLES_ALTERNATE,
            r"must alternate|unexpected role|successive user|consecutive (user|assistant)",
            "messages",
        ),
        _Rule(
            Quirk.NO_SYSTEM_ROLE,
            r"system (role|messages?|prompts?) (is |are )?not supported|does not support \W?system"
            r"|developer instruction is not enabled",
            "messages",
        ),
    ],
    [
        # Groq and Cerebras give reasoning in fields that they may refuse to take back.
        _Rule(Quirk.NO_REASONING_BACK, _both(_REASONING, _UNWANTED), "messages"),
        _Rule(
            Quirk.NEEDS_CONTENT,
            _both(r"\bcontent\b", f"({_MISSING}|expected a string|no attribute)"),
            "messages",
        ),
        _Rule(
            Quirk.BASIC_SCHEMAS,
            r"invalid (json )?schema|function_?declarations|input_schema|function\.parameters",
            "tools",
        ),
        # OpenAI, for an organisation that is not verified, and older llama.cpp with tools.
        _Rule(
            Quirk.NEVER_STREAMS,
            r"verified to stream|tools with stream|not support\w* (with |in )?\W?stream"
            r"|stream(ing)?\W* (mode )?(is )?(not|does not) support",
            "stream",
        ),
    ],
]


def quirks_in(reason: str, body: Body, dialect: Dialect) -> Dialect:
    """The quirks that a refusal of `body` shows, beyond the `dialect` that it was written in."""
    for group in _RULES:
        if found := frozenset(rule.quirk for rule in group if rule.fits(reason, body)) - dialect:
            return found
    return frozenset()


def usage_in(reported: object) -> Body | None:
    """The tokens that are billed, in the Responses API's terms, from any server's way of counting."""

    def count(*paths: str) -> int:
        return max(_count(reported, path) for path in paths)

    read, written = count("prompt_tokens", "input_tokens"), count("completion_tokens", "output_tokens")
    total = count("total_tokens")
    # Anthropic counts its cache beside the prompt. Gateways pass that on, or add it in.
    cache = count("cache_read_input_tokens") + count("cache_creation_input_tokens")
    if cache > read or total == read + cache + written:
        read += cache
    # Gemini and xAI leave thinking out of the completion. It shows in the total, whoever counts it where.
    thought = count(
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "reasoning_tokens",
    )
    if read and total > read + written:
        written = total - read
    elif thought > written:
        written += thought
    if not read + written:
        return None
    cached = count(
        *("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cached_tokens"),
        *("prompt_cache_hit_tokens", "cache_read_input_tokens", "num_cached_tokens"),
    )
    counts = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    return counts | {"input_tokens_details": {"cached_tokens": min(cached, read)}}


def _count(value: object, path: str) -> int:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 10**12 else 0
