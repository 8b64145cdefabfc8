"""The kinds of value and object that a task file is written in."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, AliasChoices, BeforeValidator, ConfigDict, Field, model_validator

from baton.evidence.sources import locate
from baton.records import Record
from baton.text import address, one_line

T = TypeVar("T")


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _web_url(source: str) -> str:
    return locate(source, files=False)


def known_as(*names: str, default: Any) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


OneOrMore = Annotated[list[T], BeforeValidator(_listed)]
Url = Annotated[str, AfterValidator(_web_url)]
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
