"""The screens for lead lists: upload, preview, progress, and actions on all of a batch's drafts.

The preview's form carries the file back, so no server has to keep it.
"""

import base64
import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Form, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import FormData, UploadFile

from baton.batches.layout import Layout
from baton.batches.mending import Mend
from baton.batches.plan import Plan
from baton.batches.progress import Outcome, Sweep
from baton.batches.sheets import Upload
from baton.batches.sweeps import Action, Scope
from baton.batches.table import FIELDS
from baton.errors import BatonError, InvalidInput, NotFound, Refused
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

Typed = Annotated[str, Form()]
RowNumber = Annotated[int, Path(ge=1, le=10**9)]

router = page_router()


@dataclass(frozen=True)
class UploadForm:
    """What the form says. `typed` holds the columns that were named, by field.

    `previewed` is the `digest` of the form that the last preview was made from.
    """

    file: Upload | None = None
    goal: str = ""
    sender: str = ""
    typed: dict[str, str] = field(default_factory=dict)
    step: str = "preview"
    encoding: str = ""
    write_again: bool = False
    previewed: str = ""

    @property
    def digest(self) -> str:
        asked = [self.goal.split(), self.sender, self.typed, self.encoding, self.write_again]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()

    @property
    def options(self) -> dict[str, Any]:
        asked = {"columns": self.columns, "encoding": self.encoding, "goal": self.goal, "sender": self.sender}
        return asked | {"skip_contacted": not self.write_again}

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
            bool(_text(form, "write_again")),
            _text(form, "previewed"),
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
def batches(visit: CurrentVisit, after: str | None = None) -> Response:
    return _batches(visit, UploadForm(), after=after)


@router.post(UPLOAD_PATH)
def upload(visit: CurrentVisit, order: Submitted) -> Response:
    desk, user, file = visit.desk, visit.user, order.file
    if file is None:
        return _batches(visit, order, InvalidInput("Choose a CSV or xlsx file."))
    is_start = order.step in ("try", "all")
    has_changed = is_start and order.previewed not in ("", order.digest)
    try:
        if has_changed or not is_start:
            return _preview(
                visit, order, desk.preview_batch(user, file, **order.options), changed=has_changed
            )
        limit = TRIAL_ROWS if order.step == "try" else None
        batch = desk.batch(user, file, **order.options, limit=limit, wait=False)
    except (InvalidInput, Refused) as error:
        is_settled_there = error.code in ("ambiguous_columns", "unknown_encoding")
        if is_settled_there or order.typed or order.encoding or order.previewed:
            return _preview(visit, order, None, error)
        return _batches(visit, order, error)
    return visit.redirect(f"/batches/{batch.id}")


@router.get("/batches/{batch}")
def progress(
    visit: CurrentVisit,
    batch: str,
    after: Annotated[int, Query(ge=0, le=10**9)] = 0,
    outcome: Outcome | None = None,
) -> Response:
    return _progress(visit, batch, after, outcome)


@router.get("/batches/{batch}/rows/{number}")
def row(visit: CurrentVisit, batch: str, number: RowNumber) -> Response:
    return _row(visit, batch, number, Mend())


@router.post("/batches/{batch}/rows/{number}")
def mend(
    visit: CurrentVisit,
    batch: str,
    number: RowNumber,
    email: Typed = "",
    website: Typed = "",
    text: Typed = "",
    anyway: Annotated[bool, Form()] = False,
) -> Response:
    change = Mend(email=email.strip(), website=website.strip(), text=text.strip(), anyway=anyway)
    try:
        found = visit.desk.mend_row(visit.user, batch, number, **dict(change), wait=False)
    except (InvalidInput, Refused) as error:
        return _row(visit, batch, number, change, error)
    return visit.redirect(f"/batches/{found.id}", after=(number - 1) // ROWS_A_PAGE * ROWS_A_PAGE)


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


@router.get("/batches/{batch}/confirm")
def confirm(visit: CurrentVisit, batch: str, action: Action) -> Response:
    return _confirm(visit, batch, action)


@router.post("/batches/{batch}")
def sweep(
    visit: CurrentVisit,
    batch: str,
    action: Annotated[Action, Form()],
    note: Annotated[str, Form()] = "",
    scope: Annotated[Scope, Form()] = "all",
) -> Response:
    try:
        return _progress(visit, batch, action=action, swept=_sweep(visit, batch, action, note, scope))
    except (InvalidInput, Refused) as error:
        return _confirm(visit, batch, action, note, error)


def _sweep(visit: Visit, batch: str, action: Action, note: str, scope: Scope) -> Sweep:
    if action == "revise":
        return visit.desk.revise_batch(visit.user, batch, note, scope=scope, wait=False)
    if action == "reject":
        return visit.desk.reject_batch(visit.user, batch, note, scope=scope)
    return visit.desk.withdraw_batch(visit.user, batch, scope=scope)


def _confirm(
    visit: Visit, batch: str, action: Action, note: str = "", problem: BatonError | None = None
) -> Response:
    return visit.page(
        "sweep.html", problem, reach=visit.desk.preview_sweep(visit.user, batch, action), note=note
    )


def _row(visit: Visit, batch: str, number: int, typed: Mend, problem: BatonError | None = None) -> Response:
    found = visit.desk.show_batch(visit.user, batch)
    if not (rows := visit.desk.batch_rows(visit.user, batch, after=number - 1, limit=1)):
        raise NotFound(f"Batch {found.id} has no row {number}.")
    if not problem and (found.owner != visit.user.name or "email" not in rows[0].remedies):
        return visit.redirect(f"/batches/{found.id}")
    return visit.page("row.html", problem, batch=found, row=rows[0], typed=typed)


def _batches(
    visit: Visit, order: UploadForm, problem: BatonError | None = None, after: str | None = None
) -> Response:
    listed = visit.desk.batches(visit.user, BATCHES_LISTED + 1, after=after)
    context = {
        "listed": listed[:BATCHES_LISTED],
        "after": after,
        "more": len(listed) > BATCHES_LISTED,
        "max_bytes": MAX_UPLOAD_BYTES,
    }
    return visit.page("batches.html", problem, **context, **_form_context(visit, order))


def _preview(
    visit: Visit,
    order: UploadForm,
    plan: Plan | None,
    problem: BatonError | None = None,
    changed: bool = False,
) -> Response:
    context = {
        "plan": plan,
        "changed": changed,
        "layout": _layout(visit, order),
        "fields": FIELDS,
        "shown": ROWS_A_PAGE,
        "trial": TRIAL_ROWS,
    }
    return visit.page("preview.html", problem, **context, **_form_context(visit, order))


def _layout(visit: Visit, order: UploadForm) -> Layout:
    """Empty for a file that cannot be read, of which the preview has already said why."""
    with suppress(InvalidInput):
        if order.file:
            return visit.desk.batch_layout(
                visit.user, order.file, columns=order.columns, encoding=order.encoding
            )
    return Layout(sheets=[], columns=[])


def _form_context(visit: Visit, order: UploadForm) -> dict[str, object]:
    senders = visit.desk.settings.senders.items()
    usable = {key: one for key, one in senders if is_open_to(one, visit.user)}
    return {"order": order, "senders": usable}


def _progress(
    visit: Visit, batch: str, after: int = 0, outcome: Outcome | None = None, **view: object
) -> Response:
    # The batch is read first: if it has ended the page stops updating, so its rows must be no older.
    found = visit.desk.show_batch(visit.user, batch)
    rows = visit.desk.batch_rows(visit.user, batch, after=after, limit=ROWS_A_PAGE + 1, outcome=outcome)
    context = {
        "batch": found,
        "rows": rows[:ROWS_A_PAGE],
        "after": after,
        "more": len(rows) > ROWS_A_PAGE,
        "page_rows": ROWS_A_PAGE,
        "swept": None,
        "only": outcome,
    }
    return visit.page("batch.html", **(context | view))
