"""A tool's call in a chat that has only text."""

import re

import pytest

from baton.desk.commands import named_values
from baton.errors import InvalidInput
from baton.records import ProposedCall
from tests.support import refunds
from tests.support.chats import Chat
from tests.support.model_server import call
from tests.support.server import served

CALL = ProposedCall(tool="issue_refund", agent="support", arguments={"amount": 20, "reason": ""})


@pytest.fixture
def server(model):
    model.script(call("transfer_to_support", note=None), refunds.refund(), refunds.finish("It is paid."))
    with served(**model.settings(), **refunds.support()) as server:
        yield server


def test_an_argument_is_set_and_the_agent_answers_the_approval_and_its_retry(server):
    chat = Chat(server, "admin")
    ref = re.search(r"/set (\S+) NAME=VALUE", chat.say(refunds.ASK))[1]
    assert "has no argument 'sum'" in chat.say(f"/set {ref} sum=5")
    assert "> amount: 5" in chat.say(f"/set {ref} amount=5 reason=came late")

    answer = chat.say(f"/approve {ref.replace('@1', '@2')}")
    assert "re_A1_5" in answer
    assert "It is paid." in answer
    assert chat.regenerate() == answer
    assert refunds.ledger() == [{"order": "A1", "amount": 5, "reason": "came late"}]


def test_showing_a_call_that_someone_else_decided_gives_what_the_agent_said(server):
    chat = Chat(server, "operator")
    chat.say(refunds.ASK)
    (waiting,) = server.desk.inbox(reviewer := server.user("reviewer"))
    server.desk.approve(reviewer, waiting.ref)
    server.desk.turn_after(reviewer, waiting.ref)
    assert "The tool has not run" not in chat.regenerate()
    shown = chat.say(f"/show {waiting.ref}")
    assert shown.count("re_A1_20") == shown.count("It is paid.") == 1


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ("reason=two\nlines, a=b amount=5", {"reason": "two\nlines, a=b", "amount": "5"}),
        ('reason="not amount=9" amount=5', {"reason": "not amount=9", "amount": "5"}),
        ('reason="late", she said', {"reason": '"late", she said'}),
        ("reason= amount=5", {"reason": "", "amount": "5"}),
    ],
)
def test_a_value_runs_to_the_next_name_unless_it_is_quoted(words, values):
    assert named_values(CALL, words) == values


@pytest.mark.parametrize("words", ["5", "amount=5 amount=6"])
def test_words_that_do_not_give_each_argument_once_are_refused(words):
    with pytest.raises(InvalidInput, match="NAME="):
        named_values(CALL, words)
