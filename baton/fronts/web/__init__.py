"""What every HTTP front shares: the desk and links here, with authentication, limits and errors beside."""

from typing import Annotated

from fastapi import Depends, Request

from baton.desk import Desk


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


def link(request: Request, path: str) -> str:
    """The absolute URL at which others reach one of Baton's paths, such as `/review/7k2m@2`."""
    here = f"{request.url.scheme}://{request.url.netloc}{request.scope.get('root_path', '').rstrip('/')}"
    return f"{request.app.state.desk.settings.public_url or here}{path}"
