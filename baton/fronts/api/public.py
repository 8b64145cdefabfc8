"""The routes that need no token."""

from fastapi import APIRouter

from baton.fronts.api.bodies import Health

router = APIRouter(tags=["Public"])


@router.get("/healthz")
async def health() -> Health:
    """Answers while the server is up. It does not touch the database."""
    return Health(status="ok")
