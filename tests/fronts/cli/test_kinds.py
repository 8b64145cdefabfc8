"""Tool calls, texts to copy and submitted texts on the command line."""

import json
import sys

import pytest

from tests.support import commands, refunds, script
from tests.support.model_replies import status
from tests.support.refunds import finish, ledger, pending_call, refund

TRUCKS = "Northwind runs 140 refrigerated trucks."


@pytest.fixture
def desk(open_desk):
    return open_desk(**refunds.support())


@pytest.fixture
def env(model):
    return (
        refunds.environment()
        | model.environment()
        | {"BATON_SENDERS": json.dumps({"default": script.SENDER})}
    )


def test_a_call_is_edited_by_name_and_after_approval_its_agent_goes_on(desk, user, model, env):
    call = pending_call(desk, user)
    assert "issue_refund (order: A1, amount: 20" in commands.run("inbox", env=env).stdout
    wrong = commands.run("edit", call.ref, "--set", "amount=lots", env=env)
    assert wrong.returncode == 2
    assert "amount" in wrong.stderr

    shown = commands.run("edit", call.ref, "--set", "amount=15", "--set", "reason=a=b", env=env).stdout
    assert "Approving runs the tool" in shown
    assert "amount: [-20-] {+15+}" in shown
    assert "To:" not in shown

    model.script(refund("B2", 5))
    approved = commands.run("approve", f"{call.id}@2", env=env)
    assert ledger() == [{"order": "A1", "amount": 15, "reason": "a=b"}]
    assert approved.stdout.count("re_A1_15") == 1
    (second,) = desk.inbox(user)
    assert f"baton approve {second.ref}" in approved.stdout

    model.script(finish("I left B2 alone."))
    assert commands.run_json("reject", second.ref, env=env)["status"] == "rejected"
    assert "I left B2 alone." in desk.turn_after(user, second.ref, wait=False).reply


def test_an_approval_stands_when_the_agent_cannot_go_on(desk, user, model, env):
    model.script(status(400))
    done = commands.run("approve", pending_call(desk, user).ref, "--json", env=env)
    assert (done.returncode, json.loads(done.stdout)["delivery"]["state"]) == (0, "sent")
    assert "400" in done.stderr


def test_approving_a_call_from_another_chat_lets_its_agent_go_on(desk, user, model, env):
    model.script(finish("It is paid."))
    assert "It is paid." in commands.run("chat", f"/approve {pending_call(desk, user).ref}", env=env).stdout


def test_the_editor_shows_arguments_by_name_and_keeps_those_left_alone(desk, user, env, tmp_path):
    reason = "cracked\n\namount: 900 \n# twice"
    call = pending_call(desk, user, order="A1", amount=20, reason=reason)
    (editor := tmp_path / "editor.py").write_text(
        "import sys; text = open(sys.argv[1]).read().replace('amount: 20', 'amount: 7')\n"
        "open(sys.argv[1], 'w').write('\\n'.join(map(str.rstrip, text.splitlines())))"
    )
    edited = commands.run_json("edit", call.ref, env=env | {"VISUAL": f"{sys.executable} {editor}"})
    assert edited["call"]["arguments"] == {"order": "A1", "amount": 7, "reason": reason}


def test_a_submitted_text_names_who_gave_it_and_its_evidence_and_is_released_to_copy(user, env, tmp_path):
    (notes := tmp_path / "notes.txt").write_text(f"{script.FACT}\n\n{script.FILLER}")
    command = ("submit", "--kind", "text", "--body-file", "-", "--evidence", notes, "--key", "once")
    shown = commands.run(*command, env=env, stdin=TRUCKS).stdout
    assert f"submitted by {user.name}" in shown
    assert f"supplied by {user.name}" in shown
    assert not any(header in shown for header in ("From ", "To ", "Subject"))

    again = json.loads(commands.run(*command, "--json", env=env, stdin=TRUCKS).stdout)
    assert again["ref"] in shown
    assert commands.run("approve", again["ref"], env=env).stdout.endswith(f"\n{TRUCKS}\n")


def test_a_teams_kind_needs_no_source_and_a_key_starts_one_job(model, env):
    env |= {"BATON_KINDS": json.dumps({"release_note": {"description": "a release note"}})}
    command = ("draft", "--kind", "release_note", "--goal", "Say that export is faster", "--key", "once")
    model.fallback = lambda request: (
        script.submit("Export is faster.") if request.role == "writer" else script.forward()
    )
    first, second = (commands.run_json(*command, env=env) for _ in range(2))
    assert first["id"] == second["id"]
    assert "release note" in commands.run("show", first["drafts"][0]["ref"], env=env).stdout
    assert commands.run_json("draft", env=env, code=2)["error"]["message"].endswith("company's site.")
