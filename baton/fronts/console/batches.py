"""Lead lists: the upload and its preview, a batch's progress, and what is done to all its drafts."""

from typing import Annotated, Literal

from fastapi import Form, Query, Response
from fastapi.responses import StreamingResponse

from baton.batches.plan import Plan
from baton.batches.progress import Sweep
from baton.errors import BatonError, InvalidInput, Refused
from baton.fronts import spreadsheet
from baton.fronts.console import uploads
from baton.fronts.console.pages import Visit, Visiting, page_router
from baton.fronts.console.uploads import Order, Ordered
from baton.fronts.web.limits import MAX_UPLOAD_BYTES
from baton.review.senders import is_open_to

BATCHES_LISTED = 25
ROWS_A_PAGE = 50
TRIAL_ROWS = 5

Action = Literal["revise", "reject", "withdraw"]

router = page_router()


@router.get("/batches")
@router.get(uploads.PATH)
def batches(visit: Visiting) -> Response:
    return _batches(visit, Order())


@router.post(uploads.PATH)
def upload(visit: Visiting, order: Ordered) -> Response:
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
def progress(visit: Visiting, batch: str, after: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Response:
    return _progress(visit, batch, after)


@router.get("/batches/{batch}/results.csv")
def results(visit: Visiting, batch: str) -> Response:
    batch = visit.desk.show_batch(visit.user, batch).id
    return StreamingResponse(
        spreadsheet.batch_csv(visit.desk.batch_lines(visit.user, batch)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="batch-{batch}.csv"'},
    )


@router.post("/batches/{batch}/continue")
def carry_on(visit: Visiting, batch: str) -> Response:
    return visit.redirect(f"/batches/{visit.desk.continue_batch(visit.user, batch, wait=False).id}")


@router.post("/batches/{batch}/cancel")
def cancel(visit: Visiting, batch: str) -> Response:
    return visit.redirect(f"/batches/{visit.desk.cancel_batch(visit.user, batch).id}")


@router.post("/batches/{batch}")
def sweep(
    visit: Visiting, batch: str, action: Annotated[Action, Form()], note: Annotated[str, Form()] = ""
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


def _batches(visit: Visit, order: Order, problem: BatonError | None = None) -> Response:
    listed = visit.desk.batches(visit.user, BATCHES_LISTED)
    return visit.page(
        "batches.html", problem, listed=listed, max_bytes=MAX_UPLOAD_BYTES, **_form(visit, order)
    )


def _preview(visit: Visit, order: Order, plan: Plan | None, problem: BatonError | None = None) -> Response:
    sizes = {"shown": ROWS_A_PAGE, "trial": TRIAL_ROWS}
    return visit.page(
        "preview.html", problem, plan=plan, fields=uploads.COLUMNS, **sizes, **_form(visit, order)
    )


def _form(visit: Visit, order: Order) -> dict[str, object]:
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
