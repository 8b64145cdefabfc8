"""Which past turns may be run again, by whom, and what the new turn is asked."""

from collections.abc import Mapping
from typing import Literal, get_args

from sqlalchemy.orm import Session

from baton.errors import InvalidInput, NotFound, NotPermitted, Refused
from baton.persistence import drafts, past, turns
from baton.persistence.tables import DraftRow, TurnRow
from baton.records import Fork, Request, User
from baton.review import access, forgetting
from baton.settings import Settings
from baton.settings.prompts import checked_prompt
from baton.text import one_line

Start = Literal["start", "research"]

MAX_MODEL_CHARS = 500


def original(session: Session, user: User, target: str) -> TurnRow:
    """The turn that a turn's id, a draft's id or a ref names, if this user may run it again."""
    access.require(session, user, "operator")
    turn = _named(session, user, target.strip().lower())
    owner = access.conversation(session, user, turn.conversation_id).owner_id
    if user.id not in (turn.user_id, owner):
        raise NotPermitted(f"Turn {turn.id} is someone else's. Only they can fork it.")
    if turn.status in turns.OPEN:
        raise Refused(f"Turn {turn.id} is still {turn.status}. Fork it when it has ended.")
    if _is_forgotten(session, turn) or _is_forgotten(session, past.root(session, turn)):
        raise Refused(f"Turn {turn.id} was blanked by `baton forget`, and cannot be run again.")
    if turn.request["text"].startswith("/") and not turn.request.get("revise"):
        raise InvalidInput(f"Turn {turn.id} was a command, which no agent works on. Fork another turn.")
    return turn


def request(
    session: Session,
    settings: Settings,
    turn: TurnRow,
    start: Start,
    model: str | None,
    prompts: Mapping[str, str],
) -> Request:
    if start not in get_args(Start):
        raise InvalidInput(f"A fork runs from one of: {', '.join(get_args(Start))}.")
    fork = Fork(
        turn=turn.id,
        research=_research(session, turn) if start == "research" else None,
        model=None if model is None else _checked_model(model),
        prompts={agent: _checked_prompt(settings.agents, agent, prompt) for agent, prompt in prompts.items()},
    )
    return Request.model_validate(turn.request).model_copy(update={"fork": fork})


def _named(session: Session, user: User, target: str) -> TurnRow:
    if target.isalnum() and (turn := session.get(TurnRow, target)):
        return turn
    if "@" not in target and (not target.isalnum() or session.get(DraftRow, target) is None):
        raise NotFound(f"There is no turn or draft {target[:40]!r}. `baton inbox` lists the waiting drafts.")
    return past.writer_of(session, access.version(session, user, target))


def _is_forgotten(session: Session, turn: TurnRow) -> bool:
    written, revised = past.version_of(session, turn.id), turn.request.get("revise")
    versions = filter(None, (written, revised and drafts.find(session, revised)))
    return forgetting.BLANK in (turn.request["text"], *(version.body for version in versions))


def _research(session: Session, turn: TurnRow) -> int:
    worked = past.circumstances(session, turn).worked
    if worked is None or worked.research is None:
        raise InvalidInput(f"Turn {turn.id} had no research. Fork it from its start.")
    return worked.research


def _checked_model(model: str) -> str:
    if len(model) > MAX_MODEL_CHARS or not (model := one_line(model)):
        raise InvalidInput(f"A model's name has 1 to {MAX_MODEL_CHARS} characters.")
    return model


def _checked_prompt(agents: list[str], agent: str, prompt: str) -> str:
    if agent not in agents:
        raise InvalidInput(f"There is no agent {agent[:40]!r}. The agents are: {', '.join(agents)}.")
    return checked_prompt(prompt, f"The {agent}'s prompt")
