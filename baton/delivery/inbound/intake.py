"""Taking a message in, once, with all that follows from it in the same transaction.

Anyone can forge mail. So only a clear opt-out from an address that we wrote to, or a report that carries our
Message-ID, acts by itself. What code cannot be sure of holds mail to that person until someone has read it.
"""

import hmac
import json
import time
from collections.abc import Callable, Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.delivery import holds, outcomes, sending, suppression
from baton.delivery.addresses import spellings
from baton.delivery.inbound import absences, matching, parsing, received
from baton.delivery.inbound.matching import Match
from baton.delivery.inbound.parsing import Mail
from baton.errors import InvalidInput, NotFound
from baton.persistence import drafts, events, state
from baton.persistence.store import Store
from baton.persistence.tables import DeliveryRow, ReceivedRow, VersionRow
from baton.records import Received, User, now
from baton.settings import Settings
from baton.text import one_line, plain

MAX_TEXT_CHARS = 20_000
MAX_SUBJECT_CHARS = 300
MAX_ADDRESSES = 100
KEY_TEXT_CHARS = 1_000
SEND_WAIT_SECONDS = 5
SEND_POLL_SECONDS = 0.05

NOT_OURS = "It is not about Baton's mail, so it is not stored."
OUR_OWN = "It is a sender's own mail, so it is not stored."
FORGOTTEN = "It is about someone who was forgotten, so it is not stored."


def receive(
    store: Store, settings: Settings, raw: bytes, sender: str | None = None, dry_run: bool = False
) -> Received:
    """Take in a raw message, from `sender`'s mailbox if that is known. Only a fault of the store raises."""
    try:
        mail = parsing.parse(raw, parsing.footers(settings))
    except Exception as error:  # Mail parsers fail in many ways, and one message must not block the rest.
        cause = str(error) if isinstance(error, InvalidInput) else f"{type(error).__name__}."
        return passed_over(f"It could not be read, and was passed over: {cause}")
    with store.read() as session:
        if matching.is_our_own(session, settings, mail):
            return _unstored(mail.model_copy(update={"kind": "other"}), None, OUR_OWN)
    said = (mail.message_id, mail.from_address, mail.date, mail.subject, mail.references[:1], mail.addresses)
    identity = (*said, one_line(mail.text)[:KEY_TEXT_CHARS])
    return _take_in(
        store, settings, mail, lambda session: matching.match(session, mail, sender), identity, None, dry_run
    )


def paste(store: Store, settings: Settings, user: User, address: str, text: str) -> Received:
    """Take in a reply that an operator pasted, to the last of their own mails to that address."""
    if not (mail := parsing.parse_pasted(text, parsing.footers(settings))).text:
        raise InvalidInput("There is no new text in it. Paste what they wrote: /reply ADDRESS TEXT")
    with store.read() as session:
        if (version := matching.latest_to(session, address, user.id)) is None:
            raise NotFound(
                f"No draft of {user.name}'s was sent to {address}. Name the address that it went to."
            )

    def find(session: Session) -> Match:
        return Match(session.get_one(VersionRow, version.id), "pasted")

    mail = mail.model_copy(update={"from_address": address, "addresses": [address]})
    return _take_in(store, settings, mail, find, (version.ref, one_line(mail.text)), user, dry_run=False)


def passed_over(note: str) -> Received:
    return Received(kind="other", addresses=[], text="", ref=None, note=note)


def confirm(session: Session, user: User, row: ReceivedRow) -> None:
    """A person has read it, and found that it does ask for no more mail, or that the address is dead."""
    locked = _lock(session, _people(row))
    if row.contact is None:
        raise NotFound(f"Received mail {row.id} is about someone who was forgotten.")
    known = outcomes.of(session, row.id)
    people = [row.contact] if row.kind in received.REPORTS else _people(row)
    if row.kind not in received.REASONS:
        row.kind = "dead_address" if row.kind in received.REPORTS else "opt_out"
    row.holds_mail, row.read_by_id, row.read_at = False, user.id, now()
    row.undone_by_id = row.undone_at = None
    _suppress(session, row, people, locked)
    received.log(session, row, "confirm", user)
    if outcomes.of(session, row.id) != known:
        outcomes.notify(session, row, user)


def _take_in(
    store: Store,
    settings: Settings,
    mail: Mail,
    find: Callable[[Session], Match | None],
    identity: tuple[object, ...],
    pasted_by: User | None,
    dry_run: bool,
) -> Received:
    """Mail that is not ours, or is known, costs no write.

    A message that is leaving for this person cannot be recalled, so storing waits a little for it to end.
    """
    deadline = time.monotonic() + SEND_WAIT_SECONDS
    with store.read() as session:
        key = hmac.digest(
            state.secret(session, "received"), json.dumps(identity, default=str).encode(), "sha256"
        ).hex()
        if isinstance(found := _new_match(session, mail, key, find), Received):
            return found
        if dry_run:
            return _unstored(mail, found, None)
    while True:
        # Alone, as `forget` is, and so that two workers with one message take turns.
        with store.write_alone() as session:
            if isinstance(found := _new_match(session, mail, key, find), Received):
                return found
            row = _row(mail, found, key, pasted_by)
            locked = _lock(session, _people(row))
            if time.monotonic() > deadline or not _is_leaving(session, _people(row)):
                return _store(session, settings, row, mail, pasted_by, locked)
        time.sleep(SEND_POLL_SECONDS)


def _new_match(
    session: Session, mail: Mail, key: str, find: Callable[[Session], Match | None]
) -> Match | Received:
    """What to store it under, or else what to say of a message that is not to be stored."""
    if known := session.scalar(select(ReceivedRow).filter_by(key=key)):
        return received.record(known).model_copy(update={"duplicate": True})
    if (found := find(session)) is None:
        return _unstored(mail, None, NOT_OURS)
    if found.version.recipient is None or suppression.is_forgotten(
        session, spellings([mail.from_address or ""])
    ):
        return _unstored(mail, None, FORGOTTEN)
    return found


def _row(mail: Mail, found: Match, key: str, pasted_by: User | None) -> ReceivedRow:
    contact = found.version.recipient

    def as_written(address: str) -> str:
        return contact if contact and contact in spellings([address]) else one_line(address)

    return ReceivedRow(
        key=key,
        version_id=found.version.id,
        matched_by=found.by,
        kind=mail.kind,
        contact=contact,
        from_address=mail.from_address and as_written(mail.from_address),
        addresses=[as_written(address) for address in mail.addresses[:MAX_ADDRESSES]],
        subject=one_line(mail.subject)[:MAX_SUBJECT_CHARS],
        text=plain(mail.text)[:MAX_TEXT_CHARS],
        message_id=mail.message_id and one_line(mail.message_id),
        note=_size_note(mail),
        away_until=absences.return_date(mail.text, now()) if mail.kind == "auto_reply" else None,
        suppressed=[],
        pasted_by_id=pasted_by.id if pasted_by else None,
    )


def _store(
    session: Session,
    settings: Settings,
    row: ReceivedRow,
    mail: Mail,
    pasted_by: User | None,
    locked: list[str],
) -> Received:
    """The caller holds what `_lock` takes. `locked` has the ids of those drafts."""
    if row.kind == "complaint" and row.contact and not row.addresses:
        row.addresses = [row.contact]  # Most providers take the address out.
    row.received_at = now()
    proven = received.is_proven(row)
    suppresses = [row.contact] if row.contact and proven and row.kind in received.REASONS else []
    if (
        row.kind == "opt_out"
        and mail.sure
        and (written_to := matching.latest_to(session, row.from_address or ""))
    ):
        suppresses = [written_to.recipient or ""]
    if pasted_by and row.kind == "reply":
        row.read_by_id, row.read_at = pasted_by.id, now()
    settled = proven or row.read_at or row.contact in suppresses or row.kind in ("auto_reply", "delay")
    row.holds_mail = not settled
    session.add(row)
    session.flush()
    _suppress(session, row, suppresses, locked)
    for draft in locked:
        sending.stop_follow_up(session, drafts.find(session, draft))
    if proven:
        received.check_rates(session, settings, row.version.sender)
    received.log(session, row, "receive", pasted_by)
    outcomes.notify(session, row, pasted_by)
    return received.record(row)


def _suppress(session: Session, row: ReceivedRow, addresses: list[str], locked: list[str]) -> None:
    if not addresses:
        return
    row.suppressed, reason = addresses, received.REASONS[row.kind]
    suppression.add(session, addresses, reason)
    # A draft that is newer than the locks is stopped by the last check before sending.
    theirs = select(VersionRow).where(VersionRow.recipient.in_(addresses), VersionRow.draft_id.in_(locked))
    for version in session.scalars(theirs).all():
        sending.cancel(session, version, f"{reason} So it was not sent.")


def _people(row: ReceivedRow) -> list[str]:
    """Whom we wrote to, and the person who wrote, if that is another."""
    author = row.from_address if row.kind in received.FROM_A_PERSON else None
    return sorted({address for address in (row.contact, author) if address})


def _lock(session: Session, addresses: Collection[str]) -> list[str]:
    """Lock these people's drafts, then sending, then their conversations, in the order that all keep."""
    theirs = select(VersionRow.draft_id).where(VersionRow.recipient.in_(addresses)).distinct()
    ids = sorted(session.scalars(theirs))
    conversations = [drafts.find(session, draft, lock=True).draft.conversation_id for draft in ids]
    holds.lock(session)
    events.lock_conversations(session, *conversations)
    session.expire_all()
    return ids


def _is_leaving(session: Session, addresses: Collection[str]) -> bool:
    leased = (DeliveryRow.state == "sending", DeliveryRow.due_at > now())
    query = (
        select(VersionRow.id).join(VersionRow.delivery).where(VersionRow.recipient.in_(addresses), *leased)
    )
    return session.scalar(query.limit(1)) is not None


def _unstored(mail: Mail, found: Match | None, note: str | None) -> Received:
    return Received(
        kind=mail.kind,
        addresses=mail.addresses,
        text=plain(mail.text)[:MAX_TEXT_CHARS],
        ref=found.version.ref if found else None,
        contact=found.version.recipient if found else None,
        from_address=mail.from_address,
        subject=one_line(mail.subject)[:MAX_SUBJECT_CHARS],
        matched_by=found.by if found else None,
        note=" ".join(filter(None, (note, _size_note(mail)))) or None,
    )


def _size_note(mail: Mail) -> str | None:
    if mail.partial:
        return "It was read in part, as it is too long or too deeply nested."
    if len(mail.text) > MAX_TEXT_CHARS:
        return f"Only the first {MAX_TEXT_CHARS:,} characters of its text are kept."
    return None
