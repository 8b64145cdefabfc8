"""Reading pages, a team's sources and tools, and showing their best passages as numbered evidence."""

import asyncio
import inspect
import json
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from baton.agents.prompts import section
from baton.errors import BatonError, ToolError
from baton.evidence.pages import read_links, read_page
from baton.evidence.passages import paragraphs_of, passages_of
from baton.evidence.ranking import select
from baton.persistence import research
from baton.records import Page, Passage, now
from baton.threads import detached
from baton.turn import forks
from baton.turn.context import TurnContext
from baton.turn.outcome import InvalidCall

# A source of this name is asked in place of the site itself.
SITE = "site"
MAX_LOOK_UPS = 5
MAX_RESULT_CHARS = 100_000

logger = logging.getLogger("baton")


def cutoff(turn: TurnContext) -> datetime | None:
    """What was read after this time is still good. A file is always read again, as it costs nothing."""
    if turn.request.fresh or (turn.work.assignment.source or "").startswith("file:"):
        return None
    return now() - timedelta(hours=turn.settings.pages.reuse_hours)


async def first_page(turn: TurnContext) -> str:
    """Code reads the operator's page and the team's sources, which saves a model call for each."""
    source = turn.work.assignment.source or ""
    sources = {} if source.startswith("file:") else dict(turn.settings.sources)
    if reader := sources.pop(SITE, None):
        turn.evidence.page = page = await _from_source(turn, SITE, reader, source)
    else:
        turn.evidence.page = page = await _from_web(turn, source)
    turn.evidence.passages = []
    links = (f"{number}. {link.label}" for number, link in enumerate(page.links, 1))
    lines = [f"Site: {page.site_name}", f"Title: {page.title}", *_titled("Links:", *links)]
    lines += _numbered(turn, [page])
    for name, function in sources.items():
        try:
            lines += _numbered(turn, [await _from_source(turn, name, function, f"source:{name}")])
        except BatonError as error:
            go_without(turn, error)
    return section("evidence", *lines)


async def _from_web(turn: TurnContext, source: str) -> Page:
    since = cutoff(turn)
    original = await forks.load_page(turn) if turn.request.fork else None

    async def read() -> Page:
        if since and (
            stored := await turn.store.aread(lambda session: research.recent_page(session, source, since))
        ):
            return stored
        await turn.budgets().require_left()
        return await read_page(source, turn.settings, turn.services.network, pace=turn.pacer.for_site)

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

    async def read() -> tuple[list[Page], list[str]]:
        await turn.budgets().require_left()
        chosen = [page.links[number - 1] for number in numbers]
        return await read_links(page, chosen, turn.settings, turn.services.network, pace=turn.pacer.for_site)

    started = time.monotonic()
    pages, skipped = await turn.journal.step("read_links", tuple[list[Page], list[str]], read)
    turn.journal.defer(lambda session: research.save_pages(session, pages))
    turn.journal.log_tool("read_links", started, urls=[found.url for found in pages], skipped=skipped)
    # One round of links is all that a turn gets.
    turn.evidence.page = page.model_copy(update={"links": []})
    return (
        section("evidence", *_titled("Not read:", *skipped), *_numbered(turn, pages))
        or "Those pages add nothing."
    )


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


def _numbered(turn: TurnContext, pages: list[Page]) -> list[str]:
    shown, first = {passage.text for _, passage in turn.evidence.passages}, len(turn.evidence.passages) + 1
    new = [pair for pair in _best(turn, pages) if pair[1].text not in shown]
    turn.evidence.passages += new
    return [f"[{number}] {_shown(passage)}" for number, (_, passage) in enumerate(new, first)]


def _best(turn: TurnContext, pages: list[Page]) -> list[tuple[Page, Passage]]:
    goal = f"{turn.work.assignment.goal} {turn.sender.offer}"
    return select(pages, goal, turn.settings.pages.budget_tokens)


def _shown(passage: Passage) -> str:
    """A description is in the page's source, but a reviewer who opens the page will not see it."""
    return f"(meta) {passage.text}" if passage.kind == "metadata" else passage.text


def _titled(title: str, *lines: str) -> list[str]:
    return [f"{title} {'; '.join(lines)}"] if lines else []
