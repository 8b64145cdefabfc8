"""The REST API, its reference page, and the routes that need no token."""

from fastapi import APIRouter

from baton.fronts.api import conversations, drafts, events, public, reference
from baton.fronts.web.failures import ERROR_CONTENT, ErrorBody

REFUSALS = {
    401: "No token, or one that is unknown, expired or disabled",
    403: "The user lacks the role",
    404: "No such thing among those that the user may see",
    409: "A rule refuses it, as with a stale version or a closed review",
    413: "The body is too large",
    422: "The request is wrong",
    429: "Too many requests: see Retry-After",
}

router = APIRouter()
for part, body in (
    (conversations, {"model": ErrorBody}),
    (events, {"content": ERROR_CONTENT}),
    (drafts, {"model": ErrorBody}),
):
    router.include_router(
        part.router,
        prefix="/api",
        responses={status: {"description": text, **body} for status, text in REFUSALS.items()},
    )
router.include_router(public.router)
router.include_router(reference.router)
