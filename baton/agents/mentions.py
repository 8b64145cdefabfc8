"""A model may pick a site, a recipient or a sender, but only from those that the operator has named."""

import re

from baton import recipients, replies
from baton.agents import sender_names
from baton.agents.job import Job, Mistake
from baton.errors import InvalidInput
from baton.evidence.sources import host_of, locate
from baton.review import senders
from baton.review.own_words import own_words
from baton.text import address, addresses_in, company_domain, sites_in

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
        named += [host for found in addresses_in(text) if host_of(company_domain(found) or "") == host]
        if host and named:
            return locate(chosen if chosen in named else named[0], files=False)
    raise Mistake(f"The operator did not name {chosen!r}. Use a site from their words, or ask for one.")


def recipient(job: Job, chosen: str | None) -> str | None:
    if not chosen or "@" not in chosen:
        return None
    named = {found for text in _operator_said(job) for found in addresses_in(text)}
    named |= {draft.to for draft in job.opening.drafts if draft.to}
    if addresses_in(chosen) not in [[found] for found in named]:
        raise Mistake(f"The operator did not name {chosen!r}. Use an address from their words, or null.")
    try:
        return address(addresses_in(chosen)[0])
    except InvalidInput as error:
        raise Mistake(str(error)) from error


def wish(job: Job) -> recipients.Wish:
    """What this message asks about the recipient, or the one before if this says which draft that meant."""
    found = recipients.wish_in(own_words(change_asked(job)), [draft.to for draft in job.opening.drafts])
    if found.intent == "unclear" and _answers(job, replies.WHICH_ADDRESS):
        return found.model_copy(update={"intent": "instead"})
    return found


def change_asked(job: Job) -> str:
    if _answers(job, replies.WHICH_DRAFT) and job.opening.references.only_names:
        return job.opening.window[-1].text
    return job.request.text


def request_so_far(job: Job) -> list[str]:
    """A request may have been spread over several messages by questions in between."""
    told = [job.request.text]
    for past in reversed(job.opening.window):
        if not past.gist.endswith("?"):
            break
        told.insert(0, past.text)
    return told


def sender(job: Job, chosen: str | None, usual: str | None = None) -> str:
    """The sender that the operator named, or else the usual one. Where there is none, the turn asks."""
    settings, user, message = job.settings, job.opening.user, own_words(job.request.text)
    answered = _answers(job, replies.WHICH_SENDER)
    named = sender_names.named_in(settings, message, anywhere=answered)
    for text in reversed(request_so_far(job)[:-1]):
        named = named or sender_names.named_in(settings, own_words(text))
    if not named and any(chosen in sender_names.named_in(settings, text) for text in _operator_said(job)):
        named = [str(chosen)]
    usable = [key for key, one in settings.senders.items() if senders.is_open_to(one, user)]
    if not named and chosen not in sender_names.named_in(settings, message, anywhere=True):
        default = next((key for key in (usual, "default") if key in usable), None)
        named = [default] if default else usable or [senders.default_key(settings)]
    if len(choices := named or usable) > 1:
        job.ask(replies.WHICH_SENDER, *(f"- {key} ({settings.senders[key].address})" for key in choices))
    return choices[0] if choices else senders.default_key(settings)


def other_sites(job: Job) -> list[str]:
    """Sites in this message that the turn did not work on, the senders' own aside."""
    own = [sender.address.rpartition("@")[2] for sender in job.settings.senders.values()]
    done = {host_of(name) for name in own}
    source = job.assignment.source or ""
    named = [found for found in sites_in(own_words(job.request.text)) if host_of(found) not in done]
    same = [found for found in named if host_of(found) == host_of(source)]
    read = next(
        (found for found in same if source.rstrip("/").endswith(found.rstrip("/"))), same[0] if same else None
    )
    return [found for found in named if found != read]


def _answers(job: Job, question: str) -> bool:
    return job.in_chat and [past.gist for past in job.opening.window[-1:]] == [question]


def _operator_said(job: Job) -> list[str]:
    said = [job.request.text, *(exchange.text for exchange in reversed(job.opening.window))]
    return list(map(own_words, said))
