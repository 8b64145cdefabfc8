"""Whom each part of a sentence speaks of, and whether the sentence asserts anything."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from baton.evidence.checks.sentences import QUOTATION
from baton.evidence.checks.words import memoized
from baton.text import fold

# A "pitch" is what the sender could do for the reader, so it may speak of both.
Voice = Literal["sender", "company", "pitch", "open"]

_SEEN = "saw|see|noticed|read|came.across|learned|understand|heard|admire|loved?|enjoyed|impressed|know"
_CUES = re.compile(
    rf"""(?P<company>\b(?:I|we)(?:['’]ve|['’]m|\ have|\ was|\ were|\ am)?(?:\ \w{{2,10}}ly|\ just|\ also)?
            \ (?:{_SEEN})\b
        |\bwir\ haben\ (?:gesehen|gelesen)|\bnous\ avons\ (?:vu|lu|remarqué)|\bhemos\ (?:visto|leído)
        |我们(?:了解|注意|看)到
        |\b(?:your|you(?!\ (?:can|could|will|would|may|might|get|receive|qualify)\b|['’](?:ll|d)))\b
        |\b(?-i:Sie|Ihr(?:e[mnrs]?)?)\b|\b(?:vous|votre|vos|sus?|ustedes|usted)\b|贵公司|贵司|您|貴社|御社)
    |(?P<pitch>\b(?:we|you)(?:['’](?:d|ll)|\ (?:can|could|will|would|may|might))\b
        |\byou\ (?:get|receive|qualify)\b
        |\b(?:could|would|might)\b|\bwir\ könn(?:t)?en|\bkönn(?:t)?en\ wir|\bnous\ (?:pouvons|pourrions)
        |\bpod(?:emos|ríamos)|我们(?:可以|能))
    |(?P<sender>\b(?:we|our|my(?=\ (?:company|team|firm|clients?|customers?|product))
            |I(?:['’]m|\ am)(?!\ (?:guessing|assuming|curious|wondering|struck)\b)
            |I\ (?:run|work|lead|help|offer|founded)
            |wir|unser\w{{0,2}}|nous|notre|nos|nuestr[oa]s?|somos|ofrecemos|ayudamos)\b
        |我们|我司|弊社|当社|私たち|私ども)
    |(?P<open>[;—]|\ [–-]\ |\b(?:because|since|given)\b(?!\ \d))""",
    re.IGNORECASE | re.VERBOSE,
)
_CALL = re.compile(
    r"\b(?:call|chat|talk|speak|meet|meeting|conversation|demo|walkthrough|catch up|connect|discuss"
    r"|coffee|minutes?|min"
    r"|monday|tuesday|wednesday|thursday|friday|next week|calendar"
    r"|\w{0,12}gesprach|telefonat|termin|austausch|minuten|appel|echanger?|rendez-vous|llamada|reunion"
    r"|hablar|conversar|minutos|minuti)\b"
    r"|通话|电话|会议|交流|沟通|聊|分钟|お時間|打ち合わせ|面談|お電話|ミーティング"
)
_ASKS = re.compile(
    r"[?？]|\b(?:would|could|let me know|let's|happy to|glad to|love to|like to|open to|if|how about"
    r"|i'm free|i am free|i can|i have|worth"
    r"|gerne?|wurde|hatten|serais|seriez|souhaite\w*|propose|gustaria|encantaria|podriamos|propongo)\b"
    r"|是否|能否|方便|希望|期待|でしょうか|ませんか|幸いです"
)
_GUESS = re.compile(
    r"[?？]|\b(?:if|whether|imagine|guess|suspect|assume|i expect|bet|wonder\w*|curious|probably|likely"
    r"|perhaps|maybe|presumably"
    r"|must|might|(?<!we )could|usually|often|typically|tends?|rarely|can't be|sounds?|seems?|no small"
    r"|guessing|assuming|hunch|i'd expect|chances are|sometimes"
    r"|(?<!we )(?<!\bin )(?<!of )(?<!since )(?<!last )(?<!this )(?<!until )may(?= [a-z])"
    r"|(?<!we )can (?:mean|leave|be|get|make|become|add up|pile up|lead to|eat|cost|slip|turn into)"
    r"|(?:kann|konnen)\b[^,.]{0,80} (?:bedeuten|heissen|fuhren)|durften?|wahrscheinlich|vermute|haufig|meist"
    r"|peu(?:t|vent) (?:signifier|entrainer|laisser|devenir)|probablement"
    r"|pueden? (?:significar|suponer|implicar|dejar)|probablemente|a menudo"
    r"|vermutlich|sicher(?:lich)?|vielleicht|oft|falls|wenn|peut-etre|sans doute|souvent|si|j'imagine"
    r"|quizas?|seguramente|imagino|suele)\b"
    r"|可能|也许|如果|想必|かと|でしょう"
)
_GRANTS = re.compile(
    r"(?:^|, |\band |\bplease )(?:claim|enjoy|get|take|receive|use|grab|save|sign up|book|try|redeem"
    r"|start|here)\b"
    r"|\b(?:is|are|has been|have been) "
    r"(?:approved|confirmed|granted|agreed|applied|yours|fine|possible|no problem)\b"
    r"|\b(?:we|i)(?: can| will|'ll)? (?:agree|accept|confirm|match|do (?:that|it|this))\b"
)
_GIVES = re.compile(r"\b(?:we|i|our|us)\b.{0,40}\b(?:offer|give|provide|include|promise|have|do|add|too)\b")
_THEIR_WORDS = re.compile(
    r"\b(?:your|you (?:say|said|write|wrote|promise|mention\w*|asked|advertise|call|keep)"
    r"|ihre?[mnrs]?|votre|vos)\b"
)
_MET = re.compile(
    r"\b(?:met|spoke|spoken|talked|discussed|chatted"
    r"|(?:good|great|nice|pleasure|enjoyed) (?:to )?(?:meet|speak|talk)\w*"
    r"|our (?:\w+ )?(?:call|conversation|meeting|chat)"
    r"|getroffen|kennengelernt|gesprochen|rencontr\w+|conocimos)\b"
)
_COURTESY = re.compile(
    r"^\W{0,3}(?:i |we )?(?:hope|thanks|thank you|wish\w*|look\w* forward|good luck"
    r"|no (?:worries|pressure)|sorry|feel free|just reply)\b"
    r"|\b(?:best of luck|interessant|interesser|interesar)\b"
    r"|\b(?:dank\w*|hoffe|freuen?|grusse?n?|geehrter?|schreibe|melde|merci|remercie|espere|cordialement"
    r"|salutations|plaisir"
    r"|permets|disposition|gracias|agradezco|espero|saludos?|escribo|quedo)\b"
    r"|您好|你好|尊敬|感谢|谢谢|期待|此致|敬礼|祝|冒昧|打扰|お世話|ありがとう|よろしく|宜しく|失礼|担当者|申します|拝啓|敬具|幸いです|ご連絡"
)
_UNABLE = (
    r"(?:i|we) (?:(?:can't|cannot|can not|am unable to|are unable to) (?:confirm|say|promise|tell)"
    r"|(?:don't|do not) (?:know|have (?:any |the )?(?:information|details))"
    r"|have no (?:information|details))\b"
    r"(?:(?!\b(?:but|and|as|because|that|than|enough|how (?:much|many))\b)[^,;:—]){0,200}"
)
_DECLINES = re.compile(
    rf"(?:(?:i'm |i am )?(?:sorry|afraid),? (?:but )?|unfortunately,? )?{_UNABLE}(?:, so {_UNABLE})?"
)


@dataclass(frozen=True)
class Part:
    text: str
    voice: Voice


def parts(sentence: str, cites: bool, sender_names: set[str], company_names: set[str]) -> list[Part]:
    """The sentence, cut wherever it turns to speak of someone else."""
    cues: list[tuple[int, Voice]] = []
    voices: tuple[Voice, ...] = ("company", "pitch", "sender", "open")
    # The "we" of a quoted passage is the prospect.
    unquoted = QUOTATION.sub(
        lambda quotation: " your".ljust(len(quotation[0]))[: len(quotation[0])], sentence
    )
    for cue in _CUES.finditer(unquoted):
        cues.append((cue.start(), next(voice for voice in voices if cue[voice])))
    for word in re.finditer(r"(?<![A-Za-z@./])[A-Z][A-Za-zÀ-ÿ]+", sentence):
        if fold(word[0]) in sender_names | company_names:
            cues.append((word.start(), "sender" if fold(word[0]) in sender_names else "company"))
    # In "Airbus uses our tool", what comes before "our" is about the sender too.
    only_sender = {voice for _, voice in cues} == {"sender"}
    starts: list[tuple[int, Voice]] = [(0, "sender" if only_sender and not cites else "open")]
    for start, voice in sorted(cues):
        if voice != starts[-1][1]:
            starts.append((start, voice))
    ends = [start for start, _ in starts[1:]] + [len(sentence)]
    return [
        Part(sentence[start:end], voice)
        for (start, voice), end in zip(starts, ends, strict=True)
        if end > start
    ]


@memoized
def asks_for_call(sentence: str) -> bool:
    folded = fold(sentence)
    return bool(_CALL.search(folded) and _ASKS.search(folded))


@memoized
def asserted(sentence: str) -> str:
    """The clauses before the first that asks or supposes."""
    clauses = re.split(r"(?<=[,;:—，、])(?!\d)|(?= if )", sentence)
    return "".join(takewhile(lambda clause: not _GUESS.search(fold(clause)), clauses))


def grants(sentence: str) -> bool:
    """Whether it tells the reader to take something."""
    return bool(_GRANTS.search(fold(sentence)))


def holds_out(sentence: str) -> bool:
    """Whether it could give the reader something. Only a sentence that points to their words cannot."""
    folded = fold(sentence)
    return grants(sentence) or bool(_GIVES.search(folded)) or not _THEIR_WORDS.search(folded)


def declines(sentence: str) -> bool:
    """Whether all that it says is that the sender does not know or cannot confirm something."""
    return bool(_DECLINES.fullmatch(fold(sentence)))


def is_courtesy(sentence: str) -> bool:
    return bool(_COURTESY.search(fold(sentence)))


def recalls_meeting(sentence: str) -> bool:
    return bool(_MET.search(fold(sentence)))
