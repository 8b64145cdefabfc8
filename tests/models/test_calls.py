import asyncio
import json
import threading
import time
from dataclasses import replace
from datetime import timedelta
from email.utils import format_datetime

import pytest
from agents import function_tool

from baton.models import calls
from baton.models.calls import Answer, Call, ask
from baton.models.choice import open_model
from baton.records import now
from baton.settings import Settings
from baton.settings.sections import Limits
from tests.support.model_replies import Ending
from tests.support.model_server import (
    ModelServer,
    call,
    cut_off,
    empty,
    raw_call,
    reasoning,
    refusal,
    say,
    status,
    too_long,
)


@function_tool
def submit(subject: str, body: str) -> str:
    """Submit a note."""
    return subject + body


CALL = Call("Write notes.", [{"role": "user", "content": "Write one."}], [submit], [])
NOTE = call("submit", subject="Hi", body="Hello there")


@pytest.fixture(params=["responses", "chat"])
def api(request):
    return request.param


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server
    assert server.rejected == []


@pytest.fixture(params=[len, None], ids=["streamed", "whole"])
def asking(request, server, api, tmp_path, monkeypatch):
    """Makes calls to the server, through one model on one loop."""
    monkeypatch.setattr(calls, "FIRST_WAIT_SECONDS", 0)
    model = open_model(server.model, Settings(home=tmp_path, **server.settings(api)))
    with asyncio.Runner() as loop:
        yield lambda call=CALL, on_text=request.param, **limits: loop.run(
            ask(model, "tested", call, Limits(**limits), on_text)
        )
        loop.run(model.close())


def after(answer, earlier=CALL):
    """The next call of a run: the answer, and a result for each of its tool calls."""
    items = answer.response().to_input_items()
    ids = [item["call_id"] for item in items if item["type"] == "function_call"]
    results = [{"type": "function_call_output", "call_id": id, "output": "Done."} for id in ids]
    return replace(earlier, input=[*earlier.input, *items, *results])


def test_an_answer_survives_being_stored_as_json(server, asking):
    server.script(NOTE)
    response = Answer.model_validate_json(asking().model_dump_json()).response()
    (made,) = response.output
    assert (made.name, json.loads(made.arguments)) == ("submit", {"subject": "Hi", "body": "Hello there"})
    assert response.usage.requests == 1
    assert response.usage.input_tokens > response.usage.output_tokens > 0


def test_one_tool_call_is_asked_for_and_nothing_is_stored(server, asking):
    server.script(NOTE)
    asking()
    body = server.requests[0].body
    assert (body["tool_choice"], body["parallel_tool_calls"]) == ("required", False)
    # Only Responses stores a conversation unasked.
    assert body.get("store") is (False if "input" in body else None)


def test_a_call_with_no_tools_may_be_answered_in_prose(server, asking):
    server.script(say("Hello."))
    assert asking(replace(CALL, tools=[])).response().output[0].content[0].text == "Hello."


def test_the_body_is_shown_as_it_grows(server, asking):
    body = 'Grüße,\n\nA "quoted" line \\ and 日本語 🙂 at some length. ' * 3
    server.script(raw_call("submit", json.dumps({"subject": "Not this", "body": body})))
    seen = []
    asking(on_text=seen.append)
    assert len(seen) == len(set(seen)) > 5
    assert all(body.startswith(text) for text in seen)
    assert seen[-1] == body


PASSING = [
    (status(429, retry_after=0), "model_rate_limit"),
    (status(500), "model_server_error"),
    (empty(), "model_empty"),
    (say(" \n"), "model_empty"),
    (reasoning(), "model_empty"),
    (cut_off(), "model_cut_off"),
    ([raw_call("submit", '{"body": "Hel'), Ending("cut_off")], "model_cut_off"),
    (refusal(), "model_refusal"),
    (too_long(), "model_length"),
    ([raw_call("submit", '{"body": "Hel'), Ending("length")], "model_length"),
    ([reasoning(), Ending("length")], "model_length"),
]


@pytest.mark.parametrize(("fault", "code"), PASSING)
def test_a_passing_fault_is_retried_within_the_limit_and_then_named(server, asking, fault, code):
    server.script(fault, NOTE, fault, fault, fault, NOTE)
    # Only a stream can end early and still be read.
    streaming = {"on_text": len} if code == "model_cut_off" else {}
    mended, failed = asking(**streaming), asking(retries=2, **streaming)
    assert (mended.failure, mended.attempts, len(mended.output)) == (None, 2, 1)
    assert (failed.failure.code, failed.attempts, failed.output) == (code, 3, [])
    assert len(server.requests) == 5


@pytest.mark.parametrize("fault", [empty(), refusal(), too_long(), [reasoning(), Ending("length")]])
def test_failed_attempts_count_in_usage(server, asking, fault):
    server.script(NOTE, fault, NOTE)
    assert 2 * asking().input_tokens == asking().input_tokens


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (status(429, code="insufficient_quota"), "model_quota"),
        (status(400, code="context_length_exceeded"), "model_context"),
        (status(400, message="the request exceeds the available context size"), "model_context"),
        (status(400, message="tiny does not support tools"), "model_rejected"),
        (status(403), "model_key"),
    ],
)
def test_what_cannot_get_better_is_not_retried(server, asking, fault, code):
    server.script(fault)
    answer = asking()
    assert (answer.failure.code, answer.attempts) == (code, 1)


def test_a_wrong_key_is_one_line_that_does_not_show_it(server, asking):
    key, server.key = server.key, "another"
    answer = asking()
    assert (answer.failure.code, answer.attempts) == ("model_key", 1)
    assert "OPENAI_API_KEY" in answer.failure.message
    assert key not in answer.failure.message


def test_a_server_cannot_put_the_key_or_control_codes_in_the_message(server, asking):
    server.script(status(400, message=f"Bad header\n\x1b[2J{server.key}" + " and so on" * 500))
    message = asking().failure.message
    assert "Bad header" in message
    assert server.key not in message
    assert message.isprintable()
    assert len(message) < 400


def test_an_unknown_model_is_named(server, asking):
    server.model = "another"
    failure = asking().failure
    assert failure.code == "model_unknown"
    assert failure.message.startswith("The model tested was not found at 127.0.0.1:")


def test_a_dead_server_is_named(server, asking):
    server.__exit__()
    failure = asking().failure
    assert failure.code == "model_unreachable"
    assert server.url.split("/")[2] in failure.message


def test_a_silent_server_is_given_up_on(server, asking):
    released = threading.Event()
    server.script(lambda request: released.wait(30) and NOTE)
    answer = asking(call_seconds=0.2)
    released.set()
    assert (answer.failure.code, answer.attempts) == ("model_timeout", 1)


def test_an_endless_answer_is_stopped(server, asking, monkeypatch):
    monkeypatch.setattr(calls, "LONGEST_ANSWER", 100)
    server.script(call("submit", body="word " * 100))
    assert asking(retries=0).failure.code == "model_length"


@pytest.mark.parametrize("header", ["0.1", "86400", format_datetime(now() + timedelta(days=1))], ids="abc")
def test_retry_after_is_honoured_up_to_a_cap(server, asking, monkeypatch, header):
    monkeypatch.setattr(calls, "LONGEST_WAIT_SECONDS", 0.15)
    arrivals = []
    for reply in status(429, retry_after=header), NOTE:
        server.script(lambda request, reply=reply: arrivals.append(time.monotonic()) or reply)
    assert asking().failure is None
    assert arrivals[1] - arrivals[0] >= 0.1


def test_an_option_that_the_server_refuses_is_not_asked_for_again(server, asking):
    refused = status(400, message="tool_choice 'required' is not supported")
    server.fallback = lambda request: refused if request.body.get("tool_choice") == "required" else NOTE
    first, second = asking(retries=0), asking(retries=0)
    assert (first.failure, first.attempts, second.attempts) == (None, 2, 1)


def test_a_server_that_keeps_complaining_of_an_option_is_given_up_on(server, asking):
    server.fallback = lambda request: status(400, message="tool_choice needs --enable-auto-tool-choice")
    answer = asking()
    assert (answer.failure.code, answer.attempts) == ("model_rejected", 2)


def test_reused_call_ids_are_made_unique(server, asking):
    same = raw_call("submit", "{}", id="call_0")
    server.script([same, same], same, NOTE)
    second = after(asking())
    assert asking(after(asking(second), second)).failure is None


@pytest.mark.parametrize("broken", ['{"body": "Hel', "", "[1]", '{"body": NaN}'])
def test_broken_arguments_reach_the_tool_but_are_not_sent_back(server, asking, broken):
    server.script(raw_call("submit", broken), NOTE)
    first = asking()
    assert first.output[0]["arguments"] == broken
    assert asking(after(first)).failure is None
    assert '"arguments": "{}"' in json.dumps(server.requests[1].body)


@pytest.mark.parametrize("api", ["responses"])
def test_reasoning_goes_back_encrypted_with_its_call(server, asking):
    server.script([reasoning(), NOTE], NOTE)
    assert asking(after(asking())).failure is None
    _, thought, made, _ = server.requests[1].body["input"]
    assert thought["encrypted_content"]
    assert made["name"] == "submit"


@pytest.mark.parametrize("lost", [("reasoning",), ("function_call", "function_call_output", "message")])
def test_half_of_a_reasoned_answer_is_still_sendable(server, asking, lost):
    server.script([reasoning(), say("Here goes."), NOTE], NOTE)
    history = [item for item in after(asking()).input if item.get("type") not in lost]
    assert asking(replace(CALL, input=[*history, {"role": "user", "content": "Go on."}])).failure is None


@pytest.mark.parametrize("api", ["responses"])
def test_a_model_without_encrypted_reasoning_still_works(server, asking):
    refused = status(400, message="Encrypted content is not supported with this model.")
    server.fallback = lambda request: refused if "include" in request.body else [reasoning(), NOTE]
    assert asking(after(asking())).failure is None
    assert server.requests[-1].body["store"] is False
