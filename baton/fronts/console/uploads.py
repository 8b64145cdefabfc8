"""A lead list on its way in. The preview's form carries the file back, so no server has to keep it."""

import base64
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile

from baton.batches.sheets import Upload
from baton.batches.table import FIELDS
from baton.errors import InvalidInput
from baton.fronts.console import cookies
from baton.fronts.web import Caller
from baton.fronts.web.limits import MAX_UPLOAD_BYTES, UPLOAD_TOO_LARGE

PATH = "/batches/new"
COLUMNS = (*FIELDS, "sheet")
NO_COLUMN = "-"


@dataclass(frozen=True)
class Order:
    """What the form says. `typed` holds the columns that were named, by field."""

    file: Upload | None = None
    goal: str = ""
    sender: str = ""
    typed: dict[str, str] = field(default_factory=dict)
    step: str = "preview"
    encoding: str = ""

    @property
    def columns(self) -> dict[str, str]:
        return {name: "" if header == NO_COLUMN else header for name, header in self.typed.items()}

    @property
    def carried(self) -> str:
        return base64.b64encode(self.file.data).decode() if self.file else ""


async def _order(request: Request, _: Caller) -> Order:
    """FastAPI would read a declared form before it knew the caller, and so take a stranger's upload."""
    form = await cookies.form(request)
    try:
        typed = {name: header for name in COLUMNS if (header := _text(form, f"column-{name}"))}
        return Order(
            await _file(form),
            _text(form, "goal"),
            _text(form, "sender"),
            typed,
            _text(form, "step"),
            _text(form, "encoding"),
        )
    finally:
        await form.close()


Ordered = Annotated[Order, Depends(_order)]


async def _file(form: FormData) -> Upload | None:
    if isinstance(chosen := form.get("file"), UploadFile) and chosen.filename:
        file = Upload(chosen.filename, await chosen.read())
    elif carried := _text(form, "carried"):
        file = Upload(_text(form, "name"), _decoded(carried))
    else:
        return None
    if len(file.data) > MAX_UPLOAD_BYTES:
        raise InvalidInput(UPLOAD_TOO_LARGE)
    return file


def _decoded(carried: str) -> bytes:
    try:
        return base64.b64decode(carried, validate=True)
    except ValueError as error:
        raise InvalidInput("The file did not come back whole. Choose it again.") from error


def _text(form: FormData, name: str) -> str:
    return value.strip() if isinstance(value := form.get(name), str) else ""
