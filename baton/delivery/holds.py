"""Why approved mail must wait: the pause, a fault of the account, bounces, sending hours, the cap or the gap.

All are read from the store, so they hold across processes. A reason names no moment in the future,
so it stays the same from one pass to the next and is logged once.
"""

from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from baton import next_steps
from baton.delivery import mailboxes
from baton.persistence import state
from baton.persistence.deliveries import ACCOUNT_FAULTS
from baton.persistence.tables import GONE, IS_MAIL, DeliveryRow, StateRow, VersionRow
from baton.records import Record, now
from baton.settings import Settings
from baton.settings.mail import DAYS, Mailbox

DAILY_CAP = 500
_PAUSE = "pause"
_RATES = "rate_holds"


class AccountFault(Record):
    """Why a sender is held, how often its server has refused it, and when one message next tries."""

    refusal: str
    advice: str
    tries: int
    retry_at: datetime


class RateHold(Record):
    """Why a sender is held for its bounces or complaints, if it is. Only mail after `lifted_at` counts."""

    reason: str | None = None
    lifted_at: datetime | None = None


class Pause(Record):
    paused: bool = False
    by: str | None = None
    reason: str = ""
    since: datetime | None = None


def lock(session: Session) -> StateRow:
    """Serialise leases with each other and with pausing. Take it after a draft's lock."""
    return state.lock(session, _PAUSE)


def pause(session: Session) -> Pause:
    return Pause.model_validate(state.get(session, _PAUSE))


def set_pause(session: Session, wanted: Pause) -> None:
    lock(session).value = wanted.model_dump(mode="json")


def account_faults(session: Session) -> dict[str, AccountFault]:
    return {
        sender: AccountFault.model_validate(kept)
        for sender, kept in state.get(session, ACCOUNT_FAULTS).items()
    }


def set_account_fault(session: Session, sender: str, fault: AccountFault | None) -> None:
    """Hold a sender for this fault, or lift its hold with None."""
    lock(session)
    row = state.lock(session, ACCOUNT_FAULTS)
    others = {name: kept for name, kept in row.value.items() if name != sender}
    row.value = others | ({sender: fault.model_dump(mode="json")} if fault else {})


def rate_hold(session: Session, sender: str) -> RateHold:
    return RateHold.model_validate(state.get(session, _RATES).get(sender, {}))


def set_rate_hold(session: Session, sender: str, hold: RateHold) -> None:
    lock(session)
    row = state.lock(session, _RATES)
    row.value = row.value | {sender: hold.model_dump(mode="json")}


def lift_rate_holds(session: Session) -> None:
    for sender in state.get(session, _RATES):
        if rate_hold(session, sender).reason:
            set_rate_hold(session, sender, RateHold(lifted_at=now()))


def over_rate(session: Session, sender: str) -> str | None:
    why = rate_hold(session, sender).reason
    return why and f"All mail from {sender} waits. {why} {next_steps.LIFT_HOLD()}"


def explain(sender: str, fault: AccountFault) -> str:
    return (
        f"All mail from {sender} waits. {fault.refusal.rstrip('.')}. {fault.advice} "
        f"A worker tries again by itself. {next_steps.TRY_NOW()}"
    )


def paused(session: Session) -> str | None:
    """The pause holds everything, and is all that holds what is not mail."""
    current = pause(session)
    return f"Held: {current.by} paused all mail. {next_steps.LIFT_PAUSE()}" if current.paused else None


def reason(
    session: Session, settings: Settings, sender: str, transport: str, *, may_probe: bool = False
) -> str | None:
    """Why the sender's mail must wait now, or None.

    With `may_probe`, a fault of the account does not count once it is time to try that again.
    """
    if held := paused(session):
        return held
    fault = account_faults(session).get(sender) if transport == "smtp" else None
    if fault and not (may_probe and fault.retry_at <= now()):
        return f"Held: {explain(sender, fault)}"
    if too_many := over_rate(session, sender):
        return f"Held: {too_many}"
    mailbox = mailboxes.of(settings, sender)
    if not is_open(mailbox, now()):
        return f"Held: {sender} sends only {_schedule(mailbox)}."
    cap = DAILY_CAP if mailbox.daily_cap is None and transport != "outbox" else mailbox.daily_cap
    if cap is not None and _gone_within(session, sender, transport, timedelta(days=1)) >= cap:
        return f"Held: {sender} has reached its cap of {cap} in 24 hours."
    gap = timedelta(seconds=mailbox.gap_seconds)
    if gap and _gone_within(session, sender, transport, gap):
        return f"Held: {sender} leaves {mailbox.gap_seconds:g} seconds between messages."
    return None


def is_open(mailbox: Mailbox, moment: datetime) -> bool:
    local = moment.astimezone(mailbox.time_zone or UTC)
    if DAYS[local.weekday()] not in mailbox.days:
        return False
    if mailbox.hours is None:
        return True
    start, end = (edge.replace(tzinfo=None) for edge in mailbox.hours)
    return start <= local.time() < end if start < end else not end <= local.time() < start


def _schedule(mailbox: Mailbox) -> str:
    hours = "from {:%H:%M} to {:%H:%M} ".format(*mailbox.hours) if mailbox.hours else ""
    days = f"on {', '.join(mailbox.days)} " if mailbox.days != DAYS else ""
    return f"{hours}{days}({mailbox.time_zone or 'UTC'})"


def _gone_within(session: Session, sender: str, transport: str, span: timedelta) -> int:
    query = select(func.count()).select_from(DeliveryRow).join(VersionRow)
    # A change of transport starts no new count. Only the outbox, from which nothing leaves, has its own.
    alike = DeliveryRow.transport == "outbox" if transport == "outbox" else DeliveryRow.transport != "outbox"
    theirs = (VersionRow.sender == sender, IS_MAIL, alike)
    lately = (DeliveryRow.state.in_(GONE), DeliveryRow.claimed_at > now() - span)
    return session.scalars(query.where(*theirs, *lately)).one()
