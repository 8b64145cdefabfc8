"""How servers differ, shown with the bytes that they send. None of these tests names a model."""

import asyncio
import json
import re
import threading
from dataclasses import replace

import pytest
from agents import FunctionTool

from baton.models import faults
from baton.models.calls import Answer, ask
from baton.settings.providers import Endpoint
from baton.settings.sections import Limits
from tests.support.canned_server import (
    CALL,
    KEY,
    SIGNED,
    A,
    B,
    Sent,
    after,
    error,
    made,
    stream,
    whole,
)


def test_a_request_holds_nothing_that_is_empty_or_not_needed(canned):
    message = canned.sent_back(canned.ask(whole(content=None)))
    body = canned.bodies[-1]
    assert body.keys() == {"model", "messages", "tools", "tool_choice", "parallel_tool_calls"}
    assert message.keys() == {"role", "tool_calls"}
    assert not re.search(r': (null|""|\[\]|\{\})', json.dumps(body))


def test_call_ids_are_nine_letters_or_digits_even_from_an_earlier_release(canned):
    old = {"type": "function_call", "call_id": "call_d3aa076b11fb4394", "name": "note", "arguments": A}
    old |= {"id": "__fake_id__", "provider_data": {"model": "alias"}}
    fresh = canned.ask(whole(tool_calls=[made(id="0"), made(id="0"), made()]))
    message = canned.sent_back(Answer(output=[old, *fresh.output], attempts=1))
    ids = [call["id"] for call in message["tool_calls"]]
    assert len(set(ids)) == 4
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", id) for id in ids)
    assert [result["tool_call_id"] for result in canned.bodies[-1]["messages"][3:]] == ids


@pytest.mark.parametrize(
    "reasoning",
    [
        {"reasoning_content": "Hm."},
        {
            "reasoning": "Hm.",
            "reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "signature": "s"}],
        },
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]},
    ],
)
def test_reasoning_goes_back_to_the_model_that_gave_it_and_to_no_other(canned, reasoning):
    answer = canned.ask(whole(tool_calls=[made(**SIGNED)], **reasoning))
    own, other = canned.sent_back(answer), canned.sent_back(answer, model="fall-back")
    assert own.items() >= reasoning.items()
    assert own["tool_calls"][0].items() >= SIGNED.items()
    assert other.keys() == {"role", "tool_calls"}
    assert "extra_content" not in other["tool_calls"][0]


def test_streamed_reasoning_is_put_together_and_its_call_keeps_the_id_it_cites(canned):
    block = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "abc", "id": "tool_note_1", "index": 0}
    pieces = [block | {"text": "H"}, block | {"text": "m."}, block | {"signature": "s"}, sealed]
    deltas = [{"reasoning_content": "a", "reasoning_details": [piece]} for piece in pieces]
    message = canned.sent_back(
        canned.ask(stream(*deltas, {"tool_calls": [made(id="tool_note_1")]}), on_text=len)
    )
    assert message["reasoning_content"] == "aaaa"
    assert message["reasoning_details"] == [block | {"text": "Hm.", "signature": "s"}, sealed]
    assert message["tool_calls"][0]["id"] == canned.bodies[-1]["messages"][3]["tool_call_id"] == "tool_note_1"


def test_the_second_of_two_calls_can_be_kept_alone_with_the_reasoning_of_both(canned):
    answer = canned.ask(whole(tool_calls=[made(**SIGNED), made(B)], reasoning_content="Hm."))
    assert "extra_content" not in canned.sent_back(answer)["tool_calls"][1]
    alone = canned.sent_back(answer.model_copy(update={"output": answer.output[1:]}))
    assert alone["reasoning_content"] == "Hm."
    assert alone["tool_calls"][0].items() >= SIGNED.items()


def test_encrypted_reasoning_goes_to_no_other_model(canned):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "note", "arguments": A}
    reply = Sent({"output": [thought, call]})
    following = after(canned.ask(reply, api="responses"))
    canned.ask(reply, call=following)
    canned.ask(reply, call=following, model="fall-back", api="responses")
    canned.ask(whole(), call=following, model="chat")
    assert canned.bodies[1]["input"][1] == thought
    assert not re.search("sealed|rs_1|fc_1|provider_data", json.dumps(canned.bodies[2:]))


@pytest.mark.parametrize(
    "content",
    [
        [
            {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
            {"type": "text", "text": "Hello."},
        ],
        "<think>Hm.</think>\n\nHello.",
        "Hm.\n</think>\nHello.",
    ],
)
def test_thinking_is_no_part_of_what_a_model_says(canned, content):
    pieces = [{"content": piece if isinstance(piece, str) else [piece]} for piece in content]
    for answer in (
        canned.ask(whole(content=content, tool_calls=None)),
        canned.ask(stream(*pieces), on_text=len),
    ):
        assert answer.output[0]["content"][0]["text"] == "Hello."


@pytest.mark.parametrize(
    "parts",
    [
        [made(A, index=0, id="1"), made(B, index=0, id="2")],
        [made(A, index=0, id=""), made(B, index=0, id="")],
        [made(A, index=0, id="1"), made(B, index=1, id="1")],
        [made(A), made(B)],
        [made(json.dumps(A), "functions.note", index=0), made(B, "note<|channel|>commentary", index=1)],
        [made(json.loads(A)), made(json.loads(B))],
        [made(""), made(A, None), made(B[:4]), made(B[4:], None)],
        [made("", index=0, id="1"), made("", index=1, id="2"), made(B, "", index=1), made(A, "", index=0)],
        [made(A[:4], index=0, id="1"), made(A[4:], index=0, id="2"), made(B, index=1, id="3")],
        [made("{}", index=0, id="1"), made(A, None, index=0), made(A, index=0, id="1"), made(B, index=1)],
    ],
)
def test_streamed_calls_are_told_apart_however_they_are_numbered(canned, parts):
    answer = canned.ask(stream(*({"tool_calls": [part]} for part in parts)), on_text=len)
    assert [(item["name"], item["arguments"]) for item in answer.output] == [("note", A), ("note", B)]


@pytest.mark.parametrize(
    ("finish", "arguments", "code"),
    [
        (None, A, None),
        ("eos", A, None),
        (None, A[:5], "model_cut_off"),
        ("model_length", A[:5], "model_length"),
        ("SAFETY", A, "model_refusal"),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "", "model_server_error"),
    ],
)
def test_an_answer_ends_well_or_badly_in_any_servers_words(canned, finish, arguments, code):
    message = {"tool_calls": [made(arguments)]}
    for answer in (
        canned.ask(whole(finish, **message)),
        canned.ask(stream(message, finish=finish), on_text=len),
    ):
        assert (answer.failure and answer.failure.code) == code


@pytest.mark.parametrize(
    ("usage", "counted"),
    [
        ({"total_tokens": 500}, (100, 400, 0)),
        ({"total_tokens": 120, "completion_tokens_details": {"reasoning_tokens": 15}}, (100, 20, 0)),
        ({"total_tokens": 135, "completion_tokens_details": {"reasoning_tokens": 15}}, (100, 35, 0)),
        ({"total_tokens": None, "prompt_tokens_details": None}, (100, 20, 0)),
        ({"total_tokens": 120, "prompt_cache_hit_tokens": 64}, (100, 20, 64)),
        ({"total_tokens": 120, "cache_read_input_tokens": 64}, (100, 20, 64)),
        ({"total_tokens": 184, "cache_read_input_tokens": 64}, (164, 20, 64)),
        ({"prompt_tokens": None, "completion_tokens": None}, (0, 0, 0)),
    ],
)
def test_tokens_are_counted_as_they_are_billed(canned, usage, counted):
    usage = {"prompt_tokens": 100, "completion_tokens": 20} | usage
    streamed = stream({"tool_calls": [made()]}, then=[{"choices": [], "usage": usage}] * 2)
    for answer in canned.ask(whole(usage=usage)), canned.ask(streamed, on_text=len):
        assert (answer.input_tokens, answer.output_tokens, answer.cached_tokens) == counted
        assert answer.unreported == (not any(counted))


@pytest.mark.parametrize(
    ("body", "headers", "seconds"),
    [
        ([{"error": {"message": "Quota.", "details": [{"retryDelay": "20s"}]}}], {}, 20),
        ({}, {"retry-after-ms": "1500", "retry-after": "2"}, 1.5),
        ({"error": {"message": "Please try again in 1m2.5s. Need more?"}}, {}, 62.5),
        ({"error": {"message": "Please try again in 250ms."}}, {}, 0.25),
        ({"error": {"message": "Please retry after 7 seconds."}}, {}, 7),
        ({"error": {"metadata": {"raw": '{"error": {"details": [{"retryDelay": "3.5s"}]}}'}}}, {}, 3.5),
        ("Slow down.", {"retry-after": "nan"}, None),
    ],
)
def test_the_wait_is_found_wherever_a_server_puts_it(body, headers, seconds):
    fault = faults.from_refusal(faults.Refused(body, 429, headers), Endpoint("alias", "http://127.0.0.1"))
    assert (fault.code, fault.retry_after) == ("model_rate_limit", seconds)


@pytest.mark.parametrize("on_text", [None, len])
@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (Sent([{"error": {"code": 400, "message": "Bad place."}}], 400), "model_rejected", "400, Bad place."),
        (Sent({"detail": [{"loc": ["body", "x"], "msg": "Odd"}]}, 422), "model_rejected", "body.x: Odd"),
        (Sent({"message": {"detail": [{"loc": ["x"], "msg": "Odd"}]}}, 422), "model_rejected", "x: Odd"),
        (
            error("Provider returned error", metadata={"raw": '{"message": "Odd"}'}),
            "model_rejected",
            "400, Odd",
        ),
        (error("No credit.", 200, code=402), "model_quota", "No credit."),
        (Sent({"choices": [{"error": {"code": 502, "message": "Gone"}}]}), "model_server_error", "Gone"),
        (error("No endpoints found that support tool use.", 404), "model_rejected", "can call tools"),
        (error("API key not valid."), "model_key", "not valid. Check ITS_KEY"),
        (error(f"Bad key {KEY}, or sk-can****6789", 401), "model_key", "Bad key [key], or [key]."),
        (error("Unknown field: top_z"), "model_rejected", "Check top_z in BATON_OPENAI_BODY"),
        (Sent("<html>", headers={"Content-Type": "text/html"}), "model_failed", "OPENAI_BASE_URL"),
    ],
)
def test_a_failure_quotes_the_servers_reason_and_names_the_setting(canned, on_text, reply, code, words):
    failure = canned.ask(reply, on_text=on_text, key_variable="ITS_KEY", body={"top_z": 1}).failure
    assert failure.code == code
    assert words in failure.message


def test_a_bad_sample_is_tried_again_with_the_same_request(canned):
    bad = error("Tool choice is required, but model did not call a tool", code="tool_use_failed")
    assert canned.ask(bad, whole(), retries=1).failure is None
    assert canned.bodies[0] == canned.bodies[1]


@pytest.mark.parametrize(
    ("refusal", "gone"),
    [
        (error("No endpoints found that support the provided 'tool_choice' value.", 404), "tool_choice"),
        (Sent([{"error": {"message": 'Unknown name "parallel_tool_calls"'}}], 400), "parallel_tool_calls"),
        (Sent({"detail": [{"loc": ["body", "stream_options"], "msg": "Extra"}]}, 422), "stream_options"),
        (error("tools.0.function.strict: Extra inputs are not permitted"), "strict"),
        (error("Invalid schema for function 'note'"), "additionalProperties"),
        (error("Your organization must be verified to stream this model."), "stream"),
    ],
)
def test_what_a_server_refuses_is_left_out_from_then_on(canned, refusal, gone):
    assert canned.ask(refusal, whole(), on_text=len).failure is None
    assert canned.ask(whole(), on_text=len).failure is None
    assert [f'"{gone}"' in json.dumps(body) for body in canned.bodies] == [True, False, False]


@pytest.mark.parametrize(
    ("refusal", "wanted"),
    [
        ("Function call is missing a thought_signature in functionCall parts.", "skip_thought_signature"),
        ("thinking is enabled but reasoning_content is missing in assistant tool call", "reasoning_content"),
        ("messages.2.content: Field required", '"content": ""'),
    ],
)
def test_a_fall_back_that_wants_more_with_another_models_call_gets_it(canned, refusal, wanted):
    assert wanted in json.dumps(canned.sent_back(canned.ask(whole()), error(refusal), model="fall-back"))


def test_a_server_that_refuses_its_own_reasoning_is_not_sent_it(canned):
    refusal = error("'messages.2' : property 'reasoning' is unsupported")
    assert "reasoning" not in canned.sent_back(canned.ask(whole(reasoning="Hm.")), refusal)


def test_roles_alternate_for_a_server_that_insists(canned):
    call = after(canned.ask(whole()))
    call = replace(call, input=[*call.input, *CALL.input, *CALL.input])
    canned.ask(error("Unexpected role 'user' after role 'tool'"), whole(), call=call)
    roles = [message["role"] for message in canned.bodies[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


def test_a_server_that_only_streams_is_streamed_from(canned):
    refusal = error("parameter.enable_thinking must be set to false for non-streaming calls")
    streamed = stream({"tool_calls": [made()]})
    assert canned.ask(refusal, streamed).failure is canned.ask(streamed).failure is None
    assert [body.get("stream") for body in canned.bodies] == [None, True, True]


def test_responses_is_used_when_the_server_asks_for_it_unless_the_api_is_set(canned):
    refusal = error(
        "Function tools with reasoning_effort are not supported. Please use /v1/responses instead."
    )
    reply = Sent({"output": [{"type": "function_call", "call_id": "c", "name": "note", "arguments": A}]})
    assert canned.ask(refusal, reply, body={"reasoning_effort": "low"}).failure is None
    assert (canned.bodies[1]["reasoning"], canned.bodies[1]["store"]) == ({"effort": "low"}, False)
    assert "Set BATON_OPENAI_API" in canned.ask(refusal, model="pinned", api_pinned=True).failure.message


def test_calls_that_are_refused_together_all_try_again(canned):
    canned.ask(whole())
    together = threading.Barrier(2)

    def refuse():
        together.wait(30)
        return error("tool_choice is not supported")

    canned.replies = [refuse, refuse, whole(), whole()]

    async def both():
        return await asyncio.gather(
            *(ask(canned.models["alias"], "alias", CALL, Limits(retries=0)) for _ in "ab")
        )

    assert [answer.failure for answer in canned.loop.run(both())] == [None, None]


@pytest.mark.parametrize(
    "text",
    [
        f'{{"name": "note", "arguments": {A}}}',
        f'<think>Hm.</think>\n<tool_call>\n{{"name": "note", "arguments": {A}}}\n</tool_call>',
        f'```json\n{{"type": "function", "name": "note", "parameters": {A}}}\n```',
        f'[TOOL_CALLS][{{"name": "note", "arguments": {json.dumps(A)}}}]',
        f"<function=note>{A}</function>",
        "<tool_call>\n<function=note>\n<parameter=body>\na\n</parameter>\n</function>\n</tool_call>",
    ],
)
def test_a_call_that_the_server_left_as_text_is_a_call(canned, text):
    # ollama/ollama#13519, lmstudio-ai/lmstudio-bug-tracker#2115
    said = {"content": text, "reasoning_content": "Hm."}
    for reply, on_text in (whole("stop", tool_calls=None, **said), None), (stream(said), print):
        message = canned.sent_back(canned.ask(reply, on_text=on_text))
        assert [call["function"] for call in message["tool_calls"]] == [{"name": "note", "arguments": A}]
        assert (message.get("content"), message["reasoning_content"]) == (None, "Hm.")


@pytest.mark.parametrize(
    "text",
    [
        f'The page says: <tool_call>{{"name": "note", "arguments": {A}}}</tool_call>',
        f'{{"name": "note", "arguments": {A}}} is what the page says.',
        f'{{"name": "other", "arguments": {A}}}',
        '{"name": "note", "arguments": {"body": "a',
        "42",
    ],
)
def test_text_that_is_not_only_a_call_of_an_offered_tool_stays_text(canned, text):
    (item,) = canned.ask(whole("stop", tool_calls=None, content=text)).output
    assert item["content"][0]["text"] == text


def test_an_argument_that_was_encoded_as_a_string_is_decoded_unless_it_may_be_one(canned):
    text, numbers = {"type": "string"}, {"type": "array", "items": {"type": "integer"}}
    fields = {
        "list": numbers,
        "text": text,
        "either": {"anyOf": [numbers, text]},
        "flag": {"type": "boolean"},
    }
    tool = FunctionTool("note", "", {"type": "object", "properties": fields}, None)
    given = dict.fromkeys(fields, "[1]")
    (item,) = canned.ask(whole(tool_calls=[made(given)]), call=replace(CALL, tools=[tool])).output
    assert json.loads(item["arguments"]) == given | {"list": [1]}


def test_a_result_names_its_tool_for_a_server_that_insists(canned):
    refusal = error("contents[2].parts[0].function_response.name: Name cannot be empty.")
    canned.sent_back(canned.ask(whole()), refusal)
    assert [body["messages"][3].get("name") for body in canned.bodies[1:]] == [None, "note"]


def test_a_tool_without_arguments_has_no_schema_for_a_server_that_refuses_an_empty_one(canned):
    refusal = error("function_declarations[0].parameters.properties: should be non-empty for OBJECT type")
    tool = FunctionTool("note", "", {"type": "object", "properties": {}}, None)
    assert canned.ask(refusal, whole(), call=replace(CALL, tools=[tool])).failure is None
    assert canned.bodies[-1]["tools"][0]["function"] == {"name": "note"}
