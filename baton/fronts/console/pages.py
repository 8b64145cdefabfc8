"""What every page shares: the templates, the security headers, and how a refusal is shown."""

import hashlib
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined

from baton.accounts import access
from baton.desk import BlockingDesk
from baton.errors import BatonError, InvalidInput, NotIdentified, StoreError
from baton.fronts import thread_labels
from baton.fronts.console import arguments, formats
from baton.fronts.console.formats import Margin
from baton.fronts.web import TheDesk, cookies
from baton.fronts.web.auth import Caller
from baton.fronts.web.errors import status_of
from baton.records import User

STATIC = {file.name: file for file in Path(__file__).with_name("static").iterdir()}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "arguments": arguments,
    "formats": formats,
    "labels": thread_labels,
    "Margin": Margin,
    # In the address of each static file, so that a browser may keep it until an upgrade.
    "edition": hashlib.sha256(b"".join(STATIC[name].read_bytes() for name in sorted(STATIC))).hexdigest()[:8],
}


def url(request: Request, path: str, **query: str | int | None) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, safe="@/")
    return f"{cookies.prefix(request)}{quote(path, safe='/@')}{given and f'?{given}'}"


def redirect(request: Request, path: str, **query: str | int | None) -> Response:
    return RedirectResponse(url(request, path, **query), 303)


def render(request: Request, template: str, problem: BatonError | None = None, **context: object) -> Response:
    shared = {
        "url": partial(url, request),
        "csrf": cookies.csrf_token(cookies.session_key(request)),
        "problem": problem,
        "user": None,
    }
    html = _templates.get_template(template).render(shared | context)
    return HTMLResponse(html, status_of(type(problem)) if problem else 200)


@dataclass(frozen=True)
class Visit:
    """A request by someone who is signed in. Their routes run in threads, so the desk is the blocking one."""

    request: Request
    desk: BlockingDesk
    user: User

    def page(self, template: str, problem: BatonError | None = None, /, **context: object) -> Response:
        personal = {
            "user": self.user,
            "may": partial(access.has, self.user),
            "has_sender": bool(self.desk.settings.senders),
            "tally": self.desk.tally(self.user, limit=formats.MOST_COUNTED + 1),
        }
        return render(self.request, template, problem, **personal, **context)

    def redirect(self, path: str, **query: str | int | None) -> Response:
        return redirect(self.request, path, **query)


async def _visit(request: Request, desk: TheDesk, user: Caller) -> Visit:
    return Visit(request, desk.blocking, user)


CurrentVisit = Annotated[Visit, Depends(_visit)]


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                response = await handler(request)
            except StoreError as error:
                # Its message names the database, and the visitor may be a stranger.
                logging.getLogger("baton").error("%s", error)
                response = _refusal(request, StoreError("The database cannot be used just now. Try again."))
            except BatonError as error:
                response = _refusal(request, error)
            except RequestValidationError as error:
                # The place is the part of the request, the field, and then any type that was tried.
                field = error.errors()[0]["loc"][:2][-1]
                response = _refusal(request, InvalidInput(f"The request's {field} is missing or wrong."))
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return handle


def _refusal(request: Request, error: BatonError) -> Response:
    if isinstance(error, NotIdentified) and request.method == "GET":
        path = request.url.path.removeprefix(request.scope.get("root_path", ""))
        return redirect(request, "/signin", next=path if path != "/" else None)
    return render(request, "refused.html", error)


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)
