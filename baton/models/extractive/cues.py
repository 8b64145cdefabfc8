"""The patterns in `cues.toml`, by which sentences of pages and messages of operators are recognised."""

import re
import tomllib
from pathlib import Path


def _compile(lines: str) -> re.Pattern[str]:
    return re.compile("|".join(line.strip() for line in lines.strip().splitlines()), re.IGNORECASE)


_LISTED = tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))

CUES = {name: _compile(lines) for name, lines in _LISTED.items()}
