"""A delivery that may have left is uncertain, and is never sent again unasked.

tests/delivery/test_interruptions.py cuts and kills a sender at every other stage of the dialogue.
"""

import pytest

from tests.support import commands
from tests.support.mail_server import MailServer
from tests.support.script import pending
from tests.support.server import eventually


@pytest.mark.parametrize("killed", [False, True], ids=["connection lost", "sender killed"])
def test_a_message_that_may_have_left_is_never_sent_twice(fleet, monkeypatch, tmp_path, killed):
    ref = pending(fleet.desk, fleet.user).ref

    def state_after_resuming():
        commands.run_json("resume")
        return fleet.desk.show(fleet.user, ref).delivery.state

    with MailServer(tmp_path) as server:
        monkeypatch.setenv("BATON_SMTP_URL", server.url)
        monkeypatch.setenv("BATON_MAIL__RETRY_SECONDS", "0")
        server.faults["accepted"] = lambda: (killed and sender.kill()) or "cut"
        sender = commands.start("approve", ref, env={"BATON_MAIL__CLAIM_SECONDS": "1"})
        assert (commands.finish(sender).returncode == -9) == killed

        eventually(lambda: state_after_resuming() != "sending", 120)
        commands.run("approve", ref)
        assert (state_after_resuming(), len(server.received), server.connections) == ("uncertain", 1, 1)
