"""Stopping before the writer when research finds a poor fit: a chat asks, and a batch may skip the row."""

import re

from baton import replies
from baton.persistence import research
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, EarlyOutcome, Replied
from baton.turn.request import Command, own_words

_ANYWAY = re.compile(r"\b(?:anyway|regardless|even (?:if|though)\b[^.!?]{0,60}\bfit)\b", re.IGNORECASE)


async def stop_if_poor(turn: TurnContext) -> None:
    work, request = turn.work, turn.request
    if not work.research or work.parent or work.writer_asked or request.fork or work.assignment.link:
        return
    if work.assignment.kind != "email" or not (
        poor := replies.poor_fit(work.research, work.assignment.sender)
    ):
        return
    if isinstance(request, Command) and request.skip_poor_fit:
        raise EarlyOutcome(Replied(poor, gist=poor))
    if turn.in_chat and not _ANYWAY.search(own_words(request.text)) and not await _was_said(turn):
        work.notices = [notice for notice in work.notices if notice != poor]
        question = f'{poor}\nShall I write to them all the same? Say "write anyway".'
        raise EarlyOutcome(Asked(question, gist=question))


async def _was_said(turn: TurnContext) -> bool:
    """Whether the conversation had this verdict before the turn. Whichever turn finds it also says it."""
    before = turn.opening.assignment
    if not (wanted := before.research):
        return False
    known = await turn.store.aread(lambda session: research.get(session, wanted))
    assert turn.work.research
    same = known.source == turn.work.research.source
    return same and bool(replies.poor_fit(known, turn.work.assignment.sender))
