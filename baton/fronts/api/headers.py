"""The two headers that routes share: `Idempotency-Key` coming in, and `Location` going out."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Header, Request, Response

from baton.fronts.web import link

_KEY = Header(alias="Idempotency-Key", max_length=255, description="Sent again, it gives the first result.")


async def _key(key: Annotated[str | None, _KEY] = None) -> str | None:
    """The caller's key, set apart from those that other fronts make for the same user."""
    return f"api {key}" if key else None


async def _locator(request: Request, response: Response) -> Callable[[str], None]:
    def locate(path: str) -> None:
        response.headers["Location"] = link(request, f"/api/{path}")

    return locate


Key = Annotated[str | None, Depends(_key)]
Locate = Annotated[Callable[[str], None], Depends(_locator)]
