"""What a turn is asked to do, and which of the operator's words are their own."""

import re
from dataclasses import dataclass

from baton.evidence import checks
from baton.records import Contact, Fork, Request, ThreadLink
from baton.text import OwnWords

_QUOTED_NAME = re.compile(
    r"(?<![^\s=(\[:])[\"“„«`'‘]((?:(?:[\w.'’-]{1,30} ){1,4}(?=<))?[^\s\"“„«`]{1,200}\.[^\s\"”“»`]{2,200}?)"
    r"[\"”“»`'’](?!\w)"
)
_CLOSING_ORDER = re.compile(
    r"(?:^|(?<=[.!?] ))(?:please )?(?:draft|answer|read|look at|write an?)\b[^\n\"”»’']{0,300}\Z",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, kw_only=True)
class TurnRequest:
    """What all requests have. A fork is a past request run again, and says how in `fork`."""

    text: str
    language: str | None
    fresh: bool
    fork: Fork | None
    advice: str


@dataclass(frozen=True, kw_only=True)
class Chat(TurnRequest):
    """Free text, from someone who is there to answer a question."""


@dataclass(frozen=True, kw_only=True)
class Resumption(Chat):
    """Code's word that a tool's call has run, or will not. Its agent goes on, as in a chat."""

    ref: str


@dataclass(frozen=True, kw_only=True)
class Command(TurnRequest):
    """`baton draft` or a batch's row. It states all that is needed, and outranks any model's reading.

    An empty `source` asks for no research.
    """

    source: str
    kind: str
    to: str | None
    sender: str | None
    goal: str | None
    contact: Contact | None
    write: bool
    told: list[str]
    skip_poor_fit: bool
    research: int | None
    condition: str


@dataclass(frozen=True, kw_only=True)
class Revision(TurnRequest):
    """A reviewer's note on a version. `to` is a new recipient that the note names."""

    ref: str
    to: str | None


@dataclass(frozen=True, kw_only=True)
class Continuation(TurnRequest):
    """A follow-up or an answer, by command or because it is due. `told` has the operator's words on it."""

    link: ThreadLink
    to: str | None
    told: list[str]


def resolve(stored: Request) -> Chat | Command | Revision | Continuation:
    """Give a stored request its type."""
    common = {name: getattr(stored, name) for name in ("text", "language", "fresh", "fork", "advice")}
    if stored.revise:
        return Revision(ref=stored.revise, to=stored.to, **common)
    if stored.link:
        return Continuation(link=stored.link, to=stored.to, told=stored.told, **common)
    if stored.resumes:
        return Resumption(ref=stored.resumes, **common)
    if stored.source is None:
        return Chat(**common)
    return Command(
        source=stored.source,
        kind=stored.kind,
        to=stored.to,
        sender=stored.sender,
        goal=stored.goal,
        contact=stored.contact,
        write=stored.write,
        told=stored.told,
        skip_poor_fit=stored.skip_poor_fit,
        research=stored.research,
        condition=stored.condition,
        **common,
    )


def own_words(message: str) -> OwnWords:
    """Remove from a message what it quotes from someone else.

    Nothing marks the end of a pasted mail, so a closing order is taken to be the operator's.
    """
    bare = _QUOTED_NAME.sub(r" \1 ", message)
    own, order = checks.without_quotes(bare), _CLOSING_ORDER.search(bare)
    return OwnWords(own[: order.start()] + order[0] if order else own)
