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
    rf"{_WAS}(?:sent(?! back| from| only| on approval| me\b)|delivered|dispatched|e-?mailed|mailed)\b"
    r"|\b(?:was|were|been) sent from\b|\bbaton (?:has )?sent\b"
    r"|\b(?:went|gone) out\b|\bon (?:its|their) way\b": lambda version: bool(
        version.delivery and version.delivery.state in ("sent", "sending")
    ),
    rf"{_WAS}approved\b|\bapproved (?:it|the (?:draft|note))\b": lambda version: any(
        made.verdict == "approve" for made in version.decisions
    ),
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
    r"|\bi (?:just )?(?:changed|shortened|rewrote|updated|revised)\b"
    r"|\b(?:it|draft|note|subject|preference|rule) (?:has (?:now )?been|is now) "
    r"(?:updated|changed|shortened|revised|rewritten|deleted|saved)\b"
)
# A denial, and a promise to wait for approval, report no deed.
_NO_DEED = re.compile(
    r"\bi(?:'ve| have|'m| am)? (?:(?:not|never) \w+|\w+ (?:nothing|no)\b)"
    r"|\bi(?:'ll| will| won't)\b(?=.{0,80}\b(?:without|until|unless|once|after)\b.{0,30}\bapprov)"
)
# Of an earlier turn these may be true. `_STATES` still checks a send.
_EARLIER_DEED = re.compile(r"\bi (?:added|put|removed|changed|shortened|rewrote|updated|revised|sent)\b")
_ASKS_ABOUT_THE_PAST = re.compile(
    r"\W*(?:why|how come|(?:what|when|how) did|what changed|did)\b", re.IGNORECASE
)
_NONE_WAITS = re.compile(
    r"(?:nothing is|no drafts? (?:is|are)|there (?:is|are) (?:nothing|no drafts?)) (?:waiting|pending)"
    r"(?: for (?:your )?(?:review|approval))?\W*"
)
_CITATION = re.compile(r"\[\d+\]")
_OF_OUR_MAIL = re.compile(
    rf"(?:\b(?:the|your|our) (?:note|draft|e-?mail|message)|@\d+)(?: to \S+)? (?:was|is|has been) {_ADVERBS}"
    r"(?:sent|approved|delivered|rejected|withdrawn)\b|\b(?:do[- ]not[- ]contact|suppression) list\b"
)
_BOTH_REFS = re.compile(r"(\w+@\d+) and (\w+@\d+) (?:have )?$")
# A wish to suppress someone, or a site that blocks Baton.
_NO_SUPPRESSION = re.compile(r"\bto (?:add|put)\b|\b(?:site|page|request)s? (?:\w+ ){1,2}blocked\b")
_ASIDE = re.compile(r"\bas you can see\b|\bno (?:worries|problem)\b|\*")
_QUESTION = re.compile(
    r"\W*(?:wh\w+|how|do|does|did|is|are|was|were|has|have|shall|should|can|could|would|will|want)\b",
    re.IGNORECASE,
)
_AN_EMAIL = re.compile(r"^(?:subject:|(?:dear|hello|hi)\b[^\n]{0,40},\n)", re.IGNORECASE | re.MULTILINE)
_ABOUT_MAIL = re.compile(r"@|\b(?:it|both|they|them|we|i|you|note|draft|e?-?mail|message|version)s?\b|^\w+$")
_NEGATION = re.compile(
    r"\b(?:not(?![- ](?:contact|e?mail) ?list)|no|nothing|never|none|neither|nobody|cannot|zero)\b|n't\b|^0 "
)
_SUPPOSED = re.compile(
    r"\b(?:if|once|until|unless|when|whether|can|could|would|should|will|must|press|click|tap|use|run|type)\b"
    r"|'ll\b|^to \w+|\b(?:button|command|below)\b|\b(?:is|are) (?:only )?sent after\b"
)
_QUOTATION = re.compile(r"“[^”]*”|\"[^\"\n]*\"|\(?/\w+ \S+")
_SENTENCE_END = re.compile(r"(?<=[.!?。！？])\s+|\n+")
_CLAUSE_END = re.compile(r"[;:,()–—]| - | but | while |(?<!@\d) and (?=\w+@\d)")
_ENGLISH = re.compile(
    r"\b(?:the|is|are|it|you|your|and|of|to|i|for|not|that|they|has|have|on|with|we|what|this|at|from|their"
    r"|there|here|right|yet|nothing|one|two|only|about|yes|drafts?|waiting|sent|costs?|calls?|replied|answered)\b"
)
WORDS_FOR_EACH_ENGLISH_ONE = 12


def of(session: Session, turn: TurnContext, words: str, *, drafted: bool) -> list[str]:
    """The lines to put below these words. With `drafted`, the turn has written a version."""
    checker = _Checker(session, turn, words)
    statements = list(filter(None, map(_stated, _SENTENCE_END.split(words))))
    lines = [line for sentence in statements for line in checker.corrections(sentence, drafted)]
    if not drafted and not is_english(" ".join(statements)):
        # The patterns cannot read it, so code says how things stand, whatever it claims.
        at_hand = checker.unnamed
        if turn.position.role == "writer" and turn.work.assignment.link:
            # The writer speaks of the mail that it is writing, and not of those before it.
            at_hand = [one for one in at_hand if not (one.delivery and one.delivery.state == "sent")]
        lines += [replies.NOTHING_CHANGED, *checker.states(at_hand)]
    if _AN_EMAIL.search(words) and not any(_is_quoted(version, words) for version in checker.in_view):
        lines.append(replies.NOT_A_DRAFT)
    return list(dict.fromkeys(lines))


def _stated(sentence: str) -> str:
    """The sentence less its question: "I sent it, anything else?" still states something."""
    if not sentence.endswith(("?", "？")):
        return sentence
    ends = [found.start() for found in _CLAUSE_END.finditer(sentence)]
    stated = sentence[: ends[-1]] if ends and not _QUESTION.match(sentence) else ""
    return stated if is_english(stated) else ""


def is_english(words: str) -> bool:
    """Judged by the commonest words. Names, addresses and quotations tell nothing, and are left out."""
    prose = re.sub(r"(?<!\S)\S*[@/\d]\S*", " ", _QUOTATION.sub(" ", words))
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
        unseen = [ref for ref in dict.fromkeys(REF.findall(sentence)) if not self._visible(ref)]
        warned_of = self._refs_in_warnings().intersection(unseen) if unseen else set()
        yield from (f"Correction: there is no draft {ref}." for ref in unseen if ref not in warned_of)
        said = _ASIDE.sub("", _QUOTATION.sub(" ", sentence.casefold().replace("’", "'")))
        if not drafted and self._claims_deed(said):
            yield f"Correction: {replies.NOTHING_CHANGED}"
        # A sentence that cites a passage is about a company, which may well have "delivered" something.
        if warned_of or (_CITATION.search(sentence) and not _OF_OUR_MAIL.search(said)):
            return
        if _NONE_WAITS.fullmatch(said):
            waiting = [version for version in self.in_view if version.review.status == "pending"]
            yield from (f"Correction: {state}" for state in self.states(waiting))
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

    def _refs_in_warnings(self) -> set[str]:
        """A warning may name a colleague's draft, which this user cannot open."""
        texts = (text for draft in warnings.records(self._session, self.in_view) for text in draft.warnings)
        return set(REF.findall(" ".join(texts)))

    def _claims_deed(self, said: str) -> bool:
        """Whether the words say that this turn did something."""
        said = _NO_DEED.sub("…", said)
        if _CITATION.search(said):
            # "I noted their new depot [1]" and "I put their fleet first [2]" tell of the evidence.
            said = re.sub(r"\bi (?:noted|put|added)\b", "…", said)
        is_past = self._is_past(said)
        if is_past or (self.in_view and _ASKS_ABOUT_THE_PAST.match(self._turn.request.text)):
            said = _EARLIER_DEED.sub("…", said)
        return bool(_OWN_DEED.search(said) or (_WRITES.search(said) and not is_past))

    def _on_drafts(self, clause: str, sentence: str, named: list[VersionRow]) -> Iterator[str]:
        for pattern, holds in _STATES.items():
            if not (found := re.search(pattern, clause)) or not (
                named or _ABOUT_MAIL.search(sentence.strip(".!"))
            ):
                continue
            # "Sent with no changes" denies nothing, and "sent no mail" does.
            if _NEGATION.search(clause[: found.end()]) or _NEGATION.match(
                clause[found.end() :].removeprefix(" to").lstrip()
            ):
                # "Nothing was sent this week" is about a time, which only a ref rules out.
                by_ref = [version for version in named if version.ref in clause[: found.end()]]
                yield from self.states([version for version in by_ref if holds(version)])
            elif not any(map(holds, subjects := named or self.unnamed)):
                yield from self.states(subjects) or [replies.NOTHING_CHANGED]
            elif both := _BOTH_REFS.search(clause[: found.start()][-100:]):
                yield from self.states(
                    [one for one in subjects if one.ref in both.groups() and not holds(one)]
                )
            elif len(subjects) == 2 and re.search(r"\bboth\b", clause[: found.end()]):
                yield from self.states([one for one in subjects if not holds(one)])

    def _on_suppression(self, clause: str, named: list[VersionRow]) -> Iterator[str]:
        if not _SUPPRESSED.search(clause) or _NO_SUPPRESSION.search(clause):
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
