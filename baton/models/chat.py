"""Chat Completions: a run's history as messages, and a server's reply as the items of a response.

The SDK's own converter sends reasoning back only for some model names, and reads only OpenAI's forms.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from baton.models import faults
from baton.models.dialect import Dialect, Quirk
from baton.models.history import Item, by_model, given_by
from baton.models.sdk import KEPT_FIELD

Message = dict[str, Any]

# Fields that hold a model's reasoning, or the signature of it, and that its server needs back unchanged.
_MESSAGE_REASONING = (
    *("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"),
    *("reasoning_text", "reasoning_opaque", "extra_content"),
)
_CALL_REASONING = ("extra_content", "thought_signature", "provider_specific_fields")
# Google documents this value for a call that Gemini did not make.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}

# The opening tag may be in the prompt's template, and the closing one may never come.
_THINKING = re.compile(
    r"\A(?:.*?</(?:think|thinking|thought)>|\s*<(?:think|thinking|thought)>.*)\s*", re.DOTALL
)
# What leaks into a tool's name from the formats that GPT, Gemini and gpt-oss are trained on.
_AROUND_A_NAME = re.compile(r"^\s*(functions|default_api)[.:]|<\|.*")
_TOO_LONG = re.compile(r"length|max_(output_)?tokens|context_window", re.IGNORECASE)
_FILTERED = re.compile(
    r"content_filter|safety|recitation|sensitive|refusal|prohibited|blocklist", re.IGNORECASE
)
_FAILED = re.compile(r"error|malformed|insufficient_system_resource|abort", re.IGNORECASE)


def messages(instructions: str | None, history: list[Item], source: str, dialect: Dialect) -> list[Message]:
    """`source` stands for the model that is asked. It gets back its own reasoning, and no other's."""
    role = "user" if Quirk.NO_SYSTEM_ROLE in dialect else "system"
    result: list[Message] = [{"role": role, "content": instructions}] if instructions else []
    ids = _call_ids(history, source)
    for answered, items in groupby(history, by_model):
        if answered:
            result += _assistant(list(items), ids, source, dialect)
        else:
            result += (_told(item, ids) for item in items)
    if Quirk.NEEDS_RESULT_NAME in dialect:
        _name_results(result)
    return _alternating(result) if dialect & {Quirk.ROLES_ALTERNATE, Quirk.NO_SYSTEM_ROLE} else result


def _call_ids(history: list[Item], source: str) -> dict[str, str]:
    """A call that the server's reasoning refers to goes back under the id that the server gave it."""
    ids: dict[str, str] = {}
    for item in history:
        if (given := given_by(source, item).get("id")) and given not in ids.values():
            ids[item["call_id"]] = given
    return ids


def _told(item: Item, ids: dict[str, str]) -> Message:
    if item.get("type") == "function_call_output":
        call_id = ids.get(item["call_id"], item["call_id"])
        return {"role": "tool", "tool_call_id": call_id, "content": _text(item["output"]) or "(nothing)"}
    role = "system" if item["role"] == "developer" else item["role"]
    return {"role": role, "content": _text(item["content"])}


def _assistant(items: list[Item], ids: dict[str, str], source: str, dialect: Dialect) -> Iterator[Message]:
    text = "\n\n".join(filter(None, (_text(item["content"]) for item in items if "role" in item)))
    message: Message = {"role": "assistant"}
    if text.strip() or Quirk.NEEDS_CONTENT in dialect:
        message["content"] = text
    calls: list[Message] = []
    for item in items:
        given = {} if Quirk.NO_REASONING_BACK in dialect else given_by(source, item)
        message |= given.get("message", {})
        if item.get("type") == "function_call":
            # Gemini signs the first of its calls only, and that one may have been left out.
            signature = given.get("call") or ({} if calls else given.get("first_call", {}))
            function = {"name": item["name"], "arguments": item["arguments"]}
            call_id = ids.get(item["call_id"], item["call_id"])
            calls.append({"id": call_id, "type": "function", "function": function} | signature)
    if calls:
        message["tool_calls"] = calls
        if Quirk.NEEDS_SIGNATURE in dialect:
            calls[0].setdefault("extra_content", _NO_SIGNATURE)
    if Quirk.NEEDS_REASONING in dialect:
        message.setdefault("reasoning_content", message.get("reasoning") or " ")
    if calls or text.strip():
        yield message


def _name_results(given: list[Message]) -> None:
    names = {call["id"]: call["function"]["name"] for one in given for call in one.get("tool_calls", [])}
    for message in given:
        if name := names.get(message.get("tool_call_id")):
            message["name"] = name


def _alternating(given: list[Message]) -> list[Message]:
    result: list[Message] = []
    for message in given:
        match result and result[-1]["role"], message["role"]:
            case "user", "user":
                result[-1]["content"] += f"\n\n{message['content']}"
            case "tool", "user":
                result += [{"role": "assistant", "content": "Noted."}, message]
            case _:
                result.append(message)
    return result


def _text(content: Any) -> str:
    """Content is a string, a part or a list of parts. Those that hold thinking are left out."""
    match content:
        case str():
            return content
        case list():
            return "".join(map(_text, content))
        case {"text": str(text)} if content.get("type", "text") in ("text", "input_text", "output_text"):
            return "" if content.get("thought") else text
    return ""


@dataclass
class _ToolCall:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    reasoning: Message = field(default_factory=dict)

    @property
    def whole(self) -> bool:
        return isinstance(faults.parsed(self.arguments), dict)


class Reply:
    """Puts an answer together from a completion, or from the chunks of a stream."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._text = self._refusal = self._finish = ""
        self._calls: list[_ToolCall] = []
        self._reasoning: Message = {}
        self._usage: Message = {}
        self._ended = False

    def add(self, chunk: Message) -> list[tuple[int | None, str]]:
        """Returns what is new: each piece with the number of its call, or with None if it is prose."""
        choice = (chunk.get("choices") or [{}])[0]
        if error := choice.get("error"):
            raise faults.Refused(error)
        self._finish = str(choice.get("finish_reason") or self._finish)
        # Kimi counts in the choice, and Groq in a field of its own.
        usage = chunk.get("usage") or choice.get("usage") or (chunk.get("x_groq") or {}).get("usage") or {}
        self._usage |= {name: count for name, count in usage.items() if count}
        message = choice.get("delta") or choice.get("message") or {}
        whole = "delta" not in choice and bool(message)
        self._ended = whole or (bool(usage) and not message) or (self._ended and not message)
        for name in _MESSAGE_REASONING:
            if given := message.get(name):
                self._reasoning[name] = _continued(self._reasoning.get(name), given, whole=whole)
        self._refusal += _text(message.get("refusal"))
        self._text += (text := _text(message.get("content")))
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        pieces = [self._add_call(part, whole=whole) for part in message.get("tool_calls") or legacy]
        return [(number, piece) for number, piece in [(None, text), *pieces] if piece]

    def _add_call(self, part: Message, *, whole: bool) -> tuple[int, str]:
        function = part.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        piece = arguments if isinstance(arguments, str) else "" if arguments is None else _json(arguments)
        number = None if whole else self._continues(part, name, piece)
        if number is None:
            number = len(self._calls)
            self._calls.append(_ToolCall(part.get("index")))
        call = self._calls[number]
        call.id = call.id or str(part.get("id") or "")
        call.name += "" if name == call.name else name
        call.reasoning |= {key: part[key] for key in _CALL_REASONING if part.get(key)}
        if piece.startswith("{") and call.whole:
            # Some gateways open with `{}`, or close by repeating all the arguments.
            if piece != "{}":
                call.arguments = piece
            return number, ""
        call.arguments += piece
        return number, piece

    def _continues(self, part: Message, name: str, piece: str) -> int | None:
        """The number of the call that a streamed part belongs to, or None if it starts one.

        Servers give all calls one index or one id, give neither, or give each part an id of its own.
        """
        index, given_id = part.get("index"), part.get("id")
        numbers = range(len(self._calls) - 1, -1, -1)
        near = [number for number in numbers if index in (None, self._calls[number].index)]
        same = [number for number in near if given_id and self._calls[number].id == given_id]
        if not near:
            return numbers[0] if numbers and not (name or given_id) else None
        number = (same or near)[0]
        call = self._calls[number]
        if not name or not call.name:
            return number
        if call.whole:
            again = name == call.name and (piece in ("", call.arguments) or call.arguments == "{}")
            return number if again and (same or not (piece or given_id)) else None
        return number if same or not given_id or (name == call.name and call.arguments) else None

    def response(self) -> Message:
        """The fields of a response, as the Responses API would have given them."""
        fields: Message = {"status": "completed", "output": list(self._items()), "usage": self._usage}
        if _FAILED.search(self._finish):
            error = {"code": "server_error", "message": f"its answer ended with {self._finish}"}
            return fields | {"status": "failed", "error": error}
        for words, reason in (_TOO_LONG, "max_output_tokens"), (_FILTERED, "content_filter"):
            if words.search(self._finish):
                return fields | {"status": "incomplete", "incomplete_details": {"reason": reason}}
        # Not every server says why it stopped. Half a tool call must never pass for a whole one.
        if self._finish or (all(call.whole for call in self._calls) if self._calls else self._ended):
            return fields
        return fields | {"status": "incomplete"}

    def _items(self) -> Iterator[Item]:
        """Each item carries the reasoning, as an agent may keep any one of them and drop the rest."""
        given = {"source": self._source} | ({"message": self._reasoning} if self._reasoning else {})
        parts: list[Item] = [{"type": "refusal", "refusal": self._refusal}] if self._refusal else []
        if text := _THINKING.sub("", self._text, count=1):
            parts.append({"type": "output_text", "text": text, "annotations": []})
        if parts:
            message = {"type": "message", "id": "msg_0", "role": "assistant", "status": "completed"}
            yield message | {"content": parts, KEPT_FIELD: given}
        details = self._reasoning.get("reasoning_details")
        cited = [one.get("id") for one in details if isinstance(one, dict)] if details else []
        for call in (call for call in self._calls if call.name):
            own = {
                "id": call.id if call.id in cited else None,
                "call": call.reasoning,
                "first_call": None if call.reasoning else self._calls[0].reasoning,
            }
            yield {
                "type": "function_call",
                "call_id": call.id,
                "name": _AROUND_A_NAME.sub("", call.name).strip(),
                # Some servers encode the arguments twice.
                "arguments": once
                if isinstance(once := faults.parsed(call.arguments), str)
                else call.arguments,
                KEPT_FIELD: given | {key: value for key, value in own.items() if value},
            }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _continued(earlier: Any, more: Any, *, whole: bool) -> Any:
    """Reasoning so far, with the next streamed piece. A signature holds only for a block put together."""
    if isinstance(earlier, str) and isinstance(more, str) and not whole:
        return earlier + more
    if whole or not isinstance(more, list):
        return more
    blocks = earlier if isinstance(earlier, list) else []
    for block in more:
        if blocks and _same_block(last := blocks[-1], block):
            texts = [key for key in ("text", "summary", "thinking") if key in last or key in block]
            last |= {key: value for key, value in block.items() if value} | {
                key: (last.get(key) or "") + (block.get(key) or "") for key in texts
            }
        else:
            blocks.append(block)
    return blocks


def _same_block(last: object, block: object) -> bool:
    if not (isinstance(last, dict) and isinstance(block, dict)) or last.get("signature") or "data" in block:
        return False
    return all(last.get(key) == block.get(key) for key in ("type", "index"))
