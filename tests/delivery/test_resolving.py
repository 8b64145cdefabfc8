from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from baton.errors import AlreadySent, Refused
from tests.support import commands


@pytest.fixture
def failed(desk, server, send):
    """The ref of a mail whose first attempt failed, and whose second will arrive unanswered."""
    server.faults["rcpt"] = "550 5.1.1 No such user"
    ref = send(desk).ref
    server.faults["accepted"] = "cut"
    return ref


@pytest.mark.parametrize("stale", ["retry", "not-sent", "sent"])
def test_an_answer_about_an_earlier_attempt_is_refused(database, desk, user, server, failed, stale):
    assert desk.resolve_delivery(user, failed, "retry", attempt=1).delivery.state == "uncertain"
    with pytest.raises(AlreadySent, match="uncertain after attempt 2"):
        desk.resolve_delivery(user, failed, stale, attempt=1)
    assert desk.resolve_delivery(user, failed, "sent", attempt=2).delivery.state == "sent"
    assert len(server.received) == 1


def test_reviewers_who_race_to_retry_one_attempt_send_one_copy(database, desk, user, server, failed):
    def retry(_):
        with suppress(Refused):
            desk.resolve_delivery(user, failed, "retry", attempt=1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(retry, range(24)))
    (report,) = desk.deliveries(user)
    assert (report.state, report.attempts, len(server.received)) == ("uncertain", 2, 1)


def test_the_command_line_shows_the_attempt_and_takes_it(desk, user, failed):
    desk.resolve_delivery(user, failed, "retry")
    assert "attempt 2" in commands.run("deliveries").stdout
    assert "Nothing was changed" in commands.run("deliveries", failed, "retry", "--attempt", "1").stderr
    assert commands.run("deliveries", failed, "sent", "--attempt", "2").returncode == 0
