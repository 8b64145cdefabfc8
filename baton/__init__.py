"""Baton: researched outreach that a named person approves before it is sent, once."""

from typing import TYPE_CHECKING

from baton.desk import BlockingDesk, Desk
from baton.errors import BatonError, InvalidInput, NotFound, NotPermitted, Refused
from baton.records import Draft, Event, Turn, User
from baton.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = [
    "BatonError",
    "BlockingDesk",
    "Desk",
    "Draft",
    "Event",
    "InvalidInput",
    "NotFound",
    "NotPermitted",
    "Refused",
    "Settings",
    "Turn",
    "User",
    "create_app",
]


def create_app(desk: Desk) -> "FastAPI":
    """The console, the API and the chat fronts, as an ASGI app to run or to mount in another."""
    # Imported late: most commands finish in less time than FastAPI takes to load.
    from baton.fronts import server

    return server.create_app(desk)
