"""A conversation's log as server-sent events."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BeforeValidator, Field

from baton.desk.streaming import Writing
from baton.errors import InvalidInput
from baton.fronts.web import Caller, TheDesk
from baton.records import Event

MAX_SEQ = 2**31 - 1

Seq = Annotated[Annotated[int, Field(ge=0, le=MAX_SEQ)] | None, BeforeValidator(lambda text: text or None)]

router = APIRouter(tags=["Conversations"])


async def _resume_after(
    id: str,
    desk: TheDesk,
    user: Caller,
    last: Annotated[Seq, Header(alias="Last-Event-ID", description="The last `seq` already seen.")] = None,
    after: Annotated[Seq, Query(description="The same, for a client that cannot set the header.")] = None,
) -> int:
    """A dependency, because once the stream has started it is too late for a status code."""
    seen = (after or 0) if last is None else last
    from_there = await desk.timeline(user, id, after=seen - 1 if seen else MAX_SEQ)
    if seen and not from_there:
        raise InvalidInput(f"Conversation {id} has no event {seen} to resume from. Start again from 0.")
    return seen


@router.get("/conversations/{id}/events", response_class=EventSourceResponse)
async def stream_events(
    id: str, desk: TheDesk, user: Caller, after: Annotated[int, Depends(_resume_after)]
) -> AsyncIterator[Event | Writing | ServerSentEvent]:
    """Server-sent events, past and then live. `id` is the event's `seq`, and `data` the Event.

    Between them, events named `writing` carry a Writing: the draft so far. They have no `id`.
    """
    async with aclosing(desk.watch(user, id, after)) as items:
        async for item in items:
            if isinstance(item, Event):
                yield ServerSentEvent(id=str(item.seq), data=item)
            else:
                yield ServerSentEvent(event="writing", data=item)
