"""Models behind OpenAI's API or a compatible one."""

import logging
from abc import abstractmethod
from collections.abc import AsyncIterator
from typing import Any

from agents import Model, ModelTracing, OpenAIChatCompletionsModel, OpenAIResponsesModel, generation_span
from agents.models.chatcmpl_converter import Converter
from openai import AsyncOpenAI, AsyncStream, Timeout
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response
from openai.types.responses.response import IncompleteDetails

from baton.models import faults
from baton.settings import Settings
from baton.settings.providers import Endpoint

CONNECT_SECONDS = 10

# Without a handler, Python prints the SDK's own line about each failed attempt beside Baton's.
logging.getLogger("openai.agents").addHandler(logging.NullHandler())


def unchecked_response(**fields: Any) -> Response:
    """Built without validation, as the client builds one, since only OpenAI fills in every field."""
    return Response.model_construct(**fields)


class Served(Model):
    """A model that has a client of its own."""

    endpoint: Endpoint
    _client: AsyncOpenAI

    @property
    def key(self) -> str:
        return self._client.api_key

    async def close(self) -> None:
        await self._client.close()

    @abstractmethod
    async def respond(self, *request: Any) -> Response:
        """The answer in one piece, given what `stream_response` takes as far as the handoffs.

        The SDK's `get_response` would drop why the answer ended.
        """


class ResponsesModel(Served, OpenAIResponsesModel):
    async def respond(self, *request: Any) -> Response:
        response: Response = await self._client.responses.create(
            **self._build_response_create_kwargs(*request)
        )
        return response


class ChatModel(Served, OpenAIChatCompletionsModel):
    """Marks an unfinished answer as incomplete. The SDK passes half a tool call on as if it were whole."""

    async def respond(self, *request: Any) -> Response:
        span = generation_span(disabled=True)
        completion: ChatCompletion = await self._fetch_response(
            *request, span, ModelTracing.DISABLED, stream=False
        )
        if not completion.choices:
            error = (completion.model_extra or {}).get("error") or {}
            raise faults.reported(error.get("code"), error.get("message", "no answer"))
        choice, used = completion.choices[0], completion.usage
        response = unchecked_response(
            incomplete_details=_why_incomplete(choice.finish_reason),
            usage=used
            and {
                "input_tokens": used.prompt_tokens,
                "output_tokens": used.completion_tokens,
                "input_tokens_details": used.prompt_tokens_details and used.prompt_tokens_details.to_dict(),
            },
        )
        response.output = Converter.message_to_output_items(
            choice.message, provider_data={"model": self.model}
        )
        return response

    async def _fetch_response(self, *args: Any, **kwargs: Any) -> Any:
        fetched = await super()._fetch_response(*args, **kwargs)
        if not kwargs["stream"]:
            return fetched
        response, chunks = fetched
        return response, _noting_the_end(chunks, response)


async def _noting_the_end(
    chunks: AsyncStream[ChatCompletionChunk], response: Response
) -> AsyncIterator[ChatCompletionChunk]:
    reason = None
    async with chunks:
        async for chunk in chunks:
            for choice in chunk.choices or []:
                reason = choice.finish_reason or reason
            yield _without_length(chunk)
    response.incomplete_details = _why_incomplete(reason)


def _why_incomplete(finish_reason: str | None) -> IncompleteDetails | None:
    match finish_reason:
        case None:
            raise faults.cut_off()
        case "length":
            return IncompleteDetails(reason="max_output_tokens")
        case "content_filter":
            return IncompleteDetails(reason="content_filter")
    return None


def _without_length(chunk: ChatCompletionChunk) -> ChatCompletionChunk:
    # On seeing "length" with no output the SDK raises, and the tokens that were spent are lost.
    for choice in chunk.choices or []:
        if choice.finish_reason == "length":
            choice.finish_reason = "stop"
    return chunk


def open_server(name: str, settings: Settings) -> Model:
    endpoint = settings.endpoint(name)
    client = AsyncOpenAI(
        base_url=endpoint.url,
        # The client insists on a key, and servers that need none ignore it.
        api_key=endpoint.key or "no-key-set",
        max_retries=0,
        timeout=Timeout(None, connect=CONNECT_SECONDS),
    )
    # The client fills these in from the environment, and would show them to any server.
    client.organization = client.project = client.admin_api_key = None
    model = (ResponsesModel if endpoint.api == "responses" else ChatModel)(endpoint.model, client)
    model.endpoint = endpoint
    return model
