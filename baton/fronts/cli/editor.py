"""Editing a draft in the user's own editor."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp

from baton.desk import BlockingDesk
from baton.errors import BatonError, InvalidInput
from baton.fronts.cli import output
from baton.records import Draft, ProposedCall, User

INDENT = "  "


def edit(desk: BlockingDesk, user: User, draft: Draft) -> Draft:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        options = "--set NAME=VALUE" if draft.call else "--to, --subject or --body-file"
        raise InvalidInput(f"Set EDITOR, or give `baton edit` {options}.")
    file = Path(mkdtemp(prefix="baton-"), f"{draft.id}.txt")
    heading = f"Subject: {draft.subject}\n\n" if draft.subject else ""
    file.write_text(_form(draft.call) if draft.call else f"{heading}{draft.text}\n", "utf-8")
    try:
        if subprocess.run([*shlex.split(editor), file], check=False).returncode:
            raise InvalidInput(f"The editor failed, so {draft.ref} stays as it is.")
        text = output.read_text(file)
        if draft.call:
            edited = desk.edit(user, draft.ref, arguments=_changes(draft.call, text))
        else:
            subject, body = _parts(text) if heading else (None, text)
            edited = desk.edit(user, draft.ref, subject=subject, body=body)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"The editor {editor!r} cannot be run: {error}") from error
    except BatonError as error:
        raise type(error)(f"{error}\nYour text is kept in {file}", code=error.code) from error
    shutil.rmtree(file.parent)
    return edited


def _form(call: ProposedCall) -> str:
    advice = (
        f"# The arguments of {call.tool}. Indent a value's further lines by two spaces. Saving runs nothing."
    )
    fields = (f"{name}: {value}".replace("\n", f"\n{INDENT}") for name, value in call.fields.items())
    return "\n".join([advice, *fields, ""])


def _changes(call: ProposedCall, text: str) -> dict[str, str]:
    """The values that differ by more than an editor's trimming. A line that was deleted empties its value."""
    values: dict[str, list[str]] = {}
    lines: list[str] = []
    for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        if not line.strip() or (line.startswith(INDENT) and values):
            lines.append(line.removeprefix(INDENT))
        elif not line.startswith("#"):
            name = max((name for name in call.fields if line.startswith(f"{name}:")), key=len, default=None)
            if name is None or name in values:
                raise InvalidInput(
                    f"Line {number} should be indented, or be NAME: VALUE, once for each of: "
                    f"{', '.join(call.fields)}."
                )
            lines = values[name] = [line.removeprefix(f"{name}:").removeprefix(" ")]
    typed = {name: "\n".join(values.get(name, [])).rstrip() for name in call.fields}
    return {
        name: typed[name] for name, shown in call.fields.items() if _trimmed(typed[name]) != _trimmed(shown)
    }


def _trimmed(value: str) -> list[str]:
    return [line.rstrip() for line in value.rstrip().split("\n")]


def _parts(text: str) -> tuple[str | None, str]:
    first, _, rest = text.partition("\n")
    label, _, subject = first.partition(":")
    return (subject, rest) if label.lower() == "subject" else (None, text)
