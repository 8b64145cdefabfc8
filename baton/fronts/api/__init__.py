"""The REST API, its reference page, and the routes that need no token."""

from fastapi import APIRouter

from baton.fronts.api import contacts, conversations, drafts, follow_ups, inbound, public
from baton.fronts.web.errors import ERROR_CONTENT, ErrorBody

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
    (conversations.router, {"model": ErrorBody}),
    (conversations.stream_router, {"content": ERROR_CONTENT}),
    (drafts.router, {"model": ErrorBody}),
    (inbound.router, {"model": ErrorBody}),
    (follow_ups.router, {"model": ErrorBody}),
    (contacts.router, {"model": ErrorBody}),
):
    router.include_router(
        part,
        prefix="/api",
        responses={status: {"description": text, **body} for status, text in REFUSALS.items()},
    )
router.include_router(public.router)
