"""The report of what was spent on models."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from baton.desk.usage import BREAKDOWNS, UsageReport
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.persistence.usage import Breakdown

router = APIRouter(tags=["Usage"])


class UsageFilters(BaseModel):
    by: list[Breakdown] = Field(list(BREAKDOWNS), description="Repeat it for several.")
    since: str | None = Field(None, description="The first day, in UTC, such as 2031-01-31.")
    until: str | None = Field(None, description="The last day.")
    batch: str | None = None


@router.get("/usage")
async def get_usage(desk: TheDesk, user: Caller, wanted: Annotated[UsageFilters, Query()]) -> UsageReport:
    """The user's model calls and how their drafts fared, or everyone's for an admin."""
    return await desk.usage(user, **dict(wanted))
