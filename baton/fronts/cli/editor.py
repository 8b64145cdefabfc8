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
from baton.records import Draft, User


def edit(desk: BlockingDesk, user: User, draft: Draft) -> Draft:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise InvalidInput("Set EDITOR, or give `baton edit` --to, --subject or --body-file.")
    file = Path(mkdtemp(prefix="baton-"), f"{draft.id}.txt")
    heading = f"Subject: {draft.subject}\n\n" if draft.subject and not draft.call else ""
    file.write_text(f"{heading}{draft.text}\n", "utf-8")
    try:
        if subprocess.run([*shlex.split(editor), file], check=False).returncode:
            raise InvalidInput(f"The editor failed, so {draft.ref} stays as it is.")
        subject, body = _parts(output.read_text(file))
        edited = desk.edit(user, draft.ref, subject=subject, body=body)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"The editor {editor!r} cannot be run: {error}") from error
    except BatonError as error:
        raise type(error)(f"{error}\nYour text is kept in {file}", code=error.code) from error
    shutil.rmtree(file.parent)
    return edited


def _parts(text: str) -> tuple[str | None, str]:
    first, _, rest = text.partition("\n")
    label, _, subject = first.partition(":")
    return (subject, rest) if label.lower() == "subject" else (None, text)
