"""Where a fork parts from an ordinary turn: it takes drafts, facts and the page as its original had them."""

from collections.abc import Callable
from functools import partial

from sqlalchemy.orm import Session

from baton.agents import mentions, reading, researcher, writer
from baton.agents.job import Job
from baton.agents.roles import section
from baton.agents.writer import WritingBrief
from baton.persistence import drafts, past, research, turns
from baton.persistence.tables import TurnRow
from baton.records import Assignment, Draft, Page, Record
from baton.review import senders


class Work(Record):
    parent: Draft | None
    assignment: Assignment


async def take_up_research(job: Job) -> None:
    """Give the writer just what the original's writer was given."""

    def load(session: Session) -> Work:
        worked = past.circumstances(session, _original(job, session)).worked
        assert worked
        parent = drafts.record(drafts.find(session, worked.parent)) if worked.parent else None
        return Work(parent=parent, assignment=worked.model_copy(update={"write": True}))

    await _take_up(job, load)


async def continue_draft(job: Job, ref: str) -> None:
    """A fork takes the version that its original saw, though it may since have been replaced or sent."""
    if job.request.fork is None:
        await writer.continue_draft(job, ref)
        return
    seen = next((draft.ref for draft in job.opening.drafts if draft.id == ref), ref)

    def load(session: Session) -> Work:
        version = drafts.find(session, seen)
        turn = past.root(session, _original(job, session))
        return Work(parent=drafts.record(version), assignment=past.carried_on(session, turn, version))

    await _take_up(job, load)


async def accept_writing(job: Job, brief: WritingBrief) -> None:
    to = mentions.recipient(job, brief.to)
    if job.request.fork and (ref := writer._draft_meant(job, brief.draft, to)):
        await continue_draft(job, ref)
        if to not in (None, job.assignment.to):
            job.assign(contact=None)
        language = job.request.language or job.assignment.language
        job.assign(to=to or job.assignment.to, write=True, language=language)
        writer.hear(job, job.request.text)
    else:
        await writer.accept(job, brief)


async def research_brief(job: Job) -> str:
    """A fork's researcher reads the page that the original's read, however old, while it is kept."""
    if job.request.fork is None:
        return await researcher.brief(job)
    kept = await job.step("kept_page", list[Page], lambda: job.read(partial(_kept_page, job)))
    if not kept:
        job.notices.append("The original's page is not stored, so this one's may differ.")
        return await researcher.brief(job)
    job.page, job.passages = (page := kept[0]), []
    await job.log("tool_call", data={"tool": "read_page", "url": page.url, "passages": len(page.passages)})
    links = reading._titled("Links:", *(f"{n}. {link.label}" for n, link in enumerate(page.links, 1)))
    return (
        section("goal", job.assignment.goal, job.assignment.feedback)
        + section("offer", senders.choose(job.settings, job.assignment.sender).offer)
        + reading._evidence(job, kept, f"Site: {page.site_name}", f"Title: {page.title}", *links)
    )


async def _take_up(job: Job, load: Callable[[Session], Work]) -> None:
    work = await job.step("load_original", Work, lambda: job.read(load))
    job.parent, job.assignment = work.parent, work.assignment
    senders.require_usable(job.settings, job.assignment.sender, job.opening.user)


def _kept_page(job: Job, session: Session) -> list[Page]:
    turn = past.root(session, _original(job, session))
    worked = past.circumstances(session, turn).worked
    facts = research.get(session, worked.research) if worked and worked.research else None
    until = facts.created_at if facts else past.ended_at(session, turn)
    page = research.page_as_at(session, job.assignment.source or "", until)
    return [page] if page else []


def _original(job: Job, session: Session) -> TurnRow:
    assert job.request.fork
    return turns.find(session, job.request.fork.turn)
