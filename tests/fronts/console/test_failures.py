"""A failure looks like one, and its next step is a link or a person to ask."""

import pytest

from tests.support.drivers.console import Visitor, parsed
from tests.support.mail_server import MailServer
from tests.support.model_server import status
from tests.support.server import served


@pytest.mark.parametrize(
    ("fault", "tone", "next_try"),
    [
        ({}, [], None),
        ({"rcpt": "451 4.3.0 Try later"}, ["wrong"], "Baton will try again by itself"),
        ({"rcpt": "550 5.1.1 No such user"}, ["wrong"], "will not try again by itself. Settle it"),
        ({"accepted": "cut"}, ["wrong"], "will not try again by itself. Settle it"),
    ],
)
def test_only_mail_that_left_gets_a_green_banner(tmp_path, fault, tone, next_try):
    with MailServer(tmp_path) as mail, served(worker=False, smtp_url=mail.url) as server:
        mail.faults |= fault
        ref = server.desk.approve(server.user("reviewer"), server.pending().ref).ref
        banner = Visitor(server, "reviewer").page(f"/review?done={ref}").select_one(".outcome")
    assert banner["class"] == ["outcome", *tone]
    assert next_try in " ".join(banner.text.split()) if next_try else "again" not in banner.text
    assert bool(banner.select(".next-try time")) == ("451" in str(fault))


def test_a_stored_failure_names_no_variable_or_command_on_any_page(model):
    with served(**model.settings()) as server:
        draft = server.pending()
        model.script(status(401))
        turn = server.desk.revise(server.user("reviewer"), draft.ref, "Shorter.")
        assert ("OPENAI_API_KEY" in turn.reply, "baton show" in turn.reply) == (True, True)
        visitor = Visitor(server, "reviewer")
        for path in (f"/chat/{turn.conversation}", f"/timeline/{turn.conversation}", f"/review/{draft.id}@2"):
            text = visitor.page(path).text
            assert "Ask whoever runs Baton to check the key." in text
            assert ("OPENAI_" in text, "baton show" in text) == (False, False)
        assert ("Returned unchanged" in text, "Reopened by" in text) == (True, False)


def test_a_refusal_links_to_its_next_step_and_names_no_type(server):
    client = Visitor(server, "reviewer").client
    missing, wrong = (
        parsed(client.get(path)).select_one(".problem") for path in ("/review/zz@1", "/review?status=x")
    )
    assert (missing.text, missing.a["href"]) == (
        "There is no draft zz. See those that are waiting.",
        "/review",
    )
    assert ("status" in wrong.text, "literal" in wrong.text) == (True, False)


def test_a_decision_on_a_replaced_version_links_to_the_new_one_once(server):
    old = server.pending()
    new = server.desk.edit(server.user("operator"), old.ref, subject="Another subject")
    refused = Visitor(server, "reviewer").submit(f"/review/{old.ref}/decision", "/review", verdict="approve")
    links = [link["href"] for link in parsed(refused).select(".problem a")]
    assert links.count(f"/review/{new.ref}") == 1
