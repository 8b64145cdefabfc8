"""Starting and listing conversations, and finding one from a key that a front gave."""

from collections import defaultdict
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from sqlalchemy import ColumnElement, case, func, select, union_all
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.delivery import history
from baton.persistence import cursors, search, turns
from baton.persistence.store import Store
from baton.persistence.tables import (
    AdoptedDraftRow,
    ConversationRow,
    DeliveryRow,
    DraftRow,
    EventRow,
    ResearchRow,
    ReviewRow,
    SearchRow,
    TurnRow,
    VersionRow,
)
from baton.records import Action, DeliveryState, DraftStatus, Record, User
from baton.requests import private_key
from baton.text import one_line

if TYPE_CHECKING:
    from baton.desk.facade import BlockingDesk


Progress = Literal["working", "turn_failed", "asked"]

TITLE_CHARS = 160
_RESEARCH = ConversationRow.assignment["research"].as_integer()


class Conversation(Record):
    """`opening` is its first message, and `title` the companies that it is about, or else that message.

    `status` is that of a turn that runs, failed or asked a question. Otherwise it is that of a draft, or
    of the draft's delivery: one that waits, or else the newest. `to` and `action` are that draft's.
    """

    id: str
    opening: str
    active_at: datetime
    title: str = ""
    status: Progress | DraftStatus | DeliveryState | None = None
    to: str | None = None
    action: Action | None = None

    @property
    def cursor(self) -> str:
        return cursors.at(self.active_at, self.id)


class _Written(NamedTuple):
    company: str
    to: str | None
    action: Action
    status: DraftStatus | DeliveryState


class _State(NamedTuple):
    """The company in hand, and what the last turn is at, if that is worth saying."""

    company: str | None
    progress: Progress | None


def start(store: Store, user: User, key: str | None) -> str:
    key = private_key(user, key)
    with store.write_alone() if key else store.write() as session:
        access.require(session, user, "operator", "reviewer")
        known = session.scalar(select(ConversationRow.id).filter_by(key=key)) if key else None
        return known or turns.start_conversation(session, user, key)


def listing(
    store: Store, user: User, words: str, limit: int | None, offset: int, after: str | None
) -> list[Conversation]:
    opening = select(EventRow.data).filter_by(conversation_id=ConversationRow.id, seq=1)
    query = (
        select(ConversationRow.id, opening.correlate(ConversationRow).scalar_subquery(), EventRow.created_at)
        .join(EventRow, EventRow.conversation_id == ConversationRow.id)
        .where(ConversationRow.owner_id == user.id, EventRow.seq == ConversationRow.last_seq)
        .where(*map(_mentions, search.terms(words)))
    )
    query = cursors.ordered(query, EventRow.created_at, ConversationRow.id, after)
    with store.read() as session:
        access.require(session, user, "operator", "reviewer")
        rows = session.execute(query.limit(limit).offset(offset)).all()
        ids = [row.id for row in rows]
        written, states = _drafts_in(session, user, ids), _states(session, ids)
    return [_record(one, first.get("text", ""), at, written[one], states[one]) for one, first, at in rows]


def _mentions(word: str) -> ColumnElement[bool]:
    said = select(TurnRow.conversation_id).where(search.has(TurnRow.words, word))
    written = select(DraftRow.conversation_id).join(VersionRow).join(SearchRow)
    written = written.where(search.has(SearchRow.words, word))
    researched = select(ResearchRow.id).where(search.has(ResearchRow.words, word))
    about = select(ConversationRow.id).where(_RESEARCH.in_(researched)).correlate(None)
    return ConversationRow.id.in_(union_all(said, written, about))


def _drafts_in(session: Session, user: User, conversations: list[str]) -> dict[str, list[_Written]]:
    """By conversation, its own and adopted drafts that this user may see, newest first."""
    query = (
        select(
            ResearchRow.company, VersionRow.recipient, VersionRow.action, ReviewRow.status, DeliveryRow.state
        )
        .select_from(DraftRow)
        .join(DraftRow.research)
        .join(VersionRow, (VersionRow.draft_id == DraftRow.id) & (VersionRow.number == DraftRow.newest))
        .join(VersionRow.review)
        .outerjoin(VersionRow.delivery)
        .add_columns(DraftRow.author_id)
        .order_by(VersionRow.id.desc())
    )
    adopted = query.join(AdoptedDraftRow, AdoptedDraftRow.draft_id == DraftRow.id)
    found = defaultdict(list)
    for some in history.chunks(conversations):
        for drafts, key in ((query, DraftRow.conversation_id), (adopted, AdoptedDraftRow.conversation_id)):
            rows = session.execute(drafts.add_columns(key).where(key.in_(some)))
            for company, to, action, status, state, author, conversation in rows:
                if access.author_filter(user) in (None, author):
                    shown = state if state and status == "approved" else status
                    found[conversation].append(_Written(company, to, action.partition(":")[0], shown))
    return found


def _states(session: Session, conversations: list[str]) -> dict[str, _State]:
    last_turn = (
        select(func.max(TurnRow.seq)).filter_by(conversation_id=ConversationRow.id).correlate(ConversationRow)
    )
    is_last = (TurnRow.conversation_id == ConversationRow.id) & (TurnRow.seq == last_turn.scalar_subquery())
    progress = case(
        (TurnRow.status.in_(turns.OPEN), "working"),
        (TurnRow.status == "failed", "turn_failed"),
        (TurnRow.asked.is_not(None), "asked"),
    )
    query = (
        select(ConversationRow.id, ResearchRow.company, progress)
        .outerjoin(ResearchRow, ResearchRow.id == _RESEARCH)
        .outerjoin(TurnRow, is_last)
    )
    return {
        conversation: _State(company, doing)
        for some in history.chunks(conversations)
        for conversation, company, doing in session.execute(query.where(ConversationRow.id.in_(some)))
    }


def _record(id: str, opening: str, at: datetime, written: list[_Written], state: _State) -> Conversation:
    companies = [*dict.fromkeys(filter(None, [*(one.company for one in written), state.company]))]
    more = f" and {len(companies) - 2:,} more" if companies[2:] else ""
    draft = min(written, key=lambda one: one.status != "pending", default=None)
    return Conversation(
        id=id,
        opening=opening,
        active_at=at,
        title=", ".join(companies[:2]) + more or one_line(opening)[:TITLE_CHARS],
        status=state.progress or (draft.status if draft else None),
        to=draft.to if draft else None,
        action=draft.action if draft else None,
    )


def conversation_named(desk: "BlockingDesk", user: User, key: str) -> str | None:
    """The conversation that this user started with that key."""
    with desk._store.read() as session:
        return session.scalar(select(ConversationRow.id).filter_by(key=private_key(user, key)))


def conversation_of_message(desk: "BlockingDesk", user: User, key: str) -> str | None:
    """The conversation in which this user sent a message with that key."""
    query = select(TurnRow.conversation_id).filter_by(user_id=user.id)
    with desk._store.read() as session:
        return session.scalar(query.filter_by(idempotency_key=private_key(user, key)))
