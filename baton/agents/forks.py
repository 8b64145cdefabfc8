"""Where a fork parts from an ordinary turn: it takes drafts, facts and the page as its original had them."""

from sqlalchemy.orm import Session

from baton.agents.job import Job
from baton.persistence import drafts, past, research, turns
from baton.persistence.tables import TurnRow
from baton.records import Assignment, Draft, Page

Work = tuple[Draft | None, Assignment]


def writers_work(job: Job, session: Session) -> Work:
    """Just what the original's writer was given."""
    worked = past.circumstances(session, _original(job, session)).worked
    assert worked
    parent = drafts.record(drafts.find(session, worked.parent)) if worked.parent else None
    return parent, worked.model_copy(update={"write": True})


def draft_as_seen(job: Job, ref: str, session: Session) -> Work:
    """The version that the original saw, though it may since have been replaced or sent."""
    version = drafts.find(session, next((seen.ref for seen in job.opening.drafts if seen.id == ref), ref))
    turn = past.root(session, _original(job, session))
    return drafts.record(version), past.carried_on(session, turn, version)


def page_as_read(job: Job, session: Session) -> Page | None:
    """The page that the original's researcher read, however old, while it is kept."""
    turn = past.root(session, _original(job, session))
    worked = past.circumstances(session, turn).worked
    facts = research.get(session, worked.research) if worked and worked.research else None
    until = facts.created_at if facts else past.ended_at(session, turn)
    return research.page_as_at(session, job.assignment.source or "", until)


def _original(job: Job, session: Session) -> TurnRow:
    assert job.request.fork
    return turns.find(session, job.request.fork.turn)
