"""A row of a lead list."""

from typing import Literal

from baton.records import Record

Skip = Literal["duplicate", "opted out", "no email"]


class Lead(Record):
    """`website` is a bare host, to show and compare. `source` is what to fetch.

    `called` is set where `name` alone would mislead a greeting. It is the first name as its own column gives
    it, a last name with its salutation, or "" for a bare last name. `detail` says what caused the `skip`.
    """

    line: int
    email: str | None = None
    name: str | None = None
    called: str | None = None
    company: str | None = None
    website: str | None = None
    source: str | None = None
    title: str | None = None
    notes: str | None = None
    skip: Skip | None = None
    detail: str | None = None
