from contextlib import ExitStack

import pytest

from baton.delivery import sending
from tests.support.mail_server import MailServer
from tests.support.script import TO, pending


@pytest.fixture
def serve_mail(tmp_path):
    with ExitStack() as stack:
        yield lambda *scheme, **options: stack.enter_context(MailServer(tmp_path, *scheme, **options))


@pytest.fixture
def server(serve_mail):
    return serve_mail()


@pytest.fixture
def desk(open_desk, server):
    return open_desk(**server.settings(retry_seconds=0))


@pytest.fixture
def send():
    """Writes a draft and approves it."""

    def send(desk, to=TO, sender="default"):
        user = desk.identify()
        return desk.approve(user, pending(desk, user, to, sender).ref)

    return send


@pytest.fixture
def one_pass():
    return lambda desk: sending.deliver_due(desk._store, desk.settings)
