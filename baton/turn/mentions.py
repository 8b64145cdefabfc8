"""A model may pick a site, a recipient or a sender, but only from those that the operator has named."""

import re
from difflib import SequenceMatcher
from typing import NoReturn

from baton import recipients, replies
from baton.errors import InvalidInput
from baton.evidence.sources import host_of, locate
from baton.records import Topic
from baton.review import senders
from baton.settings import Settings
from baton.settings.mail import Sender
from baton.text import OwnWords, address, addresses_in, company_domain, sites_in
from baton.turn import picks
from baton.turn.context import TurnContext
from baton.turn.outcome import Asked, EarlyOutcome, InvalidCall
from baton.turn.request import own_words

MAX_QUESTIONS = 4
# Two sites whose URLs are this alike are taken for a typing mistake.
ALIKE = 0.92

_UNPICKED = "For a new draft pass null and say whom to greet. Otherwise reply, and ask them to confirm it."
_CORRECTION = re.compile(
    r"\b(?:sorry|typo|oops|i meant?|(?:site|url) is|should be|wrong (?:site|url|link))\b", re.IGNORECASE
)
_FILE = re.compile(r"\bfile:/|(?:^|\s)[~.]{0,2}/[\w.-]+/\S")
# The places in a sentence where a name is the sender's.
_BEFORE = (
    r"\b(?:from|as|by|using|use|behalf of|sender(?: is| to| should be|:)?|von|als|de la part de) (?:the )?"
)
_AFTER = (
    r"(?=$|[,;:!?)]|\.(?!\w)|['’]s|\n| (?:to|about|and|at|for|please|instead|write|draft|this|sender|an|à)\b)"
)
_ITS_OWN = r"(?:['’]s)? (?:account|mailbox|profile|is (?:the sender|sending|writing))\b"
# "A referral from Maria" and "as suggested by Maria" name no sender.
_HEARSAY = (
    r"\b(?:referral|intro\w*|tip|lead|quote|heard|name|\w+ed(?<!signed)"
    r"|(?:got|received|had|answer|(?:reply|respond) to) (?:an?|the|this) [\w-]+) (?:from|by) \w+"
)
_CHANGE = (
    r"\b(?:(?:send|write|sign|make) (?:it|this|that)|should (?:be|come|go out)) (?:from|as)\b|\bsender\b"
)
_NO_RECIPIENT = re.compile(
    r"\b(?:from|as|by|b?cc:?|copy in|not(?: to)?|instead of|mention) \S+@\S+",
    re.IGNORECASE,
)
_VERDICT = re.compile(
    r"\b(?:approve|send (?:it|them|that|this|both)|ship it|go ahead|lgtm|(?:looks|sounds) (?:good|great|fine)"
    r"|good to go|fire away|how do i send)\b",
    re.IGNORECASE,
)
_WHEN = (
    r"tomorrow|tonight|later|next (?:week|month)|(?:mon|tues|wednes|thurs|fri|satur|sun)day|in the morning"
    r"|\d ?[ap]\.?m\b|at \d\d?(?::\d\d)?\b|in (?:an?|\w+) (?:hours?|days?|weeks?)"
)
# How it is asked for, the word for it in an answer, and what to say.
_IMPOSSIBLE = (
    (r"\b(?:attach(?:ing|ment|ments)?|enclose|anh[aä]ng\w*)\b", "attach", replies.NO_ATTACHMENTS),
    (r"\b(?:b?cc(?:'?ing|'?d)?|copy in|in copy)\b(?!\.\w|@)", r"\bb?cc\b", replies.NO_COPIES),
    (
        rf"\bschedule (?:it|this|that|them|the (?:note|e?-?mail|draft|send)|for)\b"
        rf"|\b(?:(?<!did we )send|deliver|go out|hold)\b(?: [\w@.-]+){{0,4}}? (?:{_WHEN})",
        r"schedul|\btime\b",
        replies.NO_SCHEDULING,
    ),
)


def site(turn: TurnContext, chosen: str) -> str:
    """The operator's own URL for the chosen host, so that a model cannot write a path or a query."""
    host = host_of(chosen)
    for text in operator_said(turn):
        named = [found for found in sites_in(text) if host_of(found) == host]
        if not named and _FILE.search(text):
            raise InvalidInput(
                "A chat never reads files. Name the company's site, or give the text with /paste."
            )
        named += [host for found in addresses_in(text) if host_of(company_domain(found) or "") == host]
        if host and named:
            return locate(chosen if chosen in named else named[0], files=False)
    if (
        host
        and (in_hand := turn.opening.assignment.source or "").startswith("http")
        and host_of(in_hand) == host
    ):
        return in_hand
    raise InvalidCall(f"The operator did not name {chosen!r}. Use a site from their words, or ask for one.")


def recipient(turn: TurnContext, chosen: str | None) -> str | None:
    if not chosen or "@" not in chosen:
        return None
    named = {found for text in operator_said(turn) for found in addresses_in(text)}
    named |= {to for to in (turn.opening.assignment.to, *(draft.to for draft in turn.opening.drafts)) if to}
    named |= set(filter(None, [picked(turn), _borne_out(turn, chosen)]))
    if addresses_in(chosen) not in [[found] for found in named]:
        if chosen in (one.address for one in turn.opening.published):
            raise InvalidCall(f"The operator did not name {chosen!r}. {_UNPICKED}")
        raise InvalidCall(f"The operator did not name {chosen!r}. Use an address from their words, or null.")
    try:
        return address(addresses_in(chosen)[0])
    except InvalidInput as error:
        raise InvalidCall(str(error)) from error


def picked(turn: TurnContext) -> str | None:
    """The published address that this message picks, of those that an earlier turn found."""
    opening, words = turn.opening, own_words(change_asked(turn))
    if not turn.in_chat or addresses_in(words) or turn.work.assignment.source != opening.assignment.source:
        return None
    if (
        sites_in(words)
        or (_answers(turn, "draft") and change_asked(turn) == turn.request.text)
        or _answers(turn, "sender")
    ):
        return None
    if opening.window and not opening.assignment.to:
        draft = next((one.text for one in opening.drafts if one.ref == opening.assignment.parent), "")
        if agreed := picks.agreed(words, opening.window[-1].gist, opening.published, draft):
            return agreed
    hosts = {
        host_of(name or "") for name in (opening.assignment.source, company_domain(opening.assignment.to))
    }
    return picks.picked(words, opening.published, hosts, unaddressed=opening.assignment.to is None)


def _borne_out(turn: TurnContext, chosen: str) -> str | None:
    """The model's choice among the addresses that the operator was shown, if their words agree with it."""
    opening, source = turn.opening, turn.opening.assignment.source
    person = next((one for one in opening.published if one.address == chosen), None)
    if not person or opening.assignment.to or turn.work.assignment.source != source:
        return None
    was_shown = any(chosen in addresses_in(past.gist) for past in opening.window)
    is_meant = picks.is_meant(person, opening.published, operator_said(turn), host_of(source or ""))
    return chosen if was_shown and is_meant else None


def is_picked(turn: TurnContext, to: str) -> bool:
    """Whether the recipient comes from the site in hand, and so is only for a draft about that site."""
    return to in (picked(turn), _borne_out(turn, to))


def said_earlier(turn: TurnContext, source: str) -> list[str]:
    """Earlier messages that name this site and nobody else. One that led to a draft was for that alone."""

    def names_only_it(words: OwnWords) -> bool:
        sites = sites_in(words)
        is_it = (
            host_of(site) == host_of(source) and source.rstrip("/").endswith(site.rstrip("/"))
            for site in sites
        )
        return bool(sites) and all(is_it) and not addresses_in(words)

    candidates = (
        past.text for past in turn.opening.window if turn.in_chat and not (past.refs or past.failed)
    )
    return [text for text in candidates if names_only_it(own_words(text))][-MAX_QUESTIONS:]


def corrects_site(turn: TurnContext, before: str, now: str) -> bool:
    """Whether the message gives the right site in place of one that failed."""
    is_alike = SequenceMatcher(None, before, now).ratio() >= ALIKE
    return is_alike or _CORRECTION.search(own_words(turn.request.text)) is not None


def wish(turn: TurnContext) -> recipients.Wish:
    """What this message asks about the recipient, or the one before if this says which draft that meant."""
    found = recipients.wish_in(own_words(change_asked(turn)), [draft.to for draft in turn.opening.drafts])
    if to := picked(turn):
        found = recipients.Wish(intent="instead" if found.intent == "instead" else "unclear", named=[to])
    if found.intent == "unclear" and _answers(turn, "address"):
        return found.model_copy(update={"intent": "instead"})
    return found


def change_asked(turn: TurnContext) -> str:
    if (draft := turn.opening.call) and draft.call and turn.in_chat:
        return draft.call.asked
    if _answers(turn, "draft") and turn.opening.references.only_names:
        return turn.opening.window[-1].text
    return turn.request.text


def request_so_far(turn: TurnContext) -> list[str]:
    """A request may have been spread over several messages by questions in between."""
    if turn.opening.call and turn.in_chat:
        return [change_asked(turn)]
    told = [turn.request.text]
    for past in reversed(turn.opening.window[-MAX_QUESTIONS:]):
        if not past.asked:
            break
        told.insert(0, past.text)
    return told


def sender(turn: TurnContext, chosen: str | None, usual: str | None = None) -> str:
    """The sender that the operator named, or else the usual one. Where there is none, the turn asks."""
    settings, user, message = turn.settings, turn.opening.user, own_words(turn.request.text)
    answered = _answers(turn, "sender")
    named = _senders_in(settings, message, anywhere=answered)
    for text in reversed(request_so_far(turn)[:-1]):
        named = named or _senders_in(settings, own_words(text))
    if not named and any(chosen in _senders_in(settings, text) for text in operator_said(turn)):
        named = [str(chosen)]
    usable = [key for key, one in settings.senders.items() if senders.is_open_to(one, user)]
    if not named and chosen not in _senders_in(settings, message, anywhere=True):
        default = next((key for key in (usual, "default") if key in usable), None)
        named = [default] if default else usable or [senders.default_key(settings)]
    if len(choices := named or usable) > 1:
        ask("sender", *(f"- {key} ({settings.senders[key].address})" for key in choices))
    return choices[0] if choices else senders.default_key(settings)


def new_sender(turn: TurnContext, words: OwnWords) -> str | None:
    """The sender that a change to a draft asks for, as "send it from Maria instead" does."""
    if len(named := _senders_in(turn.settings, words)) != 1 or not re.search(_CHANGE, words.casefold()):
        return None
    senders.require_usable(turn.settings, named[0], turn.opening.user)
    return named[0]


def ask(topic: Topic, *choices: str) -> NoReturn:
    """End the turn with a question from code. Triage later sees the question, but not the choices."""
    question = replies.QUESTIONS[topic]
    raise EarlyOutcome(Asked("\n".join([question, *choices]), gist=question, topic=topic))


def not_done(turn: TurnContext, done: list[tuple[str, str | None]]) -> list[str]:
    """A line that names the companies in this message which are not among these sources and recipients."""
    said = own_words(turn.request.text)
    own = {host_of(sender.address.rpartition("@")[2]) for sender in turn.settings.senders.values()}
    sites = [found for found in sites_in(said) if host_of(found) not in own]
    for source, _ in done:
        same = [found for found in sites if host_of(found) == host_of(source)]
        exact = [found for found in same if source.rstrip("/").endswith(found.rstrip("/"))]
        if read := exact or (same if [source for source, _ in done].count(source) == 1 else []):
            sites.remove(read[0])
    covered = own | {host_of(name) for source, to in done for name in (source, company_domain(to) or "")}
    covered |= set(map(host_of, sites))
    people = [
        found
        for found in addresses_in(re.sub(_NO_RECIPIENT, "", said))
        if found not in (to for _, to in done) and host_of(company_domain(found) or "") not in covered | {""}
    ]
    left = ", ".join([*sites, *people])
    return [f"Not done: {left}. Ask for that next, if you want it."] if left else []


def follows_failure(turn: TurnContext) -> bool:
    """Whether the work in hand failed, and nothing but questions has come since."""
    before = next((past for past in reversed(turn.opening.window) if not past.asked), None)
    return turn.in_chat and before is not None and before.failed


def impossible(words: OwnWords, answered: str) -> list[str]:
    """What Baton must say that it cannot do, unless a model's answer already speaks of it."""
    return [
        line
        for asking, topic, line in _IMPOSSIBLE
        if re.search(asking, words.casefold()) and not re.search(topic, answered.casefold())
    ]


def gives_verdict(words: OwnWords) -> bool:
    """Whether the words read as a decision on a draft, which only a command can make."""
    return _VERDICT.search(words) is not None


def _answers(turn: TurnContext, topic: Topic) -> bool:
    return turn.in_chat and [past.asked for past in turn.opening.window[-1:]] == [topic]


def operator_said(turn: TurnContext) -> list[OwnWords]:
    call = turn.opening.call
    said = [call.call.asked if call and call.call else turn.request.text]
    said += (exchange.text for exchange in reversed(turn.opening.window))
    return list(map(own_words, said))


def _senders_in(settings: Settings, words: OwnWords, *, anywhere: bool = False) -> list[str]:
    """The keys of the senders that the words say to write as or, with `anywhere`, merely hold."""
    said = re.sub(_HEARSAY, "", words.casefold())

    def longest(key: str, sender: Sender) -> int:
        names = filter(
            None, (key, sender.address, sender.name, sender.name.partition(" ")[0], sender.company)
        )
        return max((len(name) for name in names if _holds(said, name.casefold(), anywhere)), default=0)

    lengths = {key: longest(key, sender) for key, sender in settings.senders.items()}
    return [key for key, length in lengths.items() if 0 < length == max(lengths.values())]


def _holds(said: str, name: str, anywhere: bool) -> bool:
    whole = rf"(?<![\w@./-]){re.escape(name)}(?![\w@-]|\.\w)"
    return re.search(whole if anywhere else f"{_BEFORE}{whole}{_AFTER}|{whole}{_ITS_OWN}", said) is not None
