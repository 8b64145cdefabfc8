import os
import pty
import subprocess

import pytest

from baton import Settings
from tests.support.commands import BATON, run, run_json
from tests.support.script import SENDER, behave


@pytest.fixture
def groq(model):
    """The environment of someone whose provider is the test server."""
    model.fallback = behave
    return {"BATON_PROVIDERS__GROQ__URL": model.url, "GROQ_API_KEY": model.key}


def test_at_a_terminal_init_asks_for_the_model_and_tries_it(model, groq):
    ours, theirs = pty.openpty()
    options = [f"--{key.replace('_', '-')}={value}" for key, value in SENDER.items()]
    command, shown = [*BATON, "init", *options], b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=os.environ | groq) as process:
        os.close(theirs)
        while b"Model [extractive]:" not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, f"groq:{model.model}\n".encode())
        while b"Next:" not in shown:
            shown += os.read(ours, 1000)
    os.close(ours)
    assert (process.returncode, Settings().model) == (0, f"groq:{model.model}"), shown
    assert model.requests


def test_a_model_that_fails_is_kept_and_the_missing_variable_is_named(groq):
    done = run("init", "--model", 'groq:a"b', env=groq | {"GROQ_API_KEY": ""})
    assert (done.returncode, Settings().model) == (1, 'groq:a"b')
    assert "Set GROQ_API_KEY" in done.stdout


def test_at_a_terminal_a_wrong_answer_is_asked_again_and_the_others_are_kept():
    ours, theirs = pty.openpty()
    answers = [" ", "Ann", "ann", "ann@waymark.example", "Waymark", "We plan routes.", "Leeds", ""]
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())
    done = subprocess.run([*BATON, "init"], stdin=theirs, stdout=theirs, timeout=120, check=False)
    os.close(theirs)
    os.close(ours)
    assert done.returncode == 0
    sender = Settings().senders["default"]
    assert (sender.name, sender.address, sender.postal_address) == ("Ann", "ann@waymark.example", "Leeds")


def test_with_no_terminal_and_no_flag_nothing_is_asked_or_called(model):
    assert "model" not in run_json("init", env=model.environment())
    assert (Settings().model, model.requests) == (None, [])


def test_a_file_that_exists_keeps_its_model_and_init_says_so(model, groq):
    assert run_json("init", "--model", "extractive")["model"]["ok"]
    done = run("init", "--model", f"groq:{model.model}", env=groq)
    assert "The model in use is extractive" in done.stdout
    assert Settings().model == "extractive"
