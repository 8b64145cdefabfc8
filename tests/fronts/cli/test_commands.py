import json
import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import commands
from tests.support.commands import run, run_json
from tests.support.script import FACT, SENDER, TO, outbox, pending


@pytest.fixture
def initialised():
    options = [word for key, value in SENDER.items() for word in (f"--{key.replace('_', '-')}", value)]
    return run_json("init", *options)


def test_a_conversation_carries_on_across_processes_to_a_delivery(initialised, site):
    first = run("chat", f"Look at {site.url}/ and draft a note to {TO}", cold=True)
    assert re.search(r"triage.*researcher.*writer.*approver.*extractive", first.stderr, re.DOTALL)
    assert f"{site.url}/" in first.stdout

    (draft,) = run_json("chat", "make it shorter", "--continue")["drafts"]
    assert (draft["version"], site.requests) == (2, ["/"])
    assert "[-" in run("show", draft["id"]).stdout
    assert run_json("approve", f"{draft['id']}@1", code=3)["error"]["code"] == "stale_version"
    assert run_json("approve", draft["ref"], env={"USER": "mallory"})["decisions"][0]["reviewer"] != "mallory"
    assert "delivery" in run("timeline", draft["conversation"]).stdout
    assert "<evidence>" in run("timeline", draft["conversation"], "--full").stdout


def test_sixteen_processes_deciding_at_once_leave_one_decision(database, desk, user):
    draft = pending(desk, user)
    started = [commands.start(verdict, draft.ref) for verdict in ("approve", "reject") * 8]
    done = [commands.finish(process) for process in started]
    decided = desk.show(user, draft.ref)
    assert (len(decided.decisions), len(outbox(desk))) == (1, int(decided.status == "approved"))
    assert sorted(result.returncode for result in done) == [0] * 8 + [3] * 8
    assert all(user.name in result.stdout + result.stderr for result in done)


@pytest.mark.parametrize("command", ["inbox", "show", "approve", "--help"])
def test_reviewing_loads_no_agent_framework(desk, user, command):
    ref = [pending(desk, user).ref] if command in ("show", "approve") else []
    done = run(command, *ref, env={"PYTHONPROFILEIMPORTTIME": "1"}, cold=True)
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert (done.returncode, "baton" in loaded) == (0, True)
    assert not loaded & {"agents", "openai", "dbos", "alembic", "langgraph", "httpx", "fastapi"}


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["show", "zzzz"], "not_found"),
        (["draft", "ftp://northwind.example"], "invalid_input"),
        (["edit", "zzzz@1", "--body-file", "missing.txt"], "invalid_input"),
        (["approve"], "usage"),
        (["inbox", "--status", "lost"], "usage"),
        (["frobnicate"], "usage"),
    ],
)
def test_wrong_input_exits_2_with_one_json_error(arguments, code):
    assert run_json(*arguments, code=2)["error"]["code"] == code


@pytest.mark.parametrize(
    ("wrong", "named"),
    [("OPENAI_API_KEY", "key"), ("BATON_MODEL", "no-such"), ("OPENAI_BASE_URL", "127.0.0.1")],
)
def test_a_wrong_key_an_unknown_model_and_a_dead_server_each_give_one_line(model, site, wrong, named):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        value = f"http://127.0.0.1:{closed.getsockname()[1]}/v1" if wrong.endswith("URL") else "no-such"
        turn = run_json("draft", site.url, env=model.environment() | {wrong: value}, code=1)
    assert named in turn["error"]["message"]
    assert "\n" not in turn["error"]["message"]


def test_editing_in_an_editor_makes_a_version_and_text_stays_text(initialised, desk, user):
    draft = pending(desk, user)
    program = (
        r"import sys; open(sys.argv[1], 'w').write('Subject: [bold]Hi :smile:\n\n\x1b[2JShall we talk?')"
    )
    done = run("edit", draft.id, env={"VISUAL": shlex.join([sys.executable, "-c", program])})
    assert "[bold]Hi :smile:" in done.stdout
    assert "\x1b" not in done.stdout
    assert "[bold]Hi :smile:" in run("inbox").stdout


def test_the_prompt_takes_one_turn_a_line_in_one_conversation(desk, user):
    draft = pending(desk, user)
    done = run("chat", stdin=f"/inbox\n\n/reject {draft.ref}\n")
    assert f"{draft.ref} was rejected" in done.stdout
    events = desk.timeline(user, done.stderr.split()[-1])
    assert [event.type for event in events] == ["message", "turn_end"] * 2


def test_init_never_overwrites_and_a_wrong_setting_is_named(initialised):
    assert (initialised["senders"], run_json("init")["created"]) == (["default"], False)
    with Path(initialised["file"]).open("a") as file:
        file.write("\n[limits]\nhandofs = 3\n")
    assert "limits.handofs" in run_json("inbox", code=2)["error"]["message"]


def test_read_prints_only_text_and_check_prints_json_lines(site, tmp_path):
    assert run("read", site.url).stdout.splitlines()[0] == FACT
    claims = [
        {"id": count, "evidence": FACT, "claim": f"Northwind runs {count} trucks."} for count in (140, 900)
    ]
    (file := tmp_path / "claims.jsonl").write_text("\n".join(map(json.dumps, claims)))
    assert [json.loads(line)["supported"] for line in run("check", file).stdout.splitlines()] == [True, False]


def test_the_demo_ignores_ones_settings_and_prints_the_command_that_decides(tmp_path):
    own = {"BATON_DATABASE_URL": "nonsense", "OPENAI_MODEL": "unreachable", "TMPDIR": str(tmp_path)}
    command = run("demo", env=own, cold=True).stdout.splitlines()[-1]
    subprocess.run(command, shell=True, check=True, env=os.environ | own)
    assert len(list(tmp_path.glob("baton-demo-*/outbox/*.eml"))) == 1
