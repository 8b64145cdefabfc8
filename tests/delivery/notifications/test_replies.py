import pytest

from tests.support import incoming
from tests.support.threads import sent

pytestmark = pytest.mark.usefixtures("by_hand")


def test_only_a_webhook_that_asks_is_told_which_mail_was_answered_and_never_the_text(open_desk, receive):
    asks, silent = receive(), receive()
    types = ["mail.replied", "mail.bounced", "mail.opted_out"]
    desk = open_desk(webhooks={"new": asks.webhook(types=types), "old": silent.webhook()})
    user = desk.identify()
    talks, dead, stops, forged = (sent(desk, user, f"{name}@{name}.example") for name in "abcd")
    question = incoming.reply(talks)
    first, *_ = desk.receive(user, [question, question, incoming.bounce(dead)])
    desk.receive(user, incoming.reply(stops, "Unsubscribe"))
    desk.receive(user, incoming.bounce(forged, enclosed="<guess@waymark.example>"))
    desk.receive(user, incoming.reply(forged, "Back on Monday.", Auto_Submitted="auto-replied"))
    for _ in range(2):
        desk.resolve_received(user, first.id, "opt-out")
    desk.resume(user)

    assert asks.told("ref", "by") == [
        ("mail.replied", talks.ref, None),
        ("mail.bounced", dead.ref, None),
        ("mail.opted_out", stops.ref, None),
        ("mail.opted_out", talks.ref, user.name),
    ]
    assert not any(word in str(one.verified()) for one in asks.posted for word in ("trucks", ".example"))
    assert {kind for (kind,) in silent.told()} == {"review.opened", "review.decided", "delivery.sent"}
