"""A text that a person or a program wrote elsewhere: it is checked as it stands, and goes up for review."""

import asyncio
import hashlib
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy.orm import Session

from baton import replies
from baton.accounts import access
from baton.accounts.users import MCP_AUTH
from baton.desk import submit
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.persistence import drafts, research, turns
from baton.persistence.store import Store
from baton.persistence.tables import ConversationRow
from baton.persistence.turns import Ending
from baton.records import SUPPLIED, Assignment, Page, Record, Request, Research, Source, User, now
from baton.requests import checked_kind, private_key, require_reachable
from baton.review import facts, lengths, senders, versions, wording
from baton.review.wording import NO_THREAD, Wording
from baton.settings import Settings
from baton.text import address, plain
from baton.threads import detached

MAX_SOURCES = 20
MAX_EVIDENCE_CHARS = 500_000


class Submission(Record):
    """`evidence` holds texts, and `sources` the URLs of pages or files."""

    subject: str
    body: str
    to: str | None
    sender: str
    kind: str
    evidence: list[str]
    sources: list[str]


def checked(
    settings: Settings,
    user: User,
    subject: str,
    body: str,
    to: str | None,
    sender: str | None,
    kind: str | None,
    evidence: Sequence[str],
    sources: Sequence[str],
) -> Submission:
    evidence, sources = ([one] if isinstance(one, str) else list(one) for one in (evidence, sources))
    if evidence:
        access.require_person(user)
    if len(sources) > MAX_SOURCES:
        raise InvalidInput(f"A text has at most {MAX_SOURCES} pages and files as its sources.")
    if sum(map(len, evidence)) > MAX_EVIDENCE_CHARS:
        raise InvalidInput(
            f"The evidence is longer than {MAX_EVIDENCE_CHARS:,} characters. Give what bears on it."
        )
    senders.require_usable(settings, sender := sender or senders.default_key(settings), user)
    if not settings.kind(kind := checked_kind(settings, kind)).transport and to:
        raise InvalidInput(f"The kind {kind} is a text to copy, and has no recipient. Leave that out.")
    return Submission(
        subject=subject,
        body=plain(body),
        to=address(to) if to else None,
        sender=sender,
        kind=kind,
        evidence=list(map(plain, evidence)),
        sources=[_located(source, files=user.auth != MCP_AUTH) for source in sources],
    )


def _located(source: str, *, files: bool) -> str:
    """`.md` is also Moldova's domain, so a mistyped file would be fetched from a stranger's site."""
    url, name = locate(source, files=files), source.strip().lower()
    if name.endswith(".md") and "/" not in name and not url.startswith("file:"):
        cause = "is not a file that exists" if files else "looks like a file, which an assistant cannot give"
        raise InvalidInput(f"{source.strip()[:120]!r} {cause}. If it is a site, write {url}")
    return url


def request_for(user: User, given: Submission, key: str | None) -> Request:
    """It holds a hash in place of the text, so that a repeat can be told from a reused key."""
    digest = hashlib.sha256(repr(given).encode(errors="replace")).hexdigest()
    return Request(text="Review a submitted text.", source="", submitted=digest, key=private_key(user, key))


def open_review(store: Store, settings: Settings, user: User, given: Submission, request: Request) -> str:
    """Check the text, and open its review in a conversation of its own. Returns the id of its turn."""
    with store.read() as session:
        access.require(session, user, "operator")
        require_reachable(session, given.to)
    found = _research(store, user, given)
    assignment = Assignment(source=found.source, to=given.to, sender=given.sender, kind=given.kind)
    words = _wording(settings, given, assignment, found)
    with store.write() as session:
        return _open(session, settings, user, request, assignment, found, words)


def _research(store: Store, user: User, given: Submission) -> Research:
    """The passages that bear on the text. Only a web page counts as fetched: all else is the user's word."""
    from baton.evidence import own_pages, ranking
    from baton.evidence.pages import page_from_text, read_page

    settings = store.settings

    async def read() -> tuple[list[Page], list[Page]]:
        since = now() - timedelta(hours=settings.pages.reuse_hours)
        named = await asyncio.gather(*(read_page(url, settings, any_length=True) for url in given.sources))
        return named, await own_pages.read(store, settings.kind(given.kind), since)

    # In a thread, as the caller may have an event loop of its own.
    named, own = detached(lambda: asyncio.run(read())).result()
    fetched = [page for page in named if not page.url.startswith("file:")]
    supplied = [page for page in named if page not in fetched]
    supplied += [page_from_text(text) for text in given.evidence if any(map(str.isalnum, text))]
    mine = {"url": f"{SUPPLIED}{user.name}", "origin": "operator"}
    pages = [*fetched, *(page.model_copy(update=mine) for page in supplied), *own]
    picked = [
        (facts.quoted if any(page is one for one in fetched) else facts.ours)(
            Source(url=page.url, quote=passage.text, origin=page.origin)
        )
        for page, passage in ranking.relevant(pages, f"{given.subject} {given.body}", facts.MAX_FACTS)
    ]
    source, company = (fetched[0].url, fetched[0].site_name) if fetched else ("", "")
    return Research(id=0, source=source, company=company, facts=picked, created_at=now())


def _wording(settings: Settings, given: Submission, assignment: Assignment, found: Research) -> Wording:
    kind, sender = settings.kind(given.kind), senders.choose(settings, given.sender)
    words = wording.check(given.subject, given.body, assignment, found, sender, NO_THREAD, kind)
    # What looks like a citation mark stays, as the text is not Baton's to change.
    words = wording.with_formatting_flags(words.model_copy(update={"text": given.body}), kind, sender)
    return words.adding(lengths.flags(given.body, kind, assignment))


def _open(
    session: Session,
    settings: Settings,
    user: User,
    request: Request,
    assignment: Assignment,
    found: Research,
    words: Wording,
) -> str:
    saved = research.save_own(session, found.facts, found.source, found.company)
    assignment = assignment.model_copy(update={"research": saved.id})
    turn = submit.add_turn(session, settings, user, None, request, None, None)
    draft = versions.start_draft(session, user, turn.conversation_id, assignment)
    version = versions.add(session, settings, user, draft, assignment, words, turn.id)
    conversation = session.get_one(ConversationRow, turn.conversation_id)
    conversation.assignment = versions.assignment_of(version).model_dump(exclude_defaults=True)
    reply = replies.state(drafts.record(version))
    turns.end(session, turn, Ending(reply=reply, gist=f"Wrote {version.ref}.", refs=[version.ref]))
    return turn.id
