"""The two views of a conversation: the chat, and the timeline of its steps."""

import secrets
from typing import Annotated

from fastapi import Form, Query, Response

from baton.errors import BatonError, InvalidInput, Refused
from baton.fronts.console import exchanges
from baton.fronts.console.pages import Visit, Visiting, page_router

CONVERSATIONS_A_PAGE = 30

Text = Annotated[str, Form()]
Skip = Annotated[int, Query(ge=0, le=1_000_000)]

router = page_router()


@router.get("/chat")
@router.get("/chat/{conversation}")
def chat(visit: Visiting, conversation: str = "", before: int | None = None, skip: Skip = 0) -> Response:
    return _chat(visit, conversation, before, skip)


@router.post("/chat")
@router.post("/chat/{conversation}")
def say(visit: Visiting, conversation: str = "", text: Text = "", key: Text = "") -> Response:
    # After a lost response, or the Back button, the form's key comes again with whatever was typed next.
    once = f"{key} {text}" if key else None
    try:
        turn = visit.desk.chat(visit.user, text, conversation or None, key=once, wait=False)
    except (InvalidInput, Refused) as error:
        return _chat(visit, conversation, problem=error, typed=text)
    return visit.redirect(f"/chat/{turn.conversation}")


@router.post("/turns/{turn}/cancel")
def cancel(visit: Visiting, turn: str) -> Response:
    return visit.redirect(f"/chat/{visit.desk.cancel(visit.user, turn).conversation}")


@router.get("/timeline")
def latest_timeline(visit: Visiting) -> Response:
    if conversation := visit.desk.latest_conversation(visit.user):
        return visit.redirect(f"/timeline/{conversation}")
    return visit.page("timeline.html", conversation="", thread=None, **_past(visit, 0))


@router.get("/timeline/{conversation}")
def timeline(visit: Visiting, conversation: str, before: int | None = None, skip: Skip = 0) -> Response:
    thread = exchanges.read(visit.desk, visit.user, conversation, before, full=True)
    return visit.page("timeline.html", conversation=conversation, thread=thread, **_past(visit, skip))


def _chat(
    visit: Visit,
    conversation: str,
    before: int | None = None,
    skip: int = 0,
    problem: BatonError | None = None,
    typed: str = "",
) -> Response:
    return visit.page(
        "chat.html",
        problem,
        conversation=conversation,
        thread=exchanges.read(visit.desk, visit.user, conversation, before) if conversation else None,
        before=before,
        typed=typed,
        key=secrets.token_urlsafe(),
        settings=visit.desk.settings,
        **_past(visit, skip),
    )


def _past(visit: Visit, skip: int) -> dict[str, object]:
    found = visit.desk.conversations(visit.user, limit=CONVERSATIONS_A_PAGE + 1, offset=skip)
    older = skip + CONVERSATIONS_A_PAGE if len(found) > CONVERSATIONS_A_PAGE else None
    return {"past": found[:CONVERSATIONS_A_PAGE], "skip": skip, "older": older}
