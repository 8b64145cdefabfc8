"""Milestones as spans. A turn is a tree of them, in OpenTelemetry's conventions for generative AI."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from baton.persistence.events import started_at
from baton.records import EXTRACTIVE, Event, Failure
from baton.settings import Settings
from baton.telemetry import logs
from baton.telemetry.milestones import DeliveryEnd, ReviewStep, TurnEnd, VersionEvent

WORKFLOW = "baton"


@dataclass(frozen=True)
class Identity:
    trace_id: str
    span_id: str


@dataclass
class Span:
    """A span as plain data. Only `content` and the failure's message may quote anyone's text."""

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
    return Identity(logs.trace_id(turn), hashlib.sha256(end.encode()).hexdigest()[:16])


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
        _version_attributes(step) | attributes,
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
        _version_attributes(ended) | attributes,
        content={"baton.delivery.receipt": receipt},
        failure=Failure(code=f"delivery_{state}", message=receipt or "") if failed else None,
        link=identity_of(ended.turn, ended.turn_end),
    )


def _version_attributes(event: VersionEvent) -> dict[str, Any]:
    return {
        "gen_ai.conversation.id": event.conversation,
        "baton.turn.id": event.turn,
        "baton.ref": event.entry.data["ref"],
    }


def of_turn(ended: TurnEnd, settings: Settings) -> Span:
    root = _workflow(ended)
    agents = _agents(ended, root)
    for event in ended.events:
        if span := _work(event, ended, settings):
            parent = agents.get(event.parent_step_id or "", root)
            # A step that is replayed after a crash is logged late, with the length that it first had.
            span.start = min(max(span.start, parent.start), span.end)
            parent.children.append(span)
    return root


def _workflow(ended: TurnEnd) -> Span:
    asked = (ended.earlier or ended.events)[0]
    reason = "stop" if ended.status == "done" else "error"
    attributes = {
        "gen_ai.workflow.name": WORKFLOW,
        "baton.turn.id": ended.turn,
        "baton.turn.status": ended.status,
        "baton.control": ended.control,
        "baton.batch.id": ended.batch,
        "baton.ref": " ".join(ended.end.data["refs"]) or None,
    }
    return Span(
        f"invoke_workflow {WORKFLOW}",
        ended.started_at,
        ended.end.created_at,
        _operation("invoke_workflow", ended.conversation) | attributes,
        content={
            "user.name": asked.data["user"],
            **_messages(asked.data["text"], [_text(ended.end.data["reply"])], reason),
        },
        failure=ended.failure if ended.status == "failed" else None,
        identity=identity_of(ended.turn, ended.end.step_id),
    )


def _agents(ended: TurnEnd, root: Span) -> dict[str, Span]:
    """A span for each agent, by step id. It ends when the next takes over, unless called as its tool."""
    resumed = {event.parent_step_id for event in ended.events}
    steps = [event for event in ended.earlier if event.step_id in resumed] + ended.events
    agents: dict[str, Span] = {}
    working = [root]
    for step in (event for event in steps if event.type == "step_start"):
        start, parent = max(step.created_at, root.start), agents.get(step.parent_step_id or "", root)
        while len(working) > 1 and working[-1] is not parent:
            working.pop().end = start
        attributes = _operation("invoke_agent", step.conversation) | {
            "gen_ai.agent.name": step.agent,
            "gen_ai.provider.name": WORKFLOW,
        }
        agents[step.step_id] = span = Span(f"invoke_agent {step.agent}", start, root.end, attributes)
        parent.children.append(span)
        working.append(span)
    working[-1].failure = root.failure
    return agents


def _work(event: Event, ended: TurnEnd, settings: Settings) -> Span | None:
    match event.type:
        case "llm_call":
            return _chat(event, _failure(event, ended, "model_failed"), settings)
        case "tool_call":
            return _tool(event, _failure(event, ended, "tool_failed"))
        case "handoff" | "branch":
            return _handoff(event)
    return None


def _chat(event: Event, failure: Failure | None, settings: Settings) -> Span:
    model = event.data["model"]
    attributes = {
        "gen_ai.agent.name": event.agent,
        "gen_ai.request.model": model,
        "gen_ai.usage.input_tokens": event.input_tokens,
        "gen_ai.usage.output_tokens": event.output_tokens,
        "baton.attempts": event.data["attempts"],
        "baton.cost_usd": event.data["cost_usd"],
    }
    provider = _provider(model, settings)
    return Span(
        f"chat {model}",
        started_at(event),
        event.created_at,
        _operation("chat", event.conversation) | provider | attributes,
        content=_call_content(event) if "input" in event.data else {},
        failure=failure,
        calls_out="server.address" in provider,
    )


def _provider(model: str, settings: Settings) -> dict[str, Any]:
    """A model's provider attributes. Any server is `openai`, after its API, with its own address."""
    if model == EXTRACTIVE:
        return {"gen_ai.provider.name": WORKFLOW}
    if model.startswith("local:"):
        return {"gen_ai.provider.name": "mistralrs"}
    url = urlsplit(settings.locate(model).url)
    port = url.port or (443 if url.scheme == "https" else 80)
    return {"gen_ai.provider.name": "openai", "server.address": url.hostname, "server.port": port}


def _call_content(call: Event) -> dict[str, Any]:
    output = call.data["output"]
    if isinstance(output, str):
        return _messages(call.data["input"], [_text(output)], "stop" if call.status == "ok" else "error")
    parts = [
        {"type": "tool_call", "name": name, "arguments": _parsed(arguments)}
        for name, arguments in zip(call.data["called"], output, strict=True)
    ]
    return _messages(call.data["input"], parts, "tool_call")


def _tool(event: Event, failure: Failure | None) -> Span:
    noted = dict(event.data)
    tool = noted.pop("tool")
    attributes = {"gen_ai.agent.name": event.agent, "gen_ai.tool.name": tool, "gen_ai.tool.type": "function"}
    return Span(
        f"execute_tool {tool}",
        started_at(event),
        event.created_at,
        _operation("execute_tool", event.conversation) | attributes,
        content={"gen_ai.tool.call.result": noted or None},
        failure=failure,
    )


def _handoff(event: Event) -> Span:
    target = event.data.get("to")
    return Span(
        f"{event.type} {target}" if target else event.type,
        event.created_at,
        event.created_at,
        {"gen_ai.conversation.id": event.conversation, "baton.from": event.agent, "baton.to": target},
        content={"baton.reasons": event.data.get("reasons")},
    )


def _failure(event: Event, ended: TurnEnd, code: str) -> Failure | None:
    """A failed event's error. The event keeps no code, so it is the turn's if it ended the turn."""
    if event.status != "failed":
        return None
    message = str(event.data.get("error", ""))
    if ended.failure and ended.failure.message == message:
        return ended.failure
    return Failure(code=code, message=message)


def _operation(name: str, conversation: str) -> dict[str, Any]:
    return {"gen_ai.operation.name": name, "gen_ai.conversation.id": conversation}


def _messages(asked: str, answer: list[dict[str, Any]], reason: str) -> dict[str, Any]:
    return {
        "gen_ai.input.messages": [{"role": "user", "parts": [_text(asked)]}],
        "gen_ai.output.messages": [{"role": "assistant", "parts": answer, "finish_reason": reason}],
    }


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "content": text}


def _parsed(arguments: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(arguments)
    return arguments
