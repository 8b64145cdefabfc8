"""The desk's methods for users, the audit trail and forgetting a person."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from baton.accounts import access, users
from baton.delivery import outbox
from baton.desk.wiring import Wiring
from baton.errors import InvalidInput
from baton.records import Account, Role, User
from baton.review import audit, erasure
from baton.review.audit import AuditEntry
from baton.review.erasure import Forgotten
from baton.text import address


class Administering(Wiring):
    def add_user(
        self,
        user: User,
        name: str,
        roles: Sequence[Role],
        *,
        email: str | None = None,
        slack_id: str | None = None,
        expires_days: float | None = None,
    ) -> Account:
        """The result holds the token, which is not stored and cannot be shown again."""
        with self._store.write_alone() as session:
            access.require(session, user, "admin")
            return users.add(session, name, roles, email, slack_id, expires_days)

    def change_user(
        self,
        user: User,
        name: str,
        roles: Sequence[Role] = (),
        *,
        email: str | None = None,
        slack_id: str | None = None,
    ) -> Account:
        with self._store.write_alone() as session:
            access.require(session, user, "admin")
            return users.change(session, name, roles, email, slack_id)

    def rotate_token(self, user: User, name: str, *, expires_days: float | None = None) -> Account:
        with self._store.write() as session:
            access.require(session, user, "admin")
            return users.rotate(session, name, expires_days)

    def disable_user(self, user: User, name: str) -> Account:
        with self._store.write() as session:
            access.require(session, user, "admin")
            account = users.disable(session, name)
            if account.name == user.name:
                raise InvalidInput("You cannot disable yourself. Ask another admin.")
            return account

    def users(self, user: User) -> list[Account]:
        with self._store.read() as session:
            access.require(session, user, "admin")
            return users.listing(session)

    def audit(
        self,
        user: User,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        reviewer: str | None = None,
        recipient: str | None = None,
    ) -> Iterator[AuditEntry]:
        """One entry for each version, oldest first, read as they are asked for."""
        self._expire()
        with self._store.read() as session:
            access.require(session, user, "reviewer")
            yield from audit.entries(session, since, until, reviewer, recipient and address(recipient))

    def forget(self, user: User, email: str) -> Forgotten:
        """Blank a person's data everywhere, stop any work for them, and never write to them again."""
        from baton.runtime import workflows

        email = address(email)
        if any(sender.address.lower() == email for sender in self.settings.senders.values()):
            raise InvalidInput(f"{email} is a sender in {self.settings.file}. Take it out of there first.")
        with self._store.write_alone() as session:
            access.require(session, user, "admin")
            forgotten = erasure.forget(session, user, email)
            for ref in forgotten.refs:
                outbox.remove(self.settings.outbox, ref)
        # Any finished turn may have read a page that names them.
        workflows.erase(self._store)
        self._store.compact()
        return forgotten
