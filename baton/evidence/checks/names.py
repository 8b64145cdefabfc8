"""Flag names of people, companies, products and places that the evidence does not hold."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise
from unicodedata import normalize

from baton.evidence.checks.quantities import MONTHS, WEEKDAYS
from baton.evidence.checks.statement import Statement, Support, lines_of, prose, stems_of
from baton.evidence.checks.words import GRAMMAR, LETTER, LEXICON, is_everyday, listed, stem
from baton.records import Flag
from baton.text import fold

_WORD = re.compile(rf"{LETTER}{{2,}}")
_NOT_NAMES = {*listed(LEXICON["words"]["not_names"]), *MONTHS, *WEEKDAYS}
_OPENS = re.compile(r"(?:^[\W\d]*|[:.!?\"“„«(—–|] ?|- )$")
_COMPANY_FORM = re.compile(r",? (?:Inc|Ltd|LLC|Corp|Corporation|Group|GmbH|AG|SE|KG)\b")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Herrn?|Frau|Hallo|Liebe[rs]?)\.? $")
# Every German noun has a capital, so there a name shows only by where it stands.
_GERMAN_LIST = re.compile(r"\b(?:wie|bei|namens|darunter|Kunden?|Firma) (?:[A-ZÄÖÜ]\w+(?:,| und| oder) )*$")
_GERMAN_NOUN = re.compile(
    r"(?:ung|heit|keit|schaft|ion|tat|nis)(?:en|sen)?$|^(?:bedarf|fragen|kunden|unternehmen)$"
)
# At the start of a sentence a name shows by what it does: "Walmart uses", "Walmart and Tesco".
_ACTS = re.compile(
    r"['’]s\b|,? (?:and |& )?[A-Z][a-z]"
    r"|(?:, (?:one of|an?) | (?:has |have |recently |already |also |now )?"
    r"(?:is (?:one of our|among our|an? (?:\w{1,12} )?(?:customer|client))|loves"
    r"|use[sd]|cut|saved|saw|reduced|increased|chose|trusts?|relies|switched|achieved|reported|boosted"
    r"|improved|grew|offers|provides|speciali[sz]es|cuts"
    r"|is (?:an?|our) (?:[\w-]{1,20} ){0,3}(?:software|tool|platform|app|company|provider|solution))\b)"
)
_PRESENTS = re.compile(r"\b(?:[Ll]ike|Join|How|Introducing|Meet) $")
_COMMON_ENDING = re.compile(
    r"(?:ing|ly|ed|ion|ment|ity|ness|ance|ence|able|ful|ive|ous|ers?|ors?|ies|[nms]ts|[clmnt]es|ams)$"
)


def check_names(statement: Statement) -> Iterator[Flag]:
    text = prose(normalize("NFC", statement.text))
    for run in _runs(text):
        known = _known(tuple(statement.evidence))
        if _is_garbled(run, known, statement) or any(
            not known.holds(word[0]) and _is_name(word, known, statement) for word in run
        ):
            first = run[1] if len(run) > 1 and is_everyday(fold(run[0][0])) else run[0]
            yield statement.unbacked("name", text[first.start() : run[-1].end()])


class _Known:
    """The words and names of the evidence."""

    def __init__(self, evidence: list[Support]) -> None:
        text = normalize("NFC", "\n".join(support.text for support in evidence))
        runs = [[fold(word[0]) for word in run] for run in _runs(text)]
        self.words = {word for line in lines_of(evidence) for word in _WORD.findall(line.folded)}
        self.sites = fold(" ".join(link for support in evidence for links in support.links for link in links))
        self.stems = stems_of(evidence)
        self.capitalised = {word for run in runs for word in run}
        self.pairs = {pair for run in runs for pair in pairwise(run)}
        self.initials = {"".join(word[0] for word in run) for run in runs}
        self.joined = {first + second for first, second in self.pairs}

    def holds(self, word: str) -> bool:
        folded = fold(word)
        if folded in self.words or folded in _NOT_NAMES or folded.removesuffix("s") in _NOT_NAMES:
            return True
        if folded in self.joined or (word.isupper() and folded in self.initials):
            return True
        # A site's name runs its words together: northwindtraders.example.
        in_site = len(folded) > 3 and folded in self.sites
        return in_site or (stem(folded) in self.stems and not _is_coined(word))

    def nearly_holds(self, word: str) -> bool:
        alike = [name for name in self.capitalised if name[0] == word[0] and not is_everyday(name)]
        return len(word) > 5 and bool(get_close_matches(word, alike, n=1, cutoff=0.82))


@lru_cache(maxsize=4)
def _known(evidence: tuple[Support, ...]) -> _Known:
    return _Known(list(evidence))


def _runs(text: str) -> list[list[re.Match[str]]]:
    """Capitalised words, grouped where only a space parts them."""
    runs: list[list[re.Match[str]]] = []
    for word in _WORD.finditer(text):
        if word[0].islower() or word[0].lower() == word[0]:
            continue
        if runs and runs[-1][-1].end() + 1 == word.start() and text[word.start() - 1] == " ":
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _is_coined(word: str) -> bool:
    return not word.istitle() and not word.isupper()


def _is_title_case(statement: Statement) -> bool:
    """Whether it is a subject in which capitals say nothing."""
    return statement.is_subject and not any(
        word.islower() and word.isalpha() and word not in GRAMMAR for word in statement.sentence.split()
    )


def _is_name(word: re.Match[str], known: _Known, statement: Statement) -> bool:
    folded, before = fold(word[0]), word.string[max(0, word.start() - 60) : word.start()]
    if _is_coined(word[0]) or _COMPANY_FORM.match(word.string, word.end()):
        return True
    if is_everyday(folded):
        return False
    if _TITLE.search(before) or known.nearly_holds(folded):
        return True
    if _is_title_case(statement):
        owns = word.string.startswith(("'s", "’s"), word.end())
        return (owns or bool(_PRESENTS.search(before))) and not _COMMON_ENDING.search(folded)
    if statement.language == "de":
        return word[0].isupper() or bool(_GERMAN_LIST.search(before) and not _GERMAN_NOUN.search(folded))
    if statement.language in ("zh", "ja") or word[0].isupper() or not _OPENS.search(before):
        return True
    alone = not word.string[word.end() :].strip(" ,.") and word.start() == 0
    return not _COMMON_ENDING.search(folded) and (alone or bool(_ACTS.match(word.string, word.end())))


def _is_garbled(run: list[re.Match[str]], known: _Known, statement: Statement) -> bool:
    """Whether a known name has another ending: "Northwind Software" for "Northwind Traders"."""
    if statement.is_subject or statement.language == "de":
        return False
    begins = {first for first, _ in known.pairs}
    return any(
        first in begins
        and not is_everyday(first)
        and second not in known.capitalised
        and second not in _NOT_NAMES
        and not is_everyday(second)
        and not known.holds(first + second)
        for first, second in pairwise(fold(word[0]) for word in run)
    )
