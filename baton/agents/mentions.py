"""A model may pick a site or a recipient, but only from those that the operator has named."""

import re

from baton.agents.job import Job, Mistake
from baton.errors import InvalidInput
from baton.evidence.sources import host_of, locate
from baton.text import address, addresses_in, sites_in

_FILE = re.compile(r"\bfile:/|(?:^|\s)[~.]{0,2}/[\w.-]+/\S")


def site(job: Job, chosen: str) -> str:
    """The operator's own URL for the chosen host, so that a model cannot write a path or a query."""
    host = host_of(chosen)
    for text in _operator_said(job):
        named = [found for found in sites_in(text) if host_of(found) == host]
        if not named and _FILE.search(text):
            raise InvalidInput(
                "A chat never reads files. Name the company's site, or give the text with /paste."
            )
        named += [host for found in addresses_in(text) if host_of(found.rpartition("@")[2]) == host]
        if host and named:
            return locate(chosen if chosen in named else named[0], files=False)
    raise Mistake(f"The operator did not name {chosen!r}. Use a site from their words, or ask for one.")


def recipient(job: Job, chosen: str | None) -> str | None:
    if not chosen or "@" not in chosen:
        return None
    named = {found for text in _operator_said(job) for found in addresses_in(text)}
    named |= {draft.to for draft in job.opening.drafts if draft.to}
    if chosen.lower() not in named:
        raise Mistake(f"The operator did not name {chosen!r}. Use an address from their words, or null.")
    try:
        return address(chosen)
    except InvalidInput as error:
        raise Mistake(str(error)) from error


def other_sites(job: Job) -> list[str]:
    """Sites in this message that the turn did not work on, the senders' own aside."""
    own = [sender.address.rpartition("@")[2] for sender in job.settings.senders.values()]
    done = {host_of(name) for name in own}
    source = job.assignment.source or ""
    named = [found for found in sites_in(job.request.text) if host_of(found) not in done]
    same = [found for found in named if host_of(found) == host_of(source)]
    read = next(
        (found for found in same if source.rstrip("/").endswith(found.rstrip("/"))), same[0] if same else None
    )
    return [found for found in named if found != read]


def _operator_said(job: Job) -> list[str]:
    return [job.request.text, *(exchange.text for exchange in reversed(job.opening.window))]
