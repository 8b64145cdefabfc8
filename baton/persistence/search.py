"""Searching by words, whatever their case and accents.

The two databases fold text differently, so Python folds it once, as it is stored.
"""

from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, and_, true
from sqlalchemy.orm import Session

from baton.errors import InvalidInput
from baton.persistence.store_session import upsert
from baton.persistence.tables import SearchRow, VersionRow
from baton.text import searchable

MAX_CHARS = 400


def index(session: Session, version: VersionRow) -> None:
    """Store the version's words, in place of any that it had."""
    draft, found = version.draft, version.draft.research
    contact = draft.assignment.get("contact") or {}
    company = searchable(found.company, found.source, contact.get("company"), version.recipient_domain)
    person = searchable(version.recipient, contact.get("name"))
    # The footer is the same in all of a sender's mail, and so is left out.
    text = version.body.removesuffix(version.footer)
    words = searchable(company, person, version.ref, draft.kind, version.subject, text)
    values = {"company": company, "person": person, "words": words}
    new = upsert(session, SearchRow).values(version_id=version.id, **values)
    session.execute(new.on_conflict_do_update(index_elements=["version_id"], set_=values))


def terms(typed: str) -> list[str]:
    if len(typed) > MAX_CHARS:
        raise InvalidInput(f"A search may have up to {MAX_CHARS} characters. Give fewer words.")
    return [word.strip('"“”,') or word for word in searchable(typed).split()]


def has(column: SQLColumnExpression[Any], *words: str) -> ColumnElement[bool]:
    """Whether a column of folded text has each of these `terms`, whole or as part of a word."""
    return and_(true(), *(column.contains(word, autoescape=True) for word in words))
