"""Where the app stands: the desk behind it, and the address in front of it."""

from typing import Annotated

from fastapi import Depends, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from baton.desk import Desk


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


def link(request: Request, path: str) -> str:
    """The absolute URL at which others reach one of Baton's paths, such as `/review/7k2m@2`."""
    here = f"{request.url.scheme}://{request.url.netloc}{request.scope.get('root_path', '').rstrip('/')}"
    return f"{request.app.state.desk.settings.public_url or here}{path}"


class UnderPrefix:
    """Serves under the public URL's path, whether or not the proxy strips it."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self.app, self.prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        mounted = bool(scope.get("root_path"))
        if scope["type"] == "http" and self.prefix and not mounted:
            kept = f"{scope['path']}/".startswith(f"{self.prefix}/")
            path = scope["path"].removeprefix(self.prefix) if kept else scope["path"]
            scope = {**scope, "root_path": self.prefix, "path": self.prefix + (path or "/")}
        await self.app(scope, receive, send)
