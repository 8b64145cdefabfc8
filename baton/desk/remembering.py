"""The desk's methods for writing preferences."""

from baton.desk.wiring import Wiring
from baton.records import User
from baton.review import preferences
from baton.review.preferences import Preference


class Remembering(Wiring):
    def remember(
        self, user: User, text: str, *, sender: str | None = None, company: str | None = None
    ) -> Preference:
        """For notes from a sender, to a company's domain, or both. With neither, the default sender's."""
        with self._store.write_alone() as session:
            return preferences.add(session, self.settings, user, text, sender, company)

    def preferences(
        self,
        user: User,
        *,
        sender: str | None = None,
        company: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Preference]:
        """Newest first. `sender` and `company` leave only those that name them."""
        with self._store.read() as session:
            return preferences.listing(session, self.settings, user, sender, company, limit, offset)

    def delete_preference(self, user: User, preference: str) -> Preference:
        with self._store.write_alone() as session:
            return preferences.delete(session, user, preference)
