"""Take in what is new in the senders' mailboxes.

The place in a folder is saved only after its messages are stored. Taking one in twice is harmless, so a
crash, a second worker or a rebuilt mailbox costs only the time to read some again.
"""

import logging
import threading
from contextlib import closing, suppress
from datetime import datetime, timedelta

from sqlalchemy import func, select

from baton import next_steps
from baton.delivery import mailboxes
from baton.delivery.inbound import intake, matching, mime, parsing, reports
from baton.delivery.inbound.imap import Connection, Folder
from baton.delivery.log_ins import MailError
from baton.errors import InvalidInput
from baton.persistence import state
from baton.persistence.store import Store
from baton.persistence.tables import DeliveryRow
from baton.records import Received, Record, now
from baton.settings import Settings
from baton.text import counted

HEADERS_AT_ONCE = 100
# With more messages than this that cannot be read, the fault is the mailbox's.
MAX_FAILED = 10
# A search by date goes by the server's own day, whatever its time zone.
DATE_MARGIN = timedelta(days=1)
logger = logging.getLogger("baton")


class Cursor(Record):
    """Every message of a folder up to `uid` has been dealt with, except those that `failed`."""

    validity: int
    uid: int
    failed: list[int] = []


def read_all(store: Store, settings: Settings, dry_run: bool = False) -> list[Received]:
    """Read each mailbox once. If any fails, the others are read before `MailError` is raised."""
    found, faults = [], []
    for senders in mailboxes.inboxes(settings):
        poll = _Poll(store, settings, senders, dry_run)
        try:
            poll.run()
        except MailError as error:
            faults.append(f"The mailbox of {', '.join(senders)} was not read to its end. {error}")
        found += poll.found
    if faults and (stored := 0 if dry_run else sum(one.ref is not None for one in found)):
        faults.append(f"Baton took in {counted(stored, 'message')}. {next_steps.RECEIVED()}")
    if faults:
        raise MailError("\n".join(faults))
    return found


def read_if_due(store: Store, settings: Settings, senders: list[str], stop: threading.Event) -> None:
    """Read the mailbox, unless some worker began to within `poll_seconds`."""
    poll = _Poll(store, settings, senders, stop=stop)
    if poll.take_turn():
        try:
            poll.run()
        except MailError as error:
            raise MailError(f"The mailbox of {', '.join(senders)} was not read. {error}") from error


def check(settings: Settings, sender: str) -> str:
    """Log in and open the folders, but fetch nothing. Raises `MailError`."""
    with closing(Connection(settings, sender)) as connection:
        names = [connection.open(name).name for name in connection.folders()]
        return f"Replies are read by IMAP from {', '.join(names)} of {connection.name}."


class _Poll:
    """One reading of one mailbox. `found` has what was new and about Baton's mail, or passed over."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        senders: list[str],
        dry_run: bool = False,
        stop: threading.Event | None = None,
    ) -> None:
        key = mailboxes.inbox_key(settings, senders[0])
        assert key
        self._store, self._settings, self._key, self._dry_run = store, settings, key, dry_run
        self._sender = senders[0] if len(senders) == 1 else None
        self._stop = stop or threading.Event()
        self._connection = Connection(settings, senders[0])
        self._whole = True
        self.found: list[Received] = []

    def take_turn(self) -> bool:
        def is_due(tried_at: str | None) -> bool:
            waited = abs(now() - datetime.fromisoformat(tried_at)) if tried_at else timedelta.max
            return waited.total_seconds() >= self._settings.mail.poll_seconds

        with self._store.read() as session:
            if not is_due(state.get(session, self._key).get("tried_at")):
                return False
        with self._store.write() as session:
            row = state.lock(session, self._key)
            if due := is_due(row.value.get("tried_at")):
                row.value = row.value | {"tried_at": now().isoformat()}
        return due

    def run(self) -> None:
        started = now()
        with closing(self._connection):
            for name in self._connection.folders():
                self._read(self._connection.open(name))
        if self._whole:
            self._save("read_at", started.isoformat())

    def _read(self, folder: Folder) -> None:
        place = f"folder {folder.name}"
        with self._store.read() as session:
            saved = state.get(session, self._key).get(place)
        cursor = Cursor(**saved) if saved else None
        if cursor is None or cursor.validity != folder.validity or cursor.uid > folder.last_uid:
            cursor, new = Cursor(validity=folder.validity, uid=0), self._since_first_send(folder)
        else:
            grown = folder.last_uid > cursor.uid
            new = self._connection.between(cursor.uid + 1, folder.last_uid) if grown else []
        failed = self._take_in(cursor.failed, reported=True)
        for start in range(0, len(new), HEADERS_AT_ONCE):
            if self._stop.is_set():
                self._whole = False
                return
            uids = new[start : start + HEADERS_AT_ONCE]
            failed += self._take_in(uids, reported=False)
            if len(failed) > MAX_FAILED:
                raise MailError(f"More than {MAX_FAILED} messages in {folder.name} cannot be read.")
            self._save(place, Cursor(validity=folder.validity, uid=uids[-1], failed=failed).model_dump())
        end = Cursor(validity=folder.validity, uid=folder.last_uid, failed=failed).model_dump()
        if end != saved:
            self._save(place, end)

    def _since_first_send(self, folder: Folder) -> list[int]:
        with self._store.read() as session:
            first = session.scalar(select(func.min(DeliveryRow.claimed_at)))
        uids = self._connection.since((first - DATE_MARGIN).date()) if first else []
        return [uid for uid in uids if uid <= folder.last_uid]

    def _take_in(self, uids: list[int], reported: bool) -> list[int]:
        """Returns those that failed, which every later poll tries again."""
        headers, failed = None, []
        with suppress(MailError):
            headers = self._connection.headers(uids) if uids else {}
        for uid in uids:
            try:
                own = (self._connection.headers([uid]) if headers is None else headers).get(uid)
                if own and self._may_be_ours(own):
                    self._receive(uid)
            except Exception as error:  # Whatever is wrong with one message, the rest must be read.
                self._connection.check()
                failed.append(uid)
                if not reported:
                    note = f"Message {uid} of {self._connection.name} will be tried again: {error}"
                    logger.warning("%s", note)
                    self.found.append(intake.passed_over(note))
                    self._whole = False
        return failed

    def _may_be_ours(self, headers: bytes) -> bool:
        """False if the headers show that it is the owner's other mail, whose body is then never fetched."""
        try:
            if reports.may_be_one(mime.read(headers)[0]):
                return True
            mail = parsing.parse(headers)
        except InvalidInput:
            return False
        # The body may make it any kind, so the one that is matched most widely is assumed.
        widest = mail.model_copy(update={"kind": "auto_reply" if mail.kind == "other" else "opt_out"})
        with self._store.read() as session:
            if matching.is_our_own(session, self._settings, mail):
                return False
            return matching.match(session, widest, self._sender) is not None

    def _receive(self, uid: int) -> None:
        # One byte more than is read shows that there was more.
        if raw := self._connection.start_of(uid, mime.MAX_BYTES + 1):
            taken = intake.receive(self._store, self._settings, raw, self._sender, self._dry_run)
            unreadable = not (taken.from_address or taken.subject)
            if (taken.ref or unreadable) and not taken.duplicate:
                self.found.append(taken)

    def _save(self, name: str, value: object) -> None:
        if not self._dry_run:
            with self._store.write() as session:
                row = state.lock(session, self._key)
                row.value = row.value | {name: value}
