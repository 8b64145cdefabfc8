"""Lead lists: previewing and starting one, following it, and acting on all of its drafts."""

import base64
import csv
import io
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from baton.batches.plan import Plan
from baton.batches.progress import Batch, BatchLine, Sweep
from baton.batches.sheets import Upload
from baton.batches.sweeps import Action, Reach, Scope
from baton.errors import InvalidInput
from baton.fronts.api.headers import Locate
from baton.fronts.api.paging import Number, Page, Paging
from baton.fronts.api.schemas import Body, Instructions
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import Caller
from baton.records import Control

router = APIRouter(tags=["Batches"])


class NewLead(Body):
    email: str
    name: str | None = None
    title: str | None = None
    company: str | None = None
    website: str | None = None
    notes: str | None = None


class BatchLimit(Body):
    limit: int | None = Field(None, description="Queue at most this many rows, as a trial.")


class NewBatch(Instructions, BatchLimit):
    """The list is either `rows` or `file_base64`."""

    name: str = Field("The list", description="What to call it.")
    rows: list[NewLead] | None = None
    file_base64: str | None = Field(None, description="The content of a CSV file or an xlsx workbook.")
    columns: dict[str, str] | None = Field(None, description="For a file: from a field to its header.")
    encoding: str | None = Field(None, description="For a CSV file. By default it is guessed.")
    skip_poor_fit: bool = False
    skip_contacted: bool = Field(False, description="Leave out whoever has a draft or a mail from anyone.")


class RowChange(Body):
    """Empty, it tries the row again."""

    email: str | None = None
    website: str | None = None
    text: str | None = Field(None, description="About the company, to write from in place of its site.")
    anyway: bool = Field(False, description="Write although they have a draft or a mail.")


class BatchScope(Body):
    scope: Scope = Field(
        "all", description="`own`: not the drafts of another list. `unrevised`: those whose revision failed."
    )


class BatchNote(BatchScope):
    note: str | None = None


class BatchRevision(BatchScope):
    note: str = Field(description="What the writer should change in each draft.")
    control: Control | None = None


def _arguments(asked: NewBatch) -> dict[str, Any]:
    """The desk's arguments. It is given the list's content, and so has no path to open."""
    options = asked.model_dump(exclude={"name", "rows", "file_base64"})
    return options | {"file": Upload(asked.name, _content(asked))}


def _content(asked: NewBatch) -> bytes:
    if (asked.rows is None) == (asked.file_base64 is None):
        raise InvalidInput("Give the list once: as `rows`, or as `file_base64`.")
    if asked.rows is not None:
        table = csv.DictWriter(text := io.StringIO(), list(NewLead.model_fields), quoting=csv.QUOTE_ALL)
        table.writeheader()
        table.writerows(map(dict, asked.rows))
        return text.getvalue().encode(errors="replace")
    try:
        return base64.b64decode("".join((asked.file_base64 or "").split()), validate=True)
    except ValueError as error:
        raise InvalidInput("`file_base64` must be the file's content in base64, and not its path.") from error


@router.post("/batches/preview")
async def preview_batch(asked: NewBatch, desk: TheDesk, user: Caller) -> Plan:
    """The rows, and what running them is likely to cost. Nothing is stored or fetched."""
    return await desk.preview_batch(user, **_arguments(asked))


@router.post("/batches", status_code=202)
async def start_batch(asked: NewBatch, desk: TheDesk, user: Caller, locate: Locate) -> Batch:
    """Queues a draft for each row. The same rows, sender and goal are the same batch, so a retry is safe."""
    batch = await desk.batch(user, **_arguments(asked), wait=False)
    locate(f"batches/{batch.id}")
    return batch


@router.get("/batches")
async def list_batches(desk: TheDesk, user: Caller, wanted: Annotated[Paging[str], Query()]) -> Page[Batch]:
    """Newest first. Reviewers see every batch, and operators their own."""
    return await Page[Batch].read(desk.batches, user, wanted=wanted)


@router.get("/batches/{id}")
async def get_batch(id: str, desk: TheDesk, user: Caller) -> Batch:
    """Poll it until it has `ended`."""
    return await desk.show_batch(user, id)


@router.get("/batches/{id}/rows")
async def list_batch_rows(
    id: str, desk: TheDesk, user: Caller, wanted: Annotated[Paging[Number], Query()]
) -> Page[BatchLine]:
    """In the list's order, each with the newest version of its draft."""
    return await Page[BatchLine].read(desk.batch_rows, user, id, wanted=wanted, by="number")


@router.post("/batches/{id}/rows/{number}", status_code=202)
async def mend_batch_row(
    id: str, number: int, desk: TheDesk, user: Caller, asked: RowChange | None = None
) -> Batch:
    """Queues a skipped or failed row, with what it lacked. Its `remedies` say what would help."""
    return await desk.mend_row(user, id, number, **dict(asked or RowChange()), wait=False)


@router.get("/batches/{id}/reach")
async def preview_sweep(id: str, action: Action, desk: TheDesk, user: Caller) -> Reach:
    """What `revise`, `reject` or `withdraw` would touch, on other lists too."""
    return await desk.preview_sweep(user, id, action)


@router.post("/batches/{id}/continue", status_code=202)
async def continue_batch(id: str, desk: TheDesk, user: Caller, asked: BatchLimit | None = None) -> Batch:
    """Queues what is left: rows not yet tried, then those that failed or were cancelled."""
    return await desk.continue_batch(user, id, limit=asked.limit if asked else None, wait=False)


@router.post("/batches/{id}/cancel")
async def cancel_batch(id: str, desk: TheDesk, user: Caller) -> Batch:
    """Ends every turn of it that has not ended. Its drafts stay."""
    return await desk.cancel_batch(user, id)


@router.post("/batches/{id}/revise", status_code=202)
async def revise_batch(id: str, asked: BatchRevision, desk: TheDesk, user: Caller) -> Sweep:
    """Sends each draft back to the writer."""
    return await desk.revise_batch(user, id, asked.note, control=asked.control, scope=asked.scope, wait=False)


@router.post("/batches/{id}/reject")
async def reject_batch(id: str, desk: TheDesk, user: Caller, asked: BatchNote | None = None) -> Sweep:
    """Rejects each draft that waits. There is no such route to approve."""
    return await desk.reject_batch(user, id, **dict(asked or BatchNote()))


@router.post("/batches/{id}/withdraw")
async def withdraw_batch(id: str, desk: TheDesk, user: Caller, asked: BatchScope | None = None) -> Sweep:
    """Closes each review, and stops each message that has not left."""
    return await desk.withdraw_batch(user, id, **dict(asked or BatchScope()))
