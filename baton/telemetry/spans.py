"""A span as plain data, and the spans of what follows a turn."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from baton.records import Failure
from baton.telemetry import ids
from baton.telemetry.milestones import DeliveryEnd, ReviewStep, Sequel


@dataclass(frozen=True)
class Identity:
    trace_id: str
    span_id: str


@dataclass
class Span:
    """`content` and the failure's message may quote a person, a page or a model. Nothing else may."""

    name: str
    start: datetime
    end: datetime
    attributes: dict[str, Any]
    content: dict[str, Any] = field(default_factory=dict)
    failure: Failure | None = None
    calls_out: bool = False
    identity: Identity | None = None
    link: Identity | None = None
    children: list["Span"] = field(default_factory=list)


def identity_of(turn: str, end: str) -> Identity:
    return Identity(ids.trace_id(turn), ids.span_id(end))


def of_review(step: ReviewStep) -> Span:
    data, at = step.entry.data, step.entry.created_at
    attributes = {
        "baton.review.action": data["action"],
        "baton.review.status": data["status"],
        "baton.review.waited_seconds": step.waited_seconds,
    }
    return Span(
        f"review {data['action']}",
        at,
        at,
        _naming(step) | attributes,
        content={"user.name": data["user"]},
        link=identity_of(step.turn, step.turn_end),
    )


def of_delivery(ended: DeliveryEnd) -> Span:
    state, receipt = ended.entry.data["state"], ended.entry.data["receipt"]
    attributes = {
        "baton.delivery.state": state,
        "baton.delivery.transport": ended.transport,
        "baton.delivery.attempts": ended.attempts,
    }
    failed = ended.entry.status == "failed"
    return Span(
        f"delivery {state}",
        ended.started_at,
        ended.entry.created_at,
        _naming(ended) | attributes,
        content={"baton.delivery.receipt": receipt},
        failure=Failure(code=f"delivery_{state}", message=receipt or "") if failed else None,
        link=identity_of(ended.turn, ended.turn_end),
    )


def _naming(sequel: Sequel) -> dict[str, Any]:
    return {
        "gen_ai.conversation.id": sequel.conversation,
        "baton.turn.id": sequel.turn,
        "baton.ref": sequel.entry.data["ref"],
    }
