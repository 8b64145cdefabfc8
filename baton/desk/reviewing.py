"""The desk's methods for reading drafts and deciding on them. None of them runs a model."""

from collections.abc import Collection
from typing import get_args

from baton.accounts import access
from baton.delivery import courier
from baton.desk.working import Working
from baton.errors import InvalidInput
from baton.persistence import drafts
from baton.records import Draft, DraftStatus, Turn, User, Verdict
from baton.review import decisions, preferences, versions, warnings
from baton.review.preferences import Keep


class Reviewing(Working):
    def inbox(
        self,
        user: User,
        status: DraftStatus | None = "pending",
        *,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[Draft]:
        """Newest first. `status=None` lists every draft; `after` is the last ref of the page before."""
        if status not in (None, *get_args(DraftStatus)):
            raise InvalidInput(f"The status must be one of: {', '.join(get_args(DraftStatus))}.")
        self._expire()
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
            found = drafts.page_rows(session, status, access.author_filter(user), limit, after)
            return warnings.records(session, found)

    def show(self, user: User, ref: str) -> Draft:
        """A bare id gives the newest version."""
        self._expire()
        with self._store.read() as session:
            return warnings.record(session, access.version(session, user, ref))

    def turn(self, user: User, turn: str) -> Turn:
        """The turn, with each of its drafts as `show` gives it."""
        found = super().turn(user, turn)
        with self._store.read() as session:
            return warnings.on_turn(session, found)

    def approve(
        self,
        user: User,
        ref: str,
        note: str | None = None,
        *,
        keep: Keep | None = None,
        seen: Collection[str] | None = None,
    ) -> Draft:
        """Approve exactly this version, and try its delivery. `keep` makes the note a preference.

        `seen` is the `warnings` of the draft that the person was shown. Any other refuses the approval.
        """
        ref = self._decide(user, ref, "approve", note, keep, seen)
        courier.deliver(self._store, self.settings, ref)
        return self.show(user, ref)

    def reject(self, user: User, ref: str, note: str | None = None, *, keep: Keep | None = None) -> Draft:
        return self.show(user, self._decide(user, ref, "reject", note, keep))

    def edit(
        self,
        user: User,
        ref: str,
        *,
        to: str | None = None,
        subject: str | None = None,
        body: str | None = None,
    ) -> Draft:
        """A new version, which needs a decision of its own."""
        self._expire()
        with self._store.write() as session:
            ref = versions.edit(session, self.settings, user, ref, to, subject, body).ref
        return self.show(user, ref)

    def reopen(self, user: User, ref: str) -> Draft:
        """The same text as a new version, after its review has expired or was closed without approval."""
        return self.edit(user, ref)

    def withdraw(self, user: User, ref: str) -> Draft:
        """Close the review, and stop the message if it has not left."""
        with self._store.write() as session:
            ref = decisions.withdraw(session, user, ref).ref
        return self.show(user, ref)

    def _decide(
        self,
        user: User,
        ref: str,
        verdict: Verdict,
        note: str | None,
        keep: Keep | None,
        seen: Collection[str] | None = None,
    ) -> str:
        self._expire()
        with self._store.write_alone() if keep else self._store.write() as session:
            version = decisions.decide(session, self.settings, user, ref, verdict, note, seen)
            if keep:
                preferences.keep_note(session, self.settings, user, version, note, keep)
            return version.ref
