"""The suppression list, for an admin to search, add to, import into and remove from."""

import re
from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.datastructures import UploadFile

from baton.batches.sheets import Upload
from baton.batches.suppressions import Imported
from baton.errors import BatonError, InvalidInput
from baton.fronts.console.pages import Visit, page_router
from baton.fronts.console.setup import AdminVisit, Text
from baton.fronts.web import cookies
from baton.fronts.web.limits import MAX_UPLOAD_BYTES, UPLOAD_TOO_LARGE

PATH = "/setup/suppressions"
UPLOAD_PATH = f"{PATH}/import"
ENTRIES_A_PAGE = 50
COLUMNS = {"email": "Addresses", "domain": "Domains", "opted_out": "Opted out", "sheet": "Sheet"}

Fields = dict[str, str]

router = page_router()


async def _read_import(request: Request, _: AdminVisit) -> tuple[Upload | None, Fields]:
    """Read the form after the caller is known. FastAPI would read a declared one first, for anyone."""
    form = await cookies.form(request)
    try:
        typed = {name: value.strip() for name, value in form.items() if isinstance(value, str)}
        if isinstance(chosen := form.get("file"), UploadFile) and chosen.filename:
            return Upload(chosen.filename, await chosen.read()), typed
        return None, typed
    finally:
        await form.close()


@router.get(PATH)
@router.get(UPLOAD_PATH)
def suppressions(
    visit: AdminVisit,
    search: str = "",
    after: str | None = None,
    added: int = 0,
    known: int = 0,
    removed: bool = False,
) -> Response:
    done = Imported(added=added, known=known) if added or known else None
    return _page(visit, None, search, after, done=done, removed=removed)


@router.post(PATH)
def add(visit: AdminVisit, entries: Text = "", reason: Text = "") -> Response:
    named = [entry for entry in re.split(r"[\r\n,;]", entries) if entry.strip()]
    try:
        done = visit.desk.suppress(visit.user, named, reason)
    except InvalidInput as error:
        return _page(visit, error, adding={"entries": entries, "reason": reason})
    return visit.redirect(PATH, added=done.added, known=done.known)


@router.post(UPLOAD_PATH)
def import_file(
    visit: AdminVisit, form: Annotated[tuple[Upload | None, Fields], Depends(_read_import)]
) -> Response:
    file, typed = form
    columns = {name: typed[name] for name in COLUMNS if typed.get(name)}
    try:
        if file is None or len(file.data) > MAX_UPLOAD_BYTES:
            raise InvalidInput(UPLOAD_TOO_LARGE if file else "Choose a file to import.")
        done = visit.desk.import_suppressions(
            visit.user,
            file,
            typed.get("reason", ""),
            columns=columns | ({"opted_out": ""} if typed.get("all") else {}),
            encoding=typed.get("encoding") or None,
        )
    except InvalidInput as error:
        return _page(visit, error, importing=typed)
    return _page(visit, None, done=done)


@router.post(f"{PATH}/remove")
def remove(visit: AdminVisit, entry: Text = "", search: Text = "", after: Text = "") -> Response:
    visit.desk.unsuppress(visit.user, entry)
    return visit.redirect(PATH, search=search, after=after, removed=1)


def _page(
    visit: Visit, problem: BatonError | None, search: str = "", after: str | None = None, **view: object
) -> Response:
    found = visit.desk.suppressions(
        visit.user, search=search, limit=ENTRIES_A_PAGE + 1, after=after, newest_first=True
    )
    context = {
        "listed": found[:ENTRIES_A_PAGE],
        "has_more": len(found) > ENTRIES_A_PAGE,
        "search": search,
        "after": after,
        "columns": COLUMNS,
        "max_bytes": MAX_UPLOAD_BYTES,
        "done": None,
        "removed": False,
        "adding": {},
        "importing": {},
    }
    return visit.page("suppressions.html", problem, **(context | view))
