"""The start of a turn: its place in line, and the conversation as it then stands."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton import replies
from baton.agents import references
from baton.agents.job import Exchange, Opening
from baton.agents.references import References
from baton.persistence import drafts, past, turns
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
    place = past.root(session, turn)
    window = _window(session, place) if place.seq > 1 else []
    if turn.forked_from_id:
        then = past.circumstances(session, place)
        seen, named = past.drafts_seen(session, place, WINDOW_DRAFTS), References()
    else:
        conversation = session.get_one(ConversationRow, turn.conversation_id)
        then = past.Circumstances(in_hand=conversation.assignment, question=conversation.question)
        seen = drafts.in_conversation(session, conversation.id, WINDOW_DRAFTS) if turn.seq > 1 else []
        named = references.find(session, conversation.id, _naming(turn, window)) if seen else References()
        older = {*named.picked[:WINDOW_DRAFTS], *named.mentioned[:WINDOW_DRAFTS]} - {one.id for one in seen}
        seen += [drafts.record(drafts.find(session, draft)) for draft in sorted(older)]
    return Opening(
        turn=turn.id,
        conversation=turn.conversation_id,
        control=turn.control,
        batch=turn.batch_id,
        user=users.record(session.get_one(UserRow, turn.user_id), turn.request.get("auth", "os")),
        request=turn.request,
        window=window,
        drafts=seen,
        assignment=then.in_hand,
        question=then.question,
        references=named,
    )


def _window(session: Session, turn: TurnRow) -> list[Exchange]:
    earlier = select(TurnRow).filter_by(conversation_id=turn.conversation_id)
    earlier = earlier.where(TurnRow.seq < turn.seq, TurnRow.gist.is_not(None))
    window = session.scalars(earlier.order_by(TurnRow.seq.desc()).limit(WINDOW_TURNS)).all()
    return [Exchange(text=_said(before), gist=before.gist) for before in reversed(window)]


def _naming(turn: TurnRow, window: list[Exchange]) -> str:
    """The words that say which draft is meant. An address that was asked for is for the one named before."""
    before = [past.text for past in window[-1:] if past.gist == replies.WHICH_ADDRESS]
    return "\n".join([*before, turn.request["text"]])


def _said(turn: TurnRow) -> str:
    """Of a command only its name: pasted text is evidence, and names no site or recipient."""
    if turn.forked_from_id:
        # Its text names the original's recipient, whom no model may then give to the fork.
        return "Run an earlier turn again."
    text: str = turn.request["text"]
    return text.split()[0] if text.startswith("/") else text
