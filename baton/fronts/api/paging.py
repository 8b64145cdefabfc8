"""The one shape of a list, what asks for a page of it, and the refusal of an unknown filter."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Generic, Self, TypeVar

from fastapi import Request
from pydantic import BaseModel, BeforeValidator, Field

from baton.errors import InvalidInput
from baton.fronts.web.auth import Caller

Item = TypeVar("Item")
Cursor = TypeVar("Cursor")

MAX_NUMBER = 2**31 - 1

Number = Annotated[int, Field(ge=0, le=MAX_NUMBER)]
Search = Annotated[str, Field(max_length=400)]


class Paging(BaseModel, Generic[Cursor]):
    cursor: Annotated[Cursor | None, BeforeValidator(lambda text: text or None)] = Field(
        None, description="`next` from the page before."
    )
    limit: int = Field(50, ge=1, le=200)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(
        description="The `cursor` of the next page, or null on the last. No item comes twice. "
        "One that is added or moves to the top meanwhile is on the first page of the next pass."
    )

    @classmethod
    async def read(
        cls,
        listing: Callable[..., Awaitable[Sequence[object]]],
        *arguments: object,
        wanted: Paging[Cursor],
        by: str = "cursor",
    ) -> Self:
        """One page from a listing of the desk. Filters go to it by name, and `by` is an item's cursor."""
        given = wanted.model_dump(exclude={"cursor", "limit"})
        given |= {"after": wanted.cursor} if wanted.cursor else {}
        found = await listing(*arguments, limit=wanted.limit + 1, **given)
        items = found[: wanted.limit]
        return cls(items=items, next=str(getattr(items[-1], by)) if len(found) > len(items) else None)


async def refuse_unknown_filters(request: Request, _: Caller) -> None:
    """A misspelt filter must not pass as a request for everything."""
    fields = request.scope["route"].dependant.query_params
    known = [
        name for one in fields for name in getattr(one.field_info.annotation, "model_fields", [one.alias])
    ]
    if unknown := [name for name in request.query_params if name not in known]:
        hint = f"Choose from: {', '.join(known)}." if known else "This route takes nothing in its query."
        raise InvalidInput(f"There is no filter {unknown[0][:40]!r} here. {hint}")
