import json
import threading

import pytest

from baton.persistence.tables import TurnRow
from tests.support import assistant, commands, script

WAIT = {"wait_seconds": 120}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_operating_system_users_assistant_drafts_and_says_how_to_review(desk, user, model, site, mode):
    model.fallback = script.behave
    with assistant.over_stdio(mode, **model.environment()) as client:
        turn = client.call("draft", site=site.url, to=script.TO, **WAIT)
        assert any(message.startswith("writer: ") for _, message in client.progress)
        (draft,) = client.call("revise", ref=turn["drafts"][0]["ref"], note="Shorter.", **WAIT)["drafts"]
    assert (draft["review_url"], draft["author"]) == (None, user.name)
    assert "baton review" in draft["next"]
    assert [one.ref for one in desk.inbox(user)] == [draft["ref"]]
    with desk._store.read() as session:
        assert session.get_one(TurnRow, turn["turn"]).request["auth"] == "mcp"


@pytest.mark.parametrize("kind", ["ordinary", "mcp"])
def test_it_acts_as_the_holder_of_baton_token_until_that_ends(desk, user, kind):
    token = desk.add_user(user, "ada", ["operator"]).token
    own, _ = script.pending(desk, desk.authenticate(token)), script.pending(desk, user)
    token = assistant.token(desk, "ada") if kind == "mcp" else token
    with assistant.over_stdio(BATON_TOKEN=token, BATON_PUBLIC_URL="https://baton.example") as client:
        (listed,) = client.call("list_drafts")["drafts"]
        assert listed["review_url"] == f"https://baton.example/review/{own.ref}"
        desk.rotate_token(user, "ada")
        assert "(not_identified)" in client.refusal("list_drafts")


def test_a_turn_left_by_a_client_that_closed_is_finished_when_it_is_collected(model, site):
    release = threading.Event()
    model.fallback = lambda request: release.wait(60) and script.behave(request)
    env = model.environment() | {"BATON_WORKERS__DEAD_AFTER_SECONDS": "2"}
    with assistant.over_stdio(**env) as client:
        started = client.call("draft", site=site.url, to=script.TO, wait_seconds=0)
    release.set()
    with assistant.over_stdio(**env) as client:
        ended = client.call("get_turn", **WAIT)
    assert (ended["turn"], ended["status"], len(ended["drafts"])) == (started["turn"], "done", 1)


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_only_the_protocol_is_on_stdout(tmp_path, options):
    (home := tmp_path / "home").mkdir()
    (home / "noisy.py").write_text(
        'print("Loaded.")\ndef weather(city: str) -> str:\n    "Weather."\n    return ""\n'
    )
    (home / "baton.toml").write_text(
        '[specialists.weather]\ndescription = "Weather"\nprompt = "Answer."\ntools = ["noisy.py:weather"]\n'
    )
    process = commands.start("mcp", *options, cold=True)
    process.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}) + "\n")
    process.stdin.flush()
    answer = json.loads(process.stdout.readline())
    done = commands.finish(process)
    assert (answer["id"], done.stdout, done.returncode) == (1, "", 0)
    assert "Loaded." in done.stderr


def test_a_token_that_cannot_act_is_refused_at_the_start(desk, user):
    for token in ("wrong", desk.add_user(user, "chat", ["front"]).token):
        done = commands.run("mcp", env={"BATON_TOKEN": token})
        assert (done.returncode, done.stdout, bool(done.stderr)) == (3, "", True)
