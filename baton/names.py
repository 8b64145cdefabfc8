"""The name to greet a person by. Where it is in doubt there is none, as "Hello," is never wrong."""

import re
from typing import NamedTuple

_WRITABLE = re.compile(r"[^\W\d_]{1,30}(?:(?:\.? |\.?-|['’.])[^\W\d_]{1,30}){0,7}\.?")
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]| [|•·–—@-] .*")
_INITIALS = re.compile(r"(?:\w\.-?)+\w?|\w|\w{1,3}\.|Mª")
_CAPITAL_INITIALS = re.compile(r"[^\W\dAEIOUY]{2}|[AEO]J|(?:\w\.)+")
# What lists hold in place of a name. Some of these are last names, so they count only as the first word.
_NO_FIRST_NAME = re.compile(
    r"unknown|unbekannt|inconnue?|desconocid[oa]|anonymous|none|null|nil|nan|na|no|not|undefined|tb[acd]|x{2,}"
    r"|test|dummy|sample|name|first|firstname|fnu|vorname|user|guest|friend|there|valued|dear|hello|hi|to|the"
    r"|our|sirs?|madame?|damen|sehr|whom|attn|mr|mrs|ms|herr|frau|monsieur|info|information|contact|kontakt"
    r"|contacto|sales|support|team|office|admin|administrat\w+|press|e?mail|help|service|customers?|clients?|marketing"
    r"|billing|accounts?|accounting|jobs|careers|business|general|[ei]nquir\w+|front|head|reception\w*|webmaster"
    r"|noreply|operations|ops|orders|purchasing|procurement|finance|legal|hr|it|human|hiring|recruit\w+|owner"
    r"|manager|managing|management|director|ceo|founder|staff|company|dispatch|logistics|fleet|vertrieb|einkauf"
    r"|buchhaltung|zentrale|empfang|sekretariat|geschäftsführung|firma|accueil|direction"
    r"|ventas|compras|equipo|warehouse|shipping|receiving|transport|payroll|bookings?|reservations|media|security"
)
_NO_PERSON = re.compile(
    r"\b(?:team|department|dept|abteilung|office|desk|support|services|group|solutions|company|manager"
    r"|inc|llc|ltd|limited|corp|plc|gmbh|sarl|and|und|et|or|oder|ou)\b"
)
# First names of two words, which a whole name does not tell from a first and a middle name.
_DOUBLE_NAME = re.compile(
    r"(?:mary|mar[ií]a|marie|ann?[ae]?|sarah?|betty|billy|jean|jos[eé]|juan|luis|hans|karl) "
    r"(?:anne?|jane|beth|lou|jo|sue|kate|ellen|claire|sophie|laure|marie|mar[ií]a|jos[eé]|luc|pierre|paul"
    r"|marc|claude|michel|fran[cç]ois|carlos|luis|pablo|manuel|antonio|miguel|peter|heinz|del? \w+)\b"
    r"|abd[eu]l \w+",
    re.IGNORECASE,
)
_FAMILY_FIRST = re.compile(
    r"(?:Nguy[eễ]n|Tr[aầ]n|Ph[aạ]m|Hu[yỳ]nh|Wang|Zhang|Liu|Chen|Huang|Zhao|Zhou|Wu|Xu|Choi|Park) "
)
# A Spanish title is followed by two last names as often as by a first and a last one.
_BEFORE_LAST_NAMES = re.compile(r"sr(?:t?a)?\.?", re.IGNORECASE)
_COURTESY = re.compile(
    r"(?:(?:mrs?|ms|mx|miss|dr|prof|professor|herrn?|frau|mme|mlle|madame|monsieur|sr(?:t?a)?)\.?(?: |$))+",
    re.IGNORECASE,
)


class Name(NamedTuple):
    """`full` suits a formal greeting, and `greeting` any other. Both are empty if there is no name to use."""

    full: str = ""
    greeting: str = ""


def to_greet(name: str, called: str | None = None, *, company: str = "", email: str = "") -> Name:
    """The name to greet this person by, if any. A company or an address can rule a name out.

    `called` is what a lead list's columns add: see `Lead`.
    """
    # Imported late: only writing a draft needs it.
    from nameparser import parse

    if called == "" or _letters(name) == _letters(company):
        return Name()
    if called and _COURTESY.match(called):
        name, called = called, None
    written = " ".join(_ASIDE.sub(" ", name).split())
    parsed = parse(written if called else _given_first(written))
    words = f"{parsed.given} {parsed.middle} {parsed.family}".split()
    whole = _capitalized(words)
    if not _is_personal(whole):
        return Name()
    has_first_name = parsed.given and not (parsed.given.islower() and not written.islower())
    if parsed.title and (not has_first_name or _BEFORE_LAST_NAMES.fullmatch(parsed.title)):
        titled = f"{parsed.title.title().replace('Herrn', 'Herr')} {whole}"
        return Name(titled, titled) if _COURTESY.fullmatch(parsed.title) else Name()
    if whole.lower() == whole.upper():
        # A script with no capitals, in which the family name may come first.
        return Name(whole, whole)
    is_lone_last_name = len(words) == 1 and (parsed.suffix or _is_last_in(email, whole))
    # Smith J. looks like John S., and Wang Wei has the family name first.
    may_be_reversed = _INITIALS.fullmatch(words[-1]) or _FAMILY_FIRST.match(whole)
    if not called and (not has_first_name or is_lone_last_name or may_be_reversed):
        return Name()
    first = _first_name(whole, called)
    return Name(whole, first) if _is_personal(first) else Name()


def _first_name(whole: str, called: str | None) -> str:
    if called:
        words = _capitalized(_ASIDE.sub(" ", called).split()).split()
    else:
        words = double[0].split() if (double := _DOUBLE_NAME.match(whole)) else whole.split()[:1]
    return " ".join(word for word in words if not _INITIALS.fullmatch(word))


def _given_first(name: str) -> str:
    """DUPONT Marie as "DUPONT, Marie": capitals beside other words mark the last name."""
    title = found[0] if (found := _COURTESY.match(name)) else ""
    words = name.removeprefix(title).split()
    count = next((place for place, word in enumerate(words) if not word.isupper()), 0)
    last = " ".join(words[:count])
    # Fewer than three letters are initials, as in JJ Abrams.
    if "," in name or "." in last or len(last) < 3:
        return name
    return f"{last}, {title}{' '.join(words[count:])}"


def _capitalized(words: list[str]) -> str:
    """Mends words in capitals, and a name that is all in small letters. Initials and a "van" stay."""
    from nameparser import parse

    is_small = "".join(words).islower()
    return " ".join(
        str(parse(word).capitalized()) or word.title()
        if is_small or (word.isupper() and not _CAPITAL_INITIALS.fullmatch(word))
        else word
        for word in words
    )


def _is_personal(name: str) -> bool:
    folded = name.casefold()
    return bool(_WRITABLE.fullmatch(name)) and not (
        _NO_FIRST_NAME.fullmatch(folded.split()[0].rstrip(".")) or _NO_PERSON.search(folded)
    )


def _is_last_in(email: str, word: str) -> bool:
    """Whether the address shows a lone word to be the last name, as jsmith@ does Smith."""
    mailbox, letters = _letters(email.partition("@")[0]), _letters(word)
    return mailbox.endswith(letters) and not mailbox.startswith(letters)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))
