"""What changed from one version to the next, word by word."""

import re
from difflib import SequenceMatcher
from typing import Literal

from baton.records import Draft

Change = Literal["same", "removed", "added"]


def between(old: Draft, new: Draft) -> list[tuple[Change, str]]:
    """The two versions' words as runs that are the same, removed or added."""
    before, after = _words(old), _words(new)
    runs: list[tuple[Change, str]] = []
    # With autojunk, common words are passed over in long texts, which keeps the cost near linear.
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        runs.append(("same" if tag == "equal" else "removed", "".join(before[start:end])))
        if tag != "equal":
            runs.append(("added", "".join(after[new_start:new_end])))
    return [run for run in runs if run[1]]


def _words(draft: Draft) -> list[str]:
    if draft.call:
        text = "\n".join(f"{name}: {value}" for name, value in draft.call.fields.items())
    else:
        to = f"To: {draft.to or 'nobody'}\n" if draft.to or draft.action == "email" else ""
        subject = f"Subject: {draft.subject}\n\n" if draft.subject else ""
        text = f"{to}{subject}{draft.body}"
    return re.findall(r"\S+\s*", text)
