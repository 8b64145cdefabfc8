"""The slash commands that triage may suggest, which a front shows as buttons.

One press must not turn a page's words into the operator's. So an address or a text in a command comes
from the operator's own words or drafts, and no command that approves or states a fact is allowed.
Nor is `/strike`, as facts are renumbered before a button may be pressed.
"""

import re

from sqlalchemy.orm import Session

from baton.accounts import access
from baton.errors import BatonError
from baton.evidence.sources import host_of
from baton.persistence import drafts
from baton.persistence.tables import PreferenceRow
from baton.records import Draft
from baton.text import addresses_in, company_domain, one_line, sites_in
from baton.turn import mentions
from baton.turn.context import TurnContext
from baton.turn.outcome import InvalidCall
from baton.turn.request import own_words

MAX_SUGGESTIONS = 5
MAX_CLAUSE_CHARS = 200

_SCOPE = re.compile(r"(sender|company)=(\S+) ")
# What turns a part of a clause into its opposite, and what narrows it.
_DENIED = re.compile(
    r"(?:\b(?:not|never|no|stop|avoid)\b|n['’]t\b|\bdont\b)(?! forget)[^.,;:!?–—]*\b(?:to|that|on|and) $",
    re.IGNORECASE,
)
_NARROWED = r",? (?:only|unless|except|if|when|until)\b"
_OPEN = ("pending", "changes_requested", "approved")


def validated(session: Session, turn: TurnContext, command: str) -> str:
    """The command as it is shown. Raises `InvalidCall`, with the reason, if it may not be suggested."""
    name, _, rest = one_line(command).partition(" ")
    try:
        return f"{name} {_arguments(session, turn, name, rest)}".strip()
    except BatonError as error:
        raise InvalidCall(str(error)) from error


def _arguments(session: Session, turn: TurnContext, name: str, rest: str) -> str:
    first, _, more = rest.partition(" ")
    match name:
        case "/inbox" | "/facts" | "/help" | "/preferences" if not rest:
            return ""
        case "/preferences" if first == "delete":
            if more.isalnum() and session.get(PreferenceRow, more) is not None:
                return rest
            raise InvalidCall(f"There is no preference {more!r}.")
        case "/show":
            return _draft(session, turn, first).ref
        case "/withdraw":
            return _draft(session, turn, first, *_OPEN).ref
        case "/reopen":
            return _draft(session, turn, first, "rejected", "changes_requested", "expired", "withdrawn").ref
        case "/reject" | "/revise":
            access.require(session, turn.opening.user, "reviewer")
            note = _said(turn, more) if more or name == "/revise" else ""
            return f"{_draft(session, turn, first, 'pending').ref} {note}"
        case "/suppress":
            return _known(session, turn, first)
        case "/remember":
            return _preference(session, turn, rest)
    raise InvalidCall(f"{name} cannot be suggested in this form. Tell the operator what to type.")


def _draft(session: Session, turn: TurnContext, ref: str, *statuses: str) -> Draft:
    draft = drafts.record(access.version(session, turn.opening.user, ref))
    if statuses and (draft.status not in statuses or (draft.delivery and draft.delivery.state == "sent")):
        raise InvalidCall(f"That would be refused, as {draft.ref} is {draft.status}.")
    return draft


def _preference(session: Session, turn: TurnContext, words: str) -> str:
    if not (scope := _SCOPE.match(words)):
        return _said(turn, words)
    if scope[1] == "company":
        _known(session, turn, scope[2])
    elif scope[2] not in turn.settings.senders:
        raise InvalidCall(f"There is no sender {scope[2]!r}.")
    return scope[0] + _preference(session, turn, words[scope.end() :])


def _said(turn: TurnContext, text: str) -> str:
    """The text, if it is a whole clause or more of the operator's: "never X" must not become "X".

    It may hold a quotation, as in `never say "leverage"`, if its other words are their own.
    """
    bare = re.escape(text.strip(". "))
    lead = r"(?:^|[.,;:!?–—] ?|- |\b(?:that|to|and|please|but|so|on|future) )"
    for message in (turn.request.text, *(past.text for past in reversed(turn.opening.window))):
        found = bare and re.search(rf"{lead}({bare})(?!\w|{_NARROWED})", one_line(message), re.IGNORECASE)
        if not found or _is_denied(found):
            continue
        if (own := one_line(own_words(found[1]))) and own in one_line(own_words(message)):
            return found[1]
    raise InvalidCall("Its text must be the operator's own words: copy a whole clause of theirs exactly.")


def _is_denied(found: re.Match[str]) -> bool:
    """Whether a "not" before the text governs it, as in "I don't want you to X"."""
    before = found.string[: found.start(1)][-MAX_CLAUSE_CHARS:]
    is_a_ban = re.match(r"(?:never|no|do not|don['’]?t)\b", found[1], re.IGNORECASE)
    return not is_a_ban and _DENIED.search(before) is not None


def _known(session: Session, turn: TurnContext, entry: str) -> str:
    """An address or a domain that the operator named, or that one of the drafts in view is for."""
    said = " ".join(mentions.operator_said(turn))
    in_view = [drafts.find(session, draft) for draft in turn.drafts_in_view]
    addresses = {*addresses_in(said), *(version.recipient for version in in_view)}
    sites = [*sites_in(said), *(version.draft.research.source for version in in_view)]
    sites += [turn.work.assignment.source or "", *filter(None, map(company_domain, addresses))]
    if (entry := entry.lower()) and entry in {*addresses, *map(host_of, sites)}:
        return entry
    raise InvalidCall(f"The operator did not name {entry!r}, and no draft in view is for it.")
