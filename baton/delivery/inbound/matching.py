"""Which of our mails a received message is about, if any.

Our Message-ID decides. Without it the address does, and then a colleague's domain. The mailbox holds its
owner's other mail too, so the weaker the tie, the more is asked of the message.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from baton.delivery.addresses import spellings
from baton.delivery.inbound.parsing import Mail
from baton.delivery.inbound.received import FROM_A_PERSON, REPORTS
from baton.persistence.tables import GONE, IS_MAIL, DeliveryRow, DraftRow, VersionRow
from baton.records import MatchedBy, now
from baton.settings import Settings
from baton.text import addresses_in, company_domain

# For so long after our mail, one that does not name it may still be about it.
WINDOW = timedelta(days=90)
CLOCK_SKEW = timedelta(hours=1)
MAX_CANDIDATES = 200

# As every release has written it: the draft's id, the version's number and the start of its hash.
_OUR_ID = re.compile(r"<([a-z0-9]{1,32})\.([0-9]{1,6})\.([0-9a-f]{16})@[^<>]+>")


class Match(NamedTuple):
    version: VersionRow
    by: MatchedBy


def match(session: Session, mail: Mail, sender: str | None) -> Match | None:
    """`sender` is the one in whose mailbox it was found, whose mail is preferred."""
    if named := list(_named(session, mail.references)):
        theirs = [version for version in named if version.recipient in spellings(mail.addresses)]
        return Match(max(theirs or named, key=lambda version: version.id), "message_id")
    if mail.kind == "other":
        return None
    about = mail.addresses if mail.kind in REPORTS else filter(None, [mail.from_address])
    to_them = _sent(sender).where(VersionRow.recipient.in_(spellings(about)))
    for version in session.scalars(to_them):
        if mail.kind == "opt_out" or _is_timely(mail, version):
            return Match(version, "address")
    if mail.kind in FROM_A_PERSON and (domain := company_domain(mail.from_address)):
        to_company = _sent(sender).where(VersionRow.recipient_domain.in_(spellings([domain])))
        timely = [
            version
            for version in session.scalars(to_company)
            if _is_timely(mail, version) and company_domain(version.sender_address.lower()) != domain
        ]
        named_by_words = [version for version in timely if version.recipient in addresses_in(mail.text)]
        named_by_words += [version for version in timely if _has_subject_of(mail, version)]
        if found := named_by_words or (timely if mail.kind == "opt_out" else []):
            return Match(found[0], "domain")
    return None


def is_our_own(session: Session, settings: Settings, mail: Mail) -> bool:
    """Whether Baton sent it, or a sender did by hand. Some servers report a bounce in the sender's name."""
    if any(_named(session, filter(None, [mail.message_id]))):
        return mail.kind not in REPORTS
    own = spellings(sender.address for sender in settings.senders.values())
    return mail.kind not in REPORTS and mail.from_address in own


def latest_to(session: Session, address: str, author: int | None = None) -> VersionRow | None:
    """The last mail that left for this address, or may have. With `author`, only among their drafts."""
    query = _sent(None).where(VersionRow.recipient.in_(spellings([address])))
    if author is not None:
        query = query.where(VersionRow.draft.has(DraftRow.author_id == author))
    return session.scalar(query.limit(1))


def _named(session: Session, message_ids: Iterable[str]) -> Iterator[VersionRow]:
    ours = [found for one in message_ids if (found := _OUR_ID.fullmatch(one.lower()))]
    for draft, number, start in (found.groups() for found in ours[:MAX_CANDIDATES]):
        version = session.scalar(select(VersionRow).filter_by(draft_id=draft, number=int(number)))
        if version and version.delivery and version.hash.startswith(start):
            yield version


def _sent(sender: str | None) -> Select[VersionRow]:
    query = select(VersionRow).join(VersionRow.delivery).where(IS_MAIL, DeliveryRow.state.in_(GONE))
    if sender:
        query = query.order_by((VersionRow.sender == sender).desc())
    latest = DeliveryRow.claimed_at.desc().nulls_last()
    return query.order_by(latest, VersionRow.id.desc()).limit(MAX_CANDIDATES)


def _is_timely(mail: Mail, version: VersionRow) -> bool:
    left = (version.delivery and version.delivery.claimed_at) or version.created_at
    return left - CLOCK_SKEW <= min(mail.date or now(), now()) <= left + WINDOW


def _has_subject_of(mail: Mail, version: VersionRow) -> bool:
    """Whether its subject is ours, after prefixes such as "Re:", "AW:" or "[External]"."""
    ours = re.escape(version.subject.casefold())
    return re.search(rf"(?:^|[:：\]] ?){ours}$", mail.subject.casefold()) is not None
