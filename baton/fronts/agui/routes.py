"""/agui."""

import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from ag_ui.core import RunAgentInput
from fastapi import APIRouter, Depends, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from baton.fronts.agui.run import Run
from baton.fronts.web import Caller, TheDesk, link

router = APIRouter(tags=["AG-UI"])


async def _run(body: RunAgentInput, request: Request, desk: TheDesk, user: Caller) -> Run:
    """A dependency, so that someone who may not chat at all is refused before the stream starts."""
    conversation = await desk.start_conversation(user, key=f"agui {body.thread_id}")
    return Run(desk, user, conversation, body, partial(link, request))


@router.post("/agui", response_class=EventSourceResponse)
async def run_agent(run: Annotated[Run, Depends(_run)]) -> AsyncIterator[ServerSentEvent]:
    """One run: a turn on the last message, or the decisions in `resume`."""
    async for event in run.events():
        # Pydantic cannot write a lone surrogate, which an id that is echoed back may hold.
        yield ServerSentEvent(raw_data=json.dumps(event.model_dump(by_alias=True)))
