"""One turn, from its opening to its end. Whatever goes wrong in between, it ends and says why."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from importlib import import_module

from baton import replies
from baton.agents.job import Diverged, Job, Said, Superseded, TurnOver, cause_of
from baton.errors import BatonError, StoreError
from baton.persistence import turns
from baton.persistence.store import Store
from baton.persistence.turns import Ending
from baton.records import Control, Failure
from baton.runtime import ending
from baton.telemetry import logs

# By name, so that a turn loads only its own: LangGraph alone takes a second to import.
CONTROLS: dict[Control, str] = {
    "handoff": "baton.handoffs.by_model",
    "graph": "baton.handoffs.by_graph",
    "single": "baton.handoffs.by_one_agent",
}

logger = logging.getLogger("baton")


async def run(job: Job) -> None:
    with logs.during(job.opening.conversation, job.opening.turn):
        failure = await _work(job)
        with suppress(TurnOver):
            await job.write(partial(ending.finish, job=job, failure=failure))


def give_up(store: Store, turn: str, error: Exception, run: int | None = None) -> None:
    """End a turn that could not end itself, unless a later run has it."""
    with store.write() as session:
        row = turns.lock_open(session, turn, turns.find(session, turn).conversation_id)
        if row and run in (None, row.run):
            with logs.during(row.conversation_id, turn):
                failure = failure_of(error)
            turns.end(session, row, Ending(reply=failure.message, error=failure))


async def _work(job: Job) -> Failure | None:
    control, seconds = import_module(CONTROLS[job.opening.control]), job.settings.limits.seconds
    try:
        async with asyncio.timeout(seconds) as job.clock:
            prose = await control.run(job)
    except TimeoutError:
        message = f"Stopped at this turn's limit of {seconds:g} seconds (limits.seconds in baton.toml)."
        return Failure(code="limit", message=message)
    except Exception as error:
        if isinstance(cause := cause_of(error), Diverged | Superseded | StoreError):
            raise cause from None
        return None if isinstance(cause, TurnOver) else failure_of(cause)
    if job.done:
        return None
    if job.role == "triage" and job.in_chat:
        text = replies.sayable(prose)
        job.said = Said(text=text, gist=text or replies.NOTHING_DONE)
        return None
    return Failure(code="stalled", message=f"The {job.role} stopped without finishing, though asked again.")


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, BatonError):
        return Failure(code=error.code, message=str(error))
    # With no handler set up, Python would print the traceback to whoever ran the command.
    if logger.hasHandlers():
        logger.error("A turn failed unexpectedly", exc_info=error)
    return Failure(code="internal", message=f"Baton failed unexpectedly: {type(error).__name__}: {error}")
