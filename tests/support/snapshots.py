"""Compares text with a file in tests/pins/snapshots. `UPDATE_SNAPSHOTS=1` rewrites the file instead."""

import os
from difflib import unified_diff
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "pins" / "snapshots"


def check(name, text):
    file = FOLDER / name
    if os.environ.get("UPDATE_SNAPSHOTS") == "1":
        file.write_text(text, "utf-8")
    if (pinned := file.read_text("utf-8")) != text:
        changes = unified_diff(pinned.splitlines(), text.splitlines(), "pinned", "now", n=2, lineterm="")
        advice = f"{name} has changed. If that is meant: UPDATE_SNAPSHOTS=1 pytest tests/pins"
        pytest.fail("\n".join([advice, *changes]), pytrace=False)
