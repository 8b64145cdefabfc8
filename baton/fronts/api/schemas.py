"""Request bodies and a few responses. One that a single module uses may be in that module."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from baton.desk import conversations
from baton.records import Control, Verdict
from baton.review.preferences import Keep


class Body(BaseModel):
    # A misspelt field must not pass as an edit that changes nothing.
    model_config = ConfigDict(extra="forbid")


class Instructions(Body):
    """How a job, or each row of a batch, is to be written."""

    sender: str | None = Field(None, description="A sender's key in baton.toml.")
    goal: str | None = Field(None, description="The user's own words on what the text should bring about.")
    language: str | None = Field(None, description="The language to write in.")
    fresh: bool = Field(False, description="Read the site again, even if it was read lately.")
    control: Control | None = Field(None, description="By default, the server's setting.")


class NewMessage(Body):
    text: str = Field(description="The user's own words. A slash command in them acts as the user.")
    control: Control | None = Field(None, description="By default, the server's setting.")
    language: str | None = Field(None, max_length=40, description="The language to write in.")
    fresh: bool = Field(False, description="Read the site again, even if it was read lately.")


class Edit(Body):
    to: str | None = None
    subject: str | None = None
    body: str | None = Field(None, description="The text, without the footer.")
    arguments: dict[str, Any] | None = Field(None, description="For a tool call: those to change.")


class Ruling(Body):
    verdict: Verdict
    note: str | None = Field(None, description="Needed with `revise`: what the writer should change.")
    keep: Keep | None = Field(
        None, description="Keep the note as a preference for the draft's sender or company."
    )
    seen: list[str] | None = Field(
        None, description="For `approve`: the text of each flag that was shown. Any other warning refuses it."
    )
    control: Control | None = Field(None, description="For `revise`. By default, that of the last turn.")


class ConversationSummary(conversations.Conversation):
    """`opening` is its first message. `status` is that of its last turn, or else of its draft or delivery."""

    model_config = ConfigDict(from_attributes=True)


class Conversation(BaseModel):
    id: str


class Health(BaseModel):
    status: Literal["ok"]
