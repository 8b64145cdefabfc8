"""A support agent whose refunds need approval. Each refund that runs is a line in a file of the test."""

import json
import os
import signal
from pathlib import Path

from baton.delivery import arguments
from baton.persistence import turns
from baton.records import TOOL, Assignment, ProposedCall, Request
from baton.review import calls
from tests.support.model_server import call

ASK = "Refund 20 for order A1, which came broken."
SUPPORT = {"description": "Helps customers", "prompt": "You help customers."}


def issue_refund(order: str, amount: int, reason: str = "goodwill") -> dict:
    """Pay money back."""
    die_if("before")
    with ledger_file().open("a") as file:
        file.write(json.dumps({"order": order, "amount": amount, "reason": reason}) + "\n")
    die_if("after")
    return {"refund": f"re_{order}_{amount}"}


def die_if(moment):
    if os.environ.get("REFUND_KILLS") == moment:
        signal.raise_signal(signal.SIGKILL)


def ledger_file():
    return Path(os.environ["BATON_HOME"]).with_name("refunds.jsonl")


def ledger():
    return list(map(json.loads, ledger_file().read_text().splitlines())) if ledger_file().exists() else []


def support(tool=issue_refund, name="support", policy=None, **more):
    """The settings of a desk with this tool."""
    declared = SUPPORT | {"tools": [tool], "needs_approval": {tool.__name__: policy or {}}}
    return {"specialists": {name: declared | more}}


def environment():
    """The same, for another process."""
    declared = SUPPORT | {"tools": [f"{__name__}:issue_refund"], "needs_approval": ["issue_refund"]}
    return {"BATON_SPECIALISTS": json.dumps({"support": declared})}


def refund(order="A1", amount=20, **more):
    return call("issue_refund", order=order, amount=amount, **more)


def finish(text="That is how it stands."):
    return call("finish", text=text)


def pending_call(desk, user, tool="issue_refund", **given):
    """A call that waits for review, as a turn would leave it, without the time that a turn takes."""
    function = desk.settings.approved_tools[tool].function
    schema = arguments.schema_of(function)
    checked = arguments.checked(given or {"order": "A1", "amount": 20}, schema, function)
    made = ProposedCall(tool=tool, agent="support", asked=ASK, parameters=schema, arguments=checked)
    with desk._store.write() as session:
        conversation, assignment = turns.start_conversation(session, user), Assignment(kind=TOOL)
        turn = turns.add(session, user, conversation, Request(text=ASK), "handoff", "scripted")
        draft = calls.start_draft(session, user, conversation, assignment)
        ref = calls.add(session, desk.settings, user, draft, assignment, made, turn=turn.id, model="m").ref
        turns.end(session, turn, turns.Ending(reply="Called.", refs=[ref]))
    return desk.show(user, ref)
