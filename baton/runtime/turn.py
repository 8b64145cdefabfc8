"""One turn, from its opening to its end. Whatever goes wrong in between, it ends and says why."""

import asyncio
import logging
from functools import partial
from importlib import import_module

from baton import replies
from baton.agents.job import Job, Said, TurnOver, cause_of
from baton.errors import BatonError
from baton.records import Control, Failure
from baton.runtime import ending

# By name, so that a turn loads only its own: LangGraph alone takes a second to import.
CONTROLS: dict[Control, str] = {"handoff": "baton.handoffs.by_model", "graph": "baton.handoffs.by_graph"}

logger = logging.getLogger("baton")


async def run(job: Job) -> None:
    failure = await _work(job)
    await job.write(partial(ending.finish, job=job, failure=failure))


async def _work(job: Job) -> Failure | None:
    control, seconds = import_module(CONTROLS[job.opening.control]), job.settings.limits.seconds
    try:
        async with asyncio.timeout(seconds) as job.clock:
            prose = await control.run(job)
    except TimeoutError:
        message = f"Stopped at this turn's limit of {seconds:g} seconds (limits.seconds in baton.toml)."
        return Failure(code="limit", message=message)
    except Exception as error:
        cause = cause_of(error)
        return None if isinstance(cause, TurnOver) else failure_of(cause)
    if job.done:
        return None
    if job.holder == "triage" and job.in_chat:
        text = replies.sayable(prose)
        job.said = Said(text=text, gist=text or replies.NOTHING_DONE)
        return None
    return Failure(code="stalled", message=f"The {job.holder} stopped without finishing, though asked again.")


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, BatonError):
        return Failure(code=error.code, message=str(error))
    logger.debug("A turn failed", exc_info=error)
    return Failure(code="internal", message=f"Baton failed unexpectedly: {type(error).__name__}: {error}")
