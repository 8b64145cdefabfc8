"""Stored pages and the facts drawn from them."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, exists, or_, select, true
from sqlalchemy.orm import Session

from baton.persistence.drafts import has_words
from baton.persistence.tables import DraftRow, PageRow, ResearchRow, TurnRow
from baton.records import Fact, Page, Research

MATCHES = 30
_PAGE_COLUMNS = {"url", "origin", "fetched_at"}


def save_pages(session: Session, pages: dict[str, Page]) -> None:
    for source, page in pages.items():
        save_page(session, source, page)


def save_page(session: Session, source: str, page: Page) -> None:
    if not session.scalar(select(PageRow.id).filter_by(source=source, fetched_at=page.fetched_at)):
        content = page.model_dump(exclude=_PAGE_COLUMNS, exclude_defaults=True)
        session.add(PageRow(source=source, content=content, **page.model_dump(include=_PAGE_COLUMNS)))


def recent_page(session: Session, source: str, since: datetime) -> Page | None:
    return _newest_page(session, source, (PageRow.fetched_at > since) & (PageRow.origin == "page"))


def page_as_at(session: Session, source: str, then: datetime) -> Page | None:
    return _newest_page(session, source, PageRow.fetched_at <= then)


def _newest_page(session: Session, source: str, fetched: ColumnElement[bool]) -> Page | None:
    query = select(PageRow).filter_by(source=source).where(fetched)
    row = session.scalar(query.order_by(PageRow.id.desc()).limit(1))
    return Page(url=row.url, origin=row.origin, fetched_at=row.fetched_at, **row.content) if row else None


def save_research(session: Session, row: ResearchRow) -> Research:
    """A turn that is replayed gets back what it stored the first time."""
    key = {name: value for name in ("turn_id", "repeat_key") if (value := getattr(row, name))}
    stored = session.scalar(select(ResearchRow).filter_by(**key)) if key else None
    if stored is None:
        session.add(row)
        session.flush()
    return record(stored or row)


def save_own(session: Session, facts: list[Fact], source: str = "", company: str = "") -> Research:
    """Store facts that no researcher found. No later job takes them for research on the source."""
    stored = [fact.model_dump(exclude_defaults=True) for fact in facts]
    return save_research(session, ResearchRow(source=source, company=company, facts=stored, notes={}))


def content(found: Research) -> dict[str, Any]:
    """The record as a row's columns."""
    values = found.model_dump(exclude={"id", "created_at"}, exclude_defaults=True)
    return {name: values.pop(name) for name in ("source", "company", "facts")} | {"notes": values}


def recent_research(
    session: Session, source: str, purpose: str, user_id: int, conversation: str, since: datetime
) -> list[Research]:
    """The newest research, if any, of the same purpose, amended by this user or added to here.

    A fork's is an experiment, and is left out, amended or not.
    """
    a_fork = exists().where(TurnRow.forked_from_id.is_not(None))
    query = (
        select(ResearchRow)
        .filter_by(source=source)
        .where(ResearchRow.created_at > since)
        .where(
            or_(
                ResearchRow.purpose == purpose,
                ResearchRow.amended_by_id == user_id,
                ResearchRow.amended_in == conversation,
            )
        )
        .where(~a_fork.where(TurnRow.id == ResearchRow.turn_id))
        .where(~a_fork.where(TurnRow.conversation_id == ResearchRow.amended_in))
    )
    return [record(row) for row in session.scalars(query.order_by(ResearchRow.id.desc()).limit(1))]


def known_to(
    session: Session, user: int, author: int | None, in_hand: int | None, words: str
) -> list[Research]:
    """The newest research on each company that matches the words, starting with the one in hand.

    A user knows their own research and that behind the drafts they may see: `author`'s, or else anyone's.
    """
    behind_drafts = select(DraftRow.research_id)
    if author is not None:
        behind_drafts = behind_drafts.filter_by(author_id=author)
    own = exists().where(TurnRow.id == ResearchRow.turn_id, TurnRow.user_id == user)
    visible = ResearchRow.id == in_hand
    if words:
        visible |= own | ResearchRow.id.in_(behind_drafts)
    query = select(ResearchRow).where(visible, has_words(words, ResearchRow.company, ResearchRow.source))
    newest: dict[str, ResearchRow] = {}
    for row in session.scalars(
        query.order_by(ResearchRow.id != (in_hand or 0), ResearchRow.id.desc()).limit(MATCHES)
    ):
        newest.setdefault(row.source, row)
    return list(map(record, newest.values()))


def pages_behind(session: Session, found: Research) -> list[Page]:
    """The stored pages of the site that was researched: the first, and those it links to or a fact cites."""
    first = _newest_page(session, found.source, true())
    urls = [source.url for fact in found.facts for source in fact.sources if source.origin == "page"]
    urls += [link.url for link in first.links] if first else []
    others = (_newest_page(session, url, PageRow.origin == "page") for url in dict.fromkeys(urls))
    return list({page.url: page for page in (first, *others) if page}.values())


def get(session: Session, research: int) -> Research:
    return record(session.get_one(ResearchRow, research))


def record(row: ResearchRow) -> Research:
    columns = {name: getattr(row, name) for name in ("id", "source", "company", "facts", "created_at")}
    return Research.model_validate(row.notes | columns)
