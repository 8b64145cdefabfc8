"""A review as a tool call that waits for approval. The interrupt's id is the version's ref."""

import json
from collections.abc import Iterator, Sequence
from uuid import uuid4

from ag_ui.core import (
    AssistantMessage,
    BaseEvent,
    Interrupt,
    Message,
    ToolCall,
    ToolCallArgsEvent,
    ToolCallEndEvent,
    ToolCallResultEvent,
    ToolCallStartEvent,
)
from pydantic import ValidationError

from baton.fronts import markdown
from baton.fronts.agui.decisions import EDITABLE, Edits, Outcome
from baton.records import Draft

TOOL = "send_email"
# Written out, as clients build forms from it and do not follow the references in a generated schema.
RESPONSE_SCHEMA = {
    "type": "object",
    "properties": {
        "approved": {"type": "boolean"},
        "note": {"type": "string"},
        "editedArgs": {"type": "object", "properties": {name: {"type": "string"} for name in EDITABLE}},
    },
    "required": ["approved"],
}


def calls_for(ref: str, messages: Sequence[Message]) -> int:
    """How often a thread has been asked about this version. A client needs a new call id each time."""
    return len(_calls(ref, messages))


def warnings_shown(ref: str, messages: Sequence[Message]) -> list[str] | None:
    """Those of the thread's last call about this version. None if the client has not kept that call."""
    try:
        return Edits.model_validate_json(_calls(ref, messages)[-1].function.arguments).warnings or []
    except (IndexError, ValidationError):
        return None


def _calls(ref: str, messages: Sequence[Message]) -> list[ToolCall]:
    said = (message for message in messages if isinstance(message, AssistantMessage))
    return [call for message in said for call in message.tool_calls or [] if call.id.startswith(f"{ref}-")]


def interrupt(draft: Draft, messages: Sequence[Message], link: markdown.Linker) -> Interrupt:
    question = f"Approve {draft.ref}, to {draft.to or 'nobody yet'}?"
    return Interrupt(
        id=draft.ref,
        reason="tool_call",
        tool_call_id=f"{draft.ref}-{calls_for(draft.ref, messages) + 1}",
        message=markdown.text("\n".join([question, *(f"Flag: {flag.text}" for flag in draft.flags)])),
        response_schema=RESPONSE_SCHEMA,
        expires_at=draft.expires_at.isoformat() if draft.expires_at else None,
        metadata={"draft": draft.model_dump(mode="json"), "reviewUrl": markdown.review_url(draft, link)},
    )


def call(draft: Draft, waiting: Interrupt) -> Iterator[BaseEvent]:
    arguments = json.dumps(
        {
            "ref": draft.ref,
            "to": draft.to,
            "subject": draft.subject,
            "body": draft.text,
            "footer": draft.footer,
        }
        | ({"warnings": draft.warnings} if draft.warnings else {})
    )
    yield ToolCallStartEvent(tool_call_id=waiting.tool_call_id, tool_call_name=TOOL)
    yield ToolCallArgsEvent(tool_call_id=waiting.tool_call_id, delta=arguments)
    yield ToolCallEndEvent(tool_call_id=waiting.tool_call_id)


def result(ref: str, outcome: Outcome, messages: Sequence[Message]) -> BaseEvent:
    return ToolCallResultEvent(
        message_id=str(uuid4()),
        tool_call_id=f"{ref}-{calls_for(ref, messages) or 1}",
        content=outcome.model_dump_json(include={"draft", "error"}),
        role="tool",
    )
