"""The order of a walk through the inbox. It holds refs only, and fetches them a page at a time."""

from collections import deque

from baton.desk import BlockingDesk
from baton.records import User, draft_id

DRAFTS_A_PAGE = 25


class Itinerary:
    def __init__(self, desk: BlockingDesk, user: User, batch: str | None) -> None:
        self._desk, self._user, self._batch = desk, user, batch
        self._behind: list[str] = []
        self._ahead: deque[str] = deque()
        self._last_fetched: str | None = None
        self.total = desk.tally(user, batch=batch).reviews

    @property
    def position(self) -> str:
        number = len(self._behind) + 1
        return f"{number:,} of {max(self.total, number):,}"

    def current(self) -> str | None:
        if not self._ahead:
            self._fetch()
        return self._ahead[0] if self._ahead else None

    def forward(self) -> None:
        self._behind.append(self._ahead.popleft())

    def back(self) -> None:
        if self._behind:
            self._ahead.appendleft(self._behind.pop())

    def add(self, ref: str) -> None:
        """A new version comes next, unless its draft is about to come anyway."""
        if draft_id(ref) not in map(draft_id, self._ahead):
            self._ahead.appendleft(ref)
            self.total += 1

    def _fetch(self) -> None:
        page = self._desk.waiting(
            self._user, limit=DRAFTS_A_PAGE, after=self._last_fetched, batch=self._batch
        )
        self._ahead += page
        self._last_fetched = page[-1] if page else self._last_fetched
