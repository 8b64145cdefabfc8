"""What every command shares: the desk, one JSON document or text for people, and exit codes."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NoReturn, TextIO, TypeVar

import typer
from pydantic import BaseModel
from rich.console import Console, RenderableType
from rich.text import Text

from baton.desk import BlockingDesk
from baton.errors import BatonError, InvalidInput, Refused
from baton.records import User
from baton.settings import Settings
from baton.telemetry import logs
from baton.text import plain

T = TypeVar("T", bound=BaseModel | Sequence[BaseModel])
MAX_FILE_BYTES = 1_000_000
LEVELS = {"red": logging.ERROR, "yellow": logging.WARNING}


class _Stderr(Console):
    """A console that prints nothing while stderr carries JSON logs."""

    @property
    def is_terminal(self) -> bool:
        return super().is_terminal and not logs.are_json()

    def print(self, *objects: Any, **options: Any) -> None:
        if not logs.are_json():
            super().print(*objects, **options)


# With markup and emoji off, text from a page, a model or a person is only ever text.
out = Console(markup=False, emoji=False, highlight=False)
err = _Stderr(markup=False, emoji=False, highlight=False, stderr=True)


@dataclass
class Mode:
    json: bool = False
    documents: TextIO | None = None


mode = Mode()


def _choose_json(wanted: bool) -> bool:
    mode.json |= wanted
    return wanted


Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON document.", callback=_choose_json, is_eager=True)
]


@contextmanager
def desk(settings: Settings | None = None) -> Iterator[tuple[BlockingDesk, User]]:
    with BlockingDesk(settings, live=False) as opened:
        yield opened, opened.identify()


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not mode.json


def emit(result: T, render: Callable[[T], RenderableType]) -> None:
    if not mode.json:
        out.print(render(result))
    elif isinstance(result, BaseModel):
        document(result.model_dump(mode="json"))
    else:
        document([record.model_dump(mode="json") for record in result])


def document(value: object) -> None:
    print(json.dumps(value, indent=2), file=mode.documents, flush=True)


def say(text: str, style: str = "", console: Console = out) -> None:
    """Print text unwrapped, so that a command or a path in it can be copied."""
    if console is err and logs.are_json():
        logs.logger.log(LEVELS.get(style, logging.INFO), "%s", text)
    else:
        console.print(Text(plain(text), style), soft_wrap=True)


def read_text(file: Path) -> str:
    """A UTF-8 file, or standard input for `-`."""
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInput(f"{file} is larger than {MAX_FILE_BYTES:,} bytes.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{file} is not UTF-8 text. Save it as UTF-8 and try again.") from error


def exit_code(kind: type[BatonError]) -> int:
    return 3 if issubclass(kind, Refused) else 2 if issubclass(kind, InvalidInput) else 1


def fail(error: BatonError) -> NoReturn:
    if mode.json:
        document({"error": {"code": error.code, "message": str(error)}})
    if logs.are_json():
        # An unexpected error is reported while its cause is being handled.
        logs.logger.error(
            "%s", error, exc_info=error.code == "internal", extra={"baton": {"error": error.code}}
        )
    elif not mode.json:
        say(str(error), "red", err)
    sys.exit(exit_code(type(error)))


def wrong_usage(error: typer.TyperException) -> NoReturn:
    # Parsing may have stopped before it reached the option.
    mode.json |= "--json" in sys.argv
    if not (message := error.format_message()):
        sys.exit(2)
    context = getattr(error, "ctx", None)
    fail(InvalidInput(f"{message} See: {context.command_path if context else 'baton'} --help", code="usage"))
