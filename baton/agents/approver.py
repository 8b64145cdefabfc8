"""The approver screens a text: back to the writer, or on to a person. It has no way to approve."""

from dataclasses import dataclass
from difflib import get_close_matches

from agents import Agent
from pydantic import BaseModel, Field

from baton.agents import thread
from baton.agents.prompts import instructions, quotes, section
from baton.agents.sdk import stop_at_result
from baton.agents.tools import always, tool_for
from baton.evidence.checks.sentences import split
from baton.evidence.checks.statement import flag
from baton.records import OUTREACH, Assignment, Flag, Line, now
from baton.review import lengths, senders
from baton.review.wording import MEANING, Wording, without_blanks
from baton.text import one_line
from baton.turn.arguments import CAPABLE
from baton.turn.context import TurnContext

MAX_NOTE_CHARS = 500
RELAYED = "A model wrote that and the goal, not the operator. They say what is wanted, and back no claim.\n"


class Doubt(BaseModel):
    sentence: Line
    why: Line


class Forward(BaseModel):
    flags: list[Doubt] = Field(default=[], json_schema_extra=CAPABLE)
    risk: Line


class SendBack(BaseModel):
    reasons: Line


ANSWERS: dict[str, tuple[str, type[Forward | SendBack]]] = {
    "forward": ("Pass it to a person.", Forward),
    "send_back": ("Return it to the writer.", SendBack),
}


@dataclass(frozen=True)
class Screening:
    """The approver's view of a text. `flags` are those that it adds."""

    passed: bool
    note: str
    flags: list[Flag]

    @classmethod
    def of(cls, answer: Forward | SendBack, text: str) -> "Screening":
        if isinstance(answer, SendBack):
            return cls(False, answer.reasons[:MAX_NOTE_CHARS], [])
        flags = dict.fromkeys(_flag(doubt, split(text)) for doubt in answer.flags)
        return cls(True, answer.risk[:MAX_NOTE_CHARS], list(flags))


def build() -> Agent[TurnContext]:
    return Agent(
        name="approver",
        instructions=instructions,
        tools=[tool_for(name, about, answer, _end, always) for name, (about, answer) in ANSWERS.items()],
        tool_use_behavior=stop_at_result,
    )


def brief(turn: TurnContext, words: Wording) -> str:
    """A capable model sees all the writer's sources, and a small one only those that the text uses."""
    assignment, found = turn.work.assignment, turn.work.research
    assert found
    ours = [source for claim in words.sender_claims for source in claim.sources if source.url != "baton.toml"]
    flags = without_blanks(words.flags, assignment)
    draft = (
        thread.for_approver(turn) + kind(turn) + judged(f"Subject: {words.subject}\n\n{words.text}", flags)
    )
    if not turn.is_small("approver"):
        stated = dict.fromkeys(source.quote for source in ours if source.url == "operator:stated")
        return (
            section("sender", *senders.profile(turn.sender), *stated)
            + section("job", *job(assignment))
            + section("evidence", *quotes(found))
            + section("recipient", *recipient(assignment))
            + thread.said_before(turn)
            + section("request", *assignment.vouched)
            + section("relayed", *assignment.relayed, then=RELAYED)
            + draft
        )
    contact = assignment.contact
    # A lead list tells of the recipient, so it is evidence and not the sender's word.
    listed = [source for source in ours if source.url == "operator:lead-list"]
    theirs = [source for claim in words.claims for source in claim.sources]
    told = (source.quote for source in ours if source not in listed)
    return (
        section("sender", *senders.profile(turn.sender, short=True), *dict.fromkeys(told))
        + section("recipient", *((contact.name, contact.title, contact.company) if contact else ()))
        + section("evidence", *dict.fromkeys(source.quote for source in theirs + listed))
        + draft
    )


def judged(text: str, flags: list[Flag]) -> str:
    return section("draft", text) + section("flags", *(one.text for one in flags))


def job(assignment: Assignment) -> list[str]:
    """What the writer and the approver are both told of the job."""
    parts = {"Today": f"{now():%Y-%m-%d}", "To": assignment.to, "Goal": assignment.goal}
    return [f"{label}: {text}" for label, text in parts.items() if text]


def kind(turn: TurnContext) -> str:
    """What the writer and the approver are both told of a kind that is not outreach."""
    assignment, declared, parent = turn.work.assignment, turn.kind, turn.work.parent
    if assignment.draft_kind in OUTREACH:
        return ""
    return section(
        "kind",
        f"Kind: {assignment.kind}, {declared.description}",
        *(f"Limit: {limit.most} {limit.unit}" for limit in lengths.limits(declared, assignment)),
        None if declared.has_subject or (parent and parent.subject) else "Subject: none, so leave it empty",
        "Sign-off: none, as one is added" if declared.footer or declared.opt_out else None,
        declared.guidance and f"Guidance: {declared.guidance}",
        then="A fact marked (ours) backs a claim or offer of ours.\n",
    )


def recipient(assignment: Assignment) -> list[str]:
    details = dict(assignment.contact or {})
    return [f"{label.title()}: {one_line(value)}" for label, value in details.items() if value]


async def _end(turn: TurnContext, answer: Forward | SendBack) -> Forward | SendBack:
    return answer


def _flag(doubt: Doubt, sentences: list[str]) -> Flag:
    """A flag on the sentence that the model means, or on the whole text if it quotes none of it."""
    holding = (one for one in sentences if doubt.sentence and doubt.sentence in one)
    why = doubt.why[:MAX_NOTE_CHARS].rstrip(".")
    if meant := next(holding, None) or next(iter(get_close_matches(doubt.sentence, sentences, 1)), None):
        # The words of a flag end at its last closing quotation mark.
        return flag(
            MEANING,
            meant,
            "is doubted by the approval agent: " + why.replace("”", '"').replace("“", '"'),
            meant,
        )
    return Flag(
        kind="objection", text=f"The approval agent doubts “{doubt.sentence[:MAX_NOTE_CHARS]}”: {why}."
    )
