"""What Baton relies on in the Agents SDK and the openai client. An upgrade that moves it fails here."""

import asyncio
import re
from pathlib import Path

import pytest
from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage, function_tool
from agents.logger import logger
from openai import APIError

from baton.models import sdk
from tests.support.canned_server import Sent, stream

CALL = {"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"}
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}


def sent(canned, reply, read):
    async def run():
        client = sdk.JsonClient(f"http://127.0.0.1:{canned.server_port}/v1", "")
        try:
            return await read(client)
        finally:
            await client.close()

    canned.replies.append(reply)
    return asyncio.run(run())


async def post(client):
    return await client.post("/any", {"odd": None})


async def chunks(client):
    async with await client.stream("/any", {}) as events:
        return events.response.headers["content-type"], [event async for event in events]


def test_the_client_passes_json_on_as_it_is(canned):
    assert sent(canned, Sent([{"choices": 1}]), post) == [{"choices": 1}]
    assert canned.bodies == [{"odd": None}]
    kind, (first, _) = sent(canned, stream({"content": [1]}), chunks)
    assert (kind, first) == ("text/event-stream", {"choices": [{"delta": {"content": [1]}}]})


def test_an_error_in_a_stream_is_raised_with_its_body(canned):
    with pytest.raises(APIError) as raised:
        sent(canned, stream(then=[{"error": {"code": 429}}]), chunks)
    assert raised.value.body == {"code": 429}


def test_the_client_takes_no_identity_from_the_environment(canned, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    sent(canned, Sent({}), post)
    assert "private" not in canned.headers[0]


def test_a_response_that_lacks_fields_still_has_typed_parts():
    usage = {"input_tokens_details": {"cached_tokens": 2}}
    response = sdk.completed_event(sdk.unchecked_response(output=[SAID, CALL], usage=usage)).response
    assert (response.output[0].content[0].text, response.output[1].name) == ("Done.", "look")
    assert (response.error, response.usage.input_tokens_details.cached_tokens) == (None, 2)


def test_the_runner_takes_unchecked_items_and_sends_back_what_is_kept_with_them():
    kept, inputs = CALL | {sdk.KEPT_FIELD: {"signature": "c2ln"}}, []

    class Scripted(Model):
        stream_response = None

        async def get_response(self, system_instructions, input, *_, **__):
            inputs.append(input)
            return ModelResponse([sdk.unchecked_item(SAID if inputs[1:] else kept)], Usage(), None)

    agent = Agent("a", model=Scripted(), tools=[function_tool(lambda: "Seen.", name_override="look")])
    result = asyncio.run(Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True)))
    assert (result.final_output, inputs[1][1]) == ("Done.", kept)


def test_the_sdks_own_log_has_a_handler():
    assert logger.handlers


def test_no_other_module_of_models_reaches_past_the_manuals():
    fragile = r"model_construct|cast_to|provider_data|AsyncOpenAI|(agents|openai)[\w.]*(\._| import _)"
    fragile += r"|agents\.(models|run_internal|util)"
    modules = Path(sdk.__file__).parent.rglob("*.py")
    assert [path.name for path in modules if re.search(fragile, path.read_text("utf-8"))] == ["sdk.py"]
