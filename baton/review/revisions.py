"""A revision that ends with no new text puts the old one back in the inbox, so that no draft is lost."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton import replies
from baton.accounts import users
from baton.errors import InvalidInput, Refused
from baton.persistence import drafts, events, turns
from baton.persistence.store_session import StoreSession
from baton.persistence.tables import TurnRow, VersionRow
from baton.records import NOT_REVISED, Flag, User
from baton.review import calls, versions


def lock(session: Session, turn: TurnRow) -> VersionRow | None:
    """Lock the draft that a turn is asked to revise, if any, and then the conversations of both."""
    if turn.forked_from_id or not (ref := turn.request.get("revise")):
        return None
    version = drafts.find(session, ref, lock=True)
    events.lock_conversations(session, turn.conversation_id, version.draft.conversation_id)
    return version


def put_back(session: Session, turn: TurnRow, version: VersionRow, reason: str) -> str:
    """Reopen a version that was sent back, with the reason as a flag, and say where its draft stands.

    The caller holds the draft's lock, and ends the turn in this transaction. While another turn
    revises the version, that one does it. The same people are barred, as nothing that bars anyone changes.
    """
    is_out = drafts.is_out_for_changes(version)
    if is_out and _has_another_turn(session, turn, version):
        return f"{version.ref} is still being revised, for a reviewer's note."
    if is_out:
        try:
            with session.begin_nested():
                _reopen(session, version, reason)
        except (InvalidInput, Refused) as refusal:
            return f"{version.ref} cannot go back to the inbox. {refusal}"
    return replies.after_failed_revision(drafts.record(drafts.find(session, version.draft_id)))


def returned_as(session: Session, ref: str) -> str:
    """The ref under which this version's text came back to the inbox, if it did, or else its own."""
    version = drafts.find(session, ref)
    while version.number < version.draft.newest:
        later = drafts.find(session, f"{version.draft_id}@{version.number + 1}")
        if not drafts.was_put_back(later):
            break
        version, ref = later, later.ref
    return ref


def cancel(session: Session, user: User, turn: TurnRow) -> None:
    """Cancel a turn of any kind."""
    version = lock(session, turn)
    is_revising = version is not None and turns.lock_open(session, turn.id, turn.conversation_id)
    standing = put_back(session, turn, version, replies.cancelled(user)) if version and is_revising else ""
    turns.cancel(session, user, turn, standing)


def _reopen(session: Session, version: VersionRow, reason: str) -> None:
    settings, asked = StoreSession.of(session).settings, version.decisions[-1]
    user = users.record(asked.reviewer, asked.auth)
    flags = [Flag(kind=NOT_REVISED, text=replies.not_revised(user.name, asked.note or "", reason))]
    if version.does == "tool":
        calls.edit(session, settings, user, version, None, {}, flags)
    else:
        versions.edit(session, settings, user, version, None, None, None, flags)


def _has_another_turn(session: Session, turn: TurnRow, version: VersionRow) -> bool:
    others = select(TurnRow.id).where(turns.revising([version.ref]), TurnRow.id != turn.id)
    return session.scalar(others.limit(1)) is not None
