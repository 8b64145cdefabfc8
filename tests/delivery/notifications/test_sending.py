import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest
from sqlalchemy import update

from baton import BlockingDesk
from baton.delivery import notifications
from baton.delivery.notifications import AttemptFailure
from baton.desk import background
from baton.errors import NotFound, NotPermitted
from baton.persistence.tables import NotificationRow
from baton.records import now
from tests.support import commands
from tests.support.script import pending
from tests.support.team import age, hire
from tests.support.webhooks import SECRET


def test_an_open_desk_sends_and_watches_expiry_with_no_worker(open_desk, receiver, monkeypatch):
    monkeypatch.setattr(background, "PASS_SECONDS", 0.02)
    desk = open_desk(webhooks={"crm": receiver.webhook()}, review={"expiry_hours": 3})
    pending(desk, desk.identify())
    receiver.wait_for(2)
    age(desk, 4)
    receiver.wait_for(3)
    assert receiver.told() == [("review.opened",), ("review.expiring",), ("review.closed",)]


def test_a_silent_webhook_holds_up_no_decision_mail_other_webhook_or_closing(
    open_desk, receive, impatient, monkeypatch
):
    monkeypatch.setattr(background, "PASS_SECONDS", 0.02)
    silent, healthy, threads = receive(), receive(), set(threading.enumerate())
    silent.otherwise = silent.hang
    desk = open_desk(
        webhooks={
            "silent": silent.webhook(timeout_seconds=300, retry_seconds=600),
            "healthy": healthy.webhook(),
        }
    )
    user = desk.identify()
    ref = pending(desk, user).ref
    silent.wait_for(1)
    assert desk.approve(user, ref).delivery.state == "sent"
    healthy.wait_for(3)
    assert len(silent.posted) == 1

    desk.close()
    assert not [
        thread for thread in set(threading.enumerate()) - threads if "process_request" not in thread.name
    ]
    oldest = open_desk(webhooks={"silent": healthy.webhook()}).notifications(user)[-1]
    assert oldest.problem.startswith("It had not answered when the process that was sending ended.")


def test_retries_wait_longer_each_time_and_repeat_the_request_after_a_restart(
    database, open_desk, receive, by_hand, time_passes
):
    receiver, waits = receive(500, 404), []
    webhooks = {"crm": receiver.webhook(retry_seconds=600)}
    user = (desk := open_desk(webhooks=webhooks)).identify()
    pending(desk, user)
    for _ in range(2):
        desk.resume(user)
        desk = open_desk(webhooks=webhooks)
        waits += [(one.retry_at - now()).total_seconds() for one in desk.notifications(user)]
        time_passes(desk)
    desk.resume(user)

    assert waits == [pytest.approx(600, rel=0.1), pytest.approx(2_400, rel=0.1)]
    assert receiver.told() == [("review.opened",)] * 3
    assert len({(posted.id, posted.body) for posted in receiver.posted}) == 1
    assert desk.notifications(user) == []


@pytest.mark.parametrize(("status", "posted"), [(400, 3), (429, 1)])
def test_a_refused_notification_is_passed_over_but_a_busy_webhook_is_left_alone(
    open_desk, receive, by_hand, status, posted
):
    receiver = receive(status)
    desk = open_desk(webhooks={"crm": receiver.webhook(retry_seconds=600)})
    user = desk.identify()
    desk.approve(user, pending(desk, user).ref)
    desk.resume(user)
    assert len(receiver.posted) == posted


def test_of_several_processes_one_sends_each(database, open_desk, receiver, by_hand):
    desk = open_desk(
        webhooks={"crm": receiver.webhook(types=["review.expiring"])}, review={"expiry_hours": 3}
    )
    user = desk.identify()
    refs = [pending(desk, user).ref for _ in range(6)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        desks = [stack.enter_context(BlockingDesk(desk.settings)) for _ in range(3)]
        list(pool.map(lambda one: one.resume(user), desks))
    assert sorted(ref for _, ref in receiver.told("ref")) == sorted(refs)


def test_a_claim_that_was_taken_over_cannot_undo_an_arrival(database, by_hand, desk, user, time_passes):
    pending(desk, user)
    webhook = desk.settings.webhooks["crm"]
    with desk._store.write() as session:
        stalled = notifications.acquire(session, webhook, notifications.next_due(session, "crm"))
        assert notifications.acquire(session, webhook, stalled.id) is None
    time_passes(desk)
    desk.resume(user)
    with desk._store.write() as session:
        notifications.settle(session, webhook, stalled, AttemptFailure(problem="Too late."))
    assert [(one.state, one.attempts) for one in desk.notifications(user, finished=True)] == [("sent", 2)]


def test_what_a_killed_command_was_sending_is_sent_again(open_desk, receiver, by_hand, time_passes):
    desk = open_desk()
    user = desk.identify()
    ref, webhooks = pending(desk, user).ref, {"crm": receiver.webhook(attempts=1)}
    receiver.answers.append(receiver.hang)
    command = commands.start("reject", ref, env={"BATON_WEBHOOKS": json.dumps(webhooks)})
    receiver.wait_for(1)
    command.kill()
    command.wait()

    desk = open_desk(webhooks=webhooks)
    assert [one.state for one in desk.notifications(user)] == ["sending"]
    time_passes(desk)
    desk.resume(user)
    assert receiver.told("ref") == [("review.decided", ref)] * 2
    assert receiver.posted[0].id == receiver.posted[1].id


def test_commands_alone_notify_show_what_is_stuck_and_retry_it(open_desk, receive):
    desk, receiver = open_desk(), receive(500, 500)
    ref = pending(desk, desk.identify()).ref
    env = {"BATON_WEBHOOKS": json.dumps({"crm": receiver.webhook(attempts=1)})}

    assert commands.run_json("reject", ref, env=env)["status"] == "rejected"
    (posted,) = receiver.posted
    listed = commands.run("notifications", env=env).stdout
    assert f"{posted.id}  failed  crm  review.decided  {ref}\n  It answered 500" in listed
    assert commands.run_json("notifications", "--retry", env=env, code=1)[0]["attempts"] == 2
    assert commands.run_json("notifications", "--retry", posted.id, env=env)[0]["state"] == "sent"


def test_a_reviewer_can_repeat_one_that_arrived(database, by_hand, desk, user, receiver):
    pending(desk, user)
    (sent,) = desk.retry_notifications(user)
    assert desk.retry_notifications(user) == []
    assert [one.attempts for one in desk.retry_notifications(user, [sent.id])] == [2]
    assert [posted.id for posted in receiver.posted] == [sent.id] * 2

    with pytest.raises(NotFound, match="There is no notification"):
        desk.retry_notifications(user, ["msg_\0"])
    operator = hire(desk, "olu", "operator")
    for method in (desk.notifications, desk.retry_notifications):
        with pytest.raises(NotPermitted):
            method(operator)


def test_a_process_without_the_secret_leaves_them_to_one_that_has_it(
    open_desk, receiver, by_hand, monkeypatch, caplog
):
    monkeypatch.delenv("CRM_SECRET", raising=False)
    desk = open_desk(webhooks={"crm": {"url": receiver.url, "secret_env": "CRM_SECRET"}})
    user = desk.identify()
    pending(desk, user)
    desk.resume(user)
    (left,) = desk.retry_notifications(user)
    assert (left.attempts, left.problem, receiver.posted) == (0, "CRM_SECRET is not set here.", [])
    assert caplog.text.count("CRM_SECRET is not set here.") == 1

    monkeypatch.setenv("CRM_SECRET", SECRET)
    desk.resume(user)
    assert receiver.told() == [("review.opened",)]


def test_pruning_drops_what_is_finished_or_has_no_webhook(database, open_desk, receive, by_hand):
    answers = {"sent": 204, "failed": 410, "waiting": 500, "gone": 500}
    webhooks = {name: receive(answer).webhook(retry_seconds=600) for name, answer in answers.items()}
    user = (desk := open_desk(webhooks=webhooks)).identify()
    pending(desk, user)
    desk.resume(user)
    del webhooks["gone"]
    desk = open_desk(webhooks=webhooks)
    assert "There is no [webhooks.gone] in the settings here." in [
        one.problem for one in desk.notifications(user)
    ]
    assert desk.prune(user, days=0, dry_run=True).notifications == 2
    with desk._store.write() as session:
        session.execute(
            update(NotificationRow).filter_by(state="queued").values(due_at=now() - timedelta(days=2))
        )

    assert [desk.prune(user, days=days).notifications for days in (1, 0)] == [0, 3]
    assert [one.webhook for one in desk.notifications(user, finished=True)] == ["waiting"]
