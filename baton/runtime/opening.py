"""The start of a turn: its place in line, and the conversation as it then stands."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.agents.job import Exchange, Opening
from baton.persistence import drafts, turns
from baton.persistence.tables import ConversationRow, TurnRow, UserRow
from baton.review import users

WINDOW_TURNS = 4
WINDOW_DRAFTS = 8


def ahead_of(session: Session, turn_id: str) -> TurnRow | None:
    """The first turn of the same conversation that must end before this one starts."""
    turn = turns.find(session, turn_id)
    query = select(TurnRow).filter_by(conversation_id=turn.conversation_id)
    query = query.where(TurnRow.seq < turn.seq, TurnRow.status.in_(turns.OPEN))
    return session.scalar(query.order_by(TurnRow.seq).limit(1))


def begin(session: Session, turn_id: str) -> Opening | None:
    """None if the turn was cancelled while it waited."""
    turn = turns.lock_open(session, turn_id, turns.find(session, turn_id).conversation_id)
    if turn is None:
        return None
    turn.status = "running"
    conversation = session.get_one(ConversationRow, turn.conversation_id)
    earlier = select(TurnRow).filter_by(conversation_id=conversation.id)
    earlier = earlier.where(TurnRow.seq < turn.seq, TurnRow.gist.is_not(None))
    window = session.scalars(earlier.order_by(TurnRow.seq.desc()).limit(WINDOW_TURNS)).all()
    return Opening(
        turn=turn.id,
        conversation=conversation.id,
        control=turn.control,
        batch=turn.batch_id,
        user=users.record(session.get_one(UserRow, turn.user_id), turn.request.get("auth", "os")),
        request=turn.request,
        window=[Exchange(text=_said(past), gist=past.gist) for past in reversed(window)],
        drafts=drafts.in_conversation(session, conversation.id, WINDOW_DRAFTS),
        assignment=conversation.assignment,
        question=conversation.question,
    )


def _said(turn: TurnRow) -> str:
    """Of a command only its name: pasted text is evidence, and names no site or recipient."""
    text: str = turn.request["text"]
    return text.split()[0] if text.startswith("/") else text
