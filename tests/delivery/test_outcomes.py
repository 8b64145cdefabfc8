from datetime import timedelta

from baton.persistence import drafts
from baton.persistence.tables import BatchRow
from baton.records import now
from tests.support.script import SENDER, pending
from tests.support.team import hire
from tests.support.threads import came_in, sent


def counts(share):
    return share.sent, share.replied, share.bounced, share.opted_out


def test_usage_counts_what_came_of_sent_mail_by_batch_sender_prompt_and_model(open_desk, database):
    senders = {"default": SENDER, "kim": SENDER | {"address": "kim@waymark.example"}}
    desk = open_desk(senders=senders, public_url="https://baton.example")
    user, ada = desk.identify(), hire(desk, "ada", "operator")
    talks, dead, forged, left, follow_up, answer = (sent(desk, user, f"{n}@{n}.example") for n in "abcdef")
    stops = sent(desk, ada, "g@g.example", "kim")
    pending(desk, user)
    with desk._store.write() as session:
        session.add(BatchRow(id="b1", owner_id=user.id, key="b1", name="leads.csv", options={}))
        first = drafts.find(session, talks.ref)
        first.turn.batch_id, first.prompt_hash, first.model = "b1", "abc123", "large"
        for later, kind in ((follow_up, "follow_up"), (answer, "reply")):
            row = drafts.find(session, later.ref).draft
            row.kind, row.thread_id = kind, talks.id
    for draft in (talks, talks, answer):
        came_in(desk, draft)
    came_in(desk, dead, "dead_address")
    came_in(desk, forged, "dead_address", matched_by="address", holds_mail=True)
    came_in(desk, forged, "bounce", addresses=["other@c.example"])
    came_in(desk, forged, "auto_reply")
    came_in(desk, stops, "opt_out")
    desk.unsubscribe(left.footer.rpartition("/")[2].strip())

    mail = desk.usage(user).mail
    assert counts(mail.total) == (6, 1, 1, 2)
    by = {name: {one.name: counts(one) for one in shares} for name, shares in mail.by.items()}
    assert by["batch"] == {None: (4, 0, 1, 2), "b1": (2, 1, 0, 0)}
    assert by["sender"] == {"default": (5, 1, 1, 1), "kim": (1, 0, 0, 1)}
    assert by["prompt"]["abc123"] == by["model"]["large"] == (1, 1, 0, 0)
    assert counts(desk.usage(ada).mail.total) == (1, 0, 0, 1)
    assert desk.usage(user, batch="b1").mail.total.sent == 2
    assert desk.usage(user, since=now().date() + timedelta(days=1)).mail.total.sent == 0
