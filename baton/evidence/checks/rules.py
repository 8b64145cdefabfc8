"""The rules that flag a statement: figures, placeholders, links, offers, strong claims and negation.

A rule takes a `Statement` and yields flags. To add one, write it here and call it from `draft.py`, which
decides what evidence each rule sees. The rule for names is in `names.py`.
"""

import re
from collections.abc import Iterator

from baton.evidence.checks.quantities import CURRENCIES, Amount, Date, read
from baton.evidence.checks.statement import Line, Statement, lines_of, links_in, prose, stems_of
from baton.evidence.checks.voice import asserted
from baton.evidence.checks.words import LEXICON, content, listed, stem, substance, words
from baton.records import Flag
from baton.text import fold

_NOT_FIGURES = re.compile(
    r"^\W{0,3}\d{1,2}[.)] |\bb2[bc]\b|\bco2\b|\b1:1\b|\bday one\b"
    r"|\b(?:two|both) (?:of us|teams|companies)\b"
    r"|\b(?:two or )?(?:two|three) (?:lines|sentences|questions)\b"
)
_CLOCK = re.compile(
    r"\b\d{1,2}(?::\d\d(?: ?[ap]m)?| ?(?:[ap]\.?m\b|uhr|h\d{0,2}\b|o'clock|点|時))"
    r"|\b(?:at|um|a las) \d{1,2}\b(?![,.:]?\d| ?%| of)"
)
_LONGEST_CALL = {"minute": 60, "hour": 1, "day": 3, "week": 2}
_ROUND_THE_CLOCK = re.compile(r"a?round[ -]the[ -]clock|24 hours a day|rund um die uhr")


def check_figures(statement: Statement) -> Iterator[Flag]:
    """Flag numbers, money and dates that the evidence does not give."""
    text = _NOT_FIGURES.sub(" ", fold(prose(statement.text)))
    lines = lines_of(statement.evidence)
    if statement.asks_for_call:
        text = _CLOCK.sub(" ", text)
    if "24/7" in text and any(_ROUND_THE_CLOCK.search(line.folded) for line in lines):
        text = text.replace("24/7", " ")
    dates, amounts = read(text)
    for date in dates:
        if not statement.asks_for_call and not _is_known(date, lines):
            yield statement.unbacked("date", date.text)
    for amount in dict.fromkeys(amounts):
        if not (statement.asks_for_call and _is_length_of_call(amount)):
            yield from _check_amount(amount, statement, lines)


def _is_known(date: Date, lines: list[Line]) -> bool:
    return any(
        date.month == known.month and date.day in (None, known.day)
        for line in lines
        for known in line.figures.dates
    )


def _is_length_of_call(amount: Amount) -> bool:
    """Whether it says how long the call would be, or how soon."""
    if amount.unit in _LONGEST_CALL:
        return not amount.per and amount.values[0] <= _LONGEST_CALL[amount.unit]
    return bool(re.fullmatch(r"\d{1,2}(?:st|nd|rd|th)", amount.text))


def _check_amount(amount: Amount, statement: Statement, lines: list[Line]) -> Iterator[Flag]:
    kind = "money" if amount.unit in CURRENCIES else "date" if amount.is_year else "number"
    matches = [(line, known) for line in lines for known in line.figures.amounts if amount.fits(known)]
    if not matches:
        yield statement.unbacked(kind, amount.text)
    elif not statement.translated and all(
        _counts_something_else(amount, *match, statement) for match in matches
    ):
        yield statement.flag(kind, amount.text, f"stands for something else in {statement.basis}")


def _counts_something_else(amount: Amount, line: Line, known: Amount, statement: Statement) -> bool:
    """Whether a true number was moved: "40 stores" from "40 vans and 12 stores"."""
    said = set(content(statement.sentence))
    if amount.unit == "%":
        return len(said) > 2 and said.isdisjoint(line.content)
    if (
        amount.unit
        or amount.is_year
        or not amount.noun
        or not known.noun
        or set(amount.noun) & set(known.noun)
    ):
        return False
    others = (
        other for line in lines_of(statement.evidence) for other in line.figures.amounts if not other.unit
    )
    return said.isdisjoint(line.content) or any(set(amount.noun) & set(other.noun) for other in others)


PLACEHOLDER = re.compile(
    r"\[(?!sic\]|\.\.\.|…)[^\[\]\n]{1,80}\](?!\()|\{{1,2}[^{}\n]{1,80}\}{1,2}"
    r"|<(?!https?:)[^\W\d][^<>@\n]{0,60}>"
    r"|【[^【】\n]{0,20}(?:名|姓)[^【】\n]{0,20}】|[〇○]{2,}|(?<!_)_{3,20}(?= \w|[,.])|\bX{1,3} ?%|\$X+\b"
    r"|\bX{3,}\b|\b(?:TODO|TBD)\b"
    r"|(?i:\blorem ipsum\b|\(?\binsert \w{1,20} (?:\w{1,20} )?here\b\)?"
    r"|\((?:your|insert) (?:name|company|title)[^()\n]{0,20}\))"
    r"|\b(?:Your|Recipient'?s?|Company|First) (?:Name|Title|Position)\b"
)


def check_placeholders(statement: Statement) -> Iterator[Flag]:
    """Flag blanks left for someone to fill."""
    for found in PLACEHOLDER.findall(statement.text):
        if not any(found in support.text for support in statement.evidence):
            yield statement.flag("placeholder", found, "is a placeholder: fill it in or remove it")


def check_links(statement: Statement) -> Iterator[Flag]:
    """Flag links and email addresses that the evidence does not give."""
    addresses, sites = links_in(statement.text)
    if not (addresses or sites):
        return
    known_addresses = {address for support in statement.evidence for address in support.links.addresses}
    known_sites = {_bare(site) for support in statement.evidence for site in support.links.sites}
    hosts = {site.partition("/")[0] for site in known_sites} | {
        at.partition("@")[2] for at in known_addresses
    }
    yield from (statement.unbacked("address", at) for at in addresses if at not in known_addresses)
    yield from (statement.unbacked("link", site) for site in sites if _bare(site) not in known_sites | hosts)


def _bare(site: str) -> str:
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", site.lower()).rstrip("/")


# Each pattern is one idea in all its spellings: any of them in the evidence backs any other.
_FREE = re.compile(
    r"\b(?=free|complimentary)"
    r"(?<!feel )(?<!you )(?<!you're )(?<!you are )(?<!you be )(?<!i'm )(?<!i am )(?<!toll-)(?<!hassle-)"
    r"(?<!stress-)(?<!worry-)(?<!to )(?<!can )(?<!could )"
    r"(?:free|complimentary)\b(?! (?:up|to|time|slot|moment|minute|your|you|on|next|this)\b|-range)"
    r"(?: (?:\S{1,9}-\w{1,9} )?(?P<what>[a-z]+))?"
    r"|\b(?:no|zero|without)[ -](?:extra |additional )?(?:cost|charge|risk)|on the house|\bwaive"
    r"|kostenlos|kostenfrei|gratis|gratuit|sans frais|sin cost[eo]|免费|無料|無償"
)
OFFERS = [
    _FREE,
    *map(
        re.compile,
        (
            r"\bdiscount\w*|(?:%|percent|\d) off\b|\brebate|\bhalf[ -]price"
            r"|\b(?:reduced|special|introductory|preferential|competitive) (?:price|pricing|rate)s?"
            r"|\brabatt\w*|nachlass|\bremise\b|de reduction|descuento|折扣|[\d一-九]折|优惠|割引|%オフ",
            r"\btrials?\b|\btry (?:it|us)\b[^.]{0,20}\b(?:free|days)|\bpilot\b|testphase|testzugang"
            r"|probemonat|\bessai\b|\bprueba\b|试用|トライアル|お試し",
            r"guarantee\w*|warranty|garanti\w*|保证|保証",
            r"\brefund\w*|money[ -]back|geld[ -]zuruck|rembours\w*|reembolso|退款|返金",
            r"\bcoupon|voucher|promo(?:tional)? code|gift card|\bbonus\b|gutschein|\bcupon|クーポン",
            r"limited[ -]time|time[ -](?:limited|sensitive)|(?:special"
            r"|exclusive) (?:\w{1,12} )?(?:offer|deal)|offer (?:ends|expires|is valid)|sonderangebot"
            r"|offre speciale|oferta especial|限时|期間限定",
            r"no (?:long[ -]term )?contracts?\b|cancel (?:at )?any ?time",
            r"no credit card",
            r"\bbuy one\b|\bis on us\b|price[ -]match",
            r"\bunlimited\b|\blifetime\b|unbegrenzt|illimite|ilimitad",
        ),
    ),
]
# Whatever is held out to the reader is an offer too, though no list could name it.
_OFFERING = re.compile(
    r"\b(?:(?:offer|provide|give)(?:ing)? (?:you|your (?:team|company))(?: with)?"
    r"|(?:we(?: \w{1,6})?|(?:like|love|happy|glad|pleased|excited) to) offer"
    r"|would you like|(?:are you|be) interested in) "
    r"(?P<what>(?:an?|our|some)"
    r"(?: (?!(?:to|for|of|on|in|that|which|with|about|so|if|at)\b)[\w-]{1,30}){1,5})"
)
_GENERAL = substance(
    "solution service product software technology assistance expertise partnership collaboration "
    "demonstration presentation summary phone video"
)
_STRONG_CLAIMS = [
    re.compile(rf"\b(?:{pattern})\w*")
    for pattern in (
        r"award|prize|winner|accolade|honou?red",
        r"acquisition|acquired|merger|merged|takeover|bought",
        r"funding|fundrais|series [a-e]\b|investors|raised? [$€£\d]",
        r"certifi|accredit",
        r"patent",
        r"doubl(?:e[sd]?|ing)(?![\w-])|twice|two-?fold|2x",
        r"tripl(?:e[sd]?|ing)\b|three times|three-?fold|3x",
        r"bankrupt|insolven|layoff|laid off|lawsuit|sued\b|breach",
        r"(?:market|industry|world)[ -]lead|(?:a|the) leading|leader in|number one|no\. 1|top[ -]rated"
        r"|are the best",
        r"mediocre|inadequate|subpar|inferior|exorbitant|overpriced|ineffective|useless|terrible",
        r"as (?:we )?discussed|our (?:last|recent|previous) (?:call|conversation|meeting)"
        r"|we (?:met|spoke)\b|^(?:met|spoke) (?:her |him |them )?(?:at|on|in|with|to)\b",
        r"attach(?:ed|ing|ment)|enclosed",
    )
]
_ROLE = re.compile(
    r"\b(?:ceo|cto|coo|cfo|president|director|manager|executive|representative|founder|consultant"
    r"|engineer)"
    r"(?= (?:of|at|from)\b)"
)
_DENIED = re.compile(r"(?:\b(?:no|not|never|keine?n?|pas d[e']|sin)\b|n't)[^,.;:]{0,20}$")


def check_offers(statement: Statement) -> Iterator[Flag]:
    """Flag discounts, trials, guarantees and the like that the evidence does not give."""
    text = fold(prose(statement.text))
    for offer in OFFERS:
        for found in {found[0]: found for found in _affirmed(offer, text)}.values():
            if not _is_backed(found, statement):
                yield statement.flag("offer", found[0], f"is an offer that is not in {statement.basis}")


def check_unlisted_offers(statement: Statement) -> Iterator[Flag]:
    """Flag anything else that is offered to the reader, as in "we offer you a ..."."""
    if statement.translated:
        return
    for found in _OFFERING.finditer(fold(prose(statement.text))):
        what = found["what"]
        stems = substance(what) - _GENERAL
        is_listed = any(offer.search(what) for offer in OFFERS)
        if stems and not is_listed and stems.isdisjoint(stems_of(statement.evidence)):
            yield statement.flag("offer", what, f"is an offer that is not in {statement.basis}")


def check_strong_claims(statement: Statement) -> Iterator[Flag]:
    """Flag awards, funding, job titles and other words that a paraphrase would not bring in."""
    if statement.translated:
        return
    text, lines = fold(prose(statement.text)), lines_of(statement.evidence)
    for idea in _STRONG_CLAIMS:
        if (found := idea.search(text)) and not any(idea.search(line.folded) for line in lines):
            yield statement.unbacked("unsupported", found[0])
    for role in _ROLE.findall(text):
        if not any(role in line.folded for line in lines):
            yield statement.unbacked("name", role)


def _affirmed(offer: re.Pattern[str], text: str) -> list[re.Match[str]]:
    return [
        found
        for found in offer.finditer(text)
        if not _DENIED.search(text[max(0, found.start() - 30) : found.start()])
    ]


def _is_backed(found: re.Match[str], statement: Statement) -> bool:
    backing = [line for line in lines_of(statement.evidence) if _affirmed(found.re, line.folded)]
    # A free audit does not make a free month, even if the next sentence speaks of a month.
    what = set(content(found.groupdict().get("what") or ""))
    return any(statement.translated or what <= set(line.content) for line in backing)


_DENIAL = re.compile(
    r"(?P<word>\b(?:not|no|never|without|cannot|neither|nor|lacks?|lacking|fails? to|unable to"
    r"|nicht|keine?[mnrs]?|nie|ohne|pas|jamais|aucune?|sans|nunca|sin)\b|\b[a-z]{2,6}n't)"
    r"(?! (?:only|just|nur|seulement|solo|wonder|doubt|small|surprise|pressure|worries|problem|matter"
    r"|less|more|help but|be easy|hesitate)\b|\. ?\d)"
    r"(?=(?P<scope>(?:(?! (?:but|and|so|because|while|which|that) )[^,.;:!?()—–]){0,60}))"
)
# Other ways to say that something is absent. They excuse a denial, but are too loose to raise a flag.
_ABSENCE = re.compile(
    r"\b(?:eliminat|remov|avoid|replac|instead|zero|nothing|none|goodbye|rather than|stop|prevent|minimal"
    r"|against|out of|free (?:of|from)|less\b|fewer|skip|ditch|banned|refus"
    r"|drop)\w*(?P<after>[^,.;:]{0,40})"
    r"|\b(?P<before>\w{1,20})(?:[ -]free|less)\b"
)
_LIGHT = set(content("offer provide include need require requiring longer currently actually come"))
# These share a stem with "weekly" and "monthly", but are checked with the numbers that they follow.
_SPANS_OF_TIME = set(listed("week weeks month months quarter quarters"))
_GROUPS = [[stem(word) for word in listed(group)] for group in LEXICON["words"]["contrasts"]]
_RIVALS = {
    word: {rival for group in _GROUPS if word in group for rival in group} - {word}
    for group in _GROUPS
    for word in group
}


def check_polarity(statement: Statement) -> Iterator[Flag]:
    """Flag a statement that denies what the evidence affirms, or says its opposite."""
    said = Line(asserted(statement.text))
    lines = lines_of(
        [
            support
            for support in statement.evidence
            if support.sources and support.language == statement.language
        ]
    )
    yield from _added_denials(said, lines, statement)
    if not _DENIAL.search(said.folded):
        yield from _dropped_denials(said, lines, statement)
        yield from _opposites(said, lines, statement)


def _denials(line: Line) -> Iterator[tuple[str, list[str]]]:
    """Each denial as written, with the stems that it denies."""
    for found in _DENIAL.finditer(line.folded):
        denied = [word for word in content(found["scope"]) if word not in _LIGHT]
        yield (found["word"] + found["scope"]).strip(), denied[: 1 if found["word"] == "without" else 3]


def _denies(line: Line, stems: set[str]) -> bool:
    scopes = [found["scope"] for found in _DENIAL.finditer(line.folded)]
    scopes += [found["after"] or found["before"] or "" for found in _ABSENCE.finditer(line.folded)]
    return any(stems.intersection(content(scope)) for scope in scopes)


def _added_denials(said: Line, lines: list[Line], statement: Statement) -> Iterator[Flag]:
    for denial, denied in _denials(said):
        shared = max((len(set(denied).intersection(line.content)) for line in lines), default=0)
        about = [line for line in lines if len(set(denied).intersection(line.content)) == shared]
        if shared and 2 * shared >= len(denied) and not any(_denies(line, set(denied)) for line in about):
            yield statement.flag("negation", denial, f"denies what {statement.basis} says")


def _dropped_denials(said: Line, lines: list[Line], statement: Statement) -> Iterator[Flag]:
    affirmed = set(said.content)
    for line in lines:
        for denial, denied in _denials(line):
            stems = set(denied[:2])
            repeats_it = stems and stems <= affirmed and len(affirmed.intersection(line.content)) > 1
            if not repeats_it or _ABSENCE.search(said.folded):
                continue
            if all(_denies(other, stems) for other in lines if stems.issubset(other.content)):
                yield statement.flag(
                    "negation", denial, f"is in {statement.basis}, but this says the opposite"
                )


def _opposites(said: Line, lines: list[Line], statement: Statement) -> Iterator[Flag]:
    if _RIVALS.keys().isdisjoint(map(stem, words(said.text))):
        return
    written = [word for word in words(said.text) if content(word)]
    stems = [stem(word) for word in written]
    for at, word in enumerate(stems):
        if word not in _RIVALS or written[at] in _SPANS_OF_TIME:
            continue
        topic = stems[at + 1 : at + 3] or stems[max(0, at - 2) : at]
        beside = {near for line in lines for near in _beside(topic, line)}
        if beside & _RIVALS[word] and word not in beside:
            yield statement.flag("negation", written[at], f"is the opposite of what {statement.basis} says")


def _beside(topic: list[str], line: Line) -> Iterator[str]:
    for at, word in enumerate(line.content):
        if word in topic:
            yield from line.content[max(0, at - 2) : at + 3]
