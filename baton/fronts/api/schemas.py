"""The API's request bodies, and its few responses that are not records of the desk."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from baton.delivery.contacts import ContactStatus, ContactSummary
from baton.records import Control, Draft, Verdict
from baton.review.preferences import Keep


class Body(BaseModel):
    # A misspelt field must not pass as an edit that changes nothing.
    model_config = ConfigDict(extra="forbid")


class NewMessage(Body):
    text: str = Field(description="The user's own words. A slash command in them acts as the user.")
    control: Control | None = Field(None, description="By default, the server's setting.")
    language: str | None = Field(None, max_length=40, description="The language to write in.")
    fresh: bool = Field(False, description="Read the site again, even if it was read lately.")


class Edit(Body):
    to: str | None = None
    subject: str | None = None
    body: str | None = Field(None, description="The text, without the footer.")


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


class Conversation(BaseModel):
    id: str


class DraftPage(BaseModel):
    items: list[Draft]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class NoFilters(BaseModel):
    # A misspelt filter must not pass as a request for everything.
    model_config = ConfigDict(extra="forbid")


class ContactFilters(NoFilters):
    status: ContactStatus | None = None
    search: str = Field("", max_length=400, description="Words of the address, the name or the company.")
    cursor: str | None = Field(None, description="`next` from the page before.")
    limit: int = Field(50, ge=1, le=200)


class ContactPage(BaseModel):
    items: list[ContactSummary]
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class Health(BaseModel):
    status: Literal["ok"]
