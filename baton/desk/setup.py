"""Writing a first baton.toml."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from baton.errors import InvalidInput
from baton.files import atomic_write
from baton.records import Record, Source
from baton.settings import Settings
from baton.settings.mail import Sender
from baton.text import address, explain, one_line, plain

QUESTIONS = {
    "name": "Your name",
    "address": "Your email address",
    "company": "Your company",
    "offer": "What you offer, in one sentence",
    "postal_address": "Your postal address (the law asks for one in commercial mail)",
}
MAX_FIELD_CHARS = 2_000
MAX_MODEL_CHARS = 500
_BLANK_MODEL = '# model = "gpt-5-mini"\n'
BLANK_SENDER = """\
# [senders.default]
# name = "Your Name"
# address = "you@your-company.example"
# company = "Your Company"
# offer = "What you offer, in one sentence."
# postal_address = "Street, town, country"
"""


_LISTS = ("proof_points", "problems", "objections")


class Proposed(Record):
    """A value for a sender's field. Unless it is `in_use` it is written as a comment, with its `doubts`."""

    field: str
    text: str
    sources: list[Source] = []
    doubts: list[str] = []
    in_use: bool = True


class Proposal(Record):
    """A sender's profile as their site gives it. `notes` say what could not be read or proposed."""

    entries: list[Proposed]
    notes: list[str]

    def first(self, field: str) -> Proposed | None:
        """A field's one value: the first that is in use, or else the first."""
        entries = (entry for entry in self.entries if entry.field == field)
        return min(entries, key=lambda entry: not entry.in_use, default=None)

    def value(self, field: str) -> str | None:
        return entry.text if (entry := self.first(field)) and entry.in_use else None


def has_settings(file: Path) -> bool:
    """An empty file, as a full disk can leave, holds nothing to keep."""
    return file.exists() and file.stat().st_size > 0


def write_settings(
    file: Path, sender: Mapping[str, object], model: str | None = None, proposal: Proposal | None = None
) -> None:
    """With no sender, the file shows how to set one."""
    template = Path(__file__).with_name("baton.toml").read_text("utf-8")
    if proposal:
        table = proposed_table(sender, proposal)
        examples = tuple(f"# {entry.field} = " for entry in proposal.entries)
        template = "".join(line for line in template.splitlines(True) if not line.startswith(examples))
    else:
        table = sender_table(sender) if sender else BLANK_SENDER
    text = template.replace("# SENDER\n", table)
    if model:
        text = text.replace(_BLANK_MODEL, _model_line(model), 1)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(file, private=True) as stream:
        stream.write(text.encode())


def proposed_table(given: Mapping[str, object], proposal: Proposal) -> str:
    """The sender as TOML, with each proposal below its sources. What the person gave comes first.

    While a required field is missing, all of it is a comment, so that the file still loads.
    """
    own = {key: value for key, value in given.items() if value != proposal.value(key)}
    lines = ["[senders.default]", *(f"{key} = {_string(value)}" for key, value in own.items())]
    required = [key for key, field in Sender.model_fields.items() if field.is_required()]
    missing = [key for key in required if key not in own and not proposal.value(key)]
    if not missing:
        checked_sender({key: proposal.value(key) for key in required} | own)
    lines += [f'{key} = ""' for key in missing]
    for key in ("company", "offer", "serves"):
        if key not in own and (entry := proposal.first(key)):
            lines += _with_sources(entry, f"{key} = {_string(entry.text)}")
    for key in _LISTS:
        entries = [entry for entry in proposal.entries if entry.field == key]
        items = [f"  {line}" for one in entries for line in _with_sources(one, f"{_string(one.text)},")]
        lines += [f"{key} = [", *items, "]"] if items else []
    if missing:
        lines = [f"Fill in {', '.join(missing)}, then remove the first # of each line of this table.", *lines]
    return "".join(f"{'# ' if missing else ''}{line}\n" for line in lines)


def sender_field(key: str, value: str) -> str:
    """The value, trimmed. Raises `InvalidInput` if it is blank, too long or an invalid address."""
    value, label = plain(value), f"The sender's {key.replace('_', ' ')}"
    if not value:
        raise InvalidInput(f"{label} cannot be blank.")
    if len(value) > MAX_FIELD_CHARS:
        raise InvalidInput(f"{label} is longer than {MAX_FIELD_CHARS:,} characters.")
    if key == "address":
        address(value)
    return value


def only_model(settings: Settings, model: str) -> Settings:
    """Settings under which `doctor` contacts this model, and no other server."""
    unchecked: dict[str, object] = {"models": {}, "fallback_model": None, "senders": {}, "mcp": {}}
    return settings.model_copy(update={"model": model, **unchecked})


def _with_sources(entry: Proposed, line: str) -> list[str]:
    comments = [f"From {source.url}: “{source.quote}”" for source in entry.sources]
    comments += [f"{'Check' if entry.in_use else 'Left out'}: {doubt}" for doubt in entry.doubts]
    return [*(f"# {one_line(comment)}" for comment in comments), line if entry.in_use else f"# {line}"]


def _string(value: object) -> str:
    # A JSON string is a TOML string too.
    return json.dumps(one_line(str(value)), ensure_ascii=False)


def _model_line(model: str) -> str:
    if not model.isprintable() or len(model) > MAX_MODEL_CHARS:
        raise InvalidInput("That is not a model's name. Give one like gemini:gemini-2.5-flash.")
    return f"model = {json.dumps(model, ensure_ascii=False)}\n"


def checked_sender(values: Mapping[str, object]) -> Sender:
    if "address" in values:
        address(str(values["address"]))
    try:
        return Sender.model_validate(values)
    except ValidationError as error:
        raise InvalidInput(f"The sender is incomplete: {explain(error)}") from error


def sender_table(values: Mapping[str, object]) -> str:
    sender = checked_sender(values)
    # A JSON string, or a list of them, is TOML too.
    lines = (f"{key} = {json.dumps(getattr(sender, key), ensure_ascii=False)}\n" for key in values)
    return "[senders.default]\n" + "".join(lines)
