"""Pick the passages that best describe the company, and work out its name."""

import re

from baton.models.extractive.brief import Brief, use
from baton.models.extractive.cues import CUES
from baton.models.extractive.prose import stems, words
from baton.models.extractive.statements import Statement, best_statements, is_about
from baton.models.in_process import Choice

MOST_FACTS = 4
MOST_LINKS = 2
MOST_NAME_WORDS = 6
# Met by most sentences about the company, and by others only if they bear on the goal.
GOOD = 1.0

_UNSEEN = "(meta) "
_TITLE_BREAK = re.compile(r" [-–—|·•»:/]+ |[|｜]|: ")
_LEGAL_FORM = re.compile(r",? (?:Inc|LLC|Ltd|Limited|GmbH(?: & Co\. KG)?|AG|S\.?A|B\.?V|plc)\.?$|[®™]")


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
    """An article or a recipe has sound sentences too, so one at least must speak of the company itself."""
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
