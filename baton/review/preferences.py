"""How people want notes written: who may say so, how much is kept, and which of it a note gets.

A preference is shown to the writer and to nothing else. The checks never see one, so it is no evidence.
"""

from datetime import datetime
from typing import Literal, get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts import access
from baton.errors import InvalidInput, NotFound, NotPermitted
from baton.evidence.sources import MAX_URL_CHARS, host_of
from baton.persistence import cursors
from baton.persistence.ids import short_id
from baton.persistence.tables import PreferenceRow, VersionRow
from baton.records import EXTRACTIVE, Assignment, Record, User
from baton.review import senders, versions
from baton.settings import Settings
from baton.text import company_site, one_line

Keep = Literal["sender", "company"]

MAX_CHARS = 500
MAX_PER_SCOPE = 20
UNFOLLOWED = f"The extractive model cannot follow preferences. For that, {next_steps.SET_LLM()}"


class Preference(Record):
    """It is for notes from `sender`, to the domain `company`, or both. None stands for any."""

    id: str
    text: str
    sender: str | None
    company: str | None
    author: str
    created_at: datetime

    @property
    def scope(self) -> str:
        return _scope(self.sender, self.company)

    @property
    def cursor(self) -> str:
        return cursors.at(self.created_at, self.id)


def add(
    session: Session, settings: Settings, user: User, text: str, sender: str | None, company: str | None
) -> Preference:
    """Saying the same again gives the one that is there. The caller writes alone, so the count holds."""
    access.require(session, user, "operator", "reviewer", in_person=True)
    if sender is None and company is None:
        sender = senders.default_key(settings)
    text, company = _checked_text(text), _checked_company(company)
    _require_a_say(settings, user, sender)
    others = session.scalars(select(PreferenceRow).filter_by(sender=sender, company=company)).all()
    if same := next((row for row in others if _gist(row.text) == _gist(text)), None):
        return _record(same)
    if len(others) >= MAX_PER_SCOPE:
        raise InvalidInput(
            f"There are {MAX_PER_SCOPE} preferences for {_scope(sender, company)}, which is the most. "
            f"Delete one first. {next_steps.PREFERENCES()}"
        )
    row = PreferenceRow(
        id=short_id(session, PreferenceRow, 6), text=text, sender=sender, company=company, author_id=user.id
    )
    session.add(row)
    session.flush()
    return _record(row)


def keep_note(
    session: Session, settings: Settings, user: User, version: VersionRow, note: str | None, keep: Keep
) -> None:
    """A reviewer's note, for this version's sender or company. A refusal undoes the decision too."""
    if keep not in get_args(Keep):
        raise InvalidInput(f"A note is kept for one of: {', '.join(get_args(Keep))}.")
    if not one_line(note or ""):
        raise InvalidInput("There is no note to keep. Write one, or decide without keeping it.")
    company = company_of(versions.assignment_of(version)) if keep == "company" else None
    add(session, settings, user, note or "", None if company else version.sender, company)


def delete(session: Session, user: User, wanted: str) -> Preference:
    access.require(session, user, "operator", "reviewer", in_person=True)
    wanted = wanted.strip().lower()
    if not (wanted.isalnum() and (row := session.get(PreferenceRow, wanted))):
        raise NotFound(f"There is no preference {wanted[:40]!r}. {next_steps.PREFERENCES()}")
    if not may_delete(user, preference := _record(row)):
        raise NotPermitted(f"{preference.author} added {wanted}. Only they or a reviewer can delete it.")
    session.delete(row)
    return preference


def may_delete(user: User, preference: Preference) -> bool:
    return preference.author == user.name or access.has(user, "reviewer")


def listing(
    session: Session,
    settings: Settings,
    user: User,
    sender: str | None,
    company: str | None,
    limit: int | None,
    offset: int,
    after: str | None = None,
) -> list[Preference]:
    """Newest first, and without what others said for a sender whom this user may not write as."""
    access.require(session, user, "operator", "reviewer")
    named = {"sender": sender and one_line(sender), "company": _checked_company(company)}
    query = select(PreferenceRow).filter_by(**{name: value for name, value in named.items() if value})
    if closed := _closed_to(settings, user):
        usable = PreferenceRow.sender.is_(None) | PreferenceRow.sender.not_in(closed)
        query = query.where(usable | (PreferenceRow.author_id == user.id))
    query = (
        cursors.ordered(query, PreferenceRow.created_at, PreferenceRow.id, after).limit(limit).offset(offset)
    )
    return [_record(row) for row in session.scalars(query)]


def applying(session: Session, assignment: Assignment) -> list[str]:
    """The texts for this note: the sender's and then the company's, each oldest first."""
    sender, company = PreferenceRow.sender, PreferenceRow.company
    domains = [domain for site in _sites(assignment) for domain in _and_above(host_of(site))]
    to_company = company.in_(domains) & (sender.is_(None) | (sender == assignment.sender))
    query = select(PreferenceRow.text).where(to_company | (company.is_(None) & (sender == assignment.sender)))
    return list(session.scalars(query.order_by(company.is_not(None), PreferenceRow.created_at)))


def company_of(assignment: Assignment) -> str:
    """The domain of the recipient or, failing that, of the site that was read."""
    if domain := next(filter(None, map(_own_domain, _sites(assignment))), None):
        return domain
    raise InvalidInput(
        "No company's own domain is known here, from a recipient or a site. "
        "Keep it for the sender, or remember it for a domain that you name."
    )


def caveats(settings: Settings) -> list[str]:
    writer = "single" if settings.control == "single" else "writer"
    return [UNFOLLOWED] if settings.model_for(writer) == EXTRACTIVE else []


def _require_a_say(settings: Settings, user: User, sender: str | None) -> None:
    known, closed = list(settings.senders) or ["default"], _closed_to(settings, user)
    if sender not in (None, *known):
        raise InvalidInput(f"There is no sender {str(sender)[:40]!r}. Name one of: {', '.join(known)}.")
    if sender in closed:
        raise NotPermitted(f"{user.name} may not write as the sender {sender!r}. Name another sender.")
    # Otherwise a company would be a way to steer the notes of a sender who is closed to them.
    if sender is None and closed:
        raise NotPermitted(f"{user.name} may not write as every sender. Name a sender beside the company.")


def _closed_to(settings: Settings, user: User) -> list[str]:
    """The senders on whose notes this user has no say. A reviewer has one on all."""
    if access.has(user, "reviewer"):
        return []
    return [key for key, sender in settings.senders.items() if not senders.is_open_to(sender, user)]


def _checked_text(text: str) -> str:
    if len(text) > MAX_CHARS:
        raise InvalidInput(f"A preference has at most {MAX_CHARS} characters, and this has {len(text):,}.")
    if not (text := one_line(text)):
        raise InvalidInput('Say how notes should be written, such as "Never open with a compliment".')
    return text


def _checked_company(named: str | None) -> str | None:
    if named is None:
        return None
    if len(named) <= MAX_URL_CHARS and len(named.split()) == 1 and (domain := _own_domain(named)):
        return domain
    raise InvalidInput(
        f"{named[:80]!r} is not a company's own domain, such as northwind.example. "
        "An address, a free-mail provider or a social network will not do."
    )


def _own_domain(site: str) -> str | None:
    return host_of(found.host) if (found := company_site(site)) else None


def _sites(assignment: Assignment) -> list[str]:
    return [(assignment.to or "").rpartition("@")[2], assignment.source or ""]


def _and_above(host: str) -> list[str]:
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def _gist(text: str) -> str:
    return text.casefold().rstrip(".!")


def _scope(sender: str | None, company: str | None) -> str:
    return " ".join(
        filter(None, ["notes", sender and f"from the sender {sender!r}", company and f"to {company}"])
    )


def _record(row: PreferenceRow) -> Preference:
    return Preference(
        id=row.id,
        text=row.text,
        sender=row.sender,
        company=row.company,
        author=row.author.name,
        created_at=row.created_at,
    )
