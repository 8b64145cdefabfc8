"""Models behind OpenAI's API or a compatible one."""

import logging
from abc import abstractmethod
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from agents import Model, ModelTracing, OpenAIChatCompletionsModel, OpenAIResponsesModel, generation_span
from agents.models.chatcmpl_converter import Converter
from openai import AsyncOpenAI, AsyncStream, Timeout
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response
from openai.types.responses.response import IncompleteDetails

from baton.errors import InvalidInput
from baton.models import faults
from baton.settings import OPENAI_URL, Settings

CONNECT_SECONDS = 10

# Without a handler, Python prints the SDK's own line about each failed attempt beside Baton's.
logging.getLogger("openai.agents").addHandler(logging.NullHandler())


def unchecked_response(**fields: Any) -> Response:
    """Built without validation, as the client builds one, since only OpenAI fills in every field."""
    return Response.model_construct(**fields)


class Served(Model):
    """A model that has a client of its own."""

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
    url = settings.openai_base_url or OPENAI_URL
    is_openai = f".{_host(url)}".endswith(".api.openai.com")
    client = AsyncOpenAI(
        base_url=url,
        api_key=_key(name, settings, required=is_openai),
        max_retries=0,
        timeout=Timeout(None, connect=CONNECT_SECONDS),
    )
    # The client fills these in from the environment, and would show them to any server.
    client.organization = client.project = client.admin_api_key = None
    api = settings.openai_api or ("responses" if is_openai else "chat")
    return ResponsesModel(name, client) if api == "responses" else ChatModel(name, client)


def _host(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.hostname
    raise InvalidInput("OPENAI_BASE_URL is not a web address. It should look like http://localhost:11434/v1.")


def _key(name: str, settings: Settings, *, required: bool) -> str:
    key = settings.openai_api_key.get_secret_value().strip() if settings.openai_api_key else ""
    if required and not key:
        raise InvalidInput(
            f"The model {name} needs a key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.",
            code="model_key",
        )
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput(
            "OPENAI_API_KEY holds characters that no key has. Copy it again.", code="model_key"
        )
    # The client insists on a key, and servers that need none ignore it.
    return key or "no-key-set"
