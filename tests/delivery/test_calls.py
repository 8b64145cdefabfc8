"""An approved call is a delivery: it has the policy, the last check, the states and the record of mail."""

import asyncio
import threading
from contextlib import closing
from datetime import date
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field, SecretStr
from sqlalchemy import update

from baton import InvalidInput, NotSent, Refused, Settings
from baton.persistence.tables import DeliveryRow, ReviewRow, VersionRow
from tests.support import commands, refunds
from tests.support.refunds import finish, ledger, pending_call, support
from tests.support.server import eventually
from tests.support.team import age, hire
from tests.support.webhooks import Receiver


@pytest.fixture
def desk(open_desk):
    return open_desk(**support())


@pytest.fixture
def call_of(open_desk):
    """Opens a desk with this tool, and gives a call of it that waits."""

    def call_of(tool, given, **settings):
        desk = open_desk(**support(tool), **settings)
        return desk, desk.identify(), pending_call(desk, desk.identify(), tool.__name__, **given)

    return call_of


def told(desk, draft):
    """What the call's agent has been asked to go on from."""
    events = desk.timeline(desk.identify(), draft.conversation)
    return [event.data["text"] for event in events if event.data.get("resumes")]


def test_a_call_has_a_receipt_an_audit_entry_and_notifications_and_is_no_mail(open_desk, server):
    with closing(Receiver()) as receiver:
        desk = open_desk(**support(), **server.settings(), webhooks={"crm": receiver.webhook()})
        made = pending_call(desk, user := desk.identify())
        ran = desk.approve(user, made.ref, "Fair.")
        receiver.wait_for(3)
    assert receiver.told("hash") == [
        (type, made.hash) for type in ("review.opened", "review.decided", "delivery.sent")
    ]
    assert (desk.approve(user, made.ref), len(ledger()), server.connections) == (ran, 1, 0)
    (entry,) = desk.audit(user)
    assert (entry.call, entry.closed_by, entry.request) == (made.call, user.name, refunds.ASK)
    assert (entry.delivery.receipt, len(told(desk, made))) == ('{"refund":"re_A1_20"}', 1)


class Line(BaseModel):
    sku: str
    price: Decimal


def test_an_async_function_is_given_the_values_that_were_shown(call_of):
    got = []

    async def book(lines: list[Line], on: date, schema: Literal["a"] = "a", copies: int = Field(1, gt=0)):
        await asyncio.sleep(0)
        got.append((lines, on, schema, copies))
        return b"\xff"

    given = {"lines": [{"sku": "x\u202e", "price": "19.90"}], "on": "2027-01-02"}
    desk, user, made = call_of(book, given)
    assert (made.call.arguments, made.body.isascii()) == (given | {"schema": "a", "copies": 1}, True)
    assert desk.approve(user, made.ref).delivery.state == "sent"
    assert got == [([Line(sku="x\u202e", price=Decimal("19.90"))], date(2027, 1, 2), "a", 1)]


def test_a_set_is_written_in_one_order_whatever_the_process(call_of):
    def tag(tags: dict[str, set[str]]):
        return len(tags["new"])

    desk, user, made = call_of(tag, {"tags": {"new": list("qwertyuiop")}})
    assert made.call.arguments == {"tags": {"new": sorted("qwertyuiop")}}
    assert desk.approve(user, made.ref).delivery.receipt == "10"


def with_a_secret(key: SecretStr): ...
def with_any_arguments(**given): ...
def with_a_yield():
    yield


@pytest.mark.parametrize("tool", [with_a_secret, with_any_arguments, with_a_yield])
def test_a_function_that_could_not_run_as_shown_is_refused_at_the_start(open_desk, tool):
    with pytest.raises(InvalidInput, match=f"{tool.__name__} cannot be a tool that needs approval"):
        open_desk(**support(tool)).warm_up()


def test_only_a_specialists_own_tool_can_be_marked():
    with pytest.raises(InvalidInput, match="'issue_refunds', which is none of: issue_refund"):
        Settings(**support(needs_approval=["issue_refunds"]))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"arguments": {"amount": "lots"}}, "amount"),
        ({"arguments": {"amount": ""}}, "amount"),
        ({"arguments": {"amuont": 1}}, "has no argument 'amuont'"),
        ({"arguments": {"amount": "20"}}, "changes nothing"),
        ({"body": "[1]"}, "JSON object"),
        ({"body": '{"order": "A1", "amount": 1, "to": "me"}'}, "to"),
        ({"subject": "wire_money"}, "Only its arguments"),
        ({"to": "a@b.example"}, "Only its arguments"),
    ],
)
def test_a_wrong_edit_is_refused_and_the_call_stays(desk, user, change, said):
    made = pending_call(desk, user)
    with pytest.raises(InvalidInput, match=said):
        desk.edit(user, made.ref, **change)
    assert desk.inbox(user) == [made]


def test_a_tools_own_policy_holds_and_whoever_edits_cannot_approve(open_desk):
    desk = open_desk(**support(policy={"approvals": 2, "four_eyes": True}))
    ada, bo, cy, di = (hire(desk, name, "operator", "reviewer") for name in ("ada", "bo", "cy", "di"))
    first = desk.approve(cy, pending_call(desk, ada).ref)
    edited = desk.edit(bo, first.ref, arguments={"amount": "15", "order": "007"})
    desk = open_desk(**support())
    for person in (ada, bo):
        with pytest.raises(Refused, match="changed its arguments"):
            desk.approve(person, edited.ref)
    assert (desk.approve(cy, edited.ref).status, ledger()) == ("pending", [])
    desk.approve(di, edited.ref)
    assert ledger() == [{"order": "007", "amount": 15, "reason": "goodwill"}]


def test_a_call_that_expired_or_was_withdrawn_runs_only_after_a_new_review(open_desk):
    desk = open_desk(**support(policy={"expiry_hours": 1}))
    made = pending_call(desk, user := desk.identify())
    age(desk, hours=2)
    with pytest.raises(Refused, match="expired"):
        desk.approve(user, made.ref)
    desk.pause(user)
    held = desk.approve(user, desk.reopen(user, made.ref).ref)
    assert (held.delivery.state, "paused" in held.delivery.receipt) == ("queued", True)
    assert desk.withdraw(user, held.ref).delivery.state == "cancelled"
    desk.approve(user, desk.reopen(user, held.ref).ref)
    assert (desk.resume(user).deliveries, ledger(), told(desk, made)) == ([], [], [])
    desk.lift_pause(user)
    assert ([one.ref for one in desk.resume(user).deliveries], len(ledger())) == ([f"{made.id}@3"], 1)


BY_SMTP = update(DeliveryRow).values(transport="smtp")


@pytest.mark.parametrize(
    "changes",
    [
        [update(VersionRow).values(body='{"order": "A1", "amount": 900, "reason": "goodwill"}')],
        [update(ReviewRow).values(approvals=2)],
        [update(DeliveryRow).values(transport="outbox")],
        [BY_SMTP],
        [BY_SMTP, update(VersionRow).values(action="email", recipient="a@b.example")],
    ],
    ids=["arguments", "approvals", "outbox", "smtp", "made into mail"],
)
def test_the_last_check_stops_a_call_that_was_changed_in_the_database(open_desk, server, changes):
    desk = open_desk(**support(), **server.settings())
    desk.pause(user := desk.identify())
    made = desk.approve(user, pending_call(desk, user).ref)
    with desk._store.write() as session:
        for change in changes:
            session.execute(change)
    desk.lift_pause(user)
    desk._send_due()
    assert desk.show(user, made.ref).delivery.state == "cancelled"
    assert (ledger(), server.connections, desk.settings.outbox.exists()) == ([], 0, False)


def test_a_changed_signature_is_refused_by_name_and_a_new_docstring_is_not(open_desk, desk, user):
    waiting, harmless = pending_call(desk, user), pending_call(desk, user)
    desk.pause(user)
    queued = desk.approve(user, pending_call(desk, user).ref)

    def issue_refund(order: str, amount: float, reason: str = "goodwill"):
        raise AssertionError

    desk = open_desk(**support(issue_refund))
    desk.lift_pause(user)
    for act in (desk.approve, desk.reopen):
        with pytest.raises(Refused, match="signature of the tool issue_refund has changed"):
            act(user, waiting.ref)
    assert desk.reject(user, waiting.ref).status == "rejected"
    desk._send_due()
    assert "issue_refund has changed" in desk.show(user, queued.ref).delivery.receipt

    def issue_refund(amount: int, order: str, reason: str = "goodwill"):
        """Other words."""

    assert open_desk(**support(issue_refund)).approve(user, harmless.ref).delivery.state == "sent"


def test_a_call_waits_for_a_process_that_has_its_tool(open_desk, desk, user):
    made = pending_call(desk, user)
    assert "a process that has the tool issue_refund" in open_desk().approve(user, made.ref).delivery.receipt
    assert (open_desk(**support())._send_due(), len(ledger())) == ([made.ref], 1)


@pytest.mark.parametrize(
    ("outcome", "state", "runs"), [("sent", "sent", 1), ("not-sent", "cancelled", 1), ("retry", "sent", 2)]
)
def test_an_exception_leaves_a_call_uncertain_until_a_person_says(call_of, model, outcome, state, runs):
    tries = []

    def pay(amount: int):
        tries.append(amount)
        if len(tries) == 1:
            raise ConnectionError("key sk-123")

    desk, user, made = call_of(pay, {"amount": 1}, **model.settings())
    delivery = desk.approve(user, made.ref).delivery
    assert (delivery.state, "sk-123" in delivery.receipt) == ("uncertain", False)
    with pytest.raises(Refused, match="may already have been run"):
        desk.reopen(user, made.ref)
    assert (desk._send_due(), desk.deliveries(user)[0].needs_person) == ([], True)
    assert (desk.resolve_delivery(user, made.ref, outcome).delivery.state, len(tries)) == (state, runs)

    model.fallback = lambda _: finish()
    assert desk.turn_after(user, made.ref).status == "done"
    (asked,) = model.requests
    assert "may or may not" not in asked.text
    if state == "cancelled":
        assert desk.approve(user, desk.reopen(user, made.ref).ref).delivery.state == "sent"


def test_a_call_that_outlasts_the_time_limit_is_uncertain_until_it_returns(call_of):
    returning = threading.Event()

    def pay(amount: int):
        returning.wait(60)
        return "Paid."

    desk, user, made = call_of(pay, {"amount": 1}, mail={"timeout_seconds": 0.01})
    assert desk.approve(user, made.ref).delivery.state == "uncertain"
    returning.set()
    eventually(lambda: desk.show(user, made.ref).delivery.receipt == "Paid.")


def test_a_tool_that_did_nothing_is_tried_again_and_its_agent_hears_only_the_end(call_of):
    def pay(amount: int):
        raise NotSent("The bank is closed.")

    desk, user, made = call_of(pay, {"amount": 1}, mail={"attempts": 2, "retry_seconds": 0})
    assert (desk.approve(user, made.ref).delivery.state, told(desk, made)) == ("failed", [])
    assert (desk._send_due(), desk._send_due()) == ([made.ref], [])
    assert told(desk, made) == [f"The call of pay ({made.ref}) was approved, but did not run."]


def test_after_a_restore_no_call_runs_unasked(open_desk, desk, user, tmp_path):
    ran, waiting = desk.approve(user, pending_call(desk, user).ref), pending_call(desk, user)
    desk.pause(user)
    queued = desk.approve(user, pending_call(desk, user).ref)
    desk.backup(user, tmp_path / "backup")
    desk = open_desk(**support(), home=tmp_path / "other")
    desk.restore(desk.identify(), tmp_path / "backup")
    desk.lift_pause(user := desk.identify())
    assert (desk._send_due(), desk.show(user, ran.ref), len(ledger())) == ([], ran, 1)
    assert desk.show(user, queued.ref).delivery.state == "uncertain"
    assert "may have run since" in desk.show(user, waiting.ref).warnings[0]


def test_a_tool_named_in_baton_toml_runs_from_the_command_line(desk, user):
    made = pending_call(desk, user)
    desk.settings.file.write_text(
        '[specialists.support]\ndescription = "Helps"\nprompt = "Help."\n'
        'tools = ["tests.support.refunds:issue_refund"]\nneeds_approval = ["issue_refund"]\n'
    )
    assert (commands.run_json("approve", made.ref)["delivery"]["state"], len(ledger())) == ("sent", 1)


def test_a_tab_in_an_argument_survives_an_edit_of_its_field(desk, user):
    draft = pending_call(desk, user, order="A1", amount=20, reason="torn\tbox")
    edited = desk.edit(user, draft.ref, arguments={"reason": f"{draft.call.fields['reason']}es"})
    assert edited.call.arguments["reason"] == "torn\tboxes"
