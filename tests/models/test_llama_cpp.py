"""Baton's calls against a real llama.cpp server. Any ChatML model will do, however small."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from agents import FunctionTool

from baton.models.calls import Call, ask
from baton.models.choice import open_model
from baton.settings import Settings
from baton.settings.sections import Limits
from tests.support.server import eventually

PROGRAM, WEIGHTS = shutil.which("llama-server"), os.environ.get("TEST_GGUF")
TEMPLATE = Path(__file__).parents[1] / "support" / "tool_calls.jinja"
KEY = "key-for-llama"
CONTEXT_TOKENS = 512

BODIES = ["Hello Ada.", "Grüß dich, Ada."]
SCHEMA = {"type": "object", "properties": {"body": {"type": "string", "enum": BODIES}}, "required": ["body"]}
SUBMIT = FunctionTool("submit", "Submit a note.", SCHEMA, on_invoke_tool=None)
# The example spares a tiny model from talking before its call.
HISTORY = [
    {"role": "user", "content": "Greet Ada."},
    {"type": "function_call", "call_id": "call_1", "name": "submit", "arguments": '{"body": "Hi."}'},
    {"type": "function_call_output", "call_id": "call_1", "output": "Greet Ada."},
]
CALL = Call("Write notes.", HISTORY, [SUBMIT], [])

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (PROGRAM and WEIGHTS), reason="needs llama-server, and a model in TEST_GGUF"),
    pytest.mark.parametrize("streamed", [False, True]),
]


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} -c {CONTEXT_TOKENS} -np 1 -t 1 --temp 0"
    command = [PROGRAM, "-m", WEIGHTS, "--chat-template-file", TEMPLATE, "--offline", *options.split()]
    with subprocess.Popen(command) as server:

        def ready():
            assert server.poll() is None, "llama-server ended"
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            eventually(ready, seconds=180, pause=0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def answer_of(url, call, streamed, key=KEY, seen=None):
    async def run():
        model = open_model("tiny", Settings(model="tiny", openai_base_url=url, openai_api_key=key))
        on_text = ([] if seen is None else seen).append if streamed else None
        try:
            return await ask(model, "tiny", call, Limits(retries=0), on_text)
        finally:
            await model.close()

    return asyncio.run(run())


def test_a_tool_result_is_answered_with_a_call_and_its_tokens_are_counted(url, streamed):
    seen = []
    answer = answer_of(url, CALL, streamed, seen=seen)

    assert answer.failure is None
    (made,) = [item for item in answer.response().output if item.type == "function_call"]
    body = json.loads(made.arguments)["body"]
    assert (made.name, answer.attempts) == ("submit", 1)
    assert body in BODIES
    assert seen[-1:] == ([body] if streamed else [])
    assert answer.input_tokens > answer.output_tokens > 0


def test_a_prompt_that_does_not_fit_is_named_as_the_cause(url, streamed):
    call = replace(CALL, instructions="Write notes. " * CONTEXT_TOKENS)
    assert answer_of(url, call, streamed).failure.code == "model_context"


def test_an_answer_that_reaches_the_limit_is_not_taken_for_a_call(url, streamed):
    call = replace(CALL, body={"max_tokens": 19})
    assert answer_of(url, call, streamed).failure.code == "model_length"


def test_a_wrong_key_is_named_as_the_cause(url, streamed):
    assert answer_of(url, CALL, streamed, key="another-key").failure.code == "model_key"
