"""The tables. Any change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, cast

from sqlalchemy import (
    JSON,
    BigInteger,
    Connection,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
    event,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from baton.records import (
    Action,
    Control,
    DeliveryState,
    DraftStatus,
    EventStatus,
    EventType,
    MatchedBy,
    Origin,
    ReceivedKind,
    Topic,
    TurnStatus,
    Verdict,
    now,
)
from baton.text import searchable

Json = dict[str, Any]
NotificationState = Literal["queued", "sending", "sent", "failed"]

# In these states a message has left, or may have.
GONE: tuple[DeliveryState, ...] = ("sending", "sent", "uncertain")
_ONCE = Index("baton_deliveries_once", "draft_id", unique=True)


@event.listens_for(_ONCE, "before_create")
def _only_where_gone(index: Index, connection: Connection, **_: object) -> None:
    # Declaring `postgresql_where` would load that dialect for every command on SQLite.
    index.dialect_options[connection.dialect.name]["where"] = text(f"state IN {GONE}")


class Utc(TypeDecorator[datetime]):
    """SQLite forgets the time zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pk",
            "fk": "%(table_name)s_%(column_0_name)s_fk",
            "uq": "%(table_name)s_%(column_0_N_name)s_uq",
            "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: Utc,
        Json: JSON(none_as_null=True),
        list[Json]: JSON,
        list[str]: JSON,
    }


class UserRow(Row):
    __tablename__ = "baton_users"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    roles: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    email: Mapped[str | None] = mapped_column(index=True, unique=True)
    slack_id: Mapped[str | None] = mapped_column(index=True, unique=True)
    token_hash: Mapped[str | None] = mapped_column(index=True, unique=True)
    token_expires_at: Mapped[datetime | None]
    disabled_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class ConversationRow(Row):
    __tablename__ = "baton_conversations"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey(UserRow.id), index=True)
    key: Mapped[str | None] = mapped_column(index=True, unique=True, doc="A hash of a front's name for it.")
    last_seq: Mapped[int] = mapped_column(default=0)
    assignment: Mapped[Json] = mapped_column(default=dict)
    question: Mapped[Json | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class BatchRow(Row):
    __tablename__ = "baton_batches"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey(UserRow.id), index=True)
    key: Mapped[str] = mapped_column(unique=True, doc="A hash of what makes a second run the same batch.")
    name: Mapped[str]
    options: Mapped[Json]
    conversation_id: Mapped[str | None] = mapped_column(index=True, doc="The chat that gave its rows.")
    turn_id: Mapped[str | None] = mapped_column(index=True, doc="The chat's turn that last started it.")
    created_at: Mapped[datetime] = mapped_column(default=now)


class TurnRow(Row):
    __tablename__ = "baton_turns"
    __table_args__ = (
        UniqueConstraint("conversation_id", "seq"),
        Index(None, "user_id", "idempotency_key", unique=True),
        Index(None, "status", "executor", "place"),
        Index(None, "batch_id", "status"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    conversation_id: Mapped[str] = mapped_column(ForeignKey(ConversationRow.id))
    seq: Mapped[int] = mapped_column(doc="That of its message, which orders a conversation's turns.")
    user_id: Mapped[int] = mapped_column(ForeignKey(UserRow.id))
    idempotency_key: Mapped[str | None]
    request: Mapped[Json]
    words: Mapped[str] = mapped_column(server_default="", deferred=True, doc="Its message, for search.")
    control: Mapped[Control] = mapped_column(Text)
    model: Mapped[str]
    status: Mapped[TurnStatus] = mapped_column(Text, default="queued")
    executor: Mapped[str | None] = mapped_column(doc="The process that gave it to DBOS. None: none has yet.")
    run: Mapped[int] = mapped_column(
        default=0, server_default="1", doc="Rises whenever it is taken up. Only the latest run may write."
    )
    batch_id: Mapped[str | None]
    place: Mapped[int] = mapped_column(
        default=0, server_default="0", doc="Its number in its batch. Low ones go first, so batches share."
    )
    after_id: Mapped[str | None] = mapped_column(
        doc="A turn that must end first, so that this one finds its research."
    )
    forked_from_id: Mapped[str | None] = mapped_column(index=True)
    reply: Mapped[str] = mapped_column(default="")
    gist: Mapped[str | None] = mapped_column(doc="The reply as triage later sees it.")
    asked: Mapped[Topic | None] = mapped_column(Text, doc="What the question that it ended on is about.")
    refs: Mapped[list[str]] = mapped_column(default=list)
    suggestions: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    error: Mapped[Json | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class LeadRow(Row):
    """A row of a lead list, and the turn that writes to it."""

    __tablename__ = "baton_leads"

    batch_id: Mapped[str] = mapped_column(ForeignKey(BatchRow.id), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str | None] = mapped_column(index=True)
    content: Mapped[Json]
    skip: Mapped[str | None]
    turn_id: Mapped[str | None] = mapped_column(ForeignKey(TurnRow.id), index=True)

    turn: Mapped[TurnRow | None] = relationship()


class EventRow(Row):
    __tablename__ = "baton_events"
    __table_args__ = (UniqueConstraint("conversation_id", "step_id"), Index(None, "type", "created_at"))

    conversation_id: Mapped[str] = mapped_column(ForeignKey(ConversationRow.id), primary_key=True)
    seq: Mapped[int] = mapped_column(primary_key=True)
    turn_id: Mapped[str | None] = mapped_column(ForeignKey(TurnRow.id), index=True)
    step_id: Mapped[str]
    parent_step_id: Mapped[str | None]
    type: Mapped[EventType] = mapped_column(Text)
    agent: Mapped[str | None]
    status: Mapped[EventStatus] = mapped_column(Text)
    input_tokens: Mapped[int]
    output_tokens: Mapped[int]
    elapsed_ms: Mapped[int]
    data: Mapped[Json]
    detail: Mapped[Json] = mapped_column(deferred=True, doc="Inputs and outputs, read only on request.")
    created_at: Mapped[datetime] = mapped_column(default=now)


class ExecutorRow(Row):
    """A process that runs turns. When its heartbeat stops, another takes them over."""

    __tablename__ = "baton_executors"

    id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]


class PageRow(Row):
    __tablename__ = "baton_pages"

    id: Mapped[int] = mapped_column(primary_key=True)
    source: Mapped[str] = mapped_column(index=True, doc="The URL asked for, before any redirect.")
    url: Mapped[str]
    origin: Mapped[Origin] = mapped_column(Text)
    content: Mapped[Json]
    fetched_at: Mapped[datetime]


class ResearchRow(Row):
    """Never changed: later research is a new row. So is an operator's amendment, which is theirs alone."""

    __tablename__ = "baton_research"

    id: Mapped[int] = mapped_column(primary_key=True)
    turn_id: Mapped[str | None] = mapped_column(ForeignKey(TurnRow.id), unique=True)
    source: Mapped[str] = mapped_column(index=True)
    purpose: Mapped[str | None] = mapped_column(doc="A hash of all else that shaped the facts.")
    amended_by_id: Mapped[int | None] = mapped_column(ForeignKey(UserRow.id))
    amended_in: Mapped[str | None] = mapped_column(doc="The conversation, so that `forget` can find it.")
    company: Mapped[str]
    words: Mapped[str] = mapped_column(server_default="", deferred=True, doc="Its company, for search.")
    facts: Mapped[list[Json]]
    notes: Mapped[Json] = mapped_column(default=dict, server_default="{}", doc="The record's other fields.")
    repeat_key: Mapped[str | None] = mapped_column(
        index=True, unique=True, doc="In place of `turn_id`, for a turn's second and later research."
    )
    created_at: Mapped[datetime] = mapped_column(default=now)


@event.listens_for(ResearchRow, "before_insert")
def _index_company(_: object, __: Connection, row: ResearchRow) -> None:
    row.words = searchable(row.company, row.source)


class DraftRow(Row):
    __tablename__ = "baton_drafts"

    id: Mapped[str] = mapped_column(primary_key=True)
    conversation_id: Mapped[str] = mapped_column(ForeignKey(ConversationRow.id), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey(UserRow.id), index=True)
    research_id: Mapped[int] = mapped_column(ForeignKey(ResearchRow.id))
    assignment: Mapped[Json]
    newest: Mapped[int] = mapped_column(default=0)
    kind: Mapped[str] = mapped_column(default="email", server_default="email")
    thread_id: Mapped[str | None] = mapped_column(index=True, doc="The first note's draft. None for that.")
    follows: Mapped[str | None] = mapped_column(index=True, doc="The ref of our mail before it.")
    answers_id: Mapped[int | None] = mapped_column(index=True, doc="The received mail that it answers.")
    open_after: Mapped[str | None] = mapped_column(
        index=True, unique=True, doc="`follows`, on the one follow-up of that mail that may be open."
    )
    forgotten_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)

    author: Mapped[UserRow] = relationship()
    research: Mapped[ResearchRow] = relationship()


class AdoptedDraftRow(Row):
    """A draft that counts as a conversation's, though it was started in another."""

    __tablename__ = "baton_adopted_drafts"

    conversation_id: Mapped[str] = mapped_column(ForeignKey(ConversationRow.id), primary_key=True)
    draft_id: Mapped[str] = mapped_column(ForeignKey(DraftRow.id), primary_key=True)


class VersionRow(Row):
    __tablename__ = "baton_versions"
    __table_args__ = (UniqueConstraint("draft_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    draft_id: Mapped[str] = mapped_column(ForeignKey(DraftRow.id))
    number: Mapped[int]
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("baton_versions.id"))
    turn_id: Mapped[str | None] = mapped_column(ForeignKey(TurnRow.id), unique=True, doc="None for an edit.")
    user_id: Mapped[int] = mapped_column(ForeignKey(UserRow.id))
    action: Mapped[str] = mapped_column(doc="`email`, `copy`, `transport:NAME` or `tool:NAME:SIGNATURE`.")
    sender: Mapped[str]
    sender_name: Mapped[str]
    sender_address: Mapped[str]
    recipient: Mapped[str | None] = mapped_column(index=True)
    recipient_domain: Mapped[str | None] = mapped_column(index=True)
    subject: Mapped[str]
    body: Mapped[str] = mapped_column(doc="All that is sent. It ends with the footer.")
    footer: Mapped[str]
    claims: Mapped[list[Json]]
    sender_claims: Mapped[list[Json]]
    flags: Mapped[list[Json]]
    risk: Mapped[str | None]
    model: Mapped[str | None]
    prompt_hash: Mapped[str | None]
    hash: Mapped[str]
    hash_scheme: Mapped[int]
    in_reply_to: Mapped[str | None]
    references: Mapped[str | None] = mapped_column(doc="Message-IDs, oldest first, with spaces between.")
    created_at: Mapped[datetime] = mapped_column(default=now)

    draft: Mapped[DraftRow] = relationship()
    user: Mapped[UserRow] = relationship()
    turn: Mapped[TurnRow | None] = relationship()
    parent: Mapped["VersionRow | None"] = relationship(remote_side=id, viewonly=True)
    review: Mapped["ReviewRow"] = relationship()
    decisions: Mapped[list["DecisionRow"]] = relationship(order_by="DecisionRow.id")
    delivery: Mapped["DeliveryRow | None"] = relationship(back_populates="version")

    @property
    def ref(self) -> str:
        return f"{self.draft_id}@{self.number}"

    @property
    def does(self) -> Action:
        return cast(Action, self.action.partition(":")[0])


IS_MAIL = VersionRow.action == "email"


class SearchRow(Row):
    """A version's words, as `text.searchable` gives them. A search reads this narrow table alone."""

    __tablename__ = "baton_search"

    version_id: Mapped[int] = mapped_column(ForeignKey(VersionRow.id), primary_key=True)
    company: Mapped[str]
    person: Mapped[str]
    words: Mapped[str] = mapped_column(doc="Those two, the ref, the kind, the subject and the text.")


class ReviewRow(Row):
    __tablename__ = "baton_reviews"
    __table_args__ = (Index(None, "status", "version_id"), Index(None, "status", "expires_at"))

    version_id: Mapped[int] = mapped_column(ForeignKey(VersionRow.id), primary_key=True)
    status: Mapped[DraftStatus] = mapped_column(Text, default="pending")
    policy: Mapped[Json | None] = mapped_column(doc="The settings that the next three follow from.")
    four_eyes: Mapped[bool] = mapped_column(default=False)
    approvals: Mapped[int] = mapped_column(default=1)
    expires_at: Mapped[datetime | None]
    closed_by_id: Mapped[int | None] = mapped_column(ForeignKey(UserRow.id))
    closed_at: Mapped[datetime | None]

    closed_by: Mapped[UserRow | None] = relationship()


class DecisionRow(Row):
    __tablename__ = "baton_decisions"
    __table_args__ = (UniqueConstraint("version_id", "reviewer_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey(VersionRow.id))
    reviewer_id: Mapped[int] = mapped_column(ForeignKey(UserRow.id))
    auth: Mapped[str]
    verdict: Mapped[Verdict] = mapped_column(Text)
    note: Mapped[str | None]
    hash: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)

    reviewer: Mapped[UserRow] = relationship(lazy="joined")


class DeliveryRow(Row):
    __tablename__ = "baton_deliveries"
    __table_args__ = (
        _ONCE,
        Index(None, "state", "claimed_at"),
    )

    version_id: Mapped[int] = mapped_column(ForeignKey(VersionRow.id), primary_key=True)
    draft_id: Mapped[str] = mapped_column(ForeignKey(DraftRow.id))
    transport: Mapped[str]
    state: Mapped[DeliveryState] = mapped_column(Text, default="queued")
    receipt: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    claimed_at: Mapped[datetime | None] = mapped_column(index=True)
    due_at: Mapped[datetime | None] = mapped_column(doc="When it may next be tried. None: at once.")

    version: Mapped[VersionRow] = relationship(back_populates="delivery")


class ReceivedRow(Row):
    """A message that came in about one of ours. No other mail is stored."""

    __tablename__ = "baton_received"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True, doc="A keyed hash, so that it is taken in once.")
    version_id: Mapped[int] = mapped_column(ForeignKey(VersionRow.id), index=True, doc="What it answers.")
    matched_by: Mapped[MatchedBy] = mapped_column(Text, default="message_id")
    kind: Mapped[ReceivedKind] = mapped_column(Text)
    contact: Mapped[str | None] = mapped_column(index=True, doc="Whom we wrote to. None once forgotten.")
    from_address: Mapped[str | None] = mapped_column(index=True)
    addresses: Mapped[list[str]] = mapped_column(default=list)
    subject: Mapped[str] = mapped_column(default="")
    text: Mapped[str] = mapped_column(default="")
    message_id: Mapped[str | None] = mapped_column(index=True, doc="Its own, with the angle brackets.")
    note: Mapped[str | None]
    away_until: Mapped[datetime | None] = mapped_column(doc="The return date that an auto-reply gives.")
    suppressed: Mapped[list[str]] = mapped_column(default=list, doc="What it added to the suppression list.")
    holds_mail: Mapped[bool] = mapped_column(default=False, doc="Until someone has read it.")
    pasted_by_id: Mapped[int | None] = mapped_column(ForeignKey(UserRow.id))
    read_by_id: Mapped[int | None] = mapped_column(ForeignKey(UserRow.id))
    read_at: Mapped[datetime | None]
    dismissed_at: Mapped[datetime | None] = mapped_column(doc="When someone said that it needs no answer.")
    undone_by_id: Mapped[int | None] = mapped_column(ForeignKey(UserRow.id))
    undone_at: Mapped[datetime | None] = mapped_column(doc="Once set, nothing is inferred from it.")
    received_at: Mapped[datetime] = mapped_column(default=now, index=True, doc="When it was stored.")

    version: Mapped[VersionRow] = relationship(foreign_keys=version_id)
    pasted_by: Mapped[UserRow | None] = relationship(foreign_keys=pasted_by_id)
    read_by: Mapped[UserRow | None] = relationship(foreign_keys=read_by_id)
    undone_by: Mapped[UserRow | None] = relationship(foreign_keys=undone_by_id)


class NotificationRow(Row):
    __tablename__ = "baton_notifications"
    __table_args__ = (Index(None, "webhook", "due_at"), Index(None, "version_id", "webhook", "type"))

    id: Mapped[str] = mapped_column(primary_key=True)
    webhook: Mapped[str]
    type: Mapped[str]
    version_id: Mapped[int] = mapped_column(ForeignKey(VersionRow.id))
    payload: Mapped[str] = mapped_column(doc="The request's body, the same at every attempt.")
    state: Mapped[NotificationState] = mapped_column(Text, default="queued")
    attempts: Mapped[int] = mapped_column(default=0)
    problem: Mapped[str | None]
    due_at: Mapped[datetime | None] = mapped_column(doc="None once it is sent or has failed for good.")
    created_at: Mapped[datetime]

    version: Mapped[VersionRow] = relationship()


class SuppressionRow(Row):
    """An address or a domain that is never written to."""

    __tablename__ = "baton_suppressions"

    key: Mapped[str] = mapped_column(primary_key=True, doc="A keyed hash, which outlives `forget`.")
    entry: Mapped[str | None] = mapped_column(doc="None once the person is forgotten.")
    reason: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class PreferenceRow(Row):
    """How a person wants notes written: from one sender, or to one company."""

    __tablename__ = "baton_preferences"

    id: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
    sender: Mapped[str | None] = mapped_column(index=True)
    company: Mapped[str | None] = mapped_column(index=True, doc="Its domain.")
    author_id: Mapped[int] = mapped_column(ForeignKey(UserRow.id))
    created_at: Mapped[datetime] = mapped_column(default=now)

    author: Mapped[UserRow] = relationship(lazy="joined")


class StateRow(Row):
    """A named value that all processes share, such as the pause or the store's secret."""

    __tablename__ = "baton_state"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Json]


class SpendingRow(Row):
    """What a day or a batch has spent, kept beside the log so that a budget costs one look."""

    __tablename__ = "baton_spending"

    scope: Mapped[str] = mapped_column(primary_key=True)
    tokens: Mapped[int] = mapped_column(BigInteger)
    usd: Mapped[float]


class PaceRow(Row):
    """When a model may next be called, or a site next be fetched, by any process."""

    __tablename__ = "baton_paces"

    name: Mapped[str] = mapped_column(primary_key=True)
    free_at: Mapped[float] = mapped_column(doc="Seconds since the epoch.")
