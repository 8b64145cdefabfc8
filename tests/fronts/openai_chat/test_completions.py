import json
import os
import subprocess
import sys
from pathlib import Path

import openai
import pytest

from baton.fronts.openai_chat import protocol
from tests.support.chats import Chat, client, said
from tests.support.script import TO
from tests.support.server import served

EXAMPLE = Path(__file__).parents[3] / "examples" / "openai_client.py"
HELP = [{"role": "user", "content": "/help"}]


@pytest.fixture
def server():
    with served(worker=False) as server:
        yield server


def forwarding(server, name):
    return {"X-OpenWebUI-User-Email": server.email(name), "X-OpenWebUI-Chat-Id": "one"}


def test_one_user_asks_and_another_approves_through_the_same_key():
    with served() as server:
        asking = Chat(server, "front", **forwarding(server, "operator"))
        reply = asking.say(server.request)
        (draft,) = server.desk.inbox(server.user("reviewer"))
        assert all(part in reply for part in (draft.subject, TO, f"<{server.url}/review/{draft.ref}>"))
        assert asking.regenerate() == reply
        assert server.outbox() == []

        reply = Chat(server, "front", **forwarding(server, "reviewer")).say(f"/approve {draft.ref}")
        assert f"Delivered for {TO}" in reply
        (draft,) = server.desk.inbox(server.user("reviewer"), None)
        assert (draft.author, draft.decisions[0].reviewer) == ("operator", "reviewer")
        assert len(server.outbox()) == 1

        again = asking.regenerate()
        assert "approved by reviewer" in again
        assert "Nothing has been sent" not in again
        assert "/approve" not in again


def test_a_stream_gives_progress_then_the_draft_then_usage():
    with served() as server:
        *chunks, last = client(server, "operator").chat.completions.create(
            model="baton",
            messages=[{"role": "user", "content": [{"type": "text", "text": server.request}]}],
            stream=True,
            stream_options={"include_usage": True},
        )
        deltas = [chunk.choices[0].delta.to_dict() for chunk in chunks]
        agents = [delta["reasoning_content"].partition(":")[0] for delta in deltas[1:-2]]
        assert agents == ["triage", "researcher", "writer", "approver"]
        assert deltas[0] == {"role": "assistant"}
        assert server.desk.inbox(server.user("operator"))[0].ref in deltas[-2]["content"]
        assert chunks[-1].choices[0].finish_reason == "stop"
        assert (last.choices, last.id) == ([], chunks[0].id)
        assert last.usage.total_tokens == last.usage.prompt_tokens + last.usage.completion_tokens


def test_a_silent_turn_is_pinged_and_a_client_that_left_finds_it_again(server, monkeypatch):
    monkeypatch.setattr(protocol, "PING_SECONDS", 0.01)
    body = {"model": "baton", "stream": True, "messages": [{"role": "user", "content": server.request}]}
    http, user = server.client("operator"), server.user("operator")
    with http.stream("POST", "/v1/chat/completions", json=body) as response:
        assert ": ping" in response.iter_lines()
    with http.stream("POST", "/v1/chat/completions", json=body) as response:
        (asked,) = server.desk.timeline(user, server.desk.latest_conversation(user))
        server.desk.cancel(user, asked.turn)
        data = [line for line in response.iter_lines() if line.startswith("data: ")]
    assert "Cancelled by operator" in data[-3]
    assert data[-1] == "data: [DONE]"


def test_a_front_lists_the_models_with_no_user_forwarded(server):
    models = client(server, "front").models
    assert [model.id for model in models.list()] == [
        "baton",
        "baton-tasks",
        "baton-handoff",
        "baton-graph",
        "baton-single",
    ]
    assert models.retrieve("baton").owned_by == "baton"


@pytest.mark.parametrize(
    "headers",
    [{"X-OpenWebUI-User-Email": "stranger@waymark.example"}, {"X-OpenWebUI-User-Jwt": "unreadable"}],
)
def test_a_front_lists_the_models_for_someone_who_may_not_chat(server, headers):
    front = client(server, "front", **headers)
    assert front.models.list().data[0] == front.models.retrieve("baton")
    with pytest.raises((openai.AuthenticationError, openai.PermissionDeniedError)):
        front.chat.completions.create(model="baton", messages=HELP)
    with pytest.raises(openai.AuthenticationError):
        client(server, "nobody", **headers).models.list()


@pytest.mark.parametrize(
    "prompt",
    [
        "### Task:\nComplete it.\n<chat_history></chat_history>\n<text>{}</text>  \n#### Output:\n",
        "Your task is to reflect the speaker's likely facial expression.\n\nMessage: ```{}```",
        'You have been provided with a set of responses from various models to: "{}"',
    ],
)
def test_other_default_task_prompts_start_no_turn_without_a_task_header(server, prompt):
    Chat(server, "operator").say(prompt.format(server.request), timeout=10)
    assert said(server, "operator") == []


def test_calls_for_titles_and_tags_start_no_turn(server):
    prompt = f"### Task:\nGive a title as JSON.\n<chat_history>\nUSER: {server.request}\n</chat_history>"
    by_prompt = Chat(server, "operator").say(prompt)
    by_header = Chat(server, "operator", **{"X-OpenWebUI-Task": "title_generation"}).say(f"{prompt}\nGo.")
    by_model = Chat(server, "operator").say("Name this chat. User: see acme.example", model="baton-tasks")
    assert json.loads(by_prompt)["title"] == json.loads(by_header)["title"] == "Outreach to 127.0.0.1"
    assert by_model == "Outreach to acme.example"
    assert said(server, "operator") == []


@pytest.mark.parametrize("unfilled", ["", "{{TASK}}"])
def test_a_task_header_that_was_not_filled_in_is_absent(server, unfilled):
    assert "/approve REF" in Chat(server, "operator", **{"X-OpenWebUI-Task": unfilled}).say("/help")


def test_errors_reach_the_client_with_a_code_and_what_to_do(server):
    unanswered = [*HELP, {"role": "assistant", "content": "Well,"}]
    for name, options, kind, code, words in [
        ("nobody", {}, openai.AuthenticationError, "not_identified", "baton users add"),
        ("front", {}, openai.PermissionDeniedError, "not_permitted", "role"),
        ("admin", {"model": "gpt"}, openai.NotFoundError, "model_not_found", "Ask for baton"),
        ("admin", {"messages": []}, openai.UnprocessableEntityError, "invalid_input", "messages"),
        ("admin", {"messages": unanswered}, openai.UnprocessableEntityError, "invalid_input", "role user"),
    ]:
        request = {"model": "baton", "messages": HELP, "stream": True} | options
        with pytest.raises(kind, match=words) as raised:
            client(server, name).chat.completions.create(**request)
        assert raised.value.code == code


def test_the_example_takes_a_request_to_delivery():
    with served() as server:
        environment = os.environ | {"BATON_TOKEN": server.tokens["admin"], "NO_PROXY": "127.0.0.1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, EXAMPLE, server.url], env=environment, **pipes) as example:
            print(server.request, file=example.stdin, flush=True)
            ref = example.stdout.readline().split()[1].strip("*")
            output, _ = example.communicate(f"/approve {ref}\n", timeout=60)
        assert f"Delivered for {TO}" in output
        assert len(server.outbox()) == 1
