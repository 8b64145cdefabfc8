"""Fill the template or revise the previous text, and say so plainly when the rules cannot."""

import re
from dataclasses import replace

from baton import next_steps
from baton.models.extractive import kinds, revision, thread
from baton.models.extractive.brief import Brief, use
from baton.models.extractive.note import Material, Note
from baton.models.extractive.prose import QUOTATION
from baton.models.extractive.recipient import name_in
from baton.models.extractive.revision import Revision, Unsupported, language_called
from baton.models.faults import Fault
from baton.models.in_process import Choice
from baton.text import addresses_in, kind_asked_for, sites_in

# The signature and the footer must fit under 120 words as well.
MOST_WORDS = 85
ABILITIES = (
    "It can make a note shorter, longer, warmer or more formal, use another fact, set the subject or the "
    "name, add a sentence given in quotation marks, remove one, go back to an earlier version, and write in "
    f"English, German, French or Spanish. For anything else, {next_steps.SET_LLM()}"
)

_TONES = {
    "warm": r"\b(?:warm|friendly|casual|informal)\b",
    "formal": r"\b(?:formal|formally|professional tone)\b",
}
_SHORT = re.compile(r"\b(?:keep it (?:short|brief)|very (?:short|brief)|make it short)", re.IGNORECASE)
_GOING_BACK = re.compile(
    r"(?:(?:please|actually|no|ok|can you|let['’]s),? )*(?:undo(?: that| it| the last change)?"
    r"|(?:(?:go |change it )?back to|return to|revert(?: it)? to|restore|use) (?:version (?P<number>\d{1,6})"
    r"|the (?:(?P<first>first|original)|previous) version))(?:,? please)?\W*",
    re.IGNORECASE,
)


def choose(brief: Brief) -> Choice:
    _, answered, wish = (brief["change"] or brief["then"]).rpartition("\nAnswer: ")
    may_leave = bool(answered) and "transfer_to_triage" in brief.tools
    if may_leave and (sites_in(wish) or addresses_in(wish) or kind_asked_for(wish)):
        return use("transfer_to_triage")
    material = _unflagged(Material.of(brief), brief)
    try:
        if back := _GOING_BACK.fullmatch(wish.strip()):
            return _restore(brief, back)
        if "ask_operator" in brief.tools and (question := thread.question_for_operator(brief, wish)):
            return use("ask_operator", question=question)
        if brief["previous"]:
            short = kinds.shortened(brief, wish) if brief["kind"] else None
            note = short or thread.filled(brief, wish) or _revised(brief, material, wish)
        elif brief["kind"]:
            note = kinds.write(brief, material, wish)
        else:
            note = (thread.write if brief["thread"] else _first)(brief, material, wish)
    except Unsupported as limit:
        return use("transfer_to_triage") if may_leave else _decline(brief, limit)
    _drop_flagged(note, brief, material)
    return use("submit_draft", subject=note.subject, body=_cited(note, material))


def _restore(brief: Brief, asked: re.Match[str]) -> Choice:
    earlier = [int(number) for number in re.findall(r"^Version (\d+)$", brief["versions"], re.MULTILINE)]
    number = int(asked["number"] or (1 if asked["first"] else max(earlier, default=0)))
    if number not in earlier:
        raise Unsupported("finds no such earlier version")
    return use("restore_version", number=number)


def _first(brief: Brief, material: Material, wish: str) -> Note:
    told = [wish, *reversed(brief["request"].splitlines())]
    asked = [found[1] for text in told if (found := revision.LANGUAGE.search(text))]
    language = language_called(next(filter(None, [*asked, brief["language"], material.language])))
    manner = " ".join([*told, brief.value("sender", "Tone")])
    tone = next((tone for tone, cue in _TONES.items() if re.search(cue, manner, re.IGNORECASE)), "plain")
    draft = Revision(material.note(language, tone), material)
    addressed = next((text for text in told if addresses_in(text)), "")
    listed = material.recipient.greeted(formally=tone == "formal" or language == "de")
    if name := name_in(wish, material.company) or listed or name_in(addressed or told[-1], material.company):
        draft.greet(name)
    if number := re.search(r"\bfact (\d{1,3})\b", wish):
        draft.use_fact(int(number[1]))
    if _SHORT.search(manner) or len(draft.note.body.split()) > MOST_WORDS:
        draft.shorten()
    return draft.note


def _revised(brief: Brief, material: Material, wish: str) -> Note:
    draft = Revision(Note.read(brief["previous"]), material)
    draft.refresh_facts()
    revision.apply_change(wish, draft)
    return draft.note


def _decline(brief: Brief, limit: Unsupported) -> Choice:
    if "ask_operator" in brief.tools:
        return use(
            "ask_operator", question=f"The extractive model {limit}. {ABILITIES} What shall I do instead?"
        )
    raise Fault("model_unable", str(limit), ABILITIES)


def _is_flagged(text: str, brief: Brief) -> bool:
    """Whether the approver quoted words of this text in a reason for sending the draft back."""
    quoted = (found[1:-1].rstrip("…") for result in brief.results for found in QUOTATION.findall(result))
    return any(words in text for words in quoted)


def _unflagged(material: Material, brief: Brief) -> Material:
    facts = [fact for fact in material.facts if not _is_flagged(fact.text, brief)]
    return replace(material, facts=facts or material.facts)


def _drop_flagged(note: Note, brief: Brief, material: Material) -> None:
    """Remove flagged sentences. A person's own stays, with its flag, for the reviewer to judge."""
    for line in list(note.lines):
        is_ours = line.part or line.text not in brief["previous"]
        if is_ours and _is_flagged(line.text, brief) and len(note.lines) > 1:
            note.remove(line)


def _cited(note: Note, material: Material) -> str:
    for line in note.quoting:
        if number := material.number_of(line.slots["quote"]):
            line.text += f" [{number}]"
    return note.body
