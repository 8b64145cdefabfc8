"""Which of the operator's words are about which company, when one message is about several.

What they say of one must not back a claim about another. Words whose subject is unclear back nothing.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from baton.evidence.checks.origins import Provenance, attribute, without_quotes
from baton.evidence.checks.sentences import spans
from baton.text import one_line

_WORD = re.compile(r"[^\s,;()<>\"“”]*[^\s,;()<>\"“”.:!?]")
_POSSESSIVE = re.compile(r"['’]s$")
_JOINT = re.compile(r"[,;] (?:and |but )?| (?:and|but|while|whereas|then|und|et|y) ")
# All that may stand between two names of one list.
_IN_LIST = re.compile(r"(?:[\W_]|\b(?:and|also|to|at|of|the|ones?|drafts?|und|an|et|à|y|[A-Z]\w*+)\b)*+")
_EVERY = re.compile(r"\b(?:both|all|each|every\w*|beiden?|allen?|tous|todos|ambos)\b", re.IGNORECASE)
_THIRD_PERSON = re.compile(r"\b(?:they|their|he|his|she|her)\b", re.IGNORECASE)


class Words(NamedTuple):
    """`told` keeps the origin that it had in the message. `unclear` may be about another company."""

    told: str
    unclear: str


class _Mention(NamedTuple):
    start: int
    end: int
    rows: set[int]


def split(message: str, names: Sequence[set[str]]) -> list[Words]:
    """The words for each row, given each row's names in lower case."""
    everyone = subject = set(range(len(names)))
    told: list[list[str]] = [[] for _ in names]
    unclear: list[list[str]] = [[] for _ in names]
    for clause in _clauses(message, names):
        lists = _lists(clause, names)
        named = [set().union(*(mention.rows for mention in one)) for one in lists]
        if named:
            subject = set.intersection(*named)
            others = set.union(*named) - subject
        elif _EVERY.search(clause) and not (_THIRD_PERSON.search(clause) or clause.startswith(">")):
            subject, others = everyone, set()
        else:
            others = set() if _THIRD_PERSON.search(clause) else everyone - subject
        for row in subject:
            told[row].append(_for_row(clause, lists, row))
        for row in others:
            unclear[row].append(_for_row(clause, lists, row))
    return [
        Words("".join(own).strip(), "".join(rest).strip()) for own, rest in zip(told, unclear, strict=True)
    ]


def _clauses(message: str, names: Sequence[set[str]]) -> Iterator[str]:
    """Only the operator's own statements are cut, as a part of a question would read as a statement."""
    unquoted = without_quotes(message)
    for start, end in spans(message):
        sentence = message[start:end].lstrip()
        if unquoted[end - len(sentence) : end] != without_quotes(sentence):
            # It is part of a longer quotation.
            yield f"> {one_line(sentence)}\n"
            continue
        lists = _lists(sentence, names)
        is_own = all(origin is Provenance.OWN for origin, _ in attribute(sentence))
        joints = (joint.end() for joint in _JOINT.finditer(sentence) if is_own and lists[1:])
        cuts = [at for at in joints if not any(one[0].start < at < one[-1].end for one in lists)]
        *first, last = (sentence[left:right] for left, right in pairwise([0, *cuts, len(sentence)]))
        yield from first
        yield f"{last}\n"


def _lists(text: str, names: Sequence[set[str]]) -> list[list[_Mention]]:
    """The mentions of rows, grouped where they stand side by side, as in "Acme and Contoso"."""
    lists: list[list[_Mention]] = []
    for word in _WORD.finditer(text):
        if rows := _rows_named(_POSSESSIVE.sub("", word[0]), names):
            if not (lists and _IN_LIST.fullmatch(text, lists[-1][-1].end, word.start())):
                lists.append([])
            lists[-1].append(_Mention(*word.span(), rows))
    return lists


def _rows_named(word: str, names: Sequence[set[str]]) -> set[int]:
    """A capitalised word may be the start of a name, as Acme is of acmefreight."""
    said, is_name = word.casefold().rstrip("/"), word.istitle() and len(word) > 3
    return {
        row
        for row, own in enumerate(names)
        if said in own or (is_name and any(name.isalpha() and name.startswith(said) for name in own))
    }


def _for_row(clause: str, lists: list[list[_Mention]], row: int) -> str:
    """The clause, with the other rows taken out of each list that this one is in."""
    for mentions in reversed(lists):
        own = [clause[one.start : one.end] for one in mentions if row in one.rows]
        if 0 < len(own) < len(mentions):
            clause = clause[: mentions[0].start] + ", ".join(own) + clause[mentions[-1].end :]
    return clause
