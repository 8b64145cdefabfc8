"""What a task asks of the outcome. Whatever it leaves out is not looked at."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    model_validator,
)

from baton.compare import languages
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.records import DraftStatus, Record
from baton.text import address, one_line

T = TypeVar("T")
Route = Literal["research", "write", "answer", "any"]


def listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def web_url(source: str) -> str:
    return locate(source, files=False)


def known_as(*names: str, default: Any) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


OneOrMore = Annotated[list[T], BeforeValidator(listed)]
Url = Annotated[str, AfterValidator(web_url)]
Address = Annotated[str, AfterValidator(address)]
Phrase = Annotated[str, AfterValidator(one_line), Field(min_length=1)]
Alternatives = Annotated[OneOrMore[Phrase], Field(min_length=1)]


class Written(Record):
    """An object in a task file. A mistyped field is refused, as it would be a check that is never made."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name.strip().lower(): value for name, value in given.items() if value is not None}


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
