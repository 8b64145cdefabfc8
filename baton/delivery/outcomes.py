"""What came of sent mail: a reply, a bounce or an opt-out. Webhooks, Slack and `usage` all say the same."""

from dataclasses import replace
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, Subquery, Text, and_, case, cast, exists, func, select
from sqlalchemy.orm import Session, aliased

from baton.delivery import notifications, suppression
from baton.persistence.tables import DeliveryRow, DraftRow, ReceivedRow, SuppressionRow, TurnRow, VersionRow
from baton.persistence.usage import Calls
from baton.records import Record, User
from baton.settings.webhooks import NotificationType

Outcome = Literal["replied", "bounced", "opted_out"]
Grouping = Literal["batch", "sender", "prompt", "model"]

_TYPES: dict[Outcome, NotificationType] = {
    "replied": "mail.replied",
    "bounced": "mail.bounced",
    "opted_out": "mail.opted_out",
}
_HAS_SUPPRESSED = cast(ReceivedRow.suppressed, Text) != "[]"
# Anyone can forge a report, so it counts only as `received.is_proven` has it, or once a person confirms it.
_NAMES_CONTACT = cast(ReceivedRow.addresses, Text).contains('"' + ReceivedRow.contact + '"')
_IS_PROVEN = _HAS_SUPPRESSED | ((ReceivedRow.matched_by == "message_id") & _NAMES_CONTACT)
# What one received mail shows, if anything. An opt-out that nobody is sure of is a reply.
OUTCOME: ColumnElement[Any] = case(
    (ReceivedRow.undone_at.is_not(None), None),
    (ReceivedRow.kind.in_(("dead_address", "bounce")), case((_IS_PROVEN, "bounced"))),
    (ReceivedRow.kind == "complaint", case((_IS_PROVEN, "opted_out"))),
    (ReceivedRow.kind == "opt_out", case((ReceivedRow.holds_mail, "replied"), else_="opted_out")),
    (ReceivedRow.kind == "reply", "replied"),
)


class MailCounts(Record):
    """Of the notes and follow-ups that were `sent`, how many had each outcome."""

    sent: int = 0
    replied: int = 0
    bounced: int = 0
    opted_out: int = 0


class MailShare(MailCounts):
    """The counts for one batch, sender, prompt or model. `name` is None for mail that has none."""

    name: str | None


class MailReport(Record):
    total: MailCounts = MailCounts()
    by: dict[Grouping, list[MailShare]] = {}


def of(session: Session, received: int) -> Outcome | None:
    outcome: Outcome | None = session.scalar(select(OUTCOME).where(ReceivedRow.id == received))
    return outcome


def notify(session: Session, row: ReceivedRow, by: User | None) -> None:
    """Tell webhooks which of our mail this was about, and what it shows."""
    session.flush()
    if outcome := of(session, row.id):
        notifications.enqueue(session, row.version, _TYPES[outcome], by.name if by else None)


def report(session: Session, calls: Calls) -> MailReport:
    """Count the mail that was sent on those days, for that user and in that batch."""
    mail = _sent(calls)
    groupings: tuple[Grouping, ...] = ("batch", "sender", "prompt", "model")
    keys = [mail.c[name] for name in groupings]
    counts = (func.count().filter(mail.c[name]).label(name) for name in _TYPES)
    rows = session.execute(select(*keys, func.count().label("sent"), *counts).group_by(*keys)).all()

    def summed(some: list[Any]) -> dict[str, int]:
        return {name: sum(getattr(row, name) for row in some) for name in MailCounts.model_fields}

    def shares(by: Grouping) -> list[MailShare]:
        groups: dict[str | None, list[Any]] = {}
        for row in rows:
            groups.setdefault(getattr(row, by), []).append(row)
        found = (MailShare(name=name, **summed(some)) for name, some in groups.items())
        return sorted(found, key=lambda share: (-share.sent, share.name or ""))

    return MailReport(total=MailCounts(**summed(list(rows))), by={by: shares(by) for by in groupings})


def _sent(calls: Calls) -> Subquery:
    """A row for each mail. Its prompt and model began the draft, and its batch is the first note's."""
    first, note = aliased(VersionRow), aliased(VersionRow)
    shown = {
        name: VersionRow.id.in_(select(ReceivedRow.version_id).where(OUTCOME.in_([name]))) for name in _TYPES
    }
    query = (
        select(
            TurnRow.batch_id.label("batch"),
            VersionRow.sender,
            first.prompt_hash.label("prompt"),
            first.model,
            shown["replied"].label("replied"),
            shown["bounced"].label("bounced"),
            (shown["opted_out"] | VersionRow.id.in_(_before_unsubscribing())).label("opted_out"),
        )
        .select_from(DeliveryRow)
        .join(DeliveryRow.version)
        .join(VersionRow.draft)
        .join(first, and_(first.draft_id == DraftRow.id, first.number == 1))
        .join(note, and_(note.draft_id == func.coalesce(DraftRow.thread_id, DraftRow.id), note.number == 1))
        .outerjoin(TurnRow, TurnRow.id == note.turn_id)
        # An answer goes to someone who has replied already, and would flatter its prompt.
        .where(DeliveryRow.state == "sent", DraftRow.kind.in_(("email", "follow_up")))
        .where(*replace(calls, user=None).conditions(DeliveryRow.claimed_at))
    )
    return (query if calls.user is None else query.where(DraftRow.author_id == calls.user)).subquery()


def _before_unsubscribing() -> Select[int]:
    """The last version that was sent to each person who used an unsubscribe link."""
    version, delivery = aliased(VersionRow), aliased(DeliveryRow)
    left = select(SuppressionRow.entry).filter_by(reason=suppression.UNSUBSCRIBED)
    was_sent = exists().where(delivery.version_id == version.id, delivery.state + "" == "sent")
    query = select(func.max(version.id)).where(version.recipient.in_(left), was_sent)
    return query.group_by(version.recipient)
