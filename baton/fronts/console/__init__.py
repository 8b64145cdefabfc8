"""The web console: its screens in one router, with the home page and the static files."""

from fastapi import Response
from fastapi.responses import FileResponse

from baton.accounts import access
from baton.errors import NotFound
from baton.fronts.console import (
    batches,
    chat,
    contacts,
    conversations,
    deliveries,
    inbox,
    preferences,
    review,
    setup,
    signin,
    suppressions,
)
from baton.fronts.console.pages import STATIC, CurrentVisit, page_router

# Named here, as some systems' own tables call a script plain text, which a browser will not run.
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

router = page_router()
for screen in (
    signin,
    chat,
    conversations,
    inbox,
    review,
    contacts,
    batches,
    deliveries,
    preferences,
    setup,
    suppressions,
):
    router.include_router(screen.router)


@router.get("/")
def home(visit: CurrentVisit) -> Response:
    if access.has(visit.user, "reviewer") and (waiting := visit.desk.inbox(visit.user, limit=1)):
        return visit.redirect(f"/review/{waiting[0].ref}")
    if access.has(visit.user, "admin") and not visit.desk.settings.senders:
        return visit.redirect("/setup")
    return visit.redirect("/chat" if access.has(visit.user, "operator") else "/review")


@router.get("/static/{name}")
async def static(name: str, v: str = "") -> Response:
    if not (file := STATIC.get(name)):
        raise NotFound("The console has no such file.")
    # A script that imports another does not name the edition.
    kept = {"Cache-Control": "public, max-age=31536000, immutable" if v else "no-cache"}
    return FileResponse(file, media_type=MEDIA_TYPES[file.suffix], headers=kept)
