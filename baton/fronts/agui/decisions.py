"""A client's answer to an interrupt, as a call on the desk."""

from ag_ui.core import ResumeEntry
from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError

from baton import replies
from baton.desk import Desk
from baton.errors import AlreadyDecided, AlreadySent, BatonError, InvalidInput, NewWarning, StaleVersion
from baton.records import Draft, Failure, Record, User, draft_id
from baton.text import address, explain, one_line, plain

EDITABLE = ("to", "subject", "body")


class Edits(BaseModel):
    # An edit that was dropped in silence would have the person approve what they meant to change.
    model_config = ConfigDict(extra="forbid")

    ref: str | None = None
    to: str | None = None
    subject: str | None = None
    body: str | None = None
    footer: str | None = None
    warnings: list[str] | None = None

    def change(self, draft: Draft) -> bool:
        """A form may send back every argument, touched or not, as null or with other white space."""
        if self.ref not in (None, draft.ref) or (
            self.footer and one_line(self.footer) != one_line(draft.footer)
        ):
            raise InvalidInput(f"Only {', '.join(EDITABLE)} can be edited. Nothing was decided.")
        return (
            (self.to is not None and (plain(self.to) and address(self.to)) != (draft.to or ""))
            or (self.subject is not None and one_line(self.subject) != draft.subject)
            or (self.body is not None and plain(self.body) not in (plain(draft.text), plain(draft.body)))
        )


class Response(BaseModel):
    approved: StrictBool
    note: str | None = None
    edits: Edits | None = Field(default=None, alias="editedArgs")


class Outcome(Record):
    """The draft as it now stands, if there is one. `error` says why the answer did not count."""

    draft: Draft | None
    error: Failure | None = None


async def answer(desk: Desk, user: User, entry: ResumeEntry, seen: list[str] | None) -> Outcome:
    asked_about = await desk.show(user, entry.interrupt_id)
    if asked_about.ref != entry.interrupt_id:
        raise InvalidInput(f"An interrupt's id is a whole ref, such as {asked_about.ref}.")
    if entry.status == "cancelled":
        return Outcome(draft=asked_about)
    try:
        return Outcome(draft=await _decide(desk, user, asked_about, _response(entry), seen))
    except (AlreadyDecided, AlreadySent, NewWarning, StaleVersion) as refusal:
        # After RUN_ERROR a client would hold the interrupt open, though no answer to it can count.
        return await refused(desk, user, entry, refusal)


async def refused(desk: Desk, user: User, entry: ResumeEntry, refusal: BatonError) -> Outcome:
    try:
        newest = await desk.show(user, draft_id(entry.interrupt_id))
    except InvalidInput:
        newest = None
    return Outcome(draft=newest, error=Failure(code=refusal.code, message=str(refusal)))


def loses_note(entry: ResumeEntry, outcome: Outcome) -> bool:
    """Whether the answer had a note that no decision holds, as with an edit or a repeat."""
    note = entry.payload.get("note") if isinstance(entry.payload, dict) else None
    if not isinstance(note, str):
        return False
    return replies.loses_note(outcome.draft, note) if outcome.draft else bool(one_line(note))


async def _decide(desk: Desk, user: User, draft: Draft, response: Response, seen: list[str] | None) -> Draft:
    if (edits := response.edits) and edits.change(draft):
        to = edits.to if edits.to or draft.to else None
        return await desk.edit(user, draft.ref, to=to, subject=edits.subject, body=edits.body)
    if response.approved:
        return await desk.approve(user, draft.ref, response.note, seen=seen)
    return await desk.reject(user, draft.ref, response.note)


def _response(entry: ResumeEntry) -> Response:
    try:
        return Response.model_validate({} if entry.payload is None else entry.payload)
    except ValidationError as error:
        raise InvalidInput(
            f'The payload should look like {{"approved": true}}. Nothing was decided. {explain(error)}'
        ) from error
