"""Listing, keeping and deleting preferences for how notes are written."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from baton.fronts.api.paging import Page, Paging
from baton.fronts.api.schemas import Body
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.review.preferences import Preference

router = APIRouter(tags=["Preferences"])


class PreferenceFilters(Paging[str]):
    sender: str | None = None
    company: str | None = Field(None, description="Its domain.")


class NewPreference(Body):
    text: str
    sender: str | None = Field(None, description="With no company either, the default sender.")
    company: str | None = Field(None, description="Its domain.")


@router.get("/preferences")
async def list_preferences(
    desk: TheDesk, user: Caller, wanted: Annotated[PreferenceFilters, Query()]
) -> Page[Preference]:
    """Newest first."""
    return await Page[Preference].read(desk.preferences, user, wanted=wanted)


@router.post("/preferences", status_code=201)
async def remember(new: NewPreference, desk: TheDesk, user: Caller) -> Preference:
    """Saying the same again gives the one that is there."""
    return await desk.remember(user, new.text, sender=new.sender, company=new.company)


@router.post("/preferences/{id}/delete")
async def delete_preference(id: str, desk: TheDesk, user: Caller) -> Preference:
    """For its author, or a reviewer."""
    return await desk.delete_preference(user, id)
