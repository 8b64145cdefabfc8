"""Tool calls and texts to copy in Slack."""

import pytest

from tests.support import refunds, script
from tests.support.model_server import call
from tests.support.refunds import finish, ledger, refund
from tests.support.server import eventually
from tests.support.slack_server import REVIEWS


@pytest.fixture
def team(start, model):
    return start(worker=True, review_channel=REVIEWS, **model.settings(), **refunds.support())


def test_a_call_is_edited_in_a_form_and_its_agent_goes_on_in_the_askers_thread(team, model):
    slack, server = team
    model.script(
        call("transfer_to_support", note=None), refund(reason="<!channel>\namount: 1"), finish("Paid.")
    )
    thread = slack.mention("UOPERATOR", refunds.ASK)
    card = eventually(lambda: [card for card in slack.cards() if card.channel == REVIEWS])[0]
    assert "order: A1\namount: 20\nreason: <!channel>\n│ amount: 1" in card.text
    assert "To:" not in card.text

    slack.press("UREVIEWER", card, "Edit arguments")
    assert list(slack.submit("UREVIEWER", amount="lots")["errors"]) == ["argument 1"]
    assert slack.submit("UREVIEWER", amount="15") is None
    second = card.ref.replace("@1", "@2")
    eventually(lambda: len(slack.cards(second)) == 2)
    assert ledger() == []

    server.desk.approve(server.user("admin"), second)
    assert slack.said("Paid.").thread == thread
    eventually(lambda: all("re_A1_15" in card.text for card in slack.cards(second)))
    assert ledger() == [{"order": "A1", "amount": 15, "reason": "<!channel>\namount: 1"}]


def test_a_typed_approval_gets_the_agents_answer_once(team, model):
    slack, _ = team
    model.script(call("transfer_to_support", note=None), refund(), finish("Paid."))
    thread = slack.mention("UADMIN", refunds.ASK)
    first = eventually(slack.cards)[0].ref
    slack.mention("UADMIN", f"set {first} amount=5", thread)
    second = first.replace("@1", "@2")
    slack.said(f"@Baton approve {second}")
    slack.mention("UADMIN", f"approve {second}", thread)
    slack.said("Paid.")
    slack.mention("UADMIN", f"approve {second}", thread)
    slack.mention("UADMIN", "inbox", thread)
    slack.said("Nothing is waiting")
    assert len(slack.saying("Paid.")) == len(ledger()) == 1


def test_a_call_from_elsewhere_that_is_approved_here_goes_on_below_its_card(team, model):
    slack, server = team
    model.script(finish("Paid."))
    card = slack.card(refunds.pending_call(server.desk, server.user("operator")).ref)
    slack.press("UREVIEWER", card, "Approve and run")
    assert slack.said("Paid.").thread == card.ts


def test_a_submitted_text_to_copy_has_no_envelope_and_says_who_supplied_what(start):
    slack, server = start(review_channel=REVIEWS)
    body = "Northwind runs 140 refrigerated trucks."
    made = server.desk.submit(server.user("operator"), "", body, kind="text", evidence=[script.FACT])
    shown = slack.card(made.ref).text
    assert f"Submitted by operator\nKind: text\n{body}" in shown
    assert "(supplied by operator)" in shown
