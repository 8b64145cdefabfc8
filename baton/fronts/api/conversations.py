"""Conversations, their turns, and their log as server-sent events."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BeforeValidator, Field

from baton.desk.poller import Writing
from baton.errors import InvalidInput
from baton.fronts.api.schemas import Conversation, NewMessage
from baton.fronts.web import TheDesk, link
from baton.fronts.web.auth import Caller
from baton.records import Event, Turn

Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="Sent again, it gives the first result."),
]

router = APIRouter(tags=["Conversations"])

MAX_SEQ = 2**31 - 1

Seq = Annotated[Annotated[int, Field(ge=0, le=MAX_SEQ)] | None, BeforeValidator(lambda text: text or None)]

stream_router = APIRouter(tags=["Conversations"])


@router.post("/conversations", status_code=201)
async def start_conversation(desk: TheDesk, user: Caller, key: Key = None) -> Conversation:
    """Only the user who starts a conversation can speak in it."""
    return Conversation(id=await desk.start_conversation(user, f"api {key}" if key else None))


@router.post("/conversations/{id}/messages", status_code=202)
async def post_message(
    id: str,
    message: NewMessage,
    request: Request,
    response: Response,
    desk: TheDesk,
    user: Caller,
    key: Key = None,
) -> Turn:
    """Returns the turn at once. Follow it in the conversation's events, or poll its `Location`."""
    turn = await desk.chat(
        user,
        message.text,
        id,
        language=message.language,
        fresh=message.fresh,
        control=message.control,
        key=f"api {key}" if key else None,
        wait=False,
    )
    if turn.conversation != id:
        raise InvalidInput(f"That Idempotency-Key was used in conversation {turn.conversation}. Use another.")
    response.headers["Location"] = link(request, f"/api/turns/{turn.id}")
    return turn


@router.get("/turns/{id}")
async def get_turn(id: str, desk: TheDesk, user: Caller) -> Turn:
    """The turn as it stands, with its drafts once it has ended."""
    return await desk.turn(user, id)


@router.post("/turns/{id}/cancel")
async def cancel_turn(id: str, desk: TheDesk, user: Caller) -> Turn:
    """Ends the turn now, and no review opens. A turn that has ended is returned as it is."""
    return await desk.cancel(user, id)


async def _resume_after(
    id: str,
    desk: TheDesk,
    user: Caller,
    last: Annotated[Seq, Header(alias="Last-Event-ID", description="The last `seq` already seen.")] = None,
    after: Annotated[Seq, Query(description="The same, for a client that cannot set the header.")] = None,
) -> int:
    """The `seq` to resume after, checked before the stream starts, while a status can still be sent."""
    seen = (after or 0) if last is None else last
    from_there = await desk.timeline(user, id, after=seen - 1 if seen else MAX_SEQ)
    if seen and not from_there:
        raise InvalidInput(f"Conversation {id} has no event {seen} to resume from. Start again from 0.")
    return seen


@stream_router.get("/conversations/{id}/events", response_class=EventSourceResponse)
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
