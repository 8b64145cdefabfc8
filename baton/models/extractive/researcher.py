"""The researcher: score each sentence as a fact about the company, pick the best, and find its name."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from baton.models.extractive.brief import Brief, use
from baton.models.extractive.prose import CUES, sentences, stems, words
from baton.models.in_process import Choice

FEWEST_WORDS = 6
MOST_WORDS = 45
EASY_WORDS = 28
EASY_CHARS = 200

_WHOLE = re.compile(r"[^\W_].*(?<!\.)[.。।!！]")
_FIGURE = re.compile(r"(?<![\w.-])\d|[\u3400-\u9fff]\d")

MOST_FACTS = 4
MOST_LINKS = 2
MOST_NAME_WORDS = 6
# Met by most sentences about the company, and by others only if they bear on the goal.
GOOD = 1.0

_UNSEEN = "(meta) "
_TITLE_BREAK = re.compile(r" [-–—|·•»:/]+ |[|｜]|: ")
_LEGAL_FORM = re.compile(r",? (?:Inc|LLC|Ltd|Limited|GmbH(?: & Co\. KG)?|AG|S\.?A|B\.?V|plc)\.?$|[®™]")


@dataclass(frozen=True)
class Statement:
    """The best sentence of the passage or fact that has this number."""

    number: int
    text: str
    worth: float


def best_statements(passages: Mapping[int, str], company: str, goal: str, offer: str) -> list[Statement]:
    """One for each passage, in the passages' order. A worth of 0 means that it is unfit to quote."""
    found = []
    for number, passage in passages.items():
        rated = [
            Statement(number, text, worth(text, company) * _relevance(text, company, goal, offer))
            for text in sentences(passage)
        ]
        found.append(max(rated, key=lambda statement: statement.worth))
    return found


def worth(sentence: str, company: str) -> float:
    """How well a sentence would serve, quoted alone, as a fact about the company that wrote it."""
    count = len(words(sentence))
    if (
        not FEWEST_WORDS <= count <= MOST_WORDS
        or not _is_prose(sentence, company)
        or _is_unfit(sentence, company)
    ):
        return 0
    about = is_about(sentence, company)
    factors = (
        (_names(sentence, company), 1.15),
        (about, 1.7),
        (not about, 0.5),
        (is_about(" ".join(sentence.split()[:2]), company), 1.25),
        (_FIGURE.search(sentence), 1.4),
        (CUES["milestone"].search(sentence), 1.4),
        (CUES["business"].search(sentence), 1.2),
        (about and CUES["self_portrait"].match(sentence), 1.3),
        (CUES["reader"].search(sentence), 0.7),
        (CUES["puffery"].search(sentence), 0.7),
        (CUES["conditions"].search(sentence), 0.25),
        (CUES["leans_back"].search(sentence), 0.3),
        (sentence.endswith(("!", "！")), 0.4),
        (count < 10, 0.7),
        (count > EASY_WORDS or len(sentence) > EASY_CHARS, 0.7),
    )
    return math.prod(factor for applies, factor in factors if applies)


def is_about(sentence: str, company: str) -> bool:
    return _names(sentence, company) or bool(CUES["ourselves"].search(sentence))


def _names(sentence: str, company: str) -> bool:
    """The whole name, its first word, or another of its words where the capital is not the sentence's."""
    name = re.sub(r"(?:\.[a-z]{2,6})+$", "", company)
    lead, *others = [re.escape(word) for word in name.split() if len(word) > 3] or [re.escape(name)]
    whole = [f"(?i:{re.escape(name)})"] if len(name) > 3 else []
    forms = "|".join([*whole, lead, *(f"(?<= ){word}" for word in others if word.istitle())])
    return bool(name and re.search(rf"(?<![A-Za-z])(?:{forms})(?![A-Za-z])", sentence))


def _is_prose(sentence: str, company: str) -> bool:
    """A whole sentence, and not a headline, a list of labels or the tail of something longer."""
    found = sentence.split()
    capitals = sum(word[0].isupper() for word in found)
    # A page's description of its owner often lacks the full stop.
    is_motto = CUES["self_portrait"].match(sentence) and sentence[-1].isalnum() and len(found) < 16
    return (
        bool(_WHOLE.fullmatch(sentence) or is_motto)
        and (not found[0].islower() or _names(found[0], company))
        and (len(found) < 4 or capitals < 0.7 * len(found))
        and sentence.count("(") == sentence.count(")")
    )


def _is_unfit(sentence: str, company: str) -> bool:
    kinds = ("small_print", "testimonial", "instruction", "debris")
    commands = CUES["command"].match(sentence) and not (company and sentence.startswith(company))
    return bool(commands) or any(CUES[kind].search(sentence) for kind in kinds)


def _relevance(sentence: str, company: str, goal: str, offer: str) -> float:
    own = stems(sentence) - stems(company)
    return 1 + min(len(own & stems(goal)), 3) + 0.25 * min(len(own & stems(offer)), 3)


def choose(brief: Brief) -> Choice:
    company = _company(brief)
    everything = {number: text.removeprefix(_UNSEEN) for number, text in brief.evidence.items()}
    visible = {number: text for number, text in brief.evidence.items() if not text.startswith(_UNSEEN)}
    facts = _facts(brief, visible, company) or _facts(brief, everything, company)
    if not facts and "read_links" in brief.tools and not brief.results and (links := _links(brief)):
        return use("read_links", links=links)
    return use(
        "transfer_to_writer" if "transfer_to_writer" in brief.tools else "report_facts",
        company=company,
        facts=[{"text": fact.text, "passages": [fact.number]} for fact in facts],
    )


def _facts(brief: Brief, passages: dict[int, str], company: str) -> list[Statement]:
    """The best statements, or none unless one is about the company: an article has sound sentences too."""
    statements = best_statements(passages, company, brief["goal"], brief["offer"])
    if not any(found.worth >= GOOD and is_about(found.text, company) for found in statements):
        return []
    chosen: list[Statement] = []
    for statement in sorted(statements, key=lambda statement: -statement.worth):
        if statement.worth >= GOOD and not any(_repeats(statement, other) for other in chosen):
            chosen.append(statement)
    return chosen[:MOST_FACTS]


def _repeats(statement: Statement, other: Statement) -> bool:
    own = stems(statement.text)
    return len(own & stems(other.text)) > 0.6 * len(own)


def _links(brief: Brief) -> list[int]:
    """Pages about the company before any others."""
    links = re.findall(r"(?:^|; )(\d+)\. ([^;]*)", brief.value("evidence", "Links"))
    links.sort(key=lambda link: not CUES["about_link"].search(link[1]))
    return [int(number) for number, _ in links[:MOST_LINKS]]


def _company(brief: Brief) -> str:
    """The site's own name for itself, or else the part of the title that the text uses most."""
    text = " ".join(brief.evidence.values())
    declared, titled = (_name_parts(brief.value("evidence", label)) for label in ("Site", "Title"))
    return max(declared or titled, key=text.count, default="")


def _name_parts(title: str) -> list[str]:
    parts = (_LEGAL_FORM.sub("", part.strip()) for part in _TITLE_BREAK.split(title))
    return [part for part in parts if 0 < len(words(part)) <= MOST_NAME_WORDS and part.casefold() != "home"]
