"""What a past turn found and worked from. Read from the store alone, so that it outlives `prune`."""

from datetime import datetime

from sqlalchemy import func, or_, select, update
from sqlalchemy.orm import Session

from baton.persistence import drafts
from baton.persistence.tables import DraftRow, EventRow, ResearchRow, TurnRow, VersionRow
from baton.records import Assignment, Draft, Question, Record, Request


class Circumstances(Record):
    """`in_hand` and `question` are as the turn found them. `worked` is None unless it had research."""

    in_hand: Assignment = Assignment()
    question: Question | None = None
    worked: Assignment | None = None


def save_circumstances(session: Session, turn: TurnRow, circumstances: Circumstances) -> None:
    """Store them as the detail of the turn's message, where `forget` blanks them with the rest."""
    message = update(EventRow).filter_by(conversation_id=turn.conversation_id, seq=turn.seq)
    session.execute(message.values(detail=circumstances.model_dump(exclude_defaults=True)))


def circumstances(session: Session, turn: TurnRow) -> Circumstances:
    """What the turn found. A cancelled turn, or an earlier Baton's, saved none, so they are deduced."""
    return _saved(session, turn) or Circumstances(
        in_hand=_left_in_hand(session, turn), worked=_deduced(session, turn)
    )


def root(session: Session, turn: TurnRow) -> TurnRow:
    """The ordinary turn behind a fork, or behind a fork of a fork."""
    while turn.forked_from_id:
        turn = session.get_one(TurnRow, turn.forked_from_id)
    return turn


def version_of(session: Session, turn: str) -> VersionRow | None:
    return session.scalar(select(VersionRow).filter_by(turn_id=turn))


def writer_of(session: Session, version: VersionRow) -> TurnRow:
    """The turn that wrote a version or, for an edit, the text that was edited."""
    while version.turn is None:
        version = session.get_one(VersionRow, version.parent_id)
    return version.turn


def ended_at(session: Session, turn: TurnRow) -> datetime:
    return session.scalars(select(func.max(EventRow.created_at)).filter_by(turn_id=turn.id)).one()


def drafts_seen(session: Session, turn: TurnRow, limit: int) -> list[Draft]:
    """The conversation's drafts, each in the version and the state that the turn found."""
    first_step = select(func.min(EventRow.created_at)).filter_by(turn_id=turn.id, type="step_start")
    then = session.scalar(first_step) or turn.created_at
    newest = func.max(VersionRow.id)
    query = select(newest).join(VersionRow.draft).group_by(VersionRow.draft_id)
    query = query.where(DraftRow.conversation_id == turn.conversation_id, VersionRow.created_at < then)
    ids = session.scalars(query.order_by(newest.desc()).limit(limit)).all()
    return [_as_at(session.get_one(VersionRow, version), then) for version in ids]


def carried_on(session: Session, turn: TurnRow, version: VersionRow) -> Assignment:
    """The assignment with which this turn would have carried a version further."""
    written = _worked(session, writer_of(session, version))
    assert written
    own = _saved(session, turn)
    if own and own.worked and own.worked.parent == version.ref:
        research = own.worked.research
    else:
        research = _research_at(session, version.draft, turn.created_at)
    latest = {"to": version.recipient, "research": research, "parent": version.ref, "feedback": ""}
    return written.model_copy(update=latest)


def _as_at(version: VersionRow, then: datetime) -> Draft:
    draft, closed_at = drafts.record(version), version.review.closed_at
    if closed_at and closed_at > then:
        return draft.model_copy(update={"status": "pending", "decisions": [], "delivery": None})
    return draft


def _saved(session: Session, turn: TurnRow) -> Circumstances | None:
    message = select(EventRow.detail).filter_by(conversation_id=turn.conversation_id, seq=turn.seq)
    detail = session.scalar(message)
    return Circumstances.model_validate(detail) if detail else None


def _worked(session: Session, turn: TurnRow) -> Assignment | None:
    noted = _saved(session, turn)
    return noted.worked if noted else _deduced(session, turn)


def _left_in_hand(session: Session, turn: TurnRow) -> Assignment:
    earlier = select(TurnRow).filter_by(conversation_id=turn.conversation_id).where(TurnRow.seq < turn.seq)
    for before in session.scalars(earlier.where(TurnRow.gist.is_not(None)).order_by(TurnRow.seq.desc())):
        if version := version_of(session, before.id):
            return carried_on(session, turn, version)
        if worked := _worked(session, before):
            return worked
    return Assignment()


def _deduced(session: Session, turn: TurnRow) -> Assignment | None:
    request = Request.model_validate(turn.request)
    if version := version_of(session, turn.id):
        return _behind(session, version, request.text)
    if request.revise:
        carried = carried_on(session, turn, drafts.find(session, request.revise))
        return carried.model_copy(update={"feedback": request.text, "told": [*carried.told, request.text]})
    if found := session.scalar(select(ResearchRow).filter_by(turn_id=turn.id)):
        given = request.model_dump(include={"to", "sender", "goal", "language", "contact"}, exclude_none=True)
        return Assignment(source=found.source, research=found.id, told=[request.text], **given)
    return None


def _behind(session: Session, version: VersionRow, text: str) -> Assignment:
    """The assignment that a version was written from: the draft's latest, less any later requests."""
    latest = Assignment.model_validate(version.draft.assignment)
    if version.number == version.draft.newest:
        return latest
    told = latest.told
    parent = session.get(VersionRow, version.parent_id) if version.parent_id else None
    then = {
        "to": version.recipient,
        "research": _research_at(session, version.draft, version.created_at),
        "parent": parent and parent.ref,
        "feedback": text if parent else "",
        "told": told[: told.index(text) + 1] if text in told else [*told[:1], text],
    }
    return latest.model_copy(update=then)


def _research_at(session: Session, draft: DraftRow, then: datetime) -> int:
    """The research that the draft had at that time. It points to its latest, which may be newer."""
    if draft.research.created_at <= then:
        return draft.research_id
    turns = select(TurnRow.id).filter_by(conversation_id=draft.conversation_id)
    own = or_(ResearchRow.amended_in == draft.conversation_id, ResearchRow.turn_id.in_(turns))
    query = select(ResearchRow.id).filter_by(source=draft.research.source).order_by(ResearchRow.id.desc())
    found = session.scalar(query.where(own, ResearchRow.created_at <= then))
    return (
        found or session.scalar(query.where(ResearchRow.created_at <= draft.created_at)) or draft.research_id
    )
