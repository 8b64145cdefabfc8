import json
import re
from pathlib import Path

import pytest
from standardwebhooks import WebhookVerificationError

from baton import Settings
from baton.delivery import notifications
from baton.errors import InvalidInput
from tests.support.script import SUBJECT, TO, behave, pending
from tests.support.team import age, hire
from tests.support.webhooks import SECRET

pytestmark = pytest.mark.usefixtures("by_hand")
MANUAL = (Path(__file__).parents[3] / "docs" / "notifications.md").read_text("utf-8")


def in_manual(language):
    return re.search(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_a_job_is_told_of_from_its_review_to_its_delivery(open_desk, model, site, receiver):
    model.fallback = behave
    desk = open_desk(
        **model.settings(), webhooks={"crm": receiver.webhook()}, public_url="https://baton.example/in/"
    )
    user = desk.identify()
    (draft,) = desk.draft(user, site.url, to=TO).drafts
    desk.approve(hire(desk, "ana", "reviewer"), draft.ref, "A private note")
    desk.approve(user, draft.ref)
    desk.resume(user)

    assert receiver.told("status", "delivery", "by", "approved_by") == [
        ("review.opened", "pending", None, user.name, []),
        ("review.decided", "approved", None, "ana", ["ana"]),
        ("delivery.sent", "approved", "sent", None, ["ana"]),
    ]
    link = f"https://baton.example/in/review/{draft.ref}"
    assert {told[1:] for told in receiver.told("ref", "hash", "url")} == {(draft.ref, draft.hash, link)}
    assert len({posted.id for posted in receiver.posted}) == 3
    assert not re.search(f"(?i)northwind|private|{SUBJECT}", str([posted.body for posted in receiver.posted]))


def test_each_way_that_a_review_ends_is_told(open_desk, receiver):
    types = ["review.decided", "review.closed"]
    desk = open_desk(webhooks={"crm": receiver.webhook(types=types)}, review={"expiry_hours": 48})
    user = desk.identify()
    desk.reject(user, pending(desk, user).ref)
    desk.withdraw(user, desk.edit(user, pending(desk, user).ref, subject="Another").ref)
    pending(desk, user, "forgotten@northwind.example")
    desk.forget(user, "forgotten@northwind.example")
    pending(desk, user)
    age(desk, 49)
    desk.resume(user)
    assert receiver.told("status", "by") == [
        ("review.decided", "rejected", user.name),
        ("review.closed", "superseded", user.name),
        ("review.closed", "withdrawn", user.name),
        ("review.closed", "withdrawn", user.name),
        ("review.closed", "expired", None),
    ]


def test_a_review_is_decided_by_the_last_approval_that_it_needs(open_desk, receiver):
    desk = open_desk(webhooks={"crm": receiver.webhook(types=["review.decided"])}, review={"approvals": 2})
    user = desk.identify()
    ref = pending(desk, user).ref
    for name in ("ana", "ben"):
        desk.approve(hire(desk, name, "reviewer"), ref)
    desk.resume(user)
    assert receiver.told("by", "approved_by", "approvals_needed") == [
        ("review.decided", "ben", ["ana", "ben"], 2)
    ]


def test_each_webhook_is_reminded_once_at_its_own_time(database, open_desk, receive):
    early, late = receive(), receive()
    webhooks = {
        "early": early.webhook(types=["review.expiring"], expiring_hours=24),
        "late": late.webhook(types=["review.expiring"]),
    }
    desk = open_desk(webhooks=webhooks, review={"expiry_hours": 48})
    user = desk.identify()
    ref = pending(desk, user).ref
    desk.reject(user, pending(desk, user).ref)
    counts = []
    for hours in (23, 2, 1, 19, 1):
        age(desk, hours)
        desk.resume(user)
        desk.prune(user, days=0)
        counts.append((len(early.posted), len(late.posted)))
    assert counts == [(0, 0), (1, 0), (1, 0), (1, 1), (1, 1)]
    assert early.told("ref") == late.told("ref") == [("review.expiring", ref)]


def test_a_review_that_opened_under_a_laxer_policy_gets_its_reminder(open_desk, receiver):
    desk = open_desk()
    user = desk.identify()
    ref = pending(desk, user).ref
    age(desk, 45)
    pending(desk, user)
    open_desk(webhooks={"crm": receiver.webhook()}, review={"expiry_hours": 48}).resume(user)
    ((kind, told, expires_at),) = receiver.told("ref", "expires_at")
    assert (kind, told, bool(expires_at)) == ("review.expiring", ref, True)


@pytest.mark.parametrize(
    ("faults", "ends"),
    [
        ([{"rcpt": "450 Later"}, {}], ["delivery.sent"]),
        ([{"rcpt": "450 Later"}, {"rcpt": "450 Later"}], ["delivery.failed"]),
        ([{"rcpt": f"550 No {TO}"}], ["delivery.failed"]),
        ([{"accepted": "cut"}], ["delivery.uncertain"]),
    ],
)
def test_only_the_end_of_a_delivery_is_told(open_desk, server, receiver, send, faults, ends):
    desk = open_desk(**server.settings(retry_seconds=0, attempts=2), webhooks={"crm": receiver.webhook()})
    server.faults.update(faults[0])
    send(desk)
    server.faults.update(*faults[1:])
    desk.resume(desk.identify())
    assert [kind for (kind,) in receiver.told()] == ["review.opened", "review.decided", *ends]
    assert TO.encode() not in receiver.posted[-1].body


def test_a_resolved_delivery_and_a_cancelled_one_are_told(open_desk, server, receiver, send):
    desk = open_desk(
        **server.settings(), webhooks={"crm": receiver.webhook(types="delivery.sent,delivery.cancelled")}
    )
    user = desk.identify()
    server.faults["accepted"] = "cut"
    desk.resolve_delivery(user, send(desk).ref, "sent")
    desk.pause(user)
    desk.withdraw(user, send(desk, "other@northwind.example").ref)
    desk.resume(user)
    assert receiver.told("status", "by") == [
        ("delivery.sent", "approved", user.name),
        ("delivery.cancelled", "withdrawn", None),
    ]


def test_what_is_rolled_back_is_not_told(desk, user):
    with pytest.raises(InvalidInput, match="changes nothing"):
        desk.edit(user, pending(desk, user).ref)
    assert [one.type for one in desk.notifications(user)] == ["review.opened"]


def test_what_cannot_be_told_is_rolled_back(desk, user, monkeypatch):
    ref = pending(desk, user).ref
    monkeypatch.setattr(notifications, "random_id", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        desk.reject(user, ref)
    assert desk.show(user, ref).status == "pending"


def test_without_a_webhook_nothing_is_stored(open_desk, send):
    desk = open_desk()
    send(desk)
    assert desk.notifications(desk.identify(), finished=True) == []


def test_the_manuals_settings_and_receiver_work(open_desk, receiver, tmp_path, monkeypatch, capsys):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "baton.toml").write_text(in_manual("toml"))
    monkeypatch.setenv("CRM_WEBHOOK_SECRET", SECRET)
    monkeypatch.setenv("BATON_WEBHOOKS__CRM__URL", receiver.url)
    assert Settings().webhooks["crm"].url.get_secret_value() == receiver.url
    desk = open_desk()
    ref = pending(desk, desk.identify()).ref
    desk.resume(desk.identify())
    (posted,), snippet = receiver.posted, {}
    exec(in_manual("python"), snippet)

    snippet["receive"](posted.body, posted.headers)
    snippet["receive"](posted.body, posted.headers)
    assert capsys.readouterr().out == f"review.opened {ref}\n"
    with pytest.raises(WebhookVerificationError):
        snippet["receive"](posted.body.replace(b"pending", b"approved"), posted.headers)
    assert posted.verified()["data"].keys() == json.loads(in_manual("json"))["data"].keys()
