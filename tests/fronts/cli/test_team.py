import csv
import io
import json
import signal
from datetime import UTC, datetime, timedelta

from baton import BlockingDesk
from tests.support import commands
from tests.support.commands import run, run_json
from tests.support.model_server import call
from tests.support.script import TO, pending
from tests.support.team import hire


def test_a_token_in_the_environment_names_the_reviewer(desk, user):
    ref, token = pending(desk, user).ref, run_json("users", "add", "ada", "--role", "reviewer")["token"]
    assert run_json("approve", ref, env={"BATON_TOKEN": "wrong"}, code=3)["error"]["code"] == "not_identified"
    (decision,) = run_json("approve", ref, env={"BATON_TOKEN": token})["decisions"]
    assert (decision["reviewer"], decision["auth"]) == ("ada", "token")


def test_the_audit_links_request_evidence_versions_decisions_and_receipt(desk, user):
    first = pending(desk, user)
    sent = desk.approve(
        hire(desk, "ada", "reviewer"), desk.edit(user, first.ref, subject="=1+1").ref, "@note"
    )
    old, new = map(json.loads, run("audit").stdout.splitlines())
    assert (old["request"], old["evidence"], old["hash"]) == (
        f"Write to {TO}",
        ["https://northwind.example/"],
        first.hash,
    )
    assert (new["parent"], new["decisions"][0]["hash"], new["delivery"]["receipt"]) == (
        first.ref,
        sent.hash,
        sent.delivery.receipt,
    )

    (row,) = csv.DictReader(io.StringIO(run("audit", "--format", "csv", "--reviewer", "Ada").stdout))
    assert (row["ref"], row["subject"], row["note"], row["delivery"]) == (sent.ref, "'=1+1", "'@note", "sent")


def test_the_audit_is_filtered_by_time_and_recipient(desk, user, database):
    first, second = pending(desk, user), pending(desk, user, to="ops@contoso.example")
    moment = datetime.now(UTC)
    desk.reject(user, first.ref)

    def refs(**filters):
        return [entry.ref for entry in desk.audit(user, **filters)]

    assert (refs(), refs(recipient="OPS@contoso.example")) == ([first.ref, second.ref], [second.ref])
    assert (refs(since=moment), refs(until=moment - timedelta(hours=1))) == ([first.ref], [])


def test_a_worker_runs_what_others_submit_and_stops_on_sigterm(site):
    with BlockingDesk(worker=False) as desk:
        user = desk.identify()
        turn, worker = desk.draft(user, site.url), commands.start("worker")
        try:
            assert desk.wait(user, turn.id).drafts[0].status == "pending"
        finally:
            worker.send_signal(signal.SIGTERM)
    assert commands.finish(worker).returncode == 0


def test_resume_runs_the_turns_that_nobody_has(desk, user, model):
    model.fallback = lambda request: call("reply", text="Which site?")
    with BlockingDesk(worker=False) as submitter:
        submitter.chat(user, "Hello")
    assert [turn.reply for turn in desk.resume(user).turns] == ["Which site?"]
    assert desk.resume(user).turns == []
