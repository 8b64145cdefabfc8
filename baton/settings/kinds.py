"""Kinds of text: how each is written and checked, and what its approval does."""

from collections.abc import Collection, Mapping
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveInt, model_validator

from baton.records import TOOL, Length, Line
from baton.settings.sections import Prose, Review, Section

MAIL = "mail"
MAX_GUIDANCE_CHARS = 10_000
MAX_FOOTER_CHARS = 2_000

# Each is a kind of flag. `meaning` is the approval agent's reading, and the others are rules in code.
Check = Literal[
    "number",
    "money",
    "date",
    "name",
    "link",
    "address",
    "offer",
    "negation",
    "citation",
    "placeholder",
    "unsupported",
    "formatting",
    "meaning",
]
CHECKS: tuple[Check, ...] = get_args(Check)


class Kind(Section):
    """A kind of text. Triage picks it by its `description`, and the writer follows its `guidance`.

    With `research` it needs a company's site. `evidence` names the team's own pages, files or folders.
    `transport` is "mail", the name of one of the team's transports, or None to release the text to copy.
    `opt_out` adds the sender's signature, postal address and way to unsubscribe below the `footer`.
    `review` applies where it is stricter than the desk's own policy.
    """

    description: Annotated[Line, Field(min_length=1, max_length=300)]
    guidance: Annotated[Prose, Field(max_length=MAX_GUIDANCE_CHARS)] = ""
    max_words: PositiveInt | None = None
    max_chars: PositiveInt | None = None
    checks: list[Check] = list(CHECKS)
    research: bool = False
    evidence: list[Annotated[str, Field(min_length=1)]] = []
    subject: bool = False
    footer: Annotated[Prose, Field(max_length=MAX_FOOTER_CHARS)] = ""
    opt_out: bool = False
    transport: str | None = None
    review: Review = Review()

    @model_validator(mode="after")
    def _only_mail_has_a_way_out(self) -> Self:
        if self.opt_out and self.transport != MAIL:
            raise ValueError(f'opt_out goes with transport = "{MAIL}"')
        return self

    @property
    def is_mail(self) -> bool:
        return self.transport == MAIL

    @property
    def has_subject(self) -> bool:
        return self.subject or self.is_mail

    @property
    def action(self) -> str:
        """What a version records of its approval's effect."""
        return "email" if self.is_mail else f"transport:{self.transport}" if self.transport else "copy"

    @property
    def lengths(self) -> list[Length]:
        limits = {"words": self.max_words, "characters": self.max_chars}
        return [Length(most=most, unit=unit) for unit, most in limits.items() if most]


_SAME = "Keep the thread's subject, language and form of address. Do not introduce the sender again."

EMAIL = Kind(description="a first note", max_words=119, research=True, opt_out=True, transport=MAIL)
BUILT_IN: dict[str, Kind] = {
    "email": EMAIL,
    "follow_up": Kind(
        description="a follow-up",
        guidance=(
            "This is no first email but a follow-up to our last mail, which has had no answer. They may not "
            "have read it, so this one must make sense alone. In 35 to 70 words, give one new reason to "
            "reply: a fact, proof, problem or answer to an objection that the thread has not used. Then say "
            "in one plain sentence what the sender's offer would do about that very thing. Guess only about "
            "the work, never about the person, and predict no failure. Do not say that you are following up, "
            f"or remark on their silence. End on one easy question that leads towards the offer. {_SAME}"
        ),
        max_words=79,
        opt_out=True,
        transport=MAIL,
    ),
    "reply": Kind(
        description="an answer",
        guidance=(
            "This is no first email but an answer to their latest mail. Deal with each thing that they "
            "asked, first and directly, in as few words as that takes, and then give one next step if they "
            "want one. If they decline or put it off, accept that and do not pitch. Agree to no time, term "
            "or task, and state no price or feature, unless the sender or the operator's own words give it. "
            f"{_SAME}"
        ),
        max_words=199,
        opt_out=True,
        transport=MAIL,
    ),
    "text": Kind(description="any text that is no email, such as a LinkedIn note or a post, to copy"),
}


def check_kinds(kinds: Mapping[str, Kind], transports: Collection[str], for_mail: Collection[str]) -> None:
    """`for_mail` are the transports that carry mail, which no other kind may use."""
    for name, kind in kinds.items():
        if name in (*BUILT_IN, TOOL):
            raise ValueError(f"kinds.{name}: that name is Baton's own, so choose another")
        if kind.transport in for_mail and not kind.is_mail:
            raise ValueError(
                f'kinds.{name}.transport: {kind.transport} carries mail. To send it as mail, say "{MAIL}"'
            )
        if kind.transport not in (None, MAIL, *transports):
            raise ValueError(
                f'kinds.{name}.transport: {str(kind.transport)[:40]!r} is neither "{MAIL}" nor in '
                f"[transports] (it has: {', '.join(transports) or 'none'})"
            )
