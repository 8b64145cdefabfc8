"""The desk's methods for running a past turn again."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from baton.desk.tending import Tending
from baton.errors import InvalidInput
from baton.persistence import drafts, past, turns
from baton.persistence.tables import TurnRow
from baton.records import Control, Draft, Record, Turn, User
from baton.review import access, forking
from baton.review.forking import Start


class Attempt(Record):
    """A turn and how it was set up. `prompt_hash` is the writer's; `own_prompts` names those replaced."""

    turn: Turn
    prompt_hash: str | None
    own_prompts: list[str]


class Comparison(Record):
    original: Attempt
    fork: Attempt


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
            original = forking.original(session, user, target)
            request = forking.request(session, self.settings, original, start, model, prompts or {})
            control = control or original.control
        turn = self._submit(user, None, request, control, wait=False)
        if request.fork and request.fork.model:
            with self._store.write() as session:
                turns.find(session, turn.id).model = request.fork.model
        return self._outcome(user, turn.id, wait)

    def original_of(self, user: User, ref: str) -> Draft | None:
        """The version that a fork's draft stands beside. None if it is no fork, or that turn wrote none."""
        with self._store.read() as session:
            first = drafts.find(session, f"{access.version(session, user, ref).draft_id}@1")
            forked_from = past.writer_of(session, first).forked_from_id
            original = past.version_of(session, forked_from) if forked_from else None
            return drafts.record(access.version(session, user, original.ref)) if original else None

    def beside_original(self, user: User, turn: str) -> Comparison:
        """A fork's turn beside the one that it ran again."""
        with self._store.read() as session:
            fork = access.turn(session, user, turn)
            if fork.forked_from_id is None:
                raise InvalidInput(f"Turn {fork.id} is not a fork. Make one with: baton fork {fork.id}")
            original = access.turn(session, user, fork.forked_from_id)
            return Comparison(original=_attempt(session, original), fork=_attempt(session, fork))


def _attempt(session: Session, turn: TurnRow) -> Attempt:
    version = past.version_of(session, turn.id)
    return Attempt(
        turn=turns.record(session, turn),
        prompt_hash=version.prompt_hash if version else None,
        own_prompts=list(turn.request.get("fork", {}).get("prompts", {})),
    )
