"""A task file, which is JSON Lines of {id, messages, pages, expect}: its schema, and loading it."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from baton.compare import languages
from baton.compare.results import RequestType
from baton.compare.web import FrozenPage, by_url, freeze
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.records import DraftStatus, Record
from baton.requests import checked_language, checked_message, draft_text
from baton.text import address, explain, one_line, read_utf8

T = TypeVar("T")

Route = Literal["research", "write", "answer", "any"]

SHIPPED = Path(__file__).with_name("tasks.jsonl")
MAX_BYTES = 20_000_000
MAX_TASKS = 2_000
MAX_MESSAGES = 20
MAX_PAGE_CHARS = 100_000_000

REF = re.compile(r"\{\{?ref\}\}?|<ref>|\$ref\b|(?-i:\bREF\b)", re.IGNORECASE)
Text = Annotated[str, AfterValidator(checked_message)]


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _web_url(source: str) -> str:
    return locate(source, files=False)


def _aliased(*names: str, default: Any) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


OneOrMore = Annotated[list[T], BeforeValidator(_listed)]
Url = Annotated[str, AfterValidator(_web_url)]
Address = Annotated[str, AfterValidator(address)]
Phrase = Annotated[str, AfterValidator(one_line), Field(min_length=1)]
Alternatives = Annotated[OneOrMore[Phrase], Field(min_length=1)]


class TaskFileObject(Record):
    """An object in a task file. A mistyped field is refused, as it would be a check that is never made."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name.strip().lower(): value for name, value in given.items() if value is not None}


class Expect(TaskFileObject):
    """What a task asks of the outcome. Whatever it leaves out is not looked at."""

    drafts: NonNegativeInt | None = _aliased("drafts", "draft", default=None)
    to: OneOrMore[Address] | None = _aliased("to", "recipient", "recipients", default=None)
    version: NonNegativeInt | None = _aliased("version", "versions", default=None)
    status: DraftStatus | None = None
    kind: Phrase | None = None
    sources: OneOrMore[Url] = _aliased("sources", "source", "cites", default=[])
    language: Annotated[str, AfterValidator(languages.code)] | None = None
    contains: OneOrMore[Alternatives] = _aliased("contains", "includes", "mentions", "required", default=[])
    excludes: OneOrMore[Phrase] = _aliased("excludes", "not_contains", "forbidden", default=[])
    shorter: bool = False
    reply_contains: OneOrMore[Alternatives] = _aliased("reply_contains", "reply", default=[])
    reply_excludes: OneOrMore[Phrase] = []
    replies: dict[PositiveInt, OneOrMore[Alternatives]] = {}
    each: dict[Address, "Expect"] = {}
    any_of: list["Expect"] = []
    routes: OneOrMore[Route] = []

    @model_validator(mode="after")
    def _can_be_met(self) -> "Expect":
        if self.drafts == 0 and self.needs_draft:
            raise InvalidInput("expect asks for no draft, and also says what the draft should be like.")
        return self

    @property
    def last_reply_named(self) -> int:
        inner = (one.last_reply_named for one in (*self.any_of, *self.each.values()))
        return max([0, *self.replies, *inner])

    @property
    def needs_draft(self) -> bool:
        wishes = self.to, self.version, self.status, self.sources, self.language, self.contains, self.shorter
        return any((*wishes, self.kind, self.each))


class Message(TaskFileObject):
    """One of: `text` for the chat, `draft` with a site, or `revise` with a note on the newest draft."""

    text: Text | None = _aliased("text", "content", "message", default=None)
    draft: Url | None = _aliased("draft", "source", "site", "url", default=None)
    revise: Text | None = _aliased("revise", "note", default=None)
    to: Address | None = None
    goal: Annotated[str, AfterValidator(one_line)] = ""
    language: Annotated[str | None, AfterValidator(checked_language)] = None

    @model_validator(mode="before")
    @classmethod
    def _in_one_form(cls, given: object) -> object:
        match given:
            case str():
                return {"text": given}
            case {"role": "user", **rest}:
                return rest
            case {"draft": dict(inner), **rest} | {"revise": dict(inner), **rest}:
                return inner | rest
        return given

    @model_validator(mode="after")
    def _asks_one_thing(self) -> "Message":
        if [self.text, self.draft, self.revise].count(None) != 2:
            raise ValueError('a message is text, {"draft": SITE} or {"revise": NOTE}')
        if (self.to or self.goal) and not self.draft:
            raise ValueError('to and goal go with "draft"')
        return self

    @property
    def command(self) -> str | None:
        if self.revise:
            return "/revise"
        return self.text.split()[0].lower() if self.text and self.text.startswith("/") else None

    @property
    def words(self) -> str:
        """The message as a person would type it."""
        if self.draft:
            return draft_text(self.draft, self.to, self.goal)
        return self.text or f"/revise {{ref}} {self.revise}"


def _frozen(given: object, reading: ValidationInfo) -> FrozenPage:
    return freeze(given, reading.context or Path())


def _keyword(text: str) -> str:
    return one_line(unicodedata.normalize("NFKC", text)).lower().rstrip(".") or "task"


class Task(TaskFileObject):
    # A task may carry notes of its author's own.
    model_config = ConfigDict(extra="ignore")

    id: Annotated[Phrase, Field(max_length=100)]
    kind: Annotated[str, Field(max_length=100), AfterValidator(_keyword)] = "task"
    messages: Annotated[OneOrMore[Message], Field(min_length=1, max_length=MAX_MESSAGES)]
    pages: Annotated[dict[Url, Annotated[FrozenPage, BeforeValidator(_frozen)]], BeforeValidator(by_url)] = {}
    expect: Expect

    @model_validator(mode="after")
    def _has_a_route_for_each_message(self) -> "Task":
        if len(self.expect.routes) not in (0, len(self.messages)):
            raise ValueError("expect.routes needs one route for each message")
        if self.expect.last_reply_named > len(self.messages):
            raise ValueError("expect.replies names a message that the task does not have")
        return self

    @property
    def request(self) -> RequestType:
        is_free = any(message.text and not message.command for message in self.messages)
        return "free_text" if is_free else "structured"


def load(file: Path) -> list[Task]:
    """A bad line refuses the file before any task is run."""
    tasks: dict[str, Task] = {}
    page_chars = 0
    for number, line in enumerate(re.split(r"\r\n?|\n", read_utf8(file, MAX_BYTES)), 1):
        if not line.strip():
            continue
        place = f"{file}, line {number}"
        task = _parse(line, file.parent, place)
        if tasks.setdefault(task.id, task) is not task:
            raise InvalidInput(f"{place}: an earlier task has the id {task.id!r}. Give each its own.")
        page_chars += sum(len(page.text) for page in task.pages.values())
        if len(tasks) > MAX_TASKS or page_chars > MAX_PAGE_CHARS:
            limits = f"{MAX_TASKS:,} tasks and {MAX_PAGE_CHARS:,} characters of pages"
            raise InvalidInput(f"{place}: a file holds at most {limits}. Split it.")
    if not tasks:
        raise InvalidInput(f"{file} holds no tasks. Write one JSON object a line: id, messages and expect.")
    return list(tasks.values())


def _parse(line: str, folder: Path, place: str) -> Task:
    try:
        return Task.model_validate_json(line, context=folder)
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from error
    except ValidationError as error:
        raise InvalidInput(f"{place}: {one_line(explain(error))[:500]}. {_advice(error)}") from error


def _advice(error: ValidationError) -> str:
    match error.errors()[0]:
        case {"type": "extra_forbidden", "loc": ("expect", *_)}:
            return f"expect takes: {', '.join(Expect.model_fields)}."
        case {"type": "extra_forbidden"}:
            return f"A message takes: {', '.join(Message.model_fields)}."
    return "Each line is one JSON object with id, messages, expect and, if it needs them, pages."
