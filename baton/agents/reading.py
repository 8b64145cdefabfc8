"""Getting evidence from pages, sources and tools, and showing its best passages under numbers."""

import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial

from pydantic import BaseModel

from baton.agents import forks, lookups
from baton.agents.budgets import Purse
from baton.agents.job import Job, Mistake
from baton.agents.pacing import Waiter
from baton.agents.roles import Action, section
from baton.errors import BatonError
from baton.evidence.pages import read_links, read_page
from baton.evidence.ranking import select
from baton.persistence import research
from baton.records import Page, Passage, now
from baton.review import senders

# A source of this name is asked in place of the site itself.
SITE = "site"


class Links(BaseModel):
    links: list[int]


def cutoff(job: Job) -> datetime | None:
    """What was read after this time is still good. A file is always read again, as it costs nothing."""
    if job.request.fresh or (job.assignment.source or "").startswith("file:"):
        return None
    return now() - timedelta(hours=job.settings.pages.reuse_hours)


async def first_page(job: Job) -> str:
    """Code reads the operator's page and the team's sources, which saves a model call for each."""
    source = job.assignment.source or ""
    sources = {} if source.startswith("file:") else dict(job.settings.sources)
    if reader := sources.pop(SITE, None):
        job.page = page = await _from_source(job, SITE, reader, source)
    else:
        job.page = page = await _from_web(job, source)
    job.passages = []
    links = (f"{number}. {link.label}" for number, link in enumerate(page.links, 1))
    lines = [f"Site: {page.site_name}", f"Title: {page.title}", *_titled("Links:", *links)]
    lines += _numbered(job, [page])
    for name, function in sources.items():
        try:
            lines += _numbered(job, [await _from_source(job, name, function, f"source:{name}")])
        except BatonError as error:
            lookups.go_without(job, error)
    return section("evidence", *lines)


async def _from_web(job: Job, source: str) -> Page:
    since, original = cutoff(job), None
    if job.request.fork and not (
        original := await job.read_once("kept_page", Page | None, partial(forks.page_as_read, job))
    ):
        job.notices.append("The original's page is not stored, so this one's may differ.")

    async def read() -> Page:
        if since and (stored := await job.read(lambda session: research.recent_page(session, source, since))):
            return stored
        await Purse(job).require_left()
        return await read_page(source, job.settings, job.network, pace=Waiter(job).for_site)

    async def as_step() -> Page:
        return original or await job.step("read_page", Page, read)

    return await lookups.kept(job, "read_page", source, as_step())


async def _from_source(job: Job, name: str, function: Callable[[str], object], url: str) -> Page:
    ask = partial(lookups.call, job, f"The source {name}", function, job.assignment.source)
    return await lookups.look_up(job, f"source_{name}", url, ask)


async def from_tool(job: Job, tool: str, url: str, ask: Callable[[], Awaitable[str]]) -> str:
    """What a tool answers. Only the researcher cites, so only its passages are numbered."""
    job.look_ups[job.role] += 1
    try:
        page = await lookups.look_up(job, tool, url, ask)
    except BatonError as error:
        return section("evidence", f"Not read: {lookups.go_without(job, error)}")
    lines = (
        _numbered(job, [page]) if job.role == "researcher" else [one.text for _, one in _best(job, [page])]
    )
    return section("evidence", *lines) or "That adds nothing."


async def follow(job: Job, chosen: Links) -> str:
    """Links are chosen by number, so neither a model nor a page can name another host."""
    page = job.page
    assert page
    numbers = list(dict.fromkeys(chosen.links))
    if not numbers or not all(1 <= number <= len(page.links) for number in numbers):
        raise Mistake(f"The links are numbered 1 to {len(page.links)}.")

    async def read() -> tuple[list[Page], list[str]]:
        await Purse(job).require_left()
        links = [page.links[number - 1] for number in numbers]
        return await read_links(page, links, job.settings, job.network, pace=Waiter(job).for_site)

    started = time.monotonic()
    pages, skipped = await job.step("read_links", tuple[list[Page], list[str]], read)
    job.unwritten.append(lambda session: research.save_pages(session, pages))
    await job.log_tool("read_links", started, urls=[found.url for found in pages], skipped=skipped)
    # One round of links is all that a turn gets.
    job.page = page.model_copy(update={"links": []})
    return (
        section("evidence", *_titled("Not read:", *skipped), *_numbered(job, pages))
        or "Those pages add nothing."
    )


def _numbered(job: Job, pages: list[Page]) -> list[str]:
    shown, first = {passage.text for _, passage in job.passages}, len(job.passages) + 1
    new = [pair for pair in _best(job, pages) if pair[1].text not in shown]
    job.passages += new
    return [f"[{number}] {_shown(passage)}" for number, (_, passage) in enumerate(new, first)]


def _best(job: Job, pages: list[Page]) -> list[tuple[Page, Passage]]:
    goal = f"{job.assignment.goal} {senders.choose(job.settings, job.assignment.sender).offer}"
    return select(pages, goal, job.settings.pages.budget_tokens)


def _shown(passage: Passage) -> str:
    """A description is in the page's source, but a reviewer who opens the page will not see it."""
    return f"(meta) {passage.text}" if passage.kind == "metadata" else passage.text


def _titled(title: str, *lines: str) -> list[str]:
    return [f"{title} {'; '.join(lines)}"] if lines else []


READ_LINKS = Action(
    "read_links",
    "Read more pages, by link number.",
    Links,
    follow,
    when=lambda job: bool(job.page and job.page.links and job.settings.pages.links),
)
