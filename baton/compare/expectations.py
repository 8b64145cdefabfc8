"""What a task asks of the outcome. Whatever it leaves out is not looked at."""

from typing import Annotated, Literal

from pydantic import AfterValidator, NonNegativeInt, model_validator

from baton.compare import languages
from baton.compare.fields import Address, Alternatives, OneOrMore, Phrase, Url, Written, known_as
from baton.errors import InvalidInput
from baton.records import DraftStatus

Route = Literal["research", "write", "answer", "any"]


class Expect(Written):
    drafts: NonNegativeInt | None = known_as("drafts", "draft", default=None)
    to: OneOrMore[Address] | None = known_as("to", "recipient", "recipients", default=None)
    version: NonNegativeInt | None = known_as("version", "versions", default=None)
    status: DraftStatus | None = None
    sources: OneOrMore[Url] = known_as("sources", "source", "cites", default=[])
    language: Annotated[str, AfterValidator(languages.code)] | None = None
    contains: OneOrMore[Alternatives] = known_as("contains", "includes", "mentions", "required", default=[])
    excludes: OneOrMore[Phrase] = known_as("excludes", "not_contains", "forbidden", default=[])
    shorter: bool = False
    reply_contains: OneOrMore[Alternatives] = known_as("reply_contains", "reply", default=[])
    reply_excludes: OneOrMore[Phrase] = []
    any_of: list["Expect"] = []
    routes: OneOrMore[Route] = []

    @model_validator(mode="after")
    def _can_be_met(self) -> "Expect":
        if self.drafts == 0 and self.needs_draft:
            raise InvalidInput("expect asks for no draft, and also says what the draft should be like.")
        return self

    @property
    def needs_draft(self) -> bool:
        wishes = self.to, self.version, self.status, self.sources, self.language, self.contains, self.shorter
        return any(wishes)
