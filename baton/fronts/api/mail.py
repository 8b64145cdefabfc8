"""Looking after mail: deliveries, the pause, what came in, and the suppression list."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from baton.delivery.holds import Pause
from baton.delivery.states import DeliveryReport, Resolution
from baton.delivery.suppression import Suppressing, Suppression
from baton.desk.inbound import Finding
from baton.fronts.api.paging import Number, Page, Paging, Search
from baton.fronts.api.schemas import Body
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.records import Draft, Received

router = APIRouter(tags=["Mail"])


class DeliveryFilters(Paging[str]):
    finished: bool = Field(False, description="Also those that were sent or cancelled.")


class DeliveryOutcome(Body):
    outcome: Resolution
    attempt: int = Field(description="The `attempts` that the person saw. A later attempt refuses this.")


class Reason(Body):
    reason: str = ""


class ReceivedFilters(Paging[Number]):
    everything: bool = Field(False, description="Also what holds no mail.")


class ReceivedOutcome(Body):
    outcome: Finding


class SuppressionFilters(Paging[str]):
    search: Search = Field("", description="Part of an address or a domain.")


class NewSuppressions(Reason):
    entries: list[str] = Field(description="Addresses or domains.")


class SuppressionEntry(Body):
    entry: str


@router.get("/deliveries")
async def list_deliveries(
    desk: TheDesk, user: Caller, wanted: Annotated[DeliveryFilters, Query()]
) -> Page[DeliveryReport]:
    """Those that need a person or are on their way, newest first. For reviewers."""
    return await Page[DeliveryReport].read(desk.deliveries, user, wanted=wanted, by="ref")


@router.post("/deliveries/{ref}/resolve")
async def resolve_delivery(ref: str, found: DeliveryOutcome, desk: TheDesk, user: Caller) -> Draft:
    """Says what became of an uncertain or failed delivery. `retry` tries it again before it returns."""
    return await desk.resolve_delivery(user, ref, found.outcome, attempt=found.attempt)


@router.get("/pause")
async def get_pause(desk: TheDesk, user: Caller) -> Pause:
    """Whether all mail is held, by whom and why."""
    return await desk.paused(user)


@router.post("/pause")
async def pause(desk: TheDesk, user: Caller, why: Reason | None = None) -> Pause:
    """Holds all mail that has not started to leave. Anyone on the team may."""
    return await desk.pause(user, why.reason if why else "")


@router.post("/pause/lift")
async def lift_pause(desk: TheDesk, user: Caller) -> Pause:
    """Lifts the pause, and the holds on senders. For reviewers."""
    return await desk.lift_pause(user)


@router.get("/received")
async def list_received(
    desk: TheDesk, user: Caller, wanted: Annotated[ReceivedFilters, Query()]
) -> Page[Received]:
    """What holds mail until someone has read it, newest first."""
    return await Page[Received].read(desk.received, user, wanted=wanted, by="id")


@router.get("/received/needs-attention")
async def list_needing_attention(
    desk: TheDesk, user: Caller, wanted: Annotated[Paging[Number], Query()]
) -> Page[Received]:
    """Replies that have no answer yet, and mail that holds ours until it is read. Newest first."""
    return await Page[Received].read(desk.needs_attention, user, wanted=wanted, by="id")


@router.get("/received/{id}")
async def get_received(id: int, desk: TheDesk, user: Caller) -> Received:
    """Fetching it does not mark it as read."""
    return await desk.show_received(user, id)


@router.post("/received/{id}/resolve")
async def resolve_received(id: int, found: ReceivedOutcome, desk: TheDesk, user: Caller) -> Received:
    """`read` lets mail go, `dismiss` says that it needs no answer, and an admin may `undo` its effects."""
    return await desk.resolve_received(user, id, found.outcome)


@router.get("/suppressions")
async def list_suppressions(
    desk: TheDesk, user: Caller, wanted: Annotated[SuppressionFilters, Query()]
) -> Page[Suppression]:
    """Who is never written to, oldest first."""
    return await Page[Suppression].read(desk.suppressions, user, wanted=wanted)


@router.post("/suppressions")
async def suppress(new: NewSuppressions, desk: TheDesk, user: Caller) -> Suppressing:
    """Adds all of the entries or, if one is neither an address nor a domain, none."""
    return await desk.suppress(user, new.entries, new.reason)


@router.post("/suppressions/remove")
async def unsuppress(named: SuppressionEntry, desk: TheDesk, user: Caller) -> Suppression:
    """For admins. Refused for a person who unsubscribed or was forgotten."""
    return await desk.unsuppress(user, named.entry)
