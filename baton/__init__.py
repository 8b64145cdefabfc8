"""Baton: a handoff desk with an approval gate. A named person approves an exact version, acted on once."""

from importlib import import_module
from typing import TYPE_CHECKING

from baton.errors import BatonError, InvalidInput, NotFound, NotPermitted, Refused

if TYPE_CHECKING:
    from fastapi import FastAPI

    from baton.delivery.transports import Message, NotSent
    from baton.desk import BlockingDesk, Desk
    from baton.records import Draft, Event, Turn, User
    from baton.settings import Settings
    from baton.settings.extensions import Specialist
    from baton.settings.kinds import Kind

__all__ = [
    "BatonError",
    "BlockingDesk",
    "Desk",
    "Draft",
    "Event",
    "InvalidInput",
    "Kind",
    "Message",
    "NotFound",
    "NotPermitted",
    "NotSent",
    "Refused",
    "Settings",
    "Specialist",
    "Turn",
    "User",
    "create_app",
]
_HOMES = {
    "BlockingDesk": "desk",
    "Desk": "desk",
    "Kind": "settings.kinds",
    "Message": "delivery.transports",
    "NotSent": "delivery.transports",
    "Settings": "settings",
    "Specialist": "settings.extensions",
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that `__main__` can set the process up before anything large is loaded."""
    if name not in __all__:
        raise AttributeError(f"module 'baton' has no attribute {name!r}")
    return getattr(import_module(f"baton.{_HOMES.get(name, 'records')}"), name)


def create_app(desk: "Desk") -> "FastAPI":
    """The console, the API and the chat fronts, as an ASGI app to run or to mount in another."""
    # Imported late: most commands finish in less time than FastAPI takes to load.
    from baton.fronts import server

    return server.create_app(desk)
