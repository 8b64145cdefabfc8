"""Fetching pages for the researcher, storing them, and showing their best passages under numbers."""

import time
from datetime import datetime, timedelta
from functools import partial

from pydantic import BaseModel

from baton.agents import forks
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


class Links(BaseModel):
    links: list[int]


def cutoff(job: Job) -> datetime | None:
    """What was read after this time is still good. A file is always read again, as it costs nothing."""
    if job.request.fresh or (job.assignment.source or "").startswith("file:"):
        return None
    return now() - timedelta(hours=job.settings.pages.reuse_hours)


async def first_page(job: Job) -> str:
    """Code reads the operator's page, which saves the model call that would ask for it."""
    source, since, kept = job.assignment.source or "", cutoff(job), None
    if job.request.fork and not (
        kept := await job.look_up("kept_page", Page | None, partial(forks.page_as_read, job))
    ):
        job.notices.append("The original's page is not stored, so this one's may differ.")

    async def read() -> Page:
        if since and (stored := await job.read(lambda session: research.recent_page(session, source, since))):
            return stored
        await Purse(job).require_left()
        return await read_page(source, job.settings, job.network, pace=Waiter(job).for_site)

    started = time.monotonic()
    try:
        job.page = page = kept or await job.step("read_page", Page, read)
    except BatonError as error:
        await _log(job, "read_page", started, status="failed", data={"url": source, "error": str(error)})
        raise
    # Stored after the step, so that a write which fails costs no second fetch.
    job.unwritten.append(lambda session: research.save_page(session, source, page))
    await _log(job, "read_page", started, data={"url": page.url, "passages": len(page.passages)})
    job.passages = []
    links = (f"{number}. {link.label}" for number, link in enumerate(page.links, 1))
    return _evidence(
        job, [page], f"Site: {page.site_name}", f"Title: {page.title}", *_titled("Links:", *links)
    )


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
    await _log(job, "read_links", started, data={"urls": [found.url for found in pages], "skipped": skipped})
    # One round of links is all that a turn gets.
    job.page = page.model_copy(update={"links": []})
    return _evidence(job, pages, *_titled("Not read:", *skipped)) or "Those pages add nothing."


def _evidence(job: Job, pages: list[Page], *about: str) -> str:
    goal = f"{job.assignment.goal} {senders.choose(job.settings, job.assignment.sender).offer}"
    shown = {passage.text for _, passage in job.passages}
    best = [
        pair for pair in select(pages, goal, job.settings.pages.budget_tokens) if pair[1].text not in shown
    ]
    lines = [
        f"[{number}] {_shown(passage)}" for number, (_, passage) in enumerate(best, len(job.passages) + 1)
    ]
    job.passages += best
    return section("evidence", *about, *lines)


def _shown(passage: Passage) -> str:
    """A description is in the page's source, but a reviewer who opens the page will not see it."""
    return f"(meta) {passage.text}" if passage.kind == "metadata" else passage.text


def _titled(title: str, *lines: str) -> list[str]:
    return [f"{title} {'; '.join(lines)}"] if lines else []


async def _log(job: Job, tool: str, started: float, data: dict[str, object], status: str = "ok") -> None:
    elapsed_ms = round((time.monotonic() - started) * 1000)
    await job.log("tool_call", status=status, elapsed_ms=elapsed_ms, data={"tool": tool, **data})


READ_LINKS = Action(
    "read_links",
    "Read more pages, by link number.",
    Links,
    follow,
    when=lambda job: bool(job.page and job.page.links and job.settings.pages.links),
)
