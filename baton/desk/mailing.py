"""The desk's methods for mail: deliveries that need a person, the suppression list and the pause."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from baton.accounts import access
from baton.batches.sheets import Upload
from baton.batches.suppressions import Imported, read_suppressions
from baton.delivery import claims, courier, holds, ledger, lists, opt_out, suppression
from baton.delivery.records import DeliveryReport, Pause, Resolution, Suppressing, Suppression
from baton.desk.wiring import Wiring
from baton.errors import InvalidInput
from baton.persistence import drafts
from baton.records import Draft, User, now
from baton.text import one_line

MAX_REASON_CHARS = 200


class Mailing(Wiring):
    def deliveries(
        self, user: User, *, finished: bool = False, limit: int | None = None
    ) -> list[DeliveryReport]:
        """Those that need a person or are on their way, newest first. `finished` adds the rest."""
        claims.mark_abandoned(self._store)
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            return ledger.listing(session, finished, limit)

    def resolve_delivery(
        self, user: User, ref: str, outcome: Resolution, *, attempt: int | None = None
    ) -> Draft:
        """Say what became of an uncertain or failed delivery. With "retry" it is tried again at once.

        `attempt` is the `attempts` that the person was shown. If there has been another, this is refused.
        """
        claims.mark_abandoned(self._store)
        with self._store.write() as session:
            access.require(session, user, "reviewer")
            version = drafts.find(session, ref, lock=True)
            ledger.resolve(session, user, version, outcome, attempt)
            ref = version.ref
        if outcome == "retry":
            courier.deliver(self._store, self.settings, ref)
        with self._store.read() as session:
            return drafts.record(drafts.find(session, ref))

    def suppress(self, user: User, entries: Sequence[str], reason: str = "") -> Suppressing:
        """Never write to these addresses, or to anyone at these domains."""
        return self._suppress(user, [lists.entry(entry) for entry in entries], reason)

    def import_suppressions(
        self,
        user: User,
        text: str | Path | Upload,
        reason: str = "",
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> Imported:
        """The same, from a plain list, a CSV file or a workbook. A string is the list itself, not a path."""
        if isinstance(text, str):
            text, encoding = Upload("The list", text.encode(errors="replace")), "utf-8"
        file = Upload.of(text)
        entries, skipped, unmarked, warning = read_suppressions(file.data, file.name, columns, encoding)
        done = self._suppress(user, entries, reason)
        return Imported(
            added=done.added, known=done.known, skipped=skipped, unmarked=unmarked, warning=warning
        )

    def unsuppress(self, user: User, entry: str) -> Suppression:
        """Refused for a person who unsubscribed or was forgotten."""
        with self._store.write() as session:
            access.require(session, user, "admin")
            return suppression.remove(session, lists.entry(entry))

    def suppressions(self, user: User) -> list[Suppression]:
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            return suppression.listing(session)

    def pause(self, user: User, reason: str = "") -> Pause:
        """Hold all mail that has not started to leave. Anyone on the team may."""
        pause = Pause(paused=True, by=user.name, reason=_checked(reason), since=now())
        with self._store.write() as session:
            access.require(session, user, "operator", "reviewer")
            holds.set_pause(session, pause)
        return pause

    def lift_pause(self, user: User) -> Pause:
        """Also lifts the holds for faults of accounts. What was held leaves with the worker's next pass."""
        pause = Pause(by=user.name, since=now())
        with self._store.write() as session:
            access.require(session, user, "reviewer")
            holds.set_pause(session, pause)
            for sender in holds.account_faults(session):
                holds.set_account_fault(session, sender, None)
        return pause

    def paused(self, user: User) -> Pause:
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            return holds.pause(session)

    def check_unsubscribe(self, token: str) -> None:
        """Raises `NotFound` unless this store made the token."""
        with self._store.read() as session:
            opt_out.key_of(session, token)

    def unsubscribe(self, token: str) -> None:
        """The recipient acts here, so the token stands in for a user."""
        self.check_unsubscribe(token)  # A stranger's guess takes no write lock.
        with self._store.write() as session:
            opt_out.unsubscribe(session, token)

    def _suppress(self, user: User, entries: list[str], reason: str) -> Suppressing:
        if not (entries := list(dict.fromkeys(entries))):
            raise InvalidInput("Name an address or a domain to suppress.")
        reason = f"Added by {user.name}{f': {_checked(reason)}' if reason else '.'}"
        with self._store.write() as session:
            access.require(session, user, "operator", "reviewer")
            added = suppression.add(session, entries, reason)
        return Suppressing(added=added, known=len(entries) - added)


def _checked(reason: str) -> str:
    if len(reason) > MAX_REASON_CHARS:
        raise InvalidInput(f"The reason is longer than {MAX_REASON_CHARS} characters.")
    return one_line(reason)
