"""Writing a first baton.toml."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from baton.errors import InvalidInput
from baton.files import atomic_write
from baton.settings import Settings
from baton.settings.mail import Sender
from baton.text import address, explain

MAX_MODEL_CHARS = 500
_BLANK_MODEL = '# model = "gpt-5-mini"\n'
_BLANK_SENDER = """\
# [senders.default]
# name = "Your Name"
# address = "you@your-company.example"
# company = "Your Company"
# offer = "What you offer, in one sentence."
# postal_address = "Street, town, country"
"""


def has_settings(file: Path) -> bool:
    """An empty file, as a full disk can leave, holds nothing to keep."""
    return file.exists() and file.stat().st_size > 0


def write_settings(file: Path, sender: Mapping[str, object], model: str | None = None) -> None:
    """With no sender, the file shows how to set one."""
    template = Path(__file__).with_name("baton.toml").read_text("utf-8")
    text = template.replace("# SENDER\n", _table(sender) if sender else _BLANK_SENDER)
    if model:
        text = text.replace(_BLANK_MODEL, _model_line(model), 1)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(file, private=True) as stream:
        stream.write(text.encode())


def sender_field(key: str, value: str) -> str:
    """The value, trimmed. Raises `InvalidInput` for a blank one or an invalid address."""
    if not (value := value.strip()):
        raise InvalidInput(f"The sender's {key.replace('_', ' ')} cannot be blank.")
    if key == "address":
        address(value)
    return value


def only_model(settings: Settings, model: str) -> Settings:
    """Settings under which `doctor` contacts this model, and no other server."""
    unchecked: dict[str, object] = {"models": {}, "fallback_model": None, "senders": {}, "mcp": {}}
    return settings.model_copy(update={"model": model, **unchecked})


def _model_line(model: str) -> str:
    if not model.isprintable() or len(model) > MAX_MODEL_CHARS:
        raise InvalidInput("That is not a model's name. Give one like gemini:gemini-2.5-flash.")
    return f"model = {json.dumps(model, ensure_ascii=False)}\n"


def _table(values: Mapping[str, object]) -> str:
    if "address" in values:
        address(str(values["address"]))
    try:
        sender = Sender.model_validate(values)
    except ValidationError as error:
        raise InvalidInput(f"The sender is incomplete: {explain(error)}") from error
    # A JSON string, or a list of them, is TOML too.
    lines = (f"{key} = {json.dumps(getattr(sender, key), ensure_ascii=False)}\n" for key in values)
    return "[senders.default]\n" + "".join(lines)
