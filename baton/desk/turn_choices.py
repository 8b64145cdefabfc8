"""Who may cancel a turn, and how one that failed is tried again."""

from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.persistence import drafts, turns
from baton.persistence.tables import TurnRow
from baton.records import Record, Request, User, draft_id


class TurnChoices(Record):
    """What a user may do about a turn. A `retry` goes on from its last good step, or asks afresh."""

    may_cancel: bool = False
    retry: Literal["go_on", "afresh"] | None = None


def of(session: Session, user: User, turn: TurnRow) -> TurnChoices:
    is_own = turn.user_id == user.id
    if turn.status in turns.OPEN:
        owner = turns.find_conversation(session, turn.conversation_id).owner_id
        return TurnChoices(may_cancel=is_own or owner == user.id)
    if turns.can_go_on(session, turn) and (is_own or access.has(user, "admin")):
        return TurnChoices(retry="go_on")
    return TurnChoices(retry="afresh" if repeat_of(session, user, turn) else None)


def repeat_of(session: Session, user: User, turn: TurnRow) -> Request | None:
    """The request that asks afresh for what this user's failed turn was asked, if that makes sense.

    A command that was refused would be refused again. A list's row, a fork and mail in a thread are asked
    for where they began, which checks that they are still wanted.
    """
    request = Request.model_validate(turn.request)
    if turn.status != "failed" or turn.user_id != user.id or request.fork or _was_repeated(session, turn):
        return None
    if request.revise:
        asked, newest = (drafts.find(session, ref) for ref in (request.revise, draft_id(request.revise)))
        is_same_text = newest is asked or (newest.parent is asked and drafts.is_reopened(newest))
        is_open = newest.review.status in ("pending", "changes_requested")
        may_ask = is_same_text and is_open and access.has(user, "reviewer")
        return request.model_copy(update={"revise": newest.ref}) if may_ask else None
    if request.text.startswith("/") or request.link or request.resumes or turn.batch_id or turn.refs:
        return None
    return request if access.has(user, "operator") else None


def _was_repeated(session: Session, turn: TurnRow) -> bool:
    later = select(TurnRow.id).filter_by(conversation_id=turn.conversation_id).where(TurnRow.seq > turn.seq)
    same = TurnRow.request["text"].as_string() == turn.request["text"]
    return session.scalar(later.where(same).limit(1)) is not None
