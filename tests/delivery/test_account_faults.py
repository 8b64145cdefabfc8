from concurrent.futures import ThreadPoolExecutor

import pytest

from baton.delivery import smtp_replies
from baton.delivery.smtp_replies import BLOCKED, LIMIT, LOG_IN, NO_PASSWORDS, SEND_AS
from tests.support.script import SENDER, TO

GMAIL_LIMIT = "550 5.4.5 Daily user sending limit exceeded."
NOT_AS = "554 5.2.252 SendAsDenied; a@waymark.example not allowed to send as sam@waymark.example"


@pytest.mark.parametrize(
    ("stage", "reply", "advice"),
    [
        ("DATA", GMAIL_LIMIT, LIMIT),
        ("DATA", "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException", LIMIT),
        ("DATA", "554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException", LIMIT),
        ("DATA", "454 Throttling failure: Daily message quota exceeded.", LIMIT),
        ("RCPT", "450 4.7.1 Error: too much mail from 192.0.2.1", LIMIT),
        ("DATA", NOT_AS, SEND_AS),
        ("DATA", "550 5.7.60 SMTP; Client does not have permissions to send as this sender", SEND_AS),
        ("DATA", "554 Message rejected: Email address is not verified.", SEND_AS),
        ("RCPT", "553 5.7.1 Sender address rejected: not owned by user sam", SEND_AS),
        ("MAIL", "550 No", SEND_AS),
        ("DATA", "550 5.1.8 Access denied, bad outbound sender", BLOCKED),
        ("DATA", "550 5.7.1 This account has been suspended", BLOCKED),
        ("RCPT", "554 5.7.1 Relay access denied", BLOCKED),
        ("RCPT", "530 5.7.0 Authentication required", LOG_IN),
        ("MAIL", "530 5.7.57 Client not authenticated to send mail", NO_PASSWORDS),
        ("DATA", "550 5.7.30 Basic authentication is not supported for Client Submission", NO_PASSWORDS),
        ("MAIL", "451 4.3.0 Try later", None),
        ("RCPT", "550 5.1.1 No such user", None),
        ("RCPT", "550 5.2.1 The user account is disabled", None),
        ("RCPT", "552 5.2.2 User quota exceeded", None),
        ("DATA", "550 5.2.1 The email account that you tried to reach is disabled", None),
        ("DATA", "552 5.2.2 Mailbox full, over quota", None),
        ("DATA", "552 5.3.4 Message size exceeds the outgoing size limit", None),
        ("DATA", "554 5.7.1 Message rejected as spam", None),
    ],
)
def test_a_fault_of_the_account_is_told_from_one_of_the_message(stage, reply, advice):
    assert smtp_replies.account_advice(stage, reply, by_token=False) == advice


@pytest.mark.parametrize("stage", ["auth", "mail", "rcpt", "data", "body"])
def test_a_fault_at_any_stage_holds_only_that_sender_until_it_is_lifted(
    open_desk, serve_mail, send, one_pass, stage
):
    server = serve_mail(log_in=True)
    desk = open_desk(senders={"default": SENDER, "other": SENDER}, **server.settings(attempts=1))
    user, server.faults[stage] = desk.identify(), f"{GMAIL_LIMIT} <{TO}>" if stage != "auth" else GMAIL_LIMIT
    drafts = [send(desk), send(desk, "b@other.example")]
    assert (one_pass(desk), server.connections) == ([], 1)
    for report in desk.deliveries(user):
        assert (report.state, report.needs_person, TO in report.receipt) == ("queued", False, False)
        assert "5.4.5" in report.receipt
        assert "baton pause --lift" in report.receipt
    assert "5.4.5" in desk.doctor(user)[-1].detail
    assert send(desk, sender="other").delivery.state == "sent"
    desk.lift_pause(user)
    assert (sorted(one_pass(desk)), len(server.received)) == (sorted(draft.ref for draft in drafts), 3)


def test_one_message_a_pass_tries_again_and_all_go_once_the_fault_has_gone(
    database, open_desk, server, send, one_pass
):
    desk = open_desk(**server.settings(retry_seconds=0, attempts=2))
    server.faults["body"] = NOT_AS
    assert [send(desk).delivery.state for _ in range(3)] == ["queued"] * 3
    for _ in range(7):
        server.faults["body"] = NOT_AS
        assert len(one_pass(desk)) == 1
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(one_pass, [desk] * 3))
    one_pass(desk)
    assert (desk.deliveries(desk.identify()), len(server.received)) == ([], 3)


def test_a_persons_retry_lifts_the_hold(open_desk, server, send, one_pass):
    desk, server.faults["data"] = open_desk(**server.settings()), NOT_AS
    first, second = send(desk), send(desk)
    assert desk.resolve_delivery(desk.identify(), first.ref, "retry", attempt=1).delivery.state == "sent"
    assert one_pass(desk) == [second.ref]


def test_microsofts_refusal_of_a_password_points_to_token_command(open_desk, serve_mail, send):
    server = serve_mail(log_in=True)
    server.faults["auth"] = "535 5.7.139 Authentication unsuccessful, the request did not meet the criteria"
    delivery = send(open_desk(**server.settings())).delivery
    assert (delivery.state, "Set token_command" in delivery.receipt) == ("failed", True)
