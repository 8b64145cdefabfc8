"""The screens for lead lists: upload, preview, progress, and actions on all of a batch's drafts.

The preview's form carries the file back, so no server has to keep it.
"""

import base64
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import FormData, UploadFile

from baton.batches.plan import Plan
from baton.batches.progress import Sweep
from baton.batches.sheets import Upload
from baton.batches.table import FIELDS
from baton.errors import BatonError, InvalidInput, Refused
from baton.fronts import spreadsheet
from baton.fronts.console.pages import CurrentVisit, Visit, page_router
from baton.fronts.web import cookies
from baton.fronts.web.auth import Caller
from baton.fronts.web.limits import MAX_UPLOAD_BYTES, UPLOAD_TOO_LARGE
from baton.review.senders import is_open_to

UPLOAD_PATH = "/batches/new"
COLUMNS = (*FIELDS, "sheet")
NO_COLUMN = "-"

BATCHES_LISTED = 25
ROWS_A_PAGE = 50
TRIAL_ROWS = 5

Action = Literal["revise", "reject", "withdraw"]

router = page_router()


@dataclass(frozen=True)
class UploadForm:
    """What the form says. `typed` holds the columns that were named, by field."""

    file: Upload | None = None
    goal: str = ""
    sender: str = ""
    typed: dict[str, str] = field(default_factory=dict)
    step: str = "preview"
    encoding: str = ""

    @property
    def columns(self) -> dict[str, str]:
        return {name: "" if header == NO_COLUMN else header for name, header in self.typed.items()}

    @property
    def carried(self) -> str:
        return base64.b64encode(self.file.data).decode() if self.file else ""


async def _read_form(request: Request, _: Caller) -> UploadForm:
    """Read the form after the caller is known. FastAPI would read a declared one first, for anyone."""
    form = await cookies.form(request)
    try:
        typed = {name: header for name in COLUMNS if (header := _text(form, f"column-{name}"))}
        return UploadForm(
            await _file(form),
            _text(form, "goal"),
            _text(form, "sender"),
            typed,
            _text(form, "step"),
            _text(form, "encoding"),
        )
    finally:
        await form.close()


Submitted = Annotated[UploadForm, Depends(_read_form)]


async def _file(form: FormData) -> Upload | None:
    if isinstance(chosen := form.get("file"), UploadFile) and chosen.filename:
        file = Upload(chosen.filename, await chosen.read())
    elif carried := _text(form, "carried"):
        file = Upload(_text(form, "name"), _decoded(carried))
    else:
        return None
    if len(file.data) > MAX_UPLOAD_BYTES:
        raise InvalidInput(UPLOAD_TOO_LARGE)
    return file


def _decoded(carried: str) -> bytes:
    try:
        return base64.b64decode(carried, validate=True)
    except ValueError as error:
        raise InvalidInput("The file did not come back whole. Choose it again.") from error


def _text(form: FormData, name: str) -> str:
    return value.strip() if isinstance(value := form.get(name), str) else ""


@router.get("/batches")
@router.get(UPLOAD_PATH)
def batches(visit: CurrentVisit) -> Response:
    return _batches(visit, UploadForm())


@router.post(UPLOAD_PATH)
def upload(visit: CurrentVisit, order: Submitted) -> Response:
    desk, user, file = visit.desk, visit.user, order.file
    if file is None:
        return _batches(visit, order, InvalidInput("Choose a CSV or xlsx file."))
    goal, sender, columns, encoding = order.goal, order.sender, order.columns, order.encoding
    try:
        if order.step not in ("try", "all"):
            return _preview(
                visit,
                order,
                desk.preview_batch(user, file, columns=columns, encoding=encoding, goal=goal, sender=sender),
            )
        limit = TRIAL_ROWS if order.step == "try" else None
        batch = desk.batch(
            user, file, columns=columns, encoding=encoding, goal=goal, sender=sender, limit=limit, wait=False
        )
    except (InvalidInput, Refused) as error:
        if error.code in ("ambiguous_columns", "unknown_encoding") or order.typed or encoding:
            return _preview(visit, order, None, error)
        return _batches(visit, order, error)
    return visit.redirect(f"/batches/{batch.id}")


@router.get("/batches/{batch}")
def progress(visit: CurrentVisit, batch: str, after: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Response:
    return _progress(visit, batch, after)


@router.get("/batches/{batch}/results.csv")
def results(visit: CurrentVisit, batch: str) -> Response:
    batch = visit.desk.show_batch(visit.user, batch).id
    return StreamingResponse(
        spreadsheet.batch_csv(visit.desk.batch_lines(visit.user, batch)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="batch-{batch}.csv"'},
    )


@router.post("/batches/{batch}/continue")
def continue_batch(visit: CurrentVisit, batch: str) -> Response:
    return visit.redirect(f"/batches/{visit.desk.continue_batch(visit.user, batch, wait=False).id}")


@router.post("/batches/{batch}/cancel")
def cancel(visit: CurrentVisit, batch: str) -> Response:
    return visit.redirect(f"/batches/{visit.desk.cancel_batch(visit.user, batch).id}")


@router.post("/batches/{batch}")
def sweep(
    visit: CurrentVisit, batch: str, action: Annotated[Action, Form()], note: Annotated[str, Form()] = ""
) -> Response:
    try:
        return _progress(visit, batch, action=action, swept=_sweep(visit, batch, action, note))
    except (InvalidInput, Refused) as error:
        return _progress(visit, batch, problem=error, note=note)


def _sweep(visit: Visit, batch: str, action: Action, note: str) -> Sweep:
    if action == "revise":
        return visit.desk.revise_batch(visit.user, batch, note, wait=False)
    if action == "reject":
        return visit.desk.reject_batch(visit.user, batch, note)
    return visit.desk.withdraw_batch(visit.user, batch)


def _batches(visit: Visit, order: UploadForm, problem: BatonError | None = None) -> Response:
    listed = visit.desk.batches(visit.user, BATCHES_LISTED)
    return visit.page(
        "batches.html", problem, listed=listed, max_bytes=MAX_UPLOAD_BYTES, **_form_context(visit, order)
    )


def _preview(
    visit: Visit, order: UploadForm, plan: Plan | None, problem: BatonError | None = None
) -> Response:
    sizes = {"shown": ROWS_A_PAGE, "trial": TRIAL_ROWS}
    return visit.page(
        "preview.html", problem, plan=plan, fields=COLUMNS, **sizes, **_form_context(visit, order)
    )


def _form_context(visit: Visit, order: UploadForm) -> dict[str, object]:
    senders = visit.desk.settings.senders.items()
    usable = {key: one for key, one in senders if is_open_to(one, visit.user)}
    return {"order": order, "senders": usable}


def _progress(
    visit: Visit, batch: str, after: int = 0, problem: BatonError | None = None, **view: object
) -> Response:
    # The batch is read first: if it has ended the page stops updating, so its rows must be no older.
    found = visit.desk.show_batch(visit.user, batch)
    rows = visit.desk.batch_rows(visit.user, batch, after=after, limit=ROWS_A_PAGE + 1)
    context = {
        "batch": found,
        "rows": rows[:ROWS_A_PAGE],
        "after": after,
        "more": len(rows) > ROWS_A_PAGE,
        "page_rows": ROWS_A_PAGE,
        "swept": None,
        "note": "",
    }
    return visit.page("batch.html", problem, **(context | view))
