"""`/docs`: the OpenAPI document as a page. FastAPI's own viewers load their scripts from a CDN."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from baton.fronts.api.pages import page
from baton.fronts.web import link

router = APIRouter(include_in_schema=False)


@router.get("/docs")
def reference(request: Request) -> HTMLResponse:
    return page("reference.html", spec=request.app.openapi(), base=link(request, ""))
