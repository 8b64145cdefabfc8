"""Running a past turn again: who may, what it is asked, and the draft, facts and page that it starts from."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, get_args

from sqlalchemy.orm import Session

from baton import next_steps
from baton.accounts import access
from baton.errors import InvalidInput, NotFound, NotPermitted, Refused
from baton.persistence import drafts, research, turn_history, turns
from baton.persistence.tables import DraftRow, TurnRow
from baton.records import Assignment, Draft, Fork, Page, Record, Request, Turn, User
from baton.review import erasure, senders
from baton.settings import Settings
from baton.settings.extensions import checked_prompt
from baton.text import one_line

if TYPE_CHECKING:
    from baton.turn.context import TurnContext

Start = Literal["start", "research"]

MAX_MODEL_CHARS = 500
# The version to revise, if any, and the assignment.
Loaded = tuple[Draft | None, Assignment]


class Attempt(Record):
    """A turn and how it was set up. `prompt_hash` is the writer's; `own_prompts` names those replaced."""

    turn: Turn
    prompt_hash: str | None
    own_prompts: list[str]


class Comparison(Record):
    original: Attempt
    fork: Attempt


def original(session: Session, user: User, target: str) -> TurnRow:
    """The turn that a turn's id, a draft's id or a ref names, if this user may run it again."""
    access.require(session, user, "operator", in_person=True)
    turn = _named(session, user, target.strip().lower())
    owner = access.conversation(session, user, turn.conversation_id).owner_id
    if user.id not in (turn.user_id, owner):
        raise NotPermitted(f"Turn {turn.id} is someone else's. Only they can fork it.")
    if turn.status in turns.OPEN:
        raise Refused(f"Turn {turn.id} is still {turn.status}. Fork it when it has ended.")
    if _is_forgotten(session, turn) or _is_forgotten(session, turn_history.root(session, turn)):
        raise Refused(f"Turn {turn.id} was blanked by a request to forget, and cannot be run again.")
    revised = turn.request.get("revise")
    if turn.request.get("submitted"):
        raise InvalidInput(f"Turn {turn.id} was a submitted text, which no agent wrote. Fork another turn.")
    if turn.request.get("resumes") or (revised and drafts.find(session, revised).does == "tool"):
        raise InvalidInput(f"Turn {turn.id} went on from a tool's call. Fork the turn that made the call.")
    if turn.request["text"].startswith("/") and not revised:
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


def original_draft(session: Session, user: User, ref: str) -> Draft | None:
    first = drafts.find(session, f"{access.version(session, user, ref).draft_id}@1")
    forked_from = turn_history.writer_of(session, first).forked_from_id
    version = turn_history.version_of(session, forked_from) if forked_from else None
    return drafts.record(access.version(session, user, version.ref)) if version else None


def comparison(session: Session, user: User, turn: str) -> Comparison:
    fork = access.turn(session, user, turn)
    if fork.forked_from_id is None:
        raise InvalidInput(f"Turn {fork.id} is not a fork. {next_steps.FORK(turn=fork.id)}")
    forked = access.turn(session, user, fork.forked_from_id)
    return Comparison(original=_attempt(session, forked), fork=_attempt(session, fork))


def settings_for(settings: Settings, fork: Fork | None) -> Settings:
    """The settings with a fork's model in place of every agent's."""
    return (
        settings.model_copy(update={"model": fork.model, "models": {}}) if fork and fork.model else settings
    )


async def start_from_research(turn: "TurnContext") -> None:
    """Give the writer just what the original's writer was given."""

    def load(session: Session) -> Loaded:
        worked = turn_history.circumstances(session, _forked(turn, session)).worked
        assert worked
        parent = drafts.record(drafts.find(session, worked.parent)) if worked.parent else None
        return parent, worked.model_copy(update={"write": True})

    await _load(turn, load)


async def load_draft(turn: "TurnContext", ref: str) -> None:
    """Revise the version that the original saw, though it may since have been replaced or sent."""

    def load(session: Session) -> Loaded:
        version = drafts.find(
            session, next((seen.ref for seen in turn.opening.drafts if seen.id == ref), ref)
        )
        root = turn_history.root(session, _forked(turn, session))
        return drafts.record(version), turn_history.carried_on(session, root, version)

    await _load(turn, load)


async def load_page(turn: "TurnContext") -> Page | None:
    """The page that the original's researcher read, however old, while it is kept."""

    def load(session: Session) -> Page | None:
        root = turn_history.root(session, _forked(turn, session))
        worked = turn_history.circumstances(session, root).worked
        facts = research.get(session, worked.research) if worked and worked.research else None
        until = facts.created_at if facts else turn_history.ended_at(session, root)
        return research.page_as_at(session, turn.work.assignment.source or "", until)

    if not (page := await turn.journal.read_step("kept_page", Page | None, load)):
        turn.work.notices.append("The original's page is not stored, so this one's may differ.")
    return page


async def _load(turn: "TurnContext", load: Callable[[Session], Loaded]) -> None:
    """A fork is a new draft, so its user must be free to write as that sender."""
    turn.work.parent, turn.work.assignment = await turn.journal.read_step("load_original", Loaded, load)
    senders.require_usable(turn.settings, turn.work.assignment.sender, turn.opening.user)


def _forked(turn: "TurnContext", session: Session) -> TurnRow:
    assert turn.request.fork
    return turns.find(session, turn.request.fork.turn)


def _attempt(session: Session, turn: TurnRow) -> Attempt:
    version = turn_history.version_of(session, turn.id)
    return Attempt(
        turn=turns.record(session, turn),
        prompt_hash=version.prompt_hash if version else None,
        own_prompts=list(turn.request.get("fork", {}).get("prompts", {})),
    )


def _named(session: Session, user: User, target: str) -> TurnRow:
    if target.isalnum() and (turn := session.get(TurnRow, target)):
        return turn
    if "@" not in target and (not target.isalnum() or session.get(DraftRow, target) is None):
        raise NotFound(f"There is no turn or draft {target[:40]!r}. {next_steps.INBOX()}")
    return turn_history.writer_of(session, access.version(session, user, target))


def _is_forgotten(session: Session, turn: TurnRow) -> bool:
    written, revised = turn_history.version_of(session, turn.id), turn.request.get("revise")
    versions = filter(None, (written, revised and drafts.find(session, revised)))
    return erasure.BLANK in (turn.request["text"], *(version.body for version in versions))


def _research(session: Session, turn: TurnRow) -> int:
    worked = turn_history.circumstances(session, turn).worked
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
