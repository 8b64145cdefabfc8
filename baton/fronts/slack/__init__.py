"""Slack: a thread is a conversation, and a review is a message with buttons."""

from importlib.util import find_spec

from fastapi import APIRouter

from baton.desk import Desk
from baton.errors import InvalidInput
from baton.settings.sections import Slack


def router(desk: Desk, settings: Slack) -> APIRouter:
    """`/slack/events`, with a lifespan that posts to Slack and keeps Socket Mode connected."""
    if find_spec("slack_bolt") is None:
        raise InvalidInput(
            "[slack] is set, but the extra that it needs is not installed. "
            "In Baton's checkout, run: pip install '.[slack]'"
        )
    from baton.fronts.slack.app import SlackApp

    return SlackApp(desk.blocking, settings).router
