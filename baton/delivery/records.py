"""The records of sending mail."""

from datetime import datetime
from typing import Literal

from baton.records import DeliveryState, Record

Resolution = Literal["sent", "not-sent", "retry"]

MAX_RECEIPT_CHARS = 500


class Message(Record):
    """An approved version, as a transport is given it.

    `id` is a UUID that is the same at every attempt and belongs to no other version anywhere.
    `sender` is the key in the settings, and `mime` is the whole message as RFC 5322 has it.
    """

    id: str
    ref: str
    hash: str
    sender: str
    from_name: str
    from_address: str
    to: str
    subject: str
    body: str
    mime: bytes


class Outcome(Record):
    """What came of one attempt. `passing` marks a failure that a later attempt may not meet.

    `advice` is set if the fault is the sending account's, and says what to do about it.
    """

    state: Literal["sent", "queued", "failed", "uncertain"]
    receipt: str
    passing: bool = False
    advice: str | None = None


class AccountFault(Record):
    """Why a sender is held, how often its server has refused it, and when one message next tries."""

    refusal: str
    advice: str
    tries: int
    retry_at: datetime


class DeliveryReport(Record):
    """A delivery as whoever looks after the mail sees it. `account_fault` is what holds its sender."""

    ref: str
    sender: str
    to: str | None
    subject: str
    transport: str
    state: DeliveryState
    receipt: str | None
    attempts: int
    tried_at: datetime | None
    retry_at: datetime | None
    needs_person: bool
    account_fault: AccountFault | None = None


class Suppression(Record):
    """`entry` is an address or a domain, or None for a person who was forgotten."""

    entry: str | None
    reason: str
    created_at: datetime


class Suppressing(Record):
    """What came of adding to the list. `skipped` numbers a file's lines that held no entry."""

    added: int
    known: int
    skipped: list[int] = []


class Pause(Record):
    paused: bool = False
    by: str | None = None
    reason: str = ""
    since: datetime | None = None


class Finding(Record):
    """One check by `baton doctor`. If it failed, `detail` says what to fix."""

    check: str
    ok: bool
    detail: str
