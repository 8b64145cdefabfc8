"""What every part of the desk shares: the settings, the store and, once a turn needs it, the engine."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from baton.accounts import users
from baton.persistence.store import Store
from baton.records import User
from baton.review import decisions
from baton.settings import Settings
from baton.telemetry import logs
from baton.telemetry.observer import Observer

if TYPE_CHECKING:
    from baton.runtime.engine import Engine
    from baton.runtime.runs import Outside


class Wiring:
    def __init__(self, settings: Settings | None = None, *, worker: bool = True) -> None:
        """With `worker=False` turns are only submitted, and another process runs them."""
        self.settings = settings or Settings()
        if self.settings.telemetry.json_logs:
            logs.start(self.settings)
        self._store = Store(self.settings)
        self._observer = Observer(self._store, self.settings)
        self._worker = worker
        self._engine: Engine | None = None
        self._outside: Outside | None = None
        self._starting = threading.Lock()
        self._on_text: Callable[[str, str], None] | None = None

    def identify(self) -> User:
        """The user that this process acts as: whoever holds `settings.token`, or else its owner."""
        token = self.settings.token
        return self.authenticate(token.get_secret_value()) if token else users.system_user(self._store)

    def authenticate(self, token: str, *, on_behalf_of: str | None = None) -> User:
        """The token's holder or, for a front's token, the user with the email address that it forwards."""
        with self._store.read() as session:
            user = users.by_token(session, token)
            return users.forwarded(session, user, on_behalf_of) if on_behalf_of else user

    def close(self) -> None:
        self._stop_engine()
        self._observer.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _started_engine(self) -> "Engine | None":
        with self._starting:
            if self._worker and self._engine is None:
                # Imported late: the SDK and DBOS take longer to load than deciding takes in all.
                from baton.runtime.engine import Engine

                self._engine = Engine(self._store, self.settings, self._on_text, self._outside)
        return self._engine

    def _stop_engine(self) -> None:
        with self._starting:
            if engine := self._engine:
                self._engine = None
                engine.close()

    def _expire(self) -> None:
        decisions.expire_overdue(self._store, self.settings)
