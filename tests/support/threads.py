"""Mail that has gone out, and mail that has come back."""

from baton.persistence import drafts
from baton.persistence.ids import random_id
from baton.persistence.tables import ReceivedRow
from tests.support.script import TO, pending


def sent(desk, author, to=TO, sender="default"):
    return desk.approve(desk.identify(), pending(desk, author, to, sender).ref)


def came_in(desk, draft, kind="reply", text="What does it cost?", **columns):
    """Store received mail about a draft, with none of its effects."""
    usual = {
        "contact": draft.to,
        "from_address": draft.to,
        "addresses": [draft.to],
        "subject": f"Re: {draft.subject}",
    }
    with desk._store.write() as session:
        version = drafts.find(session, draft.ref)
        row = ReceivedRow(key=random_id(), version_id=version.id, kind=kind, text=text, **usual | columns)
        session.add(row)
        session.flush()
        return row.id
