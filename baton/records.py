"""The records that cross module borders, and that every front returns."""

import json
from collections import Counter
from datetime import UTC, datetime
from itertools import accumulate
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from baton.text import one_line, visible

EXTRACTIVE = "extractive"
UNLISTED = "unlisted"
# The kind of flag on a version that is back in the inbox because its revision came to nothing.
NOT_REVISED = "not_revised"
MAX_FLAGS = 50
MAX_SENTENCE_CHARS = 1_000
MAX_CLAIMS_CHARS = 50_000
TITLE_CHARS = 70
# The built-in kinds of mail to a prospect, and the kind of a tool's call.
OUTREACH = ("email", "follow_up", "reply")
TOOL = "tool"
# What the URL of a source starts with if a user handed it in. Their name follows.
SUPPLIED = "supplied:"

Line = Annotated[str, AfterValidator(one_line)]
Control = Literal["handoff", "graph", "single"]
Role = Literal["operator", "reviewer", "admin", "front", "inbound"]
Origin = Literal["page", "operator", "tool"]
# What approval does: mails the text, releases it to copy, hands it to a team's transport, or runs a tool.
Action = Literal["email", "copy", "transport", "tool"]
Verdict = Literal["approve", "reject", "revise"]
TurnStatus = Literal["queued", "running", "done", "failed", "cancelled"]
DraftStatus = Literal[
    "pending", "approved", "rejected", "changes_requested", "superseded", "expired", "withdrawn"
]
DeliveryState = Literal["queued", "sending", "sent", "failed", "uncertain", "cancelled"]
WENT_WRONG: tuple[DeliveryState, ...] = ("failed", "uncertain", "cancelled")
EventType = Literal[
    "message",
    "step_start",
    "llm_call",
    "tool_call",
    "handoff",
    "branch",
    "human_approval",
    "delivery",
    "received",
    "turn_end",
    "wait",
]
ReceivedKind = Literal[
    "reply", "opt_out", "auto_reply", "dead_address", "bounce", "delay", "complaint", "other"
]
# How received mail was tied to ours. Only a Message-ID shows that its writer had our mail.
MatchedBy = Literal["message_id", "address", "domain", "pasted"]
LinkKind = Literal["follow_up", "reply"]
# What a question to the operator is about.
Topic = Literal["draft", "address", "sender", "other"]
EventStatus = Literal["ok", "failed", "blocked"]
# The kinds of flag that depend on the rest of the store, and so come and go while a review is open.
WARNINGS = (
    "recent_contact",
    "other_draft",
    "suppressed",
    "opted_out",
    "struck_fact",
    "revising",
    "restored",
    "unread_mail",
    "thread_moved_on",
    "no_mailbox",
    "away",
)


def now() -> datetime:
    return datetime.now(UTC)


def draft_id(ref: str) -> str:
    return ref.partition("@")[0]


class Record(BaseModel):
    # Validators are built on first use, so a command pays only for the records that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)


class User(Record):
    """Someone whom Baton has identified. `auth` says how."""

    id: int
    name: str
    auth: str
    roles: list[Role] = []


class Account(Record):
    """A registered user. `token` is set only at the moment that it is made."""

    name: str
    roles: list[Role]
    email: str | None
    slack_id: str | None
    expires_at: datetime | None
    disabled: bool
    token: str | None = Field(default=None, exclude_if=lambda token: token is None)


class Passage(Record):
    """A run of a page's text, short enough to quote whole. Numbers start at 1 on each page."""

    number: int
    text: str
    kind: Literal["text", "heading", "metadata"] = "text"


class Link(Record):
    url: str
    label: str
    topic: str = ""


class PublishedAddress(Record):
    """An email address on a page, and whose it is. It is no recipient until the operator picks it."""

    address: str
    label: str = ""


class Page(Record):
    url: str
    origin: Origin = "page"
    title: str = ""
    site_name: str = ""
    fetched_at: datetime
    passages: list[Passage]
    links: list[Link] = []
    addresses: list[PublishedAddress] = []


class Source(Record):
    url: str
    quote: str
    origin: Origin = "page"


class Fact(Record):
    """`date` is when it happened, as far as its page says: 2026, 2026-11 or 2026-11-03.

    One that is `ours` comes from the team and not from a prospect, so it also backs what the sender says.
    """

    text: str
    sources: list[Source]
    origin: Origin = "page"
    date: str | None = None
    ours: bool = Field(default=False, exclude_if=lambda ours: not ours)


class Person(Record):
    """Someone whom a company's site names."""

    name: str
    role: str = ""


class Fit(Record):
    """The researcher's verdict on whether a company is one that the sender serves."""

    verdict: Literal["good", "unclear", "poor"]
    reason: Line


class Research(Record):
    """What is known about one company. Facts are numbered from 1, in this order.

    `angle` and `fit` are the researcher's opinion for `sender`, and back no claim. `language` is the site's.
    `struck` holds the facts that an operator took out, which later research must not bring back.
    """

    id: int
    source: str
    company: str
    facts: list[Fact]
    created_at: datetime
    angle: str = ""
    fit: Fit | None = None
    sender: str | None = None
    language: str | None = None
    people: list[Person] = []
    struck: list[Fact] = []
    addresses: list[PublishedAddress] = []


class Claim(Record):
    """A sentence of a draft, exactly as written there, and what it rests on."""

    text: str
    sources: list[Source]


class Flag(Record):
    """Something to look at before deciding. `sentence` is the part of the draft that it is about."""

    kind: str
    text: str
    sentence: str | None = None

    @property
    def is_warning(self) -> bool:
        return self.kind in WARNINGS


def bounded_flags(flags: list[Flag]) -> list[Flag]:
    """Keep a few flags of every kind, and count the rest. Those on the whole draft are all kept."""
    seen: Counter[str] = Counter()
    ranks = {}
    for place, flag in enumerate(flags):
        if flag.sentence:
            seen[flag.kind] += 1
            ranks[place] = seen[flag.kind]
    left_out = set(sorted(ranks, key=ranks.__getitem__)[MAX_FLAGS:])
    kept = [
        flag.model_copy(update={"sentence": flag.sentence[:MAX_SENTENCE_CHARS]}) if flag.sentence else flag
        for place, flag in enumerate(flags)
        if place not in left_out
    ]
    if left_out:
        kept.append(Flag(kind=UNLISTED, text=f"{len(left_out):,} more not listed. Read the whole text."))
    return kept


def _bounded_claims(claims: list[Claim]) -> list[Claim]:
    """Each claim repeats its quotes, so a long body could multiply them."""
    sizes = (
        len(claim.text) + sum(len(one.url) + len(one.quote) for one in claim.sources) for claim in claims
    )
    return [claim for claim, size in zip(claims, accumulate(sizes), strict=True) if size <= MAX_CLAIMS_CHARS]


Flags = Annotated[list[Flag], AfterValidator(bounded_flags)]
Claims = Annotated[list[Claim], AfterValidator(_bounded_claims)]


class Decision(Record):
    """`counts` is false for an approval by someone whom four eyes has barred since."""

    verdict: Verdict
    reviewer: str
    auth: str
    note: str | None
    hash: str
    at: datetime
    counts: bool = Field(default=True, exclude_if=bool)


class Delivery(Record):
    """`retry_at` is when Baton next tries by itself. A failed delivery with none waits for a person.

    `tried_at` is when the last attempt began. Only mail that has been tried has a `message_id`.
    """

    state: DeliveryState
    receipt: str | None
    tried_at: datetime | None = None
    retry_at: datetime | None = None
    message_id: str | None = None

    @property
    def went_wrong(self) -> bool:
        return self.state in WENT_WRONG


class ProposedCall(Record):
    """A call that needs approval. `parameters` is the tool's JSON schema, and `asked` what led to it."""

    tool: str
    agent: str
    description: str = ""
    asked: str = ""
    parameters: dict[str, Any] = {}
    arguments: dict[str, Any] = {}

    @property
    def fields(self) -> dict[str, str]:
        """Each argument as a person reads and edits it: text as it is, null as nothing, the rest as JSON."""
        values = dict.fromkeys(self.parameters.get("properties", ())) | self.arguments
        return {name: visible(_as_text(value)) for name, value in values.items()}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


class Draft(Record):
    """One version of a draft, with its review. `body` is all that would be sent, `footer` included.

    `kind` is `email`, `follow_up`, `reply`, `text`, `tool` or a team's own, and `action` what approval does.
    A follow-up or a reply has in `follows` the ref of our mail before it. A tool's `call` has its name as
    the subject, its arguments as the body, and its result as the delivery's receipt. `reopened_by` is set,
    beside `edited_by`, if that person put a closed version up for review again without changing it.
    """

    ref: str
    id: str
    version: int
    status: DraftStatus
    conversation: str
    author: str
    sender: str
    from_header: str
    to: str | None
    subject: str
    body: str
    footer: str
    hash: str
    claims: Claims
    sender_claims: Claims
    flags: Flags
    risk: str | None
    model: str | None
    edited_by: str | None
    created_at: datetime
    approvals_needed: int
    expires_at: datetime | None
    decisions: list[Decision]
    delivery: Delivery | None
    kind: str = "email"
    follows: str | None = None
    action: Action = "email"
    call: ProposedCall | None = None
    submitted_by: str | None = None
    reopened_by: str | None = Field(default=None, exclude_if=lambda name: name is None)

    @property
    def title(self) -> str:
        """What to list it by: its subject, its call, or else its first words."""
        if self.call:
            given = ", ".join(f"{name}: {value}" for name, value in self.call.fields.items() if value)
            words = one_line(f"{self.call.tool} ({given})")
        elif not (words := "" if self.subject else one_line(self.text)):
            return self.subject
        return words if len(words) <= TITLE_CHARS else f"{words[: TITLE_CHARS - 1].rstrip()}…"

    @property
    def text(self) -> str:
        """The part of the body that a writer or an editor controls."""
        return self.body.removesuffix(self.footer).rstrip()

    @property
    def warnings(self) -> list[str]:
        """The text of each flag that is a warning. Pass it to `approve` as `seen`."""
        return [flag.text for flag in self.flags if flag.is_warning]

    @property
    def approvers(self) -> list[str]:
        """Those whose approval counts."""
        return [made.reviewer for made in self.decisions if made.verdict == "approve" and made.counts]

    @property
    def by_hand(self) -> str | None:
        """Who made this version, and how, if it was a person: "edited by ada" or "reopened by ada"."""
        return self.edited_by and f"{'reopened' if self.reopened_by else 'edited'} by {self.edited_by}"

    @property
    def previous(self) -> str | None:
        """The ref of the version before."""
        return f"{self.id}@{self.version - 1}" if self.version > 1 else None


class Received(Record):
    """A message that came in. `text` is its new text, and `ref` the mail that it answers.

    `addresses` are those that it is about, and `contact` is the one that `ref` went to. `id` is None if
    it was not stored. While `holds_mail`, nothing goes to that person until someone has read it.
    `note` says why it was not stored, and `duplicate` that it had been stored before. `matched_by` ties it to
    our mail: by our Message-ID, by the address that we wrote to, by a colleague's domain, or as pasted.
    """

    kind: ReceivedKind
    addresses: list[str]
    text: str
    ref: str | None
    id: int | None = None
    contact: str | None = None
    from_address: str | None = None
    subject: str = ""
    matched_by: MatchedBy | None = None
    received_at: datetime | None = None
    pasted_by: str | None = None
    suppressed: list[str] = []
    holds_mail: bool = False
    read_by: str | None = None
    undone_by: str | None = None
    duplicate: bool = False
    note: str | None = None


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


class Failure(Record):
    code: str
    message: str


class Contact(Record):
    """What the operator's lead list says of a recipient. `greeting` is the name to greet them by."""

    name: str = ""
    greeting: str = ""
    title: str = ""
    company: str = ""
    notes: str = ""


class Fork(Record):
    """How a past turn is run again. `prompts` replaces those of the agents that it names."""

    turn: str
    research: int | None = None
    model: str | None = None
    prompts: dict[str, str] = {}


class ThreadLink(Record):
    """Where a follow-up or an answer stands in its thread.

    `thread` is the id of the first note's draft, and `follows` the ref of our latest mail in it.
    `answers` is the id of the received mail that is answered.
    """

    kind: LinkKind
    thread: str
    follows: str
    answers: int | None = None


class Request(Record):
    """What a turn was asked. A chat message has only `text`; a command fills in the rest.

    A row from a chat has the operator's words on it in `told`, and in `advice` those that back no claim.
    An empty `source` asks for no research, and `research` may then give the id of facts to write from.
    `resumes` is the ref of a tool's call whose outcome the agent is
    to be told. `submitted` is a hash of a text that was handed in. `relayed` words are a model's, over MCP.
    With a `condition`, a draft is written only if the research finds that it holds.
    """

    text: str
    source: str | None = None
    to: str | None = None
    sender: str | None = None
    goal: str | None = None
    language: str | None = None
    fresh: bool = False
    skip_poor_fit: bool = False
    revise: str | None = None
    contact: Contact | None = None
    fork: Fork | None = None
    write: bool = True
    told: list[str] = []
    advice: str = ""
    link: ThreadLink | None = None
    key: str | None = None
    kind: str = "email"
    resumes: str | None = None
    submitted: str | None = None
    research: int | None = None
    relayed: bool = False
    condition: str = ""


class Turn(Record):
    """`shown` has the refs of those drafts that an answer only shows. No review of them is asked for."""

    id: str
    conversation: str
    status: TurnStatus
    reply: str
    control: Control
    model: str
    path: list[str]
    drafts: list[Draft]
    usage: Usage
    suggestions: list[str] = []
    shown: list[str] = Field(default=[], exclude_if=lambda refs: not refs)
    error: Failure | None = Field(default=None, exclude_if=lambda error: error is None)

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def for_review(self) -> list[Draft]:
        """The drafts that the turn wrote, or that its command named."""
        return [draft for draft in self.drafts if draft.ref not in self.shown]


class Event(Record):
    seq: int
    conversation: str
    turn: str | None
    step_id: str
    parent_step_id: str | None
    type: EventType
    agent: str | None
    status: EventStatus
    input_tokens: int
    output_tokens: int
    elapsed_ms: int
    created_at: datetime
    data: dict[str, Any]


class Question(Record):
    """A specialist's question to the operator. The answer goes straight back to that agent.

    `passed` and `bound_for` say how far the job had come among those that stand before another agent.
    """

    agent: str
    text: str
    passed: list[str] = []
    bound_for: str | None = None


class Length(Record):
    """The most that a text may have."""

    most: int
    unit: Literal["words", "characters", "sentences"]


class Assignment(Record):
    """The work in hand, as code has validated it. It outlives the turn, so the next can carry on.

    `flagged` holds the flags of earlier versions, which nothing told since can clear.
    `question` is one that the researcher has yet to answer. `length` is the operator's own limit.
    `relayed` are those of `told` that a model wrote, over MCP. A tool's `call` is kept without its
    arguments, and `paused_at` is where the job stood when it was made.
    """

    source: str | None = None
    to: str | None = None
    sender: str = "default"
    goal: str = ""
    language: str | None = None
    write: bool = True
    question: str = ""
    research: int | None = None
    parent: str | None = None
    feedback: str = ""
    contact: Contact | None = None
    told: list[str] = []
    flagged: list[Flag] = []
    told_before_flags: list[str] = []
    advice: list[str] = []
    link: ThreadLink | None = None
    kind: str = "email"
    length: Length | None = None
    relayed: list[str] = []
    call: ProposedCall | None = None
    paused_at: Question | None = None

    @property
    def draft_kind(self) -> str:
        return self.link.kind if self.link else self.kind

    @property
    def vouched(self) -> list[str]:
        """The words that may back a claim, as a person wrote them."""
        return [words for words in self.told if words not in self.relayed]
