"""Checking what a model tells the operator against the store. Its words stay; code adds what is so."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from sqlalchemy.orm import Session

from baton import replies
from baton.accounts import access
from baton.delivery import contacts, suppression
from baton.errors import InvalidInput
from baton.evidence.checks.words import is_everyday
from baton.persistence import drafts
from baton.persistence.tables import VersionRow
from baton.records import draft_id
from baton.review import warnings
from baton.text import REF, addresses_in, one_line, sites_in
from baton.turn.context import TurnContext

MAX_STATES = 3

_ADVERBS = r"(?:(?:just|now|also|already|successfully|not|never|yet|still|indeed|both|all|gone ahead and) )*"
_WAS = rf"(?:\b(?:was|were|been|got|is|are|being)(?:n't)?|'s|'re|\b(?:we|you|i)(?:'ve| have)?|^) ?{_ADVERBS}"
# What a clause may say of a draft, and whether the store bears it out.
_STATES: dict[str, Callable[[VersionRow], bool]] = {
    rf"{_WAS}(?:sent(?! back| from| only| on approval)|delivered|e-?mailed|mailed)\b"
    r"|\b(?:went|gone) out\b|\bon (?:its|their) way\b": lambda version: bool(
        version.delivery and version.delivery.state in ("sent", "sending")
    ),
    rf"{_WAS}approved\b": lambda version: any(made.verdict == "approve" for made in version.decisions),
    rf"{_WAS}rejected\b": lambda version: version.review.status == "rejected",
    rf"{_WAS}withdrawn\b": lambda version: version.review.status == "withdrawn",
    rf"{_WAS}(?:pending|(?:waiting|ready) for (?:your |a )?(?:review|approval)|awaiting \w+)\b": (
        lambda version: version.review.status == "pending"
    ),
}
_SUPPRESSED = re.compile(
    r"\b(?:on|to) (?:the|your|our) (?:do[- ]not[- ](?:contact|e?mail)|suppression|block|opt-out) ?list\b"
    rf"|{_WAS}(?:suppressed|blocked|blacklisted|unsubscribed)\b"
)
_REPLIED = re.compile(
    r"\b(?:replied|responded|(?:wrote|written) back|(?:got|gotten) back to (?:us|you)|heard back)\b"
    r"|(?<!been )(?<!was )(?<!is )(?<!be )\banswered\b"
    r"|\b(?:got|had|received|sent us) an? (?:reply|response)\b"
)
# "We replied", "their server responded" and "who has replied" say nothing of a person's reply.
_NO_CLAIM_OF_REPLY = re.compile(
    rf"\b(?:we|you|i)(?:'ve| have| had| did)?(?:n't)? {_ADVERBS}(?:replied|responded|answered|wr)"
    r"|\b(?:who|site|server|model|writer|researcher|auto\w*|out[- ]of[- ]office)\b"
)
# Nothing that ends in words has done any of this.
_OWN_DEED = re.compile(
    rf"\bi(?:'ve| have|'m| am)? {_ADVERBS}(?:sent|sending|e-?mailed|approv(?:ed|ing)|rejected|withdr[ae]wn?"
    r"|cancell?ed|delet|remov(?:ed|ing)|add(?:ed|ing)|put|sav(?:ed|ing)|noted|stored|remembered|suppress(?:ed|ing)"
    r"|blocked|schedul(?:ed|ing)|attach(?:ed|ing)|cc'?e?d|queued|paused|marked|transferr|hand(?:ed|ing))"
    r"|\bi(?:'ll| will) (?:now )?(?:remember|keep that|make sure|send|schedule|never|not contact)\b"
    r"|\bi won't (?:contact|write to|e-?mail)\b|^(?:all )?(?:done|noted|saved|remembered)\b|^transferring\b"
)
_WRITES = re.compile(
    rf"\bi(?:'ve| have|'m| am) {_ADVERBS}"
    r"(?:draft|writ|rewrit|updat|chang|revis|shorten|made|making|fix|revert|restor|readdress)"
    r"|\bhere(?:'s| is) (?:the|a|your) (?:new|revised|updated|shorter) "
)
_AN_EMAIL = re.compile(r"^(?:subject:|(?:dear|hello|hi)\b[^\n]{0,40},\n)", re.IGNORECASE | re.MULTILINE)
_ABOUT_MAIL = re.compile(r"@|\b(?:it|both|they|them|we|i|you|note|draft|e?-?mail|message|version)s?\b|^\w+$")
_NEGATION = re.compile(
    r"\b(?:not(?![- ](?:contact|e?mail) ?list)|no|nothing|never|none|neither|nobody|cannot)\b|n't\b"
)
_SUPPOSED = re.compile(
    r"\b(?:if|once|until|unless|when|whether|can|could|would|should|will|must|press|click|tap|use|run|type)\b"
    r"|'ll\b|^to \w+|\b(?:button|command|below)\b"
)
_QUOTATION = re.compile(r"“[^”]*”|\"[^\"\n]*\"|\(?/\w+ \S+")
_SENTENCE_END = re.compile(r"(?<=[.!?。！？])\s+|\n+")
_CLAUSE_END = re.compile(r"[;:,()–—]| - | but | while ")
_ENGLISH = re.compile(
    r"\b(?:the|is|are|it|you|your|and|of|to|i|for|not|that|they|has|have|on|with|we|what|this|at|from|their"
    r"|there|here|right|yet|nothing|one|two|only|about|yes|drafts?|waiting|sent|costs?|calls?|replied|answered)\b"
)
WORDS_FOR_EACH_ENGLISH_ONE = 12


def of(session: Session, turn: TurnContext, words: str, *, drafted: bool) -> list[str]:
    """The lines to put below these words. With `drafted`, the turn has written a version."""
    checker = _Checker(session, turn, words)
    statements = [one for one in _SENTENCE_END.split(words) if one and not one.endswith(("?", "？"))]
    lines = [line for sentence in statements for line in checker.corrections(sentence, drafted)]
    if not drafted and not is_english(" ".join(statements)):
        # The patterns cannot read it, so code says how things stand, whatever it claims.
        lines += [replies.NOTHING_CHANGED, *checker.states(checker.unnamed)]
    if _AN_EMAIL.search(words) and not any(_is_quoted(version, words) for version in checker.in_view):
        lines.append(replies.NOT_A_DRAFT)
    return list(dict.fromkeys(lines))


def is_english(words: str) -> bool:
    """Judged by the commonest words. Names, addresses and quotations tell nothing, and are left out."""
    prose = re.sub(r"\S*[@/\d]\S*", " ", _QUOTATION.sub(" ", words))
    plain = [word for word in re.findall(r"[^\W\d_]+", prose) if not word[0].isupper()]
    if all(map(is_everyday, plain)):
        return True
    return len(_ENGLISH.findall(prose.casefold())) * WORDS_FOR_EACH_ENGLISH_ONE >= len(plain)


class _Checker:
    def __init__(self, session: Session, turn: TurnContext, words: str) -> None:
        self._session, self._turn = session, turn
        self.in_view = [drafts.find(session, draft) for draft in turn.drafts_in_view]
        in_hand = draft_id(turn.work.assignment.parent or "")
        # What "it" may be: a draft that the words name elsewhere, one that was looked up, or the one in hand.
        self.unnamed = (
            self._named(words)
            or [version for version in self.in_view if version.draft_id in turn.evidence.drafts]
            or [version for version in self.in_view if version.draft_id == in_hand]
            or self.in_view
        )

    def corrections(self, sentence: str, drafted: bool) -> Iterator[str]:
        for ref in REF.findall(sentence):
            if not self._visible(ref):
                yield f"Correction: there is no draft {ref}."
        # A sentence that cites a passage is about a company, which may well have "delivered" something.
        if re.search(r"\[\d+\]", sentence):
            return
        said = _QUOTATION.sub(" ", sentence.casefold().replace("’", "'"))
        if not drafted and (_OWN_DEED.search(said) or (_WRITES.search(said) and not self._is_past(said))):
            yield f"Correction: {replies.NOTHING_CHANGED}"
        for clause in map(str.strip, _CLAUSE_END.split(said)):
            if _SUPPOSED.search(said[: said.index(clause) + len(clause)]):
                return
            named = self._named(clause) or self._named(said)
            for wrong in (
                *self._on_drafts(clause, said, named),
                *self._on_suppression(clause, named),
                *self._on_replies(clause, said),
            ):
                yield f"Correction: {wrong}"

    def states(self, versions: list[VersionRow]) -> list[str]:
        return list(map(replies.state, warnings.records(self._session, versions[:MAX_STATES])))

    def _on_drafts(self, clause: str, sentence: str, named: list[VersionRow]) -> Iterator[str]:
        for pattern, holds in _STATES.items():
            if not (found := re.search(pattern, clause)) or not (
                named or _ABOUT_MAIL.search(sentence.strip(".!"))
            ):
                continue
            if _NEGATION.search(clause):
                # "Nothing was sent this week" is about a time, which only a ref rules out.
                by_ref = [version for version in named if version.ref in clause[: found.end()]]
                yield from self.states([version for version in by_ref if holds(version)])
            elif not any(map(holds, subjects := named or self.unnamed)):
                yield from self.states(subjects) or [replies.NOTHING_CHANGED]

    def _on_suppression(self, clause: str, named: list[VersionRow]) -> Iterator[str]:
        if not _SUPPRESSED.search(clause):
            return
        given = addresses_in(clause) or [f"anyone@{site}" for site in sites_in(clause)]
        people = given or [version.recipient for version in named or self.unnamed if version.recipient]
        listed = suppression.among(self._session, people)
        who = " and ".join(one.removeprefix("anyone@") for one in people[:MAX_STATES])
        if not _NEGATION.search(clause) and not listed:
            yield f"{who} is not on the suppression list." if who else replies.NOTHING_CHANGED
        elif _NEGATION.search(clause) and given and listed == set(given):
            yield f"{who} is on the suppression list."

    def _on_replies(self, clause: str, sentence: str) -> Iterator[str]:
        if not (found := _REPLIED.search(clause)) or _NO_CLAIM_OF_REPLY.search(clause):
            return
        author = access.author_filter(self._turn.opening.user)
        people = self._people(clause if "from" in clause[found.end() :] else clause[: found.start()])
        if _NEGATION.search(clause):
            # "Has not replied since Monday" is about a time, and "nobody but Ada" about others.
            is_plain = clause[found.end() :].strip(" .!") in ("", "yet") and re.search(r"\bnot\b|n't", clause)
            known = contacts.summaries(self._session, author, people) if is_plain else []
            if all(one.status == "replied" for one in known):
                yield from (f"{one.address} has replied." for one in known[:MAX_STATES])
            return
        if not people and re.search(r"\b(?:s?he|they)\b", clause):
            people = self._people(sentence) or [one.recipient for one in self.unnamed if one.recipient]
        if not contacts.have_replied(self._session, author, people or None):
            who = " or ".join(list(dict.fromkeys(people))[:MAX_STATES])
            yield f"Baton has no reply from {who or 'any of your contacts'}."

    def _people(self, words: str) -> list[str]:
        """The addresses that the words give, or those of the drafts whose person or company they name."""
        said = set(re.findall(r"\w{3,}", words))
        by_name = [version for version in self.in_view if said.intersection(_person(version).split())]
        named = by_name or self._named(words)
        return addresses_in(words) or [version.recipient for version in named if version.recipient]

    def _named(self, words: str) -> list[VersionRow]:
        """The drafts that the words name by ref or, failing that, by recipient or company."""
        if refs := REF.findall(words):
            return list(filter(None, map(self._visible, refs)))
        said, addresses = set(re.findall(r"\w{4,}", words.casefold())), addresses_in(words)
        return [version for version in self.in_view if version.recipient in addresses] or [
            version
            for version in self.in_view
            if said.intersection(version.draft.research.company.casefold().split()[:1])
        ]

    def _is_past(self, said: str) -> bool:
        return bool(
            self.in_view and re.search(r"\b(?:so far|already|earlier|yesterday|today|this week)\b", said)
        )

    def _visible(self, ref: str) -> VersionRow | None:
        with suppress(InvalidInput):
            return access.version(self._session, self._turn.opening.user, ref)
        return None


def _person(version: VersionRow) -> str:
    """The recipient's name or, with none, the words before the @ of the address."""
    name: str = (version.draft.assignment.get("contact") or {}).get("name", "")
    return name.casefold() or re.sub(r"\W", " ", (version.recipient or "").partition("@")[0])


def _is_quoted(version: VersionRow, words: str) -> bool:
    return one_line(version.body.removesuffix(version.footer)) in one_line(words)
