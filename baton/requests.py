"""Checking what a turn is asked, before anything is stored."""

import hashlib
from typing import get_args

from sqlalchemy.orm import Session

from baton.delivery import suppression
from baton.errors import InvalidInput, Suppressed
from baton.records import Control, LinkKind, User
from baton.settings import Settings
from baton.text import one_line, plain

MAX_MESSAGE_CHARS = 8_000
MAX_LANGUAGE_CHARS = 40


def draft_text(source: str, to: str | None, goal: str, kind: str = "email") -> str:
    what = "a note" if kind == "email" else f"the {kind.replace('_', ' ')}"
    reading = f" after reading {source}" if source else "."
    return f"Draft {what}{f' to {to}' if to else ''}{reading}{goal and f' Goal: {goal}'}"


def checked_kind(settings: Settings, named: str | None) -> str:
    if (kind := one_line(named or "email").lower()) not in settings.kind_names:
        raise InvalidInput(
            f"A new draft has no kind {kind[:40]!r}. Use one of: {', '.join(settings.kind_names)}."
        )
    return kind


def thread_text(kind: LinkKind, to: str) -> str:
    return f"Draft {'an answer' if kind == 'reply' else 'a follow-up'} to {to}."


def checked_message(text: str, limit: int = MAX_MESSAGE_CHARS) -> str:
    if len(text) > limit:
        raise InvalidInput(f"The message is longer than {limit:,} characters. To give evidence, use /paste.")
    if not (text := plain(text)):
        raise InvalidInput("The message is empty.")
    return text


def checked_language(language: str | None) -> str | None:
    if len(language := one_line(language or "")) > MAX_LANGUAGE_CHARS:
        raise InvalidInput("Name the language in a word or two, such as German.")
    return language or None


def private_key(user: User, key: str | None) -> str | None:
    """Keys are per user, and stored as a hash, as they may be made from a message's text."""
    return None if key is None else hashlib.sha256(f"{user.id} {key}".encode(errors="replace")).hexdigest()


def require_reachable(session: Session, *recipients: str | None) -> None:
    for recipient in filter(None, recipients):
        try:
            suppression.require_allowed(session, recipient)
        except Suppressed as error:
            raise Suppressed(f"{recipient}: {error}") from error


def checked_control(settings: Settings, named: Control | None) -> Control:
    if named not in (None, *get_args(Control)):
        raise InvalidInput(f"The control must be one of: {', '.join(get_args(Control))}.")
    return named or settings.control
