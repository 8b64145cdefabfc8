"""A review as an interrupt, whose id is the version's ref, and the client's answer as a decision."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from ag_ui.core import (
    AssistantMessage,
    BaseEvent,
    Interrupt,
    Message,
    ResumeEntry,
    ToolCall,
    ToolCallArgsEvent,
    ToolCallEndEvent,
    ToolCallResultEvent,
    ToolCallStartEvent,
)
from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError

from baton import replies
from baton.delivery import arguments
from baton.desk import Desk
from baton.errors import AlreadyDecided, AlreadySent, BatonError, InvalidInput, NewWarning, StaleVersion
from baton.fronts import draft_labels, markdown
from baton.records import Action, Draft, Failure, Record, User, draft_id
from baton.text import address, explain, one_line, plain

# Never the tool's own name: a client that has a tool of that name would run it.
TOOLS: dict[Action, str] = {
    "email": "send_email",
    "transport": "send_text",
    "copy": "release_text",
    "tool": "run_tool",
}


class Edits(BaseModel):
    # An edit that was dropped in silence would have the person approve what they meant to change.
    model_config = ConfigDict(extra="forbid")

    ref: str | None = None
    to: str | None = None
    subject: str | None = None
    body: str | None = None
    footer: str | None = None
    warnings: list[str] | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None

    def change(self, draft: Draft) -> bool:
        """Whether these edits change the draft. A form may send untouched fields as null, or respaced."""
        if draft.call:
            is_foreign = self.tool not in (None, draft.call.tool) or any((self.to, self.subject, self.body))
        else:
            is_foreign = any((self.tool, self.arguments))
        other_footer = self.footer and one_line(self.footer) != one_line(draft.footer)
        if is_foreign or other_footer or self.ref not in (None, draft.ref):
            raise InvalidInput(f"Only {', '.join(_editable(draft))} can be edited. Nothing was decided.")
        if draft.call:
            return arguments.changed(draft.call, self.arguments or {}) != draft.call.arguments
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


async def apply_answer(desk: Desk, user: User, entry: ResumeEntry, seen: list[str] | None) -> Outcome:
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
        if draft.call:
            return await desk.edit(user, draft.ref, arguments=edits.arguments)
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


def calls_for(ref: str, messages: Sequence[Message]) -> int:
    """How often a thread has been asked about this version. A client needs a new call id each time."""
    return len(_calls(ref, messages))


def warnings_shown(ref: str, messages: Sequence[Message]) -> list[str] | None:
    """The warnings in the thread's last call about this version. None if the client dropped that call."""
    try:
        return Edits.model_validate_json(_calls(ref, messages)[-1].function.arguments).warnings or []
    except (IndexError, ValidationError):
        return None


def _calls(ref: str, messages: Sequence[Message]) -> list[ToolCall]:
    said = (message for message in messages if isinstance(message, AssistantMessage))
    return [call for message in said for call in message.tool_calls or [] if call.id.startswith(f"{ref}-")]


def interrupt(draft: Draft, messages: Sequence[Message], link: markdown.Linker) -> Interrupt:
    return Interrupt(
        id=draft.ref,
        reason="tool_call",
        tool_call_id=f"{draft.ref}-{calls_for(draft.ref, messages) + 1}",
        message=markdown.text("\n".join([_question(draft), *(f"Flag: {flag.text}" for flag in draft.flags)])),
        response_schema=_response_schema(draft),
        expires_at=draft.expires_at.isoformat() if draft.expires_at else None,
        metadata={"draft": draft.model_dump(mode="json"), "reviewUrl": markdown.review_url(draft, link)},
    )


def _question(draft: Draft) -> str:
    if draft.call:
        fields = draft_labels.content(draft)
        return f"Approve {draft.ref}, a call of {draft.call.tool}? {draft_labels.RUNS_THE_TOOL}\n{fields}"
    if draft.action == "copy":
        return f"Approve {draft.ref} {replies.destination(draft)}, and release it to copy?"
    where = replies.destination(draft)
    return f"Approve {draft.ref}{', ' if where.startswith('to ') else ' '}{where}?"


def _editable(draft: Draft) -> dict[str, Any]:
    """What an answer may change, as it now is."""
    if draft.call:
        return {"arguments": draft.call.fields}
    to = {} if draft.action == "copy" else {"to": draft.to}
    return to | ({"subject": draft.subject} if draft.subject else {}) | {"body": draft.text}


def _response_schema(draft: Draft) -> dict[str, Any]:
    """Written out, as clients build forms from it and do not follow the references in a generated schema."""
    fields: dict[str, Any] = {name: {"type": "string"} for name in _editable(draft)}
    if draft.call:
        each = {name: {"type": "string", "default": value} for name, value in draft.call.fields.items()}
        fields = {"arguments": {"type": "object", "properties": each}}
    return {
        "type": "object",
        "properties": {
            "approved": {"type": "boolean"},
            "note": {"type": "string"},
            "editedArgs": {"type": "object", "properties": fields},
        },
        "required": ["approved"],
    }


def call(draft: Draft, waiting: Interrupt) -> Iterator[BaseEvent]:
    fixed = {"tool": draft.call.tool} if draft.call else {"footer": draft.footer}
    warnings = {"warnings": draft.warnings} if draft.warnings else {}
    shown = json.dumps({"ref": draft.ref, **_editable(draft), **fixed, **warnings})
    yield ToolCallStartEvent(tool_call_id=waiting.tool_call_id, tool_call_name=TOOLS[draft.action])
    yield ToolCallArgsEvent(tool_call_id=waiting.tool_call_id, delta=shown)
    yield ToolCallEndEvent(tool_call_id=waiting.tool_call_id)


def result(ref: str, outcome: Outcome, messages: Sequence[Message]) -> BaseEvent:
    return ToolCallResultEvent(
        message_id=str(uuid4()),
        tool_call_id=f"{ref}-{calls_for(ref, messages) or 1}",
        content=outcome.model_dump_json(include={"draft", "error"}),
        role="tool",
    )
