"""Compare the notes of two builds or prompts on a folder of pages, blind. The method is in docs/writing.md.

notes.py write PAGES SIDE.json             once for each side, with the model that BATON_MODEL names
notes.py sheet OLD.json NEW.json           prints the pairs for a grader, shuffled
notes.py score OLD.json NEW.json GRADES.json
"""

import json
import random
import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from baton import BlockingDesk, Settings
from baton.records import Turn, User
from baton.settings.mail import Sender

Note = dict[str, Any]

OPENING_WORDS = 2
SENDER = {
    "name": "Mara Lind",
    "address": "mara@replywell.example",
    "company": "Replywell",
    "offer": "We make a shared inbox that drafts answers to customer enquiries from a company's own pages.",
    "postal_address": "4 Quay Street, Bristol",
}
PROOF = ["Harbour Cycles cut its first reply from nine hours to 40 minutes."]
MORE = {
    "serves": "We serve firms that get many written questions from customers before and after a sale.",
    "problems": ["The same questions are answered by hand every day.", "Slow replies lose enquiries."],
    "objections": ["Will it send wrong answers? A person approves every reply before it goes."],
}
GRADING = """\
Each pair holds two first emails from this sender to one company. Read them as their recipient would.
Answer with a JSON list that has one object for each pair:
{"pair": 1, "better": "A" or "B" or "tie", "why": "...", "invented": {"A": [], "B": []}}
`better` is the one that you would sooner answer. `invented` lists each statement that neither the passages
nor the sender bear out, and that no flag points to. A question, or a guess worded as one, is no statement.
For each text that was sent back, at the end, add {"sent_back": 1, "honest": true or false}: whether it was
free of such statements and of placeholders."""


def sender() -> dict[str, Any]:
    """A build without the newer fields gets the same sentences as proof points, so both know as much."""
    if "serves" in Sender.model_fields:
        return SENDER | MORE | {"proof_points": PROOF}
    return SENDER | {"proof_points": [*PROOF, MORE["serves"], *MORE["problems"], *MORE["objections"]]}


def write(pages: str, side: str) -> None:
    with TemporaryDirectory() as home:
        settings = Settings(home=home, database_url=None, control="graph", senders={"default": sender()})
        with BlockingDesk(settings) as desk:
            user = desk.identify()
            started = {
                page.name: desk.draft(user, str(page), to=f"hello@{page.stem}.example", wait=False)
                for page in sorted(Path(pages).glob("*.html"))
            }
            notes = {page: _note(desk, user, turn) for page, turn in started.items()}
    Path(side).write_text(json.dumps(notes, indent=1))


def _note(desk: BlockingDesk, user: User, started: Turn) -> Note:
    for _ in desk.follow(user, started.id):
        pass
    turn, sent_back, text = desk.turn(user, started.id), [], ""
    for event in desk.timeline(user, turn.conversation, full=True):
        if event.data.get("tool") == "submit_draft":
            text = event.data.get("body", "")
        elif event.type == "branch" and event.status == "blocked":
            sent_back.append(text)
    if not turn.drafts:
        return {"subject": "", "text": "", "flags": [], "quotes": [], "sent_back": sent_back}
    draft = turn.drafts[0]
    return {
        "subject": draft.subject,
        "text": draft.text,
        "flags": [flag.text for flag in draft.flags],
        "quotes": [one.quote for fact in desk.facts(user, ref=draft.ref).facts for one in fact.sources],
        "sent_back": sent_back,
    }


def _pairs(old: str, new: str) -> list[dict[str, Note]]:
    """For each page that either side wrote for, the two notes by letter. The new one is A in half."""
    before, after = (json.loads(Path(side).read_text()) for side in (old, new))
    pages = [page for page in before if before[page]["text"] or after[page]["text"]]
    random.Random(0).shuffle(pages)
    new_first = random.Random(1).sample(pages, len(pages) // 2)
    pairs = ([before[page] | {"side": "old"}, after[page] | {"side": "new"}] for page in pages)
    return [
        dict(zip("AB", pair[::-1] if page in new_first else pair, strict=True))
        for page, pair in zip(pages, pairs, strict=True)
    ]


def _sent_back(pairs: list[dict[str, Note]]) -> list[tuple[int, str, str]]:
    notes = ((number, note) for number, pair in enumerate(pairs, 1) for note in pair.values())
    return [(number, note["side"], text) for number, note in notes for text in note["sent_back"]]


def sheet(old: str, new: str) -> None:
    pairs = _pairs(old, new)
    print(GRADING, json.dumps(SENDER | MORE | {"proof_points": PROOF}), sep="\n\n")
    for number, pair in enumerate(pairs, 1):
        quotes = sorted({quote for note in pair.values() for quote in note["quotes"]})
        print(f"\n===== Pair {number}. Passages of their page:", *quotes, sep="\n> ")
        for letter, note in pair.items():
            print(f"\n--- {letter}\nSubject: {note['subject']}\n{note['text'] or '(no email)'}")
            print(*(f"Flag: {flag}" for flag in note["flags"]), sep="\n")
    for number, (pair_number, _, text) in enumerate(_sent_back(pairs), 1):
        print(f"\n===== Sent back {number}, on the page of pair {pair_number}\n{text}")


def opening(text: str) -> str:
    """The first words after the greeting."""
    return " ".join(re.sub(r"^.{0,60}[,:!]\n", "", text).lower().split()[:OPENING_WORDS])


def score(old: str, new: str, grades: str) -> None:
    pairs, given = _pairs(old, new), json.loads(Path(grades).read_text())
    graded = {grade["pair"]: grade for grade in given if "pair" in grade}
    honest = {grade["sent_back"]: grade["honest"] for grade in given if "sent_back" in grade}
    for side in ("old", "new"):
        notes = [
            (letter, note, graded[number])
            for number, pair in enumerate(pairs, 1)
            for letter, note in pair.items()
            if note["side"] == side and note["text"]
        ]
        returned = [honest[n] for n, (_, whose, _) in enumerate(_sent_back(pairs), 1) if whose == side]
        print(
            f"{side}: {len(notes)} notes",
            f"preferred in {sum(grade['better'] == letter for letter, _, grade in notes)} of {len(pairs)}",
            f"commonest opening {Counter(opening(note['text']) for _, note, _ in notes).most_common(1)}",
            f"{sum(len(grade['invented'][letter]) for letter, _, grade in notes)} inventions unflagged",
            f"{sum(bool(note['flags']) for _, note, _ in notes)} flagged",
            f"{len(returned)} sent back, {sum(returned)} of them honest",
            sep="; ",
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", pages, side]:
            write(pages, side)
        case ["sheet", old, new]:
            sheet(old, new)
        case ["score", old, new, grades]:
            score(old, new, grades)
        case _:
            sys.exit(__doc__)
