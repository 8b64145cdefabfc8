from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from baton import Settings
from baton.delivery import holds
from baton.errors import InvalidInput
from baton.persistence.tables import DeliveryRow
from baton.records import now
from baton.settings.mail import DAYS, Mailbox
from tests.support.script import SENDER, pending


def test_a_pause_holds_mail_quietly_until_it_is_lifted(desk, user, server, send, one_pass, monkeypatch):
    desk.pause(user)
    draft = send(desk)
    assert (draft.delivery.state, "paused" in draft.delivery.receipt) == ("queued", True)
    with monkeypatch.context() as patch:
        patch.setattr(desk._store, "write", lambda: pytest.fail("An idle pass took the write lock."))
        assert (one_pass(desk), server.connections) == ([], 0)
    desk.lift_pause(user)
    assert (one_pass(desk), len(server.received)) == ([draft.ref], 1)


@pytest.mark.parametrize(
    ("limit", "at_once", "lasts"),
    [({"daily_cap": 2}, 2, timedelta(days=1)), ({"gap_seconds": 600}, 1, timedelta(minutes=10))],
)
def test_a_limit_holds_when_approvals_race(database, open_desk, server, one_pass, limit, at_once, lasts):
    desk = open_desk(**server.settings(**limit))
    user = desk.identify()
    refs = [pending(desk, user).ref for _ in range(5)]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(desk.approve, [user] * 5, refs))
    assert (len(server.received), one_pass(desk)) == (at_once, [])
    with desk._store.write() as session:
        session.execute(update(DeliveryRow).values(claimed_at=now() - lasts))
    assert (len(one_pass(desk)), len(server.received)) == (at_once, 2 * at_once)


def test_a_senders_own_cap_replaces_the_shared_one(open_desk, server, send):
    senders = {"default": SENDER, "busy": SENDER | {"daily_cap": 2}}
    desk = open_desk(senders=senders, **server.settings(daily_cap=1))
    states = [send(desk, sender=sender).delivery.state for sender in ("default", "busy") * 2]
    assert states == ["sent", "sent", "queued", "sent"]


def test_mail_waits_for_sending_hours_and_follows_a_change_of_them(open_desk, server, send, one_pass):
    draft = send(open_desk(**server.settings(days=[DAYS[now().weekday() - 2]])))
    assert (draft.delivery.state, "sends only on" in draft.delivery.receipt) == ("queued", True)
    assert one_pass(open_desk(**server.settings())) == [draft.ref]


@pytest.mark.parametrize(
    ("hours", "moment", "is_open"),
    [
        ("9:00-17:00", "2026-01-05 13:59", False),
        ("9:00-17:00", "2026-01-05 14:00", True),
        ("9:00-17:00", "2026-07-06 13:00", True),
        ("9:00-17:00", "2026-07-06 21:00", False),
        ("22:00-06:00", "2026-01-06 04:00", True),
        ("22:00-06:00", "2026-01-05 04:00", False),
        ("22:00-06:00", "2026-01-05 17:00", False),
    ],
)
def test_hours_and_days_are_those_of_the_time_zone(hours, moment, is_open):
    mailbox = Mailbox(hours=hours, days=["mon"], time_zone="America/New_York")
    assert holds.is_open(mailbox, datetime.fromisoformat(moment).replace(tzinfo=UTC)) == is_open


@pytest.mark.parametrize("wrong", [{"time_zone": "Mars/Olympus"}, {"hours": "mornings"}, {"days": []}])
def test_a_wrong_schedule_is_named(wrong):
    with pytest.raises(InvalidInput, match=next(iter(wrong))):
        Settings(mail=wrong)
