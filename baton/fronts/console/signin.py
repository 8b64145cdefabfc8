"""Signing in, by one-time link or by token, and signing out."""

import re
import secrets
from typing import Annotated

from fastapi import Form, Request, Response

from baton.desk import Desk
from baton.errors import BatonError, NotIdentified, NotPermitted, Refused
from baton.fronts.console.pages import page_router, redirect, render
from baton.fronts.web import TheDesk, cookies
from baton.fronts.web.auth import sign_in_attempt

_OWN_PATH = re.compile(r"(?:/[\w@-]+)+", re.ASCII)

router = page_router()


@router.get("/signin")
async def sign_in_page(request: Request, desk: TheDesk, code: str = "", next: str = "") -> Response:
    if not code:
        return _form(request, next)
    try:
        with sign_in_attempt(request, code):
            return await _start_session(request, desk, await desk.sign_in(code=code), next)
    except Refused as error:
        return redirect(request, "/") if await _is_signed_in(request) else _form(request, next, error)


@router.post("/signin")
async def sign_in(
    request: Request, desk: TheDesk, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = ""
) -> Response:
    try:
        await cookies.require_csrf(request)
        with sign_in_attempt(request, token):
            return await _start_session(request, desk, await desk.sign_in(token=token), next)
    except Refused as error:
        return _form(request, next, error)


@router.post("/signout")
async def sign_out(request: Request, desk: TheDesk) -> Response:
    try:
        await cookies.caller(request)
    except NotIdentified:  # In another tab, perhaps.
        return redirect(request, "/signin")
    except NotPermitted as error:
        user = await desk.signed_in(cookies.session_key(request))
        return render(request, "signout.html", error, name=user.name)
    await desk.sign_out(cookies.session_key(request))
    cookies.set_session(request, response := redirect(request, "/signin"), "")
    return response


def _form(request: Request, next: str, problem: BatonError | None = None) -> Response:
    # A cookie that is no session's yet, so that this form too can prove where it came from.
    key = cookies.session_key(request) or secrets.token_urlsafe()
    response = render(request, "signin.html", problem, next=next, csrf=cookies.csrf_token(key))
    cookies.set_session(request, response, key)
    return response


async def _start_session(request: Request, desk: Desk, key: str, next: str) -> Response:
    await desk.sign_out(cookies.session_key(request))
    cookies.set_session(
        request, response := redirect(request, next if _OWN_PATH.fullmatch(next) else "/"), key
    )
    return response


async def _is_signed_in(request: Request) -> bool:
    try:
        await cookies.caller(request)
    except Refused:
        return False
    return True
