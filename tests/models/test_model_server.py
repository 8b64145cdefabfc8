"""The other tests lean on the loopback server's strictness, so each of its rules is shown to bite."""

import openai
import pytest

from tests.support.model_server import ModelServer, call, reasoning, say

ASKED = {"role": "user", "content": "Go"}
FIELD = {"type": "string"}
STRICT = {"type": "object", "properties": {"a": FIELD}, "required": ["a"], "additionalProperties": False}

both = pytest.mark.parametrize("api", ["responses", "chat"])


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=server.url, api_key=server.key, max_retries=0) as client:
        yield client


def made(api, arguments="{}"):
    function = {"name": "look", "arguments": arguments}
    if api == "responses":
        return {"type": "function_call", "call_id": "1", **function}
    return {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}


def result(api):
    if api == "responses":
        return {"type": "function_call_output", "call_id": "1", "output": "Seen"}
    return {"role": "tool", "tool_call_id": "1", "content": "Seen"}


def send(client, api, *history, schema=STRICT, model="scripted-model", **options):
    function = {"name": "look", "parameters": schema, "strict": True}
    if api == "responses":
        tools = [{"type": "function", **function}]
        return client.responses.create(model=model, input=[ASKED, *history], tools=tools, **options)
    tools = [{"type": "function", "function": function}]
    return client.chat.completions.create(model=model, messages=[ASKED, *history], tools=tools)


@both
def test_a_sound_request_is_recorded_and_answered(server, client, api):
    server.script(lambda request: [say("Looking"), call(request.tools[0], a="b")])
    answer = send(client, api, made(api), result(api))
    function = answer.output[1] if api == "responses" else answer.choices[0].message.tool_calls[0].function
    assert (function.name, function.arguments) == ("look", '{"a": "b"}')
    assert answer.usage.total_tokens > 0
    assert (server.requests[0].text, server.rejected) == ("Go\nSeen", [])


@both
@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (lambda api: [made(api)], "No tool output found"),
        (lambda api: [result(api)], "No tool call found"),
        (lambda api: [made(api, '{"a'), result(api)], "not valid JSON"),
        (lambda api: [made(api), result(api)] * 2, "Duplicate call id"),
    ],
)
def test_unsound_history_is_rejected(server, client, api, history, reason):
    with pytest.raises(openai.BadRequestError, match=reason):
        send(client, api, *history(api))
    assert (len(server.rejected), server.requests) == (1, [])


@both
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"required": []}, "must list every key"),
        ({"additionalProperties": True}, "additionalProperties"),
        ({"properties": {"a": {"type": "array", "items": {"type": "object"}}}}, "additionalProperties"),
        ({"properties": {"a": FIELD | {"default": "x"}}}, "default"),
        ({"properties": {"a": FIELD | {"allOf": [FIELD]}}}, "allOf"),
        ({"properties": {"a": FIELD | {"format": "uri"}}}, "not a valid format"),
        ({"properties": {"a": {}}}, "must have a"),
    ],
)
def test_a_schema_that_is_not_strict_is_rejected(client, api, change, reason):
    with pytest.raises(openai.BadRequestError, match=reason):
        send(client, api, schema=STRICT | change)


def test_reasoning_is_rejected_unless_whole_and_with_its_item(server, client):
    server.script([reasoning(), say("Hm")])
    thought, message = [item.to_dict() for item in send(client, "responses").output]
    for history, store, reason in [
        ([thought, ASKED], True, "without its required following item"),
        ([message], True, "without its required 'reasoning' item"),
        ([thought, message], False, "not persisted"),
    ]:
        with pytest.raises(openai.BadRequestError, match=reason):
            send(client, "responses", *history, store=store)


@both
def test_a_wrong_key_an_unknown_model_and_an_empty_script_are_errors(client, api):
    with pytest.raises(openai.AuthenticationError):
        send(client.with_options(api_key="wrong"), api)
    with pytest.raises(openai.NotFoundError):
        send(client, api, model="another")
    with pytest.raises(openai.InternalServerError):
        send(client, api)
