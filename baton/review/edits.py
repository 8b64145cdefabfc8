"""A person's change to a version of any kind."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from baton.accounts import access
from baton.errors import InvalidInput
from baton.persistence import drafts
from baton.persistence.tables import VersionRow
from baton.records import User
from baton.review import calls, reviews, revisions, versions
from baton.settings import Settings


def edit(
    session: Session,
    settings: Settings,
    user: User,
    ref: str,
    to: str | None,
    subject: str | None,
    body: str | None,
    arguments: Mapping[str, object],
) -> VersionRow:
    named = access.version(session, user, ref, lock=True)
    parent = drafts.find(session, revisions.returned_as(session, named.ref))
    is_reopening = (to, subject, body) == (None, None, None) and not arguments
    if is_reopening and parent is not named and parent.review.status == "pending":
        return parent
    reviews.require_changeable(parent)
    if parent.does != "tool":
        if arguments:
            raise InvalidInput(f"{parent.ref} is a text, and has no arguments. Change its body.")
        return versions.edit(session, settings, user, parent, to, subject, body)
    if to is not None or subject not in (None, parent.subject):
        raise InvalidInput(f"{parent.ref} is a call of {parent.subject}. Only its arguments can be changed.")
    return calls.edit(session, settings, user, parent, body, arguments)
