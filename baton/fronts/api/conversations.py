"""Conversations and their turns."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from baton.errors import InvalidInput
from baton.fronts.api.bodies import Conversation, NewMessage
from baton.fronts.web import Caller, TheDesk, link
from baton.records import Turn

Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="Sent again, it gives the first result."),
]

router = APIRouter(tags=["Conversations"])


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
