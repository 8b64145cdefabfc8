"""A milestone as a line of the logs: ids, states and figures, and never what anyone wrote."""

import logging

from baton.telemetry.logs import logger, naming
from baton.telemetry.milestones import DeliveryEnd, Milestone, ReviewStep, TurnEnd

Fields = dict[str, object]


def write(milestone: Milestone) -> None:
    match milestone:
        case TurnEnd():
            message = f"Turn {milestone.turn} ended: {milestone.status}"
            failed, fields = milestone.status == "failed", _turn(milestone)
        case ReviewStep(entry=entry):
            message = f"Review of {entry.data['ref']}: {entry.data['action']}"
            failed, fields = False, _review(milestone)
        case DeliveryEnd(entry=entry):
            message = f"Delivery of {entry.data['ref']}: {entry.data['state']}"
            failed, fields = entry.status == "failed", _delivery(milestone)
    known = {name: value for name, value in fields.items() if value is not None}
    extra = {"baton": naming(milestone.conversation, milestone.turn) | known}
    logger.log(logging.WARNING if failed else logging.INFO, "%s", message, extra=extra)


def _turn(ended: TurnEnd) -> Fields:
    return {
        "event": "turn_end",
        "status": ended.status,
        "error": ended.failure and ended.failure.code,
        "control": ended.control,
        "batch": ended.batch,
        "refs": ended.end.data["refs"],
        "input_tokens": sum(event.input_tokens for event in ended.events),
        "output_tokens": sum(event.output_tokens for event in ended.events),
        "seconds": round((ended.end.created_at - ended.started_at).total_seconds(), 3),
    }


def _review(step: ReviewStep) -> Fields:
    return {
        "event": "review",
        **{name: step.entry.data[name] for name in ("ref", "action", "status", "user")},
    }


def _delivery(ended: DeliveryEnd) -> Fields:
    return {
        "event": "delivery",
        "ref": ended.entry.data["ref"],
        "state": ended.entry.data["state"],
        "transport": ended.transport,
        "attempts": ended.attempts,
    }
