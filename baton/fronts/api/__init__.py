"""The REST API, its reference page, and the routes that need no token."""

from fastapi import APIRouter, Depends

from baton.fronts.api import (
    batches,
    contacts,
    conversations,
    drafts,
    facts,
    follow_ups,
    inbound,
    jobs,
    mail,
    preferences,
    public,
    usage,
)
from baton.fronts.api.paging import refuse_unknown_filters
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

# These ignore an unknown query. The first release's routes did, and refusing mail could lose an opt-out.
LENIENT = (conversations.released, conversations.stream_router, drafts.released, inbound.router)

router = APIRouter()
for part in (
    jobs.router,
    conversations.released,
    conversations.stream_router,
    conversations.router,
    drafts.released,
    drafts.router,
    facts.router,
    batches.router,
    contacts.router,
    follow_ups.router,
    inbound.router,
    mail.router,
    preferences.router,
    usage.router,
):
    body = {"content": ERROR_CONTENT} if part is conversations.stream_router else {"model": ErrorBody}
    router.include_router(
        part,
        prefix="/api",
        dependencies=[] if part in LENIENT else [Depends(refuse_unknown_filters)],
        responses={status: {"description": text, **body} for status, text in REFUSALS.items()},
    )
router.include_router(public.router)
