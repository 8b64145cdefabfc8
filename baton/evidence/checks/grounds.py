"""What a draft may rest on, sorted by whom it can speak for."""

import re
from dataclasses import dataclass

from baton.evidence.checks.sentences import split
from baton.evidence.checks.support import Support, links_in
from baton.evidence.checks.words import fold, is_everyday, language, words
from baton.records import Contact, Fact, Record, Source

# "Remove the 10% discount" mentions a discount without granting one.
_FORBIDS = re.compile(
    r"(?:^|[,;:] ?|\band |\bbut )(?:please )?"
    r"(?:remove|drop|delete|omit|leave out|take out|stop|avoid|never|no|don['’]t|do not"
    r"|(?:we|there) (?:don['’]t|do not|never|is no|are no|have no))\b"
    r"(?:[^,;]|,(?=\d))*",
    re.IGNORECASE,
)


class Grounds(Record):
    """All that a draft may say.

    `facts` are numbered from 1. Only their quotes are evidence: a fact's text is a model's paraphrase.
    `profile` is the sender's offer and proof points, and `told` the operator's own words.
    `names` are names, addresses and URLs that may simply be used.
    `sender` is the sender's company: what a sentence says of it must rest on the profile.
    `prospect` holds the company's name and the recipient's domain, neither of which a draft is from.
    `contact` is what the operator's lead list says of the recipient.
    """

    facts: list[Fact]
    profile: list[str]
    told: list[str]
    names: list[str]
    sender: str = ""
    prospect: list[str] = []
    contact: Contact = Contact()


@dataclass(frozen=True)
class Shelves:
    facts: list[Support]
    profile: list[Support]
    told: list[Support]
    listed: list[Support]
    names: list[Support]
    sender_names: set[str]
    company_names: set[str]
    not_from: set[str]

    @property
    def operators(self) -> list[Support]:
        """The operator's word, in a request or in a lead list."""
        return self.told + self.listed


def shelve(grounds: Grounds) -> Shelves:
    quotes = ["\n".join(source.quote for source in fact.sources) for fact in grounds.facts]
    urls = [source.url for fact in grounds.facts for source in fact.sources]
    page_language, profile_language = language(" ".join(quotes)), language(" ".join(grounds.profile))
    sender_names, company_names = _sides(grounds, " ".join(quotes), urls)
    contact = grounds.contact
    return Shelves(
        facts=[
            Support(text, fact.sources, page_language)
            for text, fact in zip(quotes, grounds.facts, strict=True)
        ],
        profile=[
            Support(text, [_operator("baton.toml", text)], profile_language) for text in grounds.profile
        ],
        told=[
            Support(_granted(text), [_operator("operator:request", text)], profile_language)
            for text in grounds.told
        ],
        listed=[
            Support(_granted(text), [_operator("operator:lead-list", text)], profile_language)
            for text in filter(None, (contact.title, *split(contact.notes)))
        ],
        names=[
            Support("\n".join([grounds.sender, *grounds.names, contact.name, contact.company, *urls]), [])
        ],
        sender_names=sender_names,
        company_names=company_names,
        not_from=company_names | (_first_words(grounds.prospect) - set(words(grounds.sender))),
    )


def _operator(url: str, quote: str) -> Source:
    return Source(url=url, quote=quote, origin="operator")


def _granted(told: str) -> str:
    return "\n".join(_FORBIDS.sub("", sentence) for sentence in split(told))


def _sides(grounds: Grounds, quotes: str, urls: list[str]) -> tuple[set[str], set[str]]:
    """The words by which a sentence names the sender, and those by which it names the prospect."""
    leads = {_lead(name) for name in grounds.names if name[:1].isalpha() and not any(links_in(name))}
    page_words, page_urls = set(words(quotes)), fold(" ".join(urls))
    company = {
        lead for lead in leads - {"", _lead(grounds.sender)} if lead in page_words or lead in page_urls
    }
    sender = (leads - company).intersection(words(" ".join(grounds.profile))) | {_lead(grounds.sender)}
    return sender, company


def _first_words(names: list[str]) -> set[str]:
    return {word for name in names for word in re.findall(r"\w+", fold(name))[:1]} - {"the"}


def _lead(name: str) -> str:
    return next((word for word in words(name) if not is_everyday(word)), "")
