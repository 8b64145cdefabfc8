from contextlib import ExitStack, closing

import pytest
from sqlalchemy import update

from baton.delivery import notifications
from baton.desk import background
from baton.persistence.tables import NotificationRow
from baton.records import now
from tests.support.webhooks import Receiver


@pytest.fixture
def receive():
    with ExitStack() as stack:
        yield lambda *answers, **options: stack.enter_context(closing(Receiver(*answers, **options)))


@pytest.fixture
def receiver(receive):
    return receive()


@pytest.fixture
def desk(open_desk, receiver):
    return open_desk(webhooks={"crm": receiver.webhook()})


@pytest.fixture
def by_hand(monkeypatch):
    """No passes in the background: a test makes each one, with `resume` or by closing the desk."""
    monkeypatch.setattr(background, "repeat", lambda *_: None)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(notifications, "CLOSING_SECONDS", 0.3)
    monkeypatch.setattr(notifications, "LEAST_SECONDS", 0)


@pytest.fixture
def time_passes():
    def time_passes(desk):
        with desk._store.write() as session:
            session.execute(
                update(NotificationRow).where(NotificationRow.due_at > now()).values(due_at=now())
            )

    return time_passes
