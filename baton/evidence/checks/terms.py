"""Flag offers, and other words too weighty to be a paraphrase of anything but themselves."""

import re
from collections.abc import Iterator

from baton.evidence.checks.statement import Statement
from baton.evidence.checks.support import lines_of, prose, stems_of
from baton.evidence.checks.words import content, fold, substance
from baton.records import Flag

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
_OFFERS = [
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
_HELD_OUT = re.compile(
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
_WEIGHTY = [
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
    text = fold(prose(statement.text))
    for offer in _OFFERS:
        for found in {found[0]: found for found in _affirmed(offer, text)}.values():
            if not _is_backed(found, statement):
                yield statement.flag("offer", found[0], f"is an offer that is not in {statement.basis}")


def check_held_out(statement: Statement) -> Iterator[Flag]:
    if statement.translated:
        return
    for found in _HELD_OUT.finditer(fold(prose(statement.text))):
        what = found["what"]
        stems = substance(what) - _GENERAL
        is_listed = any(offer.search(what) for offer in _OFFERS)
        if stems and not is_listed and stems.isdisjoint(stems_of(statement.evidence)):
            yield statement.flag("offer", what, f"is an offer that is not in {statement.basis}")


def check_weighty_words(statement: Statement) -> Iterator[Flag]:
    if statement.translated:
        return
    text, lines = fold(prose(statement.text)), lines_of(statement.evidence)
    for idea in _WEIGHTY:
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
