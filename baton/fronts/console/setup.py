"""An admin's screens: the first sender, and the checks of `doctor`."""

from typing import Annotated

from fastapi import Depends, Form, Response

from baton.accounts import access
from baton.desk.doctor import Finding
from baton.desk.setup import QUESTIONS
from baton.errors import BatonError, InvalidInput, Refused
from baton.fronts.console.pages import CurrentVisit, Visit, page_router

Text = Annotated[str, Form()]

router = page_router()


async def _as_admin(visit: CurrentVisit) -> Visit:
    access.require_role(visit.user, "admin")
    return visit


AdminVisit = Annotated[Visit, Depends(_as_admin)]


@router.get("/setup")
def sender(visit: AdminVisit, saved: bool = False) -> Response:
    return _sender(visit, {}, saved=saved)


@router.post("/setup")
def set_sender(
    visit: AdminVisit,
    name: Text = "",
    address: Text = "",
    company: Text = "",
    offer: Text = "",
    postal_address: Text = "",
) -> Response:
    typed = dict(zip(QUESTIONS, (name, address, company, offer, postal_address), strict=True))
    try:
        visit.desk.set_first_sender(visit.user, **typed)
    except (InvalidInput, Refused) as error:
        return _sender(visit, typed, error)
    return visit.redirect("/setup", saved=1)


@router.get("/setup/checks")
def checks(visit: AdminVisit) -> Response:
    return _checks(visit, [])


@router.post("/setup/checks")
def run_checks(visit: AdminVisit) -> Response:
    return _checks(visit, visit.desk.doctor(visit.user))


def _sender(
    visit: Visit, typed: dict[str, str], problem: BatonError | None = None, saved: bool = False
) -> Response:
    settings = visit.desk.settings
    return visit.page(
        "sender.html",
        problem,
        senders=settings.senders,
        file=settings.file,
        questions=QUESTIONS,
        typed=typed,
        saved=saved,
    )


def _checks(visit: Visit, findings: list[Finding]) -> Response:
    return visit.page("checks.html", findings=sorted(findings, key=lambda finding: finding.ok))
