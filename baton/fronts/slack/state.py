"""What the Slack front keeps in the store, so that it outlives a restart and servers share the work."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Self

from sqlalchemy import delete, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from baton.accounts import users
from baton.desk import BlockingDesk
from baton.errors import NotPermitted
from baton.fronts.slack import cards, watches
from baton.fronts.slack.cards import Card, Notice, Update
from baton.fronts.slack.watches import Kind, Place, Posted, Watch
from baton.persistence import drafts, state, turns
from baton.persistence.tables import DecisionRow, DeliveryRow, EventRow, ReceivedRow, StateRow, VersionRow
from baton.records import Record, Turn, User, now

BATCH = 100
GAP_TIMEOUT = timedelta(minutes=10)
KEPT_DAYS = 2
_EVENT_PREFIX = "slack:heard:"
CURSORS = "slack:cursors"
WATCHES_PER_PASS = 200


class Cursor(Record):
    """How far a table has been read. PostgreSQL's ids commit out of order, so gaps are rechecked."""

    last: int
    gaps: dict[int, datetime] = {}

    @classmethod
    def at_end(cls, session: Session, ids: InstrumentedAttribute[int]) -> Self:
        return cls(last=session.scalar(select(func.max(ids))) or 0)

    def unread(self, session: Session, ids: InstrumentedAttribute[int]) -> list[int]:
        late = session.scalars(select(ids).where(ids.in_(self.gaps))).all() if self.gaps else []
        new = session.scalars(select(ids).where(ids > self.last).order_by(ids).limit(BATCH))
        return sorted([*late, *new])

    def past(self, read: list[int]) -> "Cursor":
        last = max([self.last, *read])
        gaps = self.gaps | dict.fromkeys(
            range(max(self.last + 1, last - 2 * BATCH), last), now() + GAP_TIMEOUT
        )
        return Cursor(
            last=last, gaps={gap: until for gap, until in gaps.items() if gap not in read and until > now()}
        )


class Answer(Record):
    """A turn that was asked for in this thread. Until it ends, `doing` says what it waits for."""

    turn: Turn
    place: Place
    doing: str | None
    progress: Posted | None
    posted: int


def _record_event(session: Session, key: str) -> bool:
    """Store an event's key, and say whether it is new. Keys are named by day, so old ones go as a range."""
    # Tomorrow too, as another server's clock may have passed midnight.
    days = [f"{_EVENT_PREFIX}{now() + timedelta(days=offset):%Y%m%d}" for offset in range(-KEPT_DAYS, 2)]
    oldest, today = days[0], days[KEPT_DAYS]
    session.execute(delete(StateRow).where(StateRow.name > _EVENT_PREFIX, StateRow.name < oldest))
    if session.scalar(select(StateRow.name).where(StateRow.name.in_(f"{day}:{key}" for day in days))):
        return False
    session.add(StateRow(name=f"{today}:{key}", value={}))
    return True


class Cursors(Record):
    versions: Cursor
    decisions: Cursor
    received: Cursor = Cursor(last=0)


class SlackState:
    def __init__(self, desk: BlockingDesk, review_channel: str | None) -> None:
        self._store = desk._store
        self._review_channel = review_channel
        self._looked_up_to: dict[Kind, str] = {"turn": "", "version": ""}
        with self._write() as session:
            if not state.get(session, CURSORS):
                _start_from_now(session)

    def identify(self, slack_id: str) -> User:
        try:
            with self._store.read() as session:
                return users.by_slack_id(session, slack_id)
        except NotPermitted as error:
            raise NotPermitted(
                f"Your Slack id, {slack_id}, is not registered with Baton. An admin can add you with: "
                f"baton users add NAME --role operator --role reviewer --slack-id {slack_id}"
            ) from error

    def is_new(self, key: str) -> bool:
        """True only the first time that any server asks."""
        with self._write() as session:
            return _record_event(session, key)

    def answer_in(self, place: Place, turn: Turn) -> bool:
        """False for a turn that goes on from a tool's call, if it already has its place."""
        with self._write() as session:
            resumes = turns.find(session, turn.id).request.get("resumes")
            if resumes and not cards.is_untold(session, resumes, turn.id):
                return False
            watches.wake(
                session, Watch(kind="turn", subject=turn.id, conversation=turn.conversation, place=place)
            )
        return True

    def due(self) -> list[Watch]:
        """What is new, and what has changed among the next few watches. Idle, it only reads."""
        with self._store.read() as session:
            changed = watches.due(session, self._next(session, "turn") + self._next(session, "version"))
            any_unread = any(_unread(session))
        return changed + (self._read_arrivals() if any_unread else [])

    def claim(self, watch: Watch) -> Answer | Update | None:
        """None if there is nothing to post, or another server has it. Otherwise `release` must follow."""
        with self._write() as session:
            if (claimed := watches.claim(session, watch)) is None:
                return None
            if claimed.place is None:
                return cards.update(session, claimed.subject)
            turn = turns.find(session, claimed.subject)
            doing = _waiting_for(session, turn.id) if turn.status in turns.OPEN else None
            if doing or turn.status not in turns.OPEN:
                so_far = claimed.model_dump(include={"place", "progress", "posted"})
                return Answer(turn=turns.record(session, turn), doing=doing, **so_far)
            watches.release(session, claimed, failed=False, final=False)
            return None

    def release(self, watch: Watch, work: Answer | Update, *, failed: bool) -> list[Watch]:
        """Returns the watches of what comes next: an answer's cards, or the turn after a call."""
        with self._write() as session:
            final = work.turn.ended if isinstance(work, Answer) else cards.is_settled(work.draft)
            watches.release(session, watch, failed=failed, final=final)
            if isinstance(work, Update):
                return cards.going_on(session, work.draft.ref) if work.draft.call else []
            if failed:
                return []
            written = [drafts.find(session, draft.ref) for draft in work.turn.for_review]
            return [woken for version in written for woken in cards.show(session, version, [work.place])]

    def note_progress(self, turn: str, message: Posted | None) -> None:
        with self._write() as session:
            watches.renew(session, "turn", turn, progress=message)

    def note_posted(self, turn: str, count: int) -> None:
        with self._write() as session:
            watches.renew(session, "turn", turn, posted=count)

    def note_card(self, ref: str, place: Place, posted: Posted | None) -> None:
        """None says that someone deleted the message."""
        with self._write() as session:
            others = [card for card in cards.shown(session, ref).cards if card.place != place]
            here = [Card(place=place, posted=posted)] if posted else []
            cards.remember(session, ref, cards=others + here)
            watches.renew(session, "version", ref)

    def refresh(self, ref: str) -> None:
        """Have a version's cards looked at again. A warning comes and goes with no event in its log."""
        with self._write() as session:
            cards.show(session, drafts.find(session, ref), [])

    def note_told(self, ref: str, notice: Notice) -> None:
        with self._write() as session:
            cards.remember(session, ref, told=[*cards.shown(session, ref).told, notice.key])

    @contextmanager
    def _write(self) -> Iterator[Session]:
        """One row's lock guards all of Slack's values."""
        with self._store.write() as session:
            state.lock(session, CURSORS)
            yield session

    def _next(self, session: Session, kind: Kind) -> list[Watch]:
        """A withdrawal or an expiry adds no row to find it by, so the watches are looked at in turn."""
        found = watches.page(session, kind, self._looked_up_to[kind], WATCHES_PER_PASS)
        self._looked_up_to[kind] = found[-1].subject if len(found) == WATCHES_PER_PASS else ""
        return found

    def _read_arrivals(self) -> list[Watch]:
        woken: list[Watch] = []
        with self._write() as session:
            cursors, (opened, decided, came_in) = _cursors(session), _unread(session)
            for version in opened:
                woken += cards.opened(session, session.get_one(VersionRow, version), self._review_channel)
            for decision in decided:
                version = session.get_one(DecisionRow, decision).version_id
                woken += cards.show(session, session.get_one(VersionRow, version), [])
            for received in came_in:
                woken += cards.answered(session, received)
            _move(
                session,
                cursors.versions.past(opened),
                cursors.decisions.past(decided),
                cursors.received.past(came_in),
            )
        return woken


def _waiting_for(session: Session, turn: str) -> str | None:
    query = select(EventRow.data).filter_by(turn_id=turn, type="wait").order_by(EventRow.seq.desc())
    return (session.scalar(query.limit(1)) or {}).get("doing")


def _start_from_now(session: Session) -> None:
    """History is not posted, but an author still hears if mail that is now on its way fails."""
    _move(session, *(Cursor.at_end(session, ids) for ids in (VersionRow.id, DecisionRow.id, ReceivedRow.id)))
    leaving = select(VersionRow).join(VersionRow.delivery).where(DeliveryRow.state.in_(("queued", "sending")))
    for version in session.scalars(leaving).all():
        cards.show(session, version, [])


def _cursors(session: Session) -> Cursors:
    return Cursors.model_validate(state.get(session, CURSORS))


def _move(session: Session, opened: Cursor, decided: Cursor, came_in: Cursor) -> None:
    value = Cursors(versions=opened, decisions=decided, received=came_in).model_dump(mode="json")
    session.get_one(StateRow, CURSORS).value = value


def _unread(session: Session) -> tuple[list[int], list[int], list[int]]:
    cursors = _cursors(session)
    return (
        cursors.versions.unread(session, VersionRow.id),
        cursors.decisions.unread(session, DecisionRow.id),
        cursors.received.unread(session, ReceivedRow.id),
    )
