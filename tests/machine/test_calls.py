"""Whenever its process is killed, and however many race for it, an approved call runs at most once."""

import pytest

from baton import Settings
from baton.persistence.tables import DraftRow
from tests.support import commands, refunds
from tests.support.model_server import call
from tests.support.refunds import ASK, finish, ledger, pending_call, refund
from tests.support.server import eventually


@pytest.fixture(autouse=True)
def _support(fleet, model, monkeypatch):
    for name, value in refunds.environment().items():
        monkeypatch.setenv(name, value)
    fleet.desk.settings.specialists = Settings().specialists
    model.fallback = lambda _: finish()


@pytest.mark.parametrize(("killed", "runs"), [("before", 0), ("after", 1)])
def test_a_call_that_may_have_run_is_never_run_again_unasked(fleet, killed, runs):
    ref = pending_call(fleet.desk, fleet.user).ref
    dying = {"REFUND_KILLS": killed, "BATON_MAIL__CLAIM_SECONDS": "0.5"}
    assert commands.run("approve", ref, env=dying).returncode == -9
    eventually(lambda: fleet.desk.deliveries(fleet.user)[0].state == "uncertain", 120)

    commands.run("approve", ref)
    commands.run_json("resume")
    assert (fleet.desk.show(fleet.user, ref).delivery.state, len(ledger())) == ("uncertain", runs)
    assert "may or may not have been run" in fleet.desk.turn_after(fleet.user, ref).reply


def test_a_call_is_made_run_and_reported_once_through_kills_and_a_race(fleet, model):
    model.script(call("transfer_to_support", note=None), refund())
    fleet.bury(fleet.start("chat", ASK, fault="SIGKILL same_call"))
    assert fleet.count(DraftRow) == 0
    commands.run_json("resume")
    (made,) = fleet.desk.inbox(fleet.user)

    fleet.desk.pause(fleet.user)
    fleet.desk.approve(fleet.user, made.ref)
    fleet.desk.lift_pause(fleet.user)
    for racer in [commands.start("approve", made.ref) for _ in range(3)]:
        commands.finish(racer)
    commands.run_json("resume")
    assert "re_A1_20" in fleet.desk.turn_after(fleet.user, made.ref).reply
    assert (len(ledger()), len(model.requests)) == (1, 3)
