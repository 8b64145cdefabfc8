"""Reading and amending the facts behind a draft, or those in hand in a conversation."""

from fastapi import APIRouter
from pydantic import Field

from baton.fronts.api.schemas import Body
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.records import Research

router = APIRouter(tags=["Facts"])


class FactChanges(Body):
    """Facts are numbered from 1, as they stood before the change."""

    strike: list[int] = []
    correct: dict[int, str] = Field({}, description="From a fact's number to its new text.")
    add: list[str] = Field([], description="Facts on the user's own word.")
    paste: str | None = Field(None, description="A text whose best passages become facts.")


@router.get("/drafts/{ref}/facts")
async def get_draft_facts(ref: str, desk: TheDesk, user: Caller) -> Research:
    """The facts behind a draft, each with its quotes."""
    return await desk.facts(user, ref=ref)


@router.post("/drafts/{ref}/facts")
async def amend_draft_facts(ref: str, changes: FactChanges, desk: TheDesk, user: Caller) -> Research:
    """The text stays as it is. Its next version is written from the amended facts."""
    return await desk.facts(user, ref=ref, **dict(changes))


@router.get("/conversations/{id}/facts")
async def get_conversation_facts(id: str, desk: TheDesk, user: Caller) -> Research:
    """The facts in hand, for the conversation's owner."""
    return await desk.facts(user, conversation=id)


@router.post("/conversations/{id}/facts")
async def amend_conversation_facts(id: str, changes: FactChanges, desk: TheDesk, user: Caller) -> Research:
    """The conversation's next draft is written from the amended facts."""
    return await desk.facts(user, conversation=id, **dict(changes))
