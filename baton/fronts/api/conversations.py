"""Conversations, their turns, and their log as server-sent events."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BeforeValidator, Field

from baton.desk.poller import Writing
from baton.errors import InvalidInput
from baton.fronts.api.headers import Key, Locate
from baton.fronts.api.paging import MAX_NUMBER, Number, Page, Paging, Search
from baton.fronts.api.schemas import Conversation, ConversationSummary, NewMessage
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.records import Event, Turn

router = APIRouter(tags=["Conversations"])
released = APIRouter(tags=["Conversations"])
stream_router = APIRouter(tags=["Conversations"])

Seq = Annotated[Number | None, BeforeValidator(lambda text: text or None)]


class ConversationFilters(Paging[str]):
    search: Search = Field("", description="Words of its messages, its company or its drafts.")


class TimelineFilters(Paging[Number]):
    full: bool = Field(False, description="Add each step's input and output to its `data`.")


@released.post("/conversations", status_code=201)
async def start_conversation(desk: TheDesk, user: Caller, key: Key) -> Conversation:
    """Only the user who starts a conversation can speak in it."""
    return Conversation(id=await desk.start_conversation(user, key))


@released.post("/conversations/{id}/messages", status_code=202)
async def post_message(
    id: str, message: NewMessage, desk: TheDesk, user: Caller, locate: Locate, key: Key
) -> Turn:
    """Returns the turn at once. Follow it in the conversation's events, or poll its `Location`."""
    turn = await desk.chat(
        user,
        message.text,
        id,
        language=message.language,
        fresh=message.fresh,
        control=message.control,
        key=key,
        wait=False,
    )
    if turn.conversation != id:
        raise InvalidInput(f"That Idempotency-Key was used in conversation {turn.conversation}. Use another.")
    locate(f"turns/{turn.id}")
    return turn


@released.get("/turns/{id}")
async def get_turn(id: str, desk: TheDesk, user: Caller) -> Turn:
    """The turn as it stands, with its drafts once it has ended."""
    return await desk.turn(user, id)


@released.post("/turns/{id}/cancel")
async def cancel_turn(id: str, desk: TheDesk, user: Caller) -> Turn:
    """Ends the turn now, and no review opens. A turn that has ended is returned as it is."""
    return await desk.cancel(user, id)


@router.post("/turns/{id}/retry", status_code=202)
async def retry_turn(id: str, desk: TheDesk, user: Caller, locate: Locate) -> Turn:
    """Queues a failed turn to go on from its last good step. One that is open or done is left as it is."""
    turn = await desk.retry(user, id, wait=False)
    locate(f"turns/{turn.id}")
    return turn


@router.get("/conversations")
async def list_conversations(
    desk: TheDesk, user: Caller, wanted: Annotated[ConversationFilters, Query()]
) -> Page[ConversationSummary]:
    """The user's own that have a message, the one last active first."""
    return await Page[ConversationSummary].read(desk.conversations, user, wanted=wanted)


@router.get("/conversations/{id}/timeline")
async def list_events(
    id: str, desk: TheDesk, user: Caller, wanted: Annotated[TimelineFilters, Query()]
) -> Page[Event]:
    """The events so far, oldest first, for a client that does not stream."""
    return await Page[Event].read(desk.timeline, user, id, wanted=wanted, by="seq")


async def _resume_after(
    id: str,
    desk: TheDesk,
    user: Caller,
    last: Annotated[Seq, Header(alias="Last-Event-ID", description="The last `seq` already seen.")] = None,
    after: Annotated[Seq, Query(description="The same, for a client that cannot set the header.")] = None,
) -> int:
    """The `seq` to resume after, checked before the stream starts, while a status can still be sent."""
    seen = (after or 0) if last is None else last
    from_there = await desk.timeline(user, id, after=seen - 1 if seen else MAX_NUMBER, limit=1)
    if seen and not from_there:
        raise InvalidInput(f"Conversation {id} has no event {seen} to resume from. Start again from 0.")
    return seen


@stream_router.get("/conversations/{id}/events", response_class=EventSourceResponse)
async def stream_events(
    id: str, desk: TheDesk, user: Caller, after: Annotated[int, Depends(_resume_after)]
) -> AsyncIterator[Event | Writing | ServerSentEvent]:
    """Server-sent events, past and then live. `id` is the event's `seq`, and `data` the Event.

    Between them, events named `writing` carry a Writing: the draft so far. They have no `id`.
    A comment is sent after every 15 idle seconds.
    """
    async with aclosing(desk.watch(user, id, after)) as items:
        async for item in items:
            if isinstance(item, Event):
                yield ServerSentEvent(id=str(item.seq), data=item)
            else:
                yield ServerSentEvent(event="writing", data=item)
