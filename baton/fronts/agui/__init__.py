"""`/agui`: Baton as an AG-UI agent, for CopilotKit, assistant-ui and the like. A review is an interrupt."""

import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from ag_ui.core import BaseEvent, RunAgentInput, RunErrorEvent
from fastapi import APIRouter, Depends, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent, format_sse_event

from baton.fronts.agui.run import Run
from baton.fronts.web import TheDesk, link, streams
from baton.fronts.web.auth import Caller
from baton.records import Failure

router = APIRouter(tags=["AG-UI"])


async def _run(body: RunAgentInput, request: Request, desk: TheDesk, user: Caller) -> Run:
    """Prepare the run, in a dependency, so that a user who may not chat is refused before the stream."""
    conversation = await desk.start_conversation(user, key=f"agui {body.thread_id}")
    streams.on_abort(request, _failed)
    return Run(desk, user, conversation, body, partial(link, request))


@router.post("/agui", response_class=EventSourceResponse)
async def run_agent(run: Annotated[Run, Depends(_run)]) -> AsyncIterator[ServerSentEvent]:
    """One run: a turn on the last message, or the decisions in `resume`."""
    async for event in run.events():
        yield ServerSentEvent(raw_data=_json(event))


def _failed(failure: Failure) -> bytes:
    return format_sse_event(data_str=_json(RunErrorEvent(code=failure.code, message=failure.message)))


def _json(event: BaseEvent) -> str:
    # Pydantic cannot write a lone surrogate, which an id that is echoed back may hold.
    return json.dumps(event.model_dump(by_alias=True))
