"""Starting to read the site that a request names while triage decides what to do with it."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from sqlalchemy.orm import Session

from baton.agents import reading
from baton.batches import pasted
from baton.delivery import suppression
from baton.errors import BatonError, InvalidInput
from baton.evidence.pages import read_links, read_page
from baton.evidence.sources import host_of, locate
from baton.persistence import research
from baton.records import Page
from baton.review import senders
from baton.text import addresses_in, sites_in
from baton.turn import mentions
from baton.turn.context import TurnContext
from baton.turn.request import Chat, Command, own_words

MAX_MESSAGE_CHARS = 2_000

# Both may err, as a site that is not read ahead is read a moment later.
_ASKS_FOR_WORK = re.compile(r"\b(?:look at|read|research|draft an?|write|e-?mail|note to)\b", re.IGNORECASE)
_OTHER_PURPOSE = re.compile(
    r"n['’]t\b|\b(?:no|not|dont|never|without|stop|suppress|forget|link|mention|nicht|nie|pas)\b",
    re.IGNORECASE,
)


@asynccontextmanager
async def during(turn: TurnContext) -> AsyncIterator[None]:
    """Read ahead until the agents have finished."""
    if source := _source(turn):
        turn.ahead.start_page(source, _read(turn, source))
    try:
        yield
    finally:
        await turn.ahead.close()


def _source(turn: TurnContext) -> str | None:
    """The one site that the researcher is likely to be given, if nothing stands between the two.

    Nobody waits for a batch's row, and a turn that is replayed may have its pages already.
    """
    request, opening, settings = turn.request, turn.opening, turn.settings
    is_screened = any(one.before == "researcher" for one in settings.specialists.values())
    if opening.batch or request.fork or turn.journal.is_replay or opening.call:
        return None
    if is_screened or reading.SITE in settings.sources:
        return None
    if isinstance(request, Command):
        return request.source if request.source.startswith(("http://", "https://")) else None
    return _named(turn) if isinstance(request, Chat) and not opening.question else None


def _named(turn: TurnContext) -> str | None:
    text = turn.request.text
    if len(text) > MAX_MESSAGE_CHARS or pasted.find(text):
        return None
    sites, recipients = sites_in(words := own_words(text)), addresses_in(words)
    if len(sites) != 1 or recipients[1:]:
        return None
    rest = words.replace(sites[0], " ")
    if _OTHER_PURPOSE.search(rest) or not (recipients or _ASKS_FOR_WORK.search(rest)):
        return None
    own = {host_of(sender.address.rpartition("@")[2]) for sender in turn.settings.senders.values()}
    with suppress(InvalidInput):
        source = locate(sites[0], files=False)
        # A link with a query may do something when it is opened.
        if host_of(source) not in own and not urlsplit(source).query:
            return source
    return None


async def _read(turn: TurnContext, source: str) -> Page | None:
    """The page, with its usual links started. None leaves it all to the researcher's own steps."""
    try:
        if not await turn.store.aread(lambda session: _is_needed(turn, source, session)):
            return None
        await turn.budgets().require_left()
    except BatonError:
        return None
    settings, network, pace = turn.settings, turn.services.network, turn.ahead.pace
    page = await read_page(source, settings, network, pace=pace)
    usual, since = reading.usual_links(turn, page), reading.cutoff(turn, source)
    stored = await turn.store.aread(lambda session: reading.stored_links(turn, page, usual, since, session))
    if rest := [link for link in usual if link.url not in stored]:
        turn.ahead.start_links(
            [link.url for link in rest], read_links(page, rest, settings, network, pace=pace)
        )
    return page


def _is_needed(turn: TurnContext, source: str, session: Session) -> bool:
    """Whether the page is not in the store, and nobody whom the job could be for is suppressed."""
    opening, since = turn.opening, reading.cutoff(turn, source)
    if since and research.recent_page(session, source, since):
        return False
    if opening.request.sender:
        senders.require_usable(turn.settings, opening.request.sender, opening.user)
    said = (one for words in mentions.operator_said(turn) for one in addresses_in(words[:MAX_MESSAGE_CHARS]))
    known = (opening.request.to, opening.assignment.to, *(draft.to for draft in opening.drafts))
    return not suppression.among(session, {f"anyone@{host_of(source)}", *said, *filter(None, known)})
