"""Asking what is not Baton's: a team's own function, or an MCP server. The answer is only ever evidence."""

import asyncio
import inspect
import json
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from baton.agents.job import Job
from baton.errors import BatonError, ToolError
from baton.evidence.passages import paragraphs_of, passages_of
from baton.persistence import research
from baton.records import Page, now
from baton.threads import detached

MAX_LOOK_UPS = 5
MAX_RESULT_CHARS = 100_000

logger = logging.getLogger("baton")


async def look_up(job: Job, tool: str, url: str, ask: Callable[[], Awaitable[str]]) -> Page:
    """`url` is what a reviewer sees as the source."""

    async def read() -> Page:
        passages = passages_of(paragraphs_of((await ask())[:MAX_RESULT_CHARS]))
        return Page(url=url, origin="tool", fetched_at=now(), passages=passages)

    return await kept(job, tool, url, job.step(tool, Page, read))


async def kept(job: Job, tool: str, url: str, reading: Awaitable[Page]) -> Page:
    """Log the page that a step reads. It is stored afterwards, so a failed write costs no second fetch."""
    started = time.monotonic()
    try:
        page = await reading
    except BatonError as error:
        await job.log_tool(tool, started, "failed", url=url, error=str(error))
        raise
    job.unwritten.append(lambda session: research.save_page(session, url, page))
    await job.log_tool(tool, started, url=page.url, passages=len(page.passages))
    return page


def go_without(job: Job, error: BatonError) -> str:
    """A failed look-up thins the work, and the reply says so. Any other failure ends the turn."""
    if not error.code.startswith("tool_"):
        raise error
    # A tool's own words stay out of the reply, where they would pass for Baton's.
    cause = (
        "A tool answered with an error, which the timeline shows." if error.code == "tool_refused" else error
    )
    job.gaps.append(f"{cause} The work went on without it.")
    return str(error)


def may_look_up(job: Job) -> bool:
    """Past this a model is offered no more, so that it has calls left to finish with."""
    return job.look_ups[job.role] < MAX_LOOK_UPS


async def call(job: Job, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> str:
    """A team's function gets these arguments and nothing of Baton's, and as long as a page gets."""
    seconds = job.settings.pages.seconds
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
