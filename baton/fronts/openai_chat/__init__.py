"""`/v1`: Baton as a model behind OpenAI's Chat Completions API, for Open WebUI, LibreChat and the like."""

from functools import partial
from itertools import takewhile
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from baton import replies
from baton.desk import Desk
from baton.errors import NotFound, Suppressed
from baton.fronts import attachments, markdown, retries
from baton.fronts.openai_chat import background, chats, protocol
from baton.fronts.openai_chat.protocol import Answer, CompletionRequest, Progress, Reply
from baton.fronts.web import TheDesk, link, streams
from baton.fronts.web.auth import Caller, TokenHolder
from baton.records import Control, User

CONTROLS: dict[str, Control] = {f"baton-{control}": control for control in get_args(Control)}
MODELS = ("baton", background.MODEL, *CONTROLS)
UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])


# Open WebUI keeps one list for all its users, so a refusal for one would empty it for the rest.
@router.get("/models")
async def list_models(_: TokenHolder) -> dict[str, Any]:
    """`baton` does the work, as does `baton-CONTROL`. `baton-tasks` answers calls for titles and tags."""
    return {"object": "list", "data": [_model(name) for name in MODELS]}


@router.get("/models/{name}")
async def show_model(name: str, _: TokenHolder) -> dict[str, Any]:
    _require_known(name)
    return _model(name)


@router.post("/chat/completions")
async def complete(body: CompletionRequest, request: Request, desk: TheDesk, user: Caller) -> Response:
    """One turn, on the last message. A retry gets the same turn."""
    _require_known(body.model)
    if background.is_task(body, request.headers):
        reply = _fixed_reply(background.answer(body))
    else:
        reply = await _reply(desk, user, body, request)
    if body.stream:
        streams.on_abort(request, protocol.failed)
        return StreamingResponse(protocol.streamed(body, reply), 200, UNBUFFERED, "text/event-stream")
    return JSONResponse(await protocol.whole(body, reply))


async def _reply(desk: Desk, user: User, body: CompletionRequest, request: Request) -> Reply:
    dialogue = body.dialogue()
    try:
        submitted = await chats.submit(desk, user, dialogue, request.headers, CONTROLS.get(body.model))
    except Suppressed as refusal:
        # As an error it would be a 409, which OpenAI's clients retry.
        return _fixed_reply(markdown.text(f"{refusal} {replies.NOTHING_DONE}"))
    before = [message.words for message in takewhile(lambda one: one.role == "user", dialogue[-2::-1])]
    unread = await retries.any_unread(desk, user, submitted.turn.conversation, before)
    notes = [
        attachments.NOT_READ if dialogue[-1].has_attachments else "",
        retries.ONLY_THE_LAST if unread else "",
        submitted.mark,
    ]
    return _turn_reply(desk, user, submitted.turn.id, partial(link, request), notes)


async def _turn_reply(desk: Desk, user: User, turn: str, linker: markdown.Linker, notes: list[str]) -> Reply:
    async for event in desk.follow(user, turn):
        if event.type in ("step_start", "wait"):
            yield Progress(text=markdown.text(f"{event.agent}: {event.data['doing']}"))
    ended = await desk.turn(user, turn)
    yield Answer(text="\n\n".join(filter(None, [markdown.turn(ended, linker), *notes])), usage=ended.usage)


async def _fixed_reply(text: str) -> Reply:
    yield Answer(text=text)


def _require_known(model: str) -> None:
    if model not in MODELS:
        raise NotFound(f"There is no model {model[:40]!r}. Ask for {MODELS[0]}.", code="model_not_found")


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "baton"}
