"""The desk's methods for signing in to the console, and out of it."""

from baton.accounts import sessions, users
from baton.desk.wiring import Wiring
from baton.records import User


class SigningIn(Wiring):
    def sign_in_code(self, user: User) -> str:
        """Signs this user in once, within a quarter of an hour, at `/signin?code=…`."""
        with self._store.write() as session:
            return sessions.issue(session, "code", user)

    def sign_in(self, *, token: str = "", code: str = "") -> str:
        """The key of a new session, for the holder of a token or of a one-time code."""
        with self._store.write() as session:
            user = sessions.redeem(session, code) if code else users.by_token(session, token)
            return sessions.start(session, user)

    def signed_in(self, key: str) -> User:
        """Whose session this is. It ends when they are disabled, or their token is rotated or expires."""
        with self._store.read() as session:
            return sessions.holder(session, "session", key)

    def sign_out(self, key: str) -> None:
        with self._store.write() as session:
            sessions.revoke(session, "session", key)
