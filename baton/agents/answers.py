"""How triage answers: in its own words, with sources, drafts and suggestions, or with a list by code."""

import re
from contextlib import suppress
from functools import partial

from sqlalchemy.orm import Session

from baton import replies
from baton.accounts import access
from baton.errors import InvalidInput
from baton.persistence import drafts, research
from baton.review import warnings
from baton.text import plain
from baton.turn import suggestions
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, InvalidCall, Replied

MAX_SHOWN_DRAFTS = 5


def in_own_words(turn: TurnContext, words: str, refs: list[str]) -> Replied | Asked:
    """An answer that rests on look-ups is no question, even if it ends with one."""
    text = plain(words)
    if text.endswith(("?", "？")) and not (turn.used.look_ups or turn.work.research or refs):
        return Asked(text, gist=text, by_model=True)
    return Replied(text, gist=text, by_model=True, refs=refs)


async def reply(turn: TurnContext, words: str, commands: list[str], refs: list[str]) -> Replied | Asked:
    await _suggest(turn, commands)
    return in_own_words(turn, words, await _shown(turn, refs))


async def _suggest(turn: TurnContext, commands: list[str]) -> None:
    """Keep the commands to suggest. The model may mend a refused one once; after that it is left out."""

    def check(session: Session) -> tuple[list[str], list[str]]:
        allowed, refusals = [], []
        for command in commands[: suggestions.MAX_SUGGESTIONS]:
            try:
                allowed.append(suggestions.validated(session, turn, command))
            except InvalidCall as refusal:
                refusals.append(f"{command}: {refusal}")
        return list(dict.fromkeys(allowed)), refusals

    if commands:
        turn.work.suggestions, refusals = await turn.journal.read_step(
            "suggest", tuple[list[str], list[str]], check
        )
        if refusals and not any(tool in ("reply", "plan") for tool, _ in turn.used.invalid_calls):
            raise InvalidCall("\n".join(["Nothing was shown. Mend or drop these suggestions:", *refusals]))
        if refusals:
            turn.work.notices.append(replies.NO_BUTTON)


async def _shown(turn: TurnContext, refs: list[str]) -> list[str]:
    """Those of the refs that name a version which this user may see."""

    def visible(session: Session) -> list[str]:
        found = []
        for ref in refs[:MAX_SHOWN_DRAFTS]:
            with suppress(InvalidInput):
                found.append(access.version(session, turn.opening.user, ref).ref)
        return list(dict.fromkeys(found))

    return await turn.store.aread(visible) if refs else []


async def listing(turn: TurnContext, what: str) -> Replied:
    """An answer that code writes. It takes one model call, and even a small model can ask for it."""
    lists = {"facts": _facts, "waiting": _waiting, "sent": _sent}
    text = await turn.journal.read_step("show", str, partial(lists[what], turn))
    turn.journal.log("tool_call", data={"tool": "show", "what": what})
    return Replied(text, gist=f"Showed: {what}.")


def _waiting(turn: TurnContext, session: Session) -> str:
    author = access.author_filter(turn.opening.user)
    pending = warnings.records(
        session, drafts.page_rows(session, "pending", author, replies.LISTED_DRAFTS + 1)
    )
    settled = [replies.state(draft) for draft in turn.opening.drafts if draft.status != "pending"]
    return "\n".join([*settled, replies.waiting(pending)])


def _sent(turn: TurnContext, session: Session) -> str:
    query = drafts.matching(session, access.author_filter(turn.opening.user), "", "sent")
    lines = [
        f"{replies.listed(drafts.record(version))} ({version.delivery.claimed_at:%Y-%m-%d})"
        for version in session.scalars(query.limit(replies.LISTED_DRAFTS))
        if version.delivery
    ]
    heading = f"Sent so far: {drafts.count(session, query)}. The latest:"
    return "\n".join([heading, *lines]) if lines else "Nothing has been sent."


def _facts(turn: TurnContext, session: Session) -> str:
    """The facts in hand, unless the operator names the company of an earlier draft."""
    in_hand = turn.work.assignment.research
    known = [research.get(session, in_hand)] if in_hand else []
    known += [
        research.record(drafts.find(session, draft.ref).draft.research) for draft in turn.opening.drafts
    ]
    if not known:
        return "Nothing has been researched in this conversation yet. Give me a company's site."
    words = set(re.findall(r"\w{4,}", turn.request.text.casefold()))
    return replies.facts(max(known, key=lambda found: len(words & set(found.company.casefold().split()))))
