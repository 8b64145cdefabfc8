"""Conversations and their turns."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, and_, bindparam, exists, func, select
from sqlalchemy.orm import Session, aliased

from baton import next_steps, replies
from baton.errors import NotFound
from baton.persistence import drafts, events
from baton.persistence.events import Entry
from baton.persistence.ids import random_id, short_id
from baton.persistence.tables import BatchRow, ConversationRow, EventRow, TurnRow
from baton.records import Control, Event, Failure, Record, Request, Topic, Turn, TurnStatus, Usage, User
from baton.text import searchable

OPEN: tuple[TurnStatus, ...] = ("queued", "running")
PASSING = ("page_failed", "store_failed", "limit", "budget", "internal", "worker_lost")
_STANDING = select(TurnRow.status, TurnRow.run).where(TurnRow.id == bindparam("turn"))
# A command that leaves the work in hand as it is, so that it cannot come between a question and its answer.
_ASIDE = TurnRow.request["text"].as_string().startswith("/") & (TurnRow.gist != replies.FACTS_LISTED)


class Ending(Record):
    """How a turn ends. `gist` stands in for the reply when triage reads the conversation."""

    reply: str
    gist: str | None = None
    asked: Topic | None = None
    refs: list[str] = []
    suggestions: list[str] = []
    error: Failure | None = None


def start_conversation(session: Session, owner: User, key: str | None = None) -> str:
    row = ConversationRow(id=short_id(session, ConversationRow, 8), owner_id=owner.id, key=key)
    session.add(row)
    return row.id


def find_conversation(session: Session, conversation: str) -> ConversationRow:
    if conversation.isalnum() and (row := session.get(ConversationRow, conversation)):
        return row
    raise NotFound(f"There is no conversation {conversation[:40]!r}. {next_steps.FIND_CONVERSATION()}")


def latest_conversation(session: Session, owner: User) -> str | None:
    query = select(TurnRow.conversation_id).filter_by(user_id=owner.id)
    query = query.join(ConversationRow).filter_by(owner_id=owner.id)
    return session.scalar(query.order_by(TurnRow.created_at.desc()).limit(1))


def add(
    session: Session,
    user: User,
    conversation: str,
    request: Request,
    control: Control,
    model: str,
    executor: str | None = None,
    *,
    batch: str | None = None,
    place: int = 0,
    after: str | None = None,
) -> TurnRow:
    """A queued turn and the message that asks for it."""
    turn = TurnRow(
        id=random_id(),
        conversation_id=conversation,
        seq=events.lock_conversation(session, conversation).last_seq + 1,
        user_id=user.id,
        idempotency_key=request.key,
        request=request.model_dump(exclude_defaults=True, exclude={"key"}) | {"auth": user.auth},
        words=searchable(request.text),
        control=control,
        model=model,
        executor=executor,
        batch_id=batch,
        place=place,
        after_id=after,
        forked_from_id=request.fork and request.fork.turn,
    )
    session.add(turn)
    cause = {"resumes": request.resumes, "submitted": bool(request.submitted)}
    data = {"user": user.name, "text": request.text} | {name: value for name, value in cause.items() if value}
    events.append(session, conversation, Entry(step_id=turn.id, turn_id=turn.id, type="message", data=data))
    return turn


def keyed(session: Session, user: User, key: str) -> str | None:
    return session.scalar(select(TurnRow.id).filter_by(user_id=user.id, idempotency_key=key))


def find(session: Session, turn: str) -> TurnRow:
    if turn.isalnum() and (row := session.get(TurnRow, turn)):
        return row
    raise NotFound(f"There is no turn {turn[:40]!r}.")


def before(session: Session, turn: TurnRow, limit: int) -> list[TurnRow]:
    """The conversation's last turns before this one that are part of its work, oldest first."""
    return _last_before(session, turn, limit, ~_ASIDE)


def commands_before(session: Session, turn: TurnRow, since: int, limit: int) -> list[TurnRow]:
    """The last slash commands that `before` leaves out, from the event `since` on."""
    return _last_before(session, turn, limit, _ASIDE & (TurnRow.seq >= since))


def _last_before(session: Session, turn: TurnRow, limit: int, kind: ColumnElement[bool]) -> list[TurnRow]:
    query = select(TurnRow).filter_by(conversation_id=turn.conversation_id)
    query = query.where(TurnRow.seq < turn.seq, TurnRow.gist.is_not(None), kind)
    return list(session.scalars(query.order_by(TurnRow.seq.desc()).limit(limit)))[::-1]


def containing(session: Session, conversation: str, words: str, limit: int) -> Sequence[TurnRow]:
    """The conversation's first turns whose message or gist has all these words."""
    said = TurnRow.request["text"].as_string() + " " + TurnRow.gist
    query = select(TurnRow).filter_by(conversation_id=conversation).where(TurnRow.gist.is_not(None))
    query = query.where(drafts.has_words(words, said), TurnRow.forked_from_id.is_(None))
    return session.scalars(query.order_by(TurnRow.seq).limit(limit)).all()


def ahead_of(session: Session, turn: TurnRow) -> TurnRow | None:
    """The first turn of the same conversation that must end before this one starts."""
    query = select(TurnRow).filter_by(conversation_id=turn.conversation_id)
    query = query.where(TurnRow.seq < turn.seq, TurnRow.status.in_(OPEN))
    return session.scalar(query.order_by(TurnRow.seq).limit(1))


def lock_open(session: Session, turn: str, conversation: str) -> TurnRow | None:
    """The turn, unless it has ended. It cannot end elsewhere before this transaction does."""
    events.lock_conversation(session, conversation)
    row = session.get_one(TurnRow, turn, populate_existing=True)
    return row if row.status in OPEN else None


def open_run(session: Session, turn: str) -> int | None:
    """The number of its latest run, or None if it has ended."""
    status, run = session.connection().execute(_STANDING, {"turn": turn}).one()
    return run if status in OPEN else None


def end(session: Session, turn: TurnRow, ending: Ending, status: TurnStatus | None = None) -> None:
    turn.status = status or ("failed" if ending.error else "done")
    turn.reply, turn.gist, turn.asked, turn.refs = ending.reply, ending.gist, ending.asked, ending.refs
    turn.suggestions, turn.error = ending.suggestions, ending.error.model_dump() if ending.error else None
    entry = Entry(
        step_id=end_key(turn),
        turn_id=turn.id,
        type="turn_end",
        status="ok" if turn.status == "done" else "failed",
        data={"status": turn.status, "reply": turn.reply, "refs": turn.refs}
        | ({"suggestions": turn.suggestions} if turn.suggestions else {}),
    )
    events.append(session, turn.conversation_id, entry)


def cancel(session: Session, user: User, turn: TurnRow, standing: str = "") -> None:
    """End the turn as cancelled by this user, if it is still open, and with it any rows that it waits for.

    A revision is cancelled through `review.revisions`, which says in `standing` what became of its draft.
    """
    started = (
        select(TurnRow).join(BatchRow, BatchRow.id == TurnRow.batch_id).where(BatchRow.turn_id == turn.id)
    )
    rows = session.scalars(started).all()
    events.lock_conversations(session, turn.conversation_id, *(one.conversation_id for one in rows))
    if row := lock_open(session, turn.id, turn.conversation_id):
        for one in rows:
            cancel(session, user, one)
            abandon(session, one)
        written = [ref for one in rows for ref in one.refs]
        error = Failure(code="cancelled", message=replies.cancelled(user))
        reply = f"{error.message} {replies.kept(written) if written else replies.NOTHING_DONE}\n{standing}"
        end(session, row, Ending(reply=reply.strip(), error=error, refs=written), "cancelled")


def under_way() -> ColumnElement[bool]:
    """It is open, and no fork."""
    # Given IS NULL, SQLite would read every turn that is no fork, by that column's index.
    return TurnRow.status.in_(OPEN) & (func.coalesce(TurnRow.forked_from_id, "") == "")


def revising(refs: Sequence[str]) -> ColumnElement[bool]:
    """It is under way, on a note about one of these versions."""
    return and_(under_way(), TurnRow.request["revise"].as_string().in_(refs))


def end_key(turn: TurnRow) -> str:
    """The key of the event that ends its latest run."""
    return f"{turn.id}.end.{turn.run}"


def retry(session: Session, turn: TurnRow) -> bool:
    """Queue a failed turn to go on from its last good step. False if that would be wrong, or of no use."""
    events.lock_conversation(session, turn.conversation_id)
    if not can_go_on(session, turn):
        return False
    session.refresh(turn)
    turn.status, turn.executor, turn.run = "queued", None, turn.run + 1
    turn.reply, turn.gist, turn.asked, turn.error = "", None, None, None
    return True


def can_go_on(session: Session, turn: TurnRow) -> bool:
    if not session.scalar(select(TurnRow.id).filter_by(id=turn.id).where(can_retry())):
        return False
    if (ref := turn.request.get("revise")) and not turn.forked_from_id:
        version = drafts.find(session, ref)
        return drafts.is_out_for_changes(version) or drafts.in_place_of(session, version) is not version
    return True


def abandon(session: Session, turn: TurnRow) -> None:
    """Keep a turn that has failed from being retried."""
    events.lock_conversation(session, turn.conversation_id)
    session.refresh(turn)
    if turn.status == "failed":
        turn.status = "cancelled"


def can_retry() -> ColumnElement[bool]:
    """It failed for a cause that may have passed, and its conversation has not moved on."""
    later = aliased(TurnRow)
    moved_on = exists().where(later.conversation_id == TurnRow.conversation_id, later.seq > TurnRow.seq)
    code = TurnRow.error["code"].as_string()
    return and_(TurnRow.status == "failed", code.in_(PASSING) | code.startswith("model_"), ~moved_on)


def worth_retrying(session: Session, since: datetime) -> list[str]:
    """Not one that its user has since asked for again, which would then have two drafts."""
    again = aliased(TurnRow)
    asked_again = exists().where(
        again.user_id == TurnRow.user_id,
        again.created_at > TurnRow.created_at,
        again.forked_from_id.is_(None),
        again.request["text"].as_string() == TurnRow.request["text"].as_string(),
    )
    query = select(TurnRow.id).where(can_retry(), TurnRow.created_at > since)
    return list(session.scalars(query.where(TurnRow.batch_id.is_not(None) | ~asked_again)))


def events_of(session: Session, turn: TurnRow, after: int) -> list[Event]:
    """Without any end that a retry has undone."""
    found = events.after(session, turn.conversation_id, max(after, turn.seq - 1))
    own = [event for event in found if event.turn == turn.id]
    ends = [event for event in own if event.type == "turn_end"]
    if ends and session.scalar(select(TurnRow.status).filter_by(id=turn.id)) not in OPEN:
        ends.pop()
    return [event for event in own if event not in ends]


def record(session: Session, turn: TurnRow) -> Turn:
    steps = select(EventRow).filter_by(turn_id=turn.id).where(EventRow.type.in_(("step_start", "llm_call")))
    rows = session.scalars(steps.order_by(EventRow.seq)).all()
    versions = [drafts.find(session, ref) for ref in turn.refs]
    older = [one.ref for one in versions if one.turn is None or one.turn.created_at < turn.created_at]
    return Turn(
        id=turn.id,
        conversation=turn.conversation_id,
        status=turn.status,
        reply=turn.reply,
        control=turn.control,
        model=turn.model,
        path=[row.agent for row in rows if row.type == "step_start"],
        drafts=list(map(drafts.record, versions)),
        shown=older if rows else [],
        usage=_usage([row for row in rows if row.type == "llm_call"]),
        suggestions=turn.suggestions,
        error=turn.error,
    )


def _usage(calls: list[EventRow]) -> Usage:
    costs = [call.data["cost_usd"] for call in calls]
    return Usage(
        calls=sum(call.data["attempts"] for call in calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        cost_usd=None if None in costs else sum(costs),
    )


def latest_control(session: Session, conversation: str) -> Control:
    query = select(TurnRow.control).filter_by(conversation_id=conversation)
    return session.scalars(query.order_by(TurnRow.seq.desc()).limit(1)).one()
