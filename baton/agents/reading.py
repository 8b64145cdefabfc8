"""Reading pages, a team's sources and tools, and showing their best passages as numbered evidence."""

import asyncio
import inspect
import json
import logging
import re
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy.orm import Session

from baton.agents.prompts import section
from baton.errors import BatonError, PageError, ToolError
from baton.evidence.pages import read_links, read_page
from baton.evidence.passages import paragraphs_of, passages_of
from baton.evidence.ranking import select
from baton.evidence.sources import same_site
from baton.persistence import research
from baton.records import Link, Page, Passage, now
from baton.review import senders
from baton.threads import detached
from baton.turn import forks
from baton.turn.context import TurnContext
from baton.turn.outcome import InvalidCall
from baton.turn.read_ahead import LinkedPages

# A source of this name is asked in place of the site itself.
SITE = "site"
MAX_LOOK_UPS = 5
MAX_RESULT_CHARS = 100_000
# The pages that a capable researcher is shown unasked.
USUAL_TOPICS = ("about", "news", "customers", "jobs", "contact")
# Each of them adds half of `pages.budget_tokens`, up to this many.
BUDGETED_PAGES = 4
# A fork takes the linked pages that were stored this soon after its original's first page.
SAME_VISIT = timedelta(minutes=15)

_DATE_LINE = re.compile(r".{0,25}\b(?:19|20)\d\d(?!\d).{0,15}")

logger = logging.getLogger("baton")


def cutoff(turn: TurnContext, source: str | None = None) -> datetime | None:
    """What was read after this time is still good. A file is always read again, as it costs nothing."""
    if turn.request.fresh or (source or turn.work.assignment.source or "").startswith("file:"):
        return None
    return now() - timedelta(hours=turn.settings.pages.reuse_hours)


async def site(turn: TurnContext) -> str:
    """Code reads the operator's page, the usual linked pages and the team's sources, with no model call."""
    source, evidence = turn.work.assignment.source or "", turn.evidence
    sources = {} if source.startswith("file:") else dict(turn.settings.sources)
    evidence.passages, evidence.pages = [], []
    try:
        reader = sources.pop(SITE, None)
        page = await (_from_source(turn, SITE, reader, source) if reader else _from_web(turn, source))
    except (PageError, ToolError) as error:
        if not turn.work.writer_asked:
            raise
        # The writer has facts to go on with.
        evidence.gaps.append(f"{error} The work went on without it.")
        evidence.page = Page(url=source, fetched_at=now(), passages=[])
        return section("evidence", f"Not read: {error}")
    usual = usual_links(turn, page)
    evidence.page = page.model_copy(update={"links": [link for link in page.links if link not in usual]})
    links = (f"{number}. {link.label}" for number, link in enumerate(evidence.page.links, 1))
    lines = [f"Site: {page.site_name}", f"Title: {page.title}", *_titled("Links:", *links)]
    lines += _numbered(turn, [page])
    if usual:
        lines += await _linked(turn, page, usual, min(len(usual), BUDGETED_PAGES) / 2)
    if not turn.is_small("researcher"):
        published = (
            f"{one.label} {one.address}".strip() for read in evidence.pages for one in read.addresses
        )
        lines += _titled("Addresses:", *dict.fromkeys(published))
    for name, function in sources.items():
        try:
            lines += _numbered(turn, [await _from_source(turn, name, function, f"source:{name}")])
        except BatonError as error:
            go_without(turn, error)
    return section("evidence", *lines)


def usual_links(turn: TurnContext, page: Page) -> list[Link]:
    """Those that the researcher is shown unasked."""
    best = {} if turn.is_small("researcher") else {link.topic: link for link in reversed(page.links)}
    return [best[topic] for topic in USUAL_TOPICS if topic in best][: turn.settings.pages.links]


async def _from_web(turn: TurnContext, source: str) -> Page:
    since = cutoff(turn)
    original = await forks.load_page(turn) if turn.request.fork else None

    async def read() -> Page:
        if since and (
            stored := await turn.store.aread(lambda session: research.recent_page(session, source, since))
        ):
            return stored
        await turn.budgets().require_left()
        return await turn.ahead.page(source) or await read_page(
            source, turn.settings, turn.services.network, pace=turn.pacer.for_site
        )

    async def as_step() -> Page:
        return original or await turn.journal.step("read_page", Page, read)

    return await _logged(turn, "read_page", source, as_step())


async def _from_source(turn: TurnContext, name: str, function: Callable[[str], object], url: str) -> Page:
    ask = partial(call_function, turn, f"The source {name}", function, turn.work.assignment.source)
    return await _look_up(turn, f"source_{name}", url, ask)


async def from_tool(turn: TurnContext, tool: str, url: str, ask: Callable[[], Awaitable[str]]) -> str:
    """What a tool answers. Only the researcher cites, so only its passages are numbered."""
    turn.evidence.look_ups[turn.position.role] += 1
    try:
        page = await _look_up(turn, tool, url, ask)
    except BatonError as error:
        return section("evidence", f"Not read: {go_without(turn, error)}")
    lines = (
        _numbered(turn, [page])
        if turn.position.role == "researcher"
        else [one.text for _, one in _best(turn, [page])]
    )
    return section("evidence", *lines) or "That adds nothing."


def has_links(turn: TurnContext) -> bool:
    return bool(turn.evidence.page and turn.evidence.page.links and turn.settings.pages.links)


async def linked_pages(turn: TurnContext, links: list[int]) -> str:
    """Links are chosen by number, so neither a model nor a page can name another host."""
    page = turn.evidence.page
    assert page
    numbers = list(dict.fromkeys(links))
    if not numbers or not all(1 <= number <= len(page.links) for number in numbers):
        raise InvalidCall(f"The links are numbered 1 to {len(page.links)}.")
    lines = await _linked(turn, page, [page.links[number - 1] for number in numbers])
    # One round of chosen links is all that the researcher gets.
    turn.evidence.page = page.model_copy(update={"links": []})
    return section("evidence", *lines) or "Those pages add nothing."


def stored_links(
    turn: TurnContext, page: Page, links: list[Link], since: datetime | None, session: Session
) -> dict[str, Page]:
    """The linked pages that need no fetching, by their link's URL."""

    def kept(url: str) -> Page | None:
        if turn.request.fork and (then := research.page_as_at(session, url, page.fetched_at + SAME_VISIT)):
            return then
        return research.recent_page(session, url, since) if since else None

    found = {link.url: kept(link.url) for link in links[: turn.settings.pages.links]}
    return {url: one for url, one in found.items() if one and same_site(one.url, page.url)}


async def _linked(turn: TurnContext, page: Page, links: list[Link], share: float = 1) -> list[str]:
    """Read the links side by side, or take them from the store. `share` multiplies the budget."""

    async def read() -> LinkedPages:
        pages = await turn.store.aread(partial(stored_links, turn, page, links, cutoff(turn)))
        await turn.budgets().require_left()
        rest = [link for link in links if link.url not in pages]
        new, skipped = await turn.ahead.links([link.url for link in rest]) or await read_links(
            page, rest, turn.settings, turn.services.network, pace=turn.pacer.for_site
        )
        pages |= new
        return {link.url: pages[link.url] for link in links if link.url in pages}, skipped

    started = time.monotonic()
    pages, skipped = await turn.journal.step("read_links", tuple[dict[str, Page], list[str]], read)
    turn.journal.defer(lambda session: research.save_pages(session, pages))
    turn.journal.log_tool("read_links", started, urls=[one.url for one in pages.values()], skipped=skipped)
    # Text that the first page has too was ranked there already.
    repeated = {passage.text for passage in page.passages}
    own = [_without(one, repeated) for one in pages.values()]
    return [*_titled("Not read:", *skipped), *_numbered(turn, own, share)]


def go_without(turn: TurnContext, error: BatonError) -> str:
    """A failed look-up thins the work, and the reply says so. Any other failure ends the turn."""
    if not error.code.startswith("tool_"):
        raise error
    # A tool's own words stay out of the reply, where they would pass for Baton's.
    cause = (
        "A tool answered with an error, which the timeline shows." if error.code == "tool_refused" else error
    )
    turn.evidence.gaps.append(f"{cause} The work went on without it.")
    return str(error)


def may_look_up(turn: TurnContext) -> bool:
    """Past this a model is offered no more, so that it has calls left to finish with."""
    return turn.evidence.look_ups[turn.position.role] < MAX_LOOK_UPS


async def call_function(
    turn: TurnContext, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> str:
    """A team's function gets these arguments and nothing of Baton's, and as long as a page gets."""
    seconds = turn.settings.pages.seconds
    try:
        async with asyncio.timeout(seconds) as clock:
            result = await asyncio.wrap_future(detached(lambda: function(*args, **kwargs)))
            result = await result if inspect.isawaitable(result) else result
        if result is None or isinstance(result, str):
            return result or ""
        return json.dumps(result, ensure_ascii=False, default=str)
    except (Exception, SystemExit) as error:
        if clock.expired():
            raise ToolError(f"{name} gave no answer within {seconds:g} seconds (pages.seconds).") from error
        # Its message may hold a key, so neither the model nor the store gets it.
        logger.warning("%s failed: %r", name, error)
        raise ToolError(f"{name} failed with {type(error).__name__}.") from error


async def _look_up(turn: TurnContext, tool: str, url: str, ask: Callable[[], Awaitable[str]]) -> Page:
    """`url` is what a reviewer sees as the source."""

    async def read() -> Page:
        passages = passages_of(paragraphs_of((await ask())[:MAX_RESULT_CHARS]))
        return Page(url=url, origin="tool", fetched_at=now(), passages=passages)

    return await _logged(turn, tool, url, turn.journal.step(tool, Page, read))


async def _logged(turn: TurnContext, tool: str, url: str, reading: Awaitable[Page]) -> Page:
    """Log the page that a step reads. It is stored afterwards, so a failed write costs no second fetch."""
    started = time.monotonic()
    try:
        page = await reading
    except BatonError as error:
        turn.journal.log_tool(tool, started, "failed", url=url, error=str(error))
        raise
    turn.journal.defer(lambda session: research.save_page(session, url, page))
    turn.journal.log_tool(tool, started, url=page.url, passages=len(page.passages))
    return page


def _numbered(turn: TurnContext, pages: list[Page], share: float = 1) -> list[str]:
    """The best passages not yet shown. None that a struck fact cited is shown, so none is cited again."""
    evidence, known, capable = turn.evidence, turn.work.research, not turn.is_small("researcher")
    hidden = {passage.text for _, passage in evidence.passages}
    hidden |= {source.quote for fact in (known.struck if known else ()) for source in fact.sources}
    evidence.pages += pages
    best = _best(turn, [_without(page, hidden) for page in pages], share)
    lines = []
    for page, passage in _with_dates(best) if capable else best:
        if capable and evidence.passages and evidence.passages[-1][0].url != page.url:
            lines.append(f"Page: {urlsplit(page.url).path}")
        evidence.passages.append((page, passage))
        lines.append(f"[{len(evidence.passages)}] {_shown(passage)}")
    return lines


def _best(turn: TurnContext, pages: list[Page], share: float = 1) -> list[tuple[Page, Passage]]:
    assignment = turn.work.assignment
    offer = senders.likely(turn.settings, assignment.sender).offer
    usual = "" if assignment.question and turn.work.research else f"{assignment.goal} {offer}"
    budget = int(turn.settings.pages.budget_tokens * max(share, 1))
    return select(pages, f"{assignment.question} {usual}", budget)


def _with_dates(best: list[tuple[Page, Passage]]) -> list[tuple[Page, Passage]]:
    """Add the date lines beside these passages, which are too short to be ranked on their own."""
    chosen = {(page.url, passage.number) for page, passage in best}
    return [
        (page, one)
        for page in {page.url: page for page, _ in best}.values()
        for one in page.passages
        if (page.url, one.number) in chosen
        or (
            _DATE_LINE.fullmatch(one.text)
            and any((page.url, one.number + step) in chosen for step in (-1, 1, 2))
        )
    ]


def _without(page: Page, texts: set[str]) -> Page:
    return page.model_copy(update={"passages": [one for one in page.passages if one.text not in texts]})


def _shown(passage: Passage) -> str:
    """A description is in the page's source, but a reviewer who opens the page will not see it."""
    return f"(meta) {passage.text}" if passage.kind == "metadata" else passage.text


def _titled(title: str, *lines: str) -> list[str]:
    return [f"{title} {'; '.join(lines)}"] if lines else []
