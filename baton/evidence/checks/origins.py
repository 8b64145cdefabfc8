"""Whose words the parts of an operator's message are, and so what each part can back.

The cues are broad, because a part that is given too weak an origin costs only a flag.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby, pairwise

from baton.evidence.checks.sentences import spans
from baton.evidence.checks.words import memoized


class Provenance(Enum):
    """The origin of some of the operator's words."""

    OWN = auto()
    """A statement or an order. It backs a claim about the prospect, and a claim or offer of the sender."""
    HEARSAY = auto()
    """Someone else's words, quoted, pasted or reported. They back only a claim about the prospect."""
    DOUBT = auto()
    """A question, a doubt or an order to remove something. It backs nothing."""


_GRANT = r"offer|give|grant|promise|propose|biete|propose[rz]|ofrece"
_DICTATE = (
    r"say|write|add|mention|use|include|put|state|tell|explain|stress|call it|(?:open|start|end|close) with"
    r"|schreibe?|sage?|erwähne|dis|écris|di|escribe"
)
_ORDER = rf"{_GRANT}|{_DICTATE}|draft|make|keep|invite|ask|send|answer|reply|thank|look at|let them know"
_POLITELY = r"(?:(?:please|also|just|then|now|so|instead|bitte),? ){0,3}"
_SPOKE = (
    r"wrote|writes|written|replied|replies|answered|responded|said|(?<!that )(?<!which )says|asked|asks|told"
    r"|tells|e-?mailed|texted|messaged|sent|forwarded|mentioned|mentions|commented|came back"
    r"|schrieb|schreibt|geschrieben|antwortete?|geantwortet|sagte?|fragte?|gefragt"
    r"|a (?:écrit|répondu|dit|demandé)|escribió|respondió|dijo|dice|pidió"
)
_THEIR_TEXT = r"reply|answer|response|e-?mail|mail|message|note|words|request|question|site|page|post"

_QUOTATION = re.compile(
    r'```.*?(?:```|\Z)|""".*?(?:"""|\Z)|(?<![0-9])"(?:[^"]|(?<=\s)"\w[^"]{0,80}"(?=[^"]*"))*(?:"|\Z)'
    r"|“(?:[^“”\"]|“[^“”]*”)*[”\"]?|„[^“”\"]*[“”\"]?|”[^”]*”"
    r"|«[^»]*»?|»[^«]*«|‹[^›]*›?|「[^」]*」?|『[^』]*』?"
    r"|＂[^＂]*＂?|`[^`]*`|(?<!\w)['‘‚](?=\S).{1,2000}?(?<=\S)['’‘](?!\w)(?<!s['’](?= [a-z]))"
    r"|^[ \t]*[>|][^\n]*|(?<=: )>[^\n]*",
    re.DOTALL | re.MULTILINE,
)
# After a colon these show a label, as in "Their site: acme.example", and no pasted text.
_LABELLED = r"\s*<?(?:https?://|[\w.+&'’-]{1,64}@\w|[\w-]{2,63}\.[a-z]{2}|(?:write\ to|draft)\b)"
_LABELS = (
    r"goal|notes?|offer|context|background|angle|pitch|hook|reason|topic|idea|ps|nb|fyi|also|important"
    r"|update|facts?|correction"
)
# Nothing marks the end of a pasted mail, so it runs to the end of the message.
_PASTE_FOLLOWS = re.compile(
    rf"""^[\W_]{{0,40}}(?:(?:begin\ )?forwarded\ message|original\ message|weitergeleitete\ nachricht
            |ursprüngliche\ nachricht|message\ (?:transféré|d'origine)|mensaje\ (?:reenviado|original))
        |^(?:(?:from|von|de):(?=[^\n]*\n(?:to|sent|date|subject|an|gesendet|betreff|objet)\ ?:)|fwd?:)
        |(?:\b(?<!\bI\ )(?<!\bwe\ )(?:{_SPOKE}|came\ in|arrived|they\ (?:say|write|ask)|pasted?|quote
                |(?:got|received|to|answer)\ (?:this|the\ following)
                |(?:got|received)\ an?\ (?:{_THEIR_TEXT})
                |(?:her|his|their|\w{{2,30}}['’]s|(?:here\ is|this\ is)\ (?:the|an?))
                    \ (?:\w{{1,12}}\ )?(?:{_THEIR_TEXT})
                |(?:{_THEIR_TEXT}|this)\ from)\b
            |^from\b|写道|回复|说)
            (?:(?![.!?]\ |\b(?:{_ORDER})\ (?:them|her|him|that)\b)[^:：\n]){{0,80}}
            (?:(?:(?<=wrote)|(?<=replied)|(?<=said)):|:(?!//|\d|{_LABELLED})|：)
        |\b(?:wrote|replied|said|answered|responded|(?:{_THEIR_TEXT})\ from\ \S{{1,60}})(?:\ back)?
            (?:\ [-–—]\ |[ ]*\n)
        |^(?!(?:{_LABELS}|{_ORDER}):)
            [\w@.]{{2,60}}:(?=\s+(?:(?:can\ |could\ )?(?:we|i)|our|hi|hello|dear)\b)
        |(?<=\n)(?=(?:hi|hello|dear)\b[^\n]{{0,30}},[ ]*\n)""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_DICTATES = re.compile(
    rf"(?:^|[.!?,;:\n]|\band|\bbut) ?{_POLITELY}"
    rf"(?:(?:{_GRANT}|{_DICTATE})"
    r"(?: (?:them|her|him|that|this|exactly|the|an?|our|line|sentence|words|subject))*"
    r"|(?:change|replace|set) [^.!?\n]{1,80} (?:to|with)|make (?:it|the subject)(?: say)?"
    r"|it should (?:say|read)|(?:draft|write) (?:an?|to) \S+(?: to \S+)?,? (?:saying|that says))[:,]? ?$",
    re.IGNORECASE,
)
_NEW_ORDER = re.compile(
    rf"(?:[,;:.!?—–]| -| and| but| so| then) (?={_POLITELY}(?:{_ORDER})\b)|\? | (?=Goal: )",
    re.IGNORECASE,
)
_GRANTS = re.compile(rf"\W*{_POLITELY}(?:{_GRANT})\b", re.IGNORECASE)
_REPORTS = re.compile(
    rf"(?<!\bI )(?<!\bwe )(?<!\bas )(?<!\bwho )\b(?:{_SPOKE}|wants|wanted"
    r"|requested|requests|demand(?:s|ed)|expects"
    r"|insist(?:s|ed)|claims|claimed|suggest(?:s|ed)|proposed|hopes|thinks|according to"
    rf"|(?:got|received) an? (?:{_THEIR_TEXT})"
    r"|(?:he|she|customer|client|prospect|lead|buyer) needs"
    r"|(?-i:(?!It|This|That)[A-Z][a-z]{2,20}) needs an?"
    r"|competitors?|they (?:offer|give|charge|pay)"
    r"|(?:is|are|was|were|been|keeps?|['’]re|['’]s) (?:asking|hoping|looking|pushing|after"
    r"|demanding|requesting)"
    r"|(?:they|he|she)(?:['’]d| would| will| also| only| really){0,2} "
    r"(?:say|ask|want|need|like|love|expect|request|demand|require|insist|claim|think|sign|buy)"
    r"|(?:we|I)(?:['’]d| would)? (?:need|require|expect)(?! to| you)"
    r"|(?:her|his|their) (?:request|demand|ask|condition|budget|reply|words)"
    r"|wollen|möchten?|verlang(?:t|en)|veu(?:t|lent)|demandent|quieren?|piden?)\b|他们(?:要|想|说)",
    re.IGNORECASE,
)
_DOUBTS = re.compile(
    r"\?(?![\w-]+=)|[？¿]|\b(?:remove|drop|delete|scrap) (?:it|that|this)\W*$|\btake (?:it|that) out\b"
    r"|^\W*(?:(?:and|but|so|hm+),? )?(?:why|where|who|which|how|what(?! we)|warum|woher|wieso|pourquoi"
    r"|(?:is|are|was|were|do|does|did|can|could|should|shall|would|have|has)(?:n['’]t)? "
    r"(?:we|you|they|it|that|this|there|the|he|she|I|\d+))\b"
    r"|\b(?:doubt\w*|unsure|wonder\w*|whether|maybe|perhaps|wrong|incorrect|false|untrue|mistake|typo"
    r"|made[ -]up|invented|hallucinat\w*|suspicious|unverified|no (?:source|idea|evidence)"
    r"|(?:verify|(?:double-)?check|confirm) (?:if|that|the|\d+)"
    r"|(?:seems?|looks?|sounds?) (?:too|off|odd|high|low)"
    r"|too (?:high|low|much|many|generous)|(?:has to|must|should|needs to|can) (?:go|come out)\b(?! to)"
    r"|be (?:removed|dropped|deleted|cut)|falsch|stimmt nicht|faux|incorrecto)\b"
    r"|(?:\bnot|n['’]t) (?:\w{1,8} )?"
    r"(?:sure|certain|true|right|correct|accurate|think|believe|approved|allowed)\b",
    re.IGNORECASE,
)
_REMOVES = re.compile(
    rf"(?:^\W*|[,;:.] ?|\band |\bbut | [-–—] ){_POLITELY}(?:only )?"
    r"(?:(?:replace|swap|change) .{1,200}? (?:with|for|to|by)\b"
    # In "no link, only an import", what follows the denial is stated.
    r"|(?:no|there (?:is|are) no|we have no)\b[^,;]{0,200}(?=[,;] only\b)"
    r"|(?:remove|drop|delete|omit|cut|lose|scrap|skip|strike|ditch|forget|stop|avoid|never|no|not|get rid"
    r"|fix|(?:leave|take) (?:\S+ ){0,8}?(?:out|away)|don['’]?t|do not|there (?:is|are) no|we have no"
    r"|entferne|lösche|streiche?|keine?n?|supprime[rz]?|retire[rz]?|enl[èe]ve[rz]?|quita|elimina)\b"
    r"(?!-(?!one)\w).*?(?=[,.] (?:we|they|it['’]s|it is)\b|, but (?!also|too)|$))"
    r"|\b(?:without|instead of|rather than|ohne|sans|to (?:remove|drop|delete|omit)"
    r"|(?:we|you|I) (?:don['’]?t|do not|never|can['’]?t|cannot|won['’]t"
    r"|(?:should|must|will|can)(?: not|n['’]t)"
    r"|no longer|(?:should|must) (?:remove|drop|delete)))\b(?:[^,;]|,(?=\d))*",
    re.IGNORECASE | re.DOTALL,
)
_DENIAL = re.compile(
    r"\W*(?:(?:and|but) )?(?:there (?:is|are) )?"
    r"(?P<words>(?:(?:we have )?no|(?:we|I) (?:can['’]?t|cannot|don['’]?t|do not|won['’]t))"
    r" (?:[^,.;!\n]|[,.](?=\d))+)",
    re.IGNORECASE,
)


def without_quotes(message: str) -> str:
    """The message, with spaces in place of what the operator quotes or pastes from someone else.

    What is left may name a recipient or a site. Dictated words (say "...") are left too.
    """
    return _masked(message, list(_quotations(message)), " ")


@memoized
def attribute(message: str) -> tuple[tuple[Provenance, str], ...]:
    """The parts of a message, in order, each with its origin."""
    quotations = list(_quotations(message))
    masked = _masked(message, quotations, "_")
    origins = [Provenance.OWN] * len(message)

    def mark(start: int, end: int, origin: Provenance) -> None:
        origins[start:end] = [origin] * (end - start)

    for start, end in quotations:
        mark(start, end, Provenance.HEARSAY)
    for start, end in _clauses(masked, quotations):
        clause = masked[start:end]
        if _DOUBTS.search(clause):
            mark(start, end, Provenance.DOUBT)
            continue
        if _REPORTS.search(clause) and not _GRANTS.match(clause):
            mark(start, end, Provenance.HEARSAY)
        for removal in _REMOVES.finditer(clause):
            mark(start + removal.start(), start + removal.end(), Provenance.DOUBT)
    runs = groupby(zip(origins, message, strict=True), key=lambda pair: pair[0])
    parts = ((origin, "".join(character for _, character in run).strip()) for origin, run in runs)
    return tuple((origin, text) for origin, text in parts if any(map(str.isalnum, text)))


def denials(message: str) -> Iterator[str]:
    """What the operator denies, such as "no setup fee".

    That may be a statement or an order to leave it out, so it backs only the same denial, word for word.
    """
    for origin, part in attribute(message):
        if origin is Provenance.DOUBT and not _DOUBTS.search(part) and (found := _DENIAL.match(part)):
            yield found["words"].strip()


def _quotations(message: str) -> Iterator[tuple[int, int]]:
    marked = [found.span() for found in _QUOTATION.finditer(message)]
    masked = _masked(message, marked, "\0")
    pastes = (
        found.end()
        for found in _PASTE_FOLLOWS.finditer(masked)
        if not masked[found.end() :].lstrip().startswith("\0")
    )
    paste = next(pastes, len(message))
    for start, end in marked:
        if start < paste and not _DICTATES.search(masked, max(0, start - 120), start):
            yield start, end
    if paste < len(message):
        yield paste, len(message)


def _masked(message: str, quotations: list[tuple[int, int]], filler: str) -> str:
    characters = list(message)
    for start, end in quotations:
        characters[start:end] = filler * (end - start)
    return "".join(characters)


def _clauses(masked: str, quotations: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Sentences, cut again where a new order begins."""
    cuts = {0, len(masked), *(end for _, end in spans(masked))}
    cuts |= {joint.end() for joint in _NEW_ORDER.finditer(masked)}
    # The full stop of a quotation is masked with it.
    ends = (end for _, end in quotations)
    cuts |= {end for end in ends if masked[end : end + 2].strip().isupper() or _GRANTS.match(masked, end)}
    return pairwise(sorted(cuts))
