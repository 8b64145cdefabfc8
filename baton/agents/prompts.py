"""Baton's own prompts, which can be read without loading the SDK."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def built_in(agent: str) -> str:
    return Path(__file__).with_name(f"{agent}.md").read_text("utf-8").strip()


def digest(prompt: str) -> str:
    """What a version records of the prompt that wrote it."""
    return hashlib.sha256(prompt.encode()).hexdigest()[:12]
