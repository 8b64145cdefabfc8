"""Route an operator's message by what it names and the words it uses."""

import re

from baton import next_steps
from baton.models.extractive import several, thread
from baton.models.extractive.brief import Brief, use
from baton.models.extractive.prose import CUES, unquoted
from baton.models.extractive.revision import LANGUAGE
from baton.models.in_process import Choice
from baton.recipients import wish_in
from baton.replies import FACTS_LISTED, WHICH_ADDRESS, WHICH_DRAFT, WHICH_SENDER
from baton.text import (
    OwnWords,
    addresses_in,
    company_domain,
    kind_asked_for,
    one_line,
    sites_in,
    without_addresses,
)

WHICH_SITE = "Which company's website should I read?"
ABILITIES = (
    "I read a company's site and write a short note for a person to review. "
    'Try "Look at SITE and draft a note to ADDRESS", then "make it shorter" or "what did you find?".'
)
NEEDS_A_MODEL = (
    "An open question needs a language model, and I am only rules and a template. "
    f"{next_steps.SET_MODEL()} I can list the facts, the waiting drafts and the sent mail."
)
NO_VERDICTS = "Words in a chat decide nothing: that takes a command from a reviewer."

_GOAL = re.compile(
    r"\b(?:goal(?: is|:)|(?<!me )(?<!what )(?<!how )(?<!out )about"
    r"|regarding|focus(?:ing)? on|mention(?:ing)?|so that"
    r"|(?=(?:offering|pitching|inviting|asking|proposing|to (?:book|sell|offer|invite|ask|propose))\b))"
    r" ?(.{3,200}?)(?=[.;!?](?: |$)|$)",
    re.IGNORECASE,
)
_DRAFT = re.compile(r"^(\w+)@\d+ \w+, to ([^\s,]+)(?:, kind (?!tool$)\w+)?$", re.MULTILINE)


def choose(brief: Brief) -> Choice:
    message = one_line(brief["request"])
    if "reply" not in brief.tools:
        # A command made the request, and code takes the site and the rest from the command itself.
        return use("transfer_to_researcher", site=next(iter(sites_in(message)), ""))
    if brief.results:
        return use("reply", text=f"I could not use that. {brief.results[-1].partition('. Use ')[0]}")
    return (
        _other_kind(brief, message)
        or thread.route(brief, message)
        or several.choose(brief, message, _research_only(message), _changes(message), _goal(message))
        or _show(brief, message)
        or _write(brief, message)
        or _research(brief, message)
        or _reply(brief, message)
    )


def names_other_work(brief: Brief) -> bool:
    message = brief["request"]
    return bool(sites_in(message) or addresses_in(message) or kind_asked_for(message))


def _other_kind(brief: Brief, message: str) -> Choice | None:
    """Code reads the kind from the message too, so only the route is chosen here."""
    if kind_asked_for(message, brief["kinds"].split()) in (None, "email"):
        return None
    if many := several.choose(brief, message, research_only=False, changes=False, goal=None):
        return many
    to = next(iter(addresses_in(unquoted(message))), None)
    if new := [site for site in sites_in(unquoted(message)) if site not in brief["research_on_file"]]:
        return use("transfer_to_researcher", site=new[0], to=to, goal=_goal(message), sender=None, write=True)
    return use("transfer_to_writer", draft=None, to=to)


def _show(brief: Brief, message: str) -> Choice | None:
    sites = _sites(message)
    if CUES["change"].match(message):
        return None
    if CUES["show_facts"].search(message) and all(site in brief["research_on_file"] for site in sites):
        return use("show", what="facts")
    if sites:
        return None
    if CUES["show_sent"].search(message):
        return use("show", what="sent")
    if CUES["show_waiting"].search(message):
        return use("show", what="waiting")
    if CUES["open_question"].search(message) and not addresses_in(message):
        return use("reply", text=NEEDS_A_MODEL)
    return None


def _write(brief: Brief, message: str) -> Choice | None:
    if "transfer_to_writer" not in brief.tools or _starts_anew(brief, message):
        return None
    drafts = dict(_DRAFT.findall(brief["drafts"]))
    addresses = addresses_in(unquoted(message))
    to = next((address for address in addresses if address not in drafts.values()), None)
    just_researched = not drafts or FACTS_LISTED in brief["earlier"].rpartition("\ndesk: ")[2]
    go_on = CUES["wants_note"].search(message) or CUES["verdict"].search(message) or to
    redirects = _redirects(brief, message)
    if (just_researched and go_on) or (to and not redirects):
        return use("transfer_to_writer", draft=None, to=next(iter(addresses), None))
    answers = brief["earlier"].endswith(WHICH_DRAFT) and not CUES["thanks"].search(message)
    if redirects or answers or _changes(message) or CUES["write_now"].search(message):
        return use("transfer_to_writer", draft=_draft_meant(brief, drafts, message), to=to)
    return None


def _starts_anew(brief: Brief, message: str) -> bool:
    """Whether the message is about another company than the one in hand, or asks for new research."""
    known = brief["research_on_file"] + brief["drafts"]
    new_job = bool(CUES["new_job"].search(unquoted(message)))
    if sites := _sites(message):
        goes_on = CUES["write_now"].search(message) or (_changes(message) and not new_job)
        return any(site not in known for site in sites) or not goes_on
    if domains := _company_domains(unquoted(message)):
        redirects = _redirects(brief, message) and not new_job
        first_note = CUES["write_now"].search(message) and not brief["drafts"]
        return not (domains[0] in known or redirects or first_note)
    return bool(CUES["no_note"].search(message) or _unanswered(brief)) and not _changes(message)


def _redirects(brief: Brief, message: str) -> bool:
    intent = wish_in(OwnWords(message), dict(_DRAFT.findall(brief["drafts"])).values()).intent
    return intent == "instead" or (intent == "unclear" and brief["earlier"].endswith(WHICH_ADDRESS))


def _changes(message: str) -> bool:
    return bool(CUES["change"].search(message) or LANGUAGE.search(message))


def _draft_meant(brief: Brief, drafts: dict[str, str], message: str) -> str | None:
    """The draft named by its id or its recipient's domain, or else the one in hand. Code checks the rest."""
    said = set(re.findall(r"[\w-]+", without_addresses(message).casefold()))
    written = re.findall(r"^desk: Wrote (\w+)@", brief["earlier"], re.MULTILINE)
    newest_first = list(drafts)
    candidates = (
        [draft for draft in drafts if draft in said],
        [draft for draft, to in drafts.items() if to.partition("@")[2].partition(".")[0] in said],
        newest_first[-1:] if re.search(r"\bfirst (?:one|draft|note|e-?mail)", message) else [],
        written[-1:],
        newest_first,
    )
    return next((found[0] for found in candidates if found), None)


def _research(brief: Brief, message: str) -> Choice | None:
    asked = _unanswered(brief) if brief["earlier"].endswith(WHICH_SENDER) else []
    if not (
        sites := next(
            filter(None, (_sites(text) or _company_domains(text) for text in asked or [message])), []
        )
    ):
        return None
    if CUES["verdict"].search(message) and not _starts_anew(brief, message):
        return None
    told = [message, *_unanswered(brief)]
    addresses = [address for text in told for address in addresses_in(text)]
    return use(
        "transfer_to_researcher",
        site=sites[0],
        to=next((found for found in addresses if not _is_own(found, told)), None),
        goal=next(filter(None, map(_goal, told)), None),
        sender=None,
        write=not _research_only(" ".join(told)),
    )


def _reply(brief: Brief, message: str) -> Choice:
    asks_for_work = any(
        CUES[cue].search(message) for cue in ("new_job", "wants_note", "wants_facts", "no_note")
    )
    if CUES["verdict"].search(message) and brief["drafts"]:
        return use("reply", text=NO_VERDICTS)
    if CUES["thanks"].search(message) and not asks_for_work:
        return use("reply", text="All right.")
    if asks_for_work or addresses_in(message) or _unanswered(brief):
        return use("reply", text=WHICH_SITE)
    if CUES["change"].search(message):
        return use("reply", text=f"There is no draft to change yet. {WHICH_SITE}")
    is_question = message.endswith("?") and brief["research_on_file"]
    return use("reply", text=NEEDS_A_MODEL if is_question else ABILITIES)


def _unanswered(brief: Brief) -> list[str]:
    """The latest messages, newest first, that each got only the question about a site or a sender."""
    exchanges = re.findall(r"^operator: (.*)\ndesk: (.*)$", brief["earlier"], re.MULTILINE)
    told = []
    while exchanges and exchanges[-1][1].endswith((WHICH_SITE, WHICH_SENDER)):
        told.append(exchanges.pop()[0])
    return told


def _sites(message: str) -> list[str]:
    """The sites that a message names. In a change, quoted words are text for the draft, and name none."""
    return sites_in(unquoted(message) if _changes(message) else message)


def _company_domains(message: str) -> list[str]:
    addresses = (address for address in addresses_in(message) if not _is_own(address, [message]))
    return list(filter(None, map(company_domain, addresses)))


def _is_own(address: str, told: list[str]) -> bool:
    return any(f"from {address}" in text.casefold() for text in told)


def _goal(message: str) -> str | None:
    found = _GOAL.search(message)
    return found[1] if found and not sites_in(found[1].partition(" ")[0]) else None


def _research_only(told: str) -> bool:
    if CUES["no_note"].search(told):
        return True
    return bool(CUES["wants_facts"].search(told)) and not (
        CUES["wants_note"].search(told) or addresses_in(told)
    )
