"""The route by which a mail provider hands over a message."""

from fastapi import APIRouter, Request

from baton.delivery.inbound.parsing import MAX_BYTES
from baton.errors import InvalidInput
from baton.fronts.web import TheDesk
from baton.fronts.web.auth import MailProvider
from baton.records import Received

router = APIRouter(tags=["Received mail"])

PATH = "/inbound"
_BODY = {"required": True, "content": {"message/rfc822": {"schema": {"type": "string", "format": "binary"}}}}
_WRAPPED = ("application/json", "multipart/form-data")


@router.post(PATH, openapi_extra={"requestBody": _BODY})
async def receive(request: Request, desk: TheDesk, user: MailProvider) -> Received:
    """Takes one raw message, with a token of the role `inbound`. Posting it again changes nothing.

    Of a large message only the start is read. `id` is null if it is not about Baton's mail.
    """
    raw = bytearray()
    async for chunk in request.stream():
        raw += chunk
        if len(raw) > MAX_BYTES:
            break
    # A 200 would tell a provider that is set up wrongly that its opt-outs arrive.
    if not raw.strip() or request.headers.get("content-type", "").lower().startswith(_WRAPPED):
        raise InvalidInput("The body must be the raw message itself (message/rfc822), not JSON or a form.")
    (received,) = await desk.receive(user, bytes(raw))
    return received
