"""The desk's methods for running a past turn again."""

from collections.abc import Mapping

from baton.desk.tending import Tending
from baton.persistence import turns
from baton.records import Control, Draft, Turn, User
from baton.turn import forks
from baton.turn.forks import Comparison, Start


class Forking(Tending):
    def fork(
        self,
        user: User,
        target: str,
        *,
        start: Start = "start",
        model: str | None = None,
        prompts: Mapping[str, str] | None = None,
        control: Control | None = None,
        wait: bool = True,
    ) -> Turn:
        """Run a past turn again, in a new conversation. Its draft is a new one, with no recipient.

        `target` is a turn's id, or a draft's ref or id. `prompts` maps an agent's name to its prompt.
        """
        with self._store.read() as session:
            original = forks.original(session, user, target)
            request = forks.request(session, self.settings, original, start, model, prompts or {})
            control = control or original.control
        turn = self._submit(user, None, request, control, wait=False)
        if request.fork and request.fork.model:
            with self._store.write() as session:
                turns.find(session, turn.id).model = request.fork.model
        return self._outcome(user, turn.id, wait)

    def original_of(self, user: User, ref: str) -> Draft | None:
        """The version that a fork's draft stands beside. None if it is no fork, or that turn wrote none."""
        with self._store.read() as session:
            return forks.original_draft(session, user, ref)

    def beside_original(self, user: User, turn: str) -> Comparison:
        """A fork's turn beside the one that it ran again."""
        with self._store.read() as session:
            return forks.comparison(session, user, turn)
