"""The plain ways to ask for several companies, several drafts, or pasted rows."""

import re

from baton.models.extractive.brief import Brief, use
from baton.models.extractive.prose import CUES, unquoted
from baton.models.in_process import Choice
from baton.replies import START_ROWS, WHICH_SENDER
from baton.text import REF, addresses_in, company_domain, sites_in

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_FIRST = re.compile(rf"\b(?:do|start|only|just)\b.* (?:first|next) ([1-9]\d{{0,3}}|{'|'.join(_NUMBERS)})\b")
_REST = re.compile(r"\b(?:do|start|try|write|draft|now|and) the (?:rest|remaining|others)\b")
_YES = re.compile(r"(?:yes|yep|ok|okay|sure|go ahead|start|do (?:it|them))\b")
_ALL = re.compile(
    r"\b(?:both|them all|all of them|all (?:the |\w+ )?(?:drafts|notes|e-?mails)|make (?:them|all))\b"
)
_LISTED = re.compile(r"(?:,|&|\band|\bthen)(?: also| do| to| at| one to| a note to)* $")


def choose(brief: Brief, message: str, research_only: bool, changes: bool, goal: str | None) -> Choice | None:
    said, last = message.casefold(), brief["earlier"].rpartition("\ndesk: ")[2]
    if "read_rows" in brief.tools:
        return use("read_rows")
    if "start_rows" in brief.tools:
        if first := _FIRST.search(said):
            return use(
                "start_rows", first=int(first[1]) if first[1].isdigit() else _NUMBERS.index(first[1]) + 1
            )
        if _REST.search(said) or (last.endswith(START_ROWS) and _YES.match(said)):
            return use("start_rows")
    if "change_several" in brief.tools and changes and _ALL.search(said) and not sites_in(message):
        refs = REF.findall(last)
        return use("change_several", refs=refs if "both" in said and len(refs) == 2 else None)
    if last.endswith(WHICH_SENDER):
        message = brief["earlier"].rpartition("operator: ")[2].partition("\n")[0]
    elif changes and not CUES["new_job"].search(message):
        return None
    if "do_several" in brief.tools and len(companies := _companies(unquoted(message))) > 1:
        jobs = [
            {"site": site, "to": to, "goal": None if sites_in(goal or "") else goal} for site, to in companies
        ]
        return use("do_several", companies=jobs, write=not research_only)
    return None


def _companies(message: str) -> list[tuple[str, str | None]]:
    """Each site with its recipient: by domain, or in order if there are as many of each."""
    sites, said = sites_in(message), message.casefold()
    people = [
        to for to in addresses_in(message) if not re.search(rf"\b(?:from|b?cc|not) {re.escape(to)}", said)
    ]
    if len(sites) == len(people) and not any(_works_at(to, site) for to in people for site in sites):
        return list(zip(sites, people, strict=True))
    if len(sites) == 1 and all(_is_listed(to, said) for to in people[1:]):
        return [(sites[0], to) for to in people]
    pairs: list[tuple[str, str | None]] = []
    for at, to in enumerate(people):
        own = next((site for site in sites if _works_at(to, site)), None)
        if site := own or (sites[at] if len(sites) == len(people) else not sites and company_domain(to)):
            pairs.append((site, to))
    rest = [site for site in sites if site not in dict(pairs)]
    # A site that is only mentioned, as a link to include is, is no job.
    return pairs + [(site, None) for site in rest if site == sites[0] or _is_listed(site.casefold(), said)]


def _works_at(to: str, site: str) -> bool:
    return to.rpartition("@")[2] in site.casefold()


def _is_listed(name: str, said: str) -> bool:
    return _LISTED.search(said[: said.rfind(name)]) is not None
