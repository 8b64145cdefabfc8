"""One table of refusals, run against every front. A driver speaks for that front's real client:

open()                        a context manager that serves the front and gives the driver
server                        the `Served` behind it
decide(name, verdict, ref)    approves or rejects as that user, or as a stranger for None,
                              and returns whatever text they are shown
say(name, chat, transcript)   sends the transcript's last message in that chat, and returns once it is
                              dealt with. The same transcript again is the client's retry.
"""

import pytest

from tests.support.drivers.agui import AgUi
from tests.support.drivers.console import Console
from tests.support.drivers.openai_chat import OpenAiChat
from tests.support.drivers.rest import Rest
from tests.support.drivers.slack import Slack

DRIVERS = [
    Rest,
    Console,
    OpenAiChat,
    AgUi,
    Slack,
]


@pytest.fixture(params=DRIVERS, ids=lambda driver: driver.__name__)
def front(request):
    with request.param.open() as driver:
        yield driver


@pytest.fixture
def ref(front):
    return front.server.pending().ref


def stored(front, ref):
    return front.server.desk.show(front.server.user("admin"), ref)


def assert_undecided(front, ref):
    assert stored(front, ref).decisions == []
    assert front.server.outbox() == []


def test_a_stranger_decides_nothing(front, ref):
    assert front.decide(None, "approve", ref)
    assert_undecided(front, ref)


def test_an_operator_decides_nothing_and_is_told_which_role_it_takes(front, ref):
    assert "role reviewer" in front.decide("operator", "approve", ref)
    assert_undecided(front, ref)


def test_a_stale_version_is_refused_and_the_newer_one_is_named(front, ref):
    newer = front.server.desk.edit(front.server.user("operator"), ref, subject="Another subject")
    assert newer.ref in front.decide("reviewer", "approve", ref)
    assert_undecided(front, ref)
    assert_undecided(front, newer.ref)


def test_a_repeated_approval_is_one_decision_and_one_message(front, ref):
    front.decide("reviewer", "approve", ref)
    first = stored(front, ref)
    front.decide("reviewer", "approve", ref)
    assert stored(front, ref) == first
    assert [(decision.verdict, decision.reviewer) for decision in first.decisions] == [
        ("approve", "reviewer")
    ]
    assert len(front.server.outbox()) == 1


def test_a_rejected_version_cannot_be_approved_afterwards(front, ref):
    front.decide("reviewer", "reject", ref)
    assert "rejected by reviewer" in front.decide("admin", "approve", ref)
    assert stored(front, ref).status == "rejected"
    assert front.server.outbox() == []


def test_a_command_in_a_resent_transcript_is_not_run_again(front, ref):
    server, command = front.server, f"/approve {ref}"
    front.say("operator", "one", [command])
    # From here on the command would succeed, so running it again would show.
    server.desk.change_user(server.user("admin"), "operator", ["operator", "reviewer"])
    front.say("operator", "one", [command])
    front.say("operator", "one", [command, "/inbox"])
    assert_undecided(front, ref)

    front.say("operator", "one", [command, "/inbox", command])
    assert stored(front, ref).status == "approved"
