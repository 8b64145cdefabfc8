"""Asking for follow-ups and answers."""

from fastapi import APIRouter
from pydantic import Field

from baton.fronts.api.headers import Locate
from baton.fronts.api.schemas import Body
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.records import Control, Turn

router = APIRouter(tags=["Contacts"])


class NextMail(Body):
    address: str = Field(description="Whom we wrote to. For an answer, also a colleague who replied.")
    note: str | None = Field(None, description="The user's own words on what it should say, such as a price.")
    control: Control | None = Field(None, description="By default, the server's setting.")


@router.post("/follow-ups", status_code=202)
async def follow_up(asked: NextMail, desk: TheDesk, user: Caller, locate: Locate) -> Turn:
    """Starts a follow-up to the last mail to an address, and returns the turn at once."""
    turn = await desk.follow_up(user, asked.address, note=asked.note, control=asked.control, wait=False)
    locate(f"turns/{turn.id}")
    return turn


@router.post("/follow-ups/due", status_code=202)
async def follow_up_due(desk: TheDesk, user: Caller) -> list[Turn]:
    """Queues the follow-ups that `follow_up_days` has made due, as a worker does by itself."""
    return await desk.follow_up_due(user, wait=False)


@router.post("/answers", status_code=202)
async def answer(asked: NextMail, desk: TheDesk, user: Caller, locate: Locate) -> Turn:
    """Starts an answer to their latest reply, and returns the turn at once."""
    turn = await desk.answer(user, asked.address, note=asked.note, control=asked.control, wait=False)
    locate(f"turns/{turn.id}")
    return turn
