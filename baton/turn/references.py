"""Which of a conversation's drafts a message means. A model's choice is checked against this."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.evidence.sources import host_of
from baton.persistence import drafts as stored
from baton.persistence.tables import DraftRow, ResearchRow, VersionRow
from baton.records import OUTREACH, TOOL, Draft, Record, draft_id
from baton.text import addresses_in, company_domain, one_line, without_addresses

_NOUN = r"(?:one|draft|note|e-?mail|mail|message|pitch|intro)"
_NAME = r"[\w&.'’-]{1,40}(?: (?!(?:the|and|to|in)\b)[\w&.'’-]{1,40}){0,2}"
_A_TEXT = r"post|tweet|linked-?in|sms|dm|blurb|bio|caption"
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_NAMELESS = {"the", "and", "inc", "ltd", "llc", "gmbh", "company", "group", "www", "info", "hello", "contact"}
# "Like the Acme one" names a draft to copy, not one to change.
_NOT_COMPARED = r"(?<!like )(?<!than )(?<!from )(?<!\bas )"
# The places in a sentence where a name picks a draft, and is not something for its text.
_PICKING = re.compile(
    rf"{_NOT_COMPARED}\b(?:(?:the|that|our) (?:({_NAME}) {_NOUN}\b"
    rf"|{_NOUN} (?:to|for|about|at) ({_NAME}))|([\w-]+)['’]s(?= {_NOUN}\b| \w+er\b| more\b))"
    rf"|^(?:for |re:? |on )?({_NAME})[:,]"
    r"|\b(?:make|shorten|revise|rewrite|redo|translate|trim) (?=([\w.-]+))",
    re.IGNORECASE,
)
_CAPITALISED = re.compile(rf"(?<!like )(?<!than )\b[Tt]he ([A-Z][\w&-]+)(?: [A-Z][\w&-]+)* {_NOUN}\b")
# "Drop the second one" is about a sentence or a fact.
_ORDINAL = re.compile(
    rf"(?:^|(?<!drop )(?<!remove )(?<!delete )(?<!\buse )\bthe )({'|'.join(_ORDINALS)}) {_NOUN}\b",
    re.IGNORECASE,
)
_PLAINLY_PICKING = re.compile(rf"{_NOT_COMPARED}\bthe ([\w-]+)(?: ([\w-]+))? (?:one|draft)\b")
_POINTING = re.compile(
    rf"\b(?:other|previous|earlier|older|oldest|last|\w+ed) {_NOUN}\b|\bone (?:before|about|with|that|we|i)\b"
)
_AS_CONTENT = re.compile(r"\b(?:it|this|mention|add|say|about|like|than|remove|drop|replace)\b")
_FILLER = re.compile(
    rf"\b(?:the|that|it|is|s|i|meant?|to|for|about|please|{_NOUN}|{'|'.join(_ORDINALS)}|\d+)\b"
)


class References(Record):
    """Ids of drafts, newest first. `picked` are those that the words select; `mentioned` may or may not be.

    `unknown` is a name that selects a draft which the conversation does not have.
    `only_names` is true of a message that says nothing else, such as the answer to "Which draft?".
    """

    picked: list[str] = []
    mentioned: list[str] = []
    unknown: str | None = None
    only_names: bool = False


def find(session: Session, conversation: str, message: str, listed: Sequence[str] = ()) -> References:
    """Among all the conversation's drafts. "The second one" counts in the refs just `listed`, if several."""
    query = (
        select(
            DraftRow.id,
            DraftRow.kind,
            DraftRow.assignment,
            VersionRow.recipient,
            ResearchRow.company,
            ResearchRow.source,
        )
        .join(DraftRow.research)
        .join(VersionRow, (VersionRow.draft_id == DraftRow.id) & (VersionRow.number == DraftRow.newest))
        .where(stored.of_conversation(conversation), DraftRow.kind != TOOL)
    )
    rows = session.execute(query.order_by(DraftRow.created_at.desc())).all()
    companies = {row.id: _company_names(row.recipient, row.company, row.source) for row in rows}
    names = {row.id: companies[row.id] | _person_names(row.recipient, row.assignment) for row in rows}
    prose, addresses = one_line(without_addresses(message)), addresses_in(message)
    said, by_id = _words(prose), re.findall(r"\w+", message.casefold())
    only_names = not _words(_FILLER.sub("", prose.casefold())).difference(names, *names.values())
    picked = (
        [draft for draft in names if draft in by_id]
        or _best(names, said if only_names else _picking_words(prose))
        or [row.id for row in rows if row.recipient in addresses and not _AS_CONTENT.search(prose.casefold())]
        or _by_place([*map(draft_id, reversed(listed))] if listed[1:] else list(names), prose)
    )
    if of_kind := _by_kind({row.id: row.kind for row in rows}, prose):
        picked = [draft for draft in picked if draft in of_kind] or picked or of_kind
    stranger = None if picked else _CAPITALISED.search(prose)
    return References(
        picked=picked,
        mentioned=_best(companies, said),
        unknown=stranger[1] if stranger else None,
        only_names=only_names,
    )


def names(version: VersionRow, words: str) -> bool:
    """Whether the words hold the draft's id, or a name of its company or its recipient."""
    draft = version.draft
    own = _company_names(version.recipient, draft.research.company, draft.research.source)
    return bool(_words(words) & {draft.id, *own, *_person_names(version.recipient, draft.assignment)})


def names_of(to: str | None, person: str, company: str, source: str) -> set[str]:
    """The words by which a message may name this recipient or their company."""
    return _company_names(to, company, source) | _person_names(to, {"contact": {"name": person}})


def candidates(
    found: References, message: str, drafts: Sequence[Draft], chosen: str | None, in_hand: str | None
) -> list[str]:
    """The one draft that is meant, or those among which the operator must choose.

    `chosen` is the model's choice. It stands where the words bear it out, or only a model can read them.
    """
    if found.picked:
        waiting = [draft.id for draft in drafts if draft.id in found.picked and draft.status == "pending"]
        return waiting or found.picked
    chosen, usual, said = chosen or in_hand or drafts[0].id, in_hand or drafts[0].id, message.casefold()
    if found.unknown:
        holding = [draft.id for draft in drafts if found.unknown in f"{draft.subject} {draft.text}"]
        return holding if holding == [chosen] else []
    if _AS_CONTENT.search(said) or not found.mentioned:
        return [chosen] if chosen == usual or _POINTING.search(said) else [usual, chosen]
    return [chosen] if chosen in found.mentioned else [chosen, *found.mentioned]


def _picking_words(prose: str) -> set[str]:
    """A word in lower case is seldom a name: "too long, cut it" means no draft to Will Long."""
    from baton.evidence.checks.words import is_everyday

    names = [word for words in _PLAINLY_PICKING.findall(prose) for word in words]
    for phrase in (part for parts in _PICKING.findall(prose) for part in parts if part):
        first, *rest = phrase.split()
        if not (first.islower() and is_everyday(first)):
            names.append(first)
        names += [word for word in rest if not word.islower()]
    return _words(" ".join(names))


def _company_names(to: str | None, company: str, source: str) -> set[str]:
    hosts = (host_of(source), company_domain(to) or "")
    labels = [label for host in hosts for label in host.split(".")[:-1] if not label.isdigit()]
    return _words(" ".join([company, *labels])) - _NAMELESS


def _person_names(to: str | None, assignment: dict[str, Any]) -> set[str]:
    listed = assignment.get("contact", {}).get("name", "")
    return _words(f"{listed} {(to or '').partition('@')[0]}") - _NAMELESS


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.casefold()))


def _best(names: dict[str, set[str]], said: set[str]) -> list[str]:
    most = max((len(own & said) for own in names.values()), default=0)
    return [draft for draft, own in names.items() if most and len(own & said) == most]


def _by_kind(kinds: dict[str, str], prose: str) -> list[str]:
    """The drafts that "the post" or "the email" may mean, where the conversation has several kinds."""
    nouns = {"text": _A_TEXT} | dict.fromkeys(OUTREACH, "e-?mail(?! address| to\\b)")
    patterns = {draft: nouns.get(kind, kind.replace("_", "[ _-]")) for draft, kind in kinds.items()}
    if len(set(patterns.values())) < 2:
        return []
    said = prose.casefold()
    return [one for one, noun in patterns.items() if re.search(rf"{_NOT_COMPARED}\bthe (?:{noun})\b", said)]


def _by_place(newest_first: Sequence[str], prose: str) -> list[str]:
    place = _ORDINALS.index(found[1].lower()) + 1 if (found := _ORDINAL.search(prose)) else 0
    return [newest_first[-place]] if 0 < place <= len(newest_first) else []
