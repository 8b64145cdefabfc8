"""Send back what the code flagged, and otherwise say what a reviewer should look at."""

from baton.models.extractive.brief import Brief, use
from baton.models.extractive.note import Note
from baton.models.extractive.prose import language_of
from baton.models.in_process import Choice


def choose(brief: Brief) -> Choice:
    if brief["flags"]:
        return use("send_back", reasons="The flagged words need a source.")
    return use("forward", risk=_risk(brief))


def _risk(brief: Brief) -> str:
    note = Note.read(brief["draft"])
    if not (offer := brief.value("sender", "Offer")):
        return "It makes no offer."
    borrowed = {"offer": offer, "quote": " ".join(note.quotes)}
    foreign = [
        name for name, text in borrowed.items() if text and language_of(text) not in (None, note.language)
    ]
    return f"Not translated: the {' and the '.join(foreign)}." if foreign else ""
