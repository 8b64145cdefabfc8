"""Giving one skipped or failed row what it lacks, so that it can be queued."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.accounts import access
from baton.batches import progress, queue, reasons
from baton.batches.intake import Options
from baton.batches.leads import site_of
from baton.batches.reasons import OPTED_OUT, Remedy
from baton.errors import InvalidInput, NotFound, Refused
from baton.evidence.sources import host_of, locate
from baton.persistence import batches, events, research, turns
from baton.persistence.store import Store
from baton.persistence.tables import LeadRow
from baton.records import Record, User
from baton.requests import require_reachable
from baton.review import facts, senders
from baton.settings import Settings
from baton.text import address

MAX_PASTED_CHARS = 100_000


class Mend(Record):
    """`text` is written from in place of a site. `anyway` writes to someone who has a draft or a mail.

    With nothing given the row is tried again, and its site is read anew if that was the trouble.
    """

    email: str | None = None
    website: str | None = None
    text: str | None = None
    anyway: bool = False


def mend(store: Store, settings: Settings, user: User, batch: str, number: int, change: Mend) -> str:
    """Change the row and queue it. Returns the batch's id."""
    if len(change.text or "") > MAX_PASTED_CHARS:
        raise InvalidInput(f"The text is longer than {MAX_PASTED_CHARS:,} characters. Paste only a part.")
    with store.write_alone() as session:
        found = progress.own(session, user, batch)
        access.require(session, user, "operator", in_person=True)
        options = Options.model_validate(found.options)
        senders.require_usable(settings, options.sender, user)
        row = _row_for(session, found.id, number, change)
        fresh = reasons.is_about_the_site(row)
        _apply(session, row, change)
        options = options.model_copy(update={"fresh": fresh})
        queue.take_one(store, session, settings, user, row, options)
        return found.id


def _row_for(session: Session, batch: str, number: int, change: Mend) -> LeadRow:
    """The row, if this change is one that helps it."""
    if not 0 < number <= batches.last_number(session, batch):
        raise NotFound(f"Batch {batch} has no row {number}.")
    ((row, outcome),) = batches.leads(session, batch, number - 1, 1)
    (line,) = progress.page(session, batch, number - 1, 1)
    helps: list[Remedy] = line.remedies
    if not helps:
        state = line.why or f"It is {'not started yet' if outcome == 'waiting' else outcome}."
        raise Refused(f"Row {number} cannot be changed. {state}")
    if any(given and name not in helps for name, given in change):
        raise InvalidInput(f"That does not help row {number}. {line.why}")
    if not (any(given for _, given in change) or {"retry", "read_again"}.intersection(helps)):
        raise InvalidInput(f"Row {number} would be skipped again. {line.why}")
    return row


def _apply(session: Session, row: LeadRow, change: Mend) -> None:
    content = {name: value for name, value in row.content.items() if name != "detail"}
    if change.email and (email := address(change.email)) != row.email:
        _require_free(session, row, email)
        domain = (row.email or "").rpartition("@")[2]
        if (site := site_of(email)) and ("source" not in content or content.get("website") == domain):
            content |= _site(site.source)
        _let_go(session, row)
        row.email = email
    if change.website and (named := _site(change.website))["source"] != row.content.get("source"):
        content |= named
        content.pop("research", None)
    if change.text:
        company = content.get("company") or content.get("website") or "the company"
        content["research"] = research.save_own(session, facts.pasted(change.text), company=company).id
    if content.get("is_listed", True) and row.email is None:
        raise InvalidInput("Give the address to write to.")
    if content.get("is_listed", True) and not content.keys() & {"source", "research"}:
        raise InvalidInput(f"{row.email} is not a company's address. Give their website too.")
    row.skip, row.content = None, content | ({"anyway": True} if change.anyway else {})


def _site(website: str) -> dict[str, str]:
    source = locate(website, files=False)
    return {"source": source, "website": host_of(source)}


def _require_free(session: Session, row: LeadRow, email: str) -> None:
    require_reachable(session, email)
    others = session.scalars(select(LeadRow).filter_by(batch_id=row.batch_id, email=email)).all()
    if other := next((one for one in others if one.skip == OPTED_OUT), None):
        raise Refused(f"{email} has opted out, as row {other.number} says.")
    if others:
        raise Refused(f"{email} is already on this list, in row {others[0].number}.")


def _let_go(session: Session, row: LeadRow) -> None:
    """Part the row from its turn, so that no retry writes to the old address."""
    if turn := row.turn:
        row.turn = None
        turns.abandon(session, turn)
        if batches.turn_in(session, turn.conversation_id) is None:
            # `forget` finds this key, a plain hash of the address, only through a row.
            events.lock_conversation(session, turn.conversation_id).key = None
