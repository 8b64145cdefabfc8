"""Baton: researched outreach that a named person approves before it is sent, once."""

from baton.desk import BlockingDesk, Desk
from baton.errors import BatonError, InvalidInput, NotFound, NotPermitted, Refused
from baton.records import Draft, Event, Turn, User
from baton.settings import Settings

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
]
