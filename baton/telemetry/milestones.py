"""The events that are logged and traced: a turn's end, a step of a review, and a delivery's end."""

from datetime import datetime

from sqlalchemy.orm import Session

from baton.persistence import drafts, events, turn_history, turns
from baton.persistence.events import Appended, Entry
from baton.records import Control, Event, Failure, Record, TurnStatus

DELIVERY_ENDS = ("sent", "failed", "uncertain", "cancelled")


class TurnEnd(Record):
    """A turn that has ended. For a retry of a failed turn, `earlier` is its log up to the previous end."""

    conversation: str
    turn: str
    control: Control
    batch: str | None
    status: TurnStatus
    failure: Failure | None
    earlier: list[Event]
    events: list[Event]

    @property
    def end(self) -> Event:
        return self.events[-1]

    @property
    def started_at(self) -> datetime:
        return min(map(events.started_at, self.events))


class VersionEvent(Record):
    """A later event about a version. `turn` wrote its text, and `turn_end` is the key of that turn's end."""

    conversation: str
    turn: str
    turn_end: str
    entry: Entry


class ReviewStep(VersionEvent):
    waited_seconds: float


class DeliveryEnd(VersionEvent):
    transport: str
    attempts: int
    started_at: datetime


Milestone = TurnEnd | ReviewStep | DeliveryEnd


def is_milestone(entry: Entry) -> bool:
    if entry.type == "delivery":
        return entry.data["state"] in DELIVERY_ENDS
    # The review that a turn opens is part of that turn's end.
    return entry.type == "turn_end" or (entry.type == "human_approval" and entry.turn_id is None)


def read(session: Session, appended: Appended, *, full: bool) -> Milestone:
    conversation, entry = appended
    if entry.type == "turn_end":
        return _turn_end(session, entry, full)
    version = drafts.find(session, entry.data["ref"])
    turn = turn_history.writer_of(session, version)
    common = {"conversation": conversation, "turn": turn.id, "turn_end": turns.end_key(turn), "entry": entry}
    if entry.type == "human_approval":
        return ReviewStep(**common, waited_seconds=(entry.created_at - version.created_at).total_seconds())
    delivery = version.delivery
    assert delivery
    ends_an_attempt = entry.data["state"] != "cancelled" and "user" not in entry.data
    return DeliveryEnd(
        **common,
        transport=delivery.transport,
        attempts=delivery.attempts,
        started_at=min((ends_an_attempt and delivery.claimed_at) or entry.created_at, entry.created_at),
    )


def _turn_end(session: Session, end: Entry, full: bool) -> TurnEnd:
    assert end.turn_id
    turn = turns.find(session, end.turn_id)
    earlier: list[Event] = []
    latest: list[Event] = []
    for event in events.of_turn(session, turn.id, full=full):
        latest.append(event)
        if event.step_id == end.step_id:
            break
        if event.type == "turn_end":
            earlier, latest = earlier + latest, []
    return TurnEnd(
        conversation=turn.conversation_id,
        turn=turn.id,
        control=turn.control,
        batch=turn.batch_id,
        status=end.data["status"],
        failure=turn.error,
        earlier=earlier,
        events=latest,
    )
