"""Every use of the Agents SDK and the openai client that their manuals do not promise.

tests/models/test_sdk.py checks each one, so that an upgrade which moves it fails there first.
"""

import logging
from typing import Any

from agents.items import TResponseStreamEvent
from openai import AsyncOpenAI, AsyncStream, Timeout
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseFunctionCallArgumentsDeltaEvent,
    ResponseFunctionToolCall,
    ResponseOutputItem,
    ResponseTextDeltaEvent,
)

CONNECT_SECONDS = 10
# The SDK keeps this field of an output item when it turns the item into the next call's input.
KEPT_FIELD = "provider_data"

Chunks = AsyncStream[Any]

# Without a handler, Python prints the SDK's own line about a failure beside Baton's.
logging.getLogger("openai.agents").addHandler(logging.NullHandler())


class JsonClient:
    """The openai client without its types, which do not hold what other servers send."""

    def __init__(self, url: str, key: str) -> None:
        self._client = AsyncOpenAI(
            base_url=url,
            # The client insists on a key, and servers that need none ignore it.
            api_key=key or "no-key-set",
            max_retries=0,
            timeout=Timeout(None, connect=CONNECT_SECONDS),
        )
        # The client fills these in from the environment, and would show them to any server.
        self._client.organization = self._client.project = self._client.admin_api_key = None

    async def post(self, path: str, body: dict[str, Any]) -> object:
        """The reply's JSON, or else its text."""
        return await self._client.post(path, body=body, cast_to=object)

    async def stream(self, path: str, body: dict[str, Any]) -> Chunks:
        """The JSON of each server-sent event. One that holds an `error` raises `APIError`."""
        return await self._client.post(path, body=body, cast_to=object, stream=True, stream_cls=Chunks)

    async def close(self) -> None:
        await self._client.close()


def unchecked_response(**fields: Any) -> Response:
    """Built without validation, as the client builds one, since only OpenAI fills in every field."""
    return Response.model_construct(**fields)


def unchecked_item(fields: dict[str, Any]) -> ResponseOutputItem:
    if fields["type"] == "function_call":
        return ResponseFunctionToolCall.model_construct(**fields)  # Much quicker than finding its type.
    return unchecked_response(output=[fields]).output[0]


def delta_event(call: int | None, piece: str) -> TResponseStreamEvent:
    """A piece of the arguments of the call with that number, or of prose."""
    fields: dict[str, Any] = {"delta": piece}
    if call is None:
        return ResponseTextDeltaEvent.model_construct(type="response.output_text.delta", **fields)
    return ResponseFunctionCallArgumentsDeltaEvent.model_construct(
        type="response.function_call_arguments.delta", output_index=call, **fields
    )


def completed_event(response: Response) -> TResponseStreamEvent:
    return ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)
