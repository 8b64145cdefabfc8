"""OpenAI's wire format: the request, which holds the whole chat, and a reply as one object or as chunks."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator
from typing import Any

from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from pydantic import BaseModel, Field

from baton.errors import InvalidInput, Refused
from baton.fronts import attachments
from baton.fronts.web.errors import ErrorBody
from baton.records import Failure, Record, Usage

PING_SECONDS = 15


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        return [Part(type="text", text=self.content)] if isinstance(self.content, str) else self.content or []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.type == "text")

    @property
    def words(self) -> str:
        return attachments.own_words(self.text)

    @property
    def has_attachments(self) -> bool:
        return attachments.found_in(self.text) or any(part.type != "text" for part in self.parts)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are accepted and have no effect."""

    model: str
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    def dialogue(self) -> list[Message]:
        """The messages without the front's own instructions. The last is the person's."""
        spoken = [message for message in self.messages if message.role not in ("system", "developer")]
        if not spoken or spoken[-1].role != "user":
            raise InvalidInput("The last message must have the role user. Baton does not continue a reply.")
        return spoken


class Progress(Record):
    text: str


class Answer(Record):
    text: str
    usage: Usage = Usage()


Reply = AsyncIterator[Progress | Answer]


async def whole(request: CompletionRequest, reply: Reply) -> dict[str, Any]:
    answer = next(part for part in [part async for part in reply] if isinstance(part, Answer))
    choice = {"index": 0, "message": {"role": "assistant", "content": answer.text}, "finish_reason": "stop"}
    return _envelope(request, "chat.completion") | {"choices": [choice], "usage": _usage(answer.usage)}


async def streamed(request: CompletionRequest, reply: Reply) -> AsyncIterator[bytes]:
    """The reply as server-sent events.

    It adds its own keep-alives for proxies, which FastAPI sends only if a route always streams.
    """
    chunks = _chunks(request, reply)
    coming = asyncio.ensure_future(anext(chunks, None))
    try:
        while True:
            await asyncio.wait([coming], timeout=PING_SECONDS)
            if not coming.done():
                yield KEEPALIVE_COMMENT
            elif chunk := coming.result():
                yield format_sse_event(data_str=json.dumps(chunk))
                coming = asyncio.ensure_future(anext(chunks, None))
            else:
                break
    except Refused as error:
        yield failed(Failure(code=error.code, message=str(error)))
    finally:
        coming.cancel()
    yield format_sse_event(data_str="[DONE]")


def failed(failure: Failure) -> bytes:
    return format_sse_event(data_str=ErrorBody(error=failure).model_dump_json())


async def _chunks(request: CompletionRequest, reply: Reply) -> AsyncIterator[dict[str, Any]]:
    envelope = _envelope(request, "chat.completion.chunk")

    def chunk(finish_reason: str | None = None, **delta: str) -> dict[str, Any]:
        return envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant")
    async for part in reply:
        if isinstance(part, Progress):
            yield chunk(reasoning_content=f"{part.text}\n\n")
            continue
        yield chunk(content=part.text)
        yield chunk("stop")
        if request.stream_options and request.stream_options.include_usage:
            yield envelope | {"choices": [], "usage": _usage(part.usage)}


def _envelope(request: CompletionRequest, kind: str) -> dict[str, Any]:
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": kind,
        "created": int(time.time()),
        "model": request.model,
    }


def _usage(usage: Usage) -> dict[str, int]:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }
